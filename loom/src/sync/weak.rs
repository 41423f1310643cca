//! A pointer to an [`Arc`]'s value that does not own it. As in `Arc`, each change is made first to the
//! model's count, and then to std's.

use std::fmt;
use std::sync::Weak as StdWeak;
use std::sync::atomic::Ordering::Relaxed;

use jmm_model::primitives::{Count, note_caller};

use super::arc::{Arc, WEAK};

/// As [`std::sync::Weak`].
pub struct Weak<T: ?Sized> {
    real: StdWeak<T>,
    /// `None` if it has never had a value.
    count: Option<Count>,
}

impl<T> Weak<T> {
    /// One that points to nothing.
    pub const fn new() -> Self {
        Self { real: StdWeak::new(), count: None }
    }
}

impl<T: ?Sized> Weak<T> {
    pub(super) fn from_parts(real: StdWeak<T>, count: Count) -> Self {
        Self { real, count: Some(count) }
    }

    /// A new owner, unless the last has gone.
    #[track_caller]
    pub fn upgrade(&self) -> Option<Arc<T>> {
        note_caller();
        let count = self.count?;
        count.upgrade();
        Some(Arc::from_parts(self.real.upgrade()?, count))
    }

    /// As [`Arc::strong_count`].
    #[track_caller]
    pub fn strong_count(&self) -> usize {
        self.counts().0
    }

    /// As [`Arc::weak_count`], or 0 if there is no owner.
    #[track_caller]
    pub fn weak_count(&self) -> usize {
        let (strong, weak) = self.counts();
        if strong == 0 { 0 } else { weak }
    }

    #[track_caller]
    fn counts(&self) -> (usize, usize) {
        note_caller();
        let counts = self.count.and_then(|count| count.look(Relaxed));
        counts.unwrap_or_else(|| (self.real.strong_count(), self.real.weak_count()))
    }

    /// Whether both point to the same value, or both to none.
    pub fn ptr_eq(&self, other: &Self) -> bool {
        self.real.ptr_eq(&other.real)
    }

    /// Where the value is, or was.
    pub fn as_ptr(&self) -> *const T {
        self.real.as_ptr()
    }
}

impl<T: ?Sized> Clone for Weak<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        note_caller();
        if let Some(count) = self.count {
            count.add(WEAK);
        }
        Self { real: self.real.clone(), count: self.count }
    }
}

impl<T: ?Sized> Drop for Weak<T> {
    fn drop(&mut self) {
        if let Some(count) = self.count {
            count.drop_weak();
        }
    }
}

impl<T> Default for Weak<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: ?Sized> fmt::Debug for Weak<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.real.fmt(f)
    }
}
