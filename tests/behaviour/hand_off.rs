//! Running threads may take a lock ahead of queued ones, but not for ever.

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
