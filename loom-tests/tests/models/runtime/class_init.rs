//! One thread initialises a class, and every other then sees its statics.

use std::sync::Arc;

use jmm::raw::Context;
use jmm::runtime::{ClassInit, ErroneousClass, InitStep, Initializer};
use loom_tests::{Data, Model, thread};

use super::race;
use loom_tests::executor::{cancel, run};

#[derive(Default)]
struct Class {
    init: ClassInit,
    field: Data<u32>,
}

impl Class {
    /// Uses the class, whose initialiser stores `value`.
    fn get(&self, cx: &Context, value: u32) -> Result<u32, ErroneousClass> {
        self.init.initialize(cx, || {
            self.field.set(self.field.get() + value);
            Ok::<_, ErroneousClass>(())
        })?;
        Ok(self.field.get())
    }

    /// A class that some thread has begun to initialise.
    fn begun() -> (Arc<Self>, Initializer) {
        let class = Arc::new(Self::default());
        let initializer = class.init.begin(&Context::new()).unwrap().unwrap();
        (class, initializer)
    }

    fn finish(&self, initializer: Initializer) {
        self.field.set(1);
        initializer.finish();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Thrown {
    Cause,
    Erroneous,
}

impl From<ErroneousClass> for Thrown {
    fn from(_: ErroneousClass) -> Self {
        Self::Erroneous
    }
}

#[test]
fn of_two_requests_one_runs_the_initializer() {
    Model::threads(2).expect([(1, 1), (2, 2)], || {
        let (one, two) = (Context::new(), Context::new());
        let (first, (second, _two)) = race(
            &Arc::new(Class::default()),
            |class| class.get(&one, 1).unwrap(),
            |class| (class.get(&two, 2).unwrap(), two),
        );
        (first, second)
    });
}

#[test]
fn the_flag_alone_shows_the_initializers_writes() {
    Model::threads(2).expect([None, Some(1)], || {
        let (class, initializer) = Class::begun();
        let read = |class: &Class| class.init.is_initialized().then(|| class.field.get());
        let write = |class: &Class| {
            class.finish(initializer);
            assert!(class.init.is_initialized());
        };
        race(&class, read, write).0
    });
}

#[test]
fn a_dropped_initializer_fails_its_waiter() {
    Model::threads(2).expect([true], || {
        let (class, initializer) = Class::begun();
        let cx = Context::new();
        race(&class, |class| class.get(&cx, 2), |_| drop(initializer)).0.is_err()
    });
}

#[test]
fn a_ticket_outlasts_an_interrupt_and_an_unpark() {
    Model::threads(2).expect([(1, true)], || {
        let (class, initializer) = Class::begun();
        let mut cx = Context::new();
        let waiter = cx.thread().clone();
        let Ok(InitStep::Wait(ticket)) = class.init.try_begin(&mut cx) else { panic!("no ticket") };
        let (value, ()) = race(
            &class,
            |class| ticket.block().map(|()| class.field.get()).unwrap(),
            move |class| {
                waiter.interrupt();
                waiter.unpark();
                class.finish(initializer);
            },
        );
        let interrupted = cx.interrupted();
        cx.park(None);
        (value, interrupted)
    });
}

#[test]
fn a_failing_superclass_gives_its_cause_to_one_thread() {
    use Thrown::{Cause, Erroneous};
    fn fail(base: &ClassInit, cx: &Context) -> Result<(), Thrown> {
        base.initialize(cx, || Err(Cause))
    }
    Model::threads(2).expect([(Cause, Erroneous), (Erroneous, Cause)], || {
        let (one, two, derived) = (Context::new(), Context::new(), ClassInit::new());
        let (first, (second, _two)) = race(
            &Arc::new(ClassInit::new()),
            |base| derived.initialize(&one, || fail(base, &one)),
            |base| (fail(base, &two), two),
        );
        assert!(derived.begin(&one).is_err());
        (first.unwrap_err(), second.unwrap_err())
    });
}

#[test]
fn a_task_is_woken_even_after_it_cancelled_a_request() {
    Model::threads(2).expect([(false, 1), (true, 1)], || {
        let (class, initializer) = Class::begun();
        let mut cx = Context::new();
        let request = |class: &Class| {
            let early = cancel(class.init.begin_async(&mut cx)).is_some();
            assert!(run(class.init.begin_async(&mut cx)).unwrap().is_none());
            (early, class.field.get())
        };
        race(&class, request, |class| class.finish(initializer)).0
    });
}

#[test]
fn the_end_of_an_initializer_wakes_every_waiter() {
    Model::threads(3).beyond_loom().expect([[1, 1]], || {
        let (class, initializer) = Class::begun();
        let waiters = [Context::new(), Context::new()].map(|cx| {
            let class = Arc::clone(&class);
            thread::spawn(move || (class.get(&cx, 2).unwrap(), cx))
        });
        class.finish(initializer);
        waiters.map(|waiter| waiter.join().unwrap()).map(|(value, _cx)| value)
    });
}

#[test]
fn whoever_finds_the_class_erroneous_finds_its_cause() {
    Model::threads(2).expect([Some(7)], || {
        let ((class, initializer), cx) = (Class::begun(), Context::new());
        let ask = |class: &Class| {
            class.get(&cx, 2).unwrap_err();
            class.init.cause::<u8>().map(|cause| *cause)
        };
        race(&class, ask, |_| initializer.fail_with(7_u8)).0
    });
}
