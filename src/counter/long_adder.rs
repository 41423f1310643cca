//! A sum that each thread adds to with a plain load and store.

use std::fmt;

use super::lanes::Lanes;
use crate::sys::{Mutex, const_fn};
use crate::volatile::{ReadMode, WriteMode};

/// A sum that many threads add to and few read. Java's `LongAdder`.
///
/// Each thread adds to a cell of its own, with no locked instruction. The sum wraps. It includes
/// every `add` that happens-before it, from threads that have ended too, and perhaps others: it is
/// not a snapshot, and an `add` orders no other memory.
///
/// A thread's first `add` allocates, so inside a global allocator count with a
/// [`PaddedCounter`](crate::PaddedCounter).
///
/// ```
/// use jmm::LongAdder;
///
/// static HITS: LongAdder = LongAdder::new();
///
/// std::thread::scope(|scope| {
///     for _ in 0..4 {
///         scope.spawn(|| HITS.add(10));
///     }
/// });
/// assert_eq!(HITS.sum_then_reset(), 40);
/// assert_eq!(HITS.sum(), 0);
/// ```
pub struct LongAdder {
    lanes: Lanes<i64>,
    /// The cells' total at the last reset. Only its own thread may write a cell, so a reset moves
    /// this. The lock also keeps a reader from seeing older cells than that reset did.
    drained: Mutex<i64>,
}

impl LongAdder {
    const_fn! {
        /// A sum of zero. It allocates when a thread first adds to it.
        #[must_use]
        pub fn new() -> Self {
            Self { lanes: Lanes::new(), drained: Mutex::new(0) }
        }
    }

    /// Adds `amount`, which may be negative.
    #[inline]
    #[doc(alias("increment", "decrement"))]
    pub fn add(&self, amount: i64) {
        self.lanes.update(0, move |cell| {
            cell.store_with(
                cell.load_with(ReadMode::Plain).wrapping_add(amount),
                WriteMode::Opaque,
            );
        });
    }

    /// What has been added since the last reset.
    #[must_use]
    #[doc(alias = "longValue")]
    pub fn sum(&self) -> i64 {
        let drained = self.drained.lock();
        self.total().wrapping_sub(*drained)
    }

    /// Returns the sum and takes it out. An `add` that races with this is counted exactly once,
    /// now or later.
    #[doc(alias("sumThenReset", "reset"))]
    pub fn sum_then_reset(&self) -> i64 {
        let mut drained = self.drained.lock();
        let total = self.total();
        total.wrapping_sub(std::mem::replace(&mut *drained, total))
    }

    fn total(&self) -> i64 {
        self.lanes.fold(0, &|sum: i64, cell| sum.wrapping_add(cell.load_with(ReadMode::Opaque)))
    }
}

impl Default for LongAdder {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for LongAdder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LongAdder").field(&self.sum()).finish()
    }
}
