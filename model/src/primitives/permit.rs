//! A permit for one thread to wait for, as in `park`. Each giving happens-before the taking.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use smallvec::SmallVec;

use super::condvar::wakes_spuriously;
use super::primitive::{Edge, Primitive, PrimitiveState};
use crate::basics::Object;
use crate::engine;
use crate::execution::Here;
use crate::loops::Pause;
use crate::machine::{blocking, looping};

pub struct Permit {
    primitive: Primitive<State>,
    is_park: bool,
}

struct State {
    /// Since it was last taken.
    givings: RefCell<SmallVec<[Edge; 1]>>,
    is_park: Cell<bool>,
    has_waiter: Cell<bool>,
    has_woken_spuriously: Cell<bool>,
}

impl PrimitiveState for State {
    const IS_USERS: bool = false;

    fn new(_here: &Here, _object: Object) -> Self {
        Self {
            givings: RefCell::default(),
            is_park: Cell::new(false),
            has_waiter: Cell::new(false),
            has_woken_spuriously: Cell::new(false),
        }
    }

    fn awaited(&self) -> String {
        if self.is_park.get() { "an unpark" } else { "a waker or a `Notify`" }.to_owned()
    }
}

impl Permit {
    /// A thread's own.
    pub const fn for_park() -> Self {
        Self { primitive: Primitive::new(), is_park: true }
    }

    /// One of its waits may return for no reason, whatever the settings say.
    pub const fn for_notify() -> Self {
        Self { primitive: Primitive::new(), is_park: false }
    }

    pub fn give(&self) {
        self.primitive.call(|call| {
            call.step();
            call.write();
            call.note_change(if self.is_park { "unpark" } else { "wake" });
            call.givings.borrow_mut().push(call.edge());
            call.wake_all();
        });
    }

    pub fn take(&self, timeout: Option<Duration>) {
        let has_waited = self.primitive.call(|call| {
            let here = &call.here;
            call.is_park.set(self.is_park);
            let is_spurious = if self.is_park {
                wakes_spuriously(here)
            } else {
                !call.has_woken_spuriously.get() && engine::injects_fault(here)
            };
            if is_spurious {
                call.has_woken_spuriously.set(true);
                call.note("wakes for no reason from");
                return looping::pause(here, Pause::Eager, || false);
            }

            assert!(
                !call.has_waiter.replace(true),
                "jmm: only one thread at a time may wait on a `Notify`"
            );
            let is_given = call.await_ready(timeout, || !call.givings.borrow().is_empty());
            call.has_waiter.set(false);
            call.write();
            call.note_change(if is_given { "is woken through" } else { "times out on" });
            for (index, giving) in call.givings.take().iter().enumerate() {
                if index == 0 && timeout.is_none() {
                    call.follow(giving)
                } else {
                    call.acquire(giving)
                }
            }
        });
        has_waited.unwrap_or_else(|| blocking::give_up(&blocking::about_to_block()));
    }
}
