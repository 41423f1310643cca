//! What each access or call tells about its thread's loop, and which held threads it wakes.

use super::history::{Operation, Tally};
use super::{Grant, LastChange, Loops, RunKind, RunResult, Scheduler, StepMode};
use crate::basics::{Found, Line, Object, entry};

/// After this many idle timeouts in a row, a thread that repeats an operation sees no stale value. While
/// time passes with no thread running, every write arrives.
const TIMEOUTS_UNTIL_WRITES_ARRIVE: u32 = 2;

/// A read in a run is skipped once this many rounds before the last have found the same as that. Three
/// such reads put each other operation of a round both before and after one of them, so a fourth is
/// ordered with nothing more. loom has no steps to spare for them.
const SAME_READS_BEFORE_SKIPPING: u32 = if cfg!(engine = "loom") { 0 } else { 2 };

/// How far back to look for an object in the list of a wait's changes. A wait may make an object in each
/// round, but changes each again only soon after. To list one twice does no harm.
const RECENT_CHANGES: usize = 16;

/// In one of this many turns, a thread lets the held ones look at a change before it can undo that.
const TURNS_PER_STANDING_ASIDE: u32 = 4;

/// What a write adds to a thread's `net_change`. Each object has an odd weight of its own, so that changes
/// of different objects are unlikely to cancel out. The factor only spreads the weights over all bits.
fn weighted_change(object: Object, old: u64, new: u64) -> u64 {
    let weight = (2 * object.index() as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    new.wrapping_sub(old).wrapping_mul(weight)
}

impl Loops {
    /// Before each operation.
    #[inline]
    pub(crate) fn begin(&mut self, thread: usize, line: Option<Line>, object: Object) -> StepMode {
        self.newest = self.newest.max(object);
        let history = &mut entry(&mut self.threads, thread).history;
        if history.is_tallied() {
            return self.begin_in_loop(thread, line, object);
        }
        history.list(line, object, self.change_count);
        StepMode::ORDINARY
    }

    fn begin_in_loop(&mut self, thread: usize, line: Option<Line>, object: Object) -> StepMode {
        let me = &mut self.threads[thread];
        let (operation, earlier) = me.history.begin(line, object, self.change_count);
        if me.run.is_none() {
            me.grants.retain(|grant| grant.goal != Some(operation));
        }
        if earlier.is_new(operation) {
            self.cut_run_short(thread, Some(operation));
        }
        if !earlier.is_in_wait(operation) {
            self.leave_wait(thread);
        }

        let is_merged = self.is_merged(thread);
        let may_be_stale = self.may_be_stale(thread, operation, &earlier);
        let mut same_result = None;
        if is_merged && self.last_change(object).change_count <= earlier.change_count() {
            same_result = earlier
                .settled_on(object, SAME_READS_BEFORE_SKIPPING)
                .filter(|found| may_be_stale || !found.is_stale);
        }
        StepMode { is_merged, may_be_stale, same_result }
    }

    /// Whether `operation` may see an overwritten value. `earlier` is what was known of its site before.
    fn may_be_stale(&self, thread: usize, operation: Operation, earlier: &Tally) -> bool {
        let me = &self.threads[thread];
        if me.late_round.is_some() {
            return true;
        }
        if me.idle_timeouts >= TIMEOUTS_UNTIL_WRITES_ARRIVE && !earlier.is_new(operation) {
            return false;
        }
        if let Scheduler::Reference { pauses } = self.scheduler {
            return me.history.round() <= pauses;
        }
        if me.is_waiting {
            return false;
        }
        if me.run.is_some() {
            // Under the search, a read in a run stays as stale as it was.
            return self.scheduler == Scheduler::Search && earlier.was_stale();
        }
        true
    }

    /// The operation in progress is an access, which has had this result.
    pub(crate) fn note_found(&mut self, thread: usize, found: Found) {
        let me = &mut self.threads[thread];
        let Some(object) = me.history.note_found(found, self.change_count) else { return };
        if me.run.is_none()
            && let Some((_, written)) = found.wrote
        {
            me.net_change =
                me.net_change.wrapping_add(weighted_change(object, found.value, written));
        }
        self.note_meeting(thread, object);
    }

    /// Notes whether `object` was last changed by another thread's loop.
    #[inline]
    fn note_meeting(&mut self, thread: usize, object: Object) {
        let change = self.last_change(object);
        if change.is_in_loop && change.thread != thread {
            let me = entry(&mut self.threads, thread);
            me.has_met_loop = true;
            me.meets_loop |= object >= Object::FIRST_MADE;
        }
    }

    /// The operation in progress has changed `object`.
    pub(crate) fn note_change(&mut self, thread: usize, object: Object) {
        self.note_meeting(thread, object);
        self.change_count += 1;
        let me = entry(&mut self.threads, thread);
        let change = LastChange {
            change_count: self.change_count,
            thread,
            is_in_loop: me.history.is_repeating(),
        };
        *entry(&mut self.changes, object.index()) = change;
        me.has_written |= object >= Object::FIRST_MADE;
        me.has_new_change |= object >= Object::FIRST_MADE && !me.is_waiting;
        if !me.hides_changes {
            return self.announce(thread, object);
        }
        if !me.hidden_changes.iter().rev().take(RECENT_CHANGES).any(|&it| it == object) {
            me.hidden_changes.push(object);
        }
        if self.should_show_change(thread, object) {
            self.threads[thread].must_stand_aside = true;
        }
    }

    /// Whether a thread whose wait has changed `object` is to let the held threads see that, before the
    /// rest of its round can undo it.
    fn should_show_change(&self, thread: usize, object: Object) -> bool {
        let me = &self.threads[thread];
        let is_in_turn = me.run.is_some_and(|run| run.kind == RunKind::Turn);
        let may_be_undone = object != Object::CLOCK;
        if cfg!(engine = "loom") || !is_in_turn || !may_be_undone {
            return false;
        }
        me.turns.is_multiple_of(TURNS_PER_STANDING_ASIDE)
            && self.watchers(thread, object).next().is_some()
    }

    /// Before an operation. If the thread is to let the held threads look first, this returns a count of
    /// idle rounds that puts its turn after all of theirs.
    #[inline]
    pub(crate) fn stands_aside(&mut self, thread: usize) -> Option<u32> {
        let me = self.threads.get_mut(thread)?;
        if !std::mem::take(&mut me.must_stand_aside) {
            return None;
        }
        self.held.iter().map(|&other| self.threads[other].idle_rounds + 1).max()
    }

    pub(crate) fn end_thread(&mut self, thread: usize) {
        entry(&mut self.threads, thread);
        self.cut_run_short(thread, None);
        self.leave_wait(thread);
        self.note_change(thread, Object::EVERYTHING);
        self.note_change(thread, Object::FOREIGN);
    }

    /// Whether the thread passes its scheduling points with no switch.
    pub(crate) fn is_merged(&self, thread: usize) -> bool {
        matches!(self.scheduler, Scheduler::Search | Scheduler::Loom { .. })
            && self.threads.get(thread).is_some_and(|me| me.run.is_some())
    }

    /// Whether the thread's round has so far had only operations of the last one, or of a wait.
    #[cfg(engine = "search")]
    pub(crate) fn is_repeating(&self, thread: usize) -> bool {
        self.threads.get(thread).is_some_and(|me| me.history.is_repeating())
    }

    /// Whether it has changed anything since this was last asked, other than in a wait.
    #[cfg(engine = "search")]
    pub(crate) fn take_new_change(&mut self, thread: usize) -> bool {
        self.threads.get_mut(thread).is_some_and(|me| std::mem::take(&mut me.has_new_change))
    }

    /// Whether it has paused since this was last asked.
    #[cfg(engine = "search")]
    pub(crate) fn take_pause(&mut self, thread: usize) -> bool {
        self.threads.get_mut(thread).is_some_and(|me| std::mem::take(&mut me.has_paused))
    }

    pub(super) fn last_change(&self, object: Object) -> LastChange {
        self.changes.get(object.index()).copied().unwrap_or_default()
    }

    /// The held threads that a change of `object` by `thread` may free.
    fn watchers(&self, thread: usize, object: Object) -> impl Iterator<Item = usize> {
        let watches =
            move |other: &usize| self.threads[*other].watched.binary_search(&object).is_ok();
        self.held.iter().copied().filter(move |&other| other != thread).filter(watches)
    }

    /// Has the held threads that watch `object` woken.
    fn announce(&mut self, thread: usize, object: Object) {
        if !self.held.is_empty() {
            let watchers: Vec<usize> = self.watchers(thread, object).collect();
            self.woken.extend(watchers);
        }
    }

    pub(super) fn leave_wait(&mut self, thread: usize) {
        let me = &mut self.threads[thread];
        if !std::mem::take(&mut me.is_waiting) {
            return;
        }
        me.run.take_if(|run| run.kind == RunKind::Turn);
        me.note_progress();
        self.stop_hiding_changes(thread);
    }

    /// Announces what the thread has changed in its wait, and from now on each change as it is made.
    pub(super) fn stop_hiding_changes(&mut self, thread: usize) {
        let me = &mut self.threads[thread];
        me.hides_changes = false;
        for object in std::mem::take(&mut me.hidden_changes) {
            self.announce(thread, object);
        }
    }

    /// The thread has reached `goal`, which shows that it is in no wait.
    pub(super) fn cut_run_short(&mut self, thread: usize, goal: Option<Operation>) {
        let me = &mut self.threads[thread];
        if let Some(run) = me.run.take()
            && run.is_trial()
        {
            let pauses = me.history.round() - run.first_round;
            self.run_result = Some(RunResult {
                thread,
                plan: me.plan_for(Grant { pauses, goal }),
                is_uniform: false,
            });
        }
    }
}
