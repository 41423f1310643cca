//! How a thread spins before it sleeps. Any choice here is correct.

use std::time::Duration;

use super::per_thread::PerThread;
use crate::sys::{self, Untracked};
use crate::thread::record::Record;

/// How to spin for one kind of event.
#[derive(Clone, Copy)]
struct SpinPolicy {
    /// Attempts to make at once, before the first pause.
    glances: u32,
    /// The longest spin.
    budget: Duration,
    /// The first and the longest pause between attempts.
    gaps: (Duration, Duration),
}

/// For a lock. Most sections are short, so look once more at once. Later looks are rare, since each
/// takes the owner's cache line away.
const EAGER: SpinPolicy = SpinPolicy {
    glances: 1,
    budget: Duration::from_micros(20),
    gaps: (Duration::from_micros(1), Duration::from_micros(4)),
};

/// For a lock, by a thread that locks in a tight loop. It looks seldom, so that the owner runs on
/// at its uncontended speed.
const PATIENT: SpinPolicy = SpinPolicy {
    glances: 0,
    budget: Duration::from_micros(40),
    gaps: (Duration::from_micros(4), Duration::from_micros(8)),
};

/// About the time for a cache line to cross between cores. Threads that lock more often than this
/// have nothing to do side by side, and do best taking long turns.
const TIGHT_LOOP: Duration = Duration::from_nanos(70);

/// For a woken thread that finds the lock taken, often by a notifier that is about to wait.
const SUCCESSOR: SpinPolicy =
    SpinPolicy { gaps: (Duration::from_nanos(30), EAGER.gaps.1), ..EAGER };

/// For a notification. This spins on the thread's own signal, which disturbs nobody.
const WAITER: SpinPolicy = SpinPolicy {
    glances: 0,
    budget: Duration::from_micros(50),
    gaps: (Duration::ZERO, Duration::ZERO),
};

/// A waiter spins only on a monitor with at most this many tickets, its own included. In a larger
/// crowd its turn will not come within a spin.
pub(super) const SMALL_CROWD: usize = 4;

/// After failures in a row, a thread spins once in two to this power times.
const MAX_PENALTY_LOG2: u64 = 10;

/// How one thread's spins have gone. Only that thread uses it.
#[derive(Default)]
pub(super) struct SpinHistory {
    for_lock: Backoff,
    for_notification: Backoff,
    /// When the thread last found a lock held, and its count of enters then.
    last_time: Untracked,
    last_enters: Untracked,
}

/// A failed spin makes the thread skip the next ones, twice as many each time. Skipping, unlike
/// shortening, keeps each spin long enough to outlast a wake-up, so two threads that have both
/// fallen to sleeping find their way back.
#[derive(Default)]
struct Backoff {
    penalty_log2: Untracked,
    skips: Untracked,
}

impl Backoff {
    fn spin(&self, policy: SpinPolicy, attempt: impl FnMut() -> bool) -> bool {
        if self.skips.get() > 0 {
            self.skips.add_alone(-1);
            return false;
        }
        let succeeded = sys::spin(policy.glances, policy.budget, policy.gaps, attempt);
        let penalty = if succeeded { 0 } else { MAX_PENALTY_LOG2.min(self.penalty_log2.get() + 1) };
        self.penalty_log2.set(penalty);
        self.skips.set((1 << penalty) >> 1);
        succeeded
    }
}

impl SpinHistory {
    /// The mean time from one enter to the next, since the last call.
    fn time_per_enter(&self, enters: u64) -> Duration {
        let now = sys::nanoseconds();
        let time = now.wrapping_sub(self.last_time.get());
        let count = enters.wrapping_sub(self.last_enters.get());
        self.last_time.set(now);
        self.last_enters.set(enters);
        Duration::from_nanos(time / count.max(1))
    }
}

fn history(me: &Record) -> Option<&'static SpinHistory> {
    sys::may_spin().then(|| &PerThread::of(me).spins)
}

/// For a thread that found a lock held: repeats `attempt` for some microseconds at most, and returns
/// whether it succeeded.
pub(super) fn for_lock(me: &Record, attempt: impl FnMut() -> bool) -> bool {
    history(me).is_some_and(|history| {
        let is_tight = history.time_per_enter(me.levels.enters()) < TIGHT_LOOP;
        history.for_lock.spin(if is_tight { PATIENT } else { EAGER }, attempt)
    })
}

/// As [`for_lock`], for a thread that has been woken in the entry queue.
pub(super) fn as_successor(me: &Record, attempt: impl FnMut() -> bool) -> bool {
    history(me).is_some_and(|history| history.for_lock.spin(SUCCESSOR, attempt))
}

/// As [`for_lock`], for a thread in a wait set.
pub(super) fn for_notification(me: &Record, is_over: impl FnMut() -> bool) -> bool {
    history(me).is_some_and(|history| history.for_notification.spin(WAITER, is_over))
}
