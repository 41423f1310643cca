//! A sum that its busiest threads add to with a plain load and store.

use std::fmt;

use super::owned::Owned;
use super::striped::Striped;
use crate::sys::{const_fn, hooks};

/// A sum that many threads add to and few read. Java's `LongAdder`.
///
/// A thread that keeps adding gets a cell of its own, and then needs no locked instruction. The
/// others use a CAS, on at most one cell for each core. Memory, and the time of a `sum`, are bounded
/// by the number of cores, however many threads have added.
///
/// The sum wraps. It includes every `add` that happens-before it, from threads that have ended too,
/// and perhaps others: it is not a snapshot, and no call orders other memory.
///
/// `add` and `sum` never use the global allocator, so a global allocator can count with them. They
/// also work while a thread starts or ends.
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
    owned: Owned,
    shared: Striped,
}

impl LongAdder {
    const_fn! {
        /// A sum of zero. It allocates only once a thread keeps adding, or two collide.
        #[must_use]
        pub fn new() -> Self {
            Self { owned: Owned::new(), shared: Striped::new(0) }
        }
    }

    /// Adds `amount`, which may be negative.
    #[inline]
    #[doc(alias("increment", "decrement"))]
    #[track_caller]
    pub fn add(&self, amount: i64) {
        crate::sys::note_caller();
        if !self.owned.try_add(amount.cast_unsigned()) {
            self.add_shared(amount.cast_unsigned());
        }
        hooks::note("add");
    }

    /// What has been added since the last reset.
    #[must_use]
    #[doc(alias = "longValue")]
    #[track_caller]
    pub fn sum(&self) -> i64 {
        crate::sys::note_caller();
        let sum = self.shared.fold(u64::wrapping_add).wrapping_add(self.owned.sum());
        hooks::note_result("sum", sum.cast_signed())
    }

    /// Returns the sum and takes it out. An `add` that races with this is counted exactly once,
    /// now or later.
    #[doc(alias("sumThenReset", "reset"))]
    #[track_caller]
    pub fn sum_then_reset(&self) -> i64 {
        crate::sys::note_caller();
        let sum = self.shared.drain(u64::wrapping_add).wrapping_add(self.owned.drain());
        hooks::note_result("sum_then_reset", sum.cast_signed())
    }

    #[cold]
    #[inline(never)]
    fn add_shared(&self, amount: u64) {
        self.shared.update(|sum| sum.wrapping_add(amount));
        if self.owned.note_miss() {
            // An owner reads this struct on each add, so the other threads must stop writing to it.
            self.shared.spread();
        }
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
