pub mod contended;
pub mod counters;
pub mod fairness;
pub mod inflating;
pub mod long_sections;
pub mod queues;
pub mod reading;
pub mod runtime;
pub mod signalling;
pub mod synchronisers;
pub mod table;
pub mod tasks;
pub mod uncontended;

use std::hint::black_box;

/// Fresh locks in memory that has been written, so that no page fault is timed.
fn touched<L: Default>(count: usize) -> Vec<L> {
    (0..count).map(|_| black_box(L::default())).collect()
}
