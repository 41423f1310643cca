//! An atomic `Option<Arc<T>>`.

use std::sync::Arc;

use arc_swap::{ArcSwapOption, Guard};

/// Every access is sequentially consistent: arc-swap reads and swaps its pointer with `SeqCst`.
pub(crate) struct AtomicArc<T>(ArcSwapOption<T>);

impl<T> AtomicArc<T> {
    pub(crate) const fn null() -> Self {
        Self(ArcSwapOption::const_empty())
    }

    pub(crate) fn new(value: Option<Arc<T>>) -> Self {
        Self(ArcSwapOption::new(value))
    }

    pub(crate) fn into_inner(self) -> Option<Arc<T>> {
        self.0.into_inner()
    }

    #[inline]
    pub(crate) fn load(&self) -> Option<Arc<T>> {
        self.0.load_full()
    }

    #[inline]
    pub(crate) fn swap(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        self.0.swap(value)
    }

    /// Stores `new` if the cell points to `current`. Returns what it held, either way.
    #[inline]
    pub(crate) fn compare_and_swap(
        &self,
        current: *const T,
        new: Option<Arc<T>>,
    ) -> Option<Arc<T>> {
        Guard::into_inner(self.0.compare_and_swap(current, new))
    }
}
