//! Waiting without a wake-up.

use std::hint::spin_loop;
use std::time::{Duration, Instant};

use crossbeam_utils::Backoff;

use super::clock::{HAS_CLOCK, Stopwatch};

/// Whether [`spin`] makes any attempt at all.
pub(crate) const fn may_spin() -> bool {
    HAS_CLOCK
}

/// Repeats `attempt` until it succeeds or `budget` has passed. After some `glances`, the pause
/// before each attempt doubles from `gaps.0` to `gaps.1`. All three are times, since a pause instruction takes from
/// 1 to over 100 cycles.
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
            spent = start.elapsed();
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

/// Offers the core to other threads before each attempt, until one succeeds, or `times` have
/// failed, or `budget` has passed.
pub(crate) fn yield_for(times: u32, budget: Duration, mut attempt: impl FnMut() -> bool) -> bool {
    let stopwatch = Stopwatch::start();
    (0..times).take_while(|_| !stopwatch.has_run_for(budget)).any(|_| {
        std::thread::yield_now();
        attempt()
    })
}

/// Waits for a thread that is a few instructions from done, but may have lost its core.
pub(crate) struct Snooze {
    backoff: Backoff,
    yields: u32,
}

impl Snooze {
    const YIELDS: u32 = 8;
    const NAP: Duration = Duration::from_micros(50);

    pub(crate) fn new() -> Self {
        Self { backoff: Backoff::new(), yields: 0 }
    }

    /// Spins, then yields, then sleeps: a yield alone never lets a lower priority run.
    pub(crate) fn snooze(&mut self) {
        if !self.backoff.is_completed() {
            self.backoff.snooze();
        } else if self.yields < Self::YIELDS {
            self.yields += 1;
            std::thread::yield_now();
        } else {
            std::thread::sleep(Self::NAP);
        }
    }
}
