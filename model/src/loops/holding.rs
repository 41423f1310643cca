//! Threads that are held in a wait, and their turns when no other can run.

use super::{Loops, Next, RunKind, SHORT_RUN, Scheduler};
use crate::basics::{Object, Rules};

/// The most turns that a thread gets under loom, which has few steps for an execution.
const LOOM_TURNS: u32 = 32;

/// So under loom a turn is long: it starts as a short run, and doubles up to this many times.
const LOOM_DOUBLINGS: u32 = 7;

/// Elsewhere a turn starts as one round, and gets one more after this many turns. The threads so
/// alternate closely at first, and still reach the limit in few steps.
const TURNS_PER_EXTRA_ROUND: u32 = 4;

/// This many pauses with no operation between them count as one round towards a livelock.
const EMPTY_PAUSES_PER_ROUND: u32 = SHORT_RUN;

/// A thread that has had more idle timeouts in a row than this is in a loop of timeouts.
const MOST_TIMEOUTS_OUTSIDE_LOOP: u32 = 2;

/// A held thread goes before the timeouts for at most this many turns, so that they do fire.
const MOST_TURNS_BEFORE_TIMEOUTS: u32 = SHORT_RUN / 4;

/// A livelock takes this many times the limit on rounds, and no fewer rounds than the second number.
const LIVELOCK_FACTOR: u32 = 10;
const LEAST_LIVELOCK_ROUNDS: u32 = 1_000;

impl Loops {
    /// Holds a thread that is in a wait, until another changes something that its last rounds have used.
    pub(super) fn hold(&mut self, thread: usize) -> Next {
        let me = &mut self.threads[thread];
        me.is_waiting = true;
        me.hides_changes = true;
        me.run = None;
        me.watched = me.history.rounds().map(|it| it.object).collect();
        me.watched.sort_unstable();
        me.watched.dedup();
        self.held.push(thread);
        Next::Hold
    }

    /// Holds a thread that is not known to be in a wait. In the reference, no change wakes it.
    pub(super) fn hold_blindly(&mut self, thread: usize) -> Next {
        let is_reference = self.is_reference();
        let me = &mut self.threads[thread];
        me.watched.clear();
        if !is_reference {
            me.watched.extend(me.history.rounds().map(|it| it.object));
            me.watched.extend([Object::EVERYTHING, Object::FOREIGN]);
            me.watched.sort_unstable();
        }
        self.held.push(thread);
        Next::Hold
    }

    /// A held thread goes on, because it was woken or else because it has a turn. Returns false for
    /// a livelock.
    pub(crate) fn resume(&mut self, thread: usize, is_turn: bool, rules: &Rules) -> bool {
        self.held.retain(|&other| other != thread);
        let empty_pauses = std::mem::take(&mut self.threads[thread].empty_pauses);
        if !is_turn {
            return true;
        }
        let rounds = self.rounds_of_turn(thread);
        let me = &mut self.threads[thread];
        me.turns += 1;
        me.idle_rounds += rounds + empty_pauses / EMPTY_PAUSES_PER_ROUND;
        if me.is_waiting && me.run.is_none() {
            me.start_run(rounds, RunKind::Turn);
        }
        let has_steps_left = !cfg!(engine = "loom") || me.turns <= LOOM_TURNS;
        has_steps_left && !self.is_stuck(thread, rules)
    }

    /// How many rounds the thread's next turn has.
    fn rounds_of_turn(&self, thread: usize) -> u32 {
        let me = &self.threads[thread];
        // The clock moves only between turns.
        if self.has_read_clock(thread) || !me.is_waiting {
            return 1;
        }
        match self.scheduler {
            Scheduler::Loom { .. } if me.wait_writes() => 1,
            Scheduler::Loom { .. } => SHORT_RUN << me.turns.min(LOOM_DOUBLINGS),
            _ => 1 + me.turns / TURNS_PER_EXTRA_ROUND,
        }
    }

    /// The timeout of `thread` has fired because no other could run. Those that are held get a late round,
    /// unless it is in a loop of timeouts itself.
    pub(crate) fn note_idle_timeout(&mut self, thread: usize) {
        if cfg!(engine = "loom") || self.threads[thread].idle_timeouts > MOST_TIMEOUTS_OUTSIDE_LOOP
        {
            return;
        }
        for &other in &self.held {
            if self.is_reference() {
                // No change wakes it there, so it needs new turns that go before the next timeout.
                self.threads[other].turns = 0;
            }
            if self.is_reference() || self.threads[other].has_long_round() {
                self.threads[other].late_round = Some(self.change_count);
                self.woken.push(other);
            }
        }
    }

    /// Whether a held thread should have its turn before any timeout, since it has something new to see. The
    /// reference also holds threads that are in no wait.
    pub(crate) fn goes_before_timeouts(&self, thread: usize) -> bool {
        self.held.contains(&thread)
            && self.threads[thread].turns < MOST_TURNS_BEFORE_TIMEOUTS
            && (self.has_more_to_see(thread)
                || (self.is_reference() && !self.has_read_clock(thread)))
    }

    /// Whether the thread has gone round for too long while no other could run.
    pub(crate) fn is_stuck(&self, thread: usize, rules: &Rules) -> bool {
        let most = rules.loop_limit.saturating_mul(LIVELOCK_FACTOR).max(LEAST_LIVELOCK_ROUNDS);
        self.threads.get(thread).is_some_and(|me| me.idle_rounds > most)
    }

    pub(crate) fn idle_rounds(&self, thread: usize) -> u32 {
        self.threads.get(thread).map_or(0, |me| me.idle_rounds)
    }
}
