//! What a thread does at the end of a round: another round, a run, or a wait.

use super::history::Use;
use super::{
    BRIEF_RUN, Grant, LoopState, Loops, Next, Pause, Plan, Run, RunKind, RunResult, SHORT_RUN,
    Scheduler,
};
use crate::basics::{Line, Object, Rules, entry};

/// Pauses with no operation between them, as in a back-off, are one pause. But after this many the
/// thread is held, since it may be polling something that the model does not see.
const EMPTY_PAUSES: u32 = 1 << 17;

impl Loops {
    /// Ends a round, and says what the thread does next.
    pub(crate) fn pause(
        &mut self,
        thread: usize,
        line: Option<Line>,
        pause: Pause,
        rules: &Rules,
    ) -> Next {
        let me = entry(&mut self.threads, thread);
        me.has_paused = true;
        me.history.start_tallies(self.newest.max(Object::FIRST_MADE));
        if pause == Pause::Eager && me.history.is_round_empty() {
            return self.pause_after_nothing(thread);
        }
        me.empty_pauses = 0;
        if pause == Pause::Snooze && !self.is_reference() {
            return self.snooze(thread);
        }

        self.begin(thread, line, Object::PAUSE);
        if pause == Pause::Idle {
            self.cut_run_short(thread, self.threads[thread].history.last_operation());
            self.leave_wait(thread);
        }
        self.end_round(thread, rules);
        if self.end_late_round(thread) {
            return self.hold(thread);
        }

        let me = &mut self.threads[thread];
        if pause == Pause::Idle {
            me.idle_timeouts += 1;
            me.idle_rounds += 1;
            me.early_pauses = rules.timeouts_in_a_row;
            return Next::GoOn;
        }
        if let Scheduler::Reference { pauses } = self.scheduler {
            let has_pauses_left = me.history.round() <= pauses;
            return if has_pauses_left { Next::GoOn } else { self.hold_blindly(thread) };
        }
        match me.run {
            Some(run) => self.pause_in_run(thread, run),
            None => me.spend_ordinary_round(),
        }
    }

    /// For a pause with no operation since the last one.
    fn pause_after_nothing(&mut self, thread: usize) -> Next {
        let me = &mut self.threads[thread];
        me.empty_pauses += 1;
        if me.empty_pauses < EMPTY_PAUSES { Next::GoOn } else { self.hold_blindly(thread) }
    }

    /// Rule 1: a round with a new operation earns early rounds. One that both writes and uses what
    /// another loop has changed loses them, and the late round too.
    fn end_round(&mut self, thread: usize, rules: &Rules) {
        let me = &mut self.threads[thread];
        let has_written = std::mem::take(&mut me.has_written);
        let meets_loop = std::mem::take(&mut me.meets_loop);
        let had_new_operation = me.history.end_round(me.run.is_some());
        if had_new_operation {
            me.note_progress();
            me.early_pauses = early_rounds(self.scheduler, has_written, rules).saturating_sub(1);
        } else if meets_loop && has_written {
            me.early_pauses = 0;
            me.has_had_late_round = true;
        }
    }

    /// Rule 3: ends the thread's late round, if it is in one. Returns true if the thread is now to be
    /// held, because it is still in its wait and nothing that it uses has changed during the round.
    fn end_late_round(&mut self, thread: usize) -> bool {
        let me = &mut self.threads[thread];
        let Some(start) = me.late_round.take() else { return false };
        me.is_waiting && me.run.is_none() && !self.has_changed_since(thread, |_| start)
    }

    /// Rule 2: a run goes on until it has had its rounds.
    fn pause_in_run(&mut self, thread: usize, run: Run) -> Next {
        if self.threads[thread].history.round() < run.first_round + run.rounds {
            return Next::GoOn;
        }
        match run.kind {
            RunKind::Brief => Next::EndBriefRun,
            RunKind::Short => Next::EndShortRun,
            RunKind::Long | RunKind::Turn | RunKind::SmallTimeSteps => self.end_run(thread, run),
        }
    }

    /// Carries out the engine's plan for a thread whose ordinary rounds are used up.
    pub(crate) fn follow(&mut self, thread: usize, plan: Plan, rules: &Rules) -> Next {
        let me = &mut self.threads[thread];
        match plan {
            Plan::Run if self.scheduler == Scheduler::Search && short_run(rules) > BRIEF_RUN => {
                me.start_run(BRIEF_RUN, RunKind::Brief);
                Next::GoOn
            }
            Plan::Run => {
                me.start_run(short_run(rules), RunKind::Short);
                Next::GoOn
            }
            Plan::Grant(grant) => {
                me.granted_pauses = grant.pauses;
                me.grants.push(grant);
                me.has_met_loop = false;
                me.net_change = 0;
                self.stop_hiding_changes(thread);
                Next::GoOn
            }
            Plan::Hold => {
                me.history.take_for_wait(|_| true);
                self.hold(thread)
            }
        }
    }

    /// Whether the short run has had rounds that its later ones don't repeat, so that it needs no long one.
    #[cfg(engine = "search")]
    pub(crate) fn has_run_changed(&self, thread: usize) -> bool {
        let me = &self.threads[thread];
        me.run.is_some_and(|run| me.history.last_change_before(run.second_half()).is_some())
    }

    pub(crate) fn end_brief_run(&mut self, thread: usize, is_enough: bool, rules: &Rules) -> Next {
        let run = self.threads[thread].run.as_mut().expect("the thread is in a run");
        if is_enough {
            let run = *run;
            return self.end_run(thread, run);
        }
        run.rounds = short_run(rules);
        run.kind = RunKind::Short;
        Next::GoOn
    }

    pub(crate) fn end_short_run(&mut self, thread: usize, goes_on: bool, rules: &Rules) -> Next {
        let run = self.threads[thread].run.as_mut().expect("the thread is in a run");
        if goes_on {
            // A loop that has just as many rounds as the limit ends after its last pause.
            run.rounds = rules.loop_limit.max(run.rounds) + 1;
            run.kind = RunKind::Long;
            return Next::GoOn;
        }
        let run = *run;
        self.end_run(thread, run)
    }

    /// For a run that has had all its rounds.
    fn end_run(&mut self, thread: usize, run: Run) -> Next {
        let me = &mut self.threads[thread];
        me.run = None;
        if run.kind == RunKind::SmallTimeSteps {
            return Next::GoOn;
        }
        if run.is_trial() {
            let plan = match me.history.last_change_before(run.second_half()) {
                Some((round, goal)) => {
                    me.plan_for(Grant { pauses: round - run.first_round, goal: Some(goal) })
                }
                None => Plan::Run,
            };
            let is_uniform =
                me.history.rounds().all(|it| it.repeats_round || it.round == run.first_round);
            self.run_result = Some(RunResult { thread, plan, is_uniform });
            me.history.take_for_wait(|it| it.round >= run.second_half());
        }
        if me.history.rounds().any(|it| it.is_stale) {
            // It can see a newer value with no further write, so no write might come to wake it.
            me.is_waiting = true;
            return Next::GoOn;
        }
        if self.scheduler == Scheduler::Search && me.has_long_round() && !me.has_had_late_round {
            me.is_waiting = true;
            me.has_had_late_round = true;
            me.late_round = Some(self.change_count);
            return Next::GoOn;
        }
        self.hold(thread)
    }

    /// For a pause in a loop of jmm's own, which is known to be a wait and so needs no run. Its first
    /// round also has whatever the thread did before the loop, and that is no part of the wait.
    fn snooze(&mut self, thread: usize) -> Next {
        let has_more = self.has_more_to_see(thread);
        let me = &mut self.threads[thread];
        if me.run.is_some_and(|run| run.kind != RunKind::Turn) {
            // It is inside a call in the user's own loop, whose round goes on.
            return self.hold_blindly(thread);
        }
        let last = me.history.last_operation();
        me.history.take_for_wait(|it| it.repeats_round || Some(it.operation) == last);
        me.history.end_round(false);
        me.is_waiting = true;
        if has_more { Next::GoOn } else { self.hold(thread) }
    }

    /// Whether the last round has read a stale value, or one that another thread has changed since.
    pub(crate) fn has_more_to_see(&self, thread: usize) -> bool {
        self.has_changed_since(thread, |it| it.change_count)
    }

    /// As [`has_more_to_see`](Self::has_more_to_see). `change_count` says, for each of the round's operations,
    /// after which change the next one counts.
    fn has_changed_since(&self, thread: usize, change_count: impl Fn(&Use) -> u32) -> bool {
        self.threads[thread].history.rounds().any(|it| {
            let change = self.last_change(it.object);
            it.is_stale || (change.thread != thread && change.change_count > change_count(it))
        })
    }

    /// Under loom: has the thread see no stale value while it repeats its last round.
    #[cfg(engine = "loom")]
    pub(crate) fn look_afresh(&mut self, thread: usize) {
        self.threads[thread].history.take_for_wait(|_| true);
        self.threads[thread].is_waiting = true;
    }

    /// Under loom: whether the thread is still in a wait whose rounds take many steps.
    #[cfg(engine = "loom")]
    pub(crate) fn is_in_writing_wait(&self, thread: usize) -> bool {
        self.threads[thread].is_waiting && self.threads[thread].wait_writes()
    }
}

impl LoopState {
    /// Passes a pause if any early or granted round is left. Otherwise the thread needs a plan.
    fn spend_ordinary_round(&mut self) -> Next {
        if self.early_pauses == 0 && self.granted_pauses == 0 {
            return Next::Plan;
        }
        self.early_pauses = self.early_pauses.saturating_sub(1);
        self.granted_pauses = self.granted_pauses.saturating_sub(1);
        Next::GoOn
    }
}

/// How many ordinary rounds a new operation earns. loom runs each schedule many times over, and can't
/// afford as many as the search.
fn early_rounds(scheduler: Scheduler, has_written: bool, rules: &Rules) -> u32 {
    match scheduler {
        Scheduler::Loom { starts_again: true } => 1,
        Scheduler::Loom { starts_again: false } if !has_written => rules.timeouts_in_a_row.min(2),
        _ => rules.timeouts_in_a_row,
    }
}

/// The rounds of a short run: a quarter of the limit, if that is low.
fn short_run(rules: &Rules) -> u32 {
    (rules.loop_limit / 4).clamp(BRIEF_RUN, SHORT_RUN)
}
