//! What `Monitor<T>` adds to a header: data, guards and conditions.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jmm::thread::{self, State};
use jmm::{Interrupted, Monitor, Synced};

use crate::every_lock::{Actor, BRIEF, on_monitors};
use crate::support::until_state;

#[test]
fn panic_releases_each_guard_and_poisons_nothing() {
    on_monitors(|lock, owner| {
        let Actor::Typed(monitor, guards) = owner else { unreachable!() };
        let outer = guards.pop();
        let panicked = catch_unwind(AssertUnwindSafe(|| {
            let _guards = (outer, monitor.lock());
            resume_unwind(Box::new(()));
        }));
        assert!(panicked.is_err() && !monitor.is_held() && lock.is_free());
    });
}

#[test]
fn guards_may_be_dropped_in_any_order() {
    let (a, b) = (Monitor::new(()), Monitor::new(()));
    let (outer, other, inner) = (a.lock(), b.lock(), a.lock());
    drop(outer);
    assert!(a.is_held() && b.is_held());
    drop(inner);
    assert!(!a.is_held() && b.is_held());
    drop(other);
    assert!(!b.is_held());
}

#[test]
fn wait_keeps_the_threads_other_monitors() {
    static KEPT: Monitor<()> = Monitor::new(());
    let waiter = thread::spawn(|| {
        let _kept = KEPT.lock();
        Monitor::new(()).lock().wait()
    });
    until_state(waiter.thread(), State::Waiting);
    assert!(KEPT.try_lock().is_none());
    waiter.thread().interrupt();
    assert_eq!(waiter.join().unwrap(), Err(Interrupted));
}

#[test]
fn monitor_adds_eight_bytes_and_gives_its_value_back() {
    assert_eq!((size_of::<Monitor<()>>(), size_of::<Monitor<u64>>()), (8, 16));
    let mut monitor = Monitor::from(vec![1]);
    monitor.get_mut().push(2);
    assert_eq!(*monitor.lock(), [1, 2]);
    assert_eq!(monitor.into_inner(), [1, 2]);
    assert_eq!(Monitor::<u8>::default().into_inner(), 0);
}

#[test]
fn monitor_may_hold_an_unsized_value() {
    let monitor: Arc<Monitor<[Cell<u8>]>> = Arc::new(Monitor::new([Cell::new(1), Cell::new(2)]));
    monitor.lock().wait_while(|cells| cells.len() != 2).unwrap();
    assert_eq!(monitor.lock()[1].get(), 2);
}

#[test]
fn debug_shows_the_value_unless_another_thread_holds_it() {
    let monitor = Monitor::new(7);
    let guard = monitor.lock();
    assert_eq!(format!("{monitor:?} {guard:?} {guard}"), "Monitor { value: 7, .. } 7 7");
    let from_outside = std::thread::scope(|scope| scope.spawn(|| format!("{monitor:?}")).join());
    assert_eq!(from_outside.unwrap(), "Monitor { value: <locked>, .. }");
}

#[test]
fn monitor_has_an_id_while_it_is_fat() {
    let monitor = Monitor::new(());
    let guard = monitor.lock();
    assert_eq!(monitor.monitor_id(), None);
    guard.wait_timeout(Duration::from_nanos(1)).unwrap();
    assert!(monitor.monitor_id().is_some());
}

#[test]
fn wait_while_goes_on_through_notifications_until_the_condition_ends() {
    static COUNT: Monitor<Cell<u32>> = Monitor::new(Cell::new(0));
    let waiter = thread::spawn(|| {
        let count = COUNT.lock();
        count.wait_while(|count| count.get() < 2).unwrap();
        let outcome = count.wait_timeout_while(Duration::MAX, |count| count.get() < 4).unwrap();
        (count.get(), outcome.timed_out())
    });
    for state in [State::Waiting, State::Waiting, State::TimedWaiting, State::TimedWaiting] {
        until_state(waiter.thread(), state);
        let count = COUNT.lock();
        count.set(count.get() + 1);
        count.notify();
    }
    assert_eq!(waiter.join().unwrap(), (4, false));
}

#[test]
fn wait_while_fails_on_an_interrupt_only_if_it_has_to_wait() {
    let monitor = Monitor::new(());
    thread::current().interrupt();
    assert_eq!(monitor.lock().wait_while(|()| false), Ok(()));
    assert_eq!(monitor.lock().wait_while(|()| true), Err(Interrupted));
}

#[test]
fn wait_timeout_while_times_out_only_if_the_condition_still_holds() {
    let (monitor, start) = (Monitor::new(Cell::new(true)), Instant::now());
    let guard = monitor.lock();
    assert!(guard.wait_timeout_while(BRIEF, Cell::get).unwrap().timed_out());
    assert!(start.elapsed() >= BRIEF);
    assert!(!guard.wait_timeout_while(Duration::ZERO, Cell::take).unwrap().timed_out());
}

#[test]
fn panic_in_a_condition_leaves_the_lock_held() {
    let monitor = Monitor::new(());
    let guard = monitor.lock();
    let wait = AssertUnwindSafe(|| guard.wait_while(|()| resume_unwind(Box::new(()))));
    assert!(catch_unwind(wait).is_err() && monitor.is_held());
}

#[test]
fn bounded_buffer_of_an_ordinary_struct_delivers_everything_in_order() {
    struct Buffer {
        items: RefCell<VecDeque<u32>>,
        capacity: Synced<usize>,
    }
    jmm::wait_safe!(Buffer { items, capacity });

    let mut buffer = Buffer { items: RefCell::default(), capacity: Synced(0) };
    *buffer.capacity = 2;
    let buffer = Arc::new(Monitor::new(buffer));
    let producers = buffer.clone();
    thread::spawn(move || {
        for item in 0..100 {
            let buffer = producers.lock();
            buffer.wait_while(|it| it.items.borrow().len() == *it.capacity).unwrap();
            buffer.items.borrow_mut().push_back(item);
            buffer.notify();
        }
    });
    for item in 0..100 {
        let buffer = buffer.lock();
        buffer.wait_while(|it| it.items.borrow().is_empty()).unwrap();
        assert_eq!(buffer.items.borrow_mut().pop_front(), Some(item));
        buffer.notify();
    }
}

#[test]
fn try_lock_for_times_out_or_gets_the_lock_when_it_is_released() {
    let monitor = Monitor::new(());
    let try_for = |timeout| monitor.try_lock_for(timeout).unwrap().is_some();
    let guard = monitor.lock();
    assert!(try_for(Duration::ZERO), "it is reentrant");
    thread::scope(|scope| {
        let start = Instant::now();
        assert!(!scope.spawn(|| try_for(Duration::ZERO) || try_for(BRIEF)).join().unwrap());
        assert!(start.elapsed() >= BRIEF);
        let patient = scope.spawn(|| try_for(Duration::MAX));
        until_state(patient.thread(), State::Blocked);
        drop(guard);
        assert!(patient.join().unwrap());
    });
    assert_eq!(monitor.state(), jmm::LockState::Unlocked);
}

#[test]
fn interrupt_fails_an_interruptible_lock_and_clears_the_flag() {
    let monitor = Monitor::new(());
    for timed in [false, true] {
        let fails = || {
            let error = match timed {
                true => monitor.try_lock_for(Duration::MAX).err(),
                false => monitor.lock_interruptibly().err(),
            };
            error == Some(Interrupted) && !thread::interrupted() && !monitor.is_held()
        };
        thread::current().interrupt();
        assert!(fails(), "a pending interrupt counts even if the lock is free");
        let _guard = monitor.lock_interruptibly().unwrap();
        thread::scope(|scope| {
            let queued = scope.spawn(fails);
            until_state(queued.thread(), State::Blocked);
            queued.thread().interrupt();
            assert!(queued.join().unwrap());
        });
    }
}

#[test]
fn uninterruptible_wait_ends_only_by_a_notification_and_keeps_the_flag() {
    let waits: [fn(&Monitor<RefCell<bool>>); 2] = [
        |monitor| monitor.lock().wait_uninterruptibly(),
        |monitor| monitor.lock_mut().wait_uninterruptibly(),
    ];
    for wait in waits {
        let notified = Monitor::new(RefCell::new(false));
        thread::scope(|scope| {
            let waiter = scope.spawn(|| {
                thread::current().interrupt();
                wait(&notified);
                (*notified.lock_mut(), thread::interrupted())
            });
            until_state(waiter.thread(), State::Waiting);
            waiter.thread().interrupt();
            assert_eq!(thread::join_timeout(waiter.thread(), BRIEF), Ok(false));
            let mut guard = notified.lock_mut();
            *guard = true;
            guard.notify();
            drop(guard);
            assert_eq!(waiter.join().unwrap(), (true, true));
        });
    }
}
