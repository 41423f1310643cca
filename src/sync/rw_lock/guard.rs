//! The two ways to hold an [`RwLock`].

use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use super::RwLock;
use super::reading::Reading;
use super::writing::Writing;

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

/// The write lock of an [`RwLock`], released when dropped.
///
/// It can wait on a [`Condition`](crate::sync::Condition), like Java's `writeLock().newCondition()`. A wait
/// releases the lock, and then takes it again as any other writer would.
///
/// ```
/// use jmm::sync::{Condition, RwLock};
///
/// static ANSWER: RwLock<Option<u32>> = RwLock::new(None);
/// static IS_KNOWN: Condition = Condition::new();
///
/// jmm::thread::spawn(|| {
///     let mut answer = ANSWER.write();
///     *answer = Some(42);
///     IS_KNOWN.notify_all(&answer);
/// });
/// let mut answer = ANSWER.write();
/// IS_KNOWN.wait_while(&mut answer, Option::is_none)?;
/// assert_eq!(*answer, Some(42));
/// # Ok::<(), jmm::Interrupted>(())
/// ```
///
/// It stays on the thread that took it:
///
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<jmm::sync::RwLockWriteGuard<'static, ()>>();
/// ```
#[must_use = "the lock is released at once if the guard is not kept"]
#[clippy::has_significant_drop]
pub struct RwLockWriteGuard<'a, T: ?Sized> {
    pub(super) lock: &'a RwLock<T>,
    pub(super) held: Writing,
    not_send: PhantomData<*const ()>,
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
    pub(super) fn new(lock: &'a RwLock<T>, held: Writing) -> Self {
        Self { lock, held, not_send: PhantomData }
    }

    /// Turns the write lock into a read lock, and lets no writer in between. The readers that have
    /// queued get in too.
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
    pub fn downgrade(guard: Self) -> RwLockReadGuard<'a, T> {
        crate::sys::note_caller();
        let guard = ManuallyDrop::new(guard);
        RwLockReadGuard::new(guard.lock, guard.lock.raw.downgrade(guard.held))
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
        self.lock.raw.unlock_write(self.held);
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
