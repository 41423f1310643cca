//! Fat monitors are given back with no help from the runtime.

use std::time::Duration;

use jmm::raw::{Context, Header};
use jmm::{LockState, stats};

use crate::support::{alone, held_in, held_states};

/// Runs `test` alone, with a count of the fat monitors that it has live. None may be at its end.
fn counting(test: impl FnOnce(&dyn Fn() -> u64)) {
    let _alone = alone();
    let before = stats().live_monitors;
    test(&|| stats().live_monitors - before);
    assert_eq!(stats().live_monitors, before, "a fat monitor leaked");
}

#[test]
fn each_inflation_and_deflation_is_counted_once() {
    counting(|live| {
        let (cx, before) = (Context::new(), stats());
        let headers = [(); 100].map(|()| held_in(LockState::Fat, &cx));
        assert_eq!((live(), stats().inflations - before.inflations), (100, 100));
        headers.iter().for_each(|header| header.exit(&cx).unwrap());
        assert_eq!((live(), stats().deflations - before.deflations), (0, 100));
    });
}

#[test]
fn object_that_dies_locked_gives_its_monitor_back_by_drop_or_reclaim() {
    counting(|live| {
        let cx = Context::new();
        let [dropped, mut swept] = [(); 2].map(|()| held_in(LockState::Fat, &cx));
        drop(dropped);
        assert_eq!(live(), 1);
        swept.reclaim();
        assert_eq!(live(), 0);
    });
}

#[test]
fn object_that_dies_just_after_a_ticket_was_dropped_gives_its_monitor_back() {
    counting(|live| {
        let mut cx = Context::new();
        let header = held_in(LockState::Thin, &cx);
        drop(header.begin_wait(&mut cx));
        assert_eq!(live(), 1);
    });
}

#[test]
fn last_ticket_gives_back_the_monitor_of_a_dead_object() {
    counting(|live| {
        for (state, serve_last) in held_states().flat_map(|it| [(it, true), (it, false)]) {
            let [mut waiter, owner, mut queuer] = [(); 3].map(|()| Context::new());
            let header = held_in(state, &waiter);
            let waiting = header.begin_wait(&mut waiter).unwrap();
            header.enter(&owner);
            let queued = header.begin_enter(&mut queuer).unwrap();
            drop(header);
            assert!(queued.try_enter().is_ok());
            assert_eq!(live(), 1);
            if serve_last {
                waiting.block(Some(Duration::ZERO)).unwrap();
            } else {
                drop(waiting);
            }
            assert_eq!(live(), 0);
        }
    });
}

#[test]
fn monitor_of_a_dead_object_serves_the_next_like_a_new_one() {
    counting(|live| {
        let (cx, other) = (Context::new(), Context::new());
        let dead = Header::new();
        (0..20).for_each(|_| dead.enter(&cx));
        drop(dead);
        let next = held_in(LockState::Fat, &other);
        assert!(next.is_held_by(&other) && !next.is_held_by(&cx));
        next.exit(&other).unwrap();
        assert_eq!((live(), next.state()), (0, LockState::Unlocked));
    });
}
