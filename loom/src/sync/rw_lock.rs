//! A lock for many readers or one writer.

use std::marker::PhantomData;
use std::ops::DerefMut;
use std::sync::{LockResult, TryLockError, TryLockResult};

use jmm_model::machine::Fresh;
use jmm_model::primitives::{self, is_panicking, note_caller};

use super::poison::{Guarded, NotSend, guard_basics, lock_basics};

const READ: bool = false;
const WRITE: bool = true;

/// As [`std::sync::RwLock`]. It prefers neither readers nor writers.
pub struct RwLock<T: ?Sized> {
    raw: primitives::RwLock,
    guarded: Fresh<Guarded<T>>,
}

// SAFETY: readers share the value, and a writer has it alone.
unsafe impl<T: ?Sized + Send + Sync> Sync for RwLock<T> {}

/// As [`std::sync::RwLockReadGuard`].
#[must_use = "the lock is released when this is dropped"]
pub struct RwLockReadGuard<'a, T: ?Sized> {
    lock: &'a RwLock<T>,
    _not_send: NotSend,
}

/// As [`std::sync::RwLockWriteGuard`].
#[must_use = "the lock is released when this is dropped"]
pub struct RwLockWriteGuard<'a, T: ?Sized> {
    lock: &'a RwLock<T>,
    was_panicking: bool,
    _not_send: NotSend,
}

lock_basics!(RwLock);
guard_basics!(RwLockReadGuard, RwLockWriteGuard);

impl<T: ?Sized> RwLock<T> {
    /// Blocks until there is no writer.
    #[track_caller]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        note_caller();
        self.raw.lock(READ);
        self.read_guard()
    }

    /// Takes a read lock unless it finds a writer. It may miss an unlock that does not happen-before this call.
    #[track_caller]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        note_caller();
        if self.raw.try_lock(READ) { Ok(self.read_guard()?) } else { Err(TryLockError::WouldBlock) }
    }

    /// Blocks until nobody holds the lock.
    #[track_caller]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        note_caller();
        self.raw.lock(WRITE);
        self.write_guard()
    }

    /// Takes the write lock unless it finds the lock held. It may miss an unlock that does not happen-before this call.
    #[track_caller]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        note_caller();
        if self.raw.try_lock(WRITE) {
            Ok(self.write_guard()?)
        } else {
            Err(TryLockError::WouldBlock)
        }
    }

    fn read_guard(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        self.guarded.result(RwLockReadGuard { lock: self, _not_send: PhantomData })
    }

    fn write_guard(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        let was_panicking = is_panicking();
        self.guarded.result(RwLockWriteGuard { lock: self, was_panicking, _not_send: PhantomData })
    }
}

impl<T: ?Sized> DerefMut for RwLockWriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard.
        unsafe { &mut *self.lock.guarded.value.get() }
    }
}

impl<T: ?Sized> Drop for RwLockReadGuard<'_, T> {
    fn drop(&mut self) {
        self.lock.raw.unlock(READ);
    }
}

impl<T: ?Sized> Drop for RwLockWriteGuard<'_, T> {
    fn drop(&mut self) {
        self.lock.guarded.end_write(self.was_panicking);
        self.lock.raw.unlock(WRITE);
    }
}
