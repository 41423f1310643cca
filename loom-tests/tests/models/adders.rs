//! The striped counters.

use std::sync::Arc;

use jmm::model::{Tuning, configure};
use jmm::{DoubleAdder, LongAccumulator, LongAdder};
use loom_tests::{Model, thread};

/// What a drain got while another thread added 1 and then 2, and what it left.
fn drain_beside_adds<A: Send + Sync + 'static>(
    new: fn() -> A,
    add: fn(&A, i64),
    drain: fn(&A) -> i64,
) {
    Model::threads(2).expect([(0, 3), (1, 2), (3, 0)], move || {
        let counter = Arc::new(new());
        let theirs = Arc::clone(&counter);
        let adder = thread::spawn(move || [1, 2].map(|amount| add(&theirs, amount)));
        let drained = drain(&counter);
        adder.join().unwrap();
        (drained, drain(&counter))
    });
}

#[test]
fn long_adder_counts_a_racing_add_once() {
    drain_beside_adds(LongAdder::new, LongAdder::add, LongAdder::sum_then_reset);
}

#[test]
fn double_adder_counts_a_racing_add_once() {
    drain_beside_adds(
        DoubleAdder::new,
        |sum, n| sum.add(n as f64),
        |sum| sum.sum_then_reset() as i64,
    );
}

#[test]
fn accumulator_folds_a_racing_value_once() {
    let new = || LongAccumulator::new(i64::wrapping_add, 0);
    drain_beside_adds(new, LongAccumulator::accumulate, LongAccumulator::get_then_reset);
}

#[test]
fn a_sum_is_never_older_than_a_reset() {
    Model::threads(3).expect([(0, 0), (0, 1), (1, 0), (1, 1)], || {
        let sum = Arc::new(LongAdder::new());
        let (added, read) = (Arc::clone(&sum), Arc::clone(&sum));
        let threads = (thread::spawn(move || added.add(1)), thread::spawn(move || read.sum()));
        let drained = sum.sum_then_reset();
        threads.0.join().unwrap();
        (drained, threads.1.join().unwrap())
    });
}

/// The sum of two threads' first adds.
fn two_newcomers(tune: fn(&mut Tuning)) -> i64 {
    configure(|settings| tune(&mut settings.tuning));
    let sum = Arc::new(LongAdder::new());
    let theirs = Arc::clone(&sum);
    let other = thread::spawn(move || theirs.add(1));
    sum.add(2);
    other.join().unwrap();
    sum.sum()
}

#[test]
fn threads_that_want_one_branch_get_a_cell_each() {
    Model::threads(2).expect([3], || two_newcomers(|tuning| tuning.lane_bits = 0));
}

#[test]
fn a_thread_that_inherits_a_cell_keeps_its_count() {
    Model::threads(2).expect([3], || two_newcomers(|tuning| tuning.recycle = true));
}
