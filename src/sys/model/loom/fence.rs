//! Fences that order just what they do in Rust.
//!
//! loom's acquire fence acquires from every write that the thread has met, even in the hidden look
//! that a store takes, and its `SeqCst` fences order their threads with each other. Both hide
//! outcomes that x86 shows. So each release also leaves a [`Snapshot`] with its write, and an acquire
//! fence acquires those of the writes that its thread has really read.

use std::rc::Rc;

use loom::MAX_THREADS;

use super::causality::{Moment, Snapshot};
use super::graph::{self, Action};
use super::identity::{per_execution, thread_slot};
use crate::sys::Ordering::{self, AcqRel, Acquire, Release, SeqCst};

/// What a write releases: the latest snapshot of each thread in its release sequence.
#[derive(Clone, Debug, Default)]
pub(super) struct Released([Option<(u64, Rc<Snapshot>)>; MAX_THREADS]);

impl Released {
    pub(super) fn merge(&mut self, other: &Self) {
        let age = |entry: &Option<(u64, Rc<Snapshot>)>| entry.as_ref().map(|entry| entry.0);
        for (mine, theirs) in self.0.iter_mut().zip(&other.0) {
            if age(theirs) > age(mine) {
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
}

per_execution!(fn with_fences() -> Fences);

pub(crate) fn fence(order: Ordering) {
    let thread = thread_slot();
    if acquires(order) {
        let pending = with_fences(|fences| std::mem::take(&mut fences.pending[thread]));
        let others = pending.0.iter().enumerate().filter(|&(other, _)| other != thread);
        others.filter_map(|(_, entry)| entry.as_ref()).for_each(|entry| entry.1.acquire());
    }
    if order == SeqCst {
        graph::with(|graph| graph.add(thread, Moment::now(), Action::Fence, true));
    }
    if releases(order) {
        // For acquire loads, which loom handles.
        loom::sync::atomic::fence(Release);
        let released = released_by_write(thread, Release);
        with_fences(|fences| fences.released[thread] = released);
    }
}

/// What a write that `thread` is about to make will release. It may be a scheduling point.
pub(super) fn released_by_write(thread: usize, order: Ordering) -> Released {
    if !releases(order) {
        return with_fences(|fences| fences.released[thread].clone());
    }
    let (snapshot, mut released) = (Rc::new(Snapshot::take()), Released::default());
    with_fences(|fences| {
        fences.snapshots_taken += 1;
        released.0[thread] = Some((fences.snapshots_taken, snapshot));
    });
    released
}

/// `thread` has read a write that released `released`.
pub(super) fn note_read(thread: usize, order: Ordering, released: &Released) {
    if !acquires(order) {
        with_fences(|fences| fences.pending[thread].merge(released));
    }
}

fn acquires(order: Ordering) -> bool {
    matches!(order, Acquire | AcqRel | SeqCst)
}

fn releases(order: Ordering) -> bool {
    matches!(order, Release | AcqRel | SeqCst)
}
