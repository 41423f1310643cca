//! How evenly threads share one busy lock.

use std::time::Duration;

use jmm_benches::locks::{Lock, Monitor, ParkingLot};
use jmm_benches::workloads::fairness::compete;

use crate::{Rows, row};

const RUN: Duration = Duration::from_secs(1);
const RUNS: usize = 3;

pub fn rows() -> Rows {
    let mut rows = vec![row!["Threads", "Section", "Lock", "Longest wait", "Least share"]];
    for (threads, nanos) in [(8, 30), (64, 30), (8, 30_000)] {
        rows.extend([share::<Monitor>(threads, nanos), share::<ParkingLot>(threads, nanos)]);
    }
    rows
}

/// Each thread locks again as soon as it can. A share of 1 is an even one. Each figure is a median.
fn share<L: Lock>(threads: usize, nanos: u32) -> Vec<String> {
    let runs: [[f64; 2]; RUNS] = std::array::from_fn(|_| {
        let tallies = compete::<L>(threads, nanos, RUN);
        let even = tallies.iter().map(|tally| tally.turns).sum::<u64>() as f64 / threads as f64;
        let longest = tallies.iter().map(|tally| tally.longest_wait).max().expect("a thread ran");
        let least = tallies.iter().map(|tally| tally.turns).min().expect("a thread ran");
        [longest.as_secs_f64() * 1e3, least as f64 / even]
    });
    let [longest, least] = [0, 1].map(|figure: usize| {
        let mut figures: [f64; RUNS] = runs.map(|run| run[figure]);
        figures.sort_by(f64::total_cmp);
        figures[RUNS / 2]
    });
    let section: String = format!("{:?}", Duration::from_nanos(nanos.into()));
    row![threads, section, L::NAME, format!("{longest:.1} ms"), format!("{least:.2}")]
}
