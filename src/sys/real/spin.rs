//! Waiting without a wake-up.
//!
//! Nothing here yields. A thread that yields to a busy one on its core loses a whole time slice of
//! some milliseconds, where one that sleeps runs again as soon as it wakes.

use std::hint::spin_loop;
use std::time::{Duration, Instant};

use super::clock::HAS_CLOCK;

/// No machine pauses and reads its clock in less.
const SHORTEST_STEP: Duration = Duration::from_nanos(4);

const NAP: Duration = Duration::from_micros(50);

/// Whether [`spin`] makes any attempt at all.
pub(crate) const fn may_spin() -> bool {
    HAS_CLOCK
}

/// Repeats `attempt` until it succeeds or `budget` has passed. After some `glances`, the pause
/// before each attempt doubles from `gaps.0` to `gaps.1`. All three are times, since a pause
/// instruction takes from 1 to over 100 cycles. If the clock stands still, steps are counted instead.
pub(crate) fn spin(
    glances: u32,
    budget: Duration,
    gaps: (Duration, Duration),
    mut attempt: impl FnMut() -> bool,
) -> bool {
    for _ in 0..glances {
        spin_loop();
        if attempt() {
            return true;
        }
    }
    let start = Instant::now();
    let (mut gap, mut spent) = (gaps.0, Duration::ZERO);
    while spent < budget {
        let next = spent + gap;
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
        gap = gaps.1.min(gap * 2);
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

    /// Spins at first, and then naps.
    pub(crate) fn snooze(&mut self) {
        if self.0 < Self::SPINS {
            self.0 += 1;
            spin_loop();
        } else {
            nap();
        }
    }
}
