//! Loops that yield or sleep. One that counts its rounds is followed to its end, one that waits for
//! another thread passes, and one that can never end is a livelock.

use std::time::Duration;

use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Monitor, Volatile, thread};
use loom_tests::Data;

use super::wrong::{assert_reported, report_of};
use super::{assert_has, beside, model, outcomes};

fn nap() {
    thread::sleep(Duration::from_millis(1)).unwrap();
}

/// Looks `rounds` times, and then parks with no further look.
fn spin_then_park(rounds: u32, pause: fn()) {
    let (ready, waiting, main) = (Volatile::new(false), Volatile::new(false), thread::current());
    thread::scope(|scope| {
        scope.spawn(|| {
            ready.store(true);
            if waiting.load() {
                main.unpark();
            }
        });
        for _ in 0..rounds {
            if ready.load() {
                return;
            }
            pause();
        }
        waiting.store(true);
        thread::park();
    });
}

#[test]
fn a_wake_up_that_is_lost_after_any_number_of_rounds_is_found() {
    assert_reported("deadlock", || spin_then_park(1, thread::yield_now));
    assert_reported("deadlock", || spin_then_park(2, thread::yield_now));
    assert_reported("deadlock", || spin_then_park(100, thread::yield_now));
    assert_reported("deadlock", || spin_then_park(5, nap));
    assert_reported("deadlock", || spin_then_park(100, nap));
}

#[test]
fn a_yield_hides_no_stale_read() {
    let read = || {
        let (data, flag) = (Volatile::new(0), Volatile::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                data.store_with(42, WriteMode::Opaque);
                flag.store_with(true, WriteMode::Opaque);
            });
            _ = data.load_with(ReadMode::Opaque);
            thread::yield_now();
            flag.load_with(ReadMode::Opaque).then(|| data.load_with(ReadMode::Opaque))
        })
    };
    assert_eq!(outcomes(read), [None, Some(0), Some(42)]);
}

#[cfg(shuttle)]
#[test]
fn a_loop_can_give_up_on_a_value_that_stays_stale() {
    let has_seen = || {
        let (data, flag) = (Volatile::new(false), Volatile::new(false));
        let look = |_| data.load_with(ReadMode::Opaque) || (thread::yield_now(), false).1;
        let write = || [&data, &flag].map(|it| it.store_with(true, WriteMode::Opaque));
        beside(|| flag.load_with(ReadMode::Opaque).then(|| (0..100).any(look)), write).0
    };
    assert_eq!(outcomes(has_seen), [None, Some(false), Some(true)]);
}

/// The read that follows the news is a repeat, but the loop does not count its rounds.
#[test]
fn a_wait_on_two_variables_costs_few_executions() {
    let executions = jmm::model::check(|| {
        let (put, taken) = (Volatile::new(0), Volatile::new(0));
        let take = || {
            while put.load() == taken.load() {
                thread::yield_now();
            }
        };
        beside(take, || put.store(1));
    });
    assert!(executions < 20, "{executions} executions");
}

fn two_wait_for_one_flag(pause: fn()) -> u8 {
    let (data, flag) = (Data::new(0), Volatile::new(false));
    let wait = || {
        while !flag.load() {
            pause();
        }
        data.get()
    };
    thread::scope(|scope| {
        let waiters = [scope.spawn(wait), scope.spawn(wait)];
        data.set(21);
        flag.store(true);
        waiters.map(|waiter| waiter.join().unwrap()).iter().sum()
    })
}

#[test]
fn two_threads_may_yield_or_sleep_until_one_flag_is_set() {
    assert_eq!(outcomes(|| two_wait_for_one_flag(thread::yield_now)), [42]);
    assert_eq!(outcomes(|| two_wait_for_one_flag(nap)), [42]);
}

#[test]
fn a_spin_lock_with_three_threads_passes() {
    let count = || {
        let (is_locked, count) = (Volatile::new(false), Data::new(0));
        let add = || {
            while is_locked.compare_exchange(false, true).is_err() {
                thread::yield_now();
            }
            count.set(count.get() + 1);
            is_locked.store_with(false, WriteMode::Release);
        };
        thread::scope(|scope| {
            scope.spawn(add);
            scope.spawn(add);
            add();
        });
        count.get()
    };
    assert_eq!(outcomes(count), [3]);
}

/// One producer and one consumer, with room for one item.
fn ring_buffer(items: u8) {
    let (slot, put, taken) = (Data::new(0), Volatile::new(0), Volatile::new(0));
    let await_count = |count: &Volatile<u8>, wanted| {
        while count.load_with(ReadMode::Acquire) != wanted {
            thread::yield_now();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            for item in 0..items {
                await_count(&taken, item);
                slot.set(item);
                put.store_with(item + 1, WriteMode::Release);
            }
        });
        for item in 0..items {
            await_count(&put, item + 1);
            assert_eq!(slot.get(), item);
            taken.store_with(item + 1, WriteMode::Release);
        }
    });
}

#[test]
fn a_ring_buffer_passes() {
    model(|| ring_buffer(2));
}

#[cfg(loom)]
#[test]
fn a_ring_buffer_passes_with_a_preemption_bound() {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(|| ring_buffer(3));
}

#[test]
fn a_loop_that_can_never_end_is_a_livelock_at_its_line() {
    let first = line!();
    let report = report_of(|| {
        let flag = Volatile::new(false);
        while !flag.load() {
            thread::yield_now();
        }
    });
    assert_has(&report, first, r#"livelock: "main" never leaves its loop at @4"#);
}

#[test]
fn an_endless_loop_of_waits_is_a_livelock() {
    assert_reported("livelock", || {
        let monitor = Monitor::new(());
        let guard = monitor.lock();
        loop {
            guard.wait_timeout(Duration::from_secs(1)).unwrap();
        }
    });
}

#[test]
fn a_loop_that_polls_under_a_lock_passes() {
    let poll = || {
        let done = Monitor::new(std::cell::Cell::new(false));
        thread::scope(|scope| {
            scope.spawn(|| done.lock().set(true));
            while !done.lock().get() {
                jmm::hint::spin_loop();
            }
        });
    };
    assert_eq!(outcomes(poll), [()]);
}
