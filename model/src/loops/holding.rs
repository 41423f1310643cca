//! Threads that are held in a wait, and their turns when no other can run.

use super::{Loops, Next, RunKind, SHORT_RUN, Scheduler};
use crate::basics::{Object, Rules};

/// Under loom, which has few steps for an execution.
const LOOM_TURNS: u32 = 32;

impl Loops {
    pub(super) fn hold(&mut self, thread: usize) -> Next {
        let me = &mut self.threads[thread];
        (me.is_waiting, me.is_silent, me.run) = (true, true, None);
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
        let reads_clock = self.has_read_clock(thread);
        let me = &mut self.threads[thread];
        let empty_pauses = std::mem::take(&mut me.empty_pauses);
        if !is_turn {
            return true;
        }
        let rounds = match self.scheduler {
            _ if reads_clock || !me.is_waiting => 1,
            Scheduler::Loom { .. } if me.is_dear() => 1,
            Scheduler::Loom { .. } => SHORT_RUN << me.turns.min(7),
            _ => 1 + me.turns / 4,
        };
        me.turns += 1;
        me.idle_rounds += rounds + empty_pauses / SHORT_RUN;
        if me.is_waiting && me.run.is_none() {
            me.start_run(rounds, RunKind::Turn);
        }
        let has_steps_left = !cfg!(engine = "loom") || me.turns <= LOOM_TURNS;
        has_steps_left && !self.is_stuck(thread, rules)
    }

    /// The timeout of `thread` has fired because no other could run. Those that are held get a late round,
    /// unless it is in a loop of timeouts itself.
    pub(crate) fn note_idle_timeout(&mut self, thread: usize) {
        if cfg!(engine = "loom") || self.threads[thread].idle_timeouts > 2 {
            return;
        }
        for &other in &self.held {
            if self.is_reference() {
                // No change wakes it there, so it must be impatient again before the next timeout.
                self.threads[other].turns = 0;
            }
            if self.is_reference() || self.threads[other].has_long_round() {
                self.threads[other].late_round = Some(self.time);
                self.woken.push(other);
            }
        }
    }

    /// Whether a held thread should have its turn before any timeout, since it has something new to see. The
    /// reference also holds threads that are in no wait.
    pub(crate) fn is_impatient(&self, thread: usize) -> bool {
        self.held.contains(&thread)
            && self.threads[thread].turns < SHORT_RUN / 4
            && (self.has_more_to_see(thread)
                || (self.is_reference() && !self.has_read_clock(thread)))
    }

    /// Whether the thread has gone round for too long while no other could run.
    pub(crate) fn is_stuck(&self, thread: usize, rules: &Rules) -> bool {
        let most = rules.loop_limit.saturating_mul(10).max(1_000);
        self.threads.get(thread).is_some_and(|me| me.idle_rounds > most)
    }

    pub(crate) fn idle_rounds(&self, thread: usize) -> u32 {
        self.threads.get(thread).map_or(0, |me| me.idle_rounds)
    }
}
