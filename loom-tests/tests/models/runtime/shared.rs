//! A shared context's loan and end, and the interruptible calls.

use std::future::pending;
use std::sync::Arc;

use jmm::Interrupted;
use jmm::raw::{Context, Header};
use jmm::runtime::{SharedContext, World};
use loom_tests::executor::{run, timer};
use loom_tests::{Data, Model, beside};

use super::race;

#[test]
fn a_context_has_one_user_at_a_time_and_ends_after_the_last() {
    Model::threads(3).expect([0, 1, 2], || {
        let shared = Arc::new((SharedContext::new(Context::new()), Data::new(0)));
        let borrow = |(cx, uses): &(SharedContext, Data<u32>)| {
            if let Ok(lent) = cx.try_lend() {
                uses.set(uses.get() + 1);
                assert!(lent.thread().is_alive());
            }
        };
        let users = [beside(&shared, borrow), beside(&shared, borrow)];
        shared.0.end();
        users.into_iter().for_each(|user| user.join().unwrap());
        assert!(!shared.0.thread().is_alive());
        shared.1.get()
    });
}

#[test]
fn a_loan_and_a_call_of_end_both_happen_before_the_end() {
    Model::threads(2).expect([()], || {
        let shared = Arc::new((SharedContext::new(Context::new()), [Data::new(0), Data::new(0)]));
        let read_if_ended = |(cx, data): &(SharedContext, [Data<u32>; 2]), theirs: usize| {
            (!cx.thread().is_alive()).then(|| data[theirs].get())
        };
        let user = beside(&shared, move |it| {
            drop(it.0.try_lend().inspect(|_| it.1[0].set(1)));
            read_if_ended(it, 1)
        });
        shared.1[1].set(1);
        shared.0.end();
        read_if_ended(&shared, 0);
        assert_ne!(user.join().unwrap(), Some(0));
    });
}

#[test]
fn an_interrupt_that_races_a_future_is_reported_or_stays() {
    Model::threads(2).expect([(Some(()), true), (None, false)], || {
        let cx = Arc::new(SharedContext::new(Context::new()));
        let result = race(&cx, |cx| run(cx.interruptible(timer())), |cx| cx.thread().interrupt());
        (result.0.ok(), cx.interrupted())
    });
}

/// The owner interrupts the thread that enters, and then exits.
fn interrupt_then_exit(enter: fn(&Header, &mut Context) -> Result<bool, Interrupted>) {
    Model::threads(2).beyond_loom().expect([(Some(true), true), (None, false)], move || {
        let (header, owner, mut cx) = (Arc::new(Header::new()), Context::new(), Context::new());
        let thread = cx.thread().clone();
        header.enter(&owner);
        let release = move |header: &Header| {
            thread.interrupt();
            header.exit(&owner).unwrap();
            owner
        };
        let (result, _owner) = race(&header, |header| enter(header, &mut cx), release);
        assert_eq!(header.exit(&cx).is_ok(), result.is_ok());
        assert_eq!(header.state(), jmm::LockState::Unlocked);
        (result.ok(), cx.interrupted())
    });
}

#[test]
fn a_task_enters_or_is_interrupted_and_leaves_nothing_behind() {
    interrupt_then_exit(|header, cx| {
        header.begin_enter(cx).map_or(Ok(true), |it| run(it.until_interruptibly(pending::<()>())))
    });
}

#[test]
fn a_mutator_enters_or_is_interrupted_and_leaves_nothing_behind() {
    interrupt_then_exit(|header, cx| {
        World::new().attach().leave().enter_interruptibly(cx, header, None)
    });
}
