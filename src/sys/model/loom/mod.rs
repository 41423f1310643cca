//! loom, with its faults worked around.

mod causality;
mod fence;
mod graph;
mod identity;
mod races;
mod step;
mod variable;

use std::cell::Cell;

pub(super) use causality::{Promise, Snapshot};
pub(crate) use fence::fence;
pub(super) use identity::{Execution, execution, recall_thread_index, thread_index};
pub(crate) use identity::{abandoned, runs_new_destructors};
use loom::MAX_THREADS;
pub(super) use loom::sync;
pub(super) use loom::thread::yield_now;
pub(crate) use loom::thread::{Builder as ThreadBuilder, JoinHandle};
pub(crate) use loom::thread_local as local;
pub(super) use step::{
    Baton, Coin, Parker, QUIET_YIELDS, Token, patience, same_step, yield_to_others,
};
pub(crate) use variable::{Spares, Variable};

pub(super) const CHANNELS: usize = MAX_THREADS;

/// Reports any two touches that happens-before leaves unordered.
pub(crate) struct Ghost(loom::cell::UnsafeCell<()>);

// SAFETY: the cell holds no data.
unsafe impl Sync for Ghost {}
impl std::panic::RefUnwindSafe for Ghost {}

impl Ghost {
    pub(crate) fn new() -> Self {
        Self(loom::cell::UnsafeCell::new(()))
    }

    #[track_caller]
    pub(crate) fn touch(&self) {
        self.0.with_mut(|_| ());
    }
}

/// Orders the building of a value before its use by each other thread, as loom demands.
///
/// Each thread has its own mutex here, so that users are not ordered among themselves.
/// Unlike loom's atomics, its mutexes may be used by a thread that did not see them made.
pub(super) struct Birth([(sync::Mutex<()>, Cell<bool>); MAX_THREADS]);

impl Birth {
    pub(super) fn announce() -> Self {
        let builder = thread_index();
        Self(std::array::from_fn(|thread| {
            let mutex = sync::Mutex::new(());
            if thread != builder {
                drop(mutex.lock());
            }
            (mutex, Cell::new(thread == builder))
        }))
    }

    pub(super) fn observe(&self) {
        let observe = |mutex: &sync::Mutex<()>| drop(mutex.lock());
        match self.0.get(thread_index()) {
            Some((_, observed)) if observed.replace(true) => {}
            Some((mutex, _)) => observe(mutex),
            // The thread's number is lost. One of any two mutexes is not the builder's.
            None => self.0[MAX_THREADS - 2..].iter().for_each(|(mutex, _)| observe(mutex)),
        }
    }
}
