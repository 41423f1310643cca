//! `LongAdder`, `DoubleAdder` and `LongAccumulator`.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use jmm::{DoubleAdder, LongAccumulator, LongAdder};

use crate::support::race;

const ADDERS: usize = 4;
const EACH: i64 = 20_000;

/// What two threads drained while others added ones, plus what remains.
fn drained_and_left(add_one: impl Fn() + Sync, drain: impl Fn() -> i64 + Sync) -> i64 {
    let finished = AtomicUsize::new(0);
    let drained = race(ADDERS + 2, |index| {
        let mut drained = 0;
        if index < ADDERS {
            (0..EACH).for_each(|_| add_one());
            finished.fetch_add(1, SeqCst);
        }
        while index >= ADDERS && finished.load(SeqCst) < ADDERS {
            let part = drain();
            assert!(part >= 0, "drained {part}, though nothing was subtracted");
            drained += part;
            std::thread::yield_now();
        }
        drained
    });
    drained.iter().sum::<i64>() + drain()
}

#[test]
fn what_is_drained_plus_what_remains_is_what_was_added() {
    let added = ADDERS as i64 * EACH;
    let long = LongAdder::new();
    assert_eq!(drained_and_left(|| long.add(1), || long.sum_then_reset()), added);
    let double = DoubleAdder::new();
    assert_eq!(drained_and_left(|| double.add(1.0), || double.sum_then_reset() as i64), added);
    let fold = LongAccumulator::new(i64::wrapping_add, 0);
    assert_eq!(drained_and_left(|| fold.accumulate(1), || fold.get_then_reset()), added);
}

#[test]
fn counts_of_threads_that_have_ended_are_kept() {
    let sum = LongAdder::new();
    for round in 1..=3 {
        let all_started = std::sync::Barrier::new(80);
        race(80, |index| {
            sum.add(index as i64);
            all_started.wait();
            // Enough for some of the threads to get cells of their own.
            (0..2000).for_each(|_| sum.add(1));
        });
        assert_eq!(sum.sum(), round * (2000..2080).sum::<i64>());
    }
}

#[test]
fn thread_local_destructors_can_add() {
    static SUM: LongAdder = LongAdder::new();
    struct AddsOnDrop;
    impl Drop for AddsOnDrop {
        fn drop(&mut self) {
            (0..1000).for_each(|_| SUM.add(1));
        }
    }
    thread_local!(static EARLY: AddsOnDrop = const { AddsOnDrop });
    thread_local!(static LATE: AddsOnDrop = const { AddsOnDrop });

    let use_all = || EARLY.with(|_| (SUM.add(1), LATE.with(|_| ())).0);
    let threads: Vec<_> = (0..16).map(|_| std::thread::spawn(use_all)).collect();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    assert_eq!(SUM.sum(), 16 * 2001);
}

#[test]
fn a_long_sum_wraps() {
    let sum = LongAdder::new();
    sum.add(i64::MAX);
    sum.add(1);
    assert_eq!(sum.sum_then_reset(), i64::MIN);
    sum.add(-5);
    assert_eq!(format!("{sum:?}"), "LongAdder(-5)");
}

#[test]
fn a_reset_leaves_no_trace_of_a_huge_or_invalid_double() {
    let sum = DoubleAdder::new();
    for poison in [1e300, f64::INFINITY, f64::NAN] {
        sum.add(poison);
        assert_eq!(sum.sum().is_nan(), poison.is_nan());
        sum.sum_then_reset();
        sum.add(0.5);
        assert_eq!(sum.sum_then_reset(), 0.5);
    }
}

#[test]
fn an_accumulator_starts_again_from_its_identity() {
    let least = LongAccumulator::new(i64::min, i64::MAX);
    race(4, |index| least.accumulate(10 + index as i64));
    assert_eq!(least.get_then_reset(), 10);
    assert_eq!(least.get(), i64::MAX);
    least.accumulate(50);
    assert_eq!(least.get(), 50);
}
