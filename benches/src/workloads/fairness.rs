//! Threads that each take one lock again as soon as they can.

use std::hint::black_box;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use crate::crew;
use crate::locks::Lock;
use crate::work::{self, churn};

/// What one thread got.
#[derive(Default)]
pub struct Tally {
    pub turns: u64,
    /// This includes any time that the thread spent without a core.
    pub longest_wait: Duration,
}

/// Runs for `length`, with sections of `nanos`.
pub fn compete<L: Lock>(threads: usize, nanos: u32, length: Duration) -> Vec<Tally> {
    let (lock, steps) = (CachePadded::<L>::default(), *work::STEPS_IN_30_NS * nanos / 30);
    let end = OnceLock::new();
    let (tallies, _) = crew::run(threads, |_| {
        let end = *end.get_or_init(|| Instant::now() + length);
        let (local, mut tally) = (L::Local::default(), Tally::default());
        while let Some(asked) = Some(Instant::now()).filter(|&now| now < end) {
            lock.with(&local, |count| {
                tally.longest_wait = tally.longest_wait.max(asked.elapsed());
                count.set(count.get() + 1);
                black_box(churn(black_box(1), steps));
            });
            tally.turns += 1;
        }
        tally
    });
    assert_eq!(lock.count(), tallies.iter().map(|tally| tally.turns).sum());
    tallies
}
