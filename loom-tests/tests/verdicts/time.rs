//! Deadlines pass in a loop as they do outside one.

use std::time::Duration;

use jmm::model::{Timeouts, configure};
use jmm::time::Instant;
use jmm::{Volatile, thread};

use crate::search::{assert_fails, beside, outcomes};

fn sleep(millis: u64) {
    thread::sleep(Duration::from_millis(millis)).unwrap();
}

/// How often a thread that ticks every 10 ms has done so after `millis`.
fn ticks_after(millis: u64) -> Vec<u32> {
    outcomes(move || {
        configure(|settings| settings.timeouts = Timeouts::WhenIdle);
        let (is_stopped, ticks) = (Volatile::new(false), Volatile::new(0));
        let tick = || {
            while !is_stopped.load() {
                sleep(10);
                ticks.fetch_add(1);
            }
        };
        let look = || {
            sleep(millis);
            let seen = ticks.load();
            is_stopped.store(true);
            seen
        };
        beside(look, tick).0
    })
}

#[test]
fn the_earliest_deadline_goes_first_in_every_round() {
    assert_eq!(ticks_after(35), [3]);
    assert_eq!(ticks_after(30_005), [3_000]);
}

#[test]
fn equal_deadlines_race_in_every_round() {
    assert_eq!(ticks_after(10), [0, 1]);
    assert_eq!(ticks_after(5_000), [499, 500]);
}

/// Whether a spin for `limit` ms sees a flag that is set after `delay` ms.
fn spin_succeeds(timeouts: Timeouts, limit: u64, delay: u64) -> Vec<bool> {
    outcomes(move || {
        configure(|settings| settings.timeouts = timeouts);
        let flag = Volatile::new(false);
        let spin = || {
            let start = Instant::now();
            while !flag.load() {
                if start.elapsed() >= Duration::from_millis(limit) {
                    return false;
                }
                thread::yield_now();
            }
            true
        };
        let set = || {
            if delay > 0 {
                sleep(delay);
            }
            flag.store(true);
        };
        beside(spin, set).0
    })
}

#[test]
fn a_spins_deadline_may_pass_at_any_time() {
    assert_eq!(spin_succeeds(Timeouts::AnyTime, 1, 0), [false, true]);
    assert_eq!(spin_succeeds(Timeouts::AnyTime, 86_400_000, 0), [false, true]);
}

#[test]
fn when_idle_a_spins_deadline_comes_in_its_turn() {
    assert_eq!(spin_succeeds(Timeouts::WhenIdle, 50, 0), [true]);
    assert_eq!(spin_succeeds(Timeouts::WhenIdle, 50, 30), [true]);
    assert_eq!(spin_succeeds(Timeouts::WhenIdle, 50, 70), [false]);
}

#[test]
fn when_idle_a_loop_of_sleeps_that_nobody_ends_is_a_livelock() {
    assert_fails("livelock", || {
        configure(|settings| (settings.timeouts, settings.loop_limit) = (Timeouts::WhenIdle, 500));
        loop {
            sleep(10);
        }
    });
}

#[test]
fn a_spin_may_end_soon_after_its_deadline_or_long_after() {
    let is_late = || {
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(100) {
            thread::yield_now();
        }
        start.elapsed() >= Duration::from_millis(200)
    };
    assert_eq!(outcomes(is_late), [false, true]);
}

#[test]
fn when_idle_either_of_two_spins_may_reach_their_deadline_first() {
    let seen = || {
        configure(|settings| settings.timeouts = Timeouts::WhenIdle);
        let (has_given_up, deadline) = (Volatile::new(false), Duration::from_millis(5));
        let spin = || {
            let start = Instant::now();
            while !has_given_up.load() {
                if start.elapsed() >= deadline {
                    has_given_up.store(true);
                    return false;
                }
                thread::yield_now();
            }
            true
        };
        beside(spin, spin)
    };
    assert_eq!(outcomes(seen), [(false, false), (false, true), (true, false)]);
}
