//! `Monitor::lock_mut`: the exclusive borrow, and how a wait gives it up.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jmm::thread::{self, State};
use jmm::{Interrupted, Monitor};

use crate::every_lock::BRIEF;
use crate::support::until_state;

fn panics<T>(body: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(body)).is_err()
}

#[test]
fn jobs_that_are_only_send_can_be_waited_for() {
    type Job = Box<dyn FnOnce() -> u32 + Send>;
    let queue = Arc::new(Monitor::new(RefCell::new(VecDeque::<Job>::new())));
    let shared = queue.clone();
    let worker = thread::spawn(move || {
        let mut jobs = shared.lock_mut();
        jobs.wait_while(|jobs| jobs.len() < 2).unwrap();
        jobs.wait_timeout_while(Duration::MAX, |jobs| jobs.len() < 4).unwrap();
        jobs.drain(..).map(|job| job()).collect::<Vec<_>>()
    });
    let states = [State::Waiting, State::Waiting, State::TimedWaiting, State::TimedWaiting];
    for (number, state) in (0..).zip(states) {
        until_state(worker.thread(), state);
        let mut jobs = queue.lock_mut();
        jobs.push_back(Box::new(move || number));
        jobs.notify();
    }
    assert_eq!(worker.join().unwrap(), [0, 1, 2, 3]);
}

#[test]
fn second_borrow_panics_and_releases_only_its_own_level() {
    let monitor = Monitor::new(RefCell::new(1));
    let mut first = monitor.lock_mut();
    assert!(panics(|| monitor.lock_mut()) && monitor.is_held());
    *first += 1;
    assert_eq!(format!("{first} {first:?}"), "2 2");
    drop(first);
    assert!(!monitor.is_held());

    let outer = monitor.lock();
    let shared = outer.borrow();
    assert!(panics(|| monitor.lock_mut()));
    drop(shared);
    drop(outer);
    assert!(!monitor.is_held());
}

#[test]
fn wait_releases_outer_levels_and_takes_them_again() {
    static READY: Monitor<RefCell<bool>> = Monitor::new(RefCell::new(false));
    let (outer, mut ready) = (READY.lock(), READY.lock_mut());
    thread::spawn(|| {
        let mut ready = READY.lock_mut();
        *ready = true;
        ready.notify_all();
    });
    ready.wait().unwrap();
    assert!(outer.try_borrow().is_err());
    drop(ready);
    assert!(READY.is_held() && *outer.borrow());
}

#[test]
fn borrow_is_back_after_a_timeout_an_interrupt_and_a_panicking_condition() {
    let monitor: &Monitor<RefCell<[u8]>> = &Monitor::new(RefCell::new([0]));
    let (mut bytes, start) = (monitor.lock_mut(), Instant::now());
    assert!(bytes.wait_timeout(BRIEF).unwrap().timed_out());
    assert!(bytes.wait_timeout_while(BRIEF, |_| true).unwrap().timed_out());
    assert!(start.elapsed() >= 2 * BRIEF);
    bytes[0] += 1;
    thread::current().interrupt();
    assert_eq!(bytes.wait_while(|_| true), Err(Interrupted));
    bytes[0] += 1;
    assert!(panics(|| bytes.wait_while(|bytes| bytes[1] == 0)));
    assert_eq!(*bytes, [2]);
}

#[test]
fn guard_that_cannot_borrow_after_a_wait_keeps_the_lock_and_refuses_all_else() {
    static VALUE: Monitor<RefCell<Cell<u8>>> = Monitor::new(RefCell::new(Cell::new(0)));
    let mut guard = VALUE.lock_mut();
    thread::spawn(|| {
        let guard = VALUE.lock();
        std::mem::forget(guard.borrow());
        guard.notify();
    });
    assert!(panics(|| guard.wait()) && VALUE.is_held());
    assert!(panics(|| guard.get()) && panics(|| *guard.get_mut()));

    // A wait now would share this `&Cell` with the next thread to lock.
    let outer = VALUE.lock();
    let shared = outer.borrow();
    thread::current().interrupt();
    assert!(panics(|| guard.wait()));
    assert!(thread::interrupted(), "the wait began, and took the interrupt");
    drop(shared);
    drop((outer, guard));
    assert!(!VALUE.is_held());
}
