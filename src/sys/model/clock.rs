//! Time and spinning, for a checker that has no clock.

use std::time::Duration;

use super::{checker, controls, execution, local_cell};

/// When a blocking call gives up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline {
    /// On the execution's clock.
    end: Option<Duration>,
}

impl Deadline {
    pub(crate) const NEVER: Self = Self { end: None };

    pub(crate) fn after(timeout: Option<Duration>) -> Self {
        Self { end: timeout.map(|timeout| execution::current().now.get().saturating_add(timeout)) }
    }

    pub(super) fn end(self) -> Option<Duration> {
        self.end
    }

    /// Moves the clock on to the deadline.
    pub(super) fn reach(self) {
        let now = &execution::current().now;
        now.set(now.get().max(self.end.unwrap_or_default()));
    }

    pub(crate) fn remaining(self) -> Option<Duration> {
        None
    }

    /// Never: only a wait on a condition variable lets time pass.
    pub(crate) fn has_passed(self) -> bool {
        false
    }

    /// Whether a wait that finds nothing to wake it times out.
    pub(crate) fn is_timed(self) -> bool {
        self.end.is_some()
    }

    /// Lets the timeout fire, step by step. A thread that times out again is probably in a loop, which
    /// ends only if others run. The first time does not yield, as that would cost loom interleavings.
    pub(super) fn fire(self) {
        local_cell!(
            static TIMED_OUT_BEFORE: bool = false;
        );
        if TIMED_OUT_BEFORE.get() {
            checker::yield_now();
        }
        TIMED_OUT_BEFORE.set(true);
        self.reach();
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Stopwatch;

impl Stopwatch {
    pub(crate) fn start() -> Self {
        Self
    }

    pub(crate) fn has_run_for(self, _span: Duration) -> bool {
        controls::settings().time_flies
    }
}

pub(crate) fn may_spin() -> bool {
    controls::settings().spins > 0
}

/// The attempts are a spin's over again, so a model makes none.
pub(crate) fn glance(_times: u32, _attempt: impl FnMut() -> bool) -> bool {
    false
}

pub(crate) fn prefetch_to_write<T>(_value: &T) {}

pub(crate) fn spin(
    _budget: Duration,
    _gaps: (Duration, Duration),
    mut attempt: impl FnMut() -> bool,
) -> bool {
    (0..controls::settings().spins).any(|_| attempt())
}

/// A nap is bounded, so nothing depends on who runs during it.
pub(crate) fn nap() {}

pub(crate) fn nanoseconds() -> u64 {
    0
}

pub(crate) struct Snooze;

impl Snooze {
    pub(crate) fn new() -> Self {
        Self
    }

    pub(crate) fn snooze(&mut self) {
        checker::yield_now();
    }
}
