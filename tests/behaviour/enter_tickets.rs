//! The two-step enter.

use std::future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Wake, Waker};
use std::time::{Duration, Instant};

use jmm::raw::{Context, EnterTicket};
use jmm::thread::State;
use jmm::{Interrupted, LockState};

use crate::by_hand::{Sleeper, at_once};
use crate::every_lock::{Actor, BRIEF, Lock, on_raw_locks};
use crate::support::{held_in, held_states};

#[test]
fn begin_enter_gives_no_ticket_for_a_lock_that_it_can_take() {
    on_raw_locks(|lock, owner| {
        assert!(lock.raw().begin_enter(owner.cx()).is_none());
        assert_eq!(owner.exit_all(), 2);
        let mut other = lock.actor();
        assert!(lock.raw().begin_enter(other.cx()).is_none());
        assert_eq!(other.exit_all(), 1);
    });
}

/// Every way to block on a ticket with no limit. Each says whether it took the lock.
const BLOCKS: [fn(EnterTicket<'_>) -> bool; 5] = [
    |ticket| {
        ticket.block();
        true
    },
    |ticket| ticket.block_timeout(Duration::MAX),
    |ticket| ticket.block_interruptibly(None).unwrap(),
    |ticket| ticket.block_interruptibly(Some(Duration::MAX)).unwrap(),
    enter_when_ready,
];

fn enter_when_ready(mut ticket: EnterTicket<'_>) -> bool {
    ticket.block_until_ready();
    ticket.try_enter().is_ok()
}

#[test]
fn blocked_ticket_takes_the_lock_after_the_exit() {
    on_raw_locks(|lock, owner| {
        for block in BLOCKS {
            let other = lock.spawn(move |other| (block(other.queue()), other.exit_all()));
            let other = other.once(State::Blocked);
            owner.exit().unwrap();
            assert_eq!(other.join(), (true, 1));
            owner.enter();
        }
    });
}

#[test]
fn ticket_takes_a_lock_that_was_released_before_it_blocked() {
    on_raw_locks(|lock, owner| {
        let mut other = lock.actor();
        for block in BLOCKS {
            let ticket = other.queue();
            owner.exit().unwrap();
            assert!(block(ticket));
            assert_eq!(other.thread().state(), State::Runnable);
            assert_eq!(other.exit_all(), 1);
            owner.enter();
        }
    });
}

#[test]
fn timed_ticket_gives_up_no_sooner_than_its_timeout() {
    on_raw_locks(|lock, _| {
        let (mut other, start) = (lock.actor(), Instant::now());
        assert!(!other.queue().block_timeout(BRIEF));
        assert!(start.elapsed() >= BRIEF);
        assert_eq!(other.queue().block_interruptibly(Some(BRIEF)), Ok(false));
        assert!(start.elapsed() >= 2 * BRIEF);
        assert!(!other.holds());
        assert_eq!(other.thread().state(), State::Runnable);
    });
}

#[test]
fn timed_ticket_ignores_interrupts() {
    on_raw_locks(|lock, _| {
        let (mut other, start) = (lock.actor(), Instant::now());
        other.thread().interrupt();
        assert!(!other.queue().block_timeout(BRIEF));
        assert!(start.elapsed() >= BRIEF && other.interrupted());
    });
}

#[test]
fn interrupt_ends_an_interruptible_ticket_and_clears_the_flag() {
    on_raw_locks(|lock, _| {
        let other = lock.spawn(|other| {
            (other.queue().block_interruptibly(None), other.holds(), other.interrupted())
        });
        let other = other.once(State::Blocked);
        other.thread.interrupt();
        assert_eq!(other.join(), (Err(Interrupted), false, false));
    });
}

#[test]
fn interruptible_ticket_takes_a_free_lock_and_keeps_the_flag() {
    on_raw_locks(|lock, owner| {
        let mut other = lock.actor();
        other.thread().interrupt();
        let ticket = other.queue();
        owner.exit().unwrap();
        assert_eq!(ticket.block_interruptibly(None), Ok(true));
        assert!(other.interrupted());
        other.exit().unwrap();
    });
}

#[test]
fn awaited_ticket_gives_up_when_its_timer_completes() {
    on_raw_locks(|lock, owner| {
        let (mut a, mut b) = (lock.actor(), lock.actor());
        assert!(!at_once(a.queue().until(future::ready(()))));
        let patient = Sleeper::new(b.queue().until(future::pending::<()>()));
        owner.exit().unwrap();
        assert!(patient.finish());
        b.exit().unwrap();
    });
}

#[test]
fn ready_ticket_holds_nothing_and_can_block_again_if_it_loses() {
    on_raw_locks(|lock, owner| {
        let mut a = lock.actor();
        let mut ticket = a.queue().try_enter().unwrap_err();
        owner.exit().unwrap();
        ticket.block_until_ready();
        if owner.try_enter() {
            ticket = ticket.try_enter().unwrap_err();
            owner.exit().unwrap();
            ticket.block_until_ready();
        }
        ticket.try_enter().unwrap();
        a.exit().unwrap();
    });
}

#[test]
fn ticket_is_not_ready_while_the_lock_is_held() {
    on_raw_locks(|lock, owner| {
        let queued = lock.spawn(|other| enter_when_ready(other.queue())).once(State::Blocked);
        queued.thread.unpark();
        queued.thread.interrupt();
        owner.sleep(BRIEF).unwrap();
        assert_eq!(queued.thread.state(), State::Blocked);
        owner.exit().unwrap();
        assert!(queued.join());
    });
}

#[test]
fn nobody_sleeps_behind_a_ticket_whose_holder_is_elsewhere() {
    on_raw_locks(|lock, owner| {
        let [mut a, mut b, mut c] = [(); 3].map(|()| lock.actor());
        let (unused, mut ready, unpolled) = (a.queue(), b.queue(), Sleeper::new(c.queue()));
        let thread = lock.spawn(Actor::enter).once(State::Blocked);
        owner.exit().unwrap();
        ready.block_until_ready();
        thread.join();
        assert!(unpolled.is_woken());
        drop((unused, ready, unpolled));
        owner.enter();
    });
}

#[test]
fn dropped_ticket_leaves_the_queue_from_any_place() {
    on_raw_locks(|lock, owner| {
        for place in 0..3 {
            let mut actors = [(); 4].map(|()| lock.actor());
            let (last, others) = actors.split_last_mut().unwrap();
            let mut queue: Vec<_> = others.iter_mut().map(enter_and_exit).collect();
            queue.remove(place);
            queue.push(enter_and_exit(last));
            owner.exit().unwrap();
            queue.into_iter().for_each(Sleeper::finish);
            assert!(actors.iter().all(|actor| actor.thread().state() == State::Runnable));
            owner.enter();
        }
    });
}

fn enter_and_exit(actor: &mut Actor) -> Sleeper<'_, ()> {
    Sleeper::new(async {
        actor.queue().await;
        actor.exit().unwrap();
    })
}

#[test]
fn dropped_ticket_passes_on_its_wake_up() {
    on_raw_locks(|lock, owner| {
        let (mut a, mut b) = (lock.actor(), lock.actor());
        let (first, second) = (a.queue(), enter_and_exit(&mut b));
        owner.exit().unwrap();
        drop(first);
        second.finish();
        assert!(!a.holds());
    });
}

#[test]
fn dropped_ticket_lets_go_of_its_task() {
    on_raw_locks(|lock, _| assert!(!Sleeper::new(lock.actor().queue()).leaks_its_waker()));
}

#[test]
fn waker_runs_outside_the_crates_locks() {
    struct Reenters(Lock);
    impl Wake for Reenters {
        fn wake(self: Arc<Self>) {
            assert!(self.0.raw().monitor_id().is_some());
        }
    }

    on_raw_locks(|lock, owner| {
        let (mut other, waker) = (lock.actor(), Waker::from(Arc::new(Reenters(lock))));
        let mut ticket = other.queue();
        assert!(Pin::new(&mut ticket).poll(&mut task::Context::from_waker(&waker)).is_pending());
        let waiting = owner.begin_wait();
        ticket.try_enter().unwrap();
        drop(waiting);
        other.exit().unwrap();
    });
}

#[test]
fn cancelling_the_last_ticket_deflates_a_free_lock_only() {
    on_raw_locks(|lock, owner| {
        let (mut a, mut b) = (lock.actor(), lock.actor());
        lock.raw().cancel_enter(a.queue());
        assert!(owner.holds());
        let (first, second) = (a.queue(), b.queue());
        owner.exit().unwrap();
        lock.raw().cancel_enter(first);
        assert_eq!(lock.state(), LockState::Fat);
        lock.raw().cancel_enter(second);
        assert_eq!(lock.state(), LockState::Unlocked);
    });
}

#[test]
fn next_exit_deflates_after_the_last_ticket_was_dropped() {
    on_raw_locks(|lock, owner| {
        let mut other = lock.actor();
        let ticket = other.queue();
        owner.exit().unwrap();
        drop(ticket);
        other.synchronized(|_| ());
        assert_eq!(lock.state(), LockState::Unlocked);
    });
}

#[test]
fn forgotten_ticket_gives_its_thread_no_lock() {
    for state in held_states() {
        let (owner, mut cx) = (Context::new(), Context::new());
        let header = held_in(state, &owner);
        std::mem::forget(header.begin_enter(&mut cx));
        header.exit(&owner).unwrap();
        assert!(!header.is_held_by(&cx));
        assert!(header.try_enter(&cx) && !header.try_enter(&owner));
        header.exit(&cx).unwrap();
        drop(cx);
        assert!(header.try_enter(&Context::new()));
    }
}

#[test]
fn tickets_are_served_after_their_object_has_died() {
    for state in held_states() {
        let [owner, mut a, mut b] = [(); 3].map(|()| Context::new());
        let header = held_in(state, &owner);
        let queue = [&mut a, &mut b].map(|cx| Sleeper::new(header.begin_enter(cx).unwrap()));
        drop(header);
        queue.into_iter().for_each(Sleeper::finish);
    }
}

#[test]
#[should_panic = "already been served"]
fn served_ticket_cannot_be_used_again() {
    let (owner, mut cx) = (Context::new(), Context::new());
    let header = held_in(LockState::Thin, &owner);
    let mut ticket = header.begin_enter(&mut cx).unwrap();
    header.exit(&owner).unwrap();
    at_once(&mut ticket);
    ticket.block();
}
