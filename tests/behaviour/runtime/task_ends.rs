//! The last step of a task's thread, and the guards of its frames.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use jmm::Volatile;
use jmm::raw::{Context, Header, Lock, NotOwner};
use jmm::runtime::{HasMonitor, SharedContext, SharedMutator, Synchronized, World};
use static_assertions::assert_impl_all;
use tokio_test::task::spawn;

use crate::tasks::cancel;

assert_impl_all!(Synchronized<Arc<Header>>: Send, Sync);

fn shared() -> SharedContext {
    SharedContext::new(Context::new())
}

/// The last step needs a lock that another thread holds, so it is pending for a while in every case.
#[test]
fn the_last_step_runs_once_wherever_the_task_is_cancelled_or_panics() {
    for (polls, panics) in [(0, false), (1, false), (2, false), (3, false), (2, true)] {
        let (cx, owner, object, runs) = (shared(), Context::new(), Header::new(), Cell::new(0));
        object.enter(&owner);
        let body = async {
            cx.park(SharedContext::NO_TIMER).await;
            assert!(!panics, "on purpose");
        };
        let last = async {
            let _held = cx.synchronized(&object).await;
            runs.set(runs.get() + 1);
        };
        let rest = RefCell::new(None);
        let mut task = spawn(cx.end_with(body, last, |step| rest.replace(Some(step))));
        for poll in 1..=polls {
            if poll == 3 {
                object.exit(&owner).unwrap();
            }
            let polled = catch_unwind(AssertUnwindSafe(|| task.poll().is_ready()));
            assert_eq!(polled.ok(), (!panics || poll < 2).then_some(poll == 3));
            cx.thread().unpark();
        }
        drop(task);
        assert_eq!(rest.borrow().is_some(), polls < 3);
        if let Some(mut rest) = rest.take().map(spawn) {
            assert!(rest.poll().is_pending() && cx.thread().is_alive());
            object.exit(&owner).unwrap();
            assert!(rest.poll().is_ready() && !cx.thread().is_alive());
        }
        assert_eq!((runs.get(), cx.thread().is_alive()), (1, false));
    }
}

#[test]
fn a_thread_ends_even_if_its_last_step_panics_or_is_never_run() {
    let cx = shared();
    drop(cx.end_with(pending::<()>(), pending(), drop));
    assert!(!cx.thread().is_alive());

    let cx = shared();
    let task = cx.end_with(async {}, async { panic!("on purpose") }, |_| unreachable!());
    let panic = catch_unwind(AssertUnwindSafe(|| cancel(task))).unwrap_err();
    assert!(panic.downcast_ref() == Some(&"on purpose") && !cx.thread().is_alive());
}

/// The JDK's `join` waits on the `Thread` object while `isAlive`.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn javas_join_returns_for_tasks_that_are_aborted() {
    let (world, main) = (World::new(), shared());
    for round in 0..200 {
        let (cx, object) = (shared(), Arc::new((Header::new(), Volatile::new(true))));
        let mutator = Arc::new(SharedMutator::for_thread(world.attach(), &cx));
        let (its, theirs, running) = (cx.clone(), Arc::clone(&object), Arc::clone(&mutator));
        let last = async move {
            let mark_ended = async {
                let _held = its.synchronized(&theirs.0).await;
                theirs.1.store(false);
                theirs.0.notify_all(&its.lend()).unwrap();
            };
            mutator.run(mark_ended).await;
        };
        let body = async move { running.run(pending::<()>()).await };
        let task = tokio::spawn(cx.end_with(body, last, tokio::spawn));
        let _held = main.synchronized(&object.0).await;
        (0..round % 4).for_each(|_| std::thread::yield_now());
        task.abort();
        while object.1.load() {
            main.wait(&object.0, SharedContext::NO_TIMER).await.unwrap();
        }
        assert_eq!(main.join(cx.thread(), SharedContext::NO_TIMER).await, Ok(true));
        assert!(world.members().is_empty());
    }
}

#[test]
fn a_frames_guard_exits_one_level_of_the_object_where_that_is_now() {
    struct Root(Cell<usize>, [Header; 2]);
    impl HasMonitor for Root {
        fn monitor(&self) -> impl Lock {
            &self.1[self.0.get()]
        }
    }
    let (cx, root) = (shared(), Root(Cell::new(0), Default::default()));
    let [outer, inner] = [(); 2].map(|()| cancel(cx.synchronized(&root)).unwrap());
    assert_eq!((inner.exit(), root.1[0].owner().unwrap().depth), (Ok(()), 1));
    root.1[1].enter(&cx.lend());
    outer.0.set(1);
    drop(outer);
    assert!(root.1[0].owner().is_some() && root.1[1].owner().is_none());
}

#[test]
fn a_frames_guard_outlives_a_cancelled_wait_and_the_threads_end() {
    let (cx, object) = (shared(), Arc::new(Header::new()));
    let [first, second] = [(); 2].map(|()| cancel(cx.synchronized(object.clone())).unwrap());
    assert!(cancel(cx.wait(&*object, SharedContext::NO_TIMER)).is_none());
    assert_eq!(first.exit(), Err(NotOwner));
    cx.end();
    drop(second);
    assert!(object.try_enter(&Context::new()));
}

#[test]
fn a_context_that_keeps_its_locks_ends_but_lets_nobody_in() {
    let (header, owner, mut cx) = (Header::new(), Context::new().keeping_locks(), Context::new());
    let thread = owner.thread().clone();
    header.enter(&owner);
    let ticket = header.begin_enter(&mut cx).unwrap();
    drop(owner);
    assert!(!thread.is_alive() && ticket.try_enter().is_err());
    assert_eq!(header.owner().unwrap().thread, thread);
    assert!((0..100).all(|_| !header.try_enter(&Context::new())), "its id was reused");
}
