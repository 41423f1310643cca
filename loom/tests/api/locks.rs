use std::cell::Cell;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;

use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::sync::{Arc, Condvar, Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
use loom::thread;
use static_assertions::{assert_impl_all, assert_not_impl_any};

use crate::{Plain, both, fails, outcomes, panic_with, passes};

assert_impl_all!(Mutex<Cell<u8>>: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_impl_all!(Condvar: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_not_impl_any!(Mutex<std::rc::Rc<u8>>: Send, Sync);
assert_not_impl_any!(RwLock<Cell<u8>>: Sync);
assert_not_impl_any!(MutexGuard<'_, Cell<u8>>: Send, Sync);
assert_not_impl_any!(RwLockReadGuard<'_, u8>: Send);
assert_impl_all!(RwLockWriteGuard<'_, u8>: Sync);

#[test]
fn a_mutex_orders_its_holders_either_way() {
    let orders = outcomes(|| {
        let (mutex, data) = (Mutex::new(()), Plain::default());
        let append = |digit| {
            let _guard = mutex.lock().unwrap();
            data.set(data.get() * 10 + digit);
        };
        both(|| append(1), || append(2));
        data.get()
    });
    assert_eq!(orders, [12, 21]);
}

#[test]
fn a_try_may_find_an_empty_section() {
    let tries = outcomes(|| {
        let mutex = Mutex::new(());
        both(|| drop(mutex.lock()), || mutex.try_lock().is_ok()).1
    });
    assert_eq!(tries, [false, true]);
    let tries = outcomes(|| {
        let lock = RwLock::new(());
        both(|| drop(lock.read()), || (lock.try_read().map(drop).is_ok(), lock.try_write().is_ok()))
            .1
    });
    assert_eq!(tries, [(true, false), (true, true)]);
}

#[test]
fn a_failed_try_gives_no_edge() {
    fails("data race", || {
        let (mutex, data) = (Mutex::new(()), Plain::default());
        let hold = || {
            data.set(1);
            drop(mutex.lock());
        };
        both(hold, || mutex.try_lock().is_err().then(|| data.get()));
    });
}

#[test]
fn locks_in_opposite_orders_deadlock() {
    fails("deadlock", || {
        let (a, b) = (Mutex::new(()), Mutex::new(()));
        both(|| drop((a.lock(), b.lock())), || drop((b.lock(), a.lock())));
    });
    fails("deadlock", || {
        let lock = RwLock::new(());
        drop((lock.read(), lock.write()));
    });
}

#[test]
fn a_writer_is_ordered_with_readers_and_they_are_not_with_each_other() {
    let seen = outcomes(|| {
        let lock = RwLock::new(Plain::default());
        both(|| lock.write().unwrap().set(1), || lock.read().unwrap().get()).1
    });
    assert_eq!(seen, [0, 1]);
    fails("data race", || {
        let (lock, has_left) = (RwLock::new(Plain::default()), AtomicBool::new(false));
        let first = || {
            lock.read().unwrap().set(1);
            has_left.store(true, Relaxed);
        };
        both(first, || has_left.load(Relaxed).then(|| lock.read().unwrap().get()));
    });
}

#[test]
fn a_panic_poisons_what_it_was_writing() {
    passes(|| {
        let (mutex, lock) = (Mutex::new(1), RwLock::new(2));
        panic_with((mutex.lock(), lock.read()));
        assert_eq!(*mutex.lock().unwrap_err().into_inner(), 1);
        assert!(mutex.into_inner().is_err());
        panic_with(lock.write().unwrap());
        assert!(lock.read().is_err());
    });
}

#[test]
fn another_threads_panic_poisons_nothing() {
    passes(|| {
        let (mine, theirs) = (Mutex::new(()), RwLock::new(()));
        both(
            || panic_with(theirs.read()),
            || {
                let _guard = mine.lock().unwrap();
                thread::yield_now();
                assert!(!thread::panicking());
            },
        );
        assert!(mine.lock().is_ok());
    });
}

#[test]
fn a_destructor_gets_no_second_guard_after_a_failure() {
    struct Relock<'a>(&'a Mutex<()>);
    static HAS_RELOCKED: std::sync::Mutex<Option<bool>> = std::sync::Mutex::new(None);
    impl Drop for Relock<'_> {
        fn drop(&mut self) {
            let has_relocked = self.0.try_lock().is_ok();
            *HAS_RELOCKED.lock().unwrap() = Some(has_relocked);
        }
    }
    fails("on purpose", || {
        let mutex = Mutex::new(());
        let _guard = mutex.lock();
        let _relock = Relock(&mutex);
        panic!("on purpose");
    });
    assert_eq!(*HAS_RELOCKED.lock().unwrap(), Some(false));
}

#[test]
fn a_waiter_that_checks_its_condition_is_woken() {
    passes(|| {
        let shared = Arc::new((Mutex::new(false), Condvar::new()));
        let waiters = [shared.clone(), shared.clone()].map(|shared| {
            thread::spawn(move || {
                assert!(*shared.1.wait_while(shared.0.lock().unwrap(), |ready| !*ready).unwrap());
            })
        });
        *shared.0.lock().unwrap() = true;
        shared.1.notify_all();
        waiters.into_iter().for_each(|waiter| waiter.join().unwrap());
    });
}

#[test]
fn a_notification_before_the_wait_is_lost() {
    fails("deadlock", || {
        let (mutex, condvar) = (Mutex::new(()), Condvar::new());
        both(|| condvar.notify_one(), || drop(condvar.wait(mutex.lock().unwrap())));
    });
}

#[test]
fn a_notification_gives_no_edge() {
    fails("data race", || {
        let (mutex, condvar, data) = (Mutex::new(()), Condvar::new(), Plain::default());
        let notify = || {
            data.set(1);
            condvar.notify_one();
        };
        both(notify, || {
            let (_guard, result) =
                condvar.wait_timeout(mutex.lock().unwrap(), Duration::from_secs(1)).unwrap();
            (!result.timed_out()).then(|| data.get())
        });
    });
}

pub fn timed_wait() -> (bool, bool) {
    let (mutex, condvar) = (Mutex::new(false), Condvar::new());
    let notify = || {
        *mutex.lock().unwrap() = true;
        condvar.notify_one();
    };
    let wait = || {
        let (guard, second) = (mutex.lock().unwrap(), Duration::from_secs(1));
        let (ready, result) = condvar.wait_timeout_while(guard, second, |ready| !*ready).unwrap();
        (*ready, result.timed_out())
    };
    both(notify, wait).1
}

#[test]
fn a_timed_wait_times_out_only_while_its_condition_holds() {
    assert_eq!(outcomes(timed_wait), [(false, true), (true, false)]);
}

/// The unlock makes a variable, and so wakes from a sleep set at a step that does not conflict with it.
#[test]
fn a_try_that_a_third_thread_allows_may_find_the_lock_held() {
    use std::sync::atomic::Ordering::Relaxed;
    static HAS_FAILED: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
    jmm_loom::model(|| {
        let lock = jmm_loom::sync::Mutex::new(());
        let may_try = jmm_loom::sync::atomic::AtomicBool::new(false);
        jmm_loom::thread::scope(|scope| {
            scope.spawn(|| may_try.store(true, Relaxed));
            scope.spawn(|| {
                if may_try.load(Relaxed) && lock.try_lock().is_err() {
                    HAS_FAILED.store(true, Relaxed);
                }
            });
            drop(lock.lock());
        });
    });
    assert!(HAS_FAILED.load(Relaxed));
}

/// The last thread's lock follows the other's release, and so all that the other did before. Once the two are reversed it does not.
#[test]
fn a_try_that_another_lock_allows_may_find_its_lock_held() {
    let has_failed = outcomes(|| {
        let (inner, outer) = (Mutex::new(()), Mutex::new(false));
        loom::thread::scope(|scope| {
            scope.spawn(|| *outer.lock().unwrap() = true);
            let trier = scope.spawn(|| {
                let may_try = outer.lock().unwrap();
                let has_failed = *may_try && inner.try_lock().is_err();
                drop(inner.lock());
                has_failed
            });
            drop(inner.lock());
            trier.join().unwrap()
        })
    });
    assert_eq!(has_failed, [false, true]);
}
