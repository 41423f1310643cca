//! Who may still be using a value when it is dropped, and which edges its last owner gets.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use loom::cell::Cell;
use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, fence};
use loom::sync::{Arc, Condvar, Mutex, OnceLock, mpsc};
use loom::thread;

use crate::{fails, outcomes, passes};

#[test]
fn a_raw_arc_may_be_dropped_between_its_load_and_its_increment() {
    fails("use after free", || {
        let new = || Arc::into_raw(Arc::new(0)).cast_mut();
        let slot = AtomicPtr::new(new());
        thread::scope(|scope| {
            // SAFETY: this is the fault, which the model reports before it follows the pointer.
            scope.spawn(|| unsafe {
                let pointer = slot.load(SeqCst);
                Arc::increment_strong_count(pointer);
                drop(Arc::from_raw(pointer));
            });
            // SAFETY: the slot had this reference.
            scope.spawn(|| drop(unsafe { Arc::from_raw(slot.swap(new(), SeqCst)) }));
        });
        // SAFETY: as above.
        drop(unsafe { Arc::from_raw(slot.load(SeqCst)) });
    });
}

#[test]
fn a_condition_variable_must_outlast_a_notification_after_the_unlock() {
    fails("use after free", || {
        let pair = Box::into_raw(Box::new((Mutex::new(false), Condvar::new())));
        // SAFETY: this is the fault, which the model reports before it follows the pointer.
        let (mutex, condvar) = unsafe { (&(*pair).0, &(*pair).1) };
        thread::spawn(|| {
            *mutex.lock().unwrap() = true;
            condvar.notify_one();
        });
        drop(condvar.wait_while(mutex.lock().unwrap(), |is_done| !*is_done));
        // SAFETY: it is from a box.
        drop(unsafe { Box::from_raw(pair) });
    });
}

#[test]
fn either_owner_of_a_plain_number_may_be_the_last() {
    fails("data race", || {
        let (cell, first) = (Rc::new(Cell::new(0)), Arc::new(0));
        let (same_cell, second) = (cell.clone(), first.clone());
        thread::spawn(move || (cell.set(1), drop(first)));
        thread::spawn(move || (drop(second), same_cell.get()));
    });
}

#[test]
fn a_lock_must_be_published() {
    fails("the making of a value", || {
        let slot = AtomicPtr::<Mutex<()>>::default();
        thread::scope(|scope| {
            scope.spawn(|| slot.store(Box::into_raw(Box::default()), Relaxed));
            // SAFETY: it is never freed.
            if let Some(mutex) = unsafe { slot.load(Relaxed).as_ref() } {
                drop(mutex.lock());
            }
        });
    });
}

#[test]
fn a_try_may_miss_what_a_relaxed_flag_has_followed() {
    fn after_flag(there: impl FnOnce() + Send, try_here: impl FnOnce() -> bool) -> bool {
        let flag = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| (there(), flag.store(true, Relaxed)));
            !flag.load(Relaxed) || try_here()
        })
    }
    let unwraps = outcomes(|| {
        let first = Arc::new(0);
        let second = first.clone();
        after_flag(|| drop(second), || Arc::try_unwrap(first).is_ok())
    });
    let receives = outcomes(|| {
        let (sender, receiver) = mpsc::channel();
        after_flag(|| sender.send(()).unwrap(), || receiver.try_recv().is_ok())
    });
    assert_eq!([unwraps, receives], [[false, true]; 2]);
}

#[test]
fn a_scope_does_not_wait_for_thread_locals() {
    static IS_DROPPED: AtomicBool = AtomicBool::new(false);
    struct Local;
    impl Drop for Local {
        fn drop(&mut self) {
            IS_DROPPED.store(true, SeqCst);
        }
    }
    loom::thread_local!(static LOCAL: Local = Local);
    let seen = outcomes(|| {
        thread::scope(|scope| _ = scope.spawn(|| LOCAL.with(|_| ())));
        IS_DROPPED.load(SeqCst)
    });
    assert_eq!(seen, [false, true]);
}

#[test]
fn a_second_fence_releases_the_plain_write_before_it() {
    passes(|| {
        let (cell, flag) = (Rc::new(Cell::new(0)), Rc::new(AtomicBool::new(false)));
        let (same_cell, same_flag) = (cell.clone(), flag.clone());
        let writer = thread::spawn(move || {
            fence(Release);
            same_cell.set(1);
            fence(Release);
            same_flag.store(true, Relaxed);
        });
        assert!(!flag.load(Acquire) || cell.get() == 1);
        writer.join().unwrap();
    });
}

#[test]
fn an_initialiser_follows_one_that_has_panicked() {
    passes(|| {
        let shared = Rc::new((OnceLock::new(), Cell::new(0)));
        let same = shared.clone();
        let other = thread::spawn(move || {
            let fail = || {
                same.1.set(1);
                resume_unwind(Box::new(()))
            };
            _ = catch_unwind(AssertUnwindSafe(|| same.0.get_or_init(fail)));
        });
        shared.0.get_or_init(|| shared.1.set(2));
        other.join().unwrap();
    });
}

#[test]
fn the_destructor_of_a_static_may_use_statics() {
    static POOL: Mutex<Vec<Counted>> = Mutex::new(Vec::new());
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    struct Counted;
    impl Drop for Counted {
        fn drop(&mut self) {
            assert_eq!(COUNT.fetch_sub(1, SeqCst), 1);
        }
    }
    passes(|| {
        let mut pool = POOL.lock().unwrap();
        COUNT.fetch_add(1, SeqCst);
        pool.push(Counted);
    });
}

#[test]
fn a_search_that_starts_again_leaves_no_guard_behind() {
    static OUTSIDE: std::sync::Mutex<()> = std::sync::Mutex::new(());
    passes(|| {
        let _guard = OUTSIDE.try_lock().unwrap();
        drop(Mutex::new(()).try_lock());
    });
}
