//! The hook for contended enters and waits.

use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use jmm::raw::MonitorEvent::{self, ContendedEnter, ContendedEnterEnded, Wait, WaitEnded};
use jmm::raw::{Context, Header, Lock, MonitorTable};
use jmm::runtime::World;

use crate::every_lock::BRIEF;
use crate::tasks::cancel;

fn hooked() -> (Context, Receiver<MonitorEvent>) {
    let (mut cx, (sender, events)) = (Context::new(), channel());
    cx.set_monitor_hook(move |event| sender.send(event).unwrap());
    (cx, events)
}

fn taken(events: &Receiver<MonitorEvent>) -> Vec<MonitorEvent> {
    events.try_iter().collect()
}

#[test]
fn calls_that_do_not_queue_or_wait_tell_nothing() {
    let ((cx, events), header, owner) = (hooked(), Header::new(), Context::new());
    header.enter(&cx);
    cx.thread().interrupt();
    header.wait(&cx, None).unwrap_err();
    header.exit(&cx).unwrap();
    header.enter(&owner);
    assert!(!header.try_enter(&cx) && header.wait(&cx, None).is_err());
    assert_eq!(taken(&events), []);
}

#[test]
fn a_contended_enter_tells_how_it_ended_and_how_long_it_took() {
    let (table, header, owner) = (MonitorTable::new(), Header::new(), Context::new());
    for lock in [&header as &dyn Lock, &table.at(7)] {
        let (mut cx, events) = hooked();
        lock.enter(&owner);
        assert_eq!(lock.enter_interruptibly(&cx, Some(BRIEF)), Ok(false));
        drop(lock.begin_enter(&mut cx));
        let mut mutator = World::new().attach().leave();
        assert_eq!(mutator.enter_interruptibly(&mut cx, lock, Some(BRIEF)), Ok(false));
        let gave_up =
            |it: &[_]| matches!(it, [ContendedEnter, ContendedEnterEnded { entered: false, .. }]);
        assert_eq!(taken(&events).chunks(2).filter(|it| gave_up(it)).count(), 3);

        let (start, ticket) = (Instant::now(), lock.begin_enter(&mut cx).unwrap());
        assert_eq!(taken(&events), [ContendedEnter]);
        std::thread::sleep(BRIEF);
        lock.exit(&owner).unwrap();
        assert!(cancel(ticket).is_some());
        let [ContendedEnterEnded { blocked, entered: true, .. }] = taken(&events)[..] else {
            panic!()
        };
        assert!((BRIEF..=start.elapsed()).contains(&blocked));
    }
}

#[test]
fn a_wait_tells_its_time_in_the_wait_set_and_its_time_blocked() {
    let ((mut cx, events), header, notifier) = (hooked(), Header::new(), Context::new());
    header.enter(&cx);
    let (start, ticket) = (Instant::now(), header.begin_wait(&mut cx).unwrap());
    assert_eq!(taken(&events), [Wait]);
    header.enter(&notifier);
    std::thread::sleep(BRIEF);
    header.notify(&notifier).unwrap();
    let most_waited = start.elapsed();
    std::thread::sleep(2 * BRIEF);
    header.exit(&notifier).unwrap();
    ticket.block(None).unwrap();
    let [WaitEnded { waited, blocked, notified: true, .. }] = taken(&events)[..] else { panic!() };
    assert!((BRIEF..=most_waited).contains(&waited) && blocked >= 2 * BRIEF);

    header.exit(&cx).unwrap();
    header.enter(&cx);
    for timeout in [std::time::Duration::ZERO, BRIEF] {
        assert!(header.wait(&cx, Some(timeout)).unwrap().timed_out());
        assert!(matches!(taken(&events)[..], [Wait, WaitEnded { notified: false, .. }]));
    }
    drop(header.begin_wait(&mut cx));
    assert!(matches!(taken(&events)[..], [Wait, WaitEnded { notified: false, .. }]));
}

/// It would hang under the lock of the table's stripe, or of the monitor.
#[test]
fn the_hook_can_look_at_the_lock_and_take_a_dump() {
    let (table, owner) = (std::sync::Arc::new(MonitorTable::new()), Context::new());
    let (mut cx, theirs, (sender, seen)) = (Context::new(), table.clone(), channel());
    cx.set_monitor_hook(move |_| {
        drop(jmm::runtime::ThreadDump::capture());
        sender.send(theirs.at(7).owner().map(|it| it.thread)).unwrap();
    });
    table.enter(7, &owner);
    let ticket = table.at(7).begin_enter(&mut cx).unwrap();
    table.exit(7, &owner).unwrap();
    ticket.block();
    table.wait(7, &cx, Some(BRIEF)).unwrap();
    let expected = [&owner, &cx, &cx, &cx].map(|it| Some(it.thread().clone()));
    assert_eq!(Vec::from_iter(seen.try_iter()), expected);
}

#[test]
fn a_thread_ends_even_if_dropping_its_hook_panics() {
    struct Panics;
    impl Drop for Panics {
        fn drop(&mut self) {
            panic!("on purpose");
        }
    }

    let (mut cx, captured) = (Context::new(), Panics);
    cx.set_monitor_hook(move |_| _ = &captured);
    let thread = cx.thread().clone();
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(cx))).unwrap_err();
    assert!(!thread.is_alive());
}
