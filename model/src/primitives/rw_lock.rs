//! A read-write lock that prefers neither kind. Readers commute with each other, and give each other no edge.

use std::cell::Cell;

use super::primitive::{Primitive, PrimitiveCall, PrimitiveState};
use crate::basics::Object;
use crate::calls::shared::Edges;
use crate::engine;
use crate::execution::Here;
use crate::machine::{Deadline, blocking, here};

pub struct RwLock(Primitive<State>);

struct State {
    /// How many read it, or -1 for a writer.
    holders: Cell<isize>,
    edges: Edges,
}

impl PrimitiveState for State {
    fn new(_here: &Here, object: Object) -> Self {
        Self { holders: Cell::new(0), edges: Edges::new(object) }
    }

    fn awaited(&self) -> String {
        let holder = if self.holders.get() < 0 { "a writer" } else { "a reader" };
        format!("a read-write lock that {holder} holds")
    }
}

impl State {
    fn admits(&self, writes: bool) -> bool {
        if writes { self.holders.get() == 0 } else { self.holders.get() >= 0 }
    }

    fn try_take(&self, writes: bool) -> bool {
        let admits = self.admits(writes);
        if admits {
            self.holders.update(|holders| if writes { -1 } else { holders + 1 });
        }
        admits
    }
}

fn touch<'a>(writes: bool) -> fn(&PrimitiveCall<'a, State>) {
    if writes { PrimitiveCall::write } else { PrimitiveCall::read }
}

impl RwLock {
    #[allow(clippy::new_without_default, reason = "only jmm-loom makes one")]
    pub const fn new() -> Self {
        Self(Primitive::new())
    }

    pub fn lock(&self, writes: bool) {
        let has_locked = self.0.call(|call| {
            call.step();
            call.retry(touch(writes), Deadline::NEVER, || call.admits(writes));
            call.try_take(writes);
            call.edges.enter(&call.here, writes);
        });
        if has_locked.is_none() && !self.0.state().try_take(writes) {
            blocking::give_up(&here());
        }
    }

    pub fn try_lock(&self, writes: bool) -> bool {
        let has_locked = self.0.call(|call| {
            call.here.execution.note_try();
            call.step();
            engine::note_may_vary(&call.here);
            touch(writes)(call);
            if !call.admits(writes) {
                call.note("fails to lock");
                return false;
            }
            if call.in_same_step(|| call.edges.misses_release(&call.here, writes)) {
                return false;
            }
            call.edges.enter(&call.here, writes);
            call.try_take(writes)
        });
        has_locked.unwrap_or_else(|| self.0.state().try_take(writes))
    }

    pub fn unlock(&self, writes: bool) {
        let release =
            |state: &State| state.holders.update(|holders| if writes { 0 } else { holders - 1 });
        let has_unlocked = self.0.call(|call| {
            call.step();
            touch(writes)(call);
            release(call);
            call.in_same_step(|| call.edges.exit(&call.here, writes));
            if call.holders.get() == 0 {
                call.wake_all();
            }
        });
        if has_unlocked.is_none() {
            release(self.0.state());
        }
    }
}
