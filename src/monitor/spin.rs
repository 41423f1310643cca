//! How a thread spins before it sleeps. Any choice here is correct.

use std::time::Duration;

use super::bias::Blocking;
use super::per_thread::PerThread;
use crate::sys::{self, Untracked};
use crate::thread::record::Record;

/// How to spin for one kind of event.
#[derive(Clone, Copy)]
struct SpinPolicy {
    /// The longest spin.
    budget: Duration,
    /// The first and the longest pause between attempts.
    gaps: (Duration, Duration),
}

/// Most critical sections are short, so a thread that finds a lock held first *glances*: it tries
/// again at once, this many times. Reading the clock would take as long as the section.
const GLANCES: u32 = 2;

/// A thread that has made this many enters since it last read the clock does so before it glances,
/// to learn whether it is now in a [tight loop](TIGHT_LOOP).
const UNTIMED_ENTERS: u64 = 32;

/// For a lock, after the glances. Looks are rare now, since each takes the owner's cache line away.
const EAGER: SpinPolicy = SpinPolicy {
    budget: Duration::from_micros(20),
    gaps: (Duration::from_micros(1), Duration::from_micros(4)),
};

/// For a lock, by a thread that locks in a tight loop. It looks seldom, so that the owner runs on
/// at its uncontended speed.
const PATIENT: SpinPolicy = SpinPolicy {
    budget: Duration::from_micros(40),
    gaps: (Duration::from_micros(4), Duration::from_micros(8)),
};

/// About the time for a cache line to cross between cores. Threads that lock more often than this
/// have nothing to do side by side, and do best taking long turns.
const TIGHT_LOOP: Duration = Duration::from_nanos(70);

/// Threads that do little but lock would each use up whole time slices, and with more of them than
/// cores, one that lost its core while it waited would wait for all the others' slices. So a thread
/// that locks more often than this, and finds a lock held, yields its core once in each [`TURN`].
///
/// No other thread yields for a lock. A yield to a thread that does not yield back loses a whole time slice.
const BUSY_LOOP: Duration = Duration::from_micros(1);
const TURN: Duration = Duration::from_micros(10);

/// After this many yields in a row that each took this long, a thread takes it that it shares its
/// core with one that does not yield back. It then stops yielding for [`LOST_SLICE_PENALTY`]
/// times as long as the last yield took.
const LOST_SLICES: (u64, Duration) = (4, Duration::from_millis(2));
const LOST_SLICE_PENALTY: u32 = 32;

/// For a woken thread that finds the lock taken, often by a notifier that is about to wait.
const SUCCESSOR: SpinPolicy =
    SpinPolicy { gaps: (Duration::from_nanos(30), EAGER.gaps.1), ..EAGER };

/// For a notification. This spins on the thread's own signal, which disturbs nobody.
const WAITER: SpinPolicy =
    SpinPolicy { budget: Duration::from_micros(50), gaps: (Duration::ZERO, Duration::ZERO) };

/// A waiter spins only on a monitor with at most this many tickets, its own included. In a larger
/// crowd its turn will not come within a spin.
pub(super) const SMALL_CROWD: usize = 4;

/// For a meeting of more threads than there are cores. Each attempt yields, and may run many of them.
const CROWDED: SpinPolicy = SpinPolicy { budget: Duration::from_micros(200), ..WAITER };

/// After failures in a row, a thread spins once in two to this power times.
const MAX_PENALTY_LOG2: u64 = 12;

/// How one thread's spins have gone. Only that thread uses it.
#[derive(Default)]
pub(super) struct SpinHistory {
    for_lock: Backoff,
    for_notification: Backoff,
    /// Until then, the thread does not yield at a meeting.
    next_meeting_yield: Untracked,
    was_tight: Untracked,
    /// When the thread last read the clock, and its count of enters then.
    last_time: Untracked,
    last_enters: Untracked,
    next_yield: Untracked,
    lost_slices: Untracked,
}

/// A failed spin makes the thread skip the next ones, twice as many each time. Skipping, unlike
/// shortening, keeps each spin long enough to outlast a wake-up, so two threads that have both
/// begun to sleep at each turn can get back to spinning.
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
        let succeeded = sys::spin(policy.budget, policy.gaps, attempt);
        let penalty = if succeeded { 0 } else { MAX_PENALTY_LOG2.min(self.penalty_log2.get() + 1) };
        self.penalty_log2.set(penalty);
        self.skips.set((1 << penalty) >> 1);
        succeeded
    }
}

impl SpinHistory {
    /// The mean time from one enter to the next, since the last call. It yields if that is due.
    fn measure_and_take_turns(&self, me: &Record, blocking: Blocking) -> Duration {
        let (mut now, enters) = (sys::nanoseconds(), me.levels.enters());
        let count = enters.saturating_sub(self.last_enters.get()).max(1);
        let time_per_enter = match self.last_time.get() {
            0 => Duration::MAX,
            last => Duration::from_nanos(now.wrapping_sub(last) / count),
        };
        let is_due = time_per_enter < BUSY_LOOP && now >= self.next_yield.get();
        if is_due && blocking == Blocking::Allowed && me.is_idle() {
            sys::yield_now();
            let before = std::mem::replace(&mut now, sys::nanoseconds());
            let away = Duration::from_nanos(now - before);
            self.lost_slices.set(if away < LOST_SLICES.1 { 0 } else { self.lost_slices.get() + 1 });
            let is_losing = self.lost_slices.get() >= LOST_SLICES.0;
            let turn = if is_losing { away * LOST_SLICE_PENALTY } else { TURN };
            self.next_yield.set(now + turn.as_nanos() as u64);
        }
        self.last_time.set(now);
        self.last_enters.set(enters);
        time_per_enter
    }
}

fn history(me: &Record) -> Option<&'static SpinHistory> {
    sys::may_spin().then(|| &PerThread::of(me).spins)
}

/// For a thread that found a lock held: repeats `attempt` for some microseconds at most, and returns
/// whether it succeeded. If it may block, it may also yield.
pub(super) fn for_lock(me: &Record, blocking: Blocking, mut attempt: impl FnMut() -> bool) -> bool {
    let Some(history) = history(me) else { return false };
    let was_timed_lately =
        me.levels.enters().wrapping_sub(history.last_enters.get()) < UNTIMED_ENTERS;
    if was_timed_lately && history.was_tight.get() == 0 && sys::glance(GLANCES, &mut attempt) {
        return true;
    }
    let is_tight = history.measure_and_take_turns(me, blocking) < TIGHT_LOOP;
    history.was_tight.set(is_tight.into());
    if !was_timed_lately && !is_tight && sys::glance(GLANCES, &mut attempt) {
        return true;
    }
    history.for_lock.spin(if is_tight { PATIENT } else { EAGER }, attempt)
}

/// As [`for_lock`], for a thread that has been woken in the entry queue.
pub(crate) fn as_successor(me: &Record, mut attempt: impl FnMut() -> bool) -> bool {
    history(me).is_some_and(|history| attempt() || history.for_lock.spin(SUCCESSOR, attempt))
}

/// As [`for_lock`], for a thread in a wait set.
pub(crate) fn for_notification(me: &Record, is_over: impl FnMut() -> bool) -> bool {
    history(me).is_some_and(|history| history.for_notification.spin(WAITER, is_over))
}

/// As [`for_lock`], for a thread that waits for `parties` to meet at a latch or a barrier. If they
/// outnumber the cores it yields to them, unless a yield has lately cost it a time slice.
pub(crate) fn for_meeting(me: &Record, parties: usize, mut is_over: impl FnMut() -> bool) -> bool {
    if parties <= sys::cores() {
        return for_notification(me, is_over);
    }
    let Some(history) = history(me) else { return false };
    let mut now: u64 = sys::nanoseconds();
    let take_turn = || {
        sys::yield_now();
        let before: u64 = std::mem::replace(&mut now, sys::nanoseconds());
        if Duration::from_nanos(now - before) > LOST_SLICES.1 / 2 {
            history.next_meeting_yield.set(now + (now - before) * u64::from(LOST_SLICE_PENALTY));
        }
        is_over()
    };
    sys::nanoseconds() >= history.next_meeting_yield.get()
        && history.for_notification.spin(CROWDED, take_turn)
}
