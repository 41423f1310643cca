//! A call gives the happens-before edges that Java promises, and no other.
//!
//! In `race_across` only the flag, which orders nothing, puts one thread's part after the other's.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use jmm::raw::{Context, MonitorTable};
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Monitor, Volatile, barrier, thread};
use loom_tests::Data;

use super::Finally;
use super::wrong::assert_reported;

fn race_across(first: impl FnOnce() + Send, second: impl FnOnce()) {
    let (data, done) = (Data::new(0), Volatile::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            data.set(1);
            first();
            done.store_with(true, WriteMode::Opaque);
        });
        while !done.load_with(ReadMode::Opaque) {
            thread::yield_now();
        }
        second();
        data.get();
    });
}

const RACE: &str = "data race";

#[test]
fn first_use_and_growing_pools_order_nothing() {
    fn make_many() {
        let _contexts: Vec<_> = (0..10).map(|_| Context::new()).collect();
        drop(Monitor::new(()).lock());
    }
    assert_reported(RACE, || race_across(make_many, make_many));
}

#[test]
fn two_keys_of_one_table_order_nothing() {
    assert_reported(RACE, || {
        let table = MonitorTable::new();
        let lock = |key| {
            let cx = Context::new();
            table.enter(key, &cx);
            table.exit(key, &cx).unwrap();
        };
        race_across(|| lock(1), || lock(2));
    });
}

#[test]
fn a_try_lock_that_fails_orders_nothing() {
    assert_reported(RACE, || {
        let monitor = Monitor::new(());
        race_across(|| std::mem::forget(monitor.lock()), || assert!(monitor.try_lock().is_none()));
    });
}

#[test]
fn two_full_barriers_order_nothing() {
    assert_reported(RACE, || {
        let (data, order) = (Data::new(0), std::sync::atomic::AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                data.set(1);
                barrier::full();
                order.store(true, std::sync::atomic::Ordering::Relaxed);
            });
            while !order.load(std::sync::atomic::Ordering::Relaxed) {
                thread::yield_now();
            }
            barrier::full();
            data.get();
        });
    });
}

#[test]
fn an_unpark_does_not_reach_a_thread_that_awaits_a_lock() {
    assert_reported(RACE, || {
        let (monitor, data, done) = (Monitor::new(()), Data::new(0), Volatile::new(false));
        thread::scope(|scope| {
            let guard = monitor.lock();
            let blocked = scope.spawn(|| drop((monitor.lock(), data.get()))).thread().clone();
            let (data, done) = (&data, &done);
            scope.spawn(move || {
                while blocked.state() != thread::State::Blocked {
                    thread::yield_now();
                }
                data.set(1);
                blocked.unpark();
                done.store_with(true, WriteMode::Opaque);
            });
            while !done.load_with(ReadMode::Opaque) {
                thread::yield_now();
            }
            drop(guard);
        });
    });
}

#[test]
fn two_keys_with_one_hash_order_nothing() {
    #[derive(Clone, PartialEq, Eq)]
    struct Key(u8);
    impl std::hash::Hash for Key {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }
    assert_reported(RACE, || {
        let table = MonitorTable::new();
        let lock = |key| {
            let cx = Context::new();
            table.enter(Key(key), &cx);
            table.exit(Key(key), &cx).unwrap();
        };
        race_across(|| lock(1), || lock(2));
    });
}

#[test]
fn a_lock_keeps_its_edge_while_a_thread_unwinds() {
    let total = || {
        let count = Monitor::new(Data::new(0));
        let add = || {
            let count = count.lock();
            count.set(count.get() + 1);
        };
        thread::scope(|scope| {
            scope.spawn(add);
            let throw = || {
                let _finally = Finally(add);
                resume_unwind(Box::new(()));
            };
            _ = catch_unwind(AssertUnwindSafe(throw));
        });
        count.lock().get()
    };
    assert_eq!(super::outcomes(total), [2]);
}
