//! One level of a lock that a task holds, as a value that a frame can own.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::SharedContext;
use crate::monitor::{Header, Lock, NotOwner};
use crate::sys;

/// A runtime's reference to an object, which can find the object's lock. [`Synchronized`] has an example.
pub trait HasMonitor {
    /// A `&Header`, a [`Movable`](crate::raw::Movable) or `table.at(key)`. This is called afresh for the
    /// enter and for the exit, so the object may move in between.
    fn monitor(&self) -> impl Lock;
}

impl HasMonitor for Header {
    fn monitor(&self) -> impl Lock {
        self
    }
}

impl<O: HasMonitor + ?Sized> HasMonitor for &O {
    fn monitor(&self) -> impl Lock {
        O::monitor(self)
    }
}

impl<O: HasMonitor + ?Sized> HasMonitor for Arc<O> {
    fn monitor(&self) -> impl Lock {
        O::monitor(self)
    }
}

impl SharedContext {
    /// [`enter`](Self::enter), for a `synchronized` method or block. The result owns `object`, and exits its
    /// monitor when it is dropped.
    #[track_caller]
    pub fn synchronized<O: HasMonitor>(&self, object: O) -> impl Future<Output = Synchronized<O>> {
        sys::traced("synchronized", async move {
            {
                let mut cx = self.lend();
                let queued = object.monitor().begin_enter(&mut cx);
                if let Some(ticket) = queued {
                    ticket.await;
                }
            }
            Synchronized { cx: Some(self.clone()), object }
        })
    }
}

/// One level of an object's monitor, released when dropped. It borrows nothing, so an interpreter's frame can
/// keep it, and it dereferences to the object.
///
/// ```
/// use std::sync::Arc;
///
/// use jmm::raw::{Context, Lock, MonitorTable};
/// use jmm::runtime::{HasMonitor, SharedContext, Synchronized};
///
/// struct Object(Arc<MonitorTable<u64>>, u64);
///
/// impl HasMonitor for Object {
///     fn monitor(&self) -> impl Lock {
///         self.0.at(self.1)
///     }
/// }
///
/// # #[tokio::main] async fn main() {
/// let (cx, table) = (SharedContext::new(Context::new()), Arc::new(MonitorTable::new()));
/// let frame: Synchronized<Object> = cx.synchronized(Object(Arc::clone(&table), 7)).await;
/// assert!(table.is_held_by(7, &cx.lend()));
/// drop(frame);
/// assert!(table.is_empty());
/// # }
/// ```
///
/// Dropping it does nothing if the thread no longer holds the lock, as after a wait that was cancelled. It
/// panics if another call on the context is under way.
#[must_use = "the lock is released at once if this is not kept"]
pub struct Synchronized<O: HasMonitor> {
    /// `None` once it has exited.
    cx: Option<SharedContext>,
    object: O,
}

impl<O: HasMonitor> Synchronized<O> {
    /// Exits now.
    ///
    /// # Errors
    /// If the thread no longer holds the lock, for which a method's return throws.
    #[track_caller]
    pub fn exit(mut self) -> Result<(), NotOwner> {
        self.exit_once()
    }

    #[track_caller]
    fn exit_once(&mut self) -> Result<(), NotOwner> {
        match self.cx.take() {
            Some(cx) => cx.exit(self.object.monitor()),
            None => Ok(()),
        }
    }
}

impl<O: HasMonitor> Deref for Synchronized<O> {
    type Target = O;

    fn deref(&self) -> &O {
        &self.object
    }
}

impl<O: HasMonitor> Drop for Synchronized<O> {
    fn drop(&mut self) {
        if !sys::abandoned() {
            _ = self.exit_once();
        }
    }
}

impl<O: HasMonitor + fmt::Debug> fmt::Debug for Synchronized<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Synchronized").field(&self.object).finish()
    }
}
