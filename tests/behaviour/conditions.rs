//! Conditions. The tests of waiting also run on one, through `every_lock`.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use jmm::raw::{Context, Header, Lock, MonitorTable, NotOwner};
use jmm::sync::Condition;
use jmm::thread::{self, State};
use jmm::{Interrupted, LockState, Monitor};

use crate::by_hand::Sleeper;
use crate::support::{race, until, until_state};

#[test]
fn a_notification_reaches_only_its_own_wait_set() {
    let (header, conditions) = (Header::new(), [Condition::new(), Condition::new()]);
    let sets: [&dyn Lock; 3] = [&header, &conditions[0].on(&header), &conditions[1].on(&header)];
    let (notifier, mut waiters) = (Context::new(), [(); 3].map(|()| Context::new()));
    let threads = waiters.each_ref().map(|cx| cx.thread().clone());
    let _tickets = Vec::from_iter(sets.iter().zip(&mut waiters).map(|(set, cx)| {
        set.enter(cx);
        set.begin_wait(cx).unwrap()
    }));
    assert!(sets.iter().all(|set| set.notify(&notifier) == Err(NotOwner)));
    header.enter(&notifier);
    for notified in [1, 0, 2] {
        assert_eq!(threads[notified].state(), State::Waiting);
        sets[notified].notify_all(&notifier).unwrap();
        assert_eq!(threads[notified].state(), State::Blocked);
    }
}

#[test]
fn use_with_a_second_monitor_panics_while_there_are_waiters_and_changes_nothing() {
    let (table, second) = (MonitorTable::new(), Monitor::new(RefCell::new(1)));
    let (condition, mut cx) = (Condition::new(), Context::new());
    let first = condition.on(table.at(7));
    first.enter(&cx);
    let waiting = Sleeper::new(first.begin_wait(&mut cx).unwrap());

    let mut guard = second.lock_mut();
    let panic = catch_unwind(AssertUnwindSafe(|| condition.wait(&mut guard))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"jmm: this condition has waiters on another monitor"));
    assert!(catch_unwind(AssertUnwindSafe(|| condition.notify_all(&guard))).is_err());
    assert_eq!((*guard, second.state(), waiting.is_woken()), (1, LockState::Thin, false));

    drop(waiting);
    assert!(condition.wait_timeout(&mut guard, Duration::ZERO).unwrap().timed_out());
}

#[test]
fn a_condition_may_move_or_die_while_it_has_waiters() {
    let (header, notifier) = (Header::new(), Context::new());
    let (mut first, mut second) = (Context::new(), Context::new());
    let (threads, condition) =
        ([first.thread().clone(), second.thread().clone()], Condition::new());
    for cx in [&mut first, &mut second] {
        header.enter(cx);
        std::mem::forget(condition.on(&header).begin_wait(cx));
    }
    header.enter(&notifier);
    let moved = Box::new(condition);
    moved.on(&header).notify(&notifier).unwrap();
    drop(moved);
    Condition::new().on(&header).notify_all(&notifier).unwrap();
    assert_eq!(threads.map(|thread| thread.state()), [State::Blocked, State::Waiting]);
}

#[test]
fn a_wait_releases_every_level_and_fails_on_an_interrupt() {
    let (monitor, condition) = (Monitor::new(Cell::new(false)), Condition::new());
    thread::scope(|scope| {
        let waiter = scope.spawn(|| {
            let (_outer, mut inner) = (monitor.lock(), monitor.lock());
            let first = condition.wait(&mut inner);
            thread::current().interrupt();
            while !inner.get() {
                condition.wait_uninterruptibly(&mut inner);
            }
            let late = condition.wait_timeout_while(&mut inner, Duration::MAX, Cell::get);
            (first, late, thread::interrupted())
        });
        until_state(waiter.thread(), State::Waiting);
        waiter.thread().interrupt();
        until("it waits again", || waiter.thread().waited_count() == 2);
        monitor.lock().set(true);
        condition.notify(&monitor.lock());
        assert_eq!(waiter.join().unwrap(), (Err(Interrupted), Err(Interrupted), false));
    });
}

#[test]
fn a_queue_on_two_conditions_passes_every_item() {
    let queue = Monitor::new(RefCell::new(VecDeque::new()));
    let (not_empty, not_full) = (Condition::new(), Condition::new());
    let sums = race(8, |me| {
        let step = |item: u64| {
            let mut items = queue.lock_mut();
            if me % 2 == 0 {
                not_full.wait_while(&mut items, |items| items.len() == 3).unwrap();
                items.push_back(item);
                not_empty.notify(&items);
                return 0;
            }
            not_empty.wait_while(&mut items, VecDeque::is_empty).unwrap();
            not_full.notify(&items);
            items.pop_front().unwrap()
        };
        (1..=2_000).map(step).sum::<u64>()
    });
    assert_eq!((sums.iter().sum::<u64>(), queue.state()), (4 * 2_001_000, LockState::Unlocked));
}
