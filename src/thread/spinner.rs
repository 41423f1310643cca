//! Spinning that gives up on itself where it does not pay.

use std::time::Duration;

use crate::sys::{self, Untracked};

/// After failures in a row, a thread spins once in two to this power times.
const MAX_PENALTY_LOG2: u64 = 10;

/// How to spin for one kind of event.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    /// Attempts to make at once, before the first pause.
    pub(crate) glances: u32,
    /// The longest spin.
    pub(crate) budget: Duration,
    /// The first and the longest pause between attempts.
    pub(crate) gaps: (Duration, Duration),
}

/// One thread's record of how its spins for one kind of event have gone.
///
/// A failed spin makes the thread skip the next ones, twice as many each time. Skipping, unlike
/// shortening, keeps each spin long enough to outlast a wake-up, so two threads that have both
/// fallen to sleeping find their way back.
#[derive(Default)]
pub(crate) struct Spinner {
    penalty_log2: Untracked,
    skips: Untracked,
    /// When [`tempo`](Self::tempo) was last asked, and with what count.
    last_time: Untracked,
    last_count: Untracked,
}

impl Spinner {
    /// Whether to spin this time. If so, call [`spin`](Self::spin).
    pub(crate) fn is_due(&self) -> bool {
        let due = self.skips.get() == 0;
        if !due {
            self.skips.add_alone(-1);
        }
        due && sys::may_spin()
    }

    /// The mean time that each step of `count` has taken since the last call.
    pub(crate) fn tempo(&self, count: u64) -> Duration {
        let now = sys::nanoseconds();
        let (time, steps) =
            (now.wrapping_sub(self.last_time.get()), count.wrapping_sub(self.last_count.get()));
        self.last_time.set(now);
        self.last_count.set(count);
        Duration::from_nanos(time / steps.max(1))
    }

    /// Repeats `attempt` for a while. Returns whether it succeeded.
    pub(crate) fn spin(&self, pace: Pace, attempt: impl FnMut() -> bool) -> bool {
        let succeeded = sys::spin(pace.glances, pace.budget, pace.gaps, attempt);
        let penalty = if succeeded { 0 } else { MAX_PENALTY_LOG2.min(self.penalty_log2.get() + 1) };
        self.penalty_log2.set(penalty);
        self.skips.set((1 << penalty) >> 1);
        succeeded
    }
}
