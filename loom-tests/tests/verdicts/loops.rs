//! A loop that ends is followed to its end, and a wait passes, whatever its rounds look like.

use std::cell::Cell as Field;
use std::time::Duration;

use jmm::hint::spin_loop;
use jmm::model::{Cell, Timeouts, check, configure};
use jmm::sync::{CountDownLatch, RwLock};
use jmm::thread::{self, yield_now};
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Monitor, Volatile};

use crate::search::{assert_fails, beside, outcomes};

const TICK: Duration = Duration::from_millis(1);

/// The round in which `look` succeeds. Each caller's loop is on these same lines.
fn poll(tries: usize, mut look: impl FnMut() -> bool) -> Option<usize> {
    for round in 0..tries {
        if look() {
            return Some(round);
        }
        yield_now();
    }
    None
}

fn wait_until(look: impl FnMut() -> bool) {
    poll(usize::MAX, look);
}

#[test]
fn a_poll_under_a_lock_hides_no_lost_update() {
    let total = || {
        let (total, finished) = (Field::new(0), Field::new(0));
        let state = Monitor::new((total, finished));
        let deposit = || {
            let old = state.lock().0.get();
            let state = state.lock();
            state.0.set(old + 1);
            state.1.set(state.1.get() + 1);
        };
        let deposit_and_wait = || {
            deposit();
            wait_until(|| state.lock().1.get() == 2);
        };
        beside(deposit_and_wait, deposit);
        state.into_inner().0.get()
    };
    assert_eq!(outcomes(total), [1, 2]);
}

#[test]
fn a_poll_under_a_lock_hides_no_deadlock() {
    assert_fails("deadlock", || {
        let (first, second) = (Monitor::new(Field::new(false)), Monitor::new(()));
        let poll = || {
            drop((first.lock(), second.lock()));
            wait_until(|| first.lock().get());
        };
        beside(poll, || {
            let _second = second.lock();
            first.lock().set(true);
        });
    });
}

#[test]
fn a_loop_gives_up_after_as_many_tries_as_the_limit() {
    let give_up = |tries: usize, look: fn(&Monitor<Volatile<bool>>, &Volatile<bool>) -> bool| {
        assert_fails("gave up", move || {
            let (locked, flag) = (Monitor::new(Volatile::new(false)), Volatile::new(false));
            let set = || (flag.store(true), locked.lock().store(true));
            beside(|| poll(tries, || look(&locked, &flag)).expect("gave up"), set);
        });
    };
    for tries in [1, 3, 4, 130, 131, 132, 258, 10_000] {
        give_up(tries, |_, flag| flag.load());
        give_up(tries, |locked, _| locked.lock().load());
        // This one pauses twice for each try.
        give_up(tries.div_ceil(2), |_, flag| thread::sleep(TICK).is_ok() && flag.load());
    }
}

#[test]
fn another_thread_is_tried_in_each_round_of_a_loop_that_gives_up() {
    let round = || {
        let flag = Volatile::new(false);
        beside(|| poll(300, || flag.load()), || flag.store(true)).0
    };
    assert_eq!(outcomes(round), Vec::from_iter([None].into_iter().chain((0..300).map(Some))));
}

#[test]
fn a_back_off_counts_as_one_round() {
    assert_fails("gave up", || {
        let lock = RwLock::new(false);
        let try_often = || {
            for round in 0..40 {
                if *lock.read() {
                    return;
                }
                (0..1 << round.min(10)).for_each(|_| spin_loop());
            }
            panic!("gave up");
        };
        beside(try_often, || *lock.write() = true);
    });
}

#[test]
fn a_spin_before_a_wait_on_the_same_lines_has_each_outcome() {
    let round = || {
        let flag = Volatile::new(false);
        let look = || flag.load();
        beside(|| (poll(3, look), wait_until(look)).0, || flag.store(true)).0
    };
    assert_eq!(outcomes(round), [None, Some(0), Some(1), Some(2)]);
}

/// The same lines are a wait in one execution, and give up in another.
#[test]
fn a_limit_that_comes_from_another_thread_is_followed() {
    assert_fails("gave up", || {
        let (tries, flag) = (Monitor::new(Field::new(usize::MAX)), Volatile::new(false));
        let look = || {
            let tries = tries.lock().get();
            poll(tries, || flag.load()).expect("gave up");
        };
        beside(look, || {
            tries.lock().set(5_000);
            flag.store(true);
        });
    });
}

#[test]
fn a_loop_gives_up_on_a_value_that_stays_stale() {
    assert_fails("gave up", || {
        let (data, flag) = (Volatile::new(false), Volatile::new(false));
        let read = || {
            if flag.load_with(ReadMode::Opaque) {
                poll(2_000, || data.load_with(ReadMode::Opaque)).expect("gave up");
            }
        };
        beside(read, || [&data, &flag].map(|it| it.store_with(true, WriteMode::Opaque)));
    });
}

#[test]
fn a_thread_that_is_left_alone_has_ten_times_the_limit() {
    let count_alone = |limit: u32, tries: usize| {
        configure(|settings| settings.loop_limit = limit);
        let flag = Volatile::new(false);
        assert_eq!(poll(tries, || flag.load()), None);
    };
    check(move || count_alone(1_000, 9_000));
    assert_fails("livelock", move || count_alone(1_000, 20_000));
}

/// Each round gets its number, and a flag that another thread sets.
fn wait_with(round: fn(usize, &Volatile<bool>) -> bool) -> usize {
    check(move || {
        let flag = Volatile::new(false);
        beside(|| (0..).find(|&number| round(number, &flag)), || flag.store(true));
    })
}

#[test]
fn a_wait_passes_however_its_rounds_differ() {
    let executions = [
        wait_with(|number, flag| {
            yield_now();
            number % 5 == 4 && flag.load()
        }),
        wait_with(|number, flag| {
            if number < 20 {
                spin_loop()
            } else {
                thread::sleep(TICK).unwrap()
            }
            flag.load()
        }),
        wait_with(|_, flag| CountDownLatch::new(1).wait_timeout(TICK).unwrap() || flag.load()),
        wait_with(|number, flag| {
            (0..1 << number.min(8)).for_each(|_| spin_loop());
            flag.load()
        }),
        wait_with(|_, flag| {
            jmm::barrier::full();
            shuttle::thread::yield_now();
            flag.load_with(ReadMode::Opaque)
        }),
    ];
    assert!(executions.iter().all(|&count| count < 50), "{executions:?}");
}

#[test]
fn a_wait_may_look_at_two_variables_in_turn() {
    check(|| {
        let (flags, mut round) = ([Volatile::new(false), Volatile::new(false)], 0);
        let look = || {
            round += 1;
            flags[round % 2].load()
        };
        beside(|| wait_until(look), || flags[0].store(true));
    });
}

#[test]
fn a_wait_on_shuttles_atomic_may_pause_in_jmm() {
    use shuttle::sync::atomic::{AtomicBool, Ordering::SeqCst};
    check(|| {
        let flag = AtomicBool::new(false);
        beside(|| wait_until(|| flag.load(SeqCst)), || flag.store(true, SeqCst));
    });
}

/// Has `threads` count under a lock that is made of `words`, and returns the number of executions.
fn count_under(
    threads: usize,
    try_lock: fn(&[Volatile<i32>; 2], usize) -> bool,
    unlock: fn(&[Volatile<i32>; 2], usize),
) -> usize {
    check(move || {
        let (words, count) = (&Default::default(), &Cell::new(0));
        thread::scope(|scope| {
            for me in 0..threads {
                scope.spawn(move || {
                    wait_until(|| try_lock(words, me));
                    count.set(count.get() + 1);
                    unlock(words, me);
                });
            }
        });
        assert_eq!(count.get(), threads);
    })
}

#[test]
fn three_threads_pass_a_lock_that_swaps() {
    let executions = count_under(3, |it, _| it[0].swap(1) == 0, |it, _| it[0].store(0));
    assert!(executions < 10_000, "{executions}");
}

#[test]
fn threads_that_add_undo_and_spin_pass() {
    let try_lock = |words: &[Volatile<i32>; 2], _| {
        let is_mine = words[0].fetch_add(1) == 0;
        if !is_mine {
            words[0].fetch_sub(1);
        }
        is_mine
    };
    let executions = count_under(2, try_lock, |words, _| _ = words[0].fetch_sub(1));
    assert!(executions < 1_000, "{executions}");
}

#[test]
fn threads_that_can_undo_each_others_work_for_ever_pass() {
    let try_lock = |words: &[Volatile<i32>; 2], me: usize| {
        words[me].fetch_add(1);
        let is_mine = words[1 - me].load() == 0;
        if !is_mine {
            words[me].fetch_sub(1);
        }
        is_mine
    };
    let executions = count_under(2, try_lock, |words, me| _ = words[me].fetch_sub(1));
    assert!(executions < 10_000, "{executions}");
}

#[test]
fn two_waits_that_both_count_do_not_keep_each_other_going() {
    check(|| {
        let (spins, flag) = (Volatile::new(0), Volatile::new(false));
        let wait = || wait_until(|| (spins.fetch_add(1), flag.load()).1);
        beside(|| beside(wait, wait), || flag.store(true));
    });
}

#[test]
fn threads_that_take_turns_under_a_lock_get_to_the_end() {
    check(|| {
        let turn = Monitor::new(Field::new(0));
        let play = |me: u32| {
            wait_until(|| {
                let turn = turn.lock();
                if turn.get() % 2 == me {
                    turn.set(turn.get() + 1);
                }
                turn.get() >= 200
            });
        };
        beside(|| play(0), || play(1));
    });
}

#[test]
fn another_thread_may_come_between_two_looks_in_a_late_round() {
    let is_torn_after = |rounds: usize, timeouts: Timeouts| {
        assert_fails("torn", move || {
            configure(|settings| settings.timeouts = timeouts);
            let (first, second) = (Volatile::new(false), Volatile::new(false));
            let look = || {
                for round in 0.. {
                    let seen = (first.load(), second.load());
                    assert!(round < rounds || seen != (false, true), "torn");
                    if seen.1 {
                        break;
                    }
                    yield_now();
                }
            };
            beside(look, || (thread::sleep(TICK).unwrap(), first.store(true), second.store(true)));
        });
    };
    is_torn_after(20, Timeouts::AnyTime);
    is_torn_after(0, Timeouts::WhenIdle);
}

#[test]
fn a_loop_whose_work_is_refilled_still_reaches_its_end() {
    assert_fails("closed", || {
        let (jobs, is_closed) = (Volatile::new(3), Volatile::new(false));
        let drain = || {
            wait_until(|| jobs.fetch_sub(1) <= 0);
            is_closed.store(true);
        };
        beside(drain, || {
            if jobs.compare_exchange(0, 1).is_ok() {
                assert!(!is_closed.load(), "closed");
            }
        });
    });
}

#[test]
fn a_limit_that_another_loop_has_written_is_followed() {
    assert_fails("gave up", || {
        let (phase, is_done) = (Volatile::new(0), Volatile::new(false));
        let wait = || {
            let tries = if phase.load() == 2 { 200 } else { usize::MAX };
            poll(tries, || is_done.load()).expect("gave up");
        };
        beside(wait, || {
            for next in 1..=3 {
                phase.store(next);
                yield_now();
            }
            is_done.store(true);
        });
    });
}

#[test]
fn a_wait_sees_a_flag_that_another_wait_raises_and_lowers() {
    check(|| {
        let (flag, must_stop) = (Volatile::new(false), Volatile::new(false));
        let blink = || {
            while !must_stop.load() {
                flag.store(true);
                flag.store(false);
                yield_now();
            }
        };
        beside(|| (wait_until(|| flag.load()), must_stop.store(true)), blink);
    });
}

#[test]
fn a_long_wait_may_end_before_the_next_step_of_the_thread_that_ends_it() {
    let late_and_early = || {
        let (first, second) = (Volatile::new(false), Volatile::new(false));
        let wait = || (poll(usize::MAX, || first.load()) > Some(20), second.load());
        beside(wait, || (first.store(true), second.store(true))).0
    };
    assert_eq!(
        outcomes(late_and_early),
        [(false, false), (false, true), (true, false), (true, true)]
    );
}
