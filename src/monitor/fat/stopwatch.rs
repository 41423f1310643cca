//! Time as the hand-off measures it.

use std::time::Duration;

use crate::sys;

/// Time since a start. It passes with each reading, even if the clock stands still or steps back.
#[derive(Clone, Copy)]
pub(super) struct Stopwatch {
    started: u64,
    nanoseconds: u64,
}

impl Stopwatch {
    pub(super) fn start() -> Self {
        Self { started: sys::nanoseconds(), nanoseconds: 0 }
    }

    /// At least `step` has passed since the last reading.
    pub(super) fn read(&mut self, step: Duration) -> Duration {
        let by_clock = sys::nanoseconds().saturating_sub(self.started);
        self.nanoseconds = by_clock.max(self.nanoseconds + u64::from(step.subsec_nanos()));
        self.last_reading()
    }

    pub(super) fn last_reading(self) -> Duration {
        Duration::from_nanos(self.nanoseconds)
    }
}
