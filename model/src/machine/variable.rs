//! Sixty-four bits that threads access atomically, in full view of the engine.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use super::live;
use super::looping;
use super::state::Home;
use crate::basics::{Access, Effect, Found, Object};
use crate::engine;
use crate::execution::Here;

/// loom's is large, and loom gives a thread only 32 KiB of stack.
#[cfg(engine = "loom")]
type Seen = Box<engine::Variable>;
#[cfg(engine = "search")]
type Seen = engine::Variable;

pub struct Variable {
    pub(crate) home: Home,
    pub(crate) object: Object,
    /// The newest value, which is all that there is once the model has failed.
    latest: Cell<u64>,
    /// `None` if it was made after the model had failed.
    seen: Option<Seen>,
}

crate::basics::shared_by_threads!(Variable);

impl Variable {
    pub(crate) fn new(value: u64) -> Self {
        Self::made_by(value, engine::Variable::new)
    }

    /// For a variable that other threads may reach with nothing to order them after this call.
    pub(crate) fn reachable(value: u64) -> Self {
        Self::made_by(value, engine::Variable::reachable)
    }

    fn made_by(value: u64, make: fn(&Here, Object, u64) -> engine::Variable) -> Self {
        let live = live();
        let here = live.clone().unwrap_or_else(Here::last);
        let object = here.execution.new_object();
        let seen = live.map(|here| Seen::from(make(&here, object, value)));
        Self { home: Home::of(&here), object, latest: Cell::new(value), seen }
    }

    /// The newest value. This is no access.
    pub(crate) fn latest(&self) -> u64 {
        self.latest.get()
    }

    pub(crate) fn is_reachable(&self) -> bool {
        live().zip(self.seen.as_ref()).is_none_or(|(here, seen)| seen.is_reachable(&here))
    }

    /// Whether a relaxed read could be stale, in a way that no other schedule shows.
    pub(crate) fn may_be_stale(&self, here: &Here) -> bool {
        self.seen.as_ref().is_some_and(|seen| seen.may_be_stale(here))
    }

    pub(crate) fn access(&self, effect: Effect<'_>, order: Ordering) -> Found {
        let access = Access::new(effect, order);
        self.access_in(live().as_ref(), &access)
    }

    /// Inside a call an access is never stale, since hidden state may have told the thread of a write.
    pub(crate) fn access_in(&self, here: Option<&Here>, access: &Access<'_>) -> Found {
        self.home.check_access(here);
        let Some((here, seen)) = here.zip(self.seen.as_ref()) else {
            return self.access_unseen(access);
        };
        let is_inside = here.thread.call_depth.get() > 0;
        let mode = looping::begin(here, self.object);
        if let Some(found) = mode.same_result
            && can_reuse(here, seen, access, found)
        {
            seen.touch_as_read();
            return self.note(here, found);
        }
        // A thread dump reaches threads through hidden memory.
        if is_inside && matches!(access.effect, Effect::Load) && !seen.is_reachable(here) {
            seen.touch_as_read();
            return self.note(here, self.access_unseen(access));
        }
        // loom makes this check itself.
        if cfg!(engine = "search") && !seen.is_reachable(here) {
            let access = format!("an access to it by {}", here.thread.label());
            super::races::report(here, "the making of a variable", &access);
        }

        let allows_stale = mode.may_be_stale && (!is_inside || here.rules().step_by_step);
        let may_always_be_stale = access.may_always_be_stale && allows_stale && !mode.is_merged;
        let may_be_stale = |value: u64| {
            // In a run, only a read may be stale.
            let writes_in_run = mode.is_merged && access.writes(value).is_some();
            allows_stale && !writes_in_run && (access.may_be_stale)(value)
        };
        let access = Access { may_be_stale: &may_be_stale, may_always_be_stale, ..*access };
        let (found, newest) = looping::step_if_due(here, || seen.access(here, &access));
        if self.latest.replace(newest) != newest {
            looping::change(here, self.object);
        }
        self.note(here, found)
    }

    /// Acts on the newest value, and tells the engine nothing.
    fn access_unseen(&self, access: &Access<'_>) -> Found {
        let value = self.latest();
        let wrote = access.writes(value).map(|new| (u32::MAX, new));
        if let Some((_, new)) = wrote {
            self.latest.set(new);
        }
        Found { value, source: u32::MAX, is_stale: false, wrote }
    }

    fn note(&self, here: &Here, found: Found) -> Found {
        looping::note_found(here, found);
        here.thread.last_access.set(Some((self.object, found)));
        found
    }
}

/// Whether `access` can be skipped, and give what the same operation has `found` in the last rounds.
fn can_reuse(here: &Here, seen: &Seen, access: &Access<'_>, found: Found) -> bool {
    let only_reads = match access.writes(found.value) {
        None => found.wrote.is_none(),
        // loom has few steps for a run, so there an update that changes nothing counts as a read.
        Some(new) => {
            cfg!(engine = "loom")
                && new == found.value
                && found.wrote.is_some_and(|(_, written)| written == new)
        }
    };
    if !only_reads {
        return false;
    }
    if !found.is_stale {
        return true;
    }
    // Meanwhile the old value's object may have been dropped, or the thread may have read a newer value at
    // another line.
    (access.may_be_stale)(found.value) && seen.may_read_again(here, found.source)
}
