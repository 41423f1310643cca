//! The model's clock, and when timeouts fire.

use std::cell::Cell;
use std::time::Duration;

use jmm::model::{Timeouts, configure};
use jmm::time::Instant;
use jmm::{Monitor, Volatile, thread};

use super::wrong::assert_reported;
use super::{Arc, beside, outcomes, spawn};

const SECOND: Duration = Duration::from_secs(1);

fn set(timeouts: Timeouts) {
    configure(|settings| settings.timeouts = timeouts);
}

/// Java's usual loop, for 30 s, against a notifier that first does `work`. Returns whether it was
/// notified, and the seconds that passed.
fn wait_for_notifier(work: fn()) -> (bool, u64) {
    let (ready, start) = (Monitor::new(Cell::new(false)), Instant::now());
    thread::scope(|scope| {
        let guard = ready.lock();
        scope.spawn(|| {
            work();
            let ready = ready.lock();
            ready.set(true);
            ready.notify();
        });
        let deadline = start + 30 * SECOND;
        while !guard.get() {
            let remaining = deadline - Instant::now();
            if remaining.is_zero() {
                break;
            }
            guard.wait_timeout(remaining).unwrap();
        }
        (guard.get(), start.elapsed().as_secs())
    })
}

fn thirty_steps() {
    let count = Volatile::new(0);
    (0..30).for_each(|_| _ = count.fetch_add(1));
}

#[test]
fn a_loop_that_waits_for_a_deadline_ends_and_only_a_timeout_moves_the_clock() {
    assert_eq!(outcomes(|| wait_for_notifier(|| ())), [(false, 30), (true, 0), (true, 30)]);
}

#[cfg(shuttle)]
#[test]
fn under_shuttle_a_timeout_and_a_slow_notifier_each_win_often() {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    static WINS: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];
    super::sample(|| {
        _ = WINS[usize::from(wait_for_notifier(thirty_steps).0)].fetch_add(1, Relaxed)
    });
    let wins = WINS.each_ref().map(|wins| wins.load(Relaxed));
    assert!(4 * wins[0].min(wins[1]) > wins[0] + wins[1], "{wins:?}");
}

#[cfg(shuttle)]
#[test]
fn shuttles_exhaustive_scheduler_needs_no_random_numbers() {
    shuttle::check_dfs(|| _ = wait_for_notifier(|| ()), None);
}

#[test]
fn when_idle_a_timeout_waits_for_every_thread_that_can_run() {
    let wait = || {
        set(Timeouts::WhenIdle);
        wait_for_notifier(thirty_steps)
    };
    assert_eq!(outcomes(wait), [(true, 0)]);
}

#[test]
fn when_idle_the_earliest_deadline_comes_first() {
    let shorter = || {
        set(Timeouts::WhenIdle);
        wait_for_notifier(|| thread::sleep(10 * SECOND).unwrap())
    };
    let longer = || {
        set(Timeouts::WhenIdle);
        wait_for_notifier(|| thread::sleep(60 * SECOND).unwrap()).0
    };
    assert_eq!((outcomes(shorter), outcomes(longer)), (vec![(true, 10)], vec![false]));
}

#[cfg(shuttle)]
#[test]
fn when_idle_threads_with_one_deadline_race() {
    let last = || {
        set(Timeouts::WhenIdle);
        let last = Monitor::new(Cell::new(0));
        let arrive = |me| (thread::sleep(SECOND).unwrap(), last.lock().set(me));
        beside(|| arrive(1), || arrive(2));
        last.into_inner().get()
    };
    assert_eq!(outcomes(last), [1, 2]);
}

#[test]
fn when_idle_a_sleeper_sees_a_volatile_write_that_came_long_before() {
    let seen = || {
        set(Timeouts::WhenIdle);
        let flag = Volatile::new(false);
        let look = || (thread::sleep(SECOND).unwrap(), flag.load()).1;
        beside(look, || flag.store(true)).0
    };
    assert_eq!(outcomes(seen), [true]);
}

#[test]
fn with_no_timeouts_a_missing_notification_is_a_deadlock() {
    assert_reported("deadlock", || {
        set(Timeouts::Never);
        Monitor::new(()).lock().wait_timeout(SECOND).unwrap();
    });
}

#[test]
fn with_no_timeouts_a_sleep_and_a_zero_timeout_still_end() {
    let pause = || {
        set(Timeouts::Never);
        let start = Instant::now();
        thread::sleep(SECOND).unwrap();
        let outcome = Monitor::new(()).lock().wait_timeout(Duration::ZERO).unwrap();
        (outcome.timed_out(), start.elapsed())
    };
    assert_eq!(outcomes(pause), [(true, SECOND)]);
}

#[test]
fn a_look_at_the_clock_races_with_a_sleep() {
    let look = || {
        let start = Instant::now();
        let sleeper = spawn(&Arc::new(()), |()| thread::sleep(SECOND).unwrap());
        let seconds = start.elapsed().as_secs();
        sleeper.join().unwrap();
        seconds
    };
    assert_eq!(outcomes(look), [0, 1]);
}

#[test]
fn a_loop_of_three_tries_can_give_up() {
    let succeeded_at = || {
        let monitor = Monitor::new(());
        let retry = || (0..3).position(|_| monitor.try_lock_for(SECOND).unwrap().is_some());
        thread::scope(|scope| {
            let (guard, other) = (monitor.lock(), scope.spawn(retry));
            drop(guard);
            other.join().unwrap()
        })
    };
    assert_eq!(outcomes(succeeded_at), [None, Some(0), Some(1), Some(2)]);
}

#[test]
fn when_idle_a_thread_that_has_slept_can_win_its_next_race() {
    let winner = || {
        set(Timeouts::WhenIdle);
        let first = Monitor::new(std::cell::OnceCell::new());
        thread::scope(|scope| {
            let guard = first.lock();
            scope.spawn(|| _ = first.lock().set("queued"));
            thread::sleep(SECOND).unwrap();
            drop(guard);
            _ = first.lock().set("sleeper");
        });
        first.into_inner().into_inner().unwrap()
    };
    assert_eq!(outcomes(winner), ["queued", "sleeper"]);
}

#[test]
fn the_longest_timeout_never_fires() {
    let wait = || {
        let monitor = Monitor::new(());
        thread::scope(|scope| {
            let guard = monitor.lock();
            scope.spawn(|| monitor.lock().notify());
            let timed_out = guard.wait_timeout(Duration::MAX).unwrap().timed_out();
            (timed_out, Instant::now() + SECOND > Instant::now())
        })
    };
    assert_eq!(outcomes(wait), [(false, true)]);
    assert_reported("deadlock", || thread::sleep(Duration::MAX).unwrap());
    assert_reported("deadlock", || thread::park_timeout(Duration::from_millis(i64::MAX as u64)));
}

#[test]
fn when_idle_a_long_sleep_ends_after_a_short_wait() {
    let has_slept = || {
        set(Timeouts::WhenIdle);
        let monitor = Monitor::new(Cell::new(false));
        thread::scope(|scope| {
            let waiter = scope.spawn(|| {
                let has_slept = monitor.lock();
                has_slept.wait_timeout(Duration::from_millis(1)).unwrap();
                has_slept.get()
            });
            thread::sleep(5 * SECOND).unwrap();
            monitor.lock().set(true);
            waiter.join().unwrap()
        })
    };
    assert_eq!(outcomes(has_slept), [false]);
}
