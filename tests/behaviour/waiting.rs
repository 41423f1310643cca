//! Wait and notify (JLS 17.2).

use std::future;
use std::time::{Duration, Instant};

use jmm::raw::{Context, Header, WaitError};
use jmm::thread::{State, Thread};
use jmm::{Interrupted, LockState};

use crate::by_hand::Sleeper;
use crate::every_lock::{Actor, BRIEF, Lock, Other, on_every_lock, on_raw_locks};
use crate::support::{held_in, held_states, until_state};

/// Starts a thread that gets the lock once `owner` waits, and runs `end_wait` on the waiter.
fn when_waiting(lock: Lock, owner: &Actor, end_wait: fn(&Actor, &Thread)) -> Other<()> {
    let waiter = owner.thread();
    lock.spawn(move |other| other.synchronized(|other| end_wait(other, &waiter)))
}

#[test]
fn wait_releases_every_level_and_restores_them() {
    on_every_lock(|lock, owner| {
        for depth in [3, 40] {
            (1..depth).for_each(|_| owner.enter());
            let notifier = when_waiting(lock, owner, |other, _| other.notify().unwrap());
            assert_eq!(owner.wait(), Ok(()));
            notifier.join();
            assert_eq!(owner.exit_all(), depth);
            owner.enter();
        }
    });
}

#[test]
fn interrupted_wait_restores_every_level_and_clears_the_flag() {
    on_every_lock(|lock, owner| {
        (1..3).for_each(|_| owner.enter());
        let interrupter = when_waiting(lock, owner, |_, waiter| waiter.interrupt());
        assert_eq!(owner.wait(), Err(WaitError::Interrupted));
        interrupter.join();
        assert!(!owner.interrupted());
        assert_eq!(owner.exit_all(), 3);
    });
}

#[test]
fn wait_keeps_other_monitors() {
    on_raw_locks(|lock, owner| {
        let kept: Vec<Header> = held_states().map(|state| held_in(state, owner.cx())).collect();
        let ticket = owner.begin_wait();
        assert!(lock.is_free());
        assert!(kept.iter().all(|header| !header.try_enter(lock.actor().cx())));
        ticket.block(Some(Duration::ZERO)).unwrap();
        assert!(kept.iter().all(|header| header.exit(owner.cx()).is_ok()));
    });
}

#[test]
fn wait_wakes_a_thread_that_was_queued() {
    on_raw_locks(|lock, owner| {
        let mut other = lock.actor();
        let queued = Sleeper::new(other.queue());
        let waiting = owner.begin_wait();
        queued.finish();
        drop(waiting);
        other.exit().unwrap();
    });
}

#[test]
fn pending_interrupt_fails_a_wait_without_releasing_the_lock() {
    on_every_lock(|lock, owner| {
        let state = lock.state();
        owner.thread().interrupt();
        assert_eq!(owner.wait_timeout(Duration::ZERO), Err(WaitError::Interrupted));
        assert!(!owner.interrupted());
        assert_eq!(lock.state(), state);

        let queued = lock.spawn(Actor::enter).once(State::Blocked);
        owner.thread().interrupt();
        assert_eq!(owner.wait(), Err(WaitError::Interrupted));
        assert_eq!(queued.thread.state(), State::Blocked);
        assert_eq!(owner.exit_all(), 1);
        queued.join();
    });
}

#[test]
fn wait_checks_ownership_before_the_interrupt() {
    on_raw_locks(|lock, _| {
        let stranger = lock.actor();
        stranger.thread().interrupt();
        assert_eq!(stranger.wait(), Err(WaitError::NotOwner));
        assert!(stranger.interrupted());
    });
}

#[test]
fn timeout_never_fires_early_even_after_a_stray_wake_up() {
    on_every_lock(|lock, owner| {
        let unparker = when_waiting(lock, owner, |_, waiter| waiter.unpark());
        let start = Instant::now();
        assert!(owner.wait_timeout(BRIEF).unwrap().timed_out());
        assert!(start.elapsed() >= BRIEF);
        assert_eq!(owner.exit_all(), 1);
        unparker.join();
    });
}

#[test]
fn waiter_that_has_timed_out_still_needs_the_lock() {
    on_raw_locks(|lock, owner| {
        let (waiter, holder) = (owner.thread(), Context::new());
        let ticket = owner.begin_wait();
        lock.raw().enter(&holder);
        let releaser = std::thread::spawn(move || {
            until_state(&waiter, State::Blocked);
            lock.raw().exit(&holder)
        });
        assert!(ticket.block(Some(BRIEF)).unwrap().timed_out());
        assert_eq!(releaser.join().unwrap(), Ok(()));
        assert_eq!(owner.exit_all(), 1);
    });
}

#[test]
fn notification_is_not_saved_for_later() {
    on_every_lock(|_, owner| {
        owner.notify().unwrap();
        owner.notify_all().unwrap();
        assert!(owner.wait_timeout(Duration::ZERO).unwrap().timed_out());
    });
}

#[test]
fn notify_without_waiters_does_not_inflate() {
    on_every_lock(|lock, owner| {
        let state = lock.state();
        owner.notify().unwrap();
        owner.notify_all().unwrap();
        assert_eq!(lock.state(), state);
    });
}

#[test]
fn notify_picks_the_longest_waiter_and_notify_all_the_rest() {
    on_every_lock(|lock, owner| {
        owner.exit().unwrap();
        let wait = |actor: &mut Actor| actor.synchronized(Actor::wait);
        let waiters = [(); 4].map(|()| lock.spawn(wait).once(State::Waiting));
        let count = |state| waiters.iter().filter(|it| it.thread.state() == state).count();
        owner.enter();
        owner.notify().unwrap();
        assert_eq!((waiters[0].thread.state(), count(State::Waiting)), (State::Blocked, 3));
        owner.notify_all().unwrap();
        assert_eq!(count(State::Blocked), 4);
        owner.exit().unwrap();
        assert_eq!(waiters.map(Other::join), [Ok(()); 4]);
    });
}

#[test]
fn late_waiter_cannot_take_a_notification() {
    on_raw_locks(|lock, early| {
        let mut late = lock.actor();
        let notified = Sleeper::new(early.begin_wait());
        late.enter();
        late.notify().unwrap();
        let mut unnotified = Sleeper::new(late.begin_wait());
        assert!(!notified.finish().unwrap().timed_out());
        early.exit().unwrap();
        unnotified.sleep_again();
        early.enter();
    });
}

#[test]
fn waiter_that_is_notified_and_interrupted_loses_neither() {
    on_raw_locks(|lock, waiter| race_notify_and_interrupt(lock, waiter, true));
    on_raw_locks(|lock, waiter| race_notify_and_interrupt(lock, waiter, false));
}

fn race_notify_and_interrupt(lock: Lock, waiter: &mut Actor, notify_first: bool) {
    let (thread, mut spare, mut notifier) = (waiter.thread(), lock.actor(), lock.actor());
    let first = Sleeper::new(waiter.begin_wait());
    let second = Sleeper::new(spare.begin_wait());
    if !notify_first {
        thread.interrupt();
    }
    notifier.synchronized(Actor::notify).unwrap();
    if notify_first {
        thread.interrupt();
    }
    let returned_normally = first.finish().is_ok();
    assert_eq!(thread.is_interrupted(), returned_normally);
    waiter.exit().unwrap();
    assert_eq!(second.is_woken(), !returned_normally);
    notifier.synchronized(|_| drop(second));
}

#[test]
fn notification_passes_over_a_waiter_that_left_for_an_interrupt() {
    on_raw_locks(|lock, waiter| {
        let (thread, mut spare, mut notifier) = (waiter.thread(), lock.actor(), lock.actor());
        let mut interrupted = Sleeper::new(waiter.begin_wait());
        let notified = Sleeper::new(spare.begin_wait());
        notifier.synchronized(|notifier| {
            thread.interrupt();
            interrupted.sleep_again();
            notifier.notify().unwrap();
        });
        assert_eq!(interrupted.finish(), Err(Interrupted));
        assert!(!waiter.interrupted());
        waiter.exit().unwrap();
        assert!(!notified.finish().unwrap().timed_out());
        spare.exit().unwrap();
    });
}

#[test]
fn notification_passes_over_a_waiter_that_left_for_a_timeout() {
    on_raw_locks(|lock, waiter| {
        let (mut spare, mut notifier) = (lock.actor(), lock.actor());
        let ticket = waiter.begin_wait();
        let notified = Sleeper::new(spare.begin_wait());
        notifier.enter();
        let timed_out = Sleeper::new(ticket.until(future::ready(())));
        notifier.notify().unwrap();
        notifier.exit().unwrap();
        assert!(timed_out.finish().unwrap().timed_out());
        waiter.exit().unwrap();
        assert!(!notified.finish().unwrap().timed_out());
        spare.exit().unwrap();
    });
}

#[test]
fn notification_counts_although_the_timeout_passes_before_the_waiter_runs() {
    on_raw_locks(|lock, waiter| {
        let ticket = waiter.begin_wait();
        lock.actor().synchronized(Actor::notify).unwrap();
        assert!(!ticket.block(Some(Duration::ZERO)).unwrap().timed_out());
    });
}

#[test]
fn notified_waiter_runs_only_after_the_notifiers_last_exit() {
    on_raw_locks(|lock, waiter| {
        let mut notifier = lock.actor();
        let mut notified = Sleeper::new(waiter.begin_wait());
        (0..3).for_each(|_| notifier.enter());
        notifier.notify().unwrap();
        for _ in 0..3 {
            notified.sleep_again();
            notifier.exit().unwrap();
        }
        assert!(!notified.finish().unwrap().timed_out());
    });
}

#[test]
fn lock_stays_fat_for_as_long_as_a_thread_waits() {
    on_raw_locks(|lock, waiter| {
        let ticket = waiter.begin_wait();
        let id = lock.raw().monitor_id();
        lock.actor().synchronized(|_| ());
        assert_eq!(lock.state(), LockState::Fat);
        assert!(id.is_some() && lock.raw().monitor_id() == id);
        ticket.block(Some(Duration::ZERO)).unwrap();
    });
}

#[test]
fn levels_are_counted_while_another_thread_waits() {
    on_raw_locks(|lock, waiter| {
        let (ticket, mut owner) = (waiter.begin_wait(), lock.actor());
        (0..3).for_each(|_| owner.enter());
        assert_eq!(owner.exit_all(), 3);
        (0..3).for_each(|_| owner.enter());
        owner.wait_timeout(Duration::ZERO).unwrap();
        assert_eq!(owner.exit_all(), 3);
        lock.raw().cancel_wait(ticket);
    });
}
