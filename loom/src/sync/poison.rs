//! The value inside a lock, and its poisoning. std's poisoning would not work here, since all of a model's
//! threads run on one OS thread.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LockResult, PoisonError};

use jmm_model::machine::abandoned;
use jmm_model::primitives::is_panicking;

pub(super) struct Guarded<T: ?Sized> {
    /// Relaxed, since all of an execution's threads run on one OS thread.
    is_poisoned: AtomicBool,
    pub(super) value: UnsafeCell<T>,
}

impl<T: ?Sized> UnwindSafe for Guarded<T> {}
impl<T: ?Sized> RefUnwindSafe for Guarded<T> {}

/// Keeps a guard on its thread.
pub(super) type NotSend = PhantomData<*const ()>;

fn poisoned_if<R>(is_poisoned: bool, result: R) -> LockResult<R> {
    if is_poisoned { Err(PoisonError::new(result)) } else { Ok(result) }
}

impl<T> Guarded<T> {
    pub(super) const fn new(value: T) -> Self {
        Self { is_poisoned: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    pub(super) fn into_inner(self) -> LockResult<T> {
        poisoned_if(self.is_poisoned(), self.value.into_inner())
    }
}

impl<T: ?Sized> Guarded<T> {
    pub(super) fn get_mut(&mut self) -> LockResult<&mut T> {
        poisoned_if(self.is_poisoned(), self.value.get_mut())
    }

    pub(super) fn is_poisoned(&self) -> bool {
        self.is_poisoned.load(Relaxed)
    }

    pub(super) fn result<G>(&self, guard: G) -> LockResult<G> {
        poisoned_if(self.is_poisoned(), guard)
    }

    /// For a writer that is about to unlock. `was_panicking` is from when it locked.
    ///
    /// The model's own failure poisons nothing, or a destructor that locks would panic again.
    pub(super) fn end_write(&self, was_panicking: bool) {
        if !was_panicking && is_panicking() && !abandoned() {
            self.is_poisoned.store(true, Relaxed);
        }
    }
}

/// What a `Mutex` and an `RwLock` have in common.
macro_rules! lock_basics {
    ($lock:ident) => {
        impl<T> $lock<T> {
            /// An unlocked one that holds `value`.
            pub const fn new(value: T) -> Self {
                Self { raw: primitives::$lock::new(), guarded: Fresh::new(Guarded::new(value)) }
            }

            /// Takes the value out.
            pub fn into_inner(self) -> LockResult<T> {
                self.guarded.into_inner().into_inner()
            }
        }

        impl<T: ?Sized> $lock<T> {
            /// The value, with no need to lock.
            pub fn get_mut(&mut self) -> LockResult<&mut T> {
                self.guarded.get_mut()
            }
        }

        impl<T: Default> Default for $lock<T> {
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T> From<T> for $lock<T> {
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl<T: ?Sized> std::fmt::Debug for $lock<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($lock)).finish_non_exhaustive()
            }
        }
    };
}

/// Lets a guard be read and shown as its value.
macro_rules! guard_basics {
    ($($guard:ident),*) => {$(
        impl<T: ?Sized> std::ops::Deref for $guard<'_, T> {
            type Target = T;

            fn deref(&self) -> &T {
                // SAFETY: the guard holds the lock, so no other guard can write.
                unsafe { &*self.lock.guarded.value.get() }
            }
        }

        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                (**self).fmt(f)
            }
        }

        impl<T: ?Sized + std::fmt::Display> std::fmt::Display for $guard<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                (**self).fmt(f)
            }
        }

        // SAFETY: a shared guard lends only `&T`.
        unsafe impl<T: ?Sized + Sync> Sync for $guard<'_, T> {}
    )*};
}

pub(super) use {guard_basics, lock_basics};
