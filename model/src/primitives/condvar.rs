//! A condition variable. It gives no edge, since its mutex does.

use std::cell::RefCell;
use std::time::Duration;

use super::Mutex;
use super::primitive::{Primitive, PrimitiveCall, PrimitiveState};
use crate::basics::Object;
use crate::engine;
use crate::execution::Here;
use crate::machine::{Deadline, blocking, spend};

pub struct Condvar(Primitive<Waiters>);

/// Those that have not been notified, oldest first.
struct Waiters(RefCell<Vec<usize>>);

impl PrimitiveState for Waiters {
    fn new(_here: &Here, _object: Object) -> Self {
        Self(RefCell::default())
    }

    fn awaited(&self) -> String {
        "a notification on a condition variable".to_owned()
    }
}

impl Condvar {
    #[allow(clippy::new_without_default, reason = "only jmm-loom makes one")]
    pub const fn new() -> Self {
        Self(Primitive::new())
    }

    /// The caller holds `mutex`, and has it again afterwards. Returns whether it has timed out.
    pub fn wait(&self, mutex: &Mutex, timeout: Option<Duration>) -> bool {
        let has_timed_out = self.0.call(|call| {
            let me = call.here.index();
            let deadline = Deadline::after(timeout);
            let is_spurious = wakes_spuriously(&call.here);
            call.step();
            call.write();
            call.note("wait on");
            call.in_same_step(|| mutex.release(false));
            if is_spurious {
                call.note("wakes for no reason from");
                return false;
            }
            call.0.borrow_mut().push(me);
            // Only a waiter that may leave with no notification races with one.
            let touch = if deadline.end.is_some() {
                PrimitiveCall::write
            } else {
                PrimitiveCall::touch_nothing
            };
            let is_notified = call.retry(touch, deadline, || !call.0.borrow().contains(&me));
            if !is_notified {
                call.0.borrow_mut().retain(|&waiter| waiter != me);
                call.note("times out on");
            }
            !is_notified
        });
        let has_timed_out =
            has_timed_out.unwrap_or_else(|| blocking::give_up(&blocking::about_to_block()));
        mutex.lock();
        has_timed_out
    }

    pub fn notify(&self, only_one: bool) {
        self.0.call(|call| {
            call.step();
            call.write();
            call.note_change(if only_one { "notify_one" } else { "notify_all" });
            let count = call.0.borrow().len();
            if only_one && count > 0 {
                let has_choice = count > 1 && call.here.rules().notify_any;
                let index = if has_choice { engine::choose(&call.here, count) } else { 0 };
                let chosen = call.0.borrow_mut().remove(index);
                call.wake(|thread| thread == chosen);
            } else {
                call.0.borrow_mut().clear();
                call.wake_all();
            }
        });
    }
}

/// A choice, while the budget lasts.
pub(super) fn wakes_spuriously(here: &Here) -> bool {
    here.rules().spurious_wakeups > 0
        && engine::injects_fault(here)
        && spend(here, |rules| &mut rules.spurious_wakeups)
}
