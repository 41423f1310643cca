//! What a thread does at the end of a round: another round, a run, or a wait.

use super::history::Use;
use super::{
    BRIEF_RUN, Grant, Loops, Next, Pause, Plan, Run, RunKind, SHORT_RUN, Scheduler, Verdict,
};
use crate::basics::{Line, Object, Rules, entry};

/// Pauses with no operation between them, as in a back-off, are one pause. But after this many the
/// thread is held, since it may be polling something that the model does not see.
const EMPTY_PAUSES: u32 = 1 << 17;

impl Loops {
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
        let is_empty = me.history.is_round_empty();
        if is_empty && pause == Pause::Eager {
            me.empty_pauses += 1;
            return if me.empty_pauses < EMPTY_PAUSES {
                Next::GoOn
            } else {
                self.hold_blindly(thread)
            };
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
        let me = &mut self.threads[thread];
        let has_written = std::mem::take(&mut me.has_written);
        let meets_loop = std::mem::take(&mut me.meets_loop);
        if me.history.end_round(me.run.is_some()) {
            // loom runs each schedule many times over, and can't afford as many.
            let rounds = match self.scheduler {
                Scheduler::Loom { starts_again: true } => 1,
                Scheduler::Loom { .. } if !has_written => rules.timeouts_in_a_row.min(2),
                _ => rules.timeouts_in_a_row,
            };
            me.note_progress();
            me.early_pauses = rounds.saturating_sub(1);
        } else if meets_loop && has_written {
            (me.early_pauses, me.has_had_late_round) = (0, true);
        }

        let late_round = me.late_round.take().filter(|_| me.is_waiting && me.run.is_none());
        if late_round.is_some_and(|start| !self.has_changed_since(thread, |_| start)) {
            return self.hold(thread);
        }
        let me = &mut self.threads[thread];
        match (self.scheduler, me.run) {
            _ if pause == Pause::Idle => {
                me.idle_timeouts += 1;
                me.idle_rounds += 1;
                me.early_pauses = rules.timeouts_in_a_row;
                Next::GoOn
            }
            (Scheduler::Reference { pauses }, _) if me.history.round() <= pauses => Next::GoOn,
            (Scheduler::Reference { .. }, _) => self.hold_blindly(thread),
            (_, Some(run)) if me.history.round() < run.first_round + run.rounds => Next::GoOn,
            (_, Some(Run { kind: RunKind::Brief, .. })) => Next::EndBriefRun,
            (_, Some(Run { kind: RunKind::Short, .. })) => Next::EndShortRun,
            (_, Some(run)) => self.end_run(thread, run),
            (_, None) if me.early_pauses == 0 && me.granted_pauses == 0 => Next::Plan,
            (_, None) => {
                me.early_pauses = me.early_pauses.saturating_sub(1);
                me.granted_pauses = me.granted_pauses.saturating_sub(1);
                Next::GoOn
            }
        }
    }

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
                (me.has_met_loop, me.net_change) = (false, 0);
                self.break_silence(thread);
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
        (run.rounds, run.kind) = (short_run(rules), RunKind::Short);
        Next::GoOn
    }

    pub(crate) fn end_short_run(&mut self, thread: usize, goes_on: bool, rules: &Rules) -> Next {
        let run = self.threads[thread].run.as_mut().expect("the thread is in a run");
        if goes_on {
            // A loop that has just as many rounds as the limit ends after its last pause.
            (run.rounds, run.kind) = (rules.loop_limit.max(run.rounds) + 1, RunKind::Long);
            return Next::GoOn;
        }
        let run = *run;
        self.end_run(thread, run)
    }

    /// For a run that has had all its rounds.
    fn end_run(&mut self, thread: usize, run: Run) -> Next {
        let me = &mut self.threads[thread];
        me.run = None;
        if run.kind == RunKind::Creep {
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
                me.history.rounds().all(|it| it.is_repeat || it.round == run.first_round);
            self.verdict = Some(Verdict { thread, plan, is_uniform });
            me.history.take_for_wait(|it| it.round >= run.second_half());
        }
        if me.history.rounds().any(|it| it.is_stale) {
            // Nobody need write again for it to see more.
            me.is_waiting = true;
            return Next::GoOn;
        }
        if self.scheduler == Scheduler::Search && me.has_long_round() && !me.has_had_late_round {
            (me.is_waiting, me.has_had_late_round, me.late_round) = (true, true, Some(self.time));
            return Next::GoOn;
        }
        self.hold(thread)
    }

    /// Such a loop needs no run. Its first round began with whatever the thread did before it.
    fn snooze(&mut self, thread: usize) -> Next {
        let has_more = self.has_more_to_see(thread);
        let me = &mut self.threads[thread];
        if me.run.is_some_and(|run| run.kind != RunKind::Turn) {
            // It is inside a call in the user's own loop, whose round goes on.
            return self.hold_blindly(thread);
        }
        let last = me.history.last_operation();
        me.history.take_for_wait(|it| it.is_repeat || Some(it.operation) == last);
        me.history.end_round(false);
        me.is_waiting = true;
        if has_more { Next::GoOn } else { self.hold(thread) }
    }

    /// Whether the last round has read a stale value, or one that another thread has changed since.
    pub(crate) fn has_more_to_see(&self, thread: usize) -> bool {
        self.has_changed_since(thread, |it| it.time)
    }

    /// The same, since the `time` for each of the round's operations.
    fn has_changed_since(&self, thread: usize, time: impl Fn(&Use) -> u32) -> bool {
        self.threads[thread].history.rounds().any(|it| {
            let change = self.last_change(it.object);
            it.is_stale || (change.thread != thread && change.time > time(it))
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
    pub(crate) fn is_in_dear_wait(&self, thread: usize) -> bool {
        self.threads[thread].is_waiting && self.threads[thread].is_dear()
    }
}

fn short_run(rules: &Rules) -> u32 {
    (rules.loop_limit / 4).clamp(4, SHORT_RUN)
}
