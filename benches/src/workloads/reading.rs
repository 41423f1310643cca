//! A value that threads mostly read.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_utils::CachePadded;
use crossbeam_utils::sync::ShardedLock;
use jmm::VolatileArc;

use crate::crew::{self, Quota};
use crate::locks::InMethod;

pub trait Shared: Default + Sync {
    const NAME: &str;
    fn get(&self) -> u64;
    fn set(&self, value: u64);
}

pub type ReadWrite = jmm::sync::RwLock<u64>;
pub type StdReadWrite = std::sync::RwLock<u64>;
pub type ParkingLotReadWrite = parking_lot::RwLock<u64>;
pub type Sharded = ShardedLock<u64>;
pub type Reference = VolatileArc<u64>;
pub type ArcSwap = arc_swap::ArcSwapOption<u64>;
pub type Hazarc = hazarc::AtomicOptionArc<u64>;

/// A reference whose reads clone the `Arc`.
#[derive(Default)]
pub struct Cloning<R>(R);

macro_rules! shared {
    ($($type:ty, $name:literal, |$this:ident, $value:ident| $get:expr, $set:expr;)*) => {$(
        impl Shared for $type {
            const NAME: &str = $name;

            #[inline(always)]
            fn get(&self) -> u64 {
                let $this = self;
                $get
            }

            #[inline(always)]
            fn set(&self, $value: u64) {
                let $this = self;
                $set;
            }
        }
    )*};
}

shared! {
    ReadWrite, "RwLock", |it, new| *it.read(), *it.write() = new;
    StdReadWrite, "std", |it, new| *it.read().unwrap(), *it.write().unwrap() = new;
    ParkingLotReadWrite, "parking_lot", |it, new| *it.read(), *it.write() = new;
    Sharded, "ShardedLock", |it, new| *it.read().unwrap(), *it.write().unwrap() = new;
    Reference, "VolatileArc", |it, new| *it.read().unwrap(), it.store(Some(Arc::new(new)));
    ArcSwap, "arc-swap", |it, new| **it.load().as_ref().unwrap(), it.store(Some(Arc::new(new)));
    Hazarc, "hazarc", |it, new| **it.load().unwrap(), it.store(Some(Arc::new(new)));
    Cloning<Reference>, "VolatileArc", |it, new| *it.0.load().unwrap(), it.0.set(new);
    Cloning<ArcSwap>, "arc-swap", |it, new| *it.0.load_full().unwrap(), it.0.set(new);
}

impl<S: Shared> Shared for InMethod<S> {
    const NAME: &str = S::NAME;

    #[inline(never)]
    fn get(&self) -> u64 {
        self.0.get()
    }

    fn set(&self, value: u64) {
        self.0.set(value);
    }
}

/// Each thread writes in one of `period` operations, or never if that is zero.
pub fn mostly_read<S: Shared>(threads: usize, period: u64, operations: u64) -> Duration {
    let (shared, quota) = (CachePadded::new(S::default()), Quota::new(operations));
    shared.set(0);
    let serve = |me: usize| {
        let shared: &S = black_box(&shared);
        // Threads are out of step, so that they do not all write at once.
        let mut until_write: u64 = period.wrapping_sub(1 + period * me as u64 / threads as u64);
        quota.spend(|| {
            if until_write == 0 {
                until_write = period;
                shared.set(period);
            } else {
                black_box(shared.get());
            }
            until_write -= 1;
        });
    };
    crew::run(threads, serve).1
}
