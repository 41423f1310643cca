//! Scoped threads: what they may borrow, and that none outlives its scope.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use jmm::thread::{self, Builder, State};
use jmm::{Interrupted, Volatile};

use crate::support::until_state;

/// Runs a function when it is dropped.
struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[test]
fn threads_borrow_return_borrows_and_are_dead_afterwards() {
    let (mut numbers, me) = ([1, 2], thread::current());
    let [first, second] = &mut numbers;
    let forgotten = thread::scope(|scope| {
        let named = Builder::new().name("named").spawn_scoped(scope, || first).unwrap();
        assert_eq!(named.thread().name(), "named");
        *named.join().unwrap() += 10;
        let slow = scope.spawn(|| {
            thread::park();
            until_state(&me, State::Waiting);
            *second += 10;
        });
        let thread = slow.thread().clone();
        assert!(slow.is_alive());
        std::mem::forget(slow);
        thread.unpark();
        thread
    });
    assert_eq!((forgotten.state(), numbers), (State::Terminated, [11, 12]));
}

#[test]
fn scope_waits_for_grandchildren_and_for_results_to_be_dropped() {
    let dropped = Volatile::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            let (parent, dropped) = (thread::current(), &dropped);
            scope.spawn(move || {
                thread::join(&parent).unwrap();
                OnDrop(|| dropped.store(true))
            });
        });
    });
    assert!(dropped.load());
}

#[test]
fn long_scope_still_waits_for_its_first_thread() {
    let (me, spawned, ended) = (thread::current(), Volatile::new(false), Volatile::new(false));
    thread::scope(|scope| {
        let first = scope.spawn(|| {
            thread::park();
            until_state(&me, State::Waiting);
            ended.store(spawned.load());
        });
        (0..200).for_each(|n| assert_eq!(scope.spawn(move || n).join().unwrap(), n));
        spawned.store(true);
        first.thread().unpark();
    });
    assert!(ended.load());
}

#[test]
fn interrupt_ends_neither_a_scoped_join_nor_the_scope_and_stays_pending() {
    let me = thread::current();
    let end_once_awaited = || until_state(&me, State::Waiting);
    let last = thread::scope(|scope| {
        me.interrupt();
        scope.spawn(end_once_awaited).join().unwrap();
        let parked = scope.spawn(thread::park);
        assert_eq!(thread::join(parked.thread()), Err(Interrupted));
        parked.thread().unpark();
        me.interrupt();
        scope.spawn(end_once_awaited).thread().clone()
    });
    assert!(!last.is_alive() && thread::interrupted());
}

#[test]
fn panic_in_the_body_goes_on_only_after_the_threads_have_ended() {
    let (me, ended) = (thread::current(), Volatile::new(false));
    let unwound = catch_unwind(AssertUnwindSafe(|| {
        thread::scope(|scope| {
            scope.spawn(|| {
                until_state(&me, State::Waiting);
                ended.store(true);
            });
            resume_unwind(Box::new(7))
        })
    }));
    assert_eq!(unwound.unwrap_err().downcast_ref(), Some(&7));
    assert!(ended.load());
}

#[test]
fn panic_of_a_thread_goes_to_its_join_or_else_to_the_scope() {
    fn fail() {
        resume_unwind(Box::new(7));
    }
    let panic = thread::scope(|scope| scope.spawn(fail).join()).unwrap_err();
    assert!(panic.is::<i32>() && panic.message().is_none());
    assert_eq!(panic.into_inner().downcast_ref(), Some(&7));

    assert!(catch_unwind(|| thread::scope(|scope| drop(scope.spawn(fail)))).is_err());
    let result_panics_when_dropped = || {
        thread::scope(|scope| {
            let handle = scope.spawn(|| {
                thread::park();
                OnDrop(fail)
            });
            let thread = handle.thread().clone();
            drop(handle);
            thread.unpark();
        });
    };
    assert!(catch_unwind(result_panics_when_dropped).is_err());
}

#[test]
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn thread_that_cannot_start_is_an_error_and_not_a_panic_of_the_scope() {
    let huge = Builder::new().stack_size(1 << 60);
    assert!(thread::scope(|scope| huge.spawn_scoped(scope, || ()).is_err()));
}

#[test]
fn a_pending_interrupt_stays_visible_while_the_scope_waits() {
    let me = thread::current();
    let look_once_awaited = || {
        until_state(&me, State::Waiting);
        me.is_interrupted()
    };
    me.interrupt();
    let seen_at_the_end = Volatile::new(false);
    thread::scope(|scope| {
        assert!(scope.spawn(look_once_awaited).join().unwrap());
        scope.spawn(|| seen_at_the_end.store(look_once_awaited()));
    });
    assert!(seen_at_the_end.load() && thread::interrupted());
}

#[test]
fn an_interrupt_does_not_hide_a_deadlock_through_a_scope() {
    let (me, monitor) = (thread::current(), jmm::Monitor::new(()));
    let guard = monitor.lock();
    me.interrupt();
    thread::scope(|scope| {
        let blocked = scope.spawn(|| monitor.lock_interruptibly().is_err());
        let (me, worker) = (me.clone(), blocked.thread().clone());
        let watcher = std::thread::spawn(move || {
            until_state(&worker, State::Blocked);
            until_state(&me, State::Waiting);
            let dump = jmm::runtime::ThreadDump::capture();
            worker.interrupt();
            me.is_interrupted() && dump.deadlocks().contains(&vec![me, worker])
        });
        assert!(blocked.join().unwrap() && watcher.join().unwrap());
    });
    drop(guard);
    assert!(thread::interrupted());
}
