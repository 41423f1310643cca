//! Any commutative fold, with up to a cell for each core.

use std::fmt;

use super::striped::Striped;
use crate::sys::{const_fn, hooks};

/// A maximum, a minimum or any other fold that many threads feed. Java's `LongAccumulator`.
///
/// The function must be associative and commutative, and leave a value as it is when combined with
/// the identity. It may run more than once for a value. As with a [`LongAdder`](crate::LongAdder),
/// a result includes all that happens-before it, and is not a snapshot, and no call orders other
/// memory.
///
/// ```
/// use jmm::LongAccumulator;
///
/// static SLOWEST: LongAccumulator = LongAccumulator::new(i64::max, i64::MIN);
///
/// std::thread::scope(|scope| {
///     for millis in [12, 40, 7] {
///         scope.spawn(move || SLOWEST.accumulate(millis));
///     }
/// });
/// assert_eq!(SLOWEST.get(), 40);
/// ```
pub struct LongAccumulator<F = fn(i64, i64) -> i64> {
    cells: Striped,
    function: F,
}

impl<F: Fn(i64, i64) -> i64> LongAccumulator<F> {
    const_fn! {
        /// An accumulator whose value is `identity`. It allocates only once two threads collide.
        #[must_use]
        pub fn new(function: F, identity: i64) -> Self {
            Self { cells: Striped::new(identity.cast_unsigned()), function }
        }
    }

    /// Folds `value` in.
    #[inline]
    #[track_caller]
    pub fn accumulate(&self, value: i64) {
        crate::sys::note_caller();
        self.cells.update(|so_far| self.combine(so_far, value.cast_unsigned()));
        hooks::note("accumulate");
    }

    /// The fold of the values since the last reset.
    #[must_use]
    #[doc(alias = "longValue")]
    #[track_caller]
    pub fn get(&self) -> i64 {
        crate::sys::note_caller();
        hooks::note_result("get", self.cells.fold(|a, b| self.combine(a, b)).cast_signed())
    }

    /// Returns the fold and starts again from the identity. A value that races with this is
    /// folded in exactly once, now or later.
    #[doc(alias("getThenReset", "reset"))]
    #[track_caller]
    pub fn get_then_reset(&self) -> i64 {
        crate::sys::note_caller();
        hooks::note_result(
            "get_then_reset",
            self.cells.drain(|a, b| self.combine(a, b)).cast_signed(),
        )
    }

    #[inline]
    fn combine(&self, a: u64, b: u64) -> u64 {
        (self.function)(a.cast_signed(), b.cast_signed()).cast_unsigned()
    }
}

impl<F: Fn(i64, i64) -> i64> fmt::Debug for LongAccumulator<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LongAccumulator").field(&self.get()).finish()
    }
}
