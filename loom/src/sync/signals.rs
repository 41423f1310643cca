//! Ways to wait for other threads that carry no value.

use jmm_model::primitives::{self, Permit, note_caller};

/// A wake-up for one waiting thread, on which to build a parker or an executor.
pub struct Notify(Permit);

impl Notify {
    /// One that has not been notified.
    pub const fn new() -> Self {
        Self(Permit::for_notify())
    }

    /// Ends the present or the next [`wait`](Self::wait), and happens-before that wait's return.
    #[track_caller]
    pub fn notify(&self) {
        note_caller();
        self.0.give();
    }

    /// Blocks until it is notified. One wait in each execution may return for no reason.
    ///
    /// # Panics
    /// If another thread is waiting.
    #[track_caller]
    pub fn wait(&self) {
        note_caller();
        self.0.take(None);
    }
}

impl Default for Notify {
    fn default() -> Self {
        Self::new()
    }
}

/// As [`std::sync::Barrier`].
pub struct Barrier {
    raw: primitives::Barrier,
    parties: usize,
}

/// As [`std::sync::BarrierWaitResult`].
#[derive(Debug)]
pub struct BarrierWaitResult(bool);

impl Barrier {
    /// One that lets threads through in groups of `parties`.
    pub const fn new(parties: usize) -> Self {
        Self { raw: primitives::Barrier::new(), parties }
    }

    /// Blocks until the group is full. Every thread's arrival happens-before every return in its group.
    #[track_caller]
    pub fn wait(&self) -> BarrierWaitResult {
        note_caller();
        BarrierWaitResult(self.raw.wait(self.parties))
    }
}

impl BarrierWaitResult {
    /// True for one thread of each group.
    pub fn is_leader(&self) -> bool {
        self.0
    }
}

crate::opaque_debug!(Notify, Barrier);
