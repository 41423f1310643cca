//! What a model's [hooks](crate::sys::calls) need to know of a thread.

use std::rc::Rc;

use super::{State, Thread};
use crate::sys::Ordering::Relaxed;
use crate::sys::calls::{self, Caller, Life, ToCaller};
use crate::thread::record::Record;

impl Thread {
    pub(in crate::thread) fn end(&self) -> &Life {
        &self.0.end
    }

    /// What [`Caller::id`] gives.
    pub(crate) fn seat_id(&self) -> u64 {
        2 * self.id() + u64::from(self.is_guest())
    }

    /// Raises the signal of each seat that an interrupt, or else an unpark, can end a call of.
    pub(super) fn raise_if_heeded(&self, interrupt: bool) {
        self.seats()
            .filter(|seat| calls::heeds(seat, interrupt))
            .for_each(|seat| seat.signal().raise());
    }
}

/// A thread and, in a call on a lock, its record's index.
struct Calling(Thread, Option<u32>);

impl Caller for Calling {
    fn id(&self) -> u64 {
        self.0.seat_id()
    }

    fn holder(&self) -> Option<u32> {
        self.1
    }

    fn name(&self) -> String {
        self.0.name()
    }

    fn is_queued(&self) -> bool {
        self.0.activity().state == State::Blocked
    }

    fn glance_at_interrupt(&self) -> bool {
        // Relaxed: it only steers the checker, and must give no edge.
        self.0.0.interrupted.load(Relaxed)
    }

    fn wake(&self) {
        self.0.signal().raise();
    }
}

impl ToCaller for Thread {
    fn to_caller(&self) -> Rc<dyn Caller> {
        Rc::new(Calling(self.clone(), None))
    }
}

impl ToCaller for Record {
    fn to_caller(&self) -> Rc<dyn Caller> {
        Rc::new(Calling(self.thread(), Some(self.id.index())))
    }
}
