//! How time passes while a loop spins on the clock.

use std::time::Duration;

use super::{Loops, Run, RunKind, Scheduler};
use crate::basics::{FOR_EVER, Object, Rules, Timeouts};

/// Small steps of the clock pass any deadline in this many rounds.
const CREEPING_ROUNDS: u32 = 300;

impl Loops {
    /// Whether the thread's last round has looked at the clock.
    pub(crate) fn has_read_clock(&self, thread: usize) -> bool {
        self.threads
            .get(thread)
            .is_some_and(|me| me.history.last_round().any(|it| it.object == Object::CLOCK))
    }

    /// Whether the clock moves at the thread's turn.
    pub(crate) fn keeps_time(&self, thread: usize) -> bool {
        self.has_read_clock(thread) && self.timekeeper().is_none_or(|keeper| keeper == thread)
    }

    fn timekeeper(&self) -> Option<usize> {
        self.timekeeper.filter(|&it| self.threads[it].is_waiting && self.has_read_clock(it))
    }

    /// For a thread that is about to be held. Returns whether the search is to try both it and another as the
    /// timekeeper. That one sees each new time first, and so is the first to reach a deadline that they share.
    pub(crate) fn offer_clock(&mut self, thread: usize, rules: &Rules) -> bool {
        let is_searched =
            self.scheduler == Scheduler::Search && rules.timeouts != Timeouts::AnyTime;
        if !is_searched || !self.has_read_clock(thread) {
            return false;
        }
        let keeper = self.timekeeper().unwrap_or(thread);
        self.timekeeper = Some(keeper);
        !std::mem::replace(&mut self.threads[thread].has_been_offered_clock, true)
            && keeper != thread
    }

    pub(crate) fn take_clock(&mut self, thread: usize) {
        self.timekeeper = Some(thread);
    }

    /// How much time passes at a yield. Where a timeout may fire at any time, so may a deadline that the
    /// round has looked at.
    pub(crate) fn time_at_yield(&self, thread: usize, rules: &Rules) -> Option<Duration> {
        let is_reading =
            self.has_read_clock(thread) && !self.threads[thread].history.is_round_empty();
        let creeps =
            is_reading && self.threads[thread].run.is_some_and(|run| run.kind == RunKind::Creep);
        (is_reading && rules.timeouts == Timeouts::AnyTime)
            .then(|| if creeps { self.creep(thread) } else { self.leap(thread) })
    }

    /// Whether the search is to try small steps for the thread's spin on the clock, which begins here.
    pub(crate) fn may_creep(&self, thread: usize) -> bool {
        let me = &self.threads[thread];
        self.scheduler == Scheduler::Search && me.time_spun.is_zero() && me.run.is_none()
    }

    pub(crate) fn start_creeping(&mut self, thread: usize) {
        let me = &mut self.threads[thread];
        me.run = Some(Run {
            first_round: me.history.round(),
            rounds: CREEPING_ROUNDS,
            kind: RunKind::Creep,
        });
    }

    /// How much time passes in the next round of a thread that spins on the clock, if its deadline may
    /// come at any time. It grows quickly, so that the loop has few rounds.
    pub(crate) fn leap(&self, thread: usize) -> Duration {
        (3 * self.threads[thread].time_spun).clamp(Duration::from_millis(1), FOR_EVER)
    }

    /// The same if deadlines must come in their order. It grows slowly, so that it overshoots none by much.
    pub(crate) fn creep(&self, thread: usize) -> Duration {
        (self.threads[thread].time_spun / 8).clamp(Duration::from_micros(10), FOR_EVER)
    }

    pub(crate) fn note_time_spun(&mut self, thread: usize, time: Duration) {
        self.threads[thread].time_spun += time;
    }
}
