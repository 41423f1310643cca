//! Something that is done once, by whichever thread comes first. That happens-before each use.

use std::cell::{Cell, OnceCell};
use std::sync::atomic::Ordering::{Acquire, Release};

use super::primitive::{Edge, Primitive, PrimitiveCall, PrimitiveState};
use crate::basics::{Effect, Object};
use crate::engine::{self, Moment};
use crate::execution::Here;
use crate::machine::variable::Variable;
use crate::machine::{Deadline, blocking, live};

pub struct Once(Primitive<State>);

struct State {
    is_running: Cell<bool>,
    done: OnceCell<(Moment, Edge)>,
    last_failure: Cell<Option<Edge>>,
    /// For a look that does not block, and so may be stale.
    flag: Variable,
}

impl PrimitiveState for State {
    fn new(_here: &Here, _object: Object) -> Self {
        Self {
            is_running: Cell::new(false),
            done: OnceCell::new(),
            last_failure: Cell::new(None),
            flag: Variable::reachable(0),
        }
    }

    fn awaited(&self) -> String {
        "the end of an initialisation".to_owned()
    }
}

impl Once {
    #[allow(clippy::new_without_default, reason = "only jmm-loom makes one")]
    pub const fn new() -> Self {
        Self(Primitive::new())
    }

    /// If its end happens-before the caller, a look can find nothing else, and needs no step.
    fn is_known(&self) -> bool {
        let done = self.0.state().done.get();
        done.is_some_and(|(end, _)| live().is_none_or(|here| end.is_past(&here)))
    }

    pub fn is_done(&self) -> bool {
        let look = |call: &PrimitiveCall<'_, State>| {
            call.step();
            let is_done = call.in_same_step(|| call.flag.access(Effect::Load, Acquire)).value == 1;
            call.note(if is_done { "finds a value in" } else { "finds no value in" });
            is_done
        };
        self.is_known() || self.0.call(look).unwrap_or(false)
    }

    /// Returns true if the caller is to do it, and then to call [`finish`](Self::finish).
    pub fn begin(&self) -> bool {
        let begin = |call: &PrimitiveCall<'_, State>| {
            call.step();
            call.retry(PrimitiveCall::read, Deadline::NEVER, || !call.is_running.get());
            engine::note_may_vary(&call.here);
            if let Some((_, edge)) = call.done.get() {
                call.acquire(edge);
                return false;
            }
            call.write();
            call.note_change("begins to initialise");
            call.is_running.set(true);
            if let Some(failure) = call.last_failure.take() {
                call.acquire(&failure);
            }
            true
        };
        if self.is_known() {
            return false;
        }
        self.0.call(begin).unwrap_or_else(|| {
            blocking::halt_if_failed();
            true
        })
    }

    /// If it has not succeeded, another thread may try.
    pub fn finish(&self, has_succeeded: bool) {
        self.0.call(|call| {
            call.step();
            call.write();
            call.note_change(if has_succeeded { "has initialised" } else { "fails to initialise" });
            call.is_running.set(false);
            if has_succeeded {
                let end = Moment::now(&call.here);
                call.in_same_step(|| call.flag.access(Effect::Store(1), Release));
                call.done.get_or_init(|| (end, call.edge()));
            } else {
                call.last_failure.set(Some(call.edge()));
            }
            call.wake_all();
        });
    }
}
