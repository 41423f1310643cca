//! Each future alone: what it gives, and what dropping it leaves.

use std::future::{pending, ready};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use jmm::raw::{Context, Header, Lock as _, MonitorTable};
use jmm::runtime::{Buffer, ClassInit, ErroneousClass, Initializer, Mutator, Region, World};
use jmm::thread::State;
use jmm::{Interrupted, LockState};
use tokio_test::task::spawn;

use crate::by_hand::Sleeper;

/// Polls `future` once, and drops it.
pub fn cancel<F: Future>(future: F) -> Option<F::Output> {
    match spawn(future).poll() {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    }
}

fn never() -> impl Future<Output = ()> {
    pending()
}

/// This only has to compile.
#[expect(dead_code)]
fn every_future_is_send(header: &Header, table: &MonitorTable<u64>, cx: &mut Context) {
    fn send<T: Send>(_: T) {}
    let (thread, world) = (cx.thread().clone(), World::new());
    send(header.begin_enter(cx));
    send(header.begin_enter(cx).unwrap().until(never()));
    send(header.begin_wait(cx));
    send(header.begin_wait(cx).unwrap().until(never()));
    send(table.at(7).begin_enter(cx));
    send(table.at(7).begin_wait(cx));
    send(cx.sleep_until(never()));
    send(cx.park_async());
    send(cx.park_until(never()));
    send(cx.join_async(&thread));
    send(cx.join_until(&thread, never()));
    send(ClassInit::new().begin_async(cx));
    send(ClassInit::new().try_begin(cx));
    send(world.attach().leave_async());
    send(world.attach().stop_world_async(|_| ()));
    send(None::<(Initializer, Mutator, Buffer, Region)>);
}

#[test]
fn a_pending_future_shows_its_state_and_a_dropped_one_does_not() {
    fn state_in(future: impl Future, thread: &jmm::thread::Thread) -> State {
        let future = Sleeper::new(future);
        let state = thread.state();
        drop(future);
        assert_eq!(thread.state(), State::Runnable);
        state
    }
    let (header, class, mut cx, other) =
        (Header::new(), ClassInit::new(), Context::new(), Context::new());
    let me = &cx.thread().clone();
    assert_eq!(state_in(cx.sleep_until(never()), me), State::TimedWaiting);
    assert_eq!(state_in(cx.park_async(), me), State::Waiting);
    assert_eq!(state_in(cx.park_until(never()), me), State::TimedWaiting);
    assert_eq!(state_in(cx.join_async(other.thread()), me), State::Waiting);
    assert_eq!(state_in(cx.join_until(other.thread(), never()), me), State::TimedWaiting);
    let _initializer = class.begin(&other);
    assert_eq!(state_in(class.begin_async(&mut cx), me), State::Waiting);
    header.enter(&cx);
    assert_eq!(state_in(header.begin_wait(&mut cx).unwrap(), me), State::Waiting);
    header.enter(&cx);
    let timed = header.begin_wait(&mut cx).unwrap().until(never());
    assert_eq!(state_in(timed, me), State::TimedWaiting);
    header.enter(&other);
    assert_eq!(state_in(header.begin_enter(&mut cx).unwrap(), me), State::Blocked);
}

#[test]
fn a_timer_ends_each_timed_future() {
    let (header, mut cx, other) = (Header::new(), Context::new(), Context::new());
    assert_eq!(cancel(cx.sleep_until(ready(()))), Some(Ok(())));
    assert_eq!(cancel(cx.park_until(ready(()))), Some(()));
    assert_eq!(cancel(cx.join_until(other.thread(), ready(()))), Some(Ok(false)));
    header.enter(&cx);
    let outcome = cancel(header.begin_wait(&mut cx).unwrap().until(ready(())));
    assert!(outcome.unwrap().unwrap().timed_out());
    header.exit(&cx).unwrap();
    header.enter(&other);
    assert_eq!(cancel(header.begin_enter(&mut cx).unwrap().until(ready(()))), Some(false));
    header.exit(&other).unwrap();
    assert_eq!(header.state(), LockState::Unlocked);
}

#[test]
fn an_interrupt_fails_sleep_and_join_and_only_ends_a_park() {
    let (mut cx, other) = (Context::new(), Context::new());
    cx.thread().interrupt();
    assert_eq!(cancel(cx.park_async()), Some(()));
    assert_eq!(cancel(cx.sleep_until(never())), Some(Err(Interrupted)));
    assert_eq!(cancel(cx.park_async()), None);
    cx.thread().interrupt();
    assert_eq!(cancel(cx.join_async(other.thread())), Some(Err(Interrupted)));
    assert!(!cx.interrupted());
}

#[test]
fn a_future_dropped_after_its_wakeup_keeps_the_permit_and_the_interrupt() {
    fn drop_after(future: impl Future, rouse: impl FnOnce()) {
        let _future = Sleeper::new(future);
        rouse();
    }
    let (header, mut cx) = (Header::new(), Context::new());
    let me = cx.thread().clone();
    drop_after(cx.park_async(), || me.unpark());
    assert_eq!(cancel(cx.park_async()), Some(()));
    drop_after(cx.sleep_until(never()), || me.interrupt());
    assert!(cx.interrupted());
    header.enter(&cx);
    drop_after(header.begin_wait(&mut cx).unwrap(), || me.interrupt());
    assert!(cx.interrupted() && !header.is_held_by(&cx));
}

#[test]
fn a_dropped_future_lets_go_of_its_task() {
    let (header, mut cx, owner) = (Header::new(), Context::new(), Context::new());
    header.enter(&owner);
    assert!(!Sleeper::new(cx.park_async()).leaks_its_waker());
    assert!(!Sleeper::new(header.begin_enter(&mut cx).unwrap()).leaks_its_waker());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn cancelling_the_initialising_task_fails_the_class() {
    static CLASS: ClassInit = ClassInit::new();
    let initializer = CLASS.begin_async(&mut Context::new()).await.unwrap().unwrap();
    let task = tokio::spawn(async {
        tokio::time::sleep(Duration::MAX).await;
        initializer.finish();
    });
    let mut cx = Context::new();
    let mut request = spawn(CLASS.begin_async(&mut cx));
    assert!(request.poll().is_pending());
    task.abort();
    assert_eq!(request.await.unwrap_err(), ErroneousClass);
}

/// On one OS thread, any call that blocked would hang.
#[tokio::test]
async fn tasks_stop_one_another_on_a_single_thread() {
    let (world, running) = (World::new(), Arc::new(jmm::Volatile::new(0)));
    let tasks: Vec<_> = (0..50)
        .map(|_| {
            let (mut region, running) = (world.attach(), Arc::clone(&running));
            tokio::spawn(async move {
                let mutator = region.leave_async().await;
                running.fetch_add(1);
                tokio::task::yield_now().await;
                running.fetch_add(-1);
                region = mutator.enter_safe_region();
                region.stop_world_async(|_| assert_eq!(running.load(), 0)).await;
            })
        })
        .collect();
    for task in tasks {
        task.await.unwrap();
    }
}
