//! Calls that block.

use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};

use jmm::model::Linearizability;
use jmm::{Monitor, Volatile, thread};

use crate::{HANG, NOT_CONSISTENT, assert_fails};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    Open,
    Pass,
}
use Op::{Open, Pass};

fn small<T: Send + Sync + 'static>(
    new: impl Fn() -> T + Send + Sync + 'static,
    call: impl Fn(&T, Op) -> u8 + Send + Sync + 'static,
) -> Linearizability<Op, u8> {
    Linearizability::new(&[Open, Pass], new, call).sizes(&[(2, 1)]).before(0).after(0)
}

fn gate((is_open, lock): &(Volatile<bool>, Monitor<()>), op: Op) -> u8 {
    let guard = lock.lock();
    if op == Open {
        is_open.store(true);
        guard.notify_all();
    }
    while !is_open.load() {
        guard.wait().unwrap();
    }
    0
}

#[test]
fn all_that_rightly_blocked_threads_own_is_dropped() {
    static ALIVE: AtomicIsize = AtomicIsize::new(0);
    struct Counted;
    impl Drop for Counted {
        fn drop(&mut self) {
            ALIVE.fetch_sub(1, SeqCst);
        }
    }
    fn counted() -> Counted {
        ALIVE.fetch_add(1, SeqCst);
        Counted
    }
    jmm::thread_local!(static LOCAL: Counted = counted());

    let call = |(inner, _): &(_, Counted), op| {
        let _on_the_stack = counted();
        LOCAL.with(|_| gate(inner, op))
    };
    small(|| (Default::default(), counted()), call).sizes(&[(3, 1)]).check();
    assert_eq!(ALIVE.load(SeqCst), 0);
}

#[test]
fn a_call_must_block_where_the_specification_does() {
    let model = |is_open: &mut bool, op| {
        *is_open |= op == Open;
        is_open.then_some(0)
    };
    small(Default::default, gate).specification(|| false, model).check();
    assert_fails(NOT_CONSISTENT, || small(|| (), |(), _| 0).specification(|| false, model).check());
    assert_fails(HANG, || small(Default::default, gate).specification(|| true, model).check());
}

/// The first thread keeps the lock for ever, so the second never takes a step that races with it.
#[test]
fn a_thread_that_never_gets_a_lock_is_also_tried_first() {
    for wanted in ["thread 1", "thread 2"] {
        let call = move |(outer, inner): &(Monitor<()>, _), op| {
            let _guard = outer.lock();
            assert!(thread::current().name() != wanted, "it has got the lock");
            gate(inner, op)
        };
        let only_passes = |_: &[Op], threads: &[Vec<Op>], _: &[Op]| threads == [[Pass], [Pass]];
        let check = small(Default::default, call).limit(only_passes).sequential_consistency();
        assert_fails("it has got the lock", || check.check());
    }
}

#[test]
fn a_call_may_wait_by_spinning() {
    let spinning = |forgets: bool| {
        small(Volatile::default, move |state: &Volatile<u8>, op| {
            if op == Open {
                state.store(1);
            } else if forgets && state.load() == 0 {
                state.store(0);
            }
            while op == Pass && state.load() == 0 {
                thread::yield_now();
            }
            0
        })
        .loop_limit(100)
    };
    spinning(false).check();
    assert_fails(HANG, || spinning(true).check());
}

#[test]
fn a_loop_that_outlasts_ten_times_the_limit_is_a_hang() {
    let call = |flag: &Volatile<bool>, _| {
        (0..2_000).take_while(|_| !flag.load()).for_each(|_| thread::yield_now());
        0
    };
    let check = small(Volatile::default, call).specification(|| (), |(), _| Some(0));
    assert_fails(HANG, || check.loop_limit(100).check());
}

#[test]
fn a_call_may_block_in_shuttles_own_types() {
    use shuttle::sync::{Condvar, Mutex};
    let waiting = |notifies: bool| {
        small(Default::default, move |(is_open, opened): &(Mutex<bool>, Condvar), op| {
            let mut guard = is_open.lock().unwrap();
            *guard |= op == Open;
            if op == Open && notifies {
                opened.notify_all();
            }
            drop(opened.wait_while(guard, |is_open| !*is_open));
            0
        })
    };
    waiting(true).check();
    assert_fails(HANG, || waiting(false).check());
}

#[test]
fn a_call_may_block_in_a_thread_that_it_has_started() {
    let call = |inner: &_, op| thread::scope(|it| it.spawn(|| gate(inner, op)).join().unwrap());
    small(Default::default, call).sequential_consistency().check();
}

#[test]
fn a_hang_outside_all_calls_is_a_failure() {
    let new = || {
        let inner = Arc::default();
        thread::spawn(move || gate(&inner, Pass));
    };
    assert_fails("left blocked", || small(new, |(), _| 0).check());
}
