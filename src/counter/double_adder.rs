//! A floating-point sum with up to a cell for each core.

use std::fmt;

use super::striped::Striped;
use crate::sys::{const_fn, hooks};

/// A floating-point sum that many threads add to and few read. Java's `DoubleAdder`.
///
/// It is like a [`LongAdder`](crate::LongAdder), except that the order of the additions, and so
/// the rounding, is not fixed. No thread has a cell of its own, and an `add` is always a CAS,
/// because a reset must really clear each cell: subtracting an old total would lose precision, and
/// keep a NaN for good.
///
/// ```
/// let seconds = jmm::DoubleAdder::new();
/// seconds.add(0.5);
/// seconds.add(0.25);
/// assert_eq!(seconds.sum_then_reset(), 0.75);
/// ```
pub struct DoubleAdder(Striped);

impl DoubleAdder {
    const_fn! {
        /// A sum of zero. It allocates only once two threads collide.
        #[must_use]
        pub fn new() -> Self {
            Self(Striped::new(0.0_f64.to_bits()))
        }
    }

    /// Adds `amount`.
    #[inline]
    #[track_caller]
    pub fn add(&self, amount: f64) {
        crate::sys::note_caller();
        self.0.update(|sum| add_bits(sum, amount.to_bits()));
        hooks::note("add");
    }

    /// What has been added since the last reset.
    #[must_use]
    #[doc(alias = "doubleValue")]
    #[track_caller]
    pub fn sum(&self) -> f64 {
        crate::sys::note_caller();
        hooks::note_result("sum", f64::from_bits(self.0.fold(add_bits)))
    }

    /// Returns the sum and takes it out. An `add` that races with this is counted exactly once,
    /// now or later.
    #[doc(alias("sumThenReset", "reset"))]
    #[track_caller]
    pub fn sum_then_reset(&self) -> f64 {
        crate::sys::note_caller();
        hooks::note_result("sum_then_reset", f64::from_bits(self.0.drain(add_bits)))
    }
}

#[inline]
fn add_bits(a: u64, b: u64) -> u64 {
    (f64::from_bits(a) + f64::from_bits(b)).to_bits()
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
