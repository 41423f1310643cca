//! A deadlock's report names each thread, its line, what it awaits and who holds that.

use std::panic::catch_unwind;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use jmm::Monitor;
use jmm::thread::{self, Builder};

use super::wrong::{assert_reported, report_of};
use super::{Arc, assert_has, model, printed_by};

#[test]
fn a_cycle_names_each_thread_with_both_its_lines() {
    let first = line!();
    let report = report_of(|| {
        let pair = Arc::new([Monitor::new(()), Monitor::new(())]);
        let theirs = Arc::clone(&pair);
        let other = Builder::new().name("line\nbreak").spawn(move || {
            let _outer = theirs[1].lock();
            let _inner = theirs[0].lock();
        });
        let outer = pair[0].lock();
        drop((pair[1].lock(), outer));
        other.unwrap().join().unwrap();
    });
    assert!(report.starts_with("deadlock"), "{report}");
    assert_has(&report, first, r#""main" at @9"#);
    assert_has(&report, first, r#"awaits a monitor that "line\nbreak" has held since @5"#);
    assert_has(&report, first, r#""line\nbreak" at @6"#);
    assert_has(&report, first, r#"awaits a monitor that "main" has held since @8"#);
}

#[test]
fn any_other_deadlock_prints_what_each_thread_awaits() {
    let first = line!();
    let body = || {
        let (outer, inner) = (Monitor::new(()), Monitor::new(()));
        let waiter = Builder::new().name("waiter").spawn(move || {
            let _held = outer.lock();
            inner.lock().wait().unwrap();
        });
        let _parker = Builder::new().name("parker").spawn(|| thread::park());
        waiter.unwrap().join().unwrap();
    };
    let printed = printed_by(|| model(body));
    assert_eq!(printed.matches("deadlock: these threads").count(), 1, "{printed}");
    assert_has(&printed, first, r#""waiter" at @5"#);
    assert_has(&printed, first, "awaits a notification on a monitor that nobody holds");
    assert_has(&printed, first, r#""parker" at @7"#);
    assert_has(&printed, first, r#""main" at @8"#);
    assert_has(&printed, first, r#"awaits the end of "waiter""#);
}

#[test]
fn threads_that_are_left_blocked_are_reported_as_just_that() {
    let report = report_of(|| _ = Builder::new().name("daemon").spawn(|| thread::park()));
    assert!(report.starts_with("the main thread has ended"), "{report}");
    assert!(report.contains(r#""daemon" at"#), "{report}");
}

#[test]
fn a_panic_in_a_spawned_thread_fails_the_test_and_no_more() {
    assert_reported("in the child", || {
        let monitor = Arc::new(Monitor::new(()));
        let theirs = Arc::clone(&monitor);
        let child = thread::spawn(move || {
            let _guard = theirs.lock();
            panic!("in the child");
        });
        drop(monitor.lock());
        child.join().unwrap();
    });
}

#[test]
fn a_panic_beside_a_thread_that_has_not_started_fails_the_test_and_no_more() {
    assert_reported("in the parent", || {
        let monitor = Arc::new(Monitor::new(()));
        let theirs = Arc::clone(&monitor);
        let _child = thread::spawn(move || drop(theirs.lock()));
        let _guard = monitor.lock();
        panic!("in the parent");
    });
}

#[test]
fn a_panic_in_a_scope_fails_the_test_and_no_more() {
    assert_reported("in the scope", || {
        let monitor = Monitor::new(());
        thread::scope(|scope| {
            scope.spawn(|| drop(monitor.lock()));
            let _guard = monitor.lock();
            panic!("in the scope");
        });
    });
}

#[test]
fn a_cycle_may_hold_the_checkers_own_arc() {
    assert_reported("deadlock", || {
        let pair = super::sync::Arc::new([Monitor::new(()), Monitor::new(())]);
        let theirs = super::sync::Arc::clone(&pair);
        let other = thread::spawn(move || drop((theirs[1].lock(), theirs[0].lock())));
        drop((pair[0].lock(), pair[1].lock()));
        other.join().unwrap();
    });
}

#[test]
fn the_mode_cannot_change_once_there_is_a_lock() {
    assert_reported("set `step_by_step` before", || {
        drop(Monitor::new(()).lock());
        jmm::model::configure(|settings| settings.step_by_step = true);
    });
}

/// The scope must not end while the third thread can run, since that borrows from its frame.
#[test]
fn no_thread_outlives_a_scope_that_has_a_cycle() {
    static HAS_ENDED: AtomicBool = AtomicBool::new(false);
    static RAN_LATE: AtomicBool = AtomicBool::new(false);
    assert_reported("deadlock", || {
        let (a, b) = (Monitor::new(()), Monitor::new(()));
        let ended = catch_unwind(|| {
            thread::scope(|scope| {
                scope.spawn(|| drop((b.lock(), a.lock())));
                scope.spawn(|| {
                    (0..8).for_each(|_| thread::yield_now());
                    RAN_LATE.fetch_or(HAS_ENDED.load(Relaxed), Relaxed);
                });
                let _outer = a.lock();
                thread::yield_now();
                drop(b.lock());
            });
        });
        HAS_ENDED.store(ended.is_err(), Relaxed);
    });
    assert!(!RAN_LATE.load(Relaxed));
}
