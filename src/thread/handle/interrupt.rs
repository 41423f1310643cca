//! A thread's interrupt flag.
//!
//! A waiter that is interrupted leaves the wait set at once, but clears the flag only when it has its
//! lock again. In between it has *claimed* the interrupt: the flag still reads as set, but the thread's
//! other [seat](crate::thread::seat) cannot take it. So each interrupt ends exactly one call.
//!
//! A runtime may keep the flag in a [`Field`] of its own, which its programs set and clear. Each call
//! then asks that. But a thread in a safe region must not, since the field's object may be moving. So
//! `SET` becomes a hint, which makes that thread leave its region and ask. An interrupter sets the field
//! and then the hint. The thread takes the hint and then reads the field, so it misses neither.
//!
//! Nor may a [`Monitor`](crate::Monitor)'s wait read the field. That is the runtime's code, which could
//! reach the monitor's value while another thread has it. So such a wait takes the hint for an interrupt,
//! and its guard asks.

use std::sync::Arc;

use super::Thread;
use crate::sys::Ordering::{Relaxed, SeqCst};
use crate::sys::{self, hooks, note_caller};

pub(super) const CLEAR: u32 = 0;
pub(super) const SET: u32 = 1;
/// By the context's seat. One more is a claim by the guest's.
const CLAIMED: u32 = 2;
/// The thread has a field, and no hint.
const IN_FIELD: u32 = 4;

type FieldFn = Box<dyn Fn() -> bool + Send + Sync>;

/// An interrupt flag of the runtime's own.
pub(super) struct Field {
    is_set: FieldFn,
    take: FieldFn,
}

impl Field {
    pub(super) fn is_set(&self) -> bool {
        sys::without_unwinding(&self.is_set)
    }

    fn take(&self) -> bool {
        sys::without_unwinding(&self.take)
    }
}

impl Thread {
    /// Sets the interrupt flag, and wakes the thread if it sleeps, waits, parks or joins.
    ///
    /// This happens-before any call that finds the flag set, or that fails because of it. If the flag is
    /// [a runtime's field](crate::raw::Context::set_interrupt_field), this only wakes the thread.
    #[track_caller]
    pub fn interrupt(&self) {
        note_caller();
        let call = hooks::brief();
        if self.has_interrupt_field() {
            self.change_interrupt(IN_FIELD, SET);
        } else {
            self.shared.interrupt.swap(SET, SeqCst);
        }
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
        let flag = self.shared.interrupt.load(SeqCst);
        hooks::note_result("is_interrupted", flag != CLEAR && self.reads_as_set(flag))
    }

    #[cold]
    fn reads_as_set(&self, flag: u32) -> bool {
        self.shared.interrupt_field.get().map_or(flag != IN_FIELD, |field| field.is_set())
    }

    #[inline]
    pub(crate) fn has_interrupt_field(&self) -> bool {
        self.shared.interrupt_field.is_set()
    }

    /// [`is_interrupted`](Self::is_interrupted), for a caller that must not read the field.
    pub(crate) fn may_be_interrupted(&self) -> bool {
        !matches!(self.shared.interrupt.load(SeqCst), CLEAR | IN_FIELD)
    }
}

/// Only the thread itself makes these calls.
impl Thread {
    pub(in crate::thread) fn set_interrupt_field(&self, is_set: FieldFn, take: FieldFn) {
        self.shared.interrupt_field.set(Field { is_set, take });
        self.change_interrupt(CLEAR, IN_FIELD);
    }

    /// For a thread with a field, in a safe region: whether it must leave that and look at the field.
    pub(crate) fn has_interrupt_hint(&self) -> bool {
        // Relaxed: the interrupter raises the signal afterwards, and the thread then looks again.
        self.shared.interrupt.load(Relaxed) == SET
    }

    /// The handle for a wait. One by a guest is a `Monitor`'s, and so goes by the hint.
    #[inline]
    pub(crate) fn for_a_wait(mut self) -> Self {
        self.uses_hint_only = self.is_guest();
        self
    }

    /// Takes the hint, and then tests and clears the field.
    #[cold]
    pub(crate) fn take_hint_and_field(&self) -> bool {
        self.change_interrupt(SET, IN_FIELD);
        self.field().is_some_and(|field| field.take())
    }

    fn field(&self) -> Option<Arc<Field>> {
        // Not even a clone is made, since dropping the last one runs the runtime's code.
        if self.uses_hint_only { None } else { self.shared.interrupt_field.get() }
    }

    /// What the flag is when there is neither an interrupt nor a hint.
    fn at_rest(&self) -> u32 {
        if self.has_interrupt_field() { IN_FIELD } else { CLEAR }
    }

    /// Whether there is an interrupt to take.
    #[inline]
    pub(crate) fn has_interrupt(&self) -> bool {
        let flag = self.shared.interrupt.load(SeqCst);
        if flag == CLEAR {
            return false;
        }
        if self.has_interrupt_field() { self.is_takeable(flag) } else { flag == SET }
    }

    #[cold]
    fn is_takeable(&self, flag: u32) -> bool {
        let Some(field) = self.field() else { return flag == SET };
        // The hint is for the context's seat, which alone blocks in safe regions.
        if flag == SET && !self.is_guest() {
            self.change_interrupt(SET, IN_FIELD);
        }
        matches!(flag, SET | IN_FIELD) && field.is_set()
    }

    /// Tests and clears the interrupt flag.
    #[inline]
    pub(crate) fn take_interrupt(&self) -> bool {
        if !self.has_interrupt() {
            return false;
        }
        if self.has_interrupt_field() {
            self.take_found_interrupt()
        } else {
            self.change_interrupt(SET, CLEAR)
        }
    }

    #[cold]
    fn take_found_interrupt(&self) -> bool {
        match self.field() {
            Some(field) => field.take(),
            None => self.change_interrupt(SET, self.at_rest()),
        }
    }

    pub(crate) fn claim_interrupt(&self) -> bool {
        if !self.has_interrupt() {
            return false;
        }
        // A field may be set with no hint.
        if self.has_interrupt_field() && self.change_interrupt(IN_FIELD, self.claimed_value()) {
            return true;
        }
        self.change_interrupt(SET, self.claimed_value())
    }

    /// Clears the flag, for a call that reports the interrupt that it has claimed. It may run a waker.
    pub(crate) fn finish_claim(&self) {
        self.finish_claim_unless_taken();
    }

    /// Returns false if the thread's other seat has cleared the field first, which no claim prevents.
    pub(crate) fn finish_claim_unless_taken(&self) -> bool {
        if let Some(field) = self.field() {
            let was_set = field.take();
            // An interrupt since then has found the claim, and left no hint.
            self.withdraw_claim();
            return was_set;
        }
        if !self.change_interrupt(self.claimed_value(), self.at_rest()) {
            self.take_interrupt();
        }
        true
    }

    /// For a call that is cancelled. It may run a waker.
    pub(crate) fn withdraw_claim(&self) {
        if self.change_interrupt(self.claimed_value(), SET) {
            self.raise_signals(true);
        }
    }

    /// What the flag is while this seat has claimed the interrupt.
    fn claimed_value(&self) -> u32 {
        CLAIMED + u32::from(self.is_guest())
    }

    #[cold]
    fn change_interrupt(&self, from: u32, to: u32) -> bool {
        self.shared.interrupt.compare_exchange(from, to, SeqCst, SeqCst).is_ok()
    }
}
