//! Fences that order just what they do in Rust.
//!
//! loom's acquire fence acquires from every write that the thread has met, even in the hidden look
//! that a store takes, and its `SeqCst` fences order their threads with each other. Both hide
//! outcomes that x86 shows. So each release also leaves a [`Snapshot`] with its write, and an acquire
//! fence acquires those of the writes that its thread has really read.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::Ordering::{self, Release, SeqCst};

use loom::MAX_THREADS;
use loom::sync::Mutex;

use super::causality::{Moment, Snapshot, lock_and_unlock};
use super::graph::{self, Action};
use super::slot;
use crate::basics::{acquires, releases};
use crate::execution::Here;

/// What a write releases: the latest snapshot of each thread in its release sequence.
#[derive(Clone, Debug, Default)]
pub(super) struct Released([Option<NumberedSnapshot>; MAX_THREADS]);

#[derive(Clone, Debug)]
struct NumberedSnapshot {
    /// A later one has a higher number.
    number: u64,
    snapshot: Rc<Snapshot>,
}

impl Released {
    pub(super) fn merge(&mut self, other: &Self) {
        let number = |entry: &Option<NumberedSnapshot>| entry.as_ref().map(|entry| entry.number);
        for (mine, theirs) in self.0.iter_mut().zip(&other.0) {
            if number(theirs) > number(mine) {
                mine.clone_from(theirs);
            }
        }
    }
}

#[derive(Default)]
struct Fences {
    snapshots_taken: u64,
    /// For each thread, what its last release fence released.
    released: [Released; MAX_THREADS],
    /// For each thread, what its next acquire fence will acquire.
    pending: [Released; MAX_THREADS],
    fence_mutexes: Option<Rc<[Mutex<()>; MAX_THREADS]>>,
}

/// `body` must reach no scheduling point.
fn with_fences<R>(body: impl FnOnce(&mut Fences) -> R) -> R {
    std::thread_local!(static FENCES: RefCell<Fences> = RefCell::default());
    FENCES.with_borrow_mut(body)
}

pub(super) fn begin() {
    with_fences(|fences| *fences = Fences::default());
}

pub(crate) fn fence(here: &Here, order: Ordering) {
    let thread = slot(here);
    if acquires(order) {
        let pending = with_fences(|fences| std::mem::take(&mut fences.pending[thread]));
        for (other, entry) in pending.0.iter().enumerate() {
            if other != thread
                && let Some(entry) = entry
            {
                entry.snapshot.acquire(here);
            }
        }
    }
    if order == SeqCst {
        graph::with(|graph| graph.add(thread, Moment::new(), Action::Fence, true));
    }
    if releases(order) {
        // For acquire loads, which loom handles.
        loom::sync::atomic::fence(Release);
        let released = released_by_write(here, Release);
        with_fences(|fences| fences.released[thread] = released);
    }
}

/// What a write that the thread is about to make will release. It may be a scheduling point.
pub(super) fn released_by_write(here: &Here, order: Ordering) -> Released {
    let thread = slot(here);
    if !releases(order) {
        return with_fences(|fences| fences.released[thread].clone());
    }
    let snapshot = Rc::new(Snapshot::take(here));
    let mut released = Released::default();
    with_fences(|fences| {
        fences.snapshots_taken += 1;
        released.0[thread] = Some(NumberedSnapshot { number: fences.snapshots_taken, snapshot });
    });
    released
}

/// `thread` has read a write that released `released`.
pub(super) fn note_read(thread: usize, order: Ordering, released: &Released) {
    if !acquires(order) {
        with_fences(|fences| fences.pending[thread].merge(released));
    }
}

/// For the asymmetric fence each thread has a mutex. A light fence locks and
/// unlocks one's own, and a heavy fence does that to all of them. So a light and a heavy fence are
/// ordered one way or the other, and two light fences are not.
fn fence_mutexes() -> Rc<[Mutex<()>; MAX_THREADS]> {
    with_fences(|fences| Rc::clone(fences.fence_mutexes.get_or_insert_default()))
}

pub(crate) fn light_fence(here: &Here) {
    lock_and_unlock(&fence_mutexes()[slot(here)]);
}

pub(crate) fn heavy_fence(_here: &Here) {
    for mutex in fence_mutexes().iter() {
        lock_and_unlock(mutex);
    }
}
