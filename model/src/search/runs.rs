//! The search's part in the [rules for loops](crate::loops): trying a run, and going back to it.
//!
//! A run is first made as a *trial*. If that shows it to be a wait, nothing is lost, and the execution
//! goes on. Otherwise the execution is real, but has taken too large a step. It is finished as a repeat
//! is, and the next one follows the same path with another plan.

use super::{Node, Search};
use crate::loops::{Grant, Plan, RunResult};

pub(super) struct Trial {
    thread: usize,
    /// The position of its plan in the path.
    node: usize,
    /// It has blocked, so that other threads have run in the middle of it.
    pub(super) is_interrupted: bool,
    /// If it is long, what its thread had seen.
    long_after: Option<u64>,
}

/// A plan's number in a schedule.
fn number_of(plan: Plan) -> usize {
    match plan {
        Plan::Run => 0,
        Plan::Hold => 1,
        Plan::Grant(grant) => 2 + grant.pauses as usize,
    }
}

fn plan_of(number: usize) -> Plan {
    match number {
        0 => Plan::Run,
        1 => Plan::Hold,
        _ => {
            Plan::Grant(Grant { pauses: u32::try_from(number - 2).unwrap_or(u32::MAX), goal: None })
        }
    }
}

impl Search {
    /// For `thread`, whose step has just begun.
    pub(crate) fn plan(&mut self, thread: usize) -> Plan {
        let position = self.taken.0.len();
        let plan = match self.path.get(position) {
            Some(&Node::Plan(plan)) => plan,
            Some(_) => plan_of(self.diverge(0)),
            None if self.is_repeat || self.given.is_some() => {
                plan_of(self.given_at(position).unwrap_or(0))
            }
            None => {
                self.path.push(Node::Plan(Plan::Run));
                self.trial =
                    Some(Trial { thread, node: position, is_interrupted: false, long_after: None });
                Plan::Run
            }
        };
        if plan == Plan::Run {
            self.footprint.is_run = true;
            self.footprint.may_vary = true;
        }
        self.decide(number_of(plan));
        plan
    }

    /// Whether the brief run of `thread` is enough, as a long one with the same past has had only like rounds.
    pub(crate) fn is_known_wait(&mut self, thread: usize) -> bool {
        if !self.is_bounded() {
            return false;
        }
        let position = self.taken.0.len();
        let is_known = match (self.path.get(position), self.given_at(position)) {
            (Some(&Node::Choice { taken, .. }), _) | (None, Some(taken)) => taken == 1,
            _ => self.waits.get(&self.order.hash_of_past(thread, &self.footprint)) == Some(&true),
        };
        self.decide_alone(is_known)
    }

    /// A decision with no other branch.
    fn decide_alone(&mut self, decision: bool) -> bool {
        if self.taken.0.len() == self.path.len() && !self.is_repeat && self.given.is_none() {
            let taken = usize::from(decision);
            self.path.push(Node::Choice { taken, count: taken + 1, end: taken + 1 });
        }
        self.decide(decision.into()) == 1
    }

    /// Whether the short run of `thread` is to go on to the limit. `has_changed` says that its rounds are
    /// not all alike, so that it gets another plan in any case.
    ///
    /// It need not if a long run with the same past has been a wait. A past is all the steps that the run
    /// follows, with their choices, but for rounds that repeat the one before and tell it nothing. Whatever the thread has
    /// read has come from those steps, and that goes for plain memory too.
    pub(crate) fn needs_long_run(&mut self, thread: usize, has_changed: bool) -> bool {
        let position = self.taken.0.len();
        let mut is_long = self.given_at(position) == Some(1);
        if let Some(trial) = self.trial.as_mut().filter(|it| it.thread == thread && !has_changed) {
            let past = self.order.hash_of_past(thread, &self.footprint);
            is_long = trial.is_interrupted || !self.waits.contains_key(&past);
            trial.long_after = is_long.then_some(past);
            self.is_repeat |= is_long;
        }
        self.decide_alone(is_long)
    }

    /// If the run was a trial that has taken too large a step, has the next execution go back to its start.
    pub(crate) fn end_run(&mut self, RunResult { thread, plan, is_uniform }: RunResult) {
        let Some(trial) = self.trial.take_if(|trial| trial.thread == thread) else { return };
        let mut plan = plan;
        if plan == Plan::Run {
            if trial.is_interrupted {
                // It has blocked, so it can't be one step.
                plan = Plan::Hold;
            } else if let Some(past) = trial.long_after {
                // The next execution has the same plan, and needs no long run now.
                self.waits.insert(past, is_uniform);
            } else {
                return;
            }
        }
        self.is_repeat = true;
        self.second_try = Some((trial.node, plan));
    }

    /// At the end of an execution. A thread that is left in its run will never run again.
    pub(super) fn abandon_trial(&mut self) {
        if let Some(thread) = self.trial.as_ref().map(|trial| trial.thread) {
            let plan = Plan::Grant(Grant { pauses: 0, goal: None });
            self.end_run(RunResult { thread, plan, is_uniform: false });
        }
    }
}
