//! `Monitor<T>`, whose threads are the checker's own and end in thread-local destructors.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use jmm::model::configure;
use jmm::{LockState, Monitor, MonitorGuard, Synced};
use loom_tests::{Data, Model, beside, thread};

use super::actor::TIMEOUT;

type Counter = Monitor<Synced<Data<u8>>>;

fn counter() -> Arc<Counter> {
    Arc::new(Monitor::new(Synced(Data::new(0))))
}

fn bump(guard: &MonitorGuard<Synced<Data<u8>>>) -> u8 {
    guard.set(guard.get() + 1);
    guard.get()
}

/// Two threads count once each. The outcome is the main thread's turn, and the inflations.
fn count_twice(counter: &Arc<Counter>) -> (u8, bool) {
    let other = beside(counter, |counter| bump(&counter.lock()));
    let turn = bump(&counter.lock());
    assert_eq!(turn + other.join().unwrap(), 3);
    assert_eq!((counter.state(), jmm::stats().live_monitors), (LockState::Unlocked, 0));
    (turn, jmm::stats().inflations > 0)
}

const EITHER_ORDER: [(u8, bool); 4] = [(1, false), (1, true), (2, false), (2, true)];

#[test]
fn unlock_happens_before_lock() {
    Model::threads(2).only_step_by_step().expect(EITHER_ORDER, || count_twice(&counter()));
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn biased_unlock_happens_before_lock() {
    Model::threads(2).only_step_by_step().expect(EITHER_ORDER, || {
        configure(|settings| {
            let tuning = &mut settings.tuning;
            (tuning.review_period, tuning.first_reviews, tuning.bias_streak) = (2, 0, 1);
            tuning.gate_stand_in = cfg!(loom);
        });
        let counter = counter();
        (0..2).for_each(|_| drop(counter.lock()));
        assert_eq!(counter.state(), LockState::Biased);
        count_twice(&counter)
    });
}

fn open_gate() {
    configure(|it| (it.tuning.review_period, it.tuning.first_reviews) = (1, 0));
    drop(Monitor::new(()).lock());
    configure(|settings| {
        settings.tuning.review_period = u32::MAX;
        settings.tuning.gate_stand_in = cfg!(loom);
    });
}

/// The word that the outer guard has kept is that of a free lock, while the inner one still holds it.
#[test]
#[cfg_attr(loom, ignore = "long")]
fn guards_through_an_open_gate_may_be_dropped_in_any_order() {
    Model::threads(2).only_step_by_step().expect([2], || {
        let counter = counter();
        open_gate();
        let (outer, inner) = (counter.lock(), counter.lock());
        let other = beside(&counter, |counter| bump(&counter.lock()));
        drop(outer);
        bump(&inner);
        drop(inner);
        other.join().unwrap()
    });
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn guard_through_an_open_gate_outlasts_a_wait() {
    Model::threads(2).only_step_by_step().expect([(2, LockState::Unlocked as u8)], || {
        let counter = counter();
        open_gate();
        let guard = counter.lock();
        let other = beside(&counter, |counter| {
            let guard = counter.lock();
            guard.notify();
            bump(&guard);
        });
        guard.wait().unwrap();
        let turn = bump(&guard);
        drop(guard);
        other.join().unwrap();
        (turn, counter.state() as u8)
    });
}

/// The guard exits by a plain store, unless the word has been fat. Then an inflation makes no visit.
#[test]
#[cfg_attr(loom, ignore = "long")]
fn unlock_through_an_open_gate_loses_no_inflation() {
    for has_been_fat in [false, true] {
        Model::threads(2).only_step_by_step().expect(EITHER_ORDER, move || {
            let counter = counter();
            if has_been_fat {
                drop([(); 16].map(|()| counter.lock()));
            }
            open_gate();
            let before = jmm::stats().inflations;
            (count_twice(&counter).0, jmm::stats().inflations > before)
        });
    }
}

#[test]
fn try_lock_fails_or_sees_the_last_turn() {
    Model::threads(2).expect([None, Some(2)], || {
        let counter = counter();
        let guard = counter.lock();
        let other = beside(&counter, |counter| counter.try_lock().as_ref().map(bump));
        bump(&guard);
        drop(guard);
        other.join().unwrap()
    });
}

#[test]
fn wait_while_sees_the_change() {
    Model::threads(2).expect([(2, 1)], || {
        let counter = counter();
        let guard = counter.lock();
        let other = beside(&counter, |counter| {
            let guard = counter.lock();
            guard.notify();
            bump(&guard);
        });
        guard.wait_while(|count| count.get() == 0).unwrap();
        other.join().unwrap();
        (bump(&guard), jmm::stats().inflations)
    });
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn timed_wait_while_times_out_only_if_nothing_changed() {
    Model::threads(2).expect([(true, 0), (false, 1)], || {
        let counter = counter();
        let guard = counter.lock();
        let other = beside(&counter, |counter| counter.try_lock().as_ref().map(bump));
        let waited = guard.wait_timeout_while(TIMEOUT.unwrap(), |count| count.get() == 0).unwrap();
        other.join().unwrap();
        (waited.timed_out(), guard.get())
    });
}

#[test]
fn interrupt_happens_before_the_wait_fails() {
    Model::threads(2).expect([(1, 0), (1, 1)], || {
        let (counter, me, data) = (counter(), jmm::thread::current(), Arc::new(Data::new(0)));
        let (guard, written) = (counter.lock(), Arc::clone(&data));
        let other = thread::spawn(move || {
            written.set(1);
            me.interrupt();
        });
        guard.wait().unwrap_err();
        let seen = data.get();
        other.join().unwrap();
        (seen, jmm::stats().inflations)
    });
}

#[test]
fn panic_releases_the_lock() {
    Model::threads(2).expect([(2, false), (2, true)], || {
        let counter = counter();
        let guard = counter.lock();
        let other = beside(&counter, |counter| bump(&counter.lock()));
        let unwound = catch_unwind(AssertUnwindSafe(move || {
            bump(&guard);
            resume_unwind(Box::new(()))
        }));
        assert!(unwound.is_err());
        (other.join().unwrap(), jmm::stats().inflations > 0)
    });
}

#[test]
fn sleep_keeps_the_lock() {
    Model::threads(2).expect([false], || {
        let counter = counter();
        let _guard = counter.lock();
        let other = beside(&counter, |counter| counter.try_lock().is_some());
        jmm::thread::sleep(TIMEOUT.unwrap()).unwrap();
        other.join().unwrap()
    });
}

/// The value is not `Sync`, and each thread finds the `RefCell` unborrowed.
#[test]
fn lock_mut_hands_the_value_over_in_a_wait() {
    Model::threads(2).expect([3], || {
        let value = (Data::new(0), std::cell::Cell::new(()));
        let monitor = Arc::new(Monitor::new(RefCell::new(value)));
        let mut guard = monitor.lock_mut();
        let other = beside(&monitor, |monitor| {
            let guard = monitor.lock_mut();
            guard.notify();
            guard.0.set(guard.0.get() + 2);
        });
        guard.0.set(1);
        guard.wait_while(|value| value.0.get() == 1).unwrap();
        let seen = guard.0.get();
        other.join().unwrap();
        seen
    });
}

#[test]
fn try_lock_for_times_out_or_sees_the_last_turn() {
    Model::threads(2).expect([None, Some(2)], || {
        let counter = counter();
        let guard = counter.lock();
        let other = beside(&counter, |counter| {
            counter.try_lock_for(TIMEOUT.unwrap()).unwrap().as_ref().map(bump)
        });
        bump(&guard);
        drop(guard);
        let turn = other.join().unwrap();
        assert_eq!((counter.state(), jmm::stats().live_monitors), (LockState::Unlocked, 0));
        turn
    });
}

/// The outcome is the turn, and whether the interrupt is still pending.
#[test]
#[cfg_attr(loom, ignore = "long")]
fn lock_interruptibly_takes_the_lock_or_the_interrupt() {
    Model::threads(2).expect([(None, false), (Some(2), true)], || {
        let counter = counter();
        let (guard, shared) = (counter.lock(), Arc::clone(&counter));
        let other = jmm::thread::spawn(move || shared.lock_interruptibly().as_ref().ok().map(bump));
        let thread = other.thread().clone();
        bump(&guard);
        drop(guard);
        thread.interrupt();
        let turn = other.join().unwrap();
        assert_eq!((counter.state(), jmm::stats().live_monitors), (LockState::Unlocked, 0));
        (turn, thread.is_interrupted())
    });
}

#[test]
fn uninterruptible_wait_outlasts_an_interrupt_and_keeps_it() {
    Model::threads(2).beyond_loom().expect([(1, true)], || {
        let (monitor, me) =
            (Arc::new(Monitor::new(RefCell::new(Data::new(0)))), jmm::thread::current());
        let mut guard = monitor.lock_mut();
        let other = beside(&monitor, move |monitor| {
            me.interrupt();
            let guard = monitor.lock_mut();
            guard.set(1);
            guard.notify();
        });
        guard.wait_uninterruptibly();
        let seen = (guard.get(), jmm::thread::interrupted());
        other.join().unwrap();
        seen
    });
}
