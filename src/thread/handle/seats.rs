//! A handle also stands for one of its thread's two [seats](Seat), which no public call shows.

use std::sync::Arc;

use super::Thread;
use crate::sys::{self, hooks};
use crate::thread::State;
use crate::thread::seat::{Activity, Awaited, Seat};
use crate::thread::signal::Signal;
use crate::thread::waiters::Wake;

impl Wake for Thread {
    fn wake_signal(&self) -> &Signal {
        self.signal()
    }
}

impl Thread {
    #[inline]
    pub(crate) fn seat(&self) -> &Seat {
        if self.is_guest() {
            self.shared.guest.get().expect("a guest has been given a seat")
        } else {
            &self.shared.seat
        }
    }

    #[inline]
    pub(crate) fn signal(&self) -> &Signal {
        &self.seat().signal
    }

    pub(crate) fn activity(&self) -> Activity {
        self.seat().activity()
    }

    /// For a thread that awaits no monitor.
    pub(crate) fn set_activity(&self, state: State) {
        self.seat().set_activity(Activity { state, awaits: Awaited::Monitor, monitor_index: None });
    }

    /// For a thread with a ticket, under the lock of that fat monitor.
    pub(crate) fn set_activity_at(&self, state: State, monitor_index: u32) {
        if self.has_monitor_hook() && state == State::Blocked && self.activity().state != state {
            self.seat().blocked_since.set(sys::nanoseconds());
        }
        self.seat().set_activity(Activity {
            state,
            awaits: Awaited::Monitor,
            monitor_index: Some(monitor_index),
        });
    }

    #[inline]
    pub(crate) fn is_guest(&self) -> bool {
        self.is_guest
    }

    /// A number that no other seat has.
    pub(crate) fn seat_id(&self) -> u64 {
        2 * self.id() + u64::from(self.is_guest())
    }

    /// The handle for the thread's `Context`.
    pub(crate) fn context_seat(&self) -> Self {
        self.with_seat(false)
    }

    /// Another handle to this thread, for the guest's seat or the context's.
    fn with_seat(&self, is_guest: bool) -> Self {
        Self { shared: Arc::clone(&self.shared), is_guest, uses_hint_only: false }
    }

    /// The handle of the OS thread that has made this one current.
    pub(crate) fn guest_seat(&self) -> Option<Self> {
        self.shared.guest.get()?.os_thread.lock().map(|_| self.with_seat(true))
    }

    /// The [`guest_seat`](Self::guest_seat), if that is blocked. Otherwise the
    /// [`context_seat`](Self::context_seat).
    pub(crate) fn blocked_seat(&self) -> Self {
        let is_blocked = |guest: &Self| guest.activity().state != State::Runnable;
        self.guest_seat().filter(is_blocked).unwrap_or_else(|| self.context_seat())
    }

    /// A handle for each seat.
    pub(in crate::thread) fn seats(&self) -> impl Iterator<Item = Self> {
        self.guest_seat().into_iter().chain([self.context_seat()])
    }

    /// Whether the OS thread that has made this one current is asleep in a call of the `Context`.
    pub(crate) fn context_blocks_guest(&self) -> bool {
        self.shared.seat.signal.sleeps_as() == self.id()
    }

    /// The guest's handle, for the OS thread whose own id is `os_thread`, unless another has it.
    pub(in crate::thread) fn admit_guest(&self, os_thread: u64) -> Option<Self> {
        match &mut *self.shared.guest.get_or_init(|| Box::new(Seat::new())).os_thread.lock() {
            Some(_) => return None,
            vacant => *vacant = Some(os_thread),
        }
        // Two raises are ordered. So `raise_signals` finds the guest's seat, or the guest finds the
        // flag or the permit.
        self.shared.seat.signal.raise();
        Some(self.with_seat(true))
    }

    /// For the guest's handle.
    pub(in crate::thread) fn dismiss_guest(&self) {
        *self.seat().os_thread.lock() = None;
    }

    /// After an interrupt, or else an unpark.
    #[inline]
    pub(super) fn raise_signals(&self, is_interrupt: bool) {
        if hooks::heeds(2 * self.id(), is_interrupt) {
            self.shared.seat.signal.raise();
        }
        if let Some(guest) = self.shared.guest.get()
            && hooks::heeds(2 * self.id() + 1, is_interrupt)
        {
            guest.signal.raise();
        }
    }
}
