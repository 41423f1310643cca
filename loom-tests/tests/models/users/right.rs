//! Right code passes, and its timeouts fire.

use std::cell::Cell;
use std::time::Duration;

use jmm::raw::{Context, Header};
use jmm::{Interrupted, Monitor, Volatile};
use loom_tests::Data;

use super::{Arc, lazy_static, outcomes, spawn, sync, thread};

const HOUR: Duration = Duration::from_secs(3600);

fn increment(counter: &Monitor<Data<u8>>) {
    let count = counter.lock();
    count.set(count.get() + 1);
}

#[test]
fn a_monitor_loses_no_update() {
    let count = || {
        let counter = Arc::new(Monitor::new(Data::new(0)));
        let other = spawn(&counter, increment);
        increment(&counter);
        other.join().unwrap();
        counter.lock().get()
    };
    assert_eq!(outcomes(count), [2]);
}

#[test]
fn the_checkers_own_arc_may_drop_a_monitor_in_either_thread() {
    let count = || {
        let counter = sync::Arc::new(Monitor::new(Data::new(0)));
        let shared = sync::Arc::clone(&counter);
        thread::spawn(move || increment(&shared));
        counter.lock().get()
    };
    assert_eq!(outcomes(count), [0, 1]);
}

#[test]
fn a_lazy_static_monitor_is_new_in_each_execution() {
    lazy_static! {
        static ref COUNTER: Monitor<Data<u8>> = Monitor::new(Data::new(0));
    }
    let count = || {
        increment(&COUNTER);
        let other = thread::spawn(|| increment(&COUNTER));
        other.join().unwrap();
        COUNTER.lock().get()
    };
    assert_eq!(outcomes(count), [2]);
}

#[test]
fn a_waiter_gets_what_the_notifier_left() {
    let receive = || {
        let slot = Arc::new(Monitor::new(Cell::new(None)));
        let sender = spawn(&slot, |slot| {
            let slot = slot.lock();
            slot.set(Some(42));
            slot.notify();
        });
        let guard = slot.lock();
        guard.wait_while(|slot| slot.get().is_none()).unwrap();
        let received = guard.get();
        drop(guard);
        sender.join().unwrap();
        received
    };
    assert_eq!(outcomes(receive), [Some(42)]);
}

#[test]
fn every_timeout_fires_when_nothing_else_can_happen() {
    let time_out = || {
        jmm::thread::sleep(HOUR).unwrap();
        jmm::thread::park_timeout(HOUR);
        let ended = jmm::thread::join_timeout(Context::new().thread(), HOUR).unwrap();
        (ended, Monitor::new(()).lock().wait_timeout(HOUR).unwrap().timed_out())
    };
    assert_eq!(outcomes(time_out), [(false, true)]);
}

#[test]
fn a_timeout_races_with_the_end_of_a_thread() {
    let join = || {
        let worker = jmm::thread::spawn(|| ());
        jmm::thread::join_timeout(worker.thread(), HOUR).unwrap()
    };
    assert_eq!(outcomes(join), [false, true]);
}

#[test]
fn a_join_of_a_thread_that_has_not_started_returns_at_once() {
    assert_eq!(
        outcomes(|| jmm::thread::join(&jmm::thread::Thread::unstarted("new")).is_ok()),
        [true]
    );
}

#[test]
fn a_timeout_races_with_the_notification() {
    let wait = || {
        let monitor = Arc::new(Monitor::new(()));
        let guard = monitor.lock();
        let notifier = spawn(&monitor, |monitor| monitor.lock().notify());
        let timed_out = guard.wait_timeout(HOUR).unwrap().timed_out();
        drop(guard);
        notifier.join().unwrap();
        timed_out
    };
    assert_eq!(outcomes(wait), [false, true]);
}

#[test]
fn a_loop_that_sleeps_between_looks_ends() {
    let poll = || {
        let done = Arc::new(Volatile::new(false));
        let worker = spawn(&done, |done| done.store(true));
        let mut slept = false;
        while !done.load() {
            slept = jmm::thread::sleep(HOUR).is_ok();
        }
        worker.join().unwrap();
        slept
    };
    assert_eq!(outcomes(poll), [false, true]);
}

#[test]
fn an_interrupt_ends_a_wait_in_a_thread_that_jmm_spawned() {
    let interrupt = || {
        let monitor = Monitor::new(());
        let waiter = jmm::thread::spawn(move || monitor.lock().wait());
        waiter.thread().interrupt();
        waiter.join().unwrap() == Err(Interrupted)
    };
    assert_eq!(outcomes(interrupt), [true]);
}

#[test]
fn a_runtimes_header_excludes_too() {
    fn work((header, count): &(Header, Data<u8>)) {
        let cx = Context::new();
        if header.try_enter(&cx) {
            count.set(count.get() + 1);
            header.exit(&cx).unwrap();
        }
    }
    let count = || {
        let object = Arc::new(Default::default());
        let other = spawn(&object, work);
        work(&object);
        other.join().unwrap();
        object.1.get()
    };
    assert_eq!(outcomes(count), [1, 2]);
}

#[test]
fn first_use_may_come_straight_after_a_yield() {
    let count = || {
        thread::yield_now();
        let other = thread::spawn(|| Monitor::new(1).lock().to_owned());
        *Monitor::new(1).lock() + other.join().unwrap()
    };
    assert_eq!(outcomes(count), [2]);
}

#[cfg(loom)]
#[test]
fn exploring_stays_off_where_the_user_has_stopped_it() {
    let look = || {
        loom::stop_exploring();
        let flag = Arc::new(Volatile::new(*Monitor::new(false).lock()));
        assert!(!flag.load());
        // This would panic if jmm had turned it on again.
        loom::explore();
        let other = spawn(&flag, |flag| flag.store(true));
        let seen = flag.load();
        other.join().unwrap();
        seen
    };
    assert_eq!(outcomes(look), [false, true]);
}

/// The interrupt comes before the context is current, and so raises no signal that the enter sleeps on.
#[test]
fn an_interruptible_enter_finds_an_interrupt_from_before_its_context_was_current() {
    let enter = || {
        let (held, cx) = (Monitor::new(()), Context::new());
        let (_guard, interrupted) = (held.lock(), cx.thread().clone());
        let held = &held;
        let lock = move || {
            let _current = cx.make_current().unwrap();
            (held.lock_interruptibly().is_err(), cx.interrupted())
        };
        super::beside(|| interrupted.interrupt(), lock).1
    };
    assert_eq!(outcomes(enter), [(true, false)]);
}

/// The interrupt may come while the thread is asleep in a call that ignores it.
#[test]
fn an_interruptible_enter_finds_an_interrupt_that_a_plain_enter_has_slept_through() {
    let enter = || {
        let (first, second) = (Monitor::new(()), Monitor::new(()));
        let (passing, _kept) = (first.lock(), second.lock());
        jmm::thread::scope(|scope| {
            let other = scope.spawn(|| {
                drop(first.lock());
                second.lock_interruptibly().is_err()
            });
            let sleeper = other.thread().clone();
            scope.spawn(move || sleeper.interrupt());
            drop(passing);
            other.join().unwrap()
        })
    };
    assert_eq!(outcomes(enter), [true]);
}
