//! The locks and synchronisers of `java.util.concurrent`, with Java's semantics.
//!
//! Like a [`Monitor`](crate::Monitor), each knows the calling thread. So a call that blocks can be
//! interrupted, shows in a [thread dump](crate::runtime::ThreadDump), and works in a model.

mod barrier;
mod latch;
mod rw_lock;
mod semaphore;

pub use barrier::{BarrierError, CyclicBarrier};
pub use latch::CountDownLatch;
pub use rw_lock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use semaphore::{Permit, Semaphore};

pub use crate::monitor::{Condition, Guard, WaitGuard};
