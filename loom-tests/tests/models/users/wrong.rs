//! Wrong code fails its own test with the checker's message, and leaves the process fit for the next.

use std::cell::Cell;
use std::panic::catch_unwind;
use std::time::Duration;

use jmm::{Monitor, Volatile};

use super::{Arc, model, outcomes, spawn};

#[track_caller]
pub(super) fn assert_reported(expected: &str, body: fn()) {
    let report = report_of(body);
    assert!(report.contains(expected), "the report was: {report}");
}

/// The message with which `body` fails.
#[track_caller]
pub(super) fn report_of(body: fn()) -> String {
    let panic = catch_unwind(|| model(body)).expect_err("the checker found nothing");
    let text = panic.downcast_ref::<&str>().copied();
    let message = text.or(panic.downcast_ref::<String>().map(String::as_str)).unwrap();
    assert!(!std::thread::panicking(), "a thread was left unwinding");
    let wait_alone = || Monitor::new(()).lock().wait_timeout(Duration::ZERO).unwrap().timed_out();
    assert_eq!(outcomes(wait_alone), [true]);
    message.to_owned()
}

/// shuttle detects no races.
#[cfg(loom)]
#[test]
fn a_race_under_two_different_monitors_is_reported() {
    assert_reported("Causality violation", || {
        let shared = Arc::new((loom_tests::Data::new(0), Monitor::new(()), Monitor::new(())));
        let other = spawn(&shared, |(data, _, monitor)| {
            let _guard = monitor.lock();
            data.set(1);
        });
        let guard = shared.1.lock();
        shared.0.set(2);
        drop(guard);
        other.join().unwrap();
    });
}

#[test]
fn an_update_that_a_volatile_loses_is_reported() {
    fn increment(count: &Volatile<u8>) {
        count.store(count.load() + 1);
    }
    assert_reported("an update was lost", || {
        let count = Arc::new(Volatile::new(0));
        let other = spawn(&count, increment);
        increment(&count);
        other.join().unwrap();
        assert!(count.load() == 2, "an update was lost");
    });
}

#[test]
fn a_wake_up_that_the_main_thread_loses_is_reported() {
    assert_reported("deadlock", || {
        let monitor = Arc::new(Monitor::new(()));
        let notifier = spawn(&monitor, |monitor| monitor.lock().notify());
        monitor.lock().wait().unwrap();
        notifier.join().unwrap();
    });
}

#[test]
fn a_wake_up_that_a_spawned_thread_loses_is_reported() {
    assert_reported("deadlock", || {
        let monitor = Arc::new(Monitor::new(()));
        let waiter = spawn(&monitor, |monitor| monitor.lock().wait().unwrap());
        monitor.lock().notify();
        waiter.join().unwrap();
    });
}

#[test]
fn a_wait_that_nobody_notifies_is_reported() {
    assert_reported("deadlock", || Arc::new(Monitor::new(())).lock().wait().unwrap());
}

#[test]
fn locking_in_opposite_orders_is_reported() {
    assert_reported("deadlock", || {
        let pair = Arc::new([Monitor::new(()), Monitor::new(())]);
        let other = spawn(&pair, |[a, b]| drop((b.lock(), a.lock())));
        drop((pair[0].lock(), pair[1].lock()));
        other.join().unwrap();
    });
}

#[test]
fn an_assertion_that_fails_while_another_thread_waits_is_reported() {
    assert_reported("somebody waits", || {
        let monitor = Arc::new(Monitor::new(Cell::new(false)));
        let waiter = spawn(&monitor, |monitor| {
            let waits = monitor.lock();
            waits.set(true);
            waits.wait_timeout(Duration::MAX).unwrap();
            waits.set(false);
        });
        let waits = monitor.lock();
        assert!(!waits.get(), "somebody waits");
        drop(waits);
        waiter.join().unwrap();
    });
}
