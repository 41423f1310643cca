//! One exact counter on a cache line of its own.

use core::ops::{Deref, DerefMut};

use crossbeam_utils::CachePadded;

use crate::Volatile;
use crate::sys::const_fn;

/// A volatile `long` on a cache line of its own. Java's `AtomicLong` with `@Contended`.
///
/// Threads that update neighbouring counters do not slow each other down. It dereferences to a
/// [`Volatile`], so it has every access mode, and an update happens-before each later read.
///
/// ```
/// use jmm::PaddedCounter;
///
/// static REQUESTS: [PaddedCounter; 2] = [const { PaddedCounter::new(0) }; 2];
///
/// std::thread::scope(|scope| {
///     for counter in &REQUESTS {
///         scope.spawn(|| counter.fetch_add(3));
///     }
/// });
/// assert_eq!(REQUESTS[0].load() + REQUESTS[1].load(), 6);
///
/// let mut spare = PaddedCounter::from(1);
/// *spare.get_mut() += 1;
/// assert_eq!(spare.load(), 2);
/// ```
#[derive(Debug, Default)]
#[doc(alias = "Contended")]
pub struct PaddedCounter(CachePadded<Volatile<i64>>);

impl PaddedCounter {
    const_fn! {
        /// A counter that starts at `value`.
        #[must_use]
        pub fn new(value: i64) -> Self {
            Self(CachePadded::new(Volatile::new(value)))
        }
    }
}

impl Deref for PaddedCounter {
    type Target = Volatile<i64>;

    #[inline]
    fn deref(&self) -> &Volatile<i64> {
        &self.0
    }
}

impl DerefMut for PaddedCounter {
    #[inline]
    fn deref_mut(&mut self) -> &mut Volatile<i64> {
        &mut self.0
    }
}

impl From<i64> for PaddedCounter {
    fn from(value: i64) -> Self {
        Self::new(value)
    }
}
