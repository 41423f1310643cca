//! Blocking through a `Mutator`: the world can stop meanwhile.

use std::thread::scope;
use std::time::Duration;

use jmm::Interrupted;
use jmm::raw::{Context, Header, MonitorTable, WaitError};
use jmm::runtime::{ClassInit, ErroneousClass, Mutator, World};
use jmm::thread::{State, Thread};

use crate::support::{until, until_state};

/// Runs `block` on a mutator, and `release` in a stopped world once that mutator is not runnable.
fn released_in_a_stop<R: Send>(
    block: impl FnOnce(&mut Mutator, &mut Context) -> R + Send,
    state: State,
    release: impl FnOnce(&Thread),
) -> R {
    let (world, mut cx) = (World::new(), Context::new());
    let (mut mutator, thread) = (world.attach().leave(), cx.thread().clone());
    scope(|scope| {
        let blocked = scope.spawn(move || block(&mut mutator, &mut cx));
        until_state(&thread, state);
        let stopped = world.stop();
        release(&thread);
        assert!(!blocked.is_finished());
        drop(stopped);
        blocked.join().unwrap()
    })
}

#[test]
fn enter_lets_the_world_stop() {
    let (header, table, owner) = (Header::new(), MonitorTable::new(), Context::new());
    header.enter(&owner);
    table.enter(7, &owner);
    let enter_header = |mutator: &mut Mutator, cx: &mut Context| {
        mutator.enter(cx, &header);
        header.exit(cx)
    };
    let enter_table = |mutator: &mut Mutator, cx: &mut Context| {
        mutator.enter(cx, table.at(7));
        table.exit(7, cx)
    };
    released_in_a_stop(enter_header, State::Blocked, |_| header.exit(&owner).unwrap()).unwrap();
    released_in_a_stop(enter_table, State::Blocked, |_| table.exit(7, &owner).unwrap()).unwrap();
    assert!(table.is_empty());
}

#[test]
fn wait_lets_the_world_stop_and_ends_for_each_of_its_reasons() {
    let (table, notifier) = (MonitorTable::new(), Context::new());
    let wait = |mutator: &mut Mutator, cx: &mut Context| {
        assert_eq!(mutator.wait(cx, table.at(7), None), Err(WaitError::NotOwner));
        mutator.enter(cx, table.at(7));
        assert!(mutator.wait(cx, table.at(7), Some(Duration::ZERO)).unwrap().timed_out());
        table.exit(7, cx).unwrap();
    };
    wait(&mut World::new().attach().leave(), &mut Context::new());
    let wait = |mutator: &mut Mutator, cx: &mut Context| {
        mutator.enter(cx, table.at(7));
        let outcome = mutator.wait(cx, table.at(7), None);
        table.exit(7, cx).unwrap();
        outcome.map(|outcome| outcome.timed_out())
    };
    let notify = |_: &Thread| {
        table.enter(7, &notifier);
        table.notify(7, &notifier).unwrap();
        table.exit(7, &notifier).unwrap();
    };
    assert_eq!(released_in_a_stop(wait, State::Waiting, notify), Ok(false));
    let interrupted = released_in_a_stop(wait, State::Waiting, Thread::interrupt);
    assert_eq!(interrupted, Err(WaitError::Interrupted));
}

#[test]
fn park_sleep_and_join_let_the_world_stop() {
    released_in_a_stop(|mutator, cx| mutator.park(cx, None), State::Waiting, Thread::unpark);
    let sleep =
        |mutator: &mut Mutator, cx: &mut Context| mutator.sleep(cx, Duration::from_secs(9999));
    assert_eq!(released_in_a_stop(sleep, State::TimedWaiting, Thread::interrupt), Err(Interrupted));
    let other = Context::new();
    let thread = other.thread().clone();
    let join = |mutator: &mut Mutator, cx: &mut Context| mutator.join(cx, &thread, None);
    assert_eq!(released_in_a_stop(join, State::Waiting, |_| drop(other)), Ok(true));
}

#[test]
fn an_object_moves_while_a_thread_enters_it_and_again_while_it_waits() {
    let (world, mut cx, owner) = (World::with_member_data(), Context::new(), Context::new());
    let mut mutator = world.attach_with(Box::new(Header::new())).leave();
    mutator.data().enter(&owner);
    let thread = cx.thread().clone();
    let move_and = |then: &dyn Fn(&Header)| {
        for root in world.stop().members() {
            let copy = Box::new(std::mem::take(&mut **root));
            drop(std::mem::replace(root, copy));
            then(root);
        }
    };
    scope(|scope| {
        scope.spawn(move || {
            let header = &raw const **mutator.data();
            // SAFETY: the header stays where it is until the next safepoint.
            unsafe { mutator.enter_movable(&mut cx, header) };
            let header = &raw const **mutator.data();
            // SAFETY: as above.
            unsafe { mutator.wait_movable(&mut cx, header, None) }.unwrap();
            mutator.data().exit(&cx).unwrap();
        });
        until_state(&thread, State::Blocked);
        move_and(&|header| header.exit(&owner).unwrap());
        until_state(&thread, State::Waiting);
        move_and(&|header| {
            header.enter(&owner);
            header.notify(&owner).and(header.exit(&owner)).unwrap();
        });
    });
}

#[derive(Clone, Debug, PartialEq)]
enum Thrown {
    Arithmetic,
    NoClassDef,
}

impl From<ErroneousClass> for Thrown {
    fn from(_: ErroneousClass) -> Self {
        Self::NoClassDef
    }
}

#[test]
fn an_initialiser_can_block_and_a_thread_that_waits_for_it_holds_up_no_stop() {
    let (world, class, base) = (World::new(), ClassInit::new(), ClassInit::new());
    let (mut mutator, mut cx) = (world.attach().leave(), Context::new());
    let waiter_runs = jmm::Volatile::new(false);
    scope(|scope| {
        let result = mutator.initialize(&mut cx, &class, |mutator, cx| {
            scope.spawn(|| {
                let mut mutator = world.attach().leave();
                waiter_runs.store(true);
                let result = mutator.initialize(&mut Context::new(), &class, |_, _| Ok(()));
                assert_eq!(result, Err(Thrown::NoClassDef));
                assert_eq!(class.cause().as_deref(), Some(&Thrown::Arithmetic));
            });
            until("the waiter runs", || waiter_runs.load());
            mutator.stop_world(|| ());
            mutator.sleep(cx, Duration::ZERO).unwrap();
            mutator.initialize::<Thrown>(cx, &class, |_, _| unreachable!())?;
            mutator.initialize(cx, &base, |_, _| Err(Thrown::Arithmetic))
        });
        assert_eq!(result, Err(Thrown::Arithmetic));
    });
    assert!(base.cause::<Thrown>().is_some() && base.cause::<String>().is_none());
    assert!(ClassInit::new().cause::<Thrown>().is_none());
}

/// The loop that the manual of 0.1.0 gave for `monitorenter`.
#[test]
fn a_hand_written_ticket_loop_lets_the_world_stop() {
    let (header, owner) = (Header::new(), Context::new());
    header.enter(&owner);
    let monitorenter = |mutator: &mut Mutator, cx: &mut Context| {
        let mut queued = header.begin_enter(cx);
        while let Some(mut ticket) = queued {
            mutator.safe_region(|| ticket.block_until_ready());
            queued = ticket.try_enter().err();
        }
        drop(queued);
        header.exit(cx)
    };
    released_in_a_stop(monitorenter, State::Blocked, |_| header.exit(&owner).unwrap()).unwrap();
}

#[test]
fn an_interruptible_enter_holds_up_no_stop_and_gives_up_or_gets_the_lock() {
    use jmm::Interrupted;
    let (world, header, owner) = (World::new(), Header::new(), Context::new());
    let (mut mutator, mut cx) = (world.attach().leave(), Context::new());
    let thread = cx.thread().clone();
    thread.interrupt();
    assert_eq!(mutator.enter_interruptibly(&mut cx, &header, None), Err(Interrupted));
    header.enter(&owner);
    let soon = Some(std::time::Duration::from_millis(1));
    assert_eq!(mutator.enter_interruptibly(&mut cx, &header, soon), Ok(false));
    std::thread::scope(|scope| {
        let (world, header, thread) = (&world, &header, &thread);
        let interrupter = scope.spawn(move || {
            until_state(thread, State::Blocked);
            let _stopped = world.stop();
            thread.interrupt();
        });
        assert_eq!(mutator.enter_interruptibly(&mut cx, header, None), Err(Interrupted));
        interrupter.join().unwrap();
        scope.spawn(move || {
            until_state(thread, State::Blocked);
            header.exit(&owner).unwrap();
        });
        assert_eq!(mutator.enter_interruptibly(&mut cx, header, None), Ok(true));
    });
    assert_eq!((header.exit(&cx), header.state()), (Ok(()), jmm::LockState::Unlocked));
}
