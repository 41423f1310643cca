//! The striped counters.

use std::num::NonZero;
use std::sync::Arc;

use jmm::model::configure;
use jmm::{DoubleAdder, LongAccumulator, LongAdder, Volatile};
use loom_tests::{Model, beside, race};

/// Two cores, so that a collision makes a stripe, and a tree in which all cells want one branch.
fn with_stripes() {
    configure(|settings| {
        settings.cores = NonZero::new(2).unwrap();
        settings.tuning.lane_bits = 0;
    });
}

/// Also, the first two threads that add get cells of their own for their later adds.
fn with_owners() {
    with_stripes();
    configure(|settings| settings.tuning.adder_sample_period = NonZero::<u32>::MIN);
}

/// What a drain got while another thread added 1 and then 2, and what it left.
fn drain_beside_adds<A: Send + Sync + 'static>(
    new: fn() -> A,
    add: fn(&A, i64),
    drain: fn(&A) -> i64,
) {
    Model::threads(2).only_step_by_step().expect([(0, 3), (1, 2), (3, 0)], move || {
        let counter = Arc::new(new());
        let adder = beside(&counter, move |counter| [1, 2].map(|amount| add(counter, amount)));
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

/// The 1 goes to the shared cell, and the 2 to the thread's own. A drain may get either alone.
#[test]
fn reset_beside_a_thread_that_gets_a_cell() {
    Model::threads(2).expect([(0, 3), (1, 2), (2, 1), (3, 0)], || {
        with_owners();
        let sum = Arc::new(LongAdder::new());
        let adder = beside(&sum, |sum| [1, 2].map(|amount| sum.add(amount)));
        let drained = sum.sum_then_reset();
        adder.join().unwrap();
        (drained, sum.sum_then_reset())
    });
}

/// One thread adds 1 to its own cell, beside a reset and `other`.
fn owner_and_reset_beside(other: fn(&LongAdder) -> i64) -> (i64, i64, i64) {
    with_owners();
    let sum = Arc::new(LongAdder::new());
    sum.add(0);
    let threads = [beside(&sum, LongAdder::sum_then_reset), beside(&sum, other)];
    sum.add(1);
    let [drained, other] = threads.map(|thread| thread.join().unwrap());
    (drained, other, sum.sum())
}

#[test]
fn a_sum_is_never_older_than_a_reset() {
    let outcomes = [(0, 0, 1), (0, 1, 1), (1, 0, 0), (1, 1, 0)];
    Model::threads(3).expect(outcomes, || owner_and_reset_beside(LongAdder::sum));
}

#[test]
fn two_resets_take_an_owners_add_once() {
    let outcomes = [(0, 0, 1), (0, 1, 0), (1, 0, 0)];
    Model::threads(3).expect(outcomes, || owner_and_reset_beside(LongAdder::sum_then_reset));
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn threads_that_want_one_branch_get_a_cell_each() {
    Model::threads(2).expect([15], || {
        with_owners();
        let sum = Arc::new(LongAdder::new());
        let other = beside(&sum, |sum| [1, 2].map(|amount| sum.add(amount)));
        [4, 8].into_iter().for_each(|amount| sum.add(amount));
        other.join().unwrap();
        sum.sum()
    });
}

/// The identity is not zero, so a stripe that started from anything else would show.
#[test]
fn threads_that_collide_move_to_stripes_and_lose_nothing() {
    Model::threads(2).expect([(210, 1)], || {
        with_stripes();
        let product = Arc::new(LongAccumulator::new(i64::wrapping_mul, 1));
        let other = beside(&product, |product| [2, 3].map(|factor| product.accumulate(factor)));
        [5, 7].into_iter().for_each(|factor| product.accumulate(factor));
        other.join().unwrap();
        (product.get_then_reset(), product.get())
    });
}

#[test]
fn a_sum_includes_the_adds_that_happen_before_it() {
    Model::threads(2).expect([None, Some(3)], || {
        with_owners();
        let read = |(sum, done): &(LongAdder, Volatile<bool>)| done.load().then(|| sum.sum());
        let add = |(sum, done): &(LongAdder, Volatile<bool>)| {
            [1, 2].into_iter().for_each(|amount| sum.add(amount));
            done.store(true);
        };
        race((LongAdder::new(), Volatile::new(false)), add, read).1
    });
}
