//! A variable, and the choice of the write that each access sees.
//!
//! To the search, a write conflicts with every other access to its variable, so it runs them in each
//! order. A stale access is therefore new only if the access that it passes is in its step's past.
//! Otherwise the two also run the other way round, which gives the same result with nothing stale.

use std::sync::atomic::Ordering::SeqCst;

use super::edges::{Moment, with_memory};
use super::step::step;
use super::{Machine, with};
use crate::basics::{Access, Change, Found, Object, entry};
use crate::execution::Here;
use crate::heap::Whereabouts;
use crate::memory::History;
use crate::search::{Search, StepIndex, Touch};

/// When sampling, one in this many accesses that could be stale is.
const ODDS: usize = 3;
/// And none is if checking that takes a look at more events than this.
const SAMPLED_WINDOW: usize = 64;

/// What the machine keeps for a variable.
#[derive(Default)]
pub(super) struct State {
    history: History,
    /// The step of the last write and of the last access, with the number of what each wrote or read.
    last_write: Option<(StepIndex, u32)>,
    last_access: Option<(StepIndex, u32)>,
    /// Under a bound: the step of each write but the first value, by its number.
    writers: Vec<StepIndex>,
}

impl State {
    /// `None` for the first value.
    fn writer_of(&self, number: u32) -> Option<StepIndex> {
        Some(self.writers[(number as usize).checked_sub(1)?])
    }

    fn touch_under_bound(
        &mut self,
        search: &mut Search,
        object: Object,
        access: &Access<'_>,
        found: Found,
    ) {
        if !matches!(access.change, Change::Store(_)) {
            search.touch(object, Touch::Load);
            if let Some(writer) = self.writer_of(found.source) {
                search.note_source(writer);
            }
        }
        if found.wrote.is_some() {
            search.touch(object, Touch::Store);
            self.writers.push(search.step());
        }
        if !access.is_free || self.history.has_run() {
            search.touch(object, Touch::Newest);
        }
    }
}

pub(crate) struct Variable {
    object: Object,
    /// `None` unless its making is checked.
    whereabouts: Option<Whereabouts>,
}

impl Variable {
    /// Making it is a plain write, which must happen-before each access where races are checked.
    pub(crate) fn new(here: &Here, object: Object, value: u64) -> Self {
        let is_checked = here.rules().step_by_step || here.rules().data_races;
        Self {
            whereabouts: is_checked.then(Whereabouts::default),
            ..Self::reachable(here, object, value)
        }
    }

    /// For a variable that other threads may reach by a way that the engine does not see.
    pub(crate) fn reachable(_here: &Here, object: Object, value: u64) -> Self {
        with(|machine| {
            let state = entry(&mut machine.variables, object.index());
            state.history.reset(object, value);
            (state.last_write, state.last_access) = (None, None);
            state.writers.clear();
        });
        Self { object, whereabouts: None }
    }

    #[inline]
    pub(crate) fn is_reachable(&self, here: &Here) -> bool {
        let block = self.whereabouts.as_ref().and_then(Whereabouts::block);
        block.is_none_or(|block| Moment::of(block.made).is_past(here))
    }

    /// Whether the thread may miss the last write, though that has run before its step in any case.
    pub(crate) fn may_be_stale(&self, here: &Here) -> bool {
        with_memory(here, |machine, me| {
            let state = &machine.variables[self.object.index()];
            let search = machine.search.as_ref().filter(|search| search.reverses_races());
            let is_past = |(step, _)| search.is_none_or(|search| search.is_past(step, me));
            state.last_write.is_none_or(is_past)
                && !machine.memory.has_seen_newest(me, &state.history)
        })
    }

    /// Whether the thread has seen no write after the one with this number.
    pub(crate) fn may_read_again(&self, here: &Here, number: u32) -> bool {
        with_memory(here, |machine, me| {
            machine.memory.is_coherent(me, &machine.variables[self.object.index()].history, number)
        })
    }

    /// In place of a read that would tell the thread nothing new.
    pub(crate) fn glance(&self) {
        with(|machine| {
            if machine.execution.facts.is_bounded {
                machine.touch(self.object, Touch::Load);
                machine.touch(self.object, Touch::Newest);
            } else {
                machine.touch(self.object, Touch::Read);
            }
        });
    }

    /// Also returns the newest value.
    pub(crate) fn access(&self, here: &Here, access: &Access<'_>) -> (Found, u64) {
        step(here, None);
        with_memory(here, |machine, me| {
            let position = machine.position(self.object, here, access);
            let state = &mut machine.variables[self.object.index()];
            let found =
                machine.memory.access(me, &mut state.history, access, position, here.rules().c11);
            let writes = found.wrote.is_some();
            if writes && here.thread.is_merged.get() {
                state.history.note_run();
            }
            let number = found.wrote.map_or(found.source, |(number, _)| number);
            state.last_access = machine.search.as_ref().map(|search| (search.step(), number));
            if writes {
                state.last_write = state.last_access;
            }
            let newest = state.history.value(state.history.newest());
            match machine.search.as_mut().filter(|search| search.is_bounded()) {
                Some(search) => state.touch_under_bound(search, self.object, access, found),
                None => machine.touch(self.object, if writes { Touch::Write } else { Touch::Read }),
            }
            (found, newest)
        })
    }
}

impl Machine {
    fn position(&mut self, object: Object, here: &Here, access: &Access<'_>) -> usize {
        let (me, state) = (here.index(), &self.variables[object.index()]);
        let history = &state.history;
        if self.memory.has_seen_newest(me, history) || !self.is_exploring {
            return history.newest();
        }
        let mut older = self.memory.older_positions(me, history, access);
        let Some(search) = &mut self.search else {
            let newest = history.newest();
            return self.sample(object, me, access, &older).unwrap_or(newest);
        };
        // A compare-and-swap that fails now could have gone before the update that has made it fail.
        if search.is_bounded() && self.memory.could_write(me, history, access) {
            search.touch(object, Touch::Store);
        }
        let mut is_too_old = false;
        older.retain(|&mut position| {
            let writes = access.writes(history.value(position)).is_some();
            let passed = if writes { state.last_access } else { state.last_write };
            let is_new = !search.reverses_races()
                || passed.is_none_or(|(step, number)| {
                    !history.is_after(number, position) || search.is_past(step, me)
                });
            if writes && !is_new {
                // The two must run the other way round even if this is a compare-and-swap that now
                // fails, and so only reads.
                search.touch(object, Touch::Write);
            }
            if !is_new || is_too_old {
                return false;
            }
            let fits = search.remember(|| {
                self.memory.fits_total_order(me, history, access, position, usize::MAX)
            });
            // A load of an older write passes all the same writes, and so closes the same cycle.
            is_too_old = !fits && matches!(access.change, Change::None);
            fits
        });
        // A merged read stays as stale as it was, which is the oldest that it can be.
        if older.is_empty() || here.thread.is_merged.get() {
            return older.last().copied().unwrap_or(history.newest());
        }
        older.insert(0, history.newest());
        let mut wanted = older.len();
        if search.is_bounded() && access.is_free && !matches!(access.change, Change::Store(_)) {
            let first = search.first_new_write();
            let is_new = |&position: &usize| state.writer_of(history.number(position)) >= first;
            if is_new(&older[0]) {
                wanted = 1 + older.iter().rposition(is_new).unwrap_or(0);
            }
        }
        older[search.choose_first(wanted, older.len())]
    }

    fn sample(
        &mut self,
        object: Object,
        me: usize,
        access: &Access<'_>,
        older: &[usize],
    ) -> Option<usize> {
        // The writer may have just passed the news on by shuttle's `unpark`, which leaves no mark.
        let writer = self.variables[object.index()].history.newest_writer();
        if older.is_empty()
            || (access.order == SeqCst && writer.is_some_and(|it| self.is_in_foreign_code(it)))
        {
            return None;
        }
        let number = self.random().filter(|number| number % ODDS == 0)?;
        let position = older[number / ODDS % older.len()];
        let history = &self.variables[object.index()].history;
        self.memory
            .fits_total_order(me, history, access, position, SAMPLED_WINDOW)
            .then_some(position)
    }
}
