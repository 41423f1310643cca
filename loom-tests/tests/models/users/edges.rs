//! A call gives no happens-before edge that Java does not promise.
//!
//! In each test only the flag, which orders nothing, puts one thread's part after the other's.

use jmm::raw::{Context, MonitorTable};
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Monitor, Volatile, barrier, thread};
use loom_tests::Data;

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
            loom::thread::yield_now();
        }
        second();
        data.get();
    });
}

const RACE: &str = "Causality violation";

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
                loom::thread::yield_now();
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
                    loom::thread::yield_now();
                }
                data.set(1);
                blocked.unpark();
                done.store_with(true, WriteMode::Opaque);
            });
            while !done.load_with(ReadMode::Opaque) {
                loom::thread::yield_now();
            }
            drop(guard);
        });
    });
}
