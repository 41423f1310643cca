//! std's mutex, without poisoning.

pub(crate) use std::sync::MutexGuard as BareGuard;
use std::sync::PoisonError;

/// A lock that opens no section, so a thread that forks must take it.
#[derive(Debug, Default)]
pub(crate) struct BareMutex<T>(std::sync::Mutex<T>);

impl<T> BareMutex<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> BareGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
