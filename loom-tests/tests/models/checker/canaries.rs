//! The faults of stock loom that `src/sys/model` works around, shown without jmm.
//!
//! When one of these fails, loom has changed, and that workaround may be able to go.

use std::panic::catch_unwind;
use std::sync::Arc;
use std::sync::atomic::AtomicBool as Unseen;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use loom::sync::atomic::{AtomicU8, fence};
use loom::sync::{Condvar, Mutex};
use loom_tests::{Data, Model, beside, race, thread};

/// Whether some execution of `body` returns true.
fn ever(body: fn() -> bool) -> bool {
    Model::threads(2).outcomes(body).contains(&true)
}

fn zeroes() -> [AtomicU8; 2] {
    [AtomicU8::new(0), AtomicU8::new(0)]
}

/// Cured by the shadows of `Variable`.
#[test]
fn loom_misses_a_store_that_follows_its_own_threads_load() {
    assert!(!ever(|| {
        let writer = |x: &AtomicU8| x.store(x.load(SeqCst) + 1, SeqCst);
        race(AtomicU8::new(0), |x| x.load(SeqCst), writer).0 == 1
    }));
}

/// Cured by the graph of accesses.
#[test]
fn loom_lets_seq_cst_accesses_buffer_stores() {
    fn side(mine: &AtomicU8, other: &AtomicU8) -> u8 {
        mine.store(1, SeqCst);
        other.load(SeqCst)
    }
    assert!(ever(|| race(zeroes(), |[x, y]| side(x, y), |[x, y]| side(y, x)) == (0, 0)));
}

/// Cured by the graph of accesses.
#[test]
fn loom_does_not_order_a_seq_cst_fence_with_seq_cst_accesses() {
    assert!(ever(|| {
        let accesses = |[x, y]: &[AtomicU8; 2]| {
            x.store(1, SeqCst);
            y.load(SeqCst)
        };
        let fenced = |[x, y]: &[AtomicU8; 2]| {
            y.store(1, Relaxed);
            fence(SeqCst);
            x.load(Relaxed)
        };
        race(zeroes(), accesses, fenced) == (0, 0)
    }));
}

/// Cured by `Variable::store`, which first reads the newest write.
#[test]
fn loom_lets_a_store_fall_inside_an_update() {
    assert!(ever(|| {
        let x = Arc::new(AtomicU8::new(0));
        let swap = beside(&x, |x| x.swap(2, Relaxed));
        x.store(1, Relaxed);
        (swap.join().unwrap(), x.load(Relaxed)) == (0, 2)
    }));
}

/// So a gate whose flag orders too little would pass. `Ghost` reports it as a race.
#[test]
fn loom_never_puts_an_update_before_a_store_that_has_run() {
    assert!(!ever(|| {
        let owner = |[word, done]: &[AtomicU8; 2]| {
            word.store(1, Relaxed);
            done.store(1, Relaxed);
        };
        let visitor = |[word, done]: &[AtomicU8; 2]| {
            done.load(Relaxed) == 1 && word.compare_exchange(0, 2, Relaxed, Relaxed).is_ok()
        };
        race(zeroes(), owner, visitor).1
    }));
}

/// Cured by `fence`, which uses none of these.
#[test]
fn loom_lets_seq_cst_fences_hide_a_race() {
    assert!(ever(|| {
        let writer = |data: &Data<u8>| {
            data.set(1);
            fence(SeqCst);
        };
        let reader = |data: &Data<u8>| {
            fence(SeqCst);
            data.get()
        };
        race(Data::new(0), writer, reader).1 == 1
    }));
}

/// Cured by `Variable::compare_exchange`.
#[test]
fn loom_never_fails_an_exchange_on_an_older_write() {
    fn side(mine: &AtomicU8, other: &AtomicU8) -> bool {
        mine.store(1, Relaxed);
        other.compare_exchange(1, 1, Relaxed, Relaxed).is_ok()
    }
    assert!(!ever(|| race(zeroes(), |[x, y]| side(x, y), |[x, y]| side(y, x)) == (false, false)));
}

/// Cured by `Birth`, and by making atomics before they are needed.
#[test]
#[should_panic(expected = "Causality violation")]
fn loom_takes_the_making_of_an_atomic_for_a_write() {
    ever(|| {
        let use_lazily = |cell: &std::sync::OnceLock<AtomicU8>| {
            cell.get_or_init(|| AtomicU8::new(0)).load(Relaxed)
        };
        race(std::sync::OnceLock::new(), use_lazily, use_lazily) == (0, 0)
    });
}

/// Cured by `Condvar::wait`, which does not sleep if it has a deadline.
#[test]
#[should_panic(expected = "deadlock")]
fn loom_never_fires_a_timeout() {
    ever(|| {
        let mutex = Mutex::new(());
        Condvar::new().wait_timeout(mutex.lock().unwrap(), Duration::ZERO).unwrap().1.timed_out()
    });
}

/// Cured by the budget `spurious_wakeups`.
#[test]
#[should_panic(expected = "deadlock")]
fn loom_never_wakes_a_thread_spuriously() {
    ever(|| Condvar::new().wait(Mutex::new(()).lock().unwrap()).is_ok());
}

/// Cured by the budget `weak_cas_failures`.
#[test]
fn loom_never_fails_a_weak_exchange_spuriously() {
    assert!(!ever(|| AtomicU8::new(0).compare_exchange_weak(0, 1, SeqCst, SeqCst).is_err()));
}

/// So jmm's threads sleep on a mutex and a condition variable.
#[test]
fn loom_lets_an_unpark_that_nobody_awaits_hide_a_race() {
    assert!(ever(|| {
        let data = Arc::new(Data::new(0));
        let reader = beside(&data, Data::get);
        data.set(1);
        reader.thread().unpark();
        reader.join().unwrap() == 1
    }));
}

/// As above.
#[test]
#[should_panic(expected = "notified")]
fn loom_panics_if_a_joining_thread_is_unparked() {
    ever(|| {
        let main = thread::current();
        let unpark = move || {
            main.unpark();
            thread::yield_now();
        };
        thread::spawn(unpark).join().is_ok()
    });
}

/// Calls its function when dropped.
struct OnDrop(fn());

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0();
    }
}

/// So the state of an execution lasts until the next one starts.
#[test]
fn loom_can_return_from_join_before_the_threads_destructors_end() {
    static ENDED: Unseen = Unseen::new(false);
    loom::thread_local!(static LOCAL: OnDrop = OnDrop(|| {
        thread::yield_now();
        ENDED.store(true, Relaxed);
    }));
    assert!(ever(|| {
        ENDED.store(false, Relaxed);
        thread::spawn(|| LOCAL.with(|_| ())).join().unwrap();
        !ENDED.load(Relaxed)
    }));
}

/// Cured by `recall_thread_index`.
#[test]
fn loom_forgets_which_thread_runs_a_destructor() {
    static FORGOT: Unseen = Unseen::new(false);
    loom::thread_local!(static LOCAL: OnDrop = OnDrop(|| {
        FORGOT.store(catch_unwind(thread::current).is_err(), Relaxed);
    }));
    loom::model(|| drop(thread::spawn(|| LOCAL.with(|_| ()))));
    assert!(FORGOT.load(Relaxed));
}

/// Cured by `abandoned`. A second panic out of a destructor would abort the process.
#[test]
fn loom_panics_again_if_used_after_a_deadlock() {
    static PANICKED: Unseen = Unseen::new(false);
    let deadlock = || {
        let _guard = OnDrop(|| PANICKED.store(catch_unwind(thread::yield_now).is_err(), Relaxed));
        thread::park();
    };
    assert!(catch_unwind(|| loom::model(deadlock)).is_err());
    assert!(PANICKED.load(Relaxed));
}

/// So `Model` clears these limits.
#[test]
fn loom_reports_a_run_that_was_cut_off_as_a_success() {
    let mut builder = loom::model::Builder::new();
    (builder.checkpoint_interval, builder.max_permutations) = (1, Some(1));
    assert!(catch_unwind(|| builder.check(|| panic!("a wrong model"))).is_ok());
}
