//! However an execution ends, the test fails with its cause, the process goes on, and no scoped
//! thread runs after its scope's frame has gone.

use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use jmm::sync::CountDownLatch;
use jmm::{Monitor, Volatile, thread};
#[cfg(loom)]
use loom as checker;
#[cfg(shuttle)]
use shuttle as checker;

type Body = Box<dyn Fn() + Send + Sync>;
type Run = fn(Body);

/// Calls its function when dropped, as Java's `finally` does.
struct Finally<F: Fn()>(F);

impl<F: Fn()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// A local variable of the function that has the scope, for the scope's threads to borrow.
struct Frame {
    has_gone: Arc<AtomicBool>,
    was_used_late: Arc<AtomicBool>,
}

impl Frame {
    /// For a scoped thread to hold. Its destructor reads the frame, which crashes if that stack has
    /// been freed, and is noted if it has only been unwound.
    fn borrow(&self) -> impl Drop + Send {
        let (has_gone, was_used_late) = (self.has_gone.clone(), self.was_used_late.clone());
        Finally(move || {
            was_used_late.fetch_or(has_gone.load(SeqCst), SeqCst);
            black_box(Arc::as_ptr(&black_box(self).has_gone));
        })
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        self.has_gone.store(true, SeqCst);
    }
}

/// Has `run` run `program`, and returns the message with which that fails.
fn failure(run: impl FnOnce(Body) + Send + 'static, program: fn(Frame)) -> Option<String> {
    let was_used_late = Arc::new(AtomicBool::new(false));
    let shared = was_used_late.clone();
    let body = move || program(Frame { has_gone: Arc::default(), was_used_late: shared.clone() });
    // A failure may leave a thread of the model in the middle of a destructor, and so of a panic.
    let result = std::thread::spawn(move || run(Box::new(body))).join();
    assert!(!was_used_late.load(SeqCst), "a scoped thread has outlived its scope");
    let panic = result.err()?;
    let text = panic.downcast_ref::<&str>().copied();
    let message = text.or(panic.downcast_ref::<String>().map(String::as_str));
    Some(message.expect("the failure has a message").to_owned())
}

#[cfg(loom)]
const ENTRY_POINTS: &[(&str, Run)] =
    &[("check", |body| _ = jmm::model::check(body)), ("loom::model", loom::model)];

#[cfg(shuttle)]
const ENTRY_POINTS: &[(&str, Run)] = &[
    ("check", |body| _ = jmm::model::check(body)),
    ("random", |body| sample(body, 1, 1000, shuttle::Config::new().max_steps)),
    ("PCT", |body| {
        let scheduler = shuttle::scheduler::PctScheduler::new_from_seed(1, 3, 1000);
        shuttle::Runner::new(scheduler, shuttle::Config::new()).run(body);
    }),
    ("depth first", |body| shuttle::check_dfs(body, None)),
];

#[cfg(shuttle)]
fn sample(body: Body, seed: u64, executions: usize, max_steps: shuttle::MaxSteps) {
    let mut config = shuttle::Config::new();
    config.max_steps = max_steps;
    let scheduler = shuttle::scheduler::RandomScheduler::new_from_seed(seed, executions);
    shuttle::Runner::new(scheduler, config).run(body);
}

/// Has the checker end executions of `program` after each number of steps in turn.
#[cfg(loom)]
fn cut_short(program: fn(Frame)) {
    // A call is several of loom's steps, so this ends inside each kind of call.
    for steps in 1..150 {
        let mut builder = loom::model::Builder::new();
        builder.max_branches = steps;
        assert!(failure(move |body| builder.check(body), program).is_some());
    }
}

#[cfg(shuttle)]
fn cut_short(program: fn(Frame)) {
    use shuttle::MaxSteps::{ContinueAfter, FailAfter};
    for steps in 1..40 {
        for limit in [ContinueAfter(steps), FailAfter(steps)] {
            for seed in 0..3 {
                failure(move |body| sample(body, seed, 3, limit), program);
            }
        }
    }
}

#[track_caller]
fn assert_fails(expected: &str, program: fn(Frame)) {
    for &(name, run) in ENTRY_POINTS {
        let message = failure(run, program).unwrap_or_else(|| panic!("{name} found nothing"));
        assert!(message.contains(expected), "{name} failed with: {message}");
    }
    cut_short(program);
}

fn wait_for_ever() {
    let monitor = Monitor::new(());
    monitor.lock().wait_while(|()| true).unwrap();
}

/// Step by step, the scope's own list of threads is behind scheduling points too.
#[test]
fn a_scope_fails_step_by_step() {
    assert_fails("the scope's own", |frame| {
        jmm::model::configure(|settings| settings.step_by_step = true);
        thread::scope(|scope| {
            let borrow = frame.borrow();
            scope.spawn(move || (thread::park(), drop(borrow)));
            panic!("the scope's own");
        });
    });
}

#[test]
fn the_readmes_example_without_its_notify() {
    assert_fails("deadlock", |_| {
        let jobs = Monitor::new(RefCell::new(Vec::new()));
        thread::scope(|scope| {
            scope.spawn(|| jobs.lock_mut().push("compile"));
            let mut jobs = jobs.lock_mut();
            jobs.wait_while(|jobs| jobs.is_empty()).unwrap();
            assert_eq!(jobs.pop(), Some("compile"));
        });
    });
}

#[test]
fn the_same_with_the_threads_swapped() {
    assert_fails("deadlock", |_| {
        let jobs = Monitor::new(RefCell::new(Vec::new()));
        thread::scope(|scope| {
            scope.spawn(|| jobs.lock_mut().wait_while(|jobs| jobs.is_empty()).unwrap());
            jobs.lock_mut().push("compile");
        });
    });
}

#[test]
fn a_scoped_thread_waits_for_ever() {
    assert_fails("deadlock", |frame| {
        let monitor = Monitor::new(());
        thread::scope(|scope| {
            scope.spawn(|| {
                let _borrow = frame.borrow();
                monitor.lock().wait().unwrap();
            });
        });
    });
}

#[test]
fn an_assertion_fails_in_a_scope_beside_a_guard() {
    assert_fails("it is held", |frame| {
        let (monitor, is_held) = (Monitor::new(()), Volatile::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                let _held = (frame.borrow(), monitor.lock());
                is_held.store(true);
                is_held.store(false);
            });
            scope.spawn(|| assert!(!is_held.load(), "it is held"));
        });
    });
}

#[test]
fn the_scopes_own_thread_fails_while_another_waits() {
    assert_fails("somebody waits", |frame| {
        let waits = Monitor::new(Cell::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                let (_borrow, waits) = (frame.borrow(), waits.lock());
                waits.set(true);
                waits.notify();
                waits.wait().unwrap();
            });
            let waits = waits.lock();
            waits.wait_while(|waits| !waits.get()).unwrap();
            panic!("somebody waits");
        });
    });
}

#[test]
fn a_thread_fails_before_others_have_started() {
    assert_fails("too early", |frame| {
        thread::scope(|scope| {
            scope.spawn(|| panic!("too early"));
            for _ in 0..3 {
                let borrow = frame.borrow();
                scope.spawn(move || (thread::park(), drop(borrow)));
            }
        });
    });
}

/// loom has no room for a sixth thread.
#[test]
fn the_scopes_own_thread_fails_beside_four_that_block() {
    assert_fails("too early", |frame| {
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (frame.borrow(), checker::thread::park()).1);
            }
            panic!("too early");
        });
    });
}

#[test]
fn a_thread_of_a_nested_scope_fails() {
    assert_fails("the innermost", |frame| {
        let nest = || {
            let (_borrow, monitor, begun) =
                (frame.borrow(), Monitor::new(()), CountDownLatch::new(1));
            thread::scope(|scope| {
                scope.spawn(|| {
                    let (_borrow, guard) = (frame.borrow(), monitor.lock());
                    begun.count_down();
                    guard.wait().unwrap();
                });
                scope.spawn(|| {
                    begun.wait().unwrap();
                    panic!("the innermost");
                });
            });
        };
        thread::scope(|scope| _ = scope.spawn(nest));
    });
}

/// One of them is then in the middle of a destructor, and of a panic.
#[test]
fn two_threads_fail_with_destructors_that_take_steps() {
    assert_fails("each fails", |frame| {
        let (unwinding, count) = (CountDownLatch::new(1), Volatile::new(0));
        thread::scope(|scope| {
            scope.spawn(|| {
                let _borrow = frame.borrow();
                unwinding.wait().unwrap();
                panic!("each fails");
            });
            let _finally = Finally(|| {
                unwinding.count_down();
                count.fetch_add(1);
                wait_for_ever();
            });
            panic!("each fails");
        });
    });
}

#[test]
fn a_destructor_blocks_for_ever_while_its_thread_fails() {
    fn fail() {
        let monitor = Monitor::new(());
        let _finally = Finally(|| monitor.lock().wait_while(|()| true).unwrap());
        panic!("the first panic");
    }
    assert_fails("the first panic", |_| fail());
    assert_fails("the first panic", |_| thread::scope(|scope| _ = scope.spawn(fail)));
    assert_fails("the first panic", |_| checker::thread::spawn(fail).join().unwrap());
}

#[test]
fn blocked_threads_have_destructors_that_would_block() {
    fn block() {
        let _finally = Finally(wait_for_ever);
        thread::park();
    }
    assert_fails("deadlock", |_| {
        checker::thread::spawn(block);
        thread::scope(|scope| {
            scope.spawn(block);
            block();
        });
    });
}

/// Their destructors call the checker, which loom refuses once the execution has ended.
#[test]
fn other_threads_hold_the_checkers_own_types() {
    assert_fails("the last thread", |frame| {
        let (mutex, begun) = (checker::sync::Mutex::new(()), Volatile::new(false));
        let _shared = checker::sync::Arc::new(());
        thread::scope(|scope| {
            scope.spawn(|| {
                let _held = (frame.borrow(), mutex.lock().unwrap());
                begun.store(true);
                checker::thread::park();
            });
            scope.spawn(|| assert!(!begun.load(), "the last thread"));
        });
    });
}

#[test]
fn a_deadlock_finds_a_thread_holding_the_checkers_own_types() {
    assert_fails("deadlock", |_| {
        let mutex = checker::sync::Mutex::new(());
        let _held = (checker::sync::Arc::new(()), mutex.lock().unwrap());
        thread::park();
    });
}

#[test]
fn a_model_cannot_catch_its_own_deadlock() {
    assert_fails("deadlock", |_| _ = catch_unwind(thread::park));
}

/// The scope's thread is unwound there, and the other must not be.
#[test]
fn a_thread_fails_while_the_others_are_in_the_checkers_own_calls() {
    assert_fails("the last thread", |frame| {
        let (monitor, begun) = (Monitor::new(()), CountDownLatch::new(2));
        let block = || {
            let _finally = Finally(|| drop(monitor.lock()));
            begun.count_down();
            checker::thread::park();
        };
        thread::scope(|scope| {
            scope.spawn(|| (frame.borrow(), monitor.lock(), block()).2);
            scope.spawn(|| {
                begun.wait().unwrap();
                panic!("the last thread");
            });
            block();
        });
    });
}

/// The last of two threads to block raises this failure. If that is the scope's own, it could go on.
#[test]
fn a_deadlock_is_caught_outside_its_scope() {
    assert_fails("deadlock", |frame| {
        let (sender, receiver) = checker::sync::mpsc::channel();
        let (left, right, is_held) = (Monitor::new(()), Monitor::new(()), CountDownLatch::new(1));
        _ = catch_unwind(AssertUnwindSafe(|| {
            let frame = frame;
            thread::scope(|scope| {
                let (borrow, _right) = (frame.borrow(), right.lock());
                scope.spawn(move || (receiver.recv().unwrap(), drop(borrow)));
                scope.spawn(|| drop((left.lock(), is_held.count_down(), right.lock())));
                is_held.wait().unwrap();
                drop(left.lock());
            });
        }));
        sender.send(()).unwrap();
        checker::thread::park();
    });
}

/// The failure comes while the scope is joining, and the program then wakes another of its threads.
#[test]
fn a_failure_during_the_joins_is_caught_outside_the_scope() {
    assert_fails("the first panic", |frame| {
        let (sender, receiver) = checker::sync::mpsc::channel();
        _ = catch_unwind(AssertUnwindSafe(|| {
            let frame = frame;
            thread::scope(|scope| {
                let borrow = frame.borrow();
                scope.spawn(move || (receiver.recv().unwrap(), drop(borrow)));
                scope.spawn(|| {
                    let _finally = Finally(wait_for_ever);
                    panic!("the first panic");
                });
            });
        }));
        sender.send(()).unwrap();
        checker::thread::park();
    });
}

/// The checker's own calls let other threads run while this one unwinds.
#[test]
fn a_destructor_outside_the_scope_calls_the_checker() {
    assert_fails("deadlock", |frame| {
        let _finally = Finally(|| (0..9).for_each(|_| checker::thread::yield_now()));
        let (frame, left, right) = (frame, Monitor::new(()), Monitor::new(()));
        thread::scope(|scope| {
            scope.spawn(|| drop((frame.borrow(), left.lock(), right.lock())));
            drop((right.lock(), left.lock()));
        });
    });
}

#[test]
fn a_scope_ends_in_a_destructor_while_its_thread_fails() {
    assert_fails("the first panic", |frame| {
        let never = CountDownLatch::new(1);
        let _finally = Finally(|| {
            thread::scope(|scope| _ = scope.spawn(|| (frame.borrow(), never.wait()).1));
        });
        panic!("the first panic");
    });
}

#[test]
fn a_destructor_starts_a_scope_after_a_deadlock() {
    assert_fails("deadlock", |frame| {
        let _finally = Finally(|| thread::scope(|scope| _ = scope.spawn(|| drop(frame.borrow()))));
        thread::park();
    });
}
