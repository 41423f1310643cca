//! As [`std::sync`]. Each type gives the happens-before edges that std promises, and no others.

mod arc;
pub mod atomic;
mod condvar;
pub mod mpsc;
mod mutex;
mod once;
mod poison;
mod rw_lock;
mod signals;
mod weak;

#[doc(no_inline)]
pub use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};

pub use arc::Arc;
pub use condvar::{Condvar, WaitTimeoutResult};
pub use mutex::{Mutex, MutexGuard};
pub use once::{LazyLock, Once, OnceLock};
pub use rw_lock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use signals::{Barrier, BarrierWaitResult, Notify};
pub use weak::Weak;
