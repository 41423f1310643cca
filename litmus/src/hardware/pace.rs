//! Keeping the actors side by side within a batch.
//!
//! Left alone, the fastest actor pulls ahead and then races with nobody. So each announces where
//! it is every few samples, and waits for the others. All of this is `Relaxed`, as it must add no
//! ordering to the test.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

/// A thread that is later than this has probably lost its core.
const SPIN: Duration = Duration::from_micros(200);
const LOOKS_PER_CLOCK_READING: u32 = 64;

pub(super) struct Pace {
    /// For each actor, one more than the sample that it has reached.
    positions: Vec<CachePadded<AtomicUsize>>,
    /// How many actors can be running at once.
    at_once: usize,
}

impl Pace {
    pub(super) fn new(actors: usize, at_once: usize) -> Self {
        Self { positions: (0..actors).map(|_| CachePadded::default()).collect(), at_once }
    }

    pub(super) fn reset(&self) {
        self.positions.iter().for_each(|position| position.store(0, Relaxed));
    }

    pub(super) fn announce(&self, actor: usize, sample: usize) {
        self.positions[actor].store(sample + 1, Relaxed);
    }

    /// Waits for the others to reach `sample`. Returns false if it gave up.
    pub(super) fn meet(&self, sample: usize) -> bool {
        let there = || self.positions.iter().filter(|position| position.load(Relaxed) > sample);
        spin_until(|| there().count() >= self.at_once)
    }
}

/// Spins for a short time at most, and returns whether `done` came true.
pub(super) fn spin_until(done: impl Fn() -> bool) -> bool {
    let mut started = None;
    loop {
        for _ in 0..LOOKS_PER_CLOCK_READING {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        if started.get_or_insert_with(Instant::now).elapsed() > SPIN {
            return false;
        }
    }
}
