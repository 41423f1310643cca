//! Threads that meet at locks. The time is the wall's, for the operations of all threads together.

use std::hint::black_box;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::touched;
use crate::crew::{self, Quota};
use crate::locks::Lock;
use crate::work::{self, churn, churn_wide};

/// Runs `operation` on one shared lock, with each thread's own random state. It must add one.
#[inline(always)]
fn on_one_lock<L: Lock>(
    threads: usize,
    operations: u64,
    operation: impl Fn(&L, &L::Local, u64) -> u64 + Sync,
) -> Duration {
    let (lock, quota) = (CachePadded::<L>::default(), Quota::new(operations));
    let (_, time) = crew::run(threads, |me| {
        let (lock, local, mut state) = (&*lock, L::Local::default(), work::seed(me));
        quota.spend(|| state = operation(lock, &local, state));
        black_box(state)
    });
    assert_eq!(lock.count(), operations);
    time
}

pub fn empty<L: Lock>(threads: usize, operations: u64) -> Duration {
    on_one_lock(threads, operations, |lock: &L, local, state| {
        lock.bump(local);
        state
    })
}

/// 30 ns inside the lock and 60 ns outside, as one chain, so that the two cannot overlap.
pub fn working<L: Lock>(threads: usize, operations: u64) -> Duration {
    sections::<L>(threads, 30, 60, operations)
}

/// As [`working`], with so many nanoseconds inside and outside.
pub fn sections<L: Lock>(threads: usize, inside: u32, outside: u32, operations: u64) -> Duration {
    let [inside, outside] = [inside, outside].map(|nanos| *work::STEPS_IN_30_NS * nanos / 30);
    on_one_lock(threads, operations, move |lock: &L, local, state| {
        let state = lock.with(local, |count| churn(state ^ count.replace(count.get() + 1), inside));
        churn(state, outside)
    })
}

/// As [`working`], but no piece of work needs the result of another or the lock's count, so the
/// processor may overlap them with each other and with the lock's own instructions.
pub fn working_independently<L: Lock>(threads: usize, operations: u64) -> Duration {
    let steps = *work::WIDE_STEPS_IN_30_NS;
    on_one_lock(threads, operations, move |lock: &L, local, seed| {
        lock.with(local, |count| {
            count.set(count.get() + 1);
            black_box(churn_wide(seed, steps));
        });
        black_box(churn_wide(!seed, 2 * steps));
        seed.wrapping_add(1)
    })
}

/// An operation is 16 locks of the thread's own objects, and one of an object that all share.
pub fn private_and_shared<L: Lock>(threads: usize, operations: u64) -> Duration {
    let (shared, quota) = (CachePadded::<L>::default(), Quota::new(operations));
    let (_, time) = crew::run(threads, |_| {
        let (own, local) = (CachePadded::<[L; 16]>::default(), L::Local::default());
        quota.spend(|| {
            black_box(&*own).iter().for_each(|lock| lock.bump(&local));
            shared.bump(&local);
        });
    });
    assert_eq!(shared.count(), operations);
    time
}

/// An operation moves one unit between two of `size` accounts, holding both.
pub fn bank<L: Lock>(threads: usize, size: usize, operations: u64) -> Duration {
    let (accounts, quota) = (touched::<L>(size), Quota::new(operations));
    let (_, time) = crew::run(threads, |me| {
        let (local, mut state) = (L::Local::default(), work::seed(me));
        quota.spend(|| {
            state = work::next(state);
            let from = work::pick(state, size);
            let to = from + 1 + work::pick(state << 32, size - 1);
            // Not `%`: a division would take as long as a lock.
            let to = if to < size { to } else { to - size };
            accounts[from.min(to)].with(&local, |first| {
                accounts[from.max(to)].with(&local, |second| {
                    first.set(first.get().wrapping_sub(1));
                    second.set(second.get().wrapping_add(1));
                });
            });
        });
    });
    assert_eq!(accounts.iter().map(L::count).fold(0, u64::wrapping_add), 0);
    time
}
