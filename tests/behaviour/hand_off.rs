//! Running threads may take a lock ahead of queued ones, but not for ever.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jmm::Volatile;
use jmm::raw::{Context, EnterTicket, Header};
use jmm::thread::State;

use crate::by_hand::Sleeper;
use crate::every_lock::{Actor, on_every_lock, on_raw_locks};
use crate::support::until;

/// Has `barger`, who holds the lock, take it back ahead of `queued` until the lock is kept for that.
fn barge_until_refused<T>(barger: &mut Actor, queued: &mut Sleeper<'_, T>) {
    until("a hand-off stops the barging", || {
        barger.exit().unwrap();
        let barged = barger.try_enter();
        if barged {
            queued.sleep_again();
        }
        !barged
    });
}

#[test]
fn ticket_that_keeps_losing_is_handed_the_lock() {
    on_raw_locks(|lock, owner| {
        let (mut a, mut b) = (lock.actor(), lock.actor());
        let (mut starved, behind) = (Sleeper::new(a.queue()), b.queue());
        barge_until_refused(owner, &mut starved);
        starved.finish();
        a.exit().unwrap();
        assert!(owner.try_enter(), "a hand-off is for one exit only");
        drop(behind);
    });
}

#[test]
fn ticket_is_handed_the_lock_though_each_owner_ends_in_place_of_an_exit() {
    on_raw_locks(|lock, owner| {
        let mut queued = lock.actor();
        let mut starved = Sleeper::new(queued.queue());
        let is_overtaken = |_: &u32| {
            std::thread::sleep(Duration::from_micros(200));
            *owner = lock.actor();
            owner.try_enter() && starved.poll().is_pending()
        };
        assert!((0..100).take_while(is_overtaken).count() < 100);
        starved.finish();
    });
}

#[test]
fn notified_waiter_that_keeps_losing_is_handed_the_lock() {
    on_raw_locks(|lock, waiter| {
        let mut barger = lock.actor();
        let mut starved = Sleeper::new(waiter.begin_wait());
        barger.enter();
        barger.notify().unwrap();
        barge_until_refused(&mut barger, &mut starved);
        assert!(!starved.finish().unwrap().timed_out());
    });
}

#[test]
fn dropped_ticket_passes_on_a_hand_off() {
    on_raw_locks(|lock, owner| {
        let [mut a, mut b, mut c] = [(); 3].map(|()| lock.actor());
        let (starved, second) = (Sleeper::new(a.queue()), Sleeper::new(b.queue()));
        let third = c.queue();
        owner.exit_fair();
        drop(third);
        assert!(!lock.is_free(), "only the first can give up the hand-off");
        drop(starved);
        second.finish();
        b.exit().unwrap();
    });
}

#[test]
fn blocked_thread_gets_a_lock_that_its_owner_keeps_taking_back() {
    on_every_lock(|lock, owner| {
        let starved = lock.spawn(Actor::enter).once(State::Blocked);
        until("the blocked thread has had the lock", || {
            owner.exit().unwrap();
            owner.enter();
            starved.thread.state() != State::Blocked
        });
        starved.join();
    });
}

/// Leaves the lock reserved for `queued`, whose holder is not blocked on it.
fn reserve_for<'a>(barger: &mut Actor, mut queued: EnterTicket<'a>) -> EnterTicket<'a> {
    loop {
        queued = queued.try_enter().unwrap_err();
        barger.exit().unwrap();
        if !barger.try_enter() {
            return queued;
        }
    }
}

/// Polls for as long as the future wakes itself, and returns how often that was.
fn polls_until_ready(future: impl Future<Output = ()>) -> usize {
    let mut task = Sleeper::new(future);
    (1..).find(|_| (assert!(task.is_woken()), task.poll().is_ready()).1).unwrap()
}

#[test]
fn hand_off_to_a_holder_that_stays_away_lapses_for_a_thread_a_task_and_a_try() {
    on_raw_locks(|lock, owner| {
        let rivals: [fn(&mut Actor); 3] = [
            Actor::enter,
            |task| _ = task.begin_enter().map(polls_until_ready),
            |poller| while !poller.try_enter() {},
        ];
        for enter in rivals {
            let mut stopped = lock.actor();
            let ticket = reserve_for(owner, stopped.queue());
            enter(owner);
            drop(ticket);
        }
    });
}

#[test]
fn hand_off_to_a_task_that_is_never_polled_lapses_for_a_thread() {
    on_raw_locks(|lock, owner| {
        let mut task = lock.actor();
        let mut starved = Sleeper::new(task.queue());
        barge_until_refused(owner, &mut starved);
        owner.enter();
    });
}

/// The rival tries for as long as one round of a slow executor takes.
#[test]
fn tasks_of_a_slow_executor_are_served_in_about_one_round_each() {
    const TASKS: usize = 20;
    let (header, rival) = (Header::new(), Context::new());
    header.enter(&rival);
    let lock_once = async || {
        let mut cx = Context::new();
        header.begin_enter(&mut cx).unwrap().await;
        header.exit(&cx).unwrap();
    };
    let mut tasks = Vec::from_iter((0..TASKS).map(|_| Sleeper::new(lock_once())));
    header.exit(&rival).unwrap();
    let mut rounds = 0;
    while !tasks.is_empty() {
        let start = Instant::now();
        while !header.try_enter(&rival) || start.elapsed() < Duration::from_millis(5) {
            if header.exit(&rival).is_err() && start.elapsed() >= Duration::from_millis(5) {
                break;
            }
        }
        tasks.retain_mut(|task| !task.is_woken() || task.poll().is_pending());
        _ = header.exit(&rival);
        rounds += 1;
        assert!(rounds < 10 * TASKS, "{} are left", tasks.len());
    }
}

#[test]
fn fair_exit_hands_the_lock_to_the_thread_that_has_queued_longest() {
    on_every_lock(|lock, owner| {
        let turns = Arc::new(Volatile::new(0));
        let queue = |turns: Arc<Volatile<u32>>| {
            lock.spawn(move |it| (it.enter(), turns.fetch_add(1), it.exit_fair()).1)
                .once(State::Blocked)
        };
        let queued = [(); 3].map(|()| queue(Arc::clone(&turns)));
        owner.enter();
        owner.exit_fair();
        assert_eq!(turns.load(), 0, "it was not the last level");
        owner.exit_fair();
        owner.enter();
        assert_eq!((turns.load(), queued.map(|it| it.join())), (3, [0, 1, 2]));
    });
}

#[test]
fn stalled_tasks_keep_nobody_else_from_a_hand_off() {
    on_raw_locks(|lock, owner| {
        let [mut a, mut b, mut c] = [(); 3].map(|()| lock.actor());
        let _stalled = (Sleeper::new(a.queue()), Sleeper::new(b.queue()));
        let mut ticket = c.queue();
        while let Err(refused) = reserve_for(owner, ticket).try_enter() {
            ticket = refused;
            owner.enter();
        }
        c.exit().unwrap();
        owner.enter();
    });
}

#[test]
fn ticket_that_younger_ones_keep_overtaking_is_handed_the_lock() {
    on_raw_locks(|lock, owner| {
        let [mut old, mut young] = [(); 2].map(|()| lock.actor());
        let starved = Sleeper::new(old.queue());
        until("a hand-off stops the overtaking", || {
            let ticket = young.queue();
            owner.exit().unwrap();
            ticket.try_enter().is_err() || (young.exit().unwrap(), !owner.try_enter()).1
        });
        starved.finish();
        old.exit().unwrap();
        owner.enter();
    });
}

/// A waker that used the table would deadlock if the `try_enter` ran it.
#[test]
fn a_lapse_wakes_nobody() {
    on_raw_locks(|lock, owner| {
        let [mut a, mut b] = [(); 2].map(|()| lock.actor());
        let (heir, behind) = (Sleeper::new(a.queue()), Sleeper::new(b.queue()));
        owner.exit_fair();
        while !owner.try_enter() {}
        assert!(heir.is_woken() && !behind.is_woken());
    });
}

/// With no limit the last of these would take weeks.
#[test]
fn holders_that_are_always_late_do_not_lengthen_the_grace_without_end() {
    let (header, owner) = (Header::new(), Context::new());
    let mut waiter = Context::new();
    header.enter(&waiter);
    let _keeps_it_fat = header.begin_wait(&mut waiter);
    header.enter(&owner);
    for _ in 0..32 {
        let mut late = Context::new();
        let ticket = header.begin_enter(&mut late).unwrap().try_enter().unwrap_err();
        header.exit_fair(&owner).unwrap();
        assert_eq!(header.enter_interruptibly(&owner, Some(Duration::from_secs(20))), Ok(true));
        drop(ticket.try_enter().unwrap_err());
    }
}
