//! Enter and exit (JLS 17.1).

use jmm::LockState;
use jmm::raw::{Context, Header, NotOwner, WaitError};
use jmm::thread::State;

use crate::by_hand::Sleeper;
use crate::every_lock::{Actor, BRIEF, on_every_lock, on_raw_locks};
use crate::support::{held_in, held_states, pin};

#[test]
fn lock_is_released_by_as_many_exits_as_enters() {
    on_every_lock(|lock, owner| {
        for depth in (1..=18).chain([300]) {
            (1..depth).for_each(|_| owner.enter());
            (1..depth).for_each(|_| owner.exit().unwrap());
            assert!(owner.holds(), "released too soon from depth {depth}");
        }
        assert!(!lock.is_free());
        assert_eq!(owner.exit_all(), 1);
        assert!(lock.is_free());
    });
}

#[test]
fn owners_try_enter_succeeds_at_every_depth() {
    on_every_lock(|_, owner| {
        assert!((1..40).all(|_| owner.try_enter()));
        assert_eq!(owner.exit_all(), 40);
    });
}

#[test]
fn owners_try_enter_succeeds_while_another_thread_inflates() {
    on_every_lock(|lock, owner| {
        let other = lock.spawn(|other| {
            pin(1);
            other.enter();
        });
        pin(0);
        while other.thread.state() != State::Blocked {
            assert!(owner.try_enter());
            owner.exit().unwrap();
        }
        assert_eq!(lock.state(), LockState::Fat);
        assert!(owner.try_enter());
        assert_eq!(owner.exit_all(), 2);
        other.join();
    });
}

#[test]
fn inflation_keeps_the_owners_depth() {
    on_raw_locks(|lock, owner| {
        (1..5).for_each(|_| owner.enter());
        let mut other = lock.actor();
        let queued = Sleeper::new(other.queue());
        assert_eq!(owner.exit_all(), 5);
        queued.finish();
        assert_eq!(other.exit_all(), 1);
    });
}

#[test]
fn failed_try_enter_changes_nothing() {
    on_every_lock(|lock, owner| {
        let state = lock.state();
        assert_eq!(lock.spawn(|other| (other.try_enter(), other.holds())).join(), (false, false));
        assert_eq!(lock.state(), state);
        assert_eq!(owner.exit_all(), 1);
    });
}

#[test]
fn locks_may_be_released_in_any_order() {
    on_raw_locks(|_, owner| {
        let cx = owner.cx();
        let mut later: Vec<Header> = held_states().map(|state| held_in(state, cx)).collect();
        owner.exit().unwrap();
        let cx = owner.cx();
        while !later.is_empty() {
            assert!(later.iter().all(|header| header.is_held_by(cx)));
            let oldest = later.remove(0);
            oldest.exit(cx).unwrap();
            assert!(!oldest.is_held_by(cx));
        }
    });
}

#[track_caller]
fn assert_refused(stranger: &mut Actor) {
    assert_eq!(stranger.exit(), Err(NotOwner));
    assert_eq!(stranger.notify(), Err(NotOwner));
    assert_eq!(stranger.notify_all(), Err(NotOwner));
    assert_eq!(stranger.wait_timeout(BRIEF), Err(WaitError::NotOwner));
    assert!(!stranger.holds());
}

#[test]
fn non_owner_cannot_exit_wait_or_notify() {
    on_raw_locks(|lock, owner| {
        let (state, mut stranger) = (lock.state(), lock.actor());
        assert_refused(&mut stranger);
        assert_eq!(lock.raw().begin_wait(stranger.cx()).unwrap_err(), WaitError::NotOwner);
        assert_eq!(lock.state(), state);
        assert_eq!(owner.exit_all(), 1);
    });
}

#[test]
fn last_owner_of_a_free_lock_cannot_exit_wait_or_notify() {
    on_raw_locks(|lock, owner| {
        owner.exit().unwrap();
        let state = lock.state();
        assert_refused(owner);
        assert_eq!(lock.state(), state);
        assert!(lock.is_free());
    });
}

#[test]
fn refused_calls_leave_waiters_and_the_queue_as_they_are() {
    on_raw_locks(|lock, owner| {
        let (mut holder, mut other) = (lock.actor(), lock.actor());
        let waiting = Sleeper::new(owner.begin_wait());
        assert_refused(&mut lock.actor());
        holder.enter();
        let queued = Sleeper::new(other.queue());
        assert_refused(&mut lock.actor());
        assert!(!waiting.is_woken() && !queued.is_woken());
        drop((waiting, queued));
        assert_eq!(holder.exit_all(), 1);
    });
}

#[test]
fn non_owner_cannot_exit_whatever_its_id_or_its_own_biases() {
    let strangers: Vec<Context> = (0..40).map(|_| Context::new()).collect();
    let _own: Vec<Header> = held_states().map(|state| held_in(state, &strangers[0])).collect();
    for state in held_states() {
        let owner = Context::new();
        let header = held_in(state, &owner);
        let bits = header.to_bits();
        for stranger in &strangers {
            assert_eq!(header.exit(stranger), Err(NotOwner));
            assert!(!header.try_enter(stranger));
        }
        assert_eq!(header.to_bits(), bits);
    }
}

#[test]
fn enter_ignores_interrupts_and_leaves_the_flag_set() {
    on_every_lock(|lock, owner| {
        let enter = |actor: &mut Actor| {
            actor.enter();
            (actor.holds(), actor.interrupted())
        };
        let before = lock.spawn(move |actor| {
            actor.thread().interrupt();
            enter(actor)
        });
        let (before, during) =
            (before.once(State::Blocked), lock.spawn(enter).once(State::Blocked));
        during.thread.interrupt();
        owner.sleep(BRIEF).unwrap();
        assert_eq!([before.thread.state(), during.thread.state()], [State::Blocked; 2]);
        owner.exit().unwrap();
        assert_eq!([before.join(), during.join()], [(true, true); 2]);
    });
}

#[test]
fn every_blocked_thread_gets_the_lock() {
    on_every_lock(|lock, owner| {
        let enter = |actor: &mut Actor| actor.synchronized(Actor::holds);
        let blocked: Vec<_> = (0..6).map(|_| lock.spawn(enter).once(State::Blocked)).collect();
        owner.exit().unwrap();
        assert!(blocked.into_iter().all(|other| other.join()));
    });
}

#[test]
fn each_exit_wakes_the_first_in_the_queue_and_no_other() {
    on_raw_locks(|lock, owner| {
        let [mut a, mut b, mut c] = [(); 3].map(|()| lock.actor());
        let first = Sleeper::new(a.queue());
        let second = Sleeper::new(b.queue());
        let third = Sleeper::new(c.queue());
        owner.exit().unwrap();
        first.finish();
        assert!(!second.is_woken());
        a.exit().unwrap();
        second.finish();
        assert!(!third.is_woken());
        b.exit().unwrap();
        third.finish();
        c.exit().unwrap();
    });
}

#[test]
fn successor_that_loses_the_lock_is_woken_again() {
    on_raw_locks(|lock, owner| {
        let mut other = lock.actor();
        let mut queued = Sleeper::new(other.queue());
        owner.exit().unwrap();
        assert!(owner.try_enter(), "a running thread may go before one that is only woken");
        queued.sleep_again();
        owner.exit().unwrap();
        queued.finish();
        other.exit().unwrap();
    });
}

#[test]
fn inner_exit_wakes_nobody() {
    on_raw_locks(|lock, owner| {
        let mut other = lock.actor();
        let queued = Sleeper::new(other.queue());
        owner.synchronized(|_| ());
        assert!(!queued.is_woken());
    });
}
