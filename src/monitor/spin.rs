//! How a thread spins before it sleeps. Any choice here is correct. Each rule names the row of the
//! benchmark that gets at least a tenth slower without it.

use std::time::Duration;

use super::bias::Blocking;
use super::per_thread::PerThread;
use super::spin_history::SpinHistory;
use crate::sys;
use crate::thread::record::Record;

/// The longest spin. It outlasts a wake-up, so two threads that have both begun to sleep at each turn
/// can get back to spinning. "Ping-pong across cores".
const BUDGET: Duration = Duration::from_micros(30);

/// Threads that lock more often than this have nothing to do side by side. They look at a held lock
/// only at this interval, so that its owner runs on undisturbed. "2 threads, empty section".
const TIGHT_LOOP: (Duration, Duration) = (Duration::from_nanos(70), Duration::from_micros(4));

/// The same, after one look at once, where a look costs about what the work does. "2 threads,
/// independent work".
const SHORT_LOOP: (Duration, Duration) = (Duration::from_nanos(400), Duration::from_micros(1));

/// Threads that lock more often than this yield their core at this interval, when they find a lock
/// held. So few lose it while they hold one. "8 threads, independent work".
const BUSY_LOOP: (Duration, Duration) = (Duration::from_micros(1), Duration::from_micros(10));

/// A successor takes a lock only when its last owner has stayed away this long. So a producer fills
/// a queue before its consumer comes back. "Queue, 8 threads".
const LEFT_ALONE: Duration = Duration::from_nanos(300);

/// How long a thread yields to the others at a meeting. "CyclicBarrier, 32 threads".
const MEETING: Duration = Duration::from_micros(200);

/// How long it spins first, if the missing threads could all be running. "CyclicBarrier, 8 threads".
const NEARLY_MET: Duration = Duration::from_micros(3);

fn history(me: &Record) -> Option<&'static SpinHistory> {
    sys::may_spin().then(|| &PerThread::of(me).spins)
}

/// For a thread that found a lock held: repeats `attempt` for some microseconds at most, and returns
/// whether it succeeded. If it may block, it may also yield.
pub(super) fn for_lock(me: &Record, blocking: Blocking, mut attempt: impl FnMut() -> bool) -> bool {
    let Some(history) = history(me) else { return false };
    let (mut now, enters) = (sys::nanoseconds(), me.levels.enters());
    let time_per_enter = history.enters.mean_interval(now, enters);
    let yields = &history.lock_yields;
    if time_per_enter < BUSY_LOOP.0
        && blocking == Blocking::Allowed
        && yields.is_due(now)
        && me.is_idle()
    {
        // Among many such threads one long yield is usual.
        now = yields.give_way(now, 3, BUSY_LOOP.1);
    }
    history.enters.note(now, enters);
    if time_per_enter < TIGHT_LOOP.0 {
        return history.for_lock.spin(BUDGET, TIGHT_LOOP.1, attempt);
    }
    let gap = if time_per_enter < SHORT_LOOP.0 { SHORT_LOOP.1 } else { Duration::ZERO };
    sys::glance(1, &mut attempt) || history.for_lock.spin(BUDGET, gap, attempt)
}

/// As [`for_lock`], for a thread that has been woken in the entry queue.
pub(crate) fn as_successor(me: &Record, mut attempt: impl FnMut() -> bool) -> bool {
    history(me).is_some_and(|it| attempt() || it.for_lock.spin(BUDGET, LEFT_ALONE, attempt))
}

/// As [`for_lock`], for a thread that is next to be notified. If it waits again and again, it then
/// yields once, since its notifier may need this core. "Ping-pong on one core".
pub(crate) fn for_notification(
    me: &Record,
    may_spin: bool,
    mut is_over: impl FnMut() -> bool,
) -> bool {
    let Some(history) = history(me) else { return false };
    may_spin && history.for_notification.spin(BUDGET, Duration::ZERO, &mut is_over) || {
        let now = sys::nanoseconds();
        let is_busy = history.waits.mean_interval(now, 0) < 4 * BUDGET;
        history.waits.note(now, 0);
        is_busy && history.wait_yields.is_due(now) && {
            history.wait_yields.give_way(now, 0, Duration::ZERO);
            is_over()
        }
    }
}

/// As [`for_lock`], for a thread that waits for the `missing` of `parties` at a latch or a barrier.
/// If they outnumber the cores it yields to them.
pub(crate) fn for_meeting(
    me: &Record,
    (parties, missing): (usize, usize),
    mut is_over: impl FnMut() -> bool,
) -> bool {
    if parties <= sys::cores() {
        return for_notification(me, true, is_over);
    }
    let Some(SpinHistory { wait_yields, for_notification, .. }) = history(me) else { return false };
    if missing < sys::cores() && sys::spin(NEARLY_MET, Duration::ZERO, &mut is_over) {
        return true;
    }
    let mut now = sys::nanoseconds();
    wait_yields.is_due(now)
        && for_notification.spin(MEETING, Duration::ZERO, || {
            now = wait_yields.give_way(now, 0, Duration::ZERO);
            is_over()
        })
}
