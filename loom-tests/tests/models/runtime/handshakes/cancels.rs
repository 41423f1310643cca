//! Handshakes beside tasks, which may be cancelled.

use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::sync::Arc;

use jmm::raw::{Context, Header};
use jmm::runtime::{SharedContext, SharedMutator};
use loom_tests::executor::{cancel, poll_once, run};
use loom_tests::{Data, beside};

use super::turns::{collect, history};
use super::*;
use crate::runtime::cancels::cancel_after;

fn model() -> Model {
    Model::threads(2).only_step_by_step()
}

#[test]
fn a_cancelled_handshake_or_suspension_lets_its_target_go() {
    model().expect([11, 151, 115], || {
        round(
            Mutator::poll,
            &[|_, it| _ = cancel_after(2, it.handshake_async(|it| step(it, SHAKE)))],
        )
    });
    model().expect([11], || {
        round(Mutator::poll, &[|_, it| drop(cancel_after(2, it.suspend_async()))])
    });
}

/// It is behind a stop that is under way, and the next stop is behind it.
#[test]
fn a_cancelled_handshake_passes_on_its_turn() {
    model().expect([9], || {
        let world = World::with_member_data();
        let target = world.attach_with(0);
        let (handle, stopped) = (target.handle(), world.stop());
        let mut queued = Box::pin(handle.handshake_async(|_| ()));
        assert!(poll_once(queued.as_mut()).is_none());
        let collector = thread::spawn(move || collect(&world));
        drop(stopped);
        drop(queued);
        collector.join().unwrap();
        history(&handle)
    });
}

/// Takes a step when it is dropped.
struct Guard<'a>(&'a SharedMutator<u32>);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.with_data(|steps| step(steps, MUTATE));
    }
}

#[test]
fn a_cancelled_target_runs_its_destructors_outside_the_handshake_though_it_is_suspended() {
    model().expect([15, 51], || {
        let task = SharedMutator::new(World::with_member_data().attach_with(0));
        let mut body = Box::pin(task.run(async { (Guard(&task), pending::<()>().await) }));
        assert!(poll_once(body.as_mut()).is_none());
        let (handle, _suspended) = (task.handle(), task.handle().suspend());
        let sampler = thread::spawn(move || shake(&handle));
        drop(body);
        sampler.join().unwrap();
        history(&task.handle())
    });
}

#[test]
fn a_task_shakes_itself_beside_a_stop_or_is_cancelled() {
    let beside_a_stop = |call: fn(&SharedMutator<u32>)| {
        let world = World::with_member_data();
        let task = SharedMutator::new(world.attach_with(0));
        let collector = thread::spawn(move || collect(&world));
        call(&task);
        collector.join().unwrap();
        history(&task.handle())
    };
    async fn shake_itself(task: &SharedMutator<u32>) {
        task.run(task.handshake(&task.handle(), |steps| step(steps, SHAKE))).await;
    }
    model().expect([59, 95], move || beside_a_stop(|task| run(shake_itself(task))));
    model().expect([9, 59, 95], move || beside_a_stop(|task| _ = cancel(shake_itself(task))));
}

/// The task's read of the field would race with the debugger's write.
#[test]
fn a_task_that_is_suspended_does_not_run_on_its_own_stop() {
    model().expect([(0, true), (1, true)], || {
        let (world, field) = (World::new(), Arc::new(Data::new(0)));
        let (task, other) = (SharedMutator::new(world.attach()), world.attach().leave());
        let mut body = Box::pin(task.run(async {
            task.stop_world(|_| ()).await;
            field.get()
        }));
        assert!(poll_once(body.as_mut()).is_none());
        drop(other);
        let handle = task.handle();
        let debugger = beside(&field, move |field| handle.suspend().map(|_it| field.set(1)));
        (run(body), debugger.join().unwrap().is_some())
    });
}

#[test]
fn a_threads_end_detaches_its_member_but_not_during_a_run() {
    model().expect([false, true], || {
        let (world, cx) = (World::with_member_data(), SharedContext::new(Context::new()));
        let task = SharedMutator::for_thread(world.attach_with(0), &cx);
        let (heap, theirs) = (Arc::new(Data::new(0)), world.clone());
        let ender = beside(&heap, move |heap| {
            cx.end();
            theirs.members().is_empty().then(|| heap.get())
        });
        let body = async { heap.set(world.members().len()) };
        let call = std::panic::AssertUnwindSafe(|| run(task.run(body)));
        let outcome = std::panic::catch_unwind(call);
        ender.join().unwrap();
        assert!(world.members().is_empty());
        assert_eq!(heap.get(), usize::from(outcome.is_ok()));
        let is_refusal = |it: &str| it.contains("has ended");
        outcome
            .inspect_err(|it| assert!(it.downcast_ref().copied().is_some_and(is_refusal)))
            .is_ok()
    });
}

/// Another task is queued behind the suspended one when the owner exits.
#[test]
fn a_suspended_task_lets_the_next_one_have_the_lock() {
    model().expect([()], || {
        let (task, header) = (SharedMutator::new(World::new().attach()), Arc::new(Header::new()));
        let (cx, owner, mut next) =
            (SharedContext::new(Context::new()), Context::new(), Context::new());
        header.enter(&owner);
        let mut body = Box::pin(task.run(cx.enter(&*header)));
        assert!(poll_once(body.as_mut()).is_none());
        let suspended = task.handle().suspend();
        let other = beside(&header, move |header| {
            let mut behind = header.begin_enter(&mut next).unwrap();
            // It is asleep by the time of the exit, which does nothing the second time.
            run(poll_fn(|task| (Pin::new(&mut behind).poll(task), header.exit(&owner)).0));
            drop(behind);
            header.exit(&next).unwrap();
            drop(suspended);
            (owner, next)
        });
        run(body);
        assert_eq!(cx.exit(&*header), Ok(()));
        other.join().unwrap();
    });
}
