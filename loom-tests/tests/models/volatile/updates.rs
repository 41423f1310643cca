//! Updates that are more than one instruction, or that sit behind another type.

use std::sync::Arc;

use jmm::{PaddedCounter, Volatile};
use loom_tests::{Data, Model, beside, race};

#[test]
fn float_additions_are_not_lost_though_an_exchange_fails_spuriously() {
    Model::threads(2).expect([[0, 1, 3], [2, 0, 3]], || {
        jmm::model::configure(|settings| settings.weak_cas_failures = 1);
        let sum = Arc::new(Volatile::new(0.0_f64));
        let other = beside(&sum, |sum| sum.fetch_add(2.0));
        [sum.fetch_add(1.0), other.join().unwrap(), sum.load()].map(|value| value as u8)
    });
}

#[test]
fn a_float_addition_happens_before_the_next() {
    Model::threads(2).expect([None, Some(42)], || {
        let first = |(data, sum): &(Data<u8>, Volatile<f32>)| {
            data.set(42);
            sum.fetch_add(1.0);
        };
        race(Default::default(), first, |(data, sum)| {
            (sum.fetch_add(2.0) > 0.0).then(|| data.get())
        })
        .1
    });
}

#[test]
fn only_one_update_takes_the_last_permit_and_the_other_sees_its_work() {
    fn take((permits, work): &(Volatile<u8>, [Data<u8>; 2]), mine: usize) -> Option<u8> {
        work[mine].set(42);
        permits.fetch_update(|left| left.checked_sub(1)).is_err().then(|| work[1 - mine].get())
    }
    Model::threads(2).expect([(None, Some(42)), (Some(42), None)], || {
        let shared = (Volatile::new(1), Default::default());
        race(shared, |shared| take(shared, 0), |shared| take(shared, 1))
    });
}

#[test]
fn a_racing_maximum_and_subtraction_take_effect_in_some_order() {
    Model::threads(2).expect([[0, 5, 4], [-1, 0, 5]], || {
        let cell = Arc::new(Volatile::new(0_i8));
        let other = beside(&cell, |cell| cell.fetch_sub(1));
        [cell.fetch_max(5), other.join().unwrap(), cell.load()]
    });
}

#[test]
fn a_padded_counter_loses_no_update() {
    Model::threads(3).expect([7], || {
        let counter = Arc::new(PaddedCounter::new(0));
        let others =
            [2, 4].map(|amount| beside(&counter, move |counter| counter.fetch_add(amount)));
        counter.fetch_add(1);
        others.into_iter().for_each(|other| _ = other.join().unwrap());
        counter.load()
    });
}

#[test]
fn whoever_counts_a_padded_counter_down_last_sees_all_the_work() {
    fn finish((left, work): &(PaddedCounter, [Data<u8>; 2]), mine: usize) -> Option<u8> {
        work[mine].set(21);
        (left.fetch_add(-1) == 1).then(|| work[0].get() + work[1].get())
    }
    Model::threads(2).expect([(None, Some(42)), (Some(42), None)], || {
        let shared = (PaddedCounter::new(2), Default::default());
        race(shared, |shared| finish(shared, 0), |shared| finish(shared, 1))
    });
}
