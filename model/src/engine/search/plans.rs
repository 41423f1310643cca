//! Carrying out the [rules for loops](crate::loops): for jmm's pauses, and for shuttle's own yields.

use std::rc::Rc;

use super::step::{Wake, step};
use super::{Machine, with};
use crate::basics::Object;
use crate::execution::{Here, Turn};
use crate::loops::{Next, Pause, Plan};
use crate::search::Touch;

/// Starts a step, and says what the thread is to do in it.
pub(crate) fn plan(here: &Here) -> Plan {
    step(here, None);
    with(|machine| machine.plan(here.index()))
}

pub(crate) fn is_known_wait(here: &Here) -> bool {
    with(|machine| machine.is_known_wait(here.index()))
}

pub(crate) fn needs_long_run(here: &Here) -> bool {
    with(|machine| machine.needs_long_run(here.index()))
}

/// Acts on what the rules for loops have found.
pub(crate) fn heed_loops(_here: &Here) {
    with(Machine::heed_loops);
}

impl Machine {
    fn plan(&mut self, thread: usize) -> Plan {
        self.search.as_mut().map_or(Plan::Run, |search| search.plan(thread))
    }

    fn is_known_wait(&mut self, thread: usize) -> bool {
        self.search.as_mut().is_some_and(|search| search.is_known_wait(thread))
    }

    fn needs_long_run(&mut self, thread: usize) -> bool {
        let has_changed = self.execution.loops.borrow().has_run_changed(thread);
        self.search.as_mut().is_some_and(|search| search.needs_long_run(thread, has_changed))
    }

    pub(super) fn heed_loops(&mut self) {
        let mut loops = self.execution.loops.borrow_mut();
        let (run_result, woken) = (loops.run_result.take(), std::mem::take(&mut loops.woken));
        drop(loops);
        if let (Some(run_result), Some(search)) = (run_result, &mut self.search) {
            search.end_run(run_result);
        }
        for thread in woken {
            self.wake(thread, Wake::OneOfSeveral);
        }
    }
}

/// Where a thread is that has stopped at shuttle's own yield.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum AtYield {
    #[default]
    Not,
    NeedsPlan,
    Held,
}

/// Under the search, for a thread that has stopped at one of shuttle's own scheduling points.
impl Machine {
    /// Tells the rules for loops where it has stopped. Returns whether it runs on in the same step.
    pub(super) fn runs_on(&mut self, thread: usize, is_yield: bool) -> bool {
        // A task is polled again after a yield, and may look at anything then.
        let is_operation = !is_yield || self.tasks[thread].foreign.is_async;
        if is_operation {
            self.execution.loops.borrow_mut().begin(thread, None, Object::FOREIGN);
        }
        if is_yield {
            self.pause_at_yield(thread);
        }
        self.heed_loops();

        let is_merged = self.execution.loops.borrow().is_merged(thread);
        let task = &mut self.tasks[thread];
        task.thread.is_merged.set(is_merged);
        // An operation starts a step of its own, unless it is part of a run.
        let must_stop = task.at_yield != AtYield::Not || (is_operation && !is_merged);
        task.foreign.is_unclassed = is_operation && !must_stop;
        !must_stop
    }

    /// Ends a round at shuttle's yield, as `machine::yield_now` does at jmm's.
    fn pause_at_yield(&mut self, thread: usize) {
        let rules = &self.execution.rules.get();
        let time = self.execution.loops.borrow().time_at_yield(thread, rules);
        if let Some(time) = time {
            self.touch(Object::CLOCK, Touch::Write);
            self.execution.pass_time_until(thread, self.execution.now.get() + time);
        }
        let next = self.execution.loops.borrow_mut().pause(thread, None, Pause::Eager, rules);
        self.go_on_with(thread, next);
    }

    /// Does what `machine::looping::pause` does on the thread's own stack. This runs in the scheduler and
    /// can't block, so it leaves the rest to [`leave_yield`](Self::leave_yield).
    fn go_on_with(&mut self, thread: usize, next: Next) {
        let rules = &self.execution.rules.get();
        match next {
            Next::GoOn => {}
            Next::Plan => self.tasks[thread].at_yield = AtYield::NeedsPlan,
            Next::EndBriefRun => {
                let is_enough = self.is_known_wait(thread);
                let next =
                    self.execution.loops.borrow_mut().end_brief_run(thread, is_enough, rules);
                self.go_on_with(thread, next);
            }
            Next::EndShortRun => {
                let goes_on = self.needs_long_run(thread);
                let next = self.execution.loops.borrow_mut().end_short_run(thread, goes_on, rules);
                self.go_on_with(thread, next);
            }
            Next::Hold => {
                let held = &self.tasks[thread].thread;
                let choose = || self.search.as_mut().is_some_and(|search| search.choose(2) == 1);
                held.turn.set(Some(self.execution.prepare_to_hold(held, choose)));
                self.set_parked(thread, true);
                self.tasks[thread].at_yield = AtYield::Held;
            }
        }
    }

    /// It has been picked for a step. Returns false if it is held at once, and fails for a livelock.
    pub(super) fn leave_yield(&mut self, thread: usize, is_turn: bool) -> Result<bool, String> {
        let execution = Rc::clone(&self.execution);
        let rules = &execution.rules.get();
        match std::mem::take(&mut self.tasks[thread].at_yield) {
            AtYield::Not => {}
            AtYield::NeedsPlan => {
                let plan = self.plan(thread);
                let next = execution.loops.borrow_mut().follow(thread, plan, rules);
                self.go_on_with(thread, next);
                self.heed_loops();
            }
            AtYield::Held => {
                self.set_parked(thread, false);
                let turn = execution.thread(thread).turn.take();
                if is_turn && let Some(time) = turn.and_then(Turn::deadline) {
                    execution.pass_time_until(thread, time);
                    self.heed_loops();
                }
                if !execution.loops.borrow_mut().resume(thread, is_turn, rules) {
                    let name = execution.thread(thread).label();
                    return Err(format!("livelock: {name} keeps calling shuttle's `yield_now`"));
                }
            }
        }
        Ok(self.tasks[thread].at_yield == AtYield::Not)
    }
}
