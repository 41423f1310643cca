//! The monotonic clock.

use std::time::{Duration, Instant};

/// `Instant::now` panics on bare WebAssembly.
pub(super) const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

/// When a blocking call gives up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline {
    timed: bool,
    end: Option<Instant>,
}

impl Deadline {
    pub(crate) const NEVER: Self = Self { timed: false, end: None };

    /// A timeout too long for the clock never fires.
    pub(crate) fn after(timeout: Option<Duration>) -> Self {
        let end = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        Self { timed: timeout.is_some(), end }
    }

    pub(crate) fn is_timed(self) -> bool {
        self.timed
    }

    pub(crate) fn has_passed(self) -> bool {
        self.end.is_some_and(|end| Instant::now() >= end)
    }

    /// The time left, or `None` for no limit.
    pub(crate) fn remaining(self) -> Option<Duration> {
        self.end.map(|end| end.saturating_duration_since(Instant::now()))
    }
}

/// Measures time for a heuristic. Where there is no clock, time stands still.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stopwatch(Option<Instant>);

impl Stopwatch {
    pub(crate) fn start() -> Self {
        Self(HAS_CLOCK.then(Instant::now))
    }

    pub(crate) fn has_run_for(self, span: Duration) -> bool {
        self.0.is_some_and(|start| start.elapsed() >= span)
    }
}

/// The time from some fixed moment, for a heuristic. Only where [`may_spin`](super::may_spin).
pub(crate) fn nanoseconds() -> u64 {
    static EPOCH: super::Once<Instant> = super::Once::new();
    EPOCH.get_or_init(Instant::now).elapsed().as_nanos() as u64
}
