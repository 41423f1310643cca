//! A lock for one thread at a time.

use std::marker::PhantomData;
use std::ops::DerefMut;
use std::sync::{LockResult, TryLockError, TryLockResult};

use jmm_model::machine::Fresh;
use jmm_model::primitives::{self, is_panicking, note_caller};

use super::poison::{Guarded, NotSend, guard_basics, lock_basics};

/// As [`std::sync::Mutex`].
pub struct Mutex<T: ?Sized> {
    pub(super) raw: primitives::Mutex,
    guarded: Fresh<Guarded<T>>,
}

// SAFETY: only the holder of the lock reaches the value.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

/// As [`std::sync::MutexGuard`].
#[must_use = "the mutex is unlocked when this is dropped"]
pub struct MutexGuard<'a, T: ?Sized> {
    pub(super) lock: &'a Mutex<T>,
    was_panicking: bool,
    _not_send: NotSend,
}

lock_basics!(Mutex);
guard_basics!(MutexGuard);

impl<T: ?Sized> Mutex<T> {
    /// Blocks until it has the lock. The last unlock happens-before that.
    #[track_caller]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        note_caller();
        self.raw.lock();
        self.guard()
    }

    /// Takes the lock unless it finds it held. It may miss an unlock that does not happen-before this call.
    #[track_caller]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        note_caller();
        if self.raw.try_lock() { Ok(self.guard()?) } else { Err(TryLockError::WouldBlock) }
    }

    /// For a caller that has just locked `raw`.
    pub(super) fn guard(&self) -> LockResult<MutexGuard<'_, T>> {
        let was_panicking = is_panicking();
        self.guarded.result(MutexGuard { lock: self, was_panicking, _not_send: PhantomData })
    }
}

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard.
        unsafe { &mut *self.lock.guarded.value.get() }
    }
}

impl<T: ?Sized> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        self.lock.guarded.end_write(self.was_panicking);
        self.lock.raw.unlock();
    }
}
