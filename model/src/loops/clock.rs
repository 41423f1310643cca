//! How time passes while a loop spins on the clock.

use std::time::Duration;

use super::{Loops, Run, RunKind, Scheduler};
use crate::basics::{FOR_EVER, Object, Rules, Timeouts};

/// Small steps of the clock pass any deadline in this many rounds.
const SMALL_STEP_ROUNDS: u32 = 300;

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
        let was_offered = std::mem::replace(&mut self.threads[thread].has_been_offered_clock, true);
        !was_offered && keeper != thread
    }

    pub(crate) fn take_clock(&mut self, thread: usize) {
        self.timekeeper = Some(thread);
    }

    /// How much time passes at a yield. Where a timeout may fire at any time, so may a deadline that the
    /// round has looked at.
    pub(crate) fn time_at_yield(&self, thread: usize, rules: &Rules) -> Option<Duration> {
        if rules.timeouts != Timeouts::AnyTime || !self.has_read_clock(thread) {
            return None;
        }
        let me = &self.threads[thread];
        if me.history.is_round_empty() {
            return None;
        }
        let takes_small_steps = me.run.is_some_and(|run| run.kind == RunKind::SmallTimeSteps);
        Some(if takes_small_steps {
            self.small_time_step(thread)
        } else {
            self.large_time_step(thread)
        })
    }

    /// Whether the search is to try small steps for the thread's spin on the clock, which begins here.
    pub(crate) fn may_take_small_time_steps(&self, thread: usize) -> bool {
        let me = &self.threads[thread];
        self.scheduler == Scheduler::Search && me.time_spun.is_zero() && me.run.is_none()
    }

    pub(crate) fn start_small_time_steps(&mut self, thread: usize) {
        let me = &mut self.threads[thread];
        me.run = Some(Run {
            first_round: me.history.round(),
            rounds: SMALL_STEP_ROUNDS,
            kind: RunKind::SmallTimeSteps,
        });
    }

    /// How much time passes in the next round of a thread that spins on the clock, if its deadline may
    /// come at any time. It grows quickly, so that the loop has few rounds.
    pub(crate) fn large_time_step(&self, thread: usize) -> Duration {
        (3 * self.threads[thread].time_spun).clamp(Duration::from_millis(1), FOR_EVER)
    }

    /// The same if deadlines must come in their order. It grows slowly, so that it overshoots none by much.
    pub(crate) fn small_time_step(&self, thread: usize) -> Duration {
        (self.threads[thread].time_spun / 8).clamp(Duration::from_micros(10), FOR_EVER)
    }

    pub(crate) fn note_time_spun(&mut self, thread: usize, time: Duration) {
        self.threads[thread].time_spun += time;
    }
}
