//! Threads that are tasks: `SharedContext`, `SharedMutator` and `AsyncInterruptField`.

#![allow(deprecated)]

use std::cell::Cell;
use std::future::{pending, ready};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Poll::{Pending, Ready};

use jmm::raw::{Context, Header, MonitorTable, NotOwner, WaitError};
use jmm::runtime::{
    AsyncInterruptField, ClassInit, ContextGuard, ContextUnavailable, SharedContext, SharedMutator,
    World,
};
use jmm::thread::State;
use jmm::{Interrupted, LockState, Volatile};
use static_assertions::assert_impl_all;
use tokio::task::yield_now;
use tokio_test::task::spawn;

use crate::support::until;

assert_impl_all!(SharedContext: Send, Sync);
assert_impl_all!(ContextGuard<'static>: Send);
assert_impl_all!(SharedMutator<Cell<u8>>: Send, Sync);

const NEVER: Option<std::future::Pending<()>> = SharedContext::NO_TIMER;

fn shared() -> SharedContext {
    SharedContext::new(Context::new())
}

fn panic_of(call: impl FnOnce()) -> String {
    let panic = catch_unwind(AssertUnwindSafe(call)).unwrap_err();
    panic
        .downcast_ref::<&str>()
        .map_or_else(|| panic.downcast_ref::<String>().unwrap().clone(), |it| (*it).to_owned())
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[test]
fn calls_that_overlap_are_refused_and_change_nothing() {
    let (cx, header) = (shared(), Header::new());
    assert!(spawn(cx.enter(&header)).poll().is_ready());
    let mut parked = spawn(cx.park(NEVER));
    assert!(parked.poll().is_pending());
    assert_eq!(cx.try_lend().unwrap_err(), ContextUnavailable::InUse);
    assert!(panic_of(|| _ = cx.exit(&header)).contains("overlap"));
    assert!(panic_of(|| _ = spawn(cx.sleep(ready(()))).poll()).contains("overlap"));
    assert_eq!(cx.thread().state(), State::Waiting);
    cx.thread().unpark();
    assert!(parked.is_woken() && parked.poll().is_ready());
    assert_eq!(cx.exit(&header), Ok(()));
}

#[test]
fn an_end_is_put_off_until_the_call_is_over() {
    let (cx, header) = (shared(), Header::new());
    header.enter(&cx.lend());
    let mut asleep = spawn(cx.sleep(pending::<()>()));
    assert!(asleep.poll().is_pending());
    cx.end();
    assert_eq!(cx.thread().state(), State::TimedWaiting);
    drop(asleep);
    assert_eq!(cx.thread().state(), State::Terminated);
    cx.end();
    assert_eq!(cx.try_lend().unwrap_err(), ContextUnavailable::Ended);
    assert_eq!(cx.exit(&header), Err(NotOwner));
}

#[test]
fn a_task_ends_however_it_goes_and_its_guards_exit_first() {
    for polls in 0..=2 {
        let (cx, table, exited) = (shared(), MonitorTable::new(), Cell::new(None));
        let mut task = spawn(cx.end_after(async {
            cx.enter(table.at(7)).await;
            let _guard = OnDrop(|| exited.set(Some(cx.exit(table.at(7)))));
            cx.park(NEVER).await;
        }));
        for _ in 0..polls {
            _ = task.poll();
            cx.thread().unpark();
        }
        drop(task);
        assert_eq!(exited.get(), (polls > 0).then_some(Ok(())));
        assert!(!cx.thread().is_alive() && table.is_empty());
    }
}

#[test]
fn an_interruptible_enter_ends_by_an_interrupt_a_timer_or_the_lock() {
    let (cx, owner, header) = (shared(), Context::new(), Header::new());
    cx.thread().interrupt();
    assert_eq!(spawn(cx.enter_interruptibly(&header, NEVER)).poll(), Ready(Err(Interrupted)));
    assert!(header.try_enter(&owner));

    let mut entering = spawn(cx.enter_interruptibly(&header, NEVER));
    assert_eq!((entering.poll(), cx.thread().state()), (Pending, State::Blocked));
    cx.thread().interrupt();
    assert!(entering.is_woken());
    assert_eq!((entering.poll(), cx.interrupted()), (Ready(Err(Interrupted)), false));
    assert_eq!(spawn(cx.enter_interruptibly(&header, Some(ready(())))).poll(), Ready(Ok(false)));

    let mut entering = spawn(cx.enter_interruptibly(&header, NEVER));
    assert!(entering.poll().is_pending());
    header.exit(&owner).unwrap();
    cx.thread().interrupt();
    assert_eq!((entering.poll(), cx.interrupted()), (Ready(Ok(true)), true));
    assert_eq!((cx.exit(&header), header.state()), (Ok(()), LockState::Unlocked));
}

#[test]
fn any_future_races_an_interrupt_and_the_thread_stays_runnable() {
    let (cx, was_dropped) = (shared(), Cell::new(false));
    let mut reading = spawn(cx.interruptible(async {
        let _guard = OnDrop(|| was_dropped.set(true));
        pending::<()>().await;
    }));
    assert_eq!((reading.poll(), cx.thread().state()), (Pending, State::Runnable));
    cx.thread().interrupt();
    assert!(reading.is_woken());
    assert_eq!((reading.poll(), was_dropped.get()), (Ready(Err(Interrupted)), true));

    let mut reading = spawn(cx.interruptible(yield_now()));
    assert!(reading.poll().is_pending());
    cx.thread().interrupt();
    assert_eq!(reading.poll(), Ready(Ok(())), "a result must not be lost");
    assert_eq!(spawn(cx.interruptible(ready(1))).poll(), Ready(Err(Interrupted)));
    assert_eq!(spawn(cx.interruptible(ready(1))).poll(), Ready(Ok(1)));
}

#[test]
fn a_wait_a_join_and_a_class_go_through_a_shared_context() {
    let (cx, other, header, class) = (shared(), shared(), Header::new(), ClassInit::new());
    assert_eq!(spawn(cx.wait(&header, NEVER)).poll(), Ready(Err(WaitError::NotOwner)));
    let mut task = spawn(async {
        assert!(cx.begin_initialize(&class).await.unwrap().is_none());
        cx.enter(&header).await;
        assert!(cx.wait(&header, Some(ready(()))).await.unwrap().timed_out());
        assert!(!cx.wait(&header, NEVER).await.unwrap().timed_out());
        assert_eq!(cx.join(other.thread(), Some(ready(()))).await, Ok(false));
        cx.join(other.thread(), NEVER).await
    });
    let Ready(Ok(Some(initializer))) = spawn(other.begin_initialize(&class)).poll() else {
        panic!()
    };
    assert!(task.poll().is_pending());
    initializer.finish();
    assert!(task.poll().is_pending());
    header.enter(&other.lend());
    header.notify(&other.lend()).unwrap();
    other.exit(&header).unwrap();
    assert!(task.poll().is_pending());
    other.end();
    assert_eq!(task.poll(), Ready(Ok(true)));
}

struct WithField(SharedContext, Volatile<bool>);

impl AsyncInterruptField for WithField {
    fn context(&self) -> &SharedContext {
        &self.0
    }

    fn is_field_set(&self) -> bool {
        self.1.load()
    }

    fn take_field(&self) -> bool {
        self.1.swap(false)
    }
}

#[test]
fn only_the_field_interrupts_a_task() {
    let (thread, header) = (WithField(shared(), Volatile::new(false)), Header::new());
    let calls: [std::pin::Pin<Box<dyn Future<Output = _> + Send>>; 2] =
        [Box::pin(thread.sleep(pending::<()>())), Box::pin(thread.interruptible(pending()))];
    for mut call in calls.map(spawn) {
        for _ in 0..2 {
            thread.0.thread().interrupt();
            assert!(call.poll().is_pending());
        }
        thread.1.store(true);
        thread.0.thread().interrupt();
        assert_eq!((call.poll(), thread.1.load()), (Ready(Err(Interrupted)), false));
    }

    // The timer completes together with a stale wake-up, and must not be polled again.
    let mut asleep = spawn(thread.sleep(yield_now()));
    assert!(asleep.poll().is_pending());
    thread.0.thread().interrupt();
    assert_eq!(asleep.poll(), Ready(Ok(())));

    header.enter(&thread.0.lend());
    let mut waiting = spawn(thread.wait(&header, NEVER));
    assert!(waiting.poll().is_pending());
    thread.0.thread().interrupt();
    assert_eq!(waiting.poll(), Ready(Ok(())));
    thread.1.store(true);
    assert!(spawn(thread.park(NEVER)).poll().is_ready());
    assert_eq!(spawn(thread.wait(&header, NEVER)).poll(), Ready(Err(WaitError::Interrupted)));
    assert!(!thread.1.load());
}

#[test]
fn a_pending_task_holds_up_no_stop_and_is_not_polled_during_one() {
    let (world, polls) = (World::new(), Cell::new(0));
    let mutator = SharedMutator::new(world.attach());
    let mut task = spawn(mutator.run(std::future::poll_fn(|_| {
        polls.set(polls.get() + 1);
        Pending::<()>
    })));
    assert!(task.poll().is_pending());
    let stopped = world.stop();
    assert_eq!((task.poll(), polls.get()), (Pending, 1));
    drop(stopped);
    assert!(task.is_woken());
    assert_eq!((task.poll(), polls.get()), (Pending, 2));
    drop(task);
    drop(world.stop());
}

#[test]
fn a_cancelled_task_runs_its_destructors_only_after_the_stop() {
    let world = World::with_member_data();
    let (mutator, seen) = (SharedMutator::new(world.attach_with(0)), Volatile::new(0));
    let mut task = spawn(mutator.run(async {
        let _guard = OnDrop(|| seen.store(mutator.with_data(|data| *data)));
        pending::<()>().await;
    }));
    assert!(task.poll().is_pending());
    let (mut stopped, is_dropping) = (world.stop(), Volatile::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            is_dropping.store(true);
            drop(task);
        });
        until("it is being dropped", || is_dropping.load());
        for _ in 0..1000 {
            stopped.members().for_each(|data| *data += 1);
            std::thread::yield_now();
        }
        drop(stopped);
    });
    assert_eq!(seen.load(), 1000);
}

/// All on one thread, which could not poll the requester if a drop blocked.
#[test]
fn a_task_can_be_cancelled_at_each_step_of_a_stop() {
    for cancelled in 0..4 {
        let world = World::new();
        let mutators = [(); 4].map(|()| SharedMutator::new(world.attach()));
        // They collect, share that collection, queue for a stop, and pause.
        let body = async |role: usize| match role {
            0 | 1 => _ = mutators[role].collect(|_| ()).await,
            2 => mutators[role].stop_world(|_| ()).await,
            _ => mutators[role].poll().await,
        };
        let mut tasks = Vec::from([0, 1, 2, 3].map(|role| spawn(mutators[role].run(body(role)))));
        // The end of a stop starts them all together.
        let stopped = world.stop();
        tasks.iter_mut().for_each(|task| assert!(task.poll().is_pending()));
        drop(stopped);
        tasks.iter_mut().for_each(|task| assert!(task.poll().is_pending()));
        drop(tasks.remove(cancelled));
        while !tasks.is_empty() {
            let woken = tasks.iter().position(|task| task.is_woken()).expect("a lost wake-up");
            if tasks[woken].poll().is_ready() {
                drop(tasks.remove(woken));
            }
        }
        assert!(!world.attach().leave().is_stop_requested());
    }
}

#[test]
fn a_shared_mutator_refuses_use_outside_its_run() {
    let mutator = SharedMutator::new(World::with_member_data().attach_with(1));
    let peek = || assert_eq!(mutator.with_data(|data| *data), 1);
    assert!(panic_of(peek).contains("outside its `run`"));
    let mut task = spawn(mutator.run(async {
        mutator.with_data(|_| panic_of(peek));
        mutator.stop_world(|_| panic_of(peek)).await;
        std::thread::scope(|scope| drop(scope.spawn(|| panic_of(peek))));
        peek();
        pending::<()>().await;
    }));
    assert!(task.poll().is_pending());
    panic_of(peek);
    assert!(panic_of(|| _ = spawn(mutator.run(ready(()))).poll()).contains("overlap"));
    drop(task);
    assert!(spawn(mutator.run(async { peek() })).poll().is_ready());
}

#[test]
fn two_branches_of_one_task_each_get_their_stop() {
    let mutator = SharedMutator::new(World::new().attach());
    let both = async { tokio::join!(mutator.stop_world(|_| 1), mutator.collect(|_| 2)) };
    assert_eq!(tokio_test::block_on(mutator.run(both)), (1, Some(2)));
}

#[test]
fn tasks_that_lock_collect_and_are_aborted_lose_no_update() {
    for workers in [1, 3] {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let world = World::with_member_data();
        let totals = Arc::new((Header::new(), Volatile::new(0_u64), Volatile::new(0_u64)));
        let start = |rounds: u64| {
            let (cx, mutator) = (shared(), SharedMutator::new(world.attach_with(0_u64)));
            let (its, totals) = (cx.clone(), Arc::clone(&totals));
            tokio::spawn(cx.end_after(async move {
                let (lock, added, taken) = &*totals;
                let take = |data: &mut u64| _ = taken.fetch_add(std::mem::take(data));
                let body = async {
                    let _rest = OnDrop(|| mutator.with_data(take));
                    for round in 0..rounds {
                        its.enter(lock).await;
                        let _exit = OnDrop(|| its.exit(lock).unwrap());
                        let old = added.load();
                        match round % 16 {
                            0 => _ = mutator.collect(|all| all.members().for_each(take)).await,
                            1 => yield_now().await,
                            _ => mutator.poll().await,
                        }
                        added.store(old + 1);
                        mutator.with_data(|data| *data += 1);
                    }
                };
                mutator.run(body).await;
            }))
        };
        builder.worker_threads(workers).build().unwrap().block_on(async {
            let steady = [2000; 4].map(start);
            for _ in 0..200 {
                let (doomed, before) = (start(u64::MAX), totals.1.load());
                while totals.1.load() < before + 20 {
                    drop(world.stop());
                }
                doomed.abort();
                assert!(doomed.await.unwrap_err().is_cancelled());
            }
            for task in steady {
                task.await.unwrap();
            }
        });
        assert!(totals.1.load() >= 8000);
        assert_eq!(totals.1.load(), totals.2.load());
    }
}

#[test]
fn a_body_that_is_never_polled_is_dropped_before_its_thread_ends() {
    struct Captured(jmm::thread::Thread);
    impl Drop for Captured {
        fn drop(&mut self) {
            assert!(self.0.is_alive());
        }
    }
    let cx = SharedContext::new(Context::new());
    let captured = Captured(cx.thread().clone());
    drop(cx.end_after(async move { drop(captured) }));
    assert!(!cx.thread().is_alive());
}
