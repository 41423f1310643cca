//! Asking about, saving and acquiring loom's happens-before, for which loom has no calls.
//!
//! loom alone knows the edges that come from its own spawn, join and locks, and it checks a
//! user's cells against them. So jmm keeps no clocks of its own, and works on loom's.

use std::panic::AssertUnwindSafe;

use loom::cell::UnsafeCell;
use loom::sync::RwLock;

use super::probe::probe;

/// A moment in one thread, of which any thread can later ask whether it is in its past.
#[derive(Debug)]
pub(super) struct Moment(UnsafeCell<()>);

impl Moment {
    pub(super) fn now() -> Self {
        let cell = UnsafeCell::new(());
        cell.with_mut(|_| ());
        Self(cell)
    }

    /// Whether the moment happens-before the caller. If not, loom takes the read for a data race.
    pub(super) fn is_past(&self) -> bool {
        probe(AssertUnwindSafe(|| self.0.with(|_| ()))).is_some()
    }
}

/// All that one thread had done at one moment. Acquiring it releases nothing, so two threads that
/// acquire it are not ordered with each other. Taking it and acquiring it are scheduling points.
#[derive(Debug)]
pub(crate) struct Snapshot(RwLock<()>);

impl Snapshot {
    pub(crate) fn take() -> Self {
        let lock = RwLock::new(());
        drop(lock.write());
        Self(lock)
    }

    pub(crate) fn acquire(&self) {
        // Unlocking would release.
        std::mem::forget(self.0.read());
    }
}
