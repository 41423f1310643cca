//! An interrupt flag that is a field, which its thread may clear and a stop may move.

use std::sync::Arc;
use std::time::Duration;

use jmm::Volatile;
use jmm::raw::{Context, Header};
use jmm::runtime::{Mutator, World};
use jmm::thread::Thread;
use loom_tests::{Data, Model, beside, race};

/// A call that only an interrupt ends, unless it has a timeout. It returns whether it was interrupted.
type Call = fn(&mut Mutator, &mut Context, Option<Duration>) -> bool;

const CALLS: [Call; 6] = [
    |_, cx, timeout| cx.join(cx.thread(), timeout).is_err(),
    |_, cx, timeout| held_by(cx).wait(cx, timeout).is_err(),
    |mutator, cx, timeout| mutator.join(cx, cx.thread(), timeout).is_err(),
    |mutator, cx, timeout| (mutator.park(cx, timeout), cx.interrupted()).1,
    |mutator, cx, timeout| {
        let header = held_by(cx);
        mutator.wait(cx, &header, timeout).is_err()
    },
    |mutator, cx, timeout| {
        let owner = Context::new();
        let header = held_by(&owner);
        mutator.enter_interruptibly(cx, &header, timeout).is_err()
    },
];

fn held_by(cx: &Context) -> Header {
    let header = Header::new();
    header.enter(cx);
    header
}

/// The field, and the root through which it is reached.
#[derive(Default)]
struct Field {
    root: Data<u32>,
    flag: Volatile<bool>,
}

impl Field {
    fn of(cx: &mut Context) -> Arc<Self> {
        let field = Arc::new(Self::default());
        let (read, taken) = (Arc::clone(&field), Arc::clone(&field));
        cx.set_interrupt_field(move || read.reach().load(), move || taken.reach().swap(false));
        field
    }

    fn reach(&self) -> &Volatile<bool> {
        self.root.get();
        &self.flag
    }

    fn interrupt(&self, thread: &Thread) {
        self.flag.store(true);
        thread.interrupt();
    }
}

/// Races `body` against one interrupt, and returns its result and the field.
fn beside_an_interrupt<R>(body: impl FnOnce(&mut Mutator, &mut Context, &Field) -> R) -> (R, bool) {
    let (mut mutator, mut cx) = (World::new().attach().leave(), Context::new());
    let (field, thread) = (Field::of(&mut cx), cx.thread().clone());
    let body = |field: &Arc<Field>| body(&mut mutator, &mut cx, field);
    let (result, ()) = race(Arc::clone(&field), body, move |field| field.interrupt(&thread));
    (result, field.flag.load())
}

#[test]
fn an_interrupt_is_never_lost() {
    for call in CALLS {
        Model::threads(2).beyond_loom().expect([(true, false)], move || {
            beside_an_interrupt(|mutator, cx, _| call(mutator, cx, None))
        });
    }
}

/// The thread may clear the field before the interrupter has woken it.
#[test]
fn an_interrupt_is_seen_once() {
    for call in CALLS {
        Model::threads(2).beyond_loom().expect([(0, true), (1, false)], move || {
            beside_an_interrupt(|mutator, cx, field| {
                let taken = field.flag.swap(false);
                u8::from(taken) + u8::from(call(mutator, cx, Some(Duration::from_secs(1))))
            })
        });
    }
}

/// A read of the field in a safe region would race with the stop's write of the root.
#[test]
#[cfg_attr(loom, ignore = "long")]
fn a_mutator_reads_the_field_only_while_it_runs() {
    for &call in &CALLS[2..] {
        Model::threads(2).beyond_loom().expect([true], move || {
            let (world, mut cx) = (World::new(), Context::new());
            let (mut mutator, thread) = (world.attach().leave(), cx.thread().clone());
            let collector = beside(&Field::of(&mut cx), move |field| {
                let _stopped = world.stop();
                field.root.set(1);
                field.interrupt(&thread);
            });
            let is_interrupted = call(&mut mutator, &mut cx, None);
            collector.join().unwrap();
            is_interrupted
        });
    }
}

/// It goes by the hint, so it may also return for nothing.
#[test]
fn a_monitors_wait_reports_an_interrupt_once_and_loses_none() {
    let wait = |clears: bool| {
        beside_an_interrupt(|_, cx, field| {
            let (_current, monitor) = (cx.make_current().unwrap(), jmm::Monitor::new(()));
            let taken = clears && field.flag.swap(false);
            let timeout = if taken { Duration::from_secs(1) } else { Duration::MAX };
            u8::from(taken) + u8::from(monitor.lock().wait_timeout(timeout).is_err())
        })
    };
    for clears in [false, true] {
        Model::threads(2).beyond_loom().expect([(1, false)], move || wait(clears));
    }
}

/// The context waits on one OS thread, while another that has made it current tests the flag.
#[cfg(shuttle)]
#[test]
fn an_interrupt_ends_one_call_of_a_threads_two_seats() {
    Model::threads(2).expect([1], || {
        let (header, mut cx) = (Header::new(), Context::new());
        let (field, _current) = (Field::of(&mut cx), cx.make_current().unwrap());
        let thread = cx.thread().clone();
        header.enter(&cx);
        let waiter = loom_tests::thread::spawn(move || {
            (header.wait(&cx, Some(Duration::from_secs(1))).is_err(), cx)
        });
        field.interrupt(&thread);
        let taken = jmm::thread::interrupted();
        let (failed, cx) = waiter.join().unwrap();
        u8::from(taken) + u8::from(failed) + u8::from(cx.interrupted())
    });
}
