//! A thread's end, and other calls on the calling thread.

use std::cell::{Cell, OnceCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::Duration;

use super::primitive::{Edge, Primitive, PrimitiveState};
use crate::basics::Object;
use crate::calls::{self, WakeFlag};
use crate::engine;
use crate::execution::Here;
use crate::machine::{Deadline, blocking, here, live, trace};

/// All that a thread does, with its thread-locals' destructors, happens-before a join of it returns.
pub struct JoinTarget(Primitive<End>);

struct End(OnceCell<Edge>);

impl PrimitiveState for End {
    const IS_USERS: bool = false;

    fn new(_here: &Here, _object: Object) -> Self {
        Self(OnceCell::new())
    }

    fn awaited(&self) -> String {
        "the end of a thread".to_owned()
    }
}

impl JoinTarget {
    pub fn new() -> Arc<Self> {
        let target = Arc::new(Self(Primitive::new()));
        // So that its state is not made inside a step.
        target.0.state();
        target
    }

    /// For the thread itself, before it does anything else.
    pub fn begin(self: Arc<Self>) {
        here()
            .thread
            .destructors
            .borrow_mut()
            .insert(0, ManuallyDrop::new(Box::new(move || self.end())));
    }

    /// For one that ends before the thread's destructors run, and so has not [begun](Self::begin).
    pub fn end(&self) {
        self.0.call(|call| {
            // Only a look can tell this from the step before it.
            if call.here.execution.facts.has_tries {
                call.step();
            }
            call.write();
            crate::machine::looping::change(&call.here, call.shared.object);
            call.0.get_or_init(|| call.edge());
            call.wake_all();
        });
    }

    pub fn join(&self) {
        let has_joined = self.0.call(|call| {
            call.await_ready(None, || call.0.get().is_some());
            if let Some(end) = call.0.get() {
                call.follow(end);
            }
            trace::push(&call.here, trace::row(&call.here, "join", None));
        });
        has_joined.unwrap_or_else(|| blocking::give_up(&blocking::about_to_block()));
    }

    /// It gives no edge.
    pub fn has_ended(&self) -> bool {
        let has_ended = self.0.call(|call| {
            call.here.execution.note_try();
            call.step();
            call.read();
            call.0.get().is_some()
        });
        has_ended.unwrap_or(true)
    }
}

/// The calling thread's own value for the static `key`, which lasts through its destructors.
pub fn own<T: Clone + 'static>(key: &'static impl Sized, new: impl FnOnce() -> T) -> T {
    here().thread.locals.get_or_insert(key, new).clone()
}

/// std can't tell, since all of a model's threads share one OS thread.
pub fn is_panicking() -> bool {
    std::thread::panicking() && live().is_none_or(|here| here.is_panicking())
}

pub fn sleep(duration: Duration) {
    let here = blocking::about_to_block();
    trace::push(&here, trace::row(&here, "sleep", None));
    let _call = calls::uninterruptible_sleep();
    calls::sleep(&WakeFlag::default(), Deadline::after(Some(duration)));
}

/// Whether this execution has stopped exploring for good.
fn is_skipped(here: &Here) -> &Cell<bool> {
    static KEY: u8 = 0;
    here.execution.statics.get_or_insert(&KEY, Cell::default)
}

pub fn explore() {
    engine::set_exploring(!is_skipped(&here()).get());
}

pub fn stop_exploring() {
    here();
    engine::set_exploring(false);
}

pub fn skip_rest() {
    is_skipped(&here()).set(true);
    engine::set_exploring(false);
}
