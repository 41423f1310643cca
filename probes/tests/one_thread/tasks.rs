//! The futures, with several contexts taking turns.

use std::future::{pending, ready};

use jmm::Interrupted;
use jmm::raw::{Context, Header, Lock as _, MonitorTable};
use jmm::runtime::{ClassInit, ThreadDump, World};
use jmm::thread::State;

use crate::by_hand::{Sleeper, at_once};

pub fn run() {
    crate::run!(
        exit_wakes_a_queued_task,
        successor_that_loses_still_gets_the_lock,
        notify_ends_a_wait,
        timer_and_interrupt_end_a_wait,
        park_sleep_and_join_wake,
        task_waits_for_a_class,
        world_stops_and_resumes,
        dump_finds_a_deadlock,
    );
    assert_eq!(jmm::stats().live_monitors, 0);
}

fn exit_wakes_a_queued_task() {
    let (table, owner, mut cx) = (MonitorTable::new(), Context::new(), Context::new());
    table.enter(7, &owner);
    let queued = Sleeper::new(table.at(7).begin_enter(&mut cx).unwrap());
    table.exit(7, &owner).unwrap();
    queued.finish();
    table.exit(7, &cx).unwrap();
    assert!(table.is_empty());
}

/// The choice between barging and a hand-off reads the clock, where there is one.
fn successor_that_loses_still_gets_the_lock() {
    let (header, owner, mut cx) = (Header::new(), Context::new(), Context::new());
    header.enter(&owner);
    let mut queued = Sleeper::new(header.begin_enter(&mut cx).unwrap());
    header.exit(&owner).unwrap();
    assert!(header.try_enter(&owner));
    queued.sleep_again();
    header.exit(&owner).unwrap();
    queued.finish();
    header.exit(&cx).unwrap();
}

fn notify_ends_a_wait() {
    let (header, notifier, mut cx) = (Header::new(), Context::new(), Context::new());
    header.enter(&cx);
    let waiter = Sleeper::new(header.begin_wait(&mut cx).unwrap());
    header.enter(&notifier);
    header.notify(&notifier).unwrap();
    header.exit(&notifier).unwrap();
    assert!(!waiter.finish().unwrap().timed_out());
    header.exit(&cx).unwrap();
}

fn timer_and_interrupt_end_a_wait() {
    let (header, mut cx) = (Header::new(), Context::new());
    let thread = cx.thread().clone();
    header.enter(&cx);
    assert!(at_once(header.begin_wait(&mut cx).unwrap().until(ready(()))).unwrap().timed_out());
    let waiter = Sleeper::new(header.begin_wait(&mut cx).unwrap().until(pending::<()>()));
    assert_eq!(thread.state(), State::TimedWaiting);
    thread.interrupt();
    assert_eq!(waiter.finish(), Err(Interrupted));
    header.exit(&cx).unwrap();
}

fn park_sleep_and_join_wake() {
    let (mut cx, other) = (Context::new(), Context::new());
    let (me, them) = (cx.thread().clone(), other.thread().clone());
    let parked = Sleeper::new(cx.park_async());
    me.unpark();
    parked.finish();
    assert_eq!(at_once(cx.sleep_until(ready(()))), Ok(()));
    let joiner = Sleeper::new(cx.join_async(&them));
    drop(other);
    assert_eq!(joiner.finish(), Ok(()));
}

fn task_waits_for_a_class() {
    let (class, first, mut second) = (ClassInit::new(), Context::new(), Context::new());
    let initializer = class.begin(&first).unwrap().unwrap();
    let waiter = Sleeper::new(class.begin_async(&mut second));
    initializer.finish();
    assert!(waiter.finish().unwrap().is_none() && class.is_initialized());
}

fn world_stops_and_resumes() {
    let world = World::new();
    let (mutator, mut collector) = (world.attach().leave(), world.attach());
    let request = Sleeper::new(collector.stop_world_async(|_| ()));
    assert!(mutator.is_stop_requested());
    let held = Sleeper::new(mutator.enter_safe_region().leave_async());
    request.finish();
    assert!(!held.finish().is_stop_requested());
}

fn dump_finds_a_deadlock() {
    let (left, right) = (Header::new(), Header::new());
    let (mut one, mut two) = (Context::new(), Context::new());
    let both = [one.thread().clone(), two.thread().clone()];
    left.enter(&one);
    right.enter(&two);
    let _tickets = (right.begin_enter(&mut one), left.begin_enter(&mut two));
    assert_eq!(ThreadDump::capture().deadlocks(), [both]);
}
