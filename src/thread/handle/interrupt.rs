//! A thread's interrupt flag.
//!
//! A waiter that is interrupted leaves the wait set at once, but clears the flag only when it has its
//! lock again. In between it has *claimed* the interrupt: the flag still reads as set, but the thread's
//! other [seat](crate::thread::seat) cannot take it. So each interrupt ends exactly one call.

use super::Thread;
use crate::sys::Ordering::SeqCst;
use crate::sys::{hooks, note_caller};

pub(super) const CLEAR: u32 = 0;
pub(super) const SET: u32 = 1;
/// By the context's seat. One more is a claim by the guest's.
const CLAIMED: u32 = 2;

impl Thread {
    /// Sets the interrupt flag, and wakes the thread if it sleeps, waits, parks or joins.
    ///
    /// This happens-before any call that finds the flag set, or that fails because of it.
    #[track_caller]
    pub fn interrupt(&self) {
        note_caller();
        let call = hooks::brief();
        self.0.interrupt.swap(SET, SeqCst);
        self.raise_signals(true);
        drop(call);
        hooks::note("interrupt");
    }

    /// Whether the interrupt flag is set. Leaves it as it is.
    #[inline]
    #[must_use]
    #[doc(alias = "isInterrupted")]
    #[track_caller]
    pub fn is_interrupted(&self) -> bool {
        note_caller();
        hooks::note_result("is_interrupted", self.0.interrupt.load(SeqCst) != CLEAR)
    }
}

/// Only the thread itself makes these calls.
impl Thread {
    /// Whether there is an interrupt to take.
    #[inline]
    pub(crate) fn has_interrupt(&self) -> bool {
        self.0.interrupt.load(SeqCst) == SET
    }

    /// Tests and clears the interrupt flag.
    #[inline]
    pub(crate) fn take_interrupt(&self) -> bool {
        self.has_interrupt() && self.change_interrupt(SET, CLEAR)
    }

    pub(crate) fn claim_interrupt(&self) -> bool {
        self.has_interrupt() && self.change_interrupt(SET, self.claim())
    }

    /// Clears the flag, for a call that reports the interrupt that it has claimed.
    pub(crate) fn finish_claim(&self) {
        if !self.change_interrupt(self.claim(), CLEAR) {
            self.take_interrupt();
        }
    }

    /// For a call that is cancelled. It may run a waker.
    pub(crate) fn withdraw_claim(&self) {
        if self.change_interrupt(self.claim(), SET) {
            self.raise_signals(true);
        }
    }

    fn claim(&self) -> u32 {
        CLAIMED + u32::from(self.is_guest())
    }

    #[cold]
    fn change_interrupt(&self, from: u32, to: u32) -> bool {
        self.0.interrupt.compare_exchange(from, to, SeqCst, SeqCst).is_ok()
    }
}
