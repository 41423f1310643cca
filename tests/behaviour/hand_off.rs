//! Running threads may take a lock ahead of queued ones, but not for ever.

use std::time::Duration;

use jmm::raw::EnterTicket;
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
        let behind = behind.try_enter().expect_err("the lock is kept for the first");
        starved.finish();
        a.exit().unwrap();
        assert!(owner.try_enter(), "a hand-off is for one exit only");
        drop(behind);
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
        let (mut starved, second) = (Sleeper::new(a.queue()), Sleeper::new(b.queue()));
        barge_until_refused(owner, &mut starved);
        drop(c.queue());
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
            |task| _ = polls_until_ready(task.queue()),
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

#[test]
fn holder_that_is_always_late_gets_longer_each_time_from_those_that_it_kept_waiting() {
    on_raw_locks(|lock, owner| {
        let mut late = lock.actor();
        let mut ticket = late.queue();
        let rivals: [fn(&mut Actor) -> usize; 2] = [
            |poller| (0..).take_while(|_| !poller.try_enter()).count(),
            |task| polls_until_ready(task.queue()),
        ];
        for refusals_of in rivals {
            let mut refusals = Vec::new();
            for _ in 0..8 {
                ticket = reserve_for(owner, ticket);
                refusals.push(refusals_of(owner));
            }
            assert!(refusals[0] < 1_000 && refusals[7] > 100 * refusals[0], "{refusals:?}");
        }
        // Had those lapses counted for a blocked thread too, it would nap for minutes.
        let ticket = reserve_for(owner, ticket);
        assert!(owner.queue().block_timeout(Duration::from_secs(20)));
        drop(ticket);
    });
}

#[test]
fn stalled_tasks_keep_nobody_else_from_a_hand_off() {
    on_raw_locks(|lock, owner| {
        let [mut a, mut b, mut c] = [(); 3].map(|()| lock.actor());
        let _stalled = (Sleeper::new(a.queue()), Sleeper::new(b.queue()));
        reserve_for(owner, c.queue()).try_enter().unwrap();
        c.exit().unwrap();
        owner.enter();
    });
}

#[test]
fn sleeper_that_younger_tickets_keep_overtaking_is_handed_the_lock() {
    on_raw_locks(|lock, owner| {
        let [mut a, mut b, mut young] = [(); 3].map(|()| lock.actor());
        // The first is woken and never polled, so no exit wakes the second.
        let (_awake, sleeper) = (Sleeper::new(a.queue()), Sleeper::new(b.queue()));
        for _ in 0..1_000 {
            let ticket = young.queue();
            owner.exit().unwrap();
            ticket.try_enter().unwrap();
            young.exit().unwrap();
            if !owner.try_enter() {
                break;
            }
        }
        sleeper.finish();
        b.exit().unwrap();
        owner.enter();
    });
}
