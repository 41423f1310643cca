//! The collector's side of the header.

use std::sync::Barrier;
use std::thread::scope;

use jmm::LockState;
use jmm::raw::{Context, Forward, Header};
use jmm::thread::State;

use crate::support::{held_in, held_states, pin, until_state};

fn move_away(old: &Header) -> Header {
    // SAFETY: no other thread is in a call on the header.
    let Ok(Forward::Won(new)) = (unsafe { old.forward(8) }) else { panic!("the claim was lost") };
    new
}

/// Runs `each` over `headers` on four threads at once, and returns how often it was true in all.
fn wins(headers: &[Header], each: impl Fn(&Header, &Context, usize) -> bool + Sync) -> usize {
    let start = Barrier::new(4);
    let collect = |thread| {
        pin(thread);
        let cx = Context::new();
        start.wait();
        headers.iter().filter(|header| each(header, &cx, thread)).count()
    };
    scope(|scope| {
        let threads = [0, 1, 2, 3].map(|thread| scope.spawn(move || collect(thread)));
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    })
}

fn headers() -> Vec<Header> {
    (0..20_000).map(|_| Header::new()).collect()
}

#[test]
fn a_move_keeps_the_lock_hash_age_and_marks_in_every_state() {
    for state in held_states() {
        let cx = Context::new();
        let mut old = held_in(state, &cx);
        old.enter(&cx);
        old.set_age_mut(9).unwrap();
        old.set_collector_bits_mut(2).unwrap();
        let hash = old.identity_hash(&cx);
        let new = move_away(&old);
        assert_eq!((old.forwarded(), new.forwarded()), (Some(8), None));
        drop(old);
        assert_eq!(new.state(), state);
        assert_eq!([(); 3].map(|()| new.exit(&cx).is_ok()), [true, true, false]);
        assert_eq!((new.identity_hash(&cx), new.age(), new.collector_bits()), (hash, 9, 2));
    }
}

#[test]
fn an_object_moves_while_threads_are_blocked_and_waiting_on_it() {
    let (old, [owner, mut blocked, mut waiter]) = (Header::new(), [(); 3].map(|()| Context::new()));
    let waiting_thread = waiter.thread().clone();
    old.enter(&waiter);
    let waiting = old.begin_wait(&mut waiter).unwrap();
    old.enter(&owner);
    let entering = old.begin_enter(&mut blocked).unwrap();
    let id = old.monitor_id();
    let new = scope(|scope| {
        let entered = scope.spawn(|| entering.block());
        let new = move_away(&old);
        assert_eq!(new.monitor_id(), id);
        new.notify(&owner).unwrap();
        new.exit(&owner).unwrap();
        entered.join().unwrap();
        new
    });
    scope(|scope| {
        scope.spawn(|| assert!(!waiting.block(None).unwrap().timed_out()));
        until_state(&waiting_thread, State::Blocked);
        new.exit(&blocked).unwrap();
    });
    new.exit(&waiter).unwrap();
    assert_eq!(new.state(), LockState::Unlocked);
}

#[test]
fn exactly_one_collector_wins_each_claim() {
    let headers = headers();
    // SAFETY: the threads only forward.
    let won = wins(&headers, |header, _, me| match unsafe { header.forward(me * 4) }.unwrap() {
        Forward::Won(_) => header.forwarded() == Some(me * 4),
        Forward::Lost(address) => address == me * 4 || header.forwarded() != Some(address),
    });
    assert_eq!(won, headers.len());
}

#[test]
fn exactly_one_marker_finds_each_mark_clear() {
    let headers = headers();
    let won = wins(&headers, |header, cx, _| header.update_collector_bits(cx, |_| 1) == Ok(0));
    assert_eq!(won, headers.len());
}

#[test]
fn any_aligned_address_can_be_forwarded_to_and_no_other() {
    for address in [0, 4, 1 << 26, 1 << 27, 0x1234_5678, usize::MAX - 3] {
        let header = Header::new();
        // SAFETY: no other thread has the header.
        assert!(unsafe { header.forward(address + 2) }.is_err() && header.to_bits() == 0);
        // SAFETY: as above.
        assert!(matches!(unsafe { header.forward(address) }, Ok(Forward::Won(_))));
        assert_eq!(header.forwarded(), Some(address));
    }
}

#[test]
#[should_panic = "this header was forwarded"]
fn locking_the_old_copy_panics() {
    let old = Header::new();
    move_away(&old);
    old.enter(&Context::new());
}

#[test]
fn reclaiming_leaves_a_fresh_header_in_every_state() {
    for state in held_states() {
        let cx = Context::new();
        let mut header = held_in(state, &cx);
        header.reclaim();
        assert_eq!(header.to_bits(), 0);
    }
}

#[test]
fn reclaiming_serves_the_tickets_of_a_dead_object() {
    let (mut header, owner, mut cx) = (Header::new(), Context::new(), Context::new());
    header.enter(&owner);
    let ticket = header.begin_enter(&mut cx).unwrap();
    header.reclaim();
    ticket.block();
    assert!(!header.is_held_by(&cx));
}
