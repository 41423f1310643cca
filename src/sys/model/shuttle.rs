//! shuttle, for which every access is sequentially consistent and no race is detected.

use std::cell::Cell;

use shuttle::current::{self, TaskId};
pub(super) use shuttle::sync;
use shuttle::sync::atomic::AtomicU64;
pub(super) use shuttle::thread::yield_now;
pub(crate) use shuttle::thread::{Builder as ThreadBuilder, JoinHandle};
pub(crate) use shuttle::thread_local as local;

use super::home::Home;
use crate::sys::Ordering::{self, SeqCst};

/// With nothing to order, one channel gives the asymmetric fence its scheduling point.
pub(super) const CHANNELS: usize = 1;

/// Tells one execution from the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Execution(u64);

/// shuttle clears its labels after each execution, so a label on the main task marks this one.
pub(super) fn execution() -> Option<Execution> {
    std::thread_local!(static COUNT: Cell<u64> = const { Cell::new(0) });
    let main = TaskId::from(0);
    current::get_label_for_task(main).or_else(|| {
        COUNT.set(COUNT.get() + 1);
        current::set_label_for_task(main, Execution(COUNT.get()));
        Some(Execution(COUNT.get()))
    })
}

pub(super) fn thread_index() -> usize {
    current::me().into()
}

/// shuttle never loses a thread's number.
pub(super) fn recall_thread_index(_index: usize) {}

/// Whether a thread-local first used now will have its destructor run.
pub(crate) fn runs_new_destructors() -> bool {
    true
}

/// Whether the execution is over, so that destructors must do nothing.
pub(crate) fn abandoned() -> bool {
    current::try_get_current_task().is_none()
}

pub(crate) fn fence(_order: Ordering) {}

pub(crate) struct Ghost;

impl Ghost {
    pub(crate) fn new() -> Self {
        Self
    }

    pub(crate) fn touch(&self) {}
}

pub(super) struct Birth;

impl Birth {
    pub(super) fn announce() -> Self {
        Self
    }

    pub(super) fn observe(&self) {}
}

/// shuttle lets any thread use an atomic, so none is made early.
pub(super) struct Spares;

impl Spares {
    pub(super) fn new() -> Self {
        Self
    }

    pub(super) fn take(&self) -> Variable {
        Variable::new(0)
    }
}

/// Every ordering is passed as `SeqCst`, which is what shuttle does anyway, with a warning.
pub(super) struct Variable(AtomicU64, Home);

impl Variable {
    pub(super) fn new(value: u64) -> Self {
        Self(AtomicU64::new(value), Home::here())
    }

    fn atomic(&self) -> &AtomicU64 {
        if let Some(now) = execution() {
            self.1.check(now);
        }
        &self.0
    }

    pub(super) fn latest(&self) -> u64 {
        // SAFETY: shuttle marks this unsafe only because it is not a scheduling point.
        unsafe { self.0.raw_load() }
    }

    pub(super) fn load(&self, _order: Ordering) -> u64 {
        self.atomic().load(SeqCst)
    }

    pub(super) fn load_newest(&self) -> u64 {
        self.load(SeqCst)
    }

    pub(super) fn compare_exchange_newest(&self, current: u64, new: u64) -> Result<u64, u64> {
        self.compare_exchange(current, new, SeqCst, SeqCst)
    }

    pub(super) fn is_reachable(&self) -> bool {
        true
    }

    pub(super) fn store(&self, value: u64, _order: Ordering) {
        self.atomic().store(value, SeqCst);
    }

    pub(super) fn update(&self, _order: Ordering, new: impl Fn(u64) -> u64) -> u64 {
        self.atomic().update(SeqCst, SeqCst, new)
    }

    pub(super) fn compare_exchange(
        &self,
        current: u64,
        new: u64,
        _success: Ordering,
        _failure: Ordering,
    ) -> Result<u64, u64> {
        self.atomic().compare_exchange(current, new, SeqCst, SeqCst)
    }
}
