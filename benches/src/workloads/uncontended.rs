//! Locks that no thread ever finds held. An operation is one lock and unlock.

use std::array;
use std::hint::black_box;
use std::sync::{Barrier, RwLock};
use std::time::{Duration, Instant};

use super::touched;
use crate::crew;
use crate::locks::Lock;

/// Objects made at a time. They fit in the second-level cache.
const BATCH: u64 = 8192;

/// Runs `operation` on `N` locks. It must add one to the last.
#[inline(always)]
fn repeat<L: Lock, const N: usize>(
    operations: u64,
    operation: impl Fn(&[L; N], &L::Local) + Sync,
) -> Duration {
    crew::alone(|| {
        let (locks, local) = (Box::new(array::from_fn(|_| L::default())), L::Local::default());
        let locks = black_box(&*locks);
        let time = crew::time(operations, || operation(locks, &local));
        assert_eq!(locks[N - 1].count(), operations);
        time
    })
}

pub fn relock<L: Lock>(operations: u64) -> Duration {
    repeat(operations, |[lock]: &[L; 1], local| lock.bump(local))
}

/// Through a call, so that the compiler can move no part of the lock out of the loop.
pub fn relock_in_method<L: Lock>(operations: u64) -> Duration {
    #[inline(never)]
    fn method<L: Lock>(lock: &L, local: &L::Local) {
        lock.bump(local);
    }
    repeat(operations, |[lock]: &[L; 1], local| method(lock, local))
}

/// Two locks, one inside the other. An operation is both.
pub fn nested_pair<L: Lock>(operations: u64) -> Duration {
    repeat(operations, |[outer, inner]: &[L; 2], local| outer.with(local, |_| inner.bump(local)))
}

/// Three locks, one inside the other. An operation is all three.
pub fn nested<L: Lock>(operations: u64) -> Duration {
    repeat(operations, |[outer, middle, inner]: &[L; 3], local| {
        outer.with(local, |_| middle.with(local, |_| inner.bump(local)));
    })
}

/// One lock, three deep. An operation is all three.
pub fn recursive<L: Lock>(operations: u64) -> Duration {
    repeat(operations, |[lock]: &[L; 1], local| {
        lock.with(local, |_| lock.with(local, |_| lock.bump(local)));
    })
}

/// Locks each of `objects` new objects once, batch after batch.
pub fn fresh<L: Lock>(objects: u64, operations: u64) -> Duration {
    crew::alone(|| {
        let (local, mut locks) = (L::Local::default(), touched::<L>(objects as usize));
        let batches = operations.div_ceil(objects);
        let batch = |_| {
            locks.fill_with(L::default);
            lock_each(&locks, &local, 1)
        };
        (0..batches).map(batch).sum::<Duration>().mul_f64(share(operations, batches * objects))
    })
}

/// A producer locks each new object `times` times, and then a consumer on another core does.
pub fn hand_over<L: Lock>(times: u64, operations: u64) -> Duration {
    let batches = operations.div_ceil(2 * times * BATCH);
    let (locks, turn) = (RwLock::new(touched::<L>(BATCH as usize)), Barrier::new(2));
    let (spent, _) = crew::run(2, |me| {
        let (local, mut spent) = (L::Local::default(), Duration::ZERO);
        for step in 0..2 * batches {
            if step % 2 == me as u64 {
                let mut locks = locks.write().expect("no poison");
                if me == 0 {
                    locks.fill_with(L::default);
                }
                spent += lock_each(&locks, &local, times);
            }
            turn.wait();
        }
        spent
    });
    assert_eq!(locks.read().expect("no poison")[0].count(), 2 * times);
    spent.iter().sum::<Duration>().mul_f64(share(operations, batches * 2 * times * BATCH))
}

fn lock_each<L: Lock>(locks: &[L], local: &L::Local, times: u64) -> Duration {
    let start = Instant::now();
    for lock in black_box(locks) {
        for _ in 0..times {
            lock.bump(local);
        }
    }
    start.elapsed()
}

/// Whole batches do more than was asked.
fn share(asked: u64, done: u64) -> f64 {
    asked as f64 / done as f64
}
