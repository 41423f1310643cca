//! Deadlines and yields, for an engine that has no clock.

use std::time::Duration;

use super::{blocking, by_call, here, live, trace};
use crate::basics::Object;
use crate::engine::{self, Point, Wake};
use crate::execution::{Here, Turn};
use crate::spin::Effect;

/// A timeout this long stands for none, as `Duration::MAX` and Java's `Long.MAX_VALUE` do.
const FOR_EVER: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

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
        let end = timeout.filter(|&timeout| timeout < FOR_EVER).map(|timeout| {
            live().iter().for_each(order_with_timeouts);
            here().execution.now.get() + timeout
        });
        Self { timeout, end }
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

    /// Moves the clock on to the deadline.
    pub(crate) fn reach(self, here: &Here) {
        order_with_timeouts(here);
        let now = &here.execution.now;
        if let Some(end) = self.end.filter(|&end| end > now.get()) {
            now.set(end);
            blocking::change(here, Object::CLOCK, Effect::Time);
        }
    }

    /// Blocks until no thread can run and this is the earliest deadline, or until the thread is woken.
    /// Returns whether the deadline has come.
    pub(crate) fn await_when_idle(self, here: &Here, turn: Turn) -> bool {
        let is_turn: bool = blocking::wait_for_turn(here, turn);
        // Threads with one deadline wake together, and race. Under loom a wake-up would order memory.
        if is_turn && cfg!(shuttle) {
            self.reach(here);
            let tie = Turn::Timeout { deadline: self.end.unwrap_or_default(), is_repeat: false };
            let threads = here.execution.threads.borrow().clone();
            let tied = threads.iter().filter(|thread| thread.turn.get() == Some(tie));
            tied.for_each(|thread| engine::wake(here, thread.index, Wake::Cause));
        }
        is_turn || self.end.is_some_and(|end| end <= here.execution.now.get())
    }
}

/// What the clock reads depends on the order of timeouts, which only a program that looks pays for.
fn order_with_timeouts(here: &Here) {
    if here.execution.facts.borrow().reads_clock {
        Point::new(Object::CLOCK).write_for_search(here);
    }
}

pub fn yield_now() {
    let here: Here = blocking::about_to_block();
    trace::push(&here, trace::row(&here, "yield", None));
    engine::pause(&here);
    blocking::pause(&here, false);
}

/// As [`yield_now`], in a loop of jmm's own that is known not to give up.
pub fn snooze() {
    let here: Here = blocking::about_to_block();
    engine::pause(&here);
    blocking::pause(&here, true);
}
