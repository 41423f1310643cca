//! What a model's [hooks](crate::sys::hooks) need to know of a thread.

use std::rc::Rc;

use super::{State, Thread};
use crate::sys::Ordering::Relaxed;
use crate::sys::hooks::{self, Caller, ToCaller};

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
        self.0.name_unseen()
    }

    fn is_queued(&self) -> bool {
        self.0.activity().state == State::Blocked
    }

    fn glance_at_interrupt(&self) -> bool {
        // A thread that is blocked may be in a safe region, and then must not read its field. Nor must a guest.
        if let Some(field) = self.0.shared.interrupt_field.get()
            && !self.0.is_guest()
            && self.0.activity().state == State::Runnable
        {
            return field.is_set();
        }
        // Relaxed: it only steers the checker, and must give no edge.
        self.0.shared.interrupt.load(Relaxed) == super::interrupt::SET
    }

    fn wake(&self) {
        self.0.signal().raise();
    }
}

impl Thread {
    pub(in crate::thread) fn calling_as(&self, holder: Option<u32>) -> Rc<dyn Caller> {
        hooks::caller(self.seat_id(), holder, || Rc::new(Calling(self.clone(), holder)))
    }
}

impl ToCaller for Thread {
    fn to_caller(&self) -> Rc<dyn Caller> {
        self.calling_as(None)
    }
}
