//! std's locks, held only inside a [`Section`].

use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use crate::announce::section::Section;
use crate::sys::{BareGuard, BareMutex};

#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(BareMutex<T>);

/// The fields drop in order, so the lock is released inside the section.
pub(crate) struct MutexGuard<'a, T>(BareGuard<'a, T>, #[allow(dead_code)] Section);

impl<T> Mutex<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(BareMutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        let section = Section::enter();
        MutexGuard(self.0.lock(), section)
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// A value built on first use.
pub(crate) struct Once<T>(OnceLock<T>);

impl<T> Once<T> {
    pub(crate) const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&T> {
        self.0.get()
    }

    #[inline]
    pub(crate) fn get_or_init(&self, build: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| self.init(build))
    }

    #[cold]
    fn init(&self, build: impl FnOnce() -> T) -> &T {
        let _section = Section::enter();
        self.0.get_or_init(build)
    }
}
