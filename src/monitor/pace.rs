//! How a thread waits for a lock before it sleeps. Any choice here is correct.

use std::time::Duration;

use crate::sys;
use crate::thread::record::Record;
use crate::thread::spinner::Pace;

/// Most sections are short, so look once more at once. Later looks are rare, since each takes the
/// owner's cache line away.
const EAGER: Pace = Pace {
    glances: 1,
    budget: Duration::from_micros(20),
    gaps: (Duration::from_micros(1), Duration::from_micros(4)),
};

/// For a tight loop: the owner runs on at its uncontended speed meanwhile.
const PATIENT: Pace = Pace {
    glances: 0,
    budget: Duration::from_micros(40),
    gaps: (Duration::from_micros(4), Duration::from_micros(8)),
};

/// About the time for a cache line to cross between cores. Threads that lock more often than this
/// have nothing to do side by side, and do best taking long turns.
const TIGHT_LOOP: Duration = Duration::from_nanos(70);

/// An owner that outlasts a spin may have lost its core. Yielding can give it back, and leaves the
/// lock thin, so that threads that work side by side pass one cache line and not two.
const YIELDS: u32 = 8;

/// Yields that take this long show a crowd, in which only the queue is fair.
const YIELD_BUDGET: Duration = Duration::from_millis(4);

/// For a woken thread that finds the lock taken, often by a notifier that is about to wait.
pub(super) const SUCCESSOR: Pace = Pace { gaps: (Duration::from_nanos(30), EAGER.gaps.1), ..EAGER };

/// For a notification. This spins on the thread's own signal, which disturbs nobody.
pub(super) const WAITER: Pace =
    Pace { glances: 0, budget: Duration::from_micros(50), gaps: (Duration::ZERO, Duration::ZERO) };

/// A waiter spins only on a monitor with at most this many tickets, its own included.
pub(super) const SMALL_CROWD: usize = 4;

/// For a thread that found a lock held: repeats `attempt` for some microseconds at most.
pub(super) fn spin(me: &Record, attempt: impl FnMut() -> bool) -> bool {
    spin_at(is_in_tight_loop(me), me, attempt)
}

/// As [`spin`], for a caller that may be kept waiting.
pub(super) fn spin_then_yield(me: &Record, mut attempt: impl FnMut() -> bool) -> bool {
    let tight = is_in_tight_loop(me);
    spin_at(tight, me, &mut attempt) || (!tight && sys::yield_for(YIELDS, YIELD_BUDGET, attempt))
}

fn spin_at(tight: bool, me: &Record, attempt: impl FnMut() -> bool) -> bool {
    let spinner = &me.enter_spinner;
    spinner.is_due() && spinner.spin(if tight { PATIENT } else { EAGER }, attempt)
}

fn is_in_tight_loop(me: &Record) -> bool {
    sys::may_spin() && me.enter_spinner.tempo(me.unbiased_enters.get()) < TIGHT_LOOP
}
