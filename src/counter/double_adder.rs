//! A floating-point sum with a cell for each thread.

use std::fmt;

use super::lanes::Lanes;
use crate::sys::const_fn;

/// A floating-point sum that many threads add to and few read. Java's `DoubleAdder`.
///
/// It is like a [`LongAdder`](crate::LongAdder), except that the order of the additions, and so
/// the rounding, is not fixed. An `add` is one uncontended compare-and-swap, because a reset must
/// really clear each cell: subtracting an old total would lose precision, and keep a NaN for good.
///
/// ```
/// let seconds = jmm::DoubleAdder::new();
/// seconds.add(0.5);
/// seconds.add(0.25);
/// assert_eq!(seconds.sum_then_reset(), 0.75);
/// ```
pub struct DoubleAdder(Lanes<f64>);

impl DoubleAdder {
    const_fn! {
        /// A sum of zero. It allocates when a thread first adds to it.
        #[must_use]
        pub fn new() -> Self {
            Self(Lanes::new())
        }
    }

    /// Adds `amount`.
    #[inline]
    pub fn add(&self, amount: f64) {
        self.0.update(0.0, move |cell| {
            cell.fetch_add(amount);
        });
    }

    /// What has been added since the last reset.
    #[must_use]
    #[doc(alias = "doubleValue")]
    pub fn sum(&self) -> f64 {
        self.0.fold(0.0, &|sum, cell| sum + cell.load())
    }

    /// Returns the sum and takes it out. An `add` that races with this is counted exactly once,
    /// now or later.
    #[doc(alias("sumThenReset", "reset"))]
    pub fn sum_then_reset(&self) -> f64 {
        self.0.fold(0.0, &|sum, cell| sum + cell.swap(0.0))
    }
}

impl Default for DoubleAdder {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for DoubleAdder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DoubleAdder").field(&self.sum()).finish()
    }
}
