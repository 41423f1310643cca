//! How evenly threads share one busy lock.

use std::time::Duration;

use jmm_benches::locks::{Lock, Monitor, ParkingLot};
use jmm_benches::workloads::fairness::compete;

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
    let tallies = compete::<L>(threads, nanos, RUN);
    let even = tallies.iter().map(|tally| tally.turns).sum::<u64>() as f64 / threads as f64;
    let shares = || tallies.iter().map(|tally| tally.turns as f64 / even);
    row![
        threads,
        format!("{:?}", Duration::from_nanos(nanos.into())),
        L::NAME,
        format!(
            "{:.1?}",
            tallies.iter().map(|tally| tally.longest_wait).max().expect("a thread ran")
        ),
        format!("{:.2}", shares().fold(f64::MAX, f64::min)),
        format!("{:.2}", shares().fold(0.0, f64::max)),
    ]
}
