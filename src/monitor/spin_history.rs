//! How one thread's spins and yields have gone. Only that thread uses it.

use std::time::Duration;

use crate::sys::{self, Untracked};

/// Of the spins that fail in a row, so many are forgiven, and so many count at most. A thread that skips
/// a spin sleeps, which makes others' spins fail in turn: "One lock, worst of a sweep".
const FAILURES: (u64, u64) = (3, 15);

/// A yield that takes this long has gone to a thread that does not yield back.
const LOST_SLICE: Duration = Duration::from_micros(1500);
/// The thread then does not yield for so many times as long.
const LOST_SLICE_PENALTY: u64 = 32;

#[derive(Default)]
pub(super) struct SpinHistory {
    pub(super) for_lock: Backoff,
    pub(super) for_notification: Backoff,
    pub(super) enters: Pace,
    /// Those that outlasted their spin.
    pub(super) waits: Pace,
    pub(super) lock_yields: Yields,
    pub(super) wait_yields: Yields,
}

/// Failed spins make the thread skip the next ones, twice as many each time. "CPU time of a wait
/// of 1 ms" needs this.
#[derive(Default)]
pub(super) struct Backoff {
    failures: Untracked,
    skips: Untracked,
}

impl Backoff {
    /// As [`sys::spin`].
    pub(super) fn spin(
        &self,
        budget: Duration,
        gap: Duration,
        attempt: impl FnMut() -> bool,
    ) -> bool {
        if self.skips.get() > 0 {
            self.skips.add_alone(-1);
            return false;
        }
        let succeeded = sys::spin(budget, gap, attempt);
        self.failures.set(if succeeded { 0 } else { FAILURES.1.min(self.failures.get() + 1) });
        self.skips.set((1 << self.failures.get()) >> (FAILURES.0 + 1));
        succeeded
    }
}

/// How often the thread does something. Times are by [`sys::nanoseconds`].
#[derive(Default)]
pub(super) struct Pace {
    time: Untracked,
    count: Untracked,
}

impl Pace {
    /// Since the last [`note`](Self::note). `count` is how often it has happened in all.
    pub(super) fn mean_interval(&self, now: u64, count: u64) -> Duration {
        let count: u64 = count.saturating_sub(self.count.get()).max(1);
        match self.time.get() {
            0 => Duration::MAX,
            then => Duration::from_nanos(now.wrapping_sub(then) / count),
        }
    }

    pub(super) fn note(&self, now: u64, count: u64) {
        self.time.set(now);
        self.count.set(count);
    }
}

/// Keeps a thread from yielding to a busy one, which costs it a whole time slice. "On a core with a
/// busy thread" needs this.
#[derive(Default)]
pub(super) struct Yields {
    next: Untracked,
    lost_slices: Untracked,
}

impl Yields {
    pub(super) fn is_due(&self, now: u64) -> bool {
        now >= self.next.get()
    }

    /// Yields, and returns the time. The next is due after `interval`, or much later if more than
    /// `tolerated` in a row have lost a slice.
    pub(super) fn give_way(&self, before: u64, tolerated: u64, interval: Duration) -> u64 {
        sys::yield_now();
        let now = sys::nanoseconds();
        let away = now.saturating_sub(before);
        let is_lost = Duration::from_nanos(away) >= LOST_SLICE;
        self.lost_slices.set(if is_lost { self.lost_slices.get() + 1 } else { 0 });
        let is_losing = self.lost_slices.get() > tolerated;
        self.next.set(
            now + if is_losing {
                away * LOST_SLICE_PENALTY
            } else {
                interval.subsec_nanos().into()
            },
        );
        now
    }
}
