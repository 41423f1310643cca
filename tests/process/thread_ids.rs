//! A header has room for 65,535 thread ids, which are reused.

use std::sync::Barrier;
use std::time::Duration;

use jmm::raw::{Context, Header, MonitorTable, NotOwner};
use jmm::thread;
use jmm::{LockState, Monitor};

use crate::support::{alone, held_in, held_states};

/// What a header looks like while the next new thread holds it. It differs from id to id.
fn next_id() -> u64 {
    held_in(LockState::Thin, &Context::new()).to_bits()
}

/// Asserts that the ids of the threads that `life` starts and ends can be used again.
#[track_caller]
fn assert_frees_its_ids(life: impl FnOnce()) {
    let next_ids =
        || [(); 3].map(|()| held_in(LockState::Thin, &Context::new())).map(|it| it.to_bits());
    let before = next_ids();
    life();
    assert_eq!(next_ids(), before);
}

/// Uses up an id for each thread, until the result is dropped.
fn hold_one_each(threads: &[Context]) -> Vec<Header> {
    let headers = Vec::from_iter(threads.iter().map(|_| Header::new()));
    headers.iter().zip(threads).for_each(|(header, cx)| header.enter(cx));
    headers
}

#[test]
fn idle_threads_use_no_ids_up() {
    let _alone = alone();
    let idle = Vec::from_iter((0..200_000).map(|_| Context::new()));
    for cx in idle.iter().step_by(2) {
        held_in(LockState::Thin, cx).exit(cx).unwrap();
    }
    let busy = Context::new();
    held_states().for_each(|state| held_in(state, &busy).exit(&busy).unwrap());
}

#[test]
fn thread_that_started_in_a_burst_gets_a_small_id_after_it() {
    let _alone = alone();
    let burst = Vec::from_iter((0..66_000).map(|_| Context::new()));
    let locks = hold_one_each(&burst);
    let state_when_held = || {
        let monitor = Monitor::new(());
        (monitor.lock(), monitor.state()).1
    };
    let (started, over) = (Barrier::new(2), Barrier::new(2));
    let survivor = Context::new();
    std::thread::scope(|scope| {
        let os_thread = scope.spawn(|| {
            let during = state_when_held();
            started.wait();
            over.wait();
            (during, state_when_held())
        });
        started.wait();
        drop((locks, burst));
        over.wait();
        assert_eq!(os_thread.join().unwrap(), (LockState::Fat, LockState::Thin));
    });
    held_states().for_each(|state| held_in(state, &survivor).exit(&survivor).unwrap());
}

#[test]
fn thread_that_keeps_no_id_gives_it_back_however_its_last_lock_ends() {
    let _alone = alone();
    let owner = Context::new();
    let _keepers = Vec::from_iter((0..17_000).map(|_| Context::new()));
    let mut cx = Context::new();
    assert_frees_its_ids(|| held_in(LockState::Fat, &cx).exit(&cx).unwrap());
    assert_frees_its_ids(|| drop(held_in(LockState::Thin, &cx)));
    assert_frees_its_ids(|| drop(held_in(LockState::Thin, &owner).begin_enter(&mut cx)));
    assert_frees_its_ids(|| drop(held_in(LockState::Thin, &cx).begin_wait(&mut cx)));
}

#[test]
fn id_of_an_os_thread_that_forgot_a_guard_is_reused_once_the_monitor_dies() {
    let _alone = alone();
    assert_frees_its_ids(|| {
        let monitor = Monitor::new(());
        std::thread::scope(|scope| {
            scope.spawn(|| std::mem::forget(monitor.lock())).join().unwrap()
        });
    });
}

#[test]
fn threads_beyond_the_ids_lock_fat_and_later_threads_lock_thin_again() {
    let _alone = alone();
    let mut burst: Vec<Context> = (0..66_000).map(|_| Context::new()).collect();
    let locks = hold_one_each(&burst);
    let [first, .., one, other] = &mut burst[..] else { unreachable!() };

    let header = Header::new();
    (0..2).for_each(|_| header.enter(one));
    assert_eq!(header.state(), LockState::Fat);
    assert!(!header.try_enter(first) && !header.try_enter(other));
    assert_eq!(header.exit(other), Err(NotOwner));
    let waiting = header.begin_wait(one).unwrap();
    header.enter(other);
    header.notify(other).unwrap();
    header.exit(other).unwrap();
    assert!(!waiting.block(None).unwrap().timed_out());
    (0..2).for_each(|_| header.exit(one).unwrap());
    assert_eq!(header.state(), LockState::Unlocked);

    let table = MonitorTable::new();
    table.enter(7, one);
    assert!(table.is_held_by(7, one) && !table.try_enter(7, other));
    table.exit(7, one).unwrap();
    assert!(table.is_empty());

    // An id that lost its high bits would be that of an earlier thread.
    let held = held_in(LockState::Thin, first);
    assert!(burst[65_000..].iter().all(|cx| held.exit(cx).is_err() && !held.try_enter(cx)));

    // The large ids come back last, so they would be first out of a plain stack.
    drop((held, locks, burst));
    let later = Context::new();
    held_states().for_each(|state| held_in(state, &later).exit(&later).unwrap());
}

#[test]
fn id_is_reused_after_any_use_of_a_lock() {
    let _alone = alone();
    for state in held_states() {
        assert_frees_its_ids(|| {
            let (mut one, mut other) = (Context::new(), Context::new());
            let header = held_in(state, &one);
            (0..2).for_each(|_| header.enter(&one));
            header.exit(&one).unwrap();
            assert!(!header.try_enter(&other) && header.exit(&other).is_err());
            assert!(!header.begin_enter(&mut other).unwrap().block_timeout(Duration::ZERO));
            let queued = header.begin_enter(&mut other).unwrap();
            drop(header.begin_wait(&mut one));
            queued.block();
            header.exit(&other).unwrap();

            let table = MonitorTable::new();
            (0..2).for_each(|_| table.enter(7, &one));
            (0..2).for_each(|_| table.exit(7, &one).unwrap());
        });
    }
}

#[test]
fn id_of_a_thread_that_ended_with_a_lock_is_reused_once_the_object_dies() {
    let _alone = alone();
    for state in held_states() {
        assert_frees_its_ids(|| {
            let (own_id, cx) = (next_id(), Context::new());
            let [first, second] = [state, LockState::Thin].map(|state| held_in(state, &cx));
            (0..2).for_each(|_| first.enter(&cx));
            drop((cx, second));
            assert_ne!(next_id(), own_id);
        });
    }
}

#[test]
fn id_of_a_thread_that_ended_with_a_lock_is_reused_once_another_has_taken_that() {
    let _alone = alone();
    for state in held_states() {
        let (taker, mut kept) = (Context::new(), None);
        assert_frees_its_ids(|| {
            let header = held_in(state, &Context::new());
            kept.insert(header).enter(&taker);
        });
    }
}

#[test]
fn id_is_reused_after_a_ticket_outlived_its_object() {
    let _alone = alone();
    assert_frees_its_ids(|| {
        let (owner, mut cx) = (Context::new(), Context::new());
        let ticket = held_in(LockState::Thin, &owner).begin_enter(&mut cx).unwrap();
        assert!(ticket.try_enter().is_ok());
    });
}

#[test]
fn id_of_an_os_thread_is_reused_even_if_its_destructors_lock() {
    static MONITOR: Monitor<()> = Monitor::new(());
    struct LocksWhenDropped;
    impl Drop for LocksWhenDropped {
        fn drop(&mut self) {
            // Enough to earn a bias, whose exits would not give the id back.
            let _outer = MONITOR.lock();
            (0..30_000).for_each(|_| drop(MONITOR.try_lock()));
        }
    }
    thread_local!(static FIRST: LocksWhenDropped = const { LocksWhenDropped });
    thread_local!(static LAST: LocksWhenDropped = const { LocksWhenDropped });

    let _alone = alone();
    assert_frees_its_ids(|| {
        let os = std::thread::spawn(|| {
            FIRST.with(|_| ());
            assert!(thread::current().is_alive());
            LAST.with(|_| ());
        });
        os.join().unwrap();
    });
}
