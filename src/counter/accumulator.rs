//! Any commutative fold, with a cell for each thread.

use std::fmt;

use super::lanes::Lanes;
use crate::sys::const_fn;

/// A maximum, a minimum or any other fold that many threads feed. Java's `LongAccumulator`.
///
/// The function must be associative and commutative, and leave a value as it is when combined with
/// the identity. It may run more than once for a value. As with a [`LongAdder`](crate::LongAdder),
/// a result includes all that happens-before it, and is not a snapshot.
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
    lanes: Lanes<i64>,
    function: F,
    identity: i64,
}

impl<F: Fn(i64, i64) -> i64> LongAccumulator<F> {
    const_fn! {
        /// An accumulator whose value is `identity`. It allocates when a thread first feeds it.
        #[must_use]
        pub fn new(function: F, identity: i64) -> Self {
            Self { lanes: Lanes::new(), function, identity }
        }
    }

    /// Folds `value` in.
    #[inline]
    pub fn accumulate(&self, value: i64) {
        self.lanes.update(self.identity, move |cell| {
            loop {
                let old = cell.load();
                let new = (self.function)(old, value);
                // Only a reset can come between.
                if new == old || cell.compare_exchange(old, new).is_ok() {
                    return;
                }
            }
        });
    }

    /// The fold of the values since the last reset.
    #[must_use]
    #[doc(alias = "longValue")]
    pub fn get(&self) -> i64 {
        self.lanes.fold(self.identity, &|so_far, cell| (self.function)(so_far, cell.load()))
    }

    /// Returns the fold and starts again from the identity. A value that races with this is
    /// folded in exactly once, now or later.
    #[doc(alias("getThenReset", "reset"))]
    pub fn get_then_reset(&self) -> i64 {
        let identity = self.identity;
        self.lanes.fold(identity, &|so_far, cell| (self.function)(so_far, cell.swap(identity)))
    }
}

impl<F: Fn(i64, i64) -> i64> fmt::Debug for LongAccumulator<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LongAccumulator").field(&self.get()).finish()
    }
}
