//! shuttle, for which every access is sequentially consistent and no race is detected.

mod step;

use std::cell::Cell;
use std::panic::Location;
use std::sync::atomic::AtomicU64;

use shuttle::current::{self, TaskId};
pub(super) use shuttle::sync;
pub(super) use shuttle::thread::yield_now;
pub(crate) use shuttle::thread::{Builder as ThreadBuilder, JoinHandle};
pub(crate) use shuttle::thread_local as local;
pub(super) use step::*;

use super::home::Home;
use crate::sys::Ordering;

/// With nothing to order, one channel gives the asymmetric fence its scheduling point.
pub(super) const CHANNELS: usize = 1;

/// Tells one execution from the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Execution(u64);

/// shuttle clears its labels after each execution, so a label on the main task marks this one.
pub(super) fn execution() -> Option<Execution> {
    /// For the whole process, so that tests on other OS threads share no number.
    static COUNT: AtomicU64 = AtomicU64::new(1);
    let main = TaskId::from(0);
    current::get_label_for_task(main).or_else(|| {
        // Relaxed: the addition alone makes each number unique.
        let execution = Execution(COUNT.fetch_add(1, Ordering::Relaxed));
        current::set_label_for_task(main, execution);
        Some(execution)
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

/// Each access is a scheduling point, and then reads the newest write.
pub(crate) struct Variable(Cell<u64>, Home);

super::shared_by_threads!(Variable);

impl Variable {
    pub(super) fn new(value: u64) -> Self {
        Self(Cell::new(value), Home::here())
    }

    fn access(&self) -> &Cell<u64> {
        self.1.check_now();
        step::switch();
        &self.0
    }

    pub(super) fn latest(&self) -> u64 {
        self.0.get()
    }

    pub(super) fn is_reachable(&self) -> bool {
        true
    }

    pub(super) fn check_plain_access(&self, _write: bool, _caller: &Location<'_>) {}

    pub(super) fn load(&self, _order: Ordering) -> u64 {
        self.access().get()
    }

    pub(super) fn load_newest(&self, order: Ordering) -> u64 {
        self.load(order)
    }

    pub(super) fn store(&self, value: u64, _order: Ordering) {
        self.access().set(value);
    }

    pub(super) fn update(&self, _order: Ordering, new: impl Fn(u64) -> u64) -> u64 {
        let cell = self.access();
        cell.replace(new(cell.get()))
    }

    pub(super) fn compare_exchange(
        &self,
        current: u64,
        new: u64,
        _success: Ordering,
        _failure: Ordering,
    ) -> Result<u64, u64> {
        self.compare_exchange_newest(current, new)
    }

    pub(super) fn compare_exchange_newest(&self, current: u64, new: u64) -> Result<u64, u64> {
        let cell = self.access();
        if cell.get() == current { Ok(cell.replace(new)) } else { Err(cell.get()) }
    }
}
