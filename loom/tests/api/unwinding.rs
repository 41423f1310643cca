//! Panics that are caught, as a port of Java plays exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use loom::sync::atomic::Ordering::{Relaxed, SeqCst};
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::sync::{Mutex, Notify};
use loom::thread;

use crate::{both, fails, passes};

struct Finally<F: Fn()>(F);

impl<F: Fn()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Runs `finally` while a panic that no hook sees is unwinding, and catches that.
fn unwind_through(finally: impl Fn()) {
    let throw = || {
        let _finally = Finally(finally);
        resume_unwind(Box::new(()));
    };
    catch_unwind(AssertUnwindSafe(throw)).unwrap_err();
}

#[test]
fn each_thread_knows_whether_it_is_panicking() {
    passes(|| {
        let steps = AtomicUsize::new(0);
        let expect = |is_panicking| {
            steps.fetch_add(1, SeqCst);
            assert_eq!(thread::panicking(), is_panicking);
        };
        let once = || {
            unwind_through(|| expect(true));
            expect(false);
        };
        let nested = || {
            expect(false);
            unwind_through(|| {
                unwind_through(|| expect(true));
                expect(true);
            });
        };
        both(once, || both(once, nested));
    });
}

#[test]
fn only_a_threads_own_panic_poisons_its_lock() {
    passes(|| {
        let steps = AtomicUsize::new(0);
        let run = || {
            let (outer, inner) = (Mutex::new(()), Mutex::new(()));
            let guard = outer.lock().unwrap();
            let throw = || {
                let _guard = inner.lock().unwrap();
                let _finally = Finally(|| _ = steps.fetch_add(1, SeqCst));
                resume_unwind(Box::new(()));
            };
            catch_unwind(AssertUnwindSafe(throw)).unwrap_err();
            steps.fetch_add(1, SeqCst);
            drop(guard);
            assert_eq!((outer.lock().is_err(), inner.lock().is_err()), (false, true));
        };
        both(run, run);
    });
}

#[test]
fn a_drop_that_races_fails_while_a_panic_unwinds() {
    fails("use after free", || {
        let (flag, is_done) = (AtomicBool::new(false), AtomicBool::new(false));
        let flag = std::mem::ManuallyDrop::new(flag);
        let set = || {
            flag.store(true, Relaxed);
            is_done.store(true, Relaxed);
        };
        both(set, || {
            if is_done.load(Relaxed) {
                // SAFETY: the other thread has made its store, though nothing orders that. It is dropped once.
                unwind_through(|| drop(unsafe { std::ptr::read(&*flag) }));
            }
        });
    });
}

#[test]
fn a_caught_panic_is_not_blamed_for_a_later_deadlock() {
    fails("deadlock", || {
        let (is_thrown, is_unwinding) = (Notify::new(), Notify::new());
        let throw = || {
            let _finally = Finally(|| {
                is_thrown.notify();
                is_unwinding.wait();
            });
            panic!("expected");
        };
        let hang = || {
            is_unwinding.notify();
            thread::park();
        };
        both(
            || catch_unwind(AssertUnwindSafe(throw)).is_err(),
            || {
                is_thrown.wait();
                unwind_through(hang);
            },
        );
    });
}
