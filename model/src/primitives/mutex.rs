//! A lock that is not reentrant.

use std::cell::Cell;

use super::primitive::{Primitive, PrimitiveCall, PrimitiveState};
use crate::basics::{Line, Object};
use crate::calls::releases::{MISSED, Releases};
use crate::engine::{self, ConflictPoint};
use crate::execution::{self, Here};
use crate::machine::{blocking, here, looping};

pub struct Mutex(Primitive<State>);

struct State {
    raw: engine::Mutex,
    holder: Cell<Option<(usize, Option<Line>)>>,
    /// A try writes this, and a lock or an unlock reads it.
    tries: ConflictPoint,
    releases: Releases,
}

impl PrimitiveState for State {
    fn new(here: &Here, object: Object) -> Self {
        Self {
            raw: engine::Mutex::new(object),
            holder: Cell::new(None),
            tries: ConflictPoint::new(here.execution.new_object()),
            releases: Releases::default(),
        }
    }

    fn awaited(&self) -> String {
        let (Some((thread, line)), Some(execution)) = (self.holder.get(), execution::last()) else {
            return "a mutex".to_owned();
        };
        let since = crate::basics::describe_line(" since ", line);
        format!("a mutex that {} has held{since}", execution.thread(thread).label())
    }
}

impl Mutex {
    #[allow(clippy::new_without_default, reason = "only jmm-loom makes one")]
    pub const fn new() -> Self {
        Self(Primitive::new())
    }

    pub fn lock(&self) {
        let has_locked = self.0.call(|call| {
            let lock = || call.listed(|| call.raw.lock(&call.here));
            // Its holder is suspended, so it can't be taken with no step.
            if call.holder.get().is_some() {
                lock()
            } else {
                looping::step_if_due(&call.here, lock)
            }
            blocking::raise_if_failed(&call.here);
            call.resume();
            if call.here.execution.facts.has_tries {
                call.tries.read(&call.here);
            }
            take(call);
        });
        if has_locked.is_none() && !self.take_unseen() {
            blocking::give_up(&here());
        }
    }

    pub fn try_lock(&self) -> bool {
        let has_locked = self.0.call(|call| {
            let here = &call.here;
            here.execution.note_try();
            call.step();
            engine::note_may_vary(here);
            call.tries.write(here);
            if call.holder.get().is_some() {
                call.in_same_step(|| call.releases.find_held());
                call.note("fails to lock");
                return false;
            }
            if call.in_same_step(|| call.releases.is_missed(here)) {
                call.note(MISSED);
                return false;
            }
            engine::same_step(|| call.raw.lock(here));
            take(call);
            true
        });
        has_locked.unwrap_or_else(|| self.take_unseen())
    }

    /// Only a try can tell an unlock from the step before it, and only a bound cares who has had to block.
    pub fn unlock(&self) {
        self.release(true);
    }

    pub(super) fn release(&self, may_step: bool) {
        let has_unlocked = self.0.call(|call| {
            let (here, facts) = (&call.here, &call.here.execution.facts);
            if may_step && (facts.has_tries || facts.is_bounded) {
                call.step();
            }
            if facts.has_tries {
                call.tries.read(here);
                call.in_same_step(|| call.releases.note(here));
            }
            call.raw.unlock(here);
            // Dropping a guard has no line, so it goes by that of its lock.
            let last_line = here.thread.line.replace(call.holder.take().and_then(|(_, line)| line));
            call.note_change("unlock");
            here.thread.line.set(last_line);
        });
        if has_unlocked.is_none() {
            self.0.state().holder.take();
        }
    }

    /// For a destructor that runs after the model has failed.
    fn take_unseen(&self) -> bool {
        let holder = &self.0.state().holder;
        let is_free = holder.get().is_none();
        if is_free {
            holder.set(Some((0, None)));
        }
        is_free
    }
}

fn take(call: &PrimitiveCall<'_, State>) {
    call.holder.set(Some((call.here.index(), call.here.thread.line.get())));
    call.note_change("lock");
}
