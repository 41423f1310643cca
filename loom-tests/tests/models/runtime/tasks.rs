//! Each future is woken when it can go on, and loses nothing when it is dropped.

use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::sync::Arc;

use jmm::raw::{Context, Header, WaitTicket};
use jmm::thread::Thread;
use loom_tests::{Data, Model};

use super::race;
use loom_tests::executor::{cancel, poll_once, run, timer};

#[derive(Default)]
struct Object {
    header: Header,
    field: Data<u32>,
}

impl Object {
    fn held_by(cx: &Context) -> Arc<Self> {
        let object = Arc::new(Self::default());
        object.header.enter(cx);
        object
    }

    /// Writes the field and exits. The context comes back, so that its end is not explored.
    fn release(&self, cx: Context) -> Context {
        self.field.set(1);
        self.header.exit(&cx).unwrap();
        cx
    }

    fn notify_and_release(&self, cx: Context) -> Context {
        self.header.notify(&cx).unwrap();
        self.release(cx)
    }
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn an_exit_wakes_an_entering_task() {
    Model::threads(2).expect([(false, 1), (true, 1)], || {
        let (owner, mut cx) = (Context::new(), Context::new());
        let enter = |object: &Object| {
            let queued = object.header.begin_enter(&mut cx).map(run).is_some();
            (queued, object.field.get())
        };
        race(&Object::held_by(&owner), enter, |object| object.release(owner)).0
    });
}

#[test]
fn the_newest_waker_is_the_one_woken() {
    Model::threads(2).expect([(false, 1), (true, 1)], || {
        let (owner, mut cx) = (Context::new(), Context::new());
        let object = Object::held_by(&owner);
        let mut ticket = object.header.begin_enter(&mut cx).unwrap();
        let enter = |object: &Object| {
            let moved = poll_once(Pin::new(&mut ticket)).is_none();
            if moved {
                run(ticket);
            }
            (moved, object.field.get())
        };
        race(&object, enter, |object| object.release(owner)).0
    });
}

#[test]
fn a_cancelled_enter_passes_on_its_wakeup() {
    Model::threads(2).expect([1], || {
        let (owner, mut quitter, mut cx) = (Context::new(), Context::new(), Context::new());
        let object = Object::held_by(&owner);
        let mut first = object.header.begin_enter(&mut quitter).unwrap();
        let mut second = object.header.begin_enter(&mut cx).unwrap();
        assert_eq!(poll_once(Pin::new(&mut first)), None);
        let enter = |object: &Object| {
            // The second task is asleep by the time that the first is dropped.
            let mut first = Some(first);
            run(poll_fn(|task| {
                let poll = Pin::new(&mut second).poll(task);
                drop(first.take());
                poll
            }));
            object.field.get()
        };
        race(&object, enter, |object| object.release(owner)).0
    });
}

#[test]
fn a_timed_enter_holds_the_lock_exactly_when_it_says_so() {
    Model::threads(2).expect([None, Some(1)], || {
        let (owner, mut cx) = (Context::new(), Context::new());
        let object = Object::held_by(&owner);
        let ticket = object.header.begin_enter(&mut cx).unwrap();
        let enter = |object: &Object| run(ticket.until(timer())).then(|| object.field.get());
        let (seen, _owner) = race(&object, enter, |object| object.release(owner));
        assert_eq!(object.header.exit(&cx).is_ok(), seen.is_some());
        assert_eq!(jmm::stats().live_monitors, 0);
        seen
    });
}

/// Races `wait`, on a task's ticket, against a thread that holds the lock and does `other`.
fn waiting<R>(
    wait: impl FnOnce(WaitTicket<'_>) -> R,
    other: fn(&Object, Context, Thread) -> Context,
) -> R {
    let (notifier, mut cx) = (Context::new(), Context::new());
    let (object, waiter) = (Object::held_by(&cx), cx.thread().clone());
    let ticket = object.header.begin_wait(&mut cx).unwrap();
    object.header.enter(&notifier);
    let wait = |object: &Object| (wait(ticket), object.field.get());
    let ((result, value), _notifier) = race(&object, wait, move |it| other(it, notifier, waiter));
    assert_eq!((value, object.header.exit(&cx)), (1, Ok(())));
    result
}

#[test]
fn a_notification_wakes_a_waiting_task() {
    Model::threads(2).expect([false], || {
        waiting(|ticket| run(ticket).unwrap().timed_out(), |it, cx, _| it.notify_and_release(cx))
    });
}

#[test]
fn a_waiting_task_that_times_out_takes_the_lock_again() {
    Model::threads(2).expect([false, true], || {
        let wait = |ticket: WaitTicket<'_>| run(ticket.until(timer()));
        waiting(wait, |object, cx, _| object.notify_and_release(cx)).unwrap().timed_out()
    });
}

#[test]
fn an_interrupt_wakes_a_waiting_task() {
    Model::threads(2).beyond_loom().expect([true], || {
        let interrupt = |object: &Object, cx, waiter: Thread| {
            waiter.interrupt();
            object.release(cx)
        };
        waiting(|ticket| run(ticket).is_err(), interrupt)
    });
}

#[test]
fn a_cancelled_wait_passes_on_its_notification() {
    Model::threads(2).expect([(false, 1)], || {
        let (notifier, mut quitter, mut cx) = (Context::new(), Context::new(), Context::new());
        let object = Object::held_by(&quitter);
        let mut first = object.header.begin_wait(&mut quitter).unwrap();
        object.header.enter(&cx);
        let second = object.header.begin_wait(&mut cx).unwrap();
        object.header.enter(&notifier);
        assert!(poll_once(Pin::new(&mut first)).is_none());
        let wait = |object: &Object| {
            drop(first);
            (run(second).unwrap().timed_out(), object.field.get())
        };
        race(&object, wait, |object| object.notify_and_release(notifier)).0
    });
}

/// Races `pause` against a thread that writes a field and then does `rouse` to the pausing one.
fn pausing<R>(pause: impl FnOnce(&mut Context) -> R, rouse: fn(&Thread)) -> (R, u32) {
    let mut cx = Context::new();
    let thread = cx.thread().clone();
    let rouse = move |field: &Data<u32>| {
        field.set(1);
        rouse(&thread);
    };
    race(&Arc::default(), |field: &Data<u32>| (pause(&mut cx), field.get()), rouse).0
}

#[test]
fn an_unpark_wakes_a_parked_task() {
    Model::threads(2).expect([((), 1)], || pausing(|cx| run(cx.park_async()), Thread::unpark));
}

#[test]
fn a_cancelled_park_leaves_the_permit() {
    Model::threads(2).expect([(false, 1), (true, 1)], || {
        let park = |cx: &mut Context| {
            let cancelled = cancel(cx.park_until(pending::<()>())).is_none();
            if cancelled {
                cx.park(None);
            }
            cancelled
        };
        pausing(park, Thread::unpark)
    });
}

#[test]
fn an_interrupt_ends_one_sleep_though_another_was_cancelled() {
    Model::threads(2).expect([((false, false), 1), ((true, false), 1)], || {
        let sleep = |cx: &mut Context| {
            let early = cancel(cx.sleep_until(pending::<()>()));
            early.unwrap_or_else(|| run(cx.sleep_until(pending::<()>()))).unwrap_err();
            (early.is_some(), cx.interrupted())
        };
        pausing(sleep, Thread::interrupt)
    });
}

#[test]
fn a_threads_end_wakes_a_task_that_timed_out_on_it_before() {
    Model::threads(2).expect([(false, 1), (true, 1)], || {
        let (mut cx, other) = (Context::new(), Context::new());
        let target = other.thread().clone();
        let join = |field: &Data<u32>| {
            let early = run(cx.join_until(&target, timer())).unwrap();
            run(cx.join_async(&target)).unwrap();
            (early, field.get())
        };
        let end = |field: &Data<u32>| {
            field.set(1);
            drop(other);
        };
        race(&Arc::default(), join, end).0
    });
}

#[test]
fn a_counted_notification_counts_a_waiter_exactly_if_that_has_not_timed_out() {
    Model::threads(2).beyond_loom().expect([(false, 1), (true, 0)], || {
        let (notifier, mut cx) = (Context::new(), Context::new());
        let object = Object::held_by(&cx);
        let ticket = object.header.begin_wait(&mut cx).unwrap();
        object.header.enter(&notifier);
        let wait = |_: &Object| ticket.block(Some(std::time::Duration::from_secs(1))).unwrap();
        let notify = move |object: &Object| {
            (object.header.notify_up_to(&notifier, 2).unwrap(), object.release(notifier))
        };
        let (outcome, (count, _notifier)) = race(&object, wait, notify);
        (outcome.timed_out(), count)
    });
}
