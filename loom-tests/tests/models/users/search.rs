//! What only the search does: lock-free code with no bound, many threads, and replay.

use std::panic::catch_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use jmm::model::{check, replay};
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Volatile, VolatileArc, thread};

use super::wrong::assert_reported;
use super::{printed_by, sample};

struct Node(u8, Option<Arc<Node>>);

#[derive(Default)]
struct TreiberStack(VolatileArc<Node>);

impl TreiberStack {
    fn push(&self, item: u8) {
        loop {
            let top = self.0.load();
            if self
                .0
                .compare_exchange(top.as_ref(), Some(Arc::new(Node(item, top.clone()))))
                .is_ok()
            {
                return;
            }
        }
    }

    fn pop(&self) -> Option<u8> {
        loop {
            let top = self.0.load()?;
            if self.0.compare_exchange(Some(&top), top.1.clone()).is_ok() {
                return Some(top.0);
            }
        }
    }
}

fn push_and_pop(threads: u8, times: u8) {
    let executions = check(move || {
        let stack = &TreiberStack::default();
        let work = |me: u8| {
            let round = |round| (stack.push(me * times + round), stack.pop().unwrap()).1;
            Vec::from_iter((0..times).map(round))
        };
        let mut popped = thread::scope(|scope| {
            let workers = Vec::from_iter((0..threads).map(|me| scope.spawn(move || work(me))));
            Vec::from_iter(workers.into_iter().flat_map(|worker| worker.join().unwrap()))
        });
        popped.sort_unstable();
        assert_eq!((popped, stack.pop()), (Vec::from_iter(0..threads * times), None));
    });
    println!("{executions} executions");
}

#[test]
fn three_threads_push_and_pop_once() {
    push_and_pop(3, 1);
}

#[test]
fn two_threads_push_and_pop_twice() {
    push_and_pop(2, 2);
}

#[test]
fn there_is_no_limit_on_threads_and_the_count_is_of_distinct_executions() {
    let executions = check(|| {
        let (shared, own) = (Volatile::new(0), Vec::from_iter((0..40).map(Volatile::new)));
        thread::scope(|scope| {
            own.iter().for_each(|own| _ = scope.spawn(|| own.fetch_add(1)));
            (0..3).for_each(|_| _ = scope.spawn(|| shared.fetch_add(1)));
        });
    });
    assert_eq!(executions, 6);
}

static RUNS: AtomicUsize = AtomicUsize::new(0);

fn lose_an_update() {
    RUNS.fetch_add(1, Relaxed);
    let count = Volatile::new(0);
    thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(|| count.store(count.load() + 1))));
    assert!(count.load() == 2, "an update was lost");
}

#[test]
fn a_failure_replays_in_one_execution() {
    let printed = printed_by(|| _ = check(lose_an_update));
    let schedule = printed.split("replay(\"").nth(1).unwrap().split('"').next().unwrap();
    let panic = catch_unwind(|| replay(schedule, lose_an_update)).unwrap_err();
    assert_eq!((panic.downcast_ref(), RUNS.load(Relaxed)), (Some(&"an update was lost"), 1));
    for wrong in ["", "zero", "0x99999999999", "9.9.9", "0/x"] {
        assert!(catch_unwind(|| replay(wrong, || drop(thread::spawn(|| ())))).is_err(), "{wrong}");
    }
}

#[test]
fn a_model_that_does_not_repeat_itself_never_passes() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    assert_reported("something else on the same schedule", || {
        let count = Volatile::new(0);
        thread::scope(|scope| {
            for _ in 0..if CALLS.fetch_add(1, Relaxed) == 0 { 3 } else { 1 } {
                scope.spawn(|| count.fetch_add(1));
            }
        });
    });
}

#[test]
fn a_loop_with_no_yield_never_passes() {
    assert_reported("must call `jmm::thread::yield_now`", || {
        let flag = Volatile::new(false);
        while !flag.load() {}
    });
}

/// Fails if one of thirty readers sees the flag and misses the message.
fn thirty_readers(write: WriteMode, read: ReadMode) {
    let (message, flag) = (Volatile::new(0), Volatile::new(false));
    thread::scope(|scope| {
        for _ in 0..30 {
            scope.spawn(|| {
                assert!(!flag.load_with(read) || message.load_with(ReadMode::Opaque) == 42, "stale")
            });
        }
        message.store_with(42, WriteMode::Opaque);
        flag.store_with(true, write);
    });
}

#[test]
fn shuttles_own_schedulers_have_weak_memory_too() {
    use shuttle::scheduler::PctScheduler;
    let pct = |body: fn()| {
        shuttle::Runner::new(PctScheduler::new_from_seed(17, 3, 300), Default::default()).run(body);
    };
    for run in [sample as fn(fn()), pct] {
        run(|| thirty_readers(WriteMode::Release, ReadMode::Acquire));
        let weak =
            std::thread::spawn(move || run(|| thirty_readers(WriteMode::Opaque, ReadMode::Opaque)));
        assert_eq!(weak.join().unwrap_err().downcast_ref(), Some(&"stale"));
    }
}
