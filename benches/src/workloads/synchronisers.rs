//! Semaphores, latches and barriers.

use std::hint::black_box;
use std::sync::Mutex;
use std::time::Duration;

use crate::crew::{self, Quota};
use crate::work::{STEPS_IN_30_NS, churn, seed};

pub trait Permits: Sync {
    const NAME: &str;
    fn new(permits: usize) -> Self;
    fn acquire(&self);
    fn release(&self);
}

impl Permits for jmm::sync::Semaphore {
    const NAME: &str = "jmm";

    fn new(permits: usize) -> Self {
        Self::new(permits)
    }

    #[inline]
    fn acquire(&self) {
        self.acquire().expect("nothing interrupts it").forget();
    }

    #[inline]
    fn release(&self) {
        self.release(1);
    }
}

impl Permits for async_lock::Semaphore {
    const NAME: &str = "async-lock";

    fn new(permits: usize) -> Self {
        Self::new(permits)
    }

    #[inline]
    fn acquire(&self) {
        self.try_acquire().unwrap_or_else(|| self.acquire_blocking()).forget();
    }

    #[inline]
    fn release(&self) {
        self.add_permits(1);
    }
}

/// What most programs write, since neither std nor parking_lot has a semaphore.
pub struct Counted(parking_lot::Mutex<usize>, parking_lot::Condvar);

impl Permits for Counted {
    const NAME: &str = "parking_lot";

    fn new(permits: usize) -> Self {
        Self(permits.into(), parking_lot::Condvar::new())
    }

    #[inline]
    fn acquire(&self) {
        let mut permits = self.0.lock();
        self.1.wait_while(&mut permits, |permits| *permits == 0);
        *permits -= 1;
    }

    #[inline]
    fn release(&self) {
        *self.0.lock() += 1;
        self.1.notify_one();
    }
}

/// Threads share `permits`, and hold one for 30 ns in each 90. An operation is one turn.
pub fn share_permits<S: Permits>(threads: usize, permits: usize, operations: u64) -> Duration {
    let (semaphore, quota, steps) = (S::new(permits), Quota::new(operations), *STEPS_IN_30_NS);
    let work = |me: usize| {
        let mut state: u64 = seed(me);
        quota.spend(|| {
            semaphore.acquire();
            state = churn(state, steps);
            semaphore.release();
            state = churn(state, 2 * steps);
        });
        black_box(state);
    };
    crew::run(threads, work).1
}

/// One thread acquires and releases, with nothing between.
pub fn free_permit<S: Permits>(operations: u64) -> Duration {
    let semaphore: S = S::new(1);
    crew::alone(|| {
        crew::time(operations, || {
            semaphore.acquire();
            semaphore.release();
        })
    })
}

/// Two threads take turns, each releasing the other's semaphore. An operation is one turn.
pub fn pass_permit<S: Permits>(operations: u64) -> Duration {
    let turns: [S; 2] = [S::new(1), S::new(0)];
    let play = |me: usize| {
        for _ in (me as u64..operations).step_by(2) {
            turns[me].acquire();
            turns[1 - me].release();
        }
    };
    crew::run(2, play).1
}

pub trait Latch: Sync {
    const NAME: &str;
    fn new(count: usize) -> Self;
    fn count_down_and_wait(&self);
}

impl Latch for jmm::sync::CountDownLatch {
    const NAME: &str = "jmm";

    fn new(count: usize) -> Self {
        Self::new(count)
    }

    fn count_down_and_wait(&self) {
        self.count_down();
        self.wait().expect("nothing interrupts it");
    }
}

macro_rules! latches {
    ($($kind:ident),*) => {$(
        impl Latch for latches::$kind::Latch {
            const NAME: &str = concat!("latches, ", stringify!($kind));

            fn new(count: usize) -> Self {
                Self::new(count.try_into().expect("the count is small"))
            }

            fn count_down_and_wait(&self) {
                self.count_down();
                self.wait();
            }
        }
    )*};
}
latches!(sync, futex);

/// Each thread counts a latch down and waits for it. An operation is one latch, made beforehand.
pub fn open_latches<L: Latch>(threads: usize, operations: u64) -> Duration {
    let latches: Vec<L> = (0..operations).map(|_| black_box(L::new(threads))).collect();
    crew::run(threads, |_| latches.iter().for_each(L::count_down_and_wait)).1
}

pub trait Barrier: Sync {
    const NAME: &str;
    fn new(parties: usize) -> Self;
    fn meet(&self, times: u64);
}

impl Barrier for jmm::sync::CyclicBarrier {
    const NAME: &str = "jmm";

    fn new(parties: usize) -> Self {
        Self::new(parties)
    }

    fn meet(&self, times: u64) {
        (0..times).for_each(|_| _ = self.wait().expect("nothing breaks it"));
    }
}

impl Barrier for std::sync::Barrier {
    const NAME: &str = "std";

    fn new(parties: usize) -> Self {
        Self::new(parties)
    }

    fn meet(&self, times: u64) {
        (0..times).for_each(|_| _ = self.wait());
    }
}

/// A barrier that spins and then parks. Each party has a clone of its own.
pub struct Hurdles(Mutex<Vec<hurdles::Barrier>>);

impl Barrier for Hurdles {
    const NAME: &str = "hurdles";

    fn new(parties: usize) -> Self {
        Self(vec![hurdles::Barrier::new(parties); parties].into())
    }

    fn meet(&self, times: u64) {
        let mine = self.0.lock().expect("no party panics").pop();
        let mut mine: hurdles::Barrier = mine.expect("there is one for each party");
        (0..times).for_each(|_| _ = mine.wait());
    }
}

/// An operation is one round.
pub fn meet<B: Barrier>(parties: usize, operations: u64) -> Duration {
    let barrier: B = B::new(parties);
    crew::run(parties, |_| barrier.meet(operations)).1
}
