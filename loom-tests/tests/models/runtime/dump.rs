//! A dump shows one instant, whatever the threads do meanwhile.

use std::sync::Arc;

use jmm::raw::{Context, Header};
use jmm::runtime::ThreadDump;
use jmm::thread::{State, Thread};
use loom_tests::Model;
use loom_tests::executor::poll_once;

use super::race;

/// Two threads, each of which holds its own lock.
fn two_owners() -> (Arc<[Header; 2]>, [Context; 2], [Thread; 2]) {
    let (locks, owners) = ([Header::new(), Header::new()], [Context::new(), Context::new()]);
    locks.iter().zip(&owners).for_each(|(lock, owner)| lock.enter(owner));
    let threads = owners.each_ref().map(|owner| owner.thread().clone());
    (Arc::new(locks), owners, threads)
}

/// Whether the dump shows `thread` blocked, which it must say by its state and its monitor alike.
fn is_blocked(dump: &ThreadDump, thread: &Thread) -> bool {
    let info = dump.get(thread).unwrap();
    assert_eq!(info.state == State::Blocked, info.monitor.is_some());
    info.monitor.is_some()
}

#[test]
fn a_cycle_shows_exactly_when_its_last_thread_is_blocked() {
    Model::threads(2).expect([(false, 0), (true, 1)], || {
        let (locks, [mut one, mut two], threads) = two_owners();
        let _first = locks[1].begin_enter(&mut one).unwrap();
        let (_second, dump) =
            race(&locks, |locks| locks[0].begin_enter(&mut two), |_| ThreadDump::capture());
        (is_blocked(&dump, &threads[1]), dump.deadlocks().len())
    });
}

/// A dump that read one monitor at a time could see both edges, which never exist together.
#[test]
fn edges_from_different_times_make_no_cycle() {
    Model::threads(2).expect([[true, false], [false, false], [false, true]], || {
        let (locks, [mut one, mut two], threads) = two_owners();
        // These make the dump look at both monitors, whenever it lists the threads.
        let [left, right] = &mut [Context::new(), Context::new()];
        let _queued = (locks[0].begin_enter(left), locks[1].begin_enter(right));
        let first = locks[1].begin_enter(&mut one).unwrap();
        let swap_roles = |locks: &[Header; 2]| {
            drop(first);
            locks[0].begin_enter(&mut two)
        };
        let (_second, dump) = race(&locks, swap_roles, |_| ThreadDump::capture());
        assert!(dump.deadlocks().is_empty());
        threads.each_ref().map(|thread| is_blocked(&dump, thread))
    });
}

#[test]
fn the_heir_to_an_owners_record_is_never_shown_as_the_owner() {
    Model::threads(2).expect([None, Some(true)], || {
        jmm::model::configure(|settings| settings.tuning.recycle = true);
        let (lock, owner, mut waiter) = (Arc::new(Header::new()), Context::new(), Context::new());
        let threads = [owner.thread().clone(), waiter.thread().clone()];
        lock.enter(&waiter);
        let _waiting = lock.begin_wait(&mut waiter).unwrap();
        lock.enter(&owner);
        let (dump, _heir) = race(
            &lock,
            |_| ThreadDump::capture(),
            |lock| {
                lock.exit(&owner).unwrap();
                drop(owner);
                Context::new()
            },
        );
        dump.get(&threads[1]).unwrap().owner.as_ref().map(|shown| *shown == threads[0])
    });
}

#[test]
fn the_heir_to_a_thin_owners_record_is_never_its_owner() {
    Model::threads(2).expect([None, Some(true)], || {
        jmm::model::configure(|settings| settings.tuning.recycle = true);
        let (lock, owner) = (Arc::new(Header::new()), Context::new());
        let thread = owner.thread().clone();
        lock.enter(&owner);
        let pass_record_on = |lock: &Header| {
            lock.exit(&owner).unwrap();
            drop(owner);
            Context::new()
        };
        race(&lock, pass_record_on, Header::owner).1.map(|shown| shown.thread == thread)
    });
}

/// One thread gives up its join before the other asks for its lock.
#[test]
fn a_join_and_a_ticket_from_different_times_make_no_cycle() {
    Model::threads(2).expect([[true, false], [false, false], [false, true]], || {
        let (locks, [mut one, mut two], threads) = two_owners();
        let mut bystander = Context::new();
        let _queued = locks[0].begin_enter(&mut bystander);
        let mut joining = Box::pin(one.join_async(&threads[1]));
        assert!(poll_once(joining.as_mut()).is_none());
        let swap_roles = |locks: &[Header; 2]| {
            // The checker does not see a join end, so this gives it a step to put the dump before.
            assert!(locks[0].monitor_id().is_some());
            drop(joining);
            locks[0].begin_enter(&mut two)
        };
        let (_ticket, dump) = race(&locks, swap_roles, |_| ThreadDump::capture());
        assert!(dump.deadlocks().is_empty());
        threads.each_ref().map(|thread| dump.get(thread).unwrap().needs.is_some())
    });
}
