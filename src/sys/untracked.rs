//! A number, a byte and a lock that the model checkers do not see.

use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
#[cfg(model)]
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Fresh;

/// A number that the model checkers do not see: a statistic, a hint, or a value that only one
/// thread writes. Every access is relaxed and pairs with nothing, so it must never order other memory.
#[derive(Debug, Default)]
#[repr(transparent)]
pub(crate) struct Untracked(Fresh<AtomicU64>);

impl Untracked {
    pub(crate) const fn new(value: u64) -> Self {
        Self(Fresh::new(AtomicU64::new(value)))
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    /// Adds with no locked instruction. For a number with one writer.
    #[inline(always)]
    pub(crate) fn add_alone(&self, amount: i64) {
        self.set(self.get().wrapping_add_signed(amount));
    }

    /// Adds atomically, and returns the old value.
    pub(crate) fn add(&self, amount: i64) -> u64 {
        self.0.fetch_add(amount.cast_unsigned(), Relaxed)
    }
}

/// A byte that only compiled code reads, so that a model has nothing to explore.
pub(crate) struct PolledByte(AtomicBool);

impl PolledByte {
    pub(crate) const fn new() -> Self {
        Self(AtomicBool::new(false))
    }

    pub(crate) fn set(&self, value: bool) {
        self.0.store(value, Relaxed);
    }

    pub(crate) fn address(&self) -> *const u8 {
        self.0.as_ptr().cast_const().cast()
    }
}

/// A lock that the model checkers do not see, for bookkeeping whose order must not matter. They
/// run all threads on one, so nothing that they do see may be used while it is held.
#[cfg(model)]
#[derive(Default)]
pub(crate) struct UntrackedMutex<T>(Mutex<T>);

#[cfg(model)]
impl<T> UntrackedMutex<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
