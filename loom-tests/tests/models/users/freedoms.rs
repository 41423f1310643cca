//! The checks that a model can opt into: Java's freedoms, and data races.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use jmm::model::{Timeouts, configure};
use jmm::{Monitor, Volatile, thread};

use super::outcomes;
use super::wrong::assert_reported;

const SECOND: Duration = Duration::from_secs(1);

/// Which of two waiters one `notify` wakes, by the order in which they began to wait.
fn first_woken() -> usize {
    let (monitor, arrived) = (Monitor::new(RefCell::new((0, None))), Monitor::new(Cell::new(0)));
    thread::scope(|scope| {
        let waiter = || {
            let mut state = monitor.lock_mut();
            let place = state.0;
            state.0 += 1;
            let count = arrived.lock();
            count.set(state.0);
            count.notify();
            drop(count);
            state.wait().unwrap();
            state.1.get_or_insert(place);
            state.notify_all();
        };
        scope.spawn(waiter);
        scope.spawn(waiter);
        arrived.lock().wait_while(|count| count.get() < 2).unwrap();
        monitor.lock().notify();
    });
    monitor.into_inner().into_inner().1.unwrap()
}

#[test]
fn notify_picks_the_oldest_waiter_unless_it_may_pick_any() {
    let any = || {
        configure(|settings| settings.notify_any = true);
        first_woken()
    };
    assert_eq!((outcomes(first_woken), outcomes(any)), (vec![0], vec![0, 1]));
}

#[test]
fn a_waiter_that_was_passed_over_can_be_picked_next() {
    let order = || {
        configure(|settings| settings.notify_any = true);
        let (woken, waits) =
            (Monitor::new(RefCell::new(String::new())), Monitor::new(Cell::new(0)));
        let waiter = |name| {
            let mut woken = woken.lock_mut();
            while woken.len() < 2 {
                let waits = waits.lock();
                waits.update(|waits| waits + 1);
                waits.notify();
                drop(waits);
                woken.wait().unwrap();
                woken.push(name);
            }
            woken.notify_all();
        };
        let await_waits = |count| waits.lock().wait_while(|waits| waits.get() < count).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| waiter('A'));
            await_waits(1);
            scope.spawn(|| waiter('B'));
            for count in [2, 3] {
                await_waits(count);
                woken.lock().notify();
            }
        });
        woken.into_inner().into_inner()[..2].to_owned()
    };
    assert_eq!(outcomes(order), ["AA", "AB", "BA", "BB"]);
}

#[test]
fn a_wait_and_a_park_may_return_for_no_reason_and_report_no_timeout() {
    fn ends_unwoken(pause: fn(&Monitor<()>) -> bool) -> bool {
        configure(|settings| (settings.spurious_wakeups, settings.timeouts) = (1, Timeouts::Never));
        let (monitor, is_woken, main) = (Monitor::new(()), Volatile::new(false), thread::current());
        thread::scope(|scope| {
            let _guard = monitor.lock();
            scope.spawn(|| {
                is_woken.store(true);
                main.unpark();
                monitor.lock().notify();
            });
            assert!(!pause(&monitor), "it timed out");
            !is_woken.load()
        })
    }
    let wait = || ends_unwoken(|it| it.lock().wait_timeout(SECOND).unwrap().timed_out());
    let park = || ends_unwoken(|_| (thread::park(), false).1);
    assert_eq!([outcomes(wait), outcomes(park)], [[false, true]; 2]);
}

#[test]
fn a_spurious_wake_up_hides_no_lost_one() {
    assert_reported("deadlock", || {
        configure(|settings| settings.spurious_wakeups = 1);
        Monitor::new(()).lock().wait().unwrap();
    });
}

#[test]
fn a_spurious_wake_up_breaks_an_if_and_not_a_while() {
    fn receive(again: bool) -> bool {
        configure(|settings| settings.spurious_wakeups = 1);
        let ready = Monitor::new(Cell::new(false));
        thread::scope(|scope| {
            let guard = ready.lock();
            scope.spawn(|| {
                let ready = ready.lock();
                ready.set(true);
                ready.notify();
            });
            if again { guard.wait_while(|ready| !ready.get()) } else { guard.wait() }.unwrap();
            guard.get()
        })
    }
    assert_eq!(outcomes(|| receive(false)), [false, true]);
    assert_eq!(outcomes(|| receive(true)), [true]);
}

mod data_races {
    use jmm::volatile::{ReadMode, WriteMode};

    use super::super::wrong::report_of;
    use super::*;

    const WRITE_LINE: u32 = line!() + 7;

    fn pass_message(write: WriteMode, read: ReadMode) -> Option<u8> {
        configure(|settings| settings.data_races = true);
        let (message, flag) = (Volatile::new(0), Volatile::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                message.store_with(42, WriteMode::Plain);
                flag.store_with(true, write);
            });
            flag.load_with(read).then(|| message.load_with(ReadMode::Plain))
        })
    }

    #[test]
    fn a_race_is_reported_with_both_lines() {
        let report = report_of(|| _ = pass_message(WriteMode::Opaque, ReadMode::Opaque));
        assert!(report.starts_with("data race"), "{report}");
        for (kind, line) in [("write", WRITE_LINE), ("read", WRITE_LINE + 3)] {
            assert!(report.contains(&format!("plain {kind} at {}:{line}:", file!())), "{report}");
        }
    }

    #[test]
    fn ordered_accesses_pass() {
        assert_eq!(
            outcomes(|| pass_message(WriteMode::Release, ReadMode::Acquire)),
            [None, Some(42)]
        );
    }

    /// Each of these can allocate on one thread what another then uses.
    #[test]
    fn jmms_own_memory_is_no_race() {
        let use_both = || {
            configure(|settings| settings.data_races = true);
            let (adder, lock) = (jmm::LongAdder::new(), jmm::sync::RwLock::new(1));
            thread::scope(|scope| {
                (0..3).for_each(|_| _ = scope.spawn(|| adder.add(*lock.read())));
            });
            adder.sum()
        };
        assert_eq!(outcomes(use_both), [3]);
    }
}

#[cfg(shuttle)]
#[test]
fn any_weak_exchange_may_be_the_one_that_fails() {
    let has_set = || {
        configure(|settings| settings.weak_cas_failures = 1);
        let state = Volatile::new(0);
        while state.compare_exchange_weak(0, 1).is_err() {}
        state.compare_exchange_weak(1, 2).is_ok()
    };
    assert_eq!(outcomes(has_set), [false, true]);
}
