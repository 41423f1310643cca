//! JVMS 5.5.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::thread::scope;

use jmm::Volatile;
use jmm::raw::Context;
use jmm::runtime::{ClassInit, ErroneousClass, InitStep};
use jmm::thread::State;

use crate::support::{pin, until_state};

#[derive(Debug, PartialEq)]
enum Thrown {
    Cause,
    NoClassDef,
}

impl From<ErroneousClass> for Thrown {
    fn from(_: ErroneousClass) -> Self {
        Self::NoClassDef
    }
}

fn must_not_run() -> Result<(), Thrown> {
    panic!("a second initialiser ran")
}

/// Runs `end` as the initialiser, once four threads are waiting for it. Returns what they got.
fn waiters_of(end: impl FnOnce() -> Result<(), Thrown>) -> Vec<Result<(), Thrown>> {
    let class = &ClassInit::new();
    scope(|scope| {
        let mut waiters = Vec::new();
        let initializer = || {
            for cx in [(); 4].map(|()| Context::new()) {
                let thread = cx.thread().clone();
                waiters.push(scope.spawn(move || class.initialize(&cx, must_not_run)));
                until_state(&thread, State::Waiting);
            }
            end()
        };
        let _ = catch_unwind(AssertUnwindSafe(|| class.initialize(&Context::new(), initializer)));
        waiters.into_iter().map(|waiter| waiter.join().unwrap()).collect()
    })
}

#[test]
fn racing_threads_run_each_initializer_once_and_see_its_writes() {
    const THREADS: usize = 4;
    let classes: Vec<_> = (0..2000).map(|_| (ClassInit::new(), Volatile::new(0))).collect();
    let start = Barrier::new(THREADS);
    let use_all = |core| {
        pin(core);
        let cx = Context::new();
        start.wait();
        for (class, runs) in &classes {
            let initializer = || {
                runs.fetch_add(1);
                Ok::<_, Thrown>(())
            };
            class.initialize(&cx, initializer).unwrap();
            assert!(class.is_initialized());
            assert_eq!(runs.load(), 1);
        }
    };
    scope(|scope| (0..THREADS).for_each(|core| drop(scope.spawn(move || use_all(core)))));
}

#[test]
fn a_recursive_request_returns_at_once() {
    static CLASS: ClassInit = ClassInit::new();
    let mut cx = Context::new();
    let initializer = CLASS.begin(&cx).unwrap().unwrap();
    assert_eq!(CLASS.initialize(&cx, must_not_run), Ok(()));
    assert!(matches!(CLASS.try_begin(&mut cx), Ok(InitStep::Ready)));
    assert!(!CLASS.is_initialized());
    initializer.finish();
    assert!(CLASS.is_initialized());
}

#[test]
fn success_wakes_every_waiter() {
    assert_eq!(waiters_of(|| Ok(())), [const { Ok(()) }; 4]);
}

#[test]
fn a_failure_wakes_every_waiter() {
    assert_eq!(waiters_of(|| Err(Thrown::Cause)), [const { Err(Thrown::NoClassDef) }; 4]);
}

#[test]
fn a_panic_wakes_every_waiter() {
    assert_eq!(waiters_of(|| panic!("on purpose")), [const { Err(Thrown::NoClassDef) }; 4]);
}

#[test]
fn only_the_initiator_gets_the_cause_and_only_once() {
    let (class, cx) = (ClassInit::new(), Context::new());
    assert_eq!(class.initialize(&cx, || Err(Thrown::Cause)), Err(Thrown::Cause));
    assert_eq!(class.initialize(&cx, must_not_run), Err(Thrown::NoClassDef));
    assert_eq!(class.initialize(&Context::new(), must_not_run), Err(Thrown::NoClassDef));
    assert!(!class.is_initialized());
}

#[test]
fn a_superclass_failure_fails_each_subclass() {
    let ([base, first, second], cx) = ([(); 3].map(|()| ClassInit::new()), Context::new());
    let base = || base.initialize(&cx, || Err(Thrown::Cause));
    assert_eq!(first.initialize(&cx, base), Err(Thrown::Cause));
    assert_eq!(second.initialize(&cx, base), Err(Thrown::NoClassDef));
    assert!(first.begin(&cx).is_err() && second.begin(&cx).is_err());
}

#[test]
fn a_waiter_ignores_interrupts_and_keeps_its_permit() {
    let (class, cx) = (&ClassInit::new(), Context::new());
    let initializer = class.begin(&Context::new()).unwrap().unwrap();
    let thread = cx.thread().clone();
    thread.interrupt();
    thread.unpark();
    scope(|scope| {
        scope.spawn(move || {
            assert!(class.begin(&cx).unwrap().is_none() && class.is_initialized());
            assert_eq!(cx.thread().state(), State::Runnable);
            assert!(cx.interrupted());
            cx.park(None);
        });
        until_state(&thread, State::Waiting);
        thread.interrupt();
        initializer.finish();
    });
}

#[test]
fn a_class_may_move_while_it_is_initialised_and_awaited() {
    let (class, mut cx) = (ClassInit::new(), Context::new());
    let initializer = class.begin(&Context::new()).unwrap().unwrap();
    let Ok(InitStep::Wait(ticket)) = class.try_begin(&mut cx) else { panic!("no ticket") };
    let moved = Box::new(class);
    initializer.finish();
    assert_eq!(ticket.block(), Ok(()));
    assert!(moved.is_initialized());
}

#[test]
fn compiled_code_can_test_the_first_byte() {
    let (class, cx) = (ClassInit::new(), Context::new());
    // SAFETY: the byte is the type's documented flag, and no other thread has the class.
    let flag = || unsafe { (&raw const class).cast::<u8>().read() };
    let initializer = class.begin(&cx).unwrap().unwrap();
    assert_eq!(flag(), 0);
    initializer.finish();
    assert!(class.begin(&cx).unwrap().is_none());
    assert_ne!(flag(), 0);
}
