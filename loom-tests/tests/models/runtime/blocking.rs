//! A mutator blocks, and only a thread that has first stopped the world releases it. So a call that
//! blocked outside a safe region would be a deadlock, and one that returned early a race on its data.

use std::sync::Arc;

use jmm::raw::{Context, Header, MonitorTable};
use jmm::runtime::{ClassInit, ErroneousClass, Mutator, World};
use jmm::thread::Thread;
use loom_tests::{Model, thread};

/// The mutator's one root: an object that the stop moves.
type Root = Box<Header>;

fn released_in_a_stop<R>(
    root: Root,
    block: impl FnOnce(&mut Mutator<Root>, &mut Context) -> R,
    release: impl FnOnce(&Header, &Thread) + Send + 'static,
) -> R {
    let (world, mut cx) = (World::with_member_data(), Context::new());
    let (mut mutator, blocked) = (world.attach_with(root).leave(), cx.thread().clone());
    let collector = thread::spawn(move || {
        let mut stopped = world.stop();
        let root: &mut Root = stopped.members().next().unwrap();
        let copy = Box::new(std::mem::take(&mut **root));
        drop(std::mem::replace(root, copy));
        release(root, &blocked);
    });
    let result = block(&mut mutator, &mut cx);
    mutator.data_mut();
    collector.join().unwrap();
    result
}

/// These calls only put the safepoint protocol and a ticket in sequence, and each has unbounded models.
fn model() -> Model {
    Model::threads(2).beyond_loom()
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn an_object_moves_under_an_enter() {
    model().expect([true], || {
        let (root, owner) = (Root::default(), Context::new());
        root.enter(&owner);
        let enter = |mutator: &mut Mutator<Root>, cx: &mut Context| {
            let header = &raw const **mutator.data();
            // SAFETY: the header stays where it is until the next safepoint.
            unsafe { mutator.enter_movable(cx, header) };
            mutator.data_mut().exit(cx).is_ok()
        };
        released_in_a_stop(root, enter, move |header, _| header.exit(&owner).unwrap())
    });
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn an_object_moves_under_a_wait() {
    model().expect([(false, true)], || {
        let notifier = Context::new();
        let wait = |mutator: &mut Mutator<Root>, cx: &mut Context| {
            mutator.data().enter(cx);
            let header = &raw const **mutator.data();
            // SAFETY: the header stays where it is until the next safepoint.
            let outcome = unsafe { mutator.wait_movable(cx, header, None) }.unwrap();
            (outcome.timed_out(), mutator.data_mut().exit(cx).is_ok())
        };
        released_in_a_stop(Root::default(), wait, move |header, _| {
            header.enter(&notifier);
            header.notify(&notifier).and(header.exit(&notifier)).unwrap();
        })
    });
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn a_table_entry_is_entered_across_a_stop() {
    model().expect([true], || {
        let (table, owner) = (Arc::new(MonitorTable::new()), Context::new());
        table.enter(7, &owner);
        let theirs = Arc::clone(&table);
        let enter = |mutator: &mut Mutator<Root>, cx: &mut Context| {
            mutator.enter(cx, table.at(7));
            table.exit(7, cx).is_ok() && table.is_empty()
        };
        released_in_a_stop(Root::default(), enter, move |_, _| theirs.exit(7, &owner).unwrap())
    });
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn a_park_lasts_across_a_stop() {
    model().expect([()], || {
        released_in_a_stop(Root::default(), |m, cx| m.park(cx, None), |_, parked| parked.unpark());
    });
}

#[test]
fn a_join_lasts_across_a_stop() {
    model().expect([true], || {
        let other = Context::new();
        let thread = other.thread().clone();
        let join = |mutator: &mut Mutator<Root>, cx: &mut Context| mutator.join(cx, &thread, None);
        released_in_a_stop(Root::default(), join, |_, _| drop(other)).unwrap()
    });
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn a_wait_for_a_class_lasts_across_a_stop() {
    model().expect([true], || {
        let class = ClassInit::new();
        let initializer = class.begin(&Context::new()).unwrap().unwrap();
        let ask = |mutator: &mut Mutator<Root>, cx: &mut Context| {
            mutator.initialize::<ErroneousClass>(cx, &class, |_, _| unreachable!()).is_ok()
        };
        released_in_a_stop(Root::default(), ask, |_, _| initializer.finish())
    });
}

/// Its wait is an exit and an enter, and the other thread may get the lock in between.
#[cfg(shuttle)]
#[test]
fn a_wait_of_no_time_takes_the_lock_again() {
    model().only_step_by_step().expect([0, 1], || {
        let (mut mutator, mut cx, other) =
            (World::new().attach().leave(), Context::new(), Context::new());
        let shared = (Header::new(), loom_tests::Data::new(0));
        shared.0.enter(&cx);
        let wait = |(header, field): &(Header, loom_tests::Data<u32>)| {
            assert!(
                mutator.wait(&mut cx, header, Some(std::time::Duration::ZERO)).unwrap().timed_out()
            );
            field.get()
        };
        let barge = move |(header, field): &(Header, loom_tests::Data<u32>)| {
            if header.try_enter(&other) {
                field.set(1);
                header.exit(&other).unwrap();
            }
            other
        };
        loom_tests::race(shared, wait, barge).0
    });
}

#[test]
fn an_uninterruptible_wait_releases_the_lock_with_an_interrupt_pending() {
    model().expect([(false, true)], || {
        let (mut mutator, mut cx, other) =
            (World::new().attach().leave(), Context::new(), Context::new());
        let header = Header::new();
        header.enter(&cx);
        cx.thread().interrupt();
        let wait = |header: &Header| mutator.wait_uninterruptibly(&mut cx, header, None).unwrap();
        let notify = move |header: &Header| {
            header.enter(&other);
            header.notify(&other).and(header.exit(&other)).unwrap();
            other
        };
        (loom_tests::race(header, wait, notify).0.timed_out(), cx.interrupted())
    });
}
