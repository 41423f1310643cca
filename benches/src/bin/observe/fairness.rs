//! How evenly threads share one busy lock.

use std::hint::black_box;
use std::time::{Duration, Instant};

use jmm_benches::crew;
use jmm_benches::locks::{Lock, Monitor, ParkingLot};
use jmm_benches::work::{self, churn};

use crate::{Rows, row};

const RUN: Duration = Duration::from_secs(1);

pub fn rows() -> Rows {
    let mut rows =
        vec![row!["Threads", "Section", "Lock", "Longest wait", "Least share", "Most share"]];
    for (threads, nanos) in [(2, 30), (8, 30), (64, 30), (2, 30_000), (8, 30_000)] {
        rows.extend([share::<Monitor>(threads, nanos), share::<ParkingLot>(threads, nanos)]);
    }
    rows
}

/// Each thread locks again as soon as it can. A share of 1 is an even one.
fn share<L: Lock>(threads: usize, nanos: u32) -> Vec<String> {
    let (lock, steps, end) =
        (L::default(), *work::STEPS_IN_30_NS * nanos / 30, Instant::now() + RUN);
    let (tallies, _) = crew::run(threads, |_| {
        let (local, mut turns, mut longest) = (L::Local::default(), 0_u32, Duration::ZERO);
        while let Some(asked) = Some(Instant::now()).filter(|&now| now < end) {
            lock.with(&local, |_| {
                longest = longest.max(asked.elapsed());
                black_box(churn(black_box(1), steps));
            });
            turns += 1;
        }
        (f64::from(turns), longest)
    });
    let even = tallies.iter().map(|tally| tally.0).sum::<f64>() / threads as f64;
    let shares = || tallies.iter().map(|tally| tally.0 / even);
    row![
        threads,
        format!("{:?}", Duration::from_nanos(nanos.into())),
        L::NAME,
        format!("{:.1?}", tallies.iter().map(|tally| tally.1).max().expect("a thread ran")),
        format!("{:.2}", shares().fold(f64::MAX, f64::min)),
        format!("{:.2}", shares().fold(0.0, f64::max)),
    ]
}
