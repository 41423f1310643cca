//! Adders, padded counters and volatile cells.

use std::hint::black_box;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use jmm::{LongAdder, PaddedCounter, Volatile};

use crate::crew;

pub trait Counter: Sync {
    const NAME: &str;
    fn zero() -> Self;
    fn increment(&self, thread: usize);
    fn total(&self) -> i64;
}

macro_rules! counter {
    ($type:ty, $name:literal, $zero:expr, $increment:expr, $total:expr) => {
        impl Counter for $type {
            const NAME: &str = $name;

            fn zero() -> Self {
                $zero
            }

            #[inline(always)]
            fn increment(&self, thread: usize) {
                $increment(self, thread);
            }

            fn total(&self) -> i64 {
                $total(self)
            }
        }
    };
}

pub type FastCounter = fast_counter::ConcurrentCounter;
pub type Padded = [PaddedCounter; 2];
pub type Adjacent = CachePadded<[AtomicI64; 2]>;

counter!(LongAdder, "LongAdder", Self::new(), |sum, _| Self::add(sum, 1), Self::sum);
counter!(AtomicI64, "fetch_add", Self::new(0), |sum, _| Self::fetch_add(sum, 1, SeqCst), |sum| {
    Self::load(sum, SeqCst)
});
counter!(
    FastCounter,
    "fast-counter",
    Self::new(crew::CORES.len()),
    |sum, _| Self::add(sum, 1),
    |sum| Self::sum(sum) as i64
);
counter!(
    Padded,
    "PaddedCounter",
    Self::default(),
    |pair: &Self, me: usize| pair[me].fetch_add(1),
    |pair: &Self| pair.iter().map(|counter| counter.load()).sum()
);
counter!(
    Adjacent,
    "adjacent atomics",
    Self::default(),
    |pair: &Self, me: usize| pair[me].fetch_add(1, SeqCst),
    |pair: &Self| pair.iter().map(|counter| counter.load(SeqCst)).sum()
);

/// An operation is one increment by each thread.
pub fn count<C: Counter>(threads: usize, operations: u64) -> Duration {
    let counter = CachePadded::new(C::zero());
    let (times, _) = crew::run(threads, |me| {
        let counter = black_box(&*counter);
        crew::time(operations, || counter.increment(me))
    });
    assert_eq!(counter.total().cast_unsigned(), threads as u64 * operations);
    times.into_iter().max().expect("a thread ran")
}

pub trait Variable: Default {
    const NAME: &str;
    fn read(&self) -> i64;
    fn write(&self, value: i64);
    fn replace(&self, current: i64, new: i64) -> bool;
}

macro_rules! variable {
    ($type:ty, $name:literal $(, $order:expr)?) => {
        impl Variable for $type {
            const NAME: &str = $name;

            #[inline(always)]
            fn read(&self) -> i64 {
                self.load($($order)?)
            }

            #[inline(always)]
            fn write(&self, value: i64) {
                self.store(value $(, $order)?);
            }

            #[inline(always)]
            fn replace(&self, current: i64, new: i64) -> bool {
                self.compare_exchange(current, new $(, $order, $order)?).is_ok()
            }
        }
    };
}
variable!(Volatile<i64>, "Volatile");
variable!(AtomicI64, "std", SeqCst);

/// Runs `access` on one variable, with what it returned last time.
#[inline(always)]
fn repeat<V: Variable>(operations: u64, access: impl Fn(&V, i64) -> i64 + Sync) -> Duration {
    crew::alone(|| {
        let (variable, mut carried) = (Box::<V>::default(), 0);
        let variable = black_box(&*variable);
        let time = crew::time(operations, || carried = access(variable, carried));
        black_box(carried);
        time
    })
}

pub fn load<V: Variable>(operations: u64) -> Duration {
    repeat(operations, |variable: &V, sum| sum + variable.read())
}

/// A store, and then a load of another variable. Without the load, HotSpot would give several
/// stores of the loop one barrier.
pub fn store<V: Variable>(operations: u64) -> Duration {
    crew::alone(|| {
        let (variables, mut value, mut sum) = (Box::<[V; 2]>::default(), 0, 0);
        let [stored, loaded] = black_box(&*variables);
        let time = crew::time(operations, || {
            value += 1;
            stored.write(value);
            sum += loaded.read();
        });
        assert_eq!((stored.read().cast_unsigned(), sum), (operations, 0));
        time
    })
}

pub fn compare_and_swap<V: Variable>(operations: u64) -> Duration {
    repeat(operations, |variable: &V, value| {
        assert!(variable.replace(value, value + 1));
        value + 1
    })
}
