//! Deadlines and yields, for an engine that has no clock.

use std::time::Duration;

use super::looping;
use super::{blocking, by_call, here, live, trace};
use crate::basics::{FOR_EVER, Object};
use crate::engine::{self, ConflictPoint, Wake};
use crate::execution::{Here, Turn};
use crate::loops::Pause;

/// When a blocking call gives up.
#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    timeout: Option<Duration>,
    /// On the execution's clock.
    pub(crate) end: Option<Duration>,
}

impl Deadline {
    pub const NEVER: Self = Self { timeout: None, end: None };

    pub fn after(timeout: Option<Duration>) -> Self {
        let Some(duration) = timeout.filter(|&timeout| timeout < FOR_EVER) else {
            return Self { timeout, end: None };
        };
        if let Some(here) = &live()
            && here.execution.facts.reads_clock
        {
            looping::step_if_due(here, || engine::step_for_search(here));
            ConflictPoint::new(Object::CLOCK).read_for_search(here);
        }
        Self { timeout, end: Some(here().execution.now.get() + duration) }
    }

    pub fn is_timed(self) -> bool {
        self.timeout.is_some()
    }

    /// Whether its timeout was zero. Never so by call, where only blocking lets other threads run.
    pub fn is_immediate(self) -> bool {
        self.timeout == Some(Duration::ZERO) && !by_call(&here())
    }

    pub fn remaining(self) -> Option<Duration> {
        None
    }

    /// Never: only a wait on a futex lets time pass.
    pub fn has_passed(self) -> bool {
        false
    }

    pub(crate) fn is_zero(self) -> bool {
        self.timeout == Some(Duration::ZERO)
    }

    /// Moves the clock on to the deadline.
    pub(crate) fn reach(self, here: &Here) {
        if let Some(end) = self.end {
            advance_to(here, end);
        }
    }

    /// Blocks until no thread can run and this is the earliest deadline, or until the thread is woken.
    /// Returns whether the deadline has come.
    pub(crate) fn await_when_idle(self, here: &Here) -> bool {
        let turn = Turn::Timeout { deadline: self.end.unwrap_or_default() };
        let is_turn = blocking::wait_for_turn(here, turn);
        if is_turn {
            looping::note_idle_timeout(here);
        }
        // Threads with one deadline wake together, and race. Under loom a wake-up would order memory.
        if is_turn && cfg!(engine = "search") {
            self.reach(here);
            let threads = here.execution.threads.borrow().clone();
            for tied in threads.iter().filter(|thread| thread.turn.get() == Some(turn)) {
                engine::wake(here, tied.index, Wake::Cause);
            }
        }
        is_turn || self.end.is_some_and(|end| end <= here.execution.now.get())
    }
}

/// Starts a step that moves the clock.
pub(super) fn step_to_write(here: &Here) {
    let clock = ConflictPoint::new(Object::CLOCK);
    looping::step_if_due(here, || engine::step_for_search(here));
    clock.write_for_search(here);
}

/// Moves the clock on to `time`, unless it is there already.
pub(super) fn advance_to(here: &Here, time: Duration) {
    // What the clock reads depends on the order of timeouts, which only a program that looks pays for.
    if here.execution.facts.reads_clock {
        ConflictPoint::new(Object::CLOCK).write_for_search(here);
    }
    if time > here.execution.now.get() {
        here.execution.now.set(time);
        looping::change(here, Object::CLOCK);
    }
}

pub fn yield_now() {
    let here = &blocking::about_to_block();
    let mut trace = here.execution.trace.borrow_mut();
    // A back-off is one row.
    if trace.last().is_none_or(|last| (last.thread, last.call) != (here.index(), "yield")) {
        trace.push(trace::row(here, "yield", None));
    }
    drop(trace);
    looping::let_time_pass(here);
    engine::yield_to_scheduler(here);
    looping::pause(here, Pause::Eager, || false);
}

/// As [`yield_now`], in a loop of jmm's own that is known not to give up.
pub fn snooze() {
    let here = &blocking::about_to_block();
    engine::yield_to_scheduler(here);
    looping::pause(here, Pause::Snooze, || false);
}
