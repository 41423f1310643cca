//! However a model fails, its first panic fails the test, and the process goes on.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use jmm::{Monitor, Volatile, thread};

use super::wrong::assert_reported;
use super::{Arc, Finally, outcomes};

#[test]
fn a_missing_notify_in_a_scope_is_a_deadlock() {
    assert_reported("deadlock", || {
        let queue = Box::new(Monitor::new(RefCell::new(Vec::new())));
        thread::scope(|scope| {
            scope.spawn(|| queue.lock_mut().wait_while(|queue| queue.len() < 2).unwrap());
            scope.spawn(|| queue.lock_mut().push("compile"));
            queue.lock_mut().wait_while(|queue| queue.is_empty()).unwrap();
        });
    });
}

/// A thread that is still suspended must not unwind once the frame that it borrows from has gone.
#[test]
fn no_scoped_thread_unwinds_after_its_scope() {
    static HAS_GONE: AtomicBool = AtomicBool::new(false);
    static UNWOUND_LATE: AtomicBool = AtomicBool::new(false);
    fn fail(fault: fn()) {
        HAS_GONE.store(false, Relaxed);
        let _frame = Finally(|| HAS_GONE.store(true, Relaxed));
        let monitor = Monitor::new(Cell::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                let _finally =
                    Finally(|| _ = UNWOUND_LATE.fetch_or(HAS_GONE.load(Relaxed), Relaxed));
                let waits = monitor.lock();
                waits.set(true);
                waits.notify();
                waits.wait().unwrap();
            });
            monitor.lock().wait_while(|waits| !waits.get()).unwrap();
            scope.spawn(fault);
        });
    }
    assert_reported("deadlock", || fail(|| ()));
    assert_reported("an assertion", || fail(|| panic!("an assertion")));
    assert!(!UNWOUND_LATE.load(Relaxed));
}

#[test]
fn a_scoped_thread_may_fail_while_another_waits() {
    assert_reported("somebody waits", || {
        let waits = Monitor::new(Cell::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                let waits = waits.lock();
                waits.set(true);
                waits.wait().unwrap();
            });
            scope.spawn(|| {
                while !waits.lock().get() {
                    thread::yield_now();
                }
                panic!("somebody waits");
            });
        });
    });
}

#[test]
fn a_scoped_thread_may_fail_while_another_holds_a_guard() {
    assert_reported("it is held", || {
        let (monitor, is_held) = (Monitor::new(()), Volatile::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                let _guard = monitor.lock();
                is_held.store(true);
                is_held.store(false);
            });
            scope.spawn(|| assert!(!is_held.load(), "it is held"));
        });
    });
}

/// A semaphore's permit, which a destructor gives back under the lock.
fn with_permit(permits: &Monitor<Cell<u8>>, body: impl FnOnce()) {
    let guard = permits.lock();
    guard.wait_while(|permits| permits.get() == 0).unwrap();
    guard.update(|permits| permits - 1);
    drop(guard);
    let _finally = Finally(|| {
        let permits = permits.lock();
        permits.update(|permits| permits + 1);
        permits.notify();
    });
    body();
}

#[test]
fn a_model_may_fail_while_other_threads_have_destructors_that_lock() {
    assert_reported("two inside", || {
        let shared = Arc::new((Monitor::new(Cell::new(2)), Volatile::new(0)));
        let work = |(permits, inside): &(_, Volatile<i8>)| {
            with_permit(permits, || {
                assert!(inside.fetch_add(1) == 0, "two inside");
                inside.fetch_add(-1);
            });
        };
        let other = super::spawn(&shared, work);
        work(&shared);
        other.join().unwrap();
    });
}

#[test]
fn a_model_may_deadlock_while_its_threads_have_destructors_that_lock() {
    assert_reported("deadlock", || {
        let permits = Arc::new(Monitor::new(Cell::new(2)));
        let other = super::spawn(&permits, |permits| with_permit(permits, thread::park));
        with_permit(&permits, || other.join().unwrap());
    });
}

#[test]
fn a_destructor_may_block_for_ever_while_its_thread_fails() {
    assert_reported("the first panic", || {
        let monitor = Monitor::new(());
        let _finally = Finally(|| monitor.lock().wait().unwrap());
        panic!("the first panic");
    });
}

#[test]
fn the_panic_is_the_failure_and_not_the_deadlock_that_follows() {
    assert_reported("the notifier failed", || {
        let monitor = Monitor::new(());
        thread::scope(|scope| {
            let guard = monitor.lock();
            scope.spawn(|| panic!("the notifier failed"));
            guard.wait().unwrap();
        });
    });
}

#[test]
fn a_scope_ends_after_the_destructors_of_its_threads_locals() {
    struct Counted(Arc<Monitor<Cell<u8>>>);
    impl Drop for Counted {
        fn drop(&mut self) {
            self.0.lock().update(|count| count + 1);
        }
    }
    jmm::thread_local!(static LOCAL: RefCell<Option<Counted>> = const { RefCell::new(None) });
    let count = || {
        let count = Arc::new(Monitor::new(Cell::new(0)));
        thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| LOCAL.set(Some(Counted(Arc::clone(&count)))));
            }
        });
        (LOCAL.with_borrow(Option::is_some), count.lock().get())
    };
    assert_eq!(outcomes(count), [(false, 2)]);
}

/// loom runs such a destructor after the join, so there the model only has to survive it.
#[test]
fn the_checkers_own_thread_local_may_use_jmm_in_a_scoped_thread() {
    struct Counted(Arc<Monitor<Cell<u8>>>);
    impl Drop for Counted {
        fn drop(&mut self) {
            self.0.lock().set(1);
        }
    }
    #[cfg(loom)]
    use loom::thread_local;
    #[cfg(shuttle)]
    use shuttle::thread_local;
    thread_local!(static LOCAL: RefCell<Option<Counted>> = RefCell::new(None));
    let count = || {
        let count = Arc::new(Monitor::new(Cell::new(0)));
        let keep = || LOCAL.with(|local| *local.borrow_mut() = Some(Counted(Arc::clone(&count))));
        thread::scope(|scope| _ = scope.spawn(keep));
        count.lock().get()
    };
    let counts = outcomes(count);
    assert!(counts == [1] || cfg!(loom), "{counts:?}");
}
