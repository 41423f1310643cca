//! Each async call is dropped at each of its awaits, while another thread does what it waits for.
//! That must strand nobody and lose nothing. loom does not finish these.
//!
//! A `SharedContext`'s calls are those of a `Context` and of the tickets, so they stand for all three.

use std::future::{Pending, pending};
use std::pin::pin;
use std::sync::Arc;

use jmm::LockState;
use jmm::raw::{Context, Header};
use jmm::runtime::{ClassInit, SharedContext, SharedMutator, World};
use loom_tests::executor::{cancel, poll_once};
use loom_tests::{Model, thread};

use super::race;

const NEVER: Option<Pending<()>> = SharedContext::NO_TIMER;

/// Polls `future` up to `polls` times, and drops it.
pub fn cancel_after<F: Future>(polls: usize, future: F) -> Option<F::Output> {
    let mut future = pin!(future);
    (0..polls).find_map(|_| poll_once(future.as_mut()))
}

/// Runs `model` with one poll before the cancel, and with two. No call has more awaits in a row, and the
/// other thread can come between the polls, so that reaches each. `model` returns whether the call ended
/// first, and must do so in some executions only.
fn at_each_await(model: impl Fn(usize) -> bool + Copy + Send + Sync + 'static) {
    let outcomes = |polls| Model::threads(2).outcomes(move || model(polls));
    let all: Vec<bool> = (1..=2).flat_map(outcomes).collect();
    assert!(all.contains(&true) && all.contains(&false), "{all:?}");
}

fn task() -> Arc<SharedContext> {
    Arc::new(SharedContext::new(Context::new()))
}

/// The owner exits and enters again, which it could not if the lock stayed with a cancelled task.
fn entering(enter: fn(usize, &SharedContext, &Header) -> bool) {
    at_each_await(move |polls| {
        let (cx, owner, header) = (task(), Context::new(), Arc::new(Header::new()));
        header.enter(&owner);
        let enter = |header: &Header| {
            let entered = enter(polls, &cx, header);
            assert_eq!(cx.exit(header).is_ok(), entered);
            entered
        };
        let relock = move |header: &Header| {
            header.exit(&owner).unwrap();
            header.enter(&owner);
            owner
        };
        let (entered, owner) = race(&header, enter, relock);
        header.exit(&owner).unwrap();
        assert_eq!(header.state(), LockState::Unlocked);
        entered
    });
}

#[test]
fn an_enter_leaves_the_lock_to_others() {
    entering(|polls, cx, header| cancel_after(polls, cx.enter(header)).is_some());
}

#[test]
fn an_interruptible_enter_leaves_the_lock_to_others() {
    entering(|polls, cx, header| {
        cancel_after(polls, cx.enter_interruptibly(header, NEVER)).is_some()
    });
}

/// The cancel finds it in the wait set, or queued for the lock with an interrupt that it has claimed.
#[test]
fn a_wait_leaves_the_interrupt_and_releases_the_lock() {
    at_each_await(|polls| {
        let (cx, other, header) = (task(), Context::new(), Header::new());
        header.enter(&cx.lend());
        let mut wait = Box::pin(cx.wait(&header, NEVER));
        assert!(poll_once(wait.as_mut()).is_none());
        header.enter(&other);
        let wait = |cx: &SharedContext| {
            let early = poll_once(wait.as_mut());
            if polls > 1 {
                header.exit(&other).unwrap();
            }
            let has_ended = early.or(cancel_after(polls - 1, wait)).is_some();
            assert_eq!(cx.exit(&header).is_ok(), has_ended);
            has_ended
        };
        let has_ended = race(&cx, wait, |cx| cx.thread().interrupt()).0;
        assert_eq!(cx.interrupted(), !has_ended);
        has_ended
    });
}

#[test]
fn a_wait_passes_its_notification_on() {
    at_each_await(|polls| {
        let (cx, mut second, notifier) = (task(), Context::new(), Context::new());
        let header = Arc::new(Header::new());
        header.enter(&cx.lend());
        let mut wait = Box::pin(cx.wait(&*header, NEVER));
        assert!(poll_once(wait.as_mut()).is_none());
        header.enter(&second);
        let behind = header.begin_wait(&mut second).unwrap();
        header.enter(&notifier);
        let notify = move |header: &Header| {
            header.notify(&notifier).and(header.exit(&notifier)).unwrap();
            notifier
        };
        let (has_ended, _notifier) = race(&header, |_| cancel_after(polls, wait).is_some(), notify);
        assert_eq!(cx.exit(&*header).is_ok(), has_ended);
        assert_eq!(cancel(behind).is_some(), !has_ended);
        has_ended
    });
}

/// An interrupt ends the call, or is still there afterwards.
fn interrupting(call: fn(usize, &SharedContext) -> bool) {
    at_each_await(move |polls| {
        let cx = task();
        let has_ended = race(&cx, |cx| call(polls, cx), |cx| cx.thread().interrupt()).0;
        assert_eq!(cx.interrupted(), !has_ended);
        assert_eq!(cx.thread().state(), jmm::thread::State::Runnable);
        has_ended
    });
}

#[test]
fn a_sleep_a_join_and_any_future_leave_the_interrupt() {
    interrupting(|polls, cx| cancel_after(polls, cx.sleep(pending::<()>())).is_some());
    interrupting(|polls, cx| cancel_after(polls, cx.join(cx.thread(), NEVER)).is_some());
    interrupting(|polls, cx| cancel_after(polls, cx.interruptible(pending::<()>())).is_some());
}

#[test]
fn a_park_leaves_the_permit() {
    at_each_await(|polls| {
        let cx = task();
        let park = |cx: &SharedContext| cancel_after(polls, cx.park(NEVER)).is_some();
        let has_ended = race(&cx, park, |cx| cx.thread().unpark()).0;
        assert_eq!(cancel(cx.park(NEVER)).is_some(), !has_ended);
        has_ended
    });
}

#[test]
fn a_wait_for_a_class_leaves_the_class_alone() {
    at_each_await(|polls| {
        let (cx, class) = (task(), ClassInit::new());
        let initializer = class.begin(&Context::new()).unwrap().unwrap();
        let ask = |cx: &SharedContext| cancel_after(polls, cx.begin_initialize(&class)).is_some();
        let has_ended = race(&cx, ask, |_| initializer.finish()).0;
        assert!(class.is_initialized());
        has_ended
    });
}

#[test]
fn the_body_of_a_thread_releases_its_joiner() {
    at_each_await(|polls| {
        let (cx, joiner) = (task(), Context::new());
        let body = |cx: &SharedContext| cancel_after(polls, cx.end_after(cx.park(NEVER))).is_some();
        let join = move |cx: &SharedContext| {
            cx.thread().unpark();
            assert_eq!(joiner.join(cx.thread(), None), Ok(true));
            joiner
        };
        race(&cx, body, join).0
    });
}

/// `call` is cancelled beside a mutator that collects, and so waits for the call's own collection if
/// it finds one. Afterwards the world must still stop, and resume.
fn beside_a_collection(call: fn(usize, &World) -> bool) {
    at_each_await(move |polls| {
        let world = World::new();
        let mut mutator = world.attach().leave();
        let collector = thread::spawn(move || _ = mutator.collect(|_| ()));
        let has_ended = call(polls, &world);
        collector.join().unwrap();
        drop(world.stop());
        assert!(!world.attach().leave().is_stop_requested());
        has_ended
    });
}

#[test]
fn a_collection_releases_the_thread_that_found_it() {
    beside_a_collection(|polls, world| {
        let task = SharedMutator::new(world.attach());
        cancel_after(polls, task.run(task.collect(|_| ()))).is_some()
    });
}

#[test]
#[ignore = "long"]
fn a_tasks_stop_holds_up_no_collection() {
    beside_a_collection(|polls, world| {
        let task = SharedMutator::new(world.attach());
        cancel_after(polls, task.run(task.stop_world(|_| ()))).is_some()
    });
}

#[test]
fn a_poll_holds_up_no_collection() {
    beside_a_collection(|polls, world| {
        let task = SharedMutator::new(world.attach());
        cancel_after(polls, task.run(task.poll())).is_some()
    });
}

#[test]
fn leaving_a_safe_region_holds_up_no_collection() {
    beside_a_collection(|polls, world| cancel_after(polls, world.attach().leave_async()).is_some());
}

#[test]
fn a_stop_from_a_safe_region_holds_up_no_collection() {
    beside_a_collection(|polls, world| {
        cancel_after(polls, world.attach().stop_world_async(|_| ())).is_some()
    });
}
