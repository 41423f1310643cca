//! The locks that this crate uses itself, and pools of items that are never freed.
//!
//! A real lock is held inside a [section](crate::announce::section), so that no `fork` catches it held. A
//! model can't fork, so its locks are the checker's own.

#[cfg(not(model))]
mod locks;
mod pool;

#[cfg(not(model))]
pub(crate) use locks::{Mutex, Mutex as UntrackedMutex, MutexGuard, Once};
pub(crate) use pool::Pool;

#[cfg(model)]
pub(crate) use crate::sys::{Mutex, MutexGuard, Once, UntrackedMutex};

/// A mutex inside a lock or a thread, which a user's model does not look into.
pub(crate) mod hidden {
    #[cfg(not(model))]
    pub(crate) use super::{Mutex, MutexGuard};
    #[cfg(model)]
    pub(crate) use crate::sys::hidden::{Mutex, MutexGuard};
}
