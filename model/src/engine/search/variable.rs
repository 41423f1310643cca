//! A variable, and the choice of the write that each access sees.
//!
//! To the search, a write conflicts with every other access to its variable, so it runs them in each
//! order. A stale access is therefore new only if the access that it passes is in its step's past.
//! Otherwise the two also run the other way round, which gives the same result with nothing stale.

use std::sync::atomic::Ordering::SeqCst;

use smallvec::SmallVec;

use super::edges::{Moment, with_memory};
use super::step::step;
use super::{Machine, with};
use crate::basics::{Access, Effect, Found, Object, entry};
use crate::execution::Here;
use crate::heap::BlockCache;
use crate::memory::{Memory, WriteHistory};
use crate::search::{Search, StepIndex, Touch};

/// When sampling, one in this many accesses that could be stale is.
const ODDS: usize = 3;
/// And none is if checking that takes a look at more events than this.
const SAMPLED_WINDOW: usize = 64;

/// What the machine keeps for a variable.
#[derive(Default)]
pub(super) struct State {
    history: WriteHistory,
    last_write: Option<LastAccess>,
    last_access: Option<LastAccess>,
    /// Under a bound: the step of each write but the first value, by its number.
    writers: Vec<StepIndex>,
}

#[derive(Clone, Copy)]
struct LastAccess {
    step: StepIndex,
    /// The number of the write that it made, or else of the one that it read.
    number: u32,
}

impl State {
    /// Whether an access at the older `position` gives an execution that no other order of steps does.
    fn is_new_at(&self, search: &Search, me: usize, position: usize, writes: bool) -> bool {
        if !search.reverses_races() {
            return true;
        }
        // A write conflicts with any access, and a read only with a write.
        let last_conflict = if writes { self.last_access } else { self.last_write };
        let Some(LastAccess { step, number }) = last_conflict else { return true };
        let passes_it = self.history.is_after(number, position);
        !passes_it || search.is_past(step, me)
    }

    /// Keeps those of the `older` positions that are new, and that the order of `SeqCst` events allows.
    fn keep_worth_trying(
        &self,
        older: &mut SmallVec<[usize; 4]>,
        search: &mut Search,
        memory: &mut Memory,
        object: Object,
        me: usize,
        access: &Access<'_>,
    ) {
        let mut is_too_old = false;
        for position in std::mem::take(older) {
            let writes = access.writes(self.history.value(position)).is_some();
            if !self.is_new_at(search, me, position, writes) {
                if writes {
                    // The two must run the other way round even if this is a compare-and-swap that now
                    // fails, and so only reads.
                    search.touch(object, Touch::Write);
                }
                continue;
            }
            if is_too_old {
                continue;
            }
            let fits = search.remember(|| {
                memory.fits_total_order(me, &self.history, access, position, usize::MAX)
            });
            if fits {
                older.push(position);
            } else if matches!(access.effect, Effect::Load) {
                // A load of an older write passes all the same writes, and so closes the same cycle.
                is_too_old = true;
            }
        }
    }

    /// How many of `positions`, which start with the newest, a load must try under a bound. If its thread
    /// was dozing, it has tried the older writes already, and stops at the last that was made since.
    fn count_to_try(&self, search: &mut Search, positions: &[usize]) -> usize {
        let Some(first_new) = search.first_new_write() else { return positions.len() };
        let is_new = |&position: &usize| {
            self.writer_of(self.history.number(position)).is_some_and(|step| step >= first_new)
        };
        if !is_new(&positions[0]) {
            return positions.len();
        }
        1 + positions.iter().rposition(is_new).unwrap_or(0)
    }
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
        if !matches!(access.effect, Effect::Store(_)) {
            search.touch(object, Touch::Load);
            if let Some(writer) = self.writer_of(found.source) {
                search.note_source(writer);
            }
        }
        if found.wrote.is_some() {
            search.touch(object, Touch::Store);
            self.writers.push(search.step());
        }
        if !access.may_always_be_stale || self.history.has_run() {
            search.touch(object, Touch::Newest);
        }
    }
}

pub(crate) struct Variable {
    object: Object,
    /// `None` unless its making is checked.
    block_cache: Option<BlockCache>,
}

impl Variable {
    /// Making it is a plain write, which must happen-before each access where races are checked.
    pub(crate) fn new(here: &Here, object: Object, value: u64) -> Self {
        let is_checked = here.rules().step_by_step || here.rules().data_races;
        Self {
            block_cache: is_checked.then(BlockCache::default),
            ..Self::reachable(here, object, value)
        }
    }

    /// For a variable that other threads may reach by a way that the engine does not see.
    pub(crate) fn reachable(_here: &Here, object: Object, value: u64) -> Self {
        with(|machine| {
            let state = entry(&mut machine.variables, object.index());
            state.history.reset(object, value);
            state.last_write = None;
            state.last_access = None;
            state.writers.clear();
        });
        Self { object, block_cache: None }
    }

    #[inline]
    pub(crate) fn is_reachable(&self, here: &Here) -> bool {
        let block = self.block_cache.as_ref().and_then(BlockCache::block);
        block.is_none_or(|block| Moment::of(block.made).is_past(here))
    }

    /// Whether the thread may miss the last write, though that has run before its step in any case.
    pub(crate) fn may_be_stale(&self, here: &Here) -> bool {
        with_memory(here, |machine, me| {
            let state = &machine.variables[self.object.index()];
            let search = machine.search.as_ref().filter(|search| search.reverses_races());
            let is_past =
                |last: LastAccess| search.is_none_or(|search| search.is_past(last.step, me));
            state.last_write.is_none_or(is_past)
                && !machine.memory.has_seen_newest(me, &state.history)
        })
    }

    /// Whether the thread has seen no write after the one with this number.
    pub(crate) fn may_read_again(&self, here: &Here, number: u32) -> bool {
        let is_coherent = with_memory(here, |machine, me| {
            machine.memory.is_coherent(me, &machine.variables[self.object.index()].history, number)
        });
        is_coherent && !here.execution.may_lack_edge()
    }

    /// Records the conflicts of a read that is skipped, as it would tell the thread nothing new.
    pub(crate) fn touch_as_read(&self) {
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
            state.last_access =
                machine.search.as_ref().map(|search| LastAccess { step: search.step(), number });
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
    /// Chooses the write that `access` reads, or that its own write goes straight after.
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
        state.keep_worth_trying(&mut older, search, &mut self.memory, object, me, access);
        if !older.is_empty() && here.execution.may_lack_edge() {
            return history.newest();
        }
        if let Some(instead) = access.instead_of_stale.filter(|_| !older.is_empty()) {
            instead();
            return history.newest();
        }
        // A merged read stays as stale as it was, which is the oldest that it can be.
        if older.is_empty() || here.thread.is_merged.get() {
            return older.last().copied().unwrap_or(history.newest());
        }
        let mut positions = older;
        positions.insert(0, history.newest());
        let reads = !matches!(access.effect, Effect::Store(_));
        let wanted = if search.is_bounded() && access.may_always_be_stale && reads {
            state.count_to_try(search, &positions)
        } else {
            positions.len()
        };
        positions[search.choose_first(wanted, positions.len())]
    }

    /// Under one of shuttle's own schedulers: a random one of the `older` positions, or `None` for the newest.
    fn sample(
        &mut self,
        object: Object,
        me: usize,
        access: &Access<'_>,
        older: &[usize],
    ) -> Option<usize> {
        // The writer may have just told this thread of its write by shuttle's `unpark`, which leaves no trace.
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
