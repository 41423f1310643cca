//! The two ways to hold an [`RwLock`].

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::RwLock;
use super::raw::{Reading, Writing};

/// One read lock of an [`RwLock`], released when dropped. It stays on the thread that took it:
///
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<jmm::sync::RwLockReadGuard<'static, ()>>();
/// ```
#[must_use = "the lock is released at once if the guard is not kept"]
#[clippy::has_significant_drop]
pub struct RwLockReadGuard<'a, T: ?Sized> {
    lock: &'a RwLock<T>,
    held: Reading,
    not_send: PhantomData<*const ()>,
}

/// The write lock of an [`RwLock`], released when dropped. It stays on the thread that took it:
///
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<jmm::sync::RwLockWriteGuard<'static, ()>>();
/// ```
#[must_use = "the lock is released at once if the guard is not kept"]
#[clippy::has_significant_drop]
pub struct RwLockWriteGuard<'a, T: ?Sized> {
    lock: &'a RwLock<T>,
    /// `None` only while the guard goes.
    held: Option<Writing<'a>>,
}

// SAFETY: a shared guard gives only `&T`.
unsafe impl<T: ?Sized + Sync> Sync for RwLockReadGuard<'_, T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized + Sync> Sync for RwLockWriteGuard<'_, T> {}

impl<'a, T: ?Sized> RwLockReadGuard<'a, T> {
    /// `held` has just come from `lock`.
    #[inline(always)]
    pub(super) fn new(lock: &'a RwLock<T>, held: Reading) -> Self {
        Self { lock, held, not_send: PhantomData }
    }
}

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    /// `held` has just come from `lock`.
    #[inline(always)]
    pub(super) fn new(lock: &'a RwLock<T>, held: Writing<'a>) -> Self {
        Self { lock, held: Some(held) }
    }

    /// Turns the write lock into a read lock, and lets no writer in between.
    ///
    /// ```
    /// use jmm::sync::{RwLock, RwLockWriteGuard};
    ///
    /// let cache = RwLock::new(None);
    /// let mut entry = cache.write();
    /// *entry = Some(42);
    /// assert_eq!(*RwLockWriteGuard::downgrade(entry), Some(42));
    /// ```
    #[track_caller]
    pub fn downgrade(mut guard: Self) -> RwLockReadGuard<'a, T> {
        crate::sys::note_caller();
        let held: Writing<'a> = guard.held.take().expect("a guard holds its lock");
        RwLockReadGuard::new(guard.lock, guard.lock.raw.downgrade(held))
    }
}

impl<T: ?Sized> Drop for RwLockReadGuard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.lock.raw.unlock_read(self.held);
    }
}

impl<T: ?Sized> Drop for RwLockWriteGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(held) = self.held.take() {
            self.lock.raw.unlock_write(held);
        }
    }
}

impl<T: ?Sized> DerefMut for RwLockWriteGuard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: no other guard exists while this one does.
        unsafe { &mut *self.lock.value.get() }
    }
}

macro_rules! shared_access {
    ($($guard:ident),*) => {$(
        impl<T: ?Sized> Deref for $guard<'_, T> {
            type Target = T;

            #[inline(always)]
            fn deref(&self) -> &T {
                // SAFETY: no other guard gives `&mut T` while this one exists.
                unsafe { &*self.lock.value.get() }
            }
        }

        impl<T: ?Sized + fmt::Debug> fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }

        impl<T: ?Sized + fmt::Display> fmt::Display for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }
    )*};
}

shared_access!(RwLockReadGuard, RwLockWriteGuard);
