//! The two-step wait.

use std::future;
use std::time::{Duration, Instant};

use jmm::raw::{Context, WaitError};
use jmm::thread::State;
use jmm::{Interrupted, LockState};

use crate::by_hand::Sleeper;
use crate::every_lock::{Actor, BRIEF, on_raw_locks};
use crate::support::{held_in, held_states};

#[test]
fn notification_that_comes_before_the_block_is_not_lost() {
    on_raw_locks(|lock, waiter| {
        waiter.enter();
        let ticket = waiter.begin_wait();
        lock.actor().synchronized(Actor::notify).unwrap();
        assert!(!ticket.block(None).unwrap().timed_out());
        assert_eq!(waiter.exit_all(), 2);
    });
}

#[test]
fn interrupt_that_comes_before_the_block_is_not_lost() {
    on_raw_locks(|_, waiter| {
        let thread = waiter.thread();
        let ticket = waiter.begin_wait();
        thread.interrupt();
        assert_eq!(ticket.block(None), Err(Interrupted));
        assert!(!waiter.interrupted());
        assert_eq!(waiter.exit_all(), 1);
    });
}

#[test]
fn begin_wait_with_a_pending_interrupt_fails_and_keeps_the_lock() {
    on_raw_locks(|lock, owner| {
        owner.thread().interrupt();
        assert_eq!(lock.raw().begin_wait(owner.cx()).unwrap_err(), WaitError::Interrupted);
        assert!(owner.holds() && !owner.interrupted());
    });
}

#[test]
fn ticket_cannot_enter_until_its_wait_is_over() {
    on_raw_locks(|lock, waiter| {
        let mut notifier = lock.actor();
        let ticket = waiter.begin_wait().try_enter().expect_err("it was not notified");
        notifier.enter();
        notifier.notify().unwrap();
        let mut ticket = ticket.try_enter().expect_err("the notifier has the lock");
        notifier.exit().unwrap();
        ticket.block_until_ready(None);
        assert!(lock.is_free());
        assert!(!ticket.try_enter().unwrap().unwrap().timed_out());
    });
}

#[test]
fn ticket_is_ready_without_the_lock_once_its_timeout_has_passed() {
    on_raw_locks(|lock, waiter| {
        waiter.enter();
        let (mut ticket, start) = (waiter.begin_wait(), Instant::now());
        ticket.block_until_ready(Some(BRIEF));
        assert!(start.elapsed() >= BRIEF && lock.is_free());
        assert!(ticket.try_enter().unwrap().unwrap().timed_out());
        assert_eq!(waiter.exit_all(), 2);
    });
}

#[test]
fn timer_shows_a_waiter_as_timed_unless_it_was_notified_already() {
    on_raw_locks(|lock, a| {
        let (mut b, mut notifier) = (lock.actor(), lock.actor());
        let threads = [a.thread(), b.thread()];
        let tickets = [a.begin_wait(), b.begin_wait()];
        assert_eq!(threads[1].state(), State::Waiting);
        notifier.synchronized(|notifier| {
            notifier.notify().unwrap();
            let _timed = tickets.map(|ticket| Sleeper::new(ticket.until(future::pending::<()>())));
            assert_eq!(threads.map(|it| it.state()), [State::Blocked, State::TimedWaiting]);
        });
    });
}

#[test]
fn ticket_that_blocks_with_a_timeout_shows_as_timed() {
    on_raw_locks(|lock, notifier| {
        notifier.exit().unwrap();
        let waiter = lock.spawn(|waiter| waiter.begin_wait().block(Some(Duration::MAX)));
        let waiter = waiter.once(State::TimedWaiting);
        notifier.synchronized(Actor::notify).unwrap();
        assert!(!waiter.join().unwrap().timed_out());
    });
}

#[test]
fn cancelled_ticket_leaves_the_lock_released_and_the_flag_as_it_is() {
    on_raw_locks(|lock, waiter| {
        let thread = waiter.thread();
        waiter.enter();
        let ticket = waiter.begin_wait();
        thread.interrupt();
        lock.raw().cancel_wait(ticket);
        assert_eq!((lock.state(), thread.state()), (LockState::Unlocked, State::Runnable));
        assert!(!waiter.holds() && waiter.interrupted());
    });
}

#[test]
fn dropped_ticket_passes_on_its_notification() {
    on_raw_locks(|lock, a| {
        let [mut b, mut c] = [(); 2].map(|()| lock.actor());
        let dropped = a.begin_wait();
        let (heir, mut third) = (Sleeper::new(b.begin_wait()), Sleeper::new(c.begin_wait()));
        lock.actor().synchronized(Actor::notify).unwrap();
        drop(dropped);
        assert!(!heir.finish().unwrap().timed_out());
        b.exit().unwrap();
        third.sleep_again();
        a.enter();
    });
}

#[test]
fn dropped_ticket_passes_its_notification_to_no_later_waiter() {
    on_raw_locks(|lock, early| {
        let mut late = lock.actor();
        let dropped = early.begin_wait();
        lock.actor().synchronized(Actor::notify).unwrap();
        let ticket = late.begin_wait();
        drop(dropped);
        lock.raw().cancel_wait(ticket.try_enter().expect_err("it began after the notify"));
    });
}

#[test]
fn later_waiter_inherits_no_notification_although_the_wait_set_was_never_empty() {
    on_raw_locks(|lock, a| {
        let [mut b, mut late] = [(); 2].map(|()| lock.actor());
        let (notified, between) = (a.begin_wait(), b.begin_wait());
        lock.actor().synchronized(Actor::notify).unwrap();
        let ticket = late.begin_wait();
        drop((between, notified));
        lock.raw().cancel_wait(ticket.try_enter().expect_err("it began after the notify"));
    });
}

#[test]
fn notification_of_a_dropped_ticket_is_not_lost_to_a_later_notify() {
    on_raw_locks(|lock, a| {
        let [mut b, mut c] = [(); 2].map(|()| lock.actor());
        let (dropped, second) = (a.begin_wait(), b.begin_wait());
        lock.actor().synchronized(Actor::notify).unwrap();
        let third = c.begin_wait();
        lock.actor().synchronized(Actor::notify).unwrap();
        drop(dropped);
        assert!(!second.try_enter().unwrap().unwrap().timed_out());
        b.exit().unwrap();
        assert!(!third.try_enter().expect("two notifies, two waiters").unwrap().timed_out());
        c.exit().unwrap();
    });
}

#[test]
fn notification_of_a_dropped_ticket_ends_if_nobody_else_was_waiting() {
    on_raw_locks(|lock, a| {
        let [mut b, mut c] = [(); 2].map(|()| lock.actor());
        let dropped = a.begin_wait();
        lock.actor().synchronized(Actor::notify).unwrap();
        let (second, third) = (b.begin_wait(), c.begin_wait());
        lock.actor().synchronized(Actor::notify).unwrap();
        drop(dropped);
        lock.raw().cancel_wait(third.try_enter().expect_err("one notify came after it began"));
        assert!(!second.try_enter().unwrap().unwrap().timed_out());
        b.exit().unwrap();
    });
}

#[test]
fn dropped_ticket_that_was_not_notified_notifies_nobody() {
    on_raw_locks(|lock, a| {
        let mut b = lock.actor();
        let (dropped, ticket) = (a.begin_wait(), b.begin_wait());
        drop(dropped);
        lock.raw().cancel_wait(ticket.try_enter().expect_err("nobody notified"));
    });
}

#[test]
fn forgotten_ticket_leaves_the_lock_released_and_its_context_usable() {
    for state in held_states() {
        let mut cx = Context::new();
        let header = held_in(state, &cx);
        std::mem::forget(header.begin_wait(&mut cx));
        assert!(!header.is_held_by(&cx));
        header.enter(&cx);
        assert!(header.wait(&cx, Some(Duration::ZERO)).unwrap().timed_out());
        header.exit(&cx).unwrap();
        drop(cx);
        assert!(header.try_enter(&Context::new()));
    }
}

#[test]
fn waiter_on_a_dead_object_still_times_out() {
    for state in held_states() {
        let mut cx = Context::new();
        let ticket = held_in(state, &cx).begin_wait(&mut cx).unwrap();
        let ticket = ticket.try_enter().expect_err("death is no notification");
        assert!(ticket.block(Some(Duration::ZERO)).unwrap().timed_out());
    }
}
