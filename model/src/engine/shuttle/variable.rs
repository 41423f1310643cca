//! A variable, and the choice of the write that each access sees.
//!
//! To the search, a write conflicts with every other access to its variable, so it runs them in each
//! order. A stale access is therefore new only if the access that it passes is in its step's past.
//! Otherwise the two also run the other way round, which gives the same result with nothing stale.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::SeqCst;

use super::edges::{Moment, with_memory};
use super::step::step;
use super::{Machine, with};
use crate::Method;
use crate::basics::{Access, Change, Found, Object};
use crate::execution::Here;
use crate::memory::History;
use crate::search::{StepIndex, Touch};

/// When sampling, one in this many accesses that could be stale is.
const ODDS: usize = 3;
/// And none is if checking that takes a look at more events than this.
const SAMPLED_WINDOW: usize = 64;

pub(crate) struct Variable {
    object: Object,
    made: Option<Moment>,
    history: RefCell<History>,
    /// The step of the last write and of the last access, with the number of what each wrote or read.
    last_write: Cell<Option<(StepIndex, u32)>>,
    last_access: Cell<Option<(StepIndex, u32)>>,
}

impl Variable {
    /// Making it is a plain write, which must happen-before each access where races are checked.
    pub(crate) fn new(here: &Here, object: Object, value: u64) -> Self {
        let is_checked: bool = here.rules().step_by_step || here.rules().data_races;
        Self { made: is_checked.then(|| Moment::now(here)), ..Self::reachable(here, object, value) }
    }

    /// For a variable that other threads may reach by a way that the engine does not see.
    pub(crate) fn reachable(_here: &Here, object: Object, value: u64) -> Self {
        let (made, last_write, last_access) = Default::default();
        Self {
            object,
            made,
            history: RefCell::new(History::new(object, value)),
            last_write,
            last_access,
        }
    }

    pub(crate) fn is_reachable(&self, here: &Here) -> bool {
        self.made.as_ref().is_none_or(|made| made.is_past(here))
    }

    pub(crate) fn latest(&self) -> u64 {
        let history = self.history.borrow();
        history.value(history.newest())
    }

    /// Whether the thread may miss the last write, though that has run before its step in any case.
    pub(crate) fn may_be_stale(&self, here: &Here) -> bool {
        with_memory(here, |machine, me| {
            let is_past = |(step, _)| {
                let search =
                    machine.search.as_ref().filter(|search| search.method == Method::Search);
                search.is_none_or(|search| search.is_past(step, me))
            };
            self.last_write.get().is_none_or(is_past)
                && !machine.memory.has_seen_newest(me, &self.history.borrow())
        })
    }

    /// In place of a read that would tell the thread nothing new.
    pub(crate) fn glance(&self) {
        with(|machine| machine.touch(self.object, Touch::Read));
    }

    pub(crate) fn access(&self, here: &Here, access: &Access<'_>) -> Found {
        step(here, None);
        assert!(
            self.is_reachable(here) || here.is_panicking(&here.thread),
            "data race: nothing orders the making of a variable and an access to it by {}",
            here.thread.label()
        );
        with_memory(here, |machine, me| {
            let history: &mut History = &mut self.history.borrow_mut();
            let position: usize = self.position(machine, here, history, access);
            let found = machine.memory.access(me, history, access, position, here.rules().c11);
            let writes: bool = found.wrote.is_some();
            if writes && here.thread.is_merged.get() {
                history.note_run();
            }
            machine.touch(self.object, if writes { Touch::Write } else { Touch::Read });
            let number = found.wrote.map_or(found.source, |(number, _)| number);
            self.last_access.set(machine.search.as_ref().map(|search| (search.step(), number)));
            if writes {
                self.last_write.set(self.last_access.get());
            }
            found
        })
    }

    fn position(
        &self,
        machine: &mut Machine,
        here: &Here,
        history: &History,
        access: &Access<'_>,
    ) -> usize {
        let me: usize = here.index();
        let mut older = machine.memory.older_positions(me, history, access);
        if older.is_empty() {
            return history.newest();
        }
        let Some(search) = &mut machine.search else {
            return sample(machine, me, history, access, &older).unwrap_or(history.newest());
        };
        let mut is_too_old = false;
        older.retain(|&mut position| {
            let writes: bool = access.writes(history.value(position)).is_some();
            let passed = if writes { &self.last_access } else { &self.last_write }.get();
            let is_new = search.method != Method::Search
                || passed.is_none_or(|(step, number)| {
                    !history.is_after(number, position) || search.is_past(step, me)
                });
            if writes && !is_new {
                // The two must run the other way round even if this is a compare-and-swap that now
                // fails, and so only reads.
                search.touch(self.object, Touch::Write);
            }
            if !is_new || is_too_old {
                return false;
            }
            let fits = machine.memory.fits_total_order(me, history, access, position, usize::MAX);
            // A load of an older write passes all the same writes, and so closes the same cycle.
            is_too_old = !fits && matches!(access.change, Change::None);
            fits
        });
        // A merged read stays as stale as it was, which is the oldest that it can be.
        let is_forced: bool = older.is_empty() || here.thread.is_merged.get();
        let choice: usize = if is_forced { older.len() } else { search.choose(older.len() + 1) };
        choice.checked_sub(1).map_or(history.newest(), |index| older[index])
    }
}

fn sample(
    machine: &mut Machine,
    me: usize,
    history: &History,
    access: &Access<'_>,
    older: &[usize],
) -> Option<usize> {
    // The writer may have just passed the news on by shuttle's `unpark`, which leaves no mark.
    if access.order == SeqCst
        && history.newest_writer().is_some_and(|it| machine.is_in_foreign_code(it))
    {
        return None;
    }
    let number: usize = machine.random().filter(|number| number % ODDS == 0)?;
    let position: usize = older[number / ODDS % older.len()];
    machine
        .memory
        .fits_total_order(me, history, access, position, SAMPLED_WINDOW)
        .then_some(position)
}
