//! Waiting without a wake-up.

use std::hint::spin_loop;
use std::time::{Duration, Instant};

use super::clock::HAS_CLOCK;

/// No machine pauses and reads its clock in less.
const SHORTEST_STEP: Duration = Duration::from_nanos(4);

/// How long a [`nap`] is, at least.
pub(crate) const NAP: Duration = Duration::from_micros(50);

/// Whether [`spin`] makes any attempt at all.
pub(crate) const fn may_spin() -> bool {
    HAS_CLOCK
}

/// Makes up to `times` attempts, with one pause before each.
#[inline]
pub(crate) fn glance(times: u32, mut attempt: impl FnMut() -> bool) -> bool {
    (0..times).any(|_| {
        spin_loop();
        attempt()
    })
}

/// Makes a few attempts, with twice as many pauses before each as before the last.
#[inline]
pub(crate) fn back_off(mut attempt: impl FnMut() -> bool) -> bool {
    [4, 8, 16].into_iter().any(|pauses| {
        for _ in 0..pauses {
            spin_loop();
        }
        attempt()
    })
}

/// Repeats `attempt` until it succeeds or `budget` has passed. The pause before each attempt is a
/// quarter of the time so far, and at least `gap`. Both are times, since a pause instruction takes from
/// 1 to over 100 cycles. If the clock stands still, steps are counted instead.
pub(crate) fn spin(budget: Duration, gap: Duration, mut attempt: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    let mut spent = Duration::ZERO;
    while spent < budget {
        let next = spent + gap.max(spent / 4);
        loop {
            spin_loop();
            spent = start.elapsed().max(spent + SHORTEST_STEP);
            if spent >= next {
                break;
            }
        }
        if attempt() {
            return true;
        }
    }
    false
}

/// Sleeps for a moment, without reading the clock.
pub(crate) fn nap() {
    std::thread::sleep(NAP);
}

/// Waits for a thread that is a few instructions from done, but may have lost its core.
pub(crate) struct Snooze(u32);

impl Snooze {
    const SPINS: u32 = 128;

    pub(crate) fn new() -> Self {
        Self(0)
    }

    /// Spins at first, and then naps. A yield would lose a whole time slice to a busy thread, and
    /// would never let one of lower priority run.
    pub(crate) fn snooze(&mut self) {
        if self.0 < Self::SPINS {
            self.0 += 1;
            spin_loop();
        } else {
            nap();
        }
    }
}

/// Asks for the cache line of `value`, to write it. Only x86-64 has been measured.
#[inline(always)]
pub(crate) fn prefetch_to_write<T>(value: &T) {
    // SAFETY: the instruction changes nothing that a program can see. Processors without it treat
    // it as one that does nothing.
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    unsafe {
        std::arch::asm!("prefetchw [{:r}]", in(reg) value, options(readonly, nostack, preserves_flags));
    }
    let _ = value;
}
