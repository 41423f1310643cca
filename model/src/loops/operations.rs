//! What each access or call tells about its thread's loop, and which held threads it wakes.

use super::history::Operation;
use super::{Change, Grant, Loops, Pace, RunKind, Scheduler, Verdict};
use crate::basics::{Found, Line, Object, entry};

impl Loops {
    /// Before each operation.
    #[inline]
    pub(crate) fn begin(&mut self, thread: usize, line: Option<Line>, object: Object) -> Pace {
        self.newest = self.newest.max(object);
        let history = &mut entry(&mut self.threads, thread).history;
        if history.is_tallied() {
            return self.begin_in_loop(thread, line, object);
        }
        history.list(line, object, self.time);
        Pace::ORDINARY
    }

    fn begin_in_loop(&mut self, thread: usize, line: Option<Line>, object: Object) -> Pace {
        let me = &mut self.threads[thread];
        let (operation, earlier) = me.history.begin(line, object, self.time);
        if me.run.is_none() {
            me.grants.retain(|grant| grant.goal != Some(operation));
        }
        if earlier.is_new(operation) {
            self.cut_run_short(thread, Some(operation));
        }
        if !earlier.is_in_wait(operation) {
            self.leave_wait(thread);
        }

        let me = &self.threads[thread];
        let is_merged = self.is_merged(thread);
        // While time passes with no thread running, every write arrives.
        let may_be_stale = match (self.scheduler, me.run) {
            _ if me.late_round.is_some() => true,
            _ if me.idle_timeouts >= 2 && !earlier.is_new(operation) => false,
            (Scheduler::Reference { pauses }, _) => me.history.round() <= pauses,
            _ if me.is_waiting => false,
            (Scheduler::Search, Some(_)) => earlier.was_stale(),
            (_, Some(_)) => false,
            (_, None) => true,
        };
        let is_unchanged = is_merged && self.last_change(object).time <= earlier.time();
        // Three alike put each other operation of a round both before and after such a read, so a fourth
        // is ordered with nothing more. loom has no steps to spare for them.
        let rounds = if cfg!(engine = "loom") { 0 } else { 2 };
        let repeats = earlier.settled_on(object, rounds).filter(|_| is_unchanged);
        Pace { is_merged, may_be_stale, repeats: repeats.filter(|it| may_be_stale || !it.is_stale) }
    }

    /// The operation in progress is an access, which has had this result.
    pub(crate) fn note_found(&mut self, thread: usize, found: Found) {
        let me = &mut self.threads[thread];
        let Some(object) = me.history.note_found(found, self.time) else { return };
        if let Some((_, written)) = found.wrote.filter(|_| me.run.is_none()) {
            let weight = (2 * object.index() as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            me.net_change =
                me.net_change.wrapping_add(written.wrapping_sub(found.value).wrapping_mul(weight));
        }
        self.note_meeting(thread, object);
    }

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
        self.time += 1;
        let me = entry(&mut self.threads, thread);
        let change = Change { time: self.time, thread, is_in_loop: me.history.is_repeating() };
        *entry(&mut self.changes, object.index()) = change;
        me.has_written |= object >= Object::FIRST_MADE;
        me.has_news |= object >= Object::FIRST_MADE && !me.is_waiting;
        if !me.is_silent {
            return self.announce(thread, object);
        }
        // A wait may make an object in each round, but changes each again only soon after.
        if !me.unannounced.iter().rev().take(16).any(|&it| it == object) {
            me.unannounced.push(object);
        }
        let is_watched = self.watchers(thread, object).next().is_some();
        let me = &mut self.threads[thread];
        let is_in_turn = me.run.is_some_and(|run| run.kind == RunKind::Turn);
        let may_be_undone = object != Object::CLOCK;
        me.must_stand_aside |= cfg!(engine = "search")
            && is_watched
            && may_be_undone
            && is_in_turn
            && me.turns.is_multiple_of(4);
    }

    /// Before an operation: the thread's place among the turns, if it is to let the held threads look first.
    #[inline]
    pub(crate) fn stands_aside(&mut self, thread: usize) -> Option<u32> {
        let must =
            self.threads.get_mut(thread).is_some_and(|me| std::mem::take(&mut me.must_stand_aside));
        if !must {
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
    pub(crate) fn take_news(&mut self, thread: usize) -> bool {
        self.threads.get_mut(thread).is_some_and(|me| std::mem::take(&mut me.has_news))
    }

    /// Whether it has paused since this was last asked.
    #[cfg(engine = "search")]
    pub(crate) fn take_pause(&mut self, thread: usize) -> bool {
        self.threads.get_mut(thread).is_some_and(|me| std::mem::take(&mut me.has_paused))
    }

    pub(super) fn last_change(&self, object: Object) -> Change {
        self.changes.get(object.index()).copied().unwrap_or_default()
    }

    /// The held threads that a change of `object` by `thread` may free.
    fn watchers(&self, thread: usize, object: Object) -> impl Iterator<Item = usize> {
        let watches =
            move |other: &usize| self.threads[*other].watched.binary_search(&object).is_ok();
        self.held.iter().copied().filter(move |&other| other != thread).filter(watches)
    }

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
        self.break_silence(thread);
    }

    pub(super) fn break_silence(&mut self, thread: usize) {
        let me = &mut self.threads[thread];
        me.is_silent = false;
        for object in std::mem::take(&mut me.unannounced) {
            self.announce(thread, object);
        }
    }

    /// The thread has reached `goal`, which shows that it is in no wait.
    pub(super) fn cut_run_short(&mut self, thread: usize, goal: Option<Operation>) {
        let me = &mut self.threads[thread];
        if let Some(run) = me.run.take().filter(|run| run.is_trial()) {
            let pauses = me.history.round() - run.first_round;
            self.verdict = Some(Verdict {
                thread,
                plan: me.plan_for(Grant { pauses, goal }),
                is_uniform: false,
            });
        }
    }
}
