//! Models that `cargo xtask bench-search` times. It builds this file against an earlier commit too.
//!
//! With no argument it lists the programs. With a program's name it checks that, and prints the distinct
//! executions, the runs and the seconds.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use jmm::model::Cell;
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Monitor, Volatile, VolatileArc, barrier, thread};

const PROGRAMS: [(&str, fn()); 9] = [
    ("locks: three threads lock three times", locks),
    ("locks: a one-slot buffer", buffer),
    ("Treiber stack: three threads", || treiber_stack(3, 1)),
    ("Treiber stack: two threads, twice", || treiber_stack(2, 2)),
    ("weak modes: a sequence lock", sequence_lock),
    ("weak modes: barriers in a ring", ring),
    ("last zero of seven", last_zero),
    ("long: 100 rounds", || long(100)),
    ("long: 1,000 rounds", || long(1_000)),
];

fn main() {
    let Some(wanted) = std::env::args().nth(1) else {
        for (name, _) in PROGRAMS {
            println!("{name}");
        }
        return;
    };
    let (_, program) = PROGRAMS.into_iter().find(|it| it.0 == wanted).expect("no such program");
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let start = Instant::now();
    let executions = jmm::model::check(move || {
        RUNS.fetch_add(1, Relaxed);
        program();
    });
    println!("{executions} {} {}", RUNS.load(Relaxed), start.elapsed().as_secs_f64());
}

fn on_threads(count: usize, work: impl Fn(usize) + Sync) {
    let work = &work;
    thread::scope(|scope| {
        for me in 0..count {
            scope.spawn(move || work(me));
        }
    });
}

fn locks() {
    let count = Monitor::new(Cell::new(0));
    on_threads(3, |_| {
        for _ in 0..3 {
            let count = count.lock();
            count.set(count.get() + 1);
        }
    });
    assert_eq!(count.lock().get(), 9);
}

fn buffer() {
    let is_full = Monitor::new(Cell::new(false));
    on_threads(3, |me| {
        let is_producer = me == 0;
        for _ in 0..if is_producer { 4 } else { 2 } {
            let is_full = is_full.lock();
            while is_full.get() == is_producer {
                is_full.wait().unwrap();
            }
            is_full.set(is_producer);
            is_full.notify_all();
        }
    });
}

fn treiber_stack(threads: usize, rounds: usize) {
    struct Node(Option<Arc<Node>>);
    let stack = VolatileArc::<Node>::null();
    let try_push = || {
        let top = stack.load();
        stack.compare_exchange(top.as_ref(), Some(Arc::new(Node(top.clone())))).is_ok()
    };
    let try_pop = || {
        let top = stack.load().expect("this thread has pushed");
        stack.compare_exchange(Some(&top), top.0.clone()).is_ok()
    };
    on_threads(threads, |_| {
        for _ in 0..rounds {
            while !try_push() {}
            while !try_pop() {}
        }
    });
    assert!(stack.load().is_none());
}

fn sequence_lock() {
    let (version, halves) = (Volatile::new(0), [Volatile::new(0), Volatile::new(0)]);
    let write = |value: i32| {
        version.store_with(2 * value - 1, WriteMode::Opaque);
        barrier::store_store();
        halves[0].store_with(value, WriteMode::Opaque);
        halves[1].store_with(value, WriteMode::Opaque);
        version.store_with(2 * value, WriteMode::Release);
    };
    on_threads(3, |me| {
        if me == 0 {
            write(1);
            write(2);
            return;
        }
        let before = version.load_with(ReadMode::Acquire);
        let seen = halves.each_ref().map(|half| half.load_with(ReadMode::Opaque));
        barrier::load_load();
        let is_whole = before % 2 == 0 && version.load_with(ReadMode::Opaque) == before;
        assert!(!is_whole || seen[0] == seen[1]);
    });
}

fn ring() {
    let flags = [0; 3].map(Volatile::new);
    on_threads(3, |me| {
        for round in 1..=3 {
            flags[me].store_with(round, WriteMode::Opaque);
            barrier::store_load();
            _ = flags[(me + 1) % 3].load_with(ReadMode::Opaque);
        }
    });
}

/// From the paper on optimal reduction. A search with sleep sets runs many repeats on it.
fn last_zero() {
    const LAST: usize = 7;
    let array = [0; LAST + 1].map(Volatile::new);
    on_threads(LAST + 1, |me| {
        if me == 0 {
            _ = array.iter().rev().find(|element| element.load() == 0);
        } else {
            array[me].store(array[me - 1].load() + 1);
        }
    });
}

/// One thread may miss the other's first store for the whole of a long run of barriers.
fn long(rounds: usize) {
    let (flag, done, own) = (Volatile::new(0), Volatile::new(0), Volatile::new(0));
    on_threads(2, |me| {
        if me == 0 {
            flag.store_with(1, WriteMode::Opaque);
            done.store_with(1, WriteMode::Opaque);
        } else if done.load_with(ReadMode::Opaque) == 1 {
            for round in 0..rounds {
                own.store_with(round, WriteMode::Opaque);
                barrier::store_load();
                if round % (rounds / 10) == 0 {
                    _ = flag.load_with(ReadMode::Opaque);
                }
            }
        }
    });
}
