//! How a thread spins before it sleeps. Any choice here is correct.

use std::time::Duration;

use super::bias::Blocking;
use super::per_thread::PerThread;
use crate::sys::{self, Untracked};
use crate::thread::record::Record;

/// The longest spin. It outlasts a wake-up, so two threads that have both begun to sleep at each turn
/// can get back to spinning.
const BUDGET: Duration = Duration::from_micros(30);

/// So many spins may fail in a row before their thread skips any. A thread that skips a spin sleeps, which
/// makes others' spins fail in turn.
const FORGIVEN_FAILURES: u64 = 3;
/// Failures beyond this many in a row make it skip no more.
const MAX_FAILURES: u64 = 15;

/// Threads that enter more often than this would lose more by moving a lock's cache line than they could do
/// side by side. So they look at a held lock only once in each gap, and its owner runs on undisturbed.
const TIGHT_LOOP: Duration = Duration::from_nanos(70);
const TIGHT_LOOP_GAP: Duration = Duration::from_micros(4);

/// The same for a fat lock, which has more cache lines to move.
const BUSY_LOOP: Duration = Duration::from_micros(1);
const BUSY_LOOP_GAP: Duration = Duration::from_micros(1);

/// Threads that enter less often than this lose more by noticing an exit late than by looking often. So they
/// do not back off.
const LONG_LOOP: Duration = Duration::from_nanos(500);

/// A thread that has made so many enters yields its core when it next finds a lock held, unless it holds one.
/// Where threads outnumber the cores, few then lose theirs inside a lock, and have others pile up behind them.
const ENTERS_PER_YIELD: u64 = 512;

/// The least time between two looks of a successor. One that was waiting takes the lock only if its last owner
/// has stayed away from one look to the next.
const SUCCESSOR_GAP: Duration = Duration::from_nanos(300);

/// How long a thread yields to the others at a meeting.
const MEETING_YIELDS: Duration = Duration::from_micros(200);
/// How long it spins first, if the missing threads could all be running.
const MEETING_SPIN: Duration = Duration::from_micros(3);

/// A yield that takes this long has gone to a thread that does not yield back.
const LOST_SLICE: Duration = Duration::from_micros(1500);
/// Its thread then makes no yield for so many times as long as that one took.
const LOST_SLICE_PENALTY: u64 = 32;
/// But so many yields before a lock may lose a slice in a row, with no penalty.
const LOST_SLICES_FOR_LOCK: u64 = 3;

/// How one thread's spins have gone. Only that thread uses it. Times are by [`sys::nanoseconds`].
#[derive(Default)]
pub(super) struct SpinHistory {
    for_lock: Backoff,
    for_notification: Backoff,
    /// When it last read the clock to spin for a lock, and its count of enters then.
    last_spin: Untracked,
    last_enters: Untracked,
    /// The address of that lock if the thread was in a tight loop or a long one, or else zero.
    no_back_off_at: Untracked,
    /// When a wait last outlasted its spin.
    last_wait: Untracked,
    enters_at_yield: Untracked,
    lock_yields: Yields,
    wait_yields: Yields,
}

/// Failed spins make the thread skip the next ones, twice as many each time.
#[derive(Default)]
struct Backoff {
    failures: Untracked,
    skips: Untracked,
}

impl Backoff {
    /// As [`sys::spin`].
    fn spin(&self, budget: Duration, gap: Duration, attempt: impl FnMut() -> bool) -> bool {
        if self.skips.get() > 0 {
            self.skips.add_alone(-1);
            return false;
        }
        let succeeded = sys::spin(budget, gap, attempt);
        let failures = if succeeded { 0 } else { MAX_FAILURES.min(self.failures.get() + 1) };
        self.failures.set(failures);
        self.skips.set((1 << self.failures.get()) >> (FORGIVEN_FAILURES + 1));
        succeeded
    }
}

impl SpinHistory {
    fn of(me: &Record) -> Option<&'static Self> {
        sys::may_spin().then(|| &PerThread::of(me).spins)
    }

    /// The mean since the last call.
    fn time_per_enter(&self, me: &Record) -> Duration {
        let now = sys::nanoseconds();
        let enters = me.levels.enters();
        let time = now.wrapping_sub(self.last_spin.get());
        let count = enters.saturating_sub(self.last_enters.get());
        self.last_spin.set(now);
        self.last_enters.set(enters);
        Duration::from_nanos(time / count.max(1))
    }
}

/// Keeps a thread from yielding to a busy one, which costs it a whole time slice.
#[derive(Default)]
struct Yields {
    next: Untracked,
    lost_slices: Untracked,
}

impl Yields {
    /// Yields, unless more than `tolerated` in a row have lately lost a slice. Returns the time.
    fn give_way(&self, before: u64, tolerated: u64) -> u64 {
        if before < self.next.get() {
            return before;
        }
        sys::yield_now();
        let now = sys::nanoseconds();
        let away = now.saturating_sub(before);
        let is_lost = Duration::from_nanos(away) >= LOST_SLICE;
        self.lost_slices.set(if is_lost { self.lost_slices.get() + 1 } else { 0 });
        if self.lost_slices.get() > tolerated {
            self.next.set(now + away * LOST_SLICE_PENALTY);
        }
        now
    }
}

/// For a thread that found the lock at `address` held: repeats `attempt` for some microseconds at most, and
/// returns whether it succeeded. Most thin locks are held briefly, so the first attempts read no clock. A thread
/// skips those if, when it last spun for this lock, its enters were very close together or far apart.
pub(super) fn for_lock(
    me: &Record,
    address: u64,
    is_fat: bool,
    blocking: Blocking,
    mut attempt: impl FnMut() -> bool,
) -> bool {
    let Some(history) = SpinHistory::of(me) else { return false };
    let enters = me.levels.enters();
    if blocking == Blocking::Allowed
        && enters.wrapping_sub(history.enters_at_yield.get()) > ENTERS_PER_YIELD
    {
        history.enters_at_yield.set(enters);
        if me.is_idle() {
            history.lock_yields.give_way(sys::nanoseconds(), LOST_SLICES_FOR_LOCK);
        }
    }
    if !is_fat && history.no_back_off_at.get() != address && sys::back_off(&mut attempt) {
        return true;
    }
    let pace = history.time_per_enter(me);
    let suits_back_off = (TIGHT_LOOP..LONG_LOOP).contains(&pace);
    history.no_back_off_at.set(if suits_back_off { 0 } else { address });
    let gap = if pace < TIGHT_LOOP {
        TIGHT_LOOP_GAP
    } else if is_fat && pace < BUSY_LOOP {
        BUSY_LOOP_GAP
    } else {
        Duration::ZERO
    };
    history.for_lock.spin(BUDGET, gap, attempt)
}

/// As [`for_lock`], for a thread that has been woken in the entry queue.
pub(crate) fn as_successor(me: &Record, mut attempt: impl FnMut() -> bool) -> bool {
    let Some(history) = SpinHistory::of(me) else { return false };
    if attempt() {
        return true;
    }
    history.for_lock.spin(BUDGET, SUCCESSOR_GAP, attempt)
}

/// As [`for_lock`], for a thread that is next to be notified. If it waits again and again, it then
/// yields once, since its notifier may need this core.
pub(crate) fn for_notification(me: &Record, mut is_over: impl FnMut() -> bool) -> bool {
    let Some(history) = SpinHistory::of(me) else { return false };
    if history.for_notification.spin(BUDGET, Duration::ZERO, &mut is_over) {
        return true;
    }
    let now = sys::nanoseconds();
    if Duration::from_nanos(now.wrapping_sub(history.last_wait.get())) < 4 * BUDGET {
        history.wait_yields.give_way(now, 0);
    }
    history.last_wait.set(now);
    is_over()
}

/// As [`for_lock`], for a thread that waits for the `missing` of `parties` at a latch or a barrier.
/// If they outnumber the cores it yields to them.
pub(crate) fn for_meeting(
    me: &Record,
    parties: usize,
    missing: usize,
    mut is_over: impl FnMut() -> bool,
) -> bool {
    if parties <= sys::cores() {
        return for_notification(me, is_over);
    }
    let Some(history) = SpinHistory::of(me) else { return false };
    if missing < sys::cores() && sys::spin(MEETING_SPIN, Duration::ZERO, &mut is_over) {
        return true;
    }
    let mut now = sys::nanoseconds();
    if now < history.wait_yields.next.get() {
        return false;
    }
    history.for_notification.spin(MEETING_YIELDS, Duration::ZERO, || {
        now = history.wait_yields.give_way(now, 0);
        is_over()
    })
}
