//! Asking about, saving and acquiring loom's happens-before, for which loom has no calls.
//!
//! loom alone knows the edges that come from its own spawn, join and locks, and it checks a
//! user's cells against them. So jmm keeps no clocks of its own, and works on loom's.

use std::cell::{Cell, OnceCell};
use std::mem::ManuallyDrop;
use std::panic::AssertUnwindSafe;

use loom::cell::UnsafeCell;
use loom::sync::{RwLock, RwLockWriteGuard};

use super::step::same_step;
use crate::sys::model::probe::probe;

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

/// A [`Snapshot`] that is taken later, with no scheduling point. So loom sees no race between
/// taking it and acquiring it. Making it is a scheduling point.
pub(crate) struct Promise {
    /// Never dropped with the promise, which may outlive its execution.
    guard: Cell<Option<ManuallyDrop<RwLockWriteGuard<'static, ()>>>>,
    snapshot: Box<Snapshot>,
    /// In its place, if the promise was kept in a panic, which poisons a lock.
    spare: OnceCell<Snapshot>,
}

impl Promise {
    pub(crate) fn new() -> Self {
        let snapshot = Box::new(Snapshot(RwLock::new(())));
        let lock: *const RwLock<()> = &raw const snapshot.0;
        // SAFETY: the box stays as long as the promise, and the guard is not used after that.
        let guard = unsafe { &*lock }.write().ok().map(ManuallyDrop::new);
        Self { guard: Cell::new(guard), snapshot, spare: OnceCell::new() }
    }

    /// Part of the step just taken.
    pub(crate) fn keep(&self) {
        if std::thread::panicking() {
            self.spare.get_or_init(|| same_step(Snapshot::take));
        }
        drop(self.guard.take().map(ManuallyDrop::into_inner));
    }

    pub(crate) fn acquire_if_kept(&self) -> bool {
        let guard = self.guard.take();
        let is_kept = guard.is_none();
        self.guard.set(guard);
        if is_kept {
            self.spare.get().unwrap_or(&self.snapshot).acquire();
        }
        is_kept
    }
}
