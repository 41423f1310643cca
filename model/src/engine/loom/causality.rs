//! Asking about, saving and acquiring loom's happens-before, for which loom has no calls.
//!
//! loom alone knows the edges that come from its own spawn, join and locks, and it checks a
//! user's cells against them. So jmm keeps no clocks of its own here, and works on loom's.

use std::cell::{Cell, OnceCell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;

use loom::MAX_THREADS;
use loom::cell::UnsafeCell;
use loom::sync::{self, MutexGuard, RwLock, RwLockWriteGuard};

use super::coroutine::switching;
use super::fence::{self, Released};
use super::slot;
use super::step::{ConflictMarker, same_step};
use crate::basics::Object;
use crate::execution::Here;
use crate::panics::probe;

/// A moment in one thread, of which any thread can later ask whether it is in its past.
#[derive(Debug)]
pub(crate) struct Moment(UnsafeCell<()>);

impl Moment {
    pub(crate) fn now(_here: &Here) -> Self {
        Self::new()
    }

    pub(crate) fn is_past(&self, _here: &Here) -> bool {
        self.has_passed()
    }

    pub(super) fn new() -> Self {
        let cell = UnsafeCell::new(());
        cell.with_mut(|_| ());
        Self(cell)
    }

    /// If it does not happen-before the caller, loom takes the read for a data race.
    pub(super) fn has_passed(&self) -> bool {
        probe(|| self.0.with(|_| ())).is_some()
    }
}

/// All that one thread had done at one moment. Acquiring it releases nothing, so two threads that
/// acquire it are not ordered with each other. Taking it and acquiring it are scheduling points.
#[derive(Debug)]
pub(crate) struct Snapshot(RwLock<()>);

impl Snapshot {
    pub(crate) fn take(_here: &Here) -> Self {
        let lock = RwLock::new(());
        drop(switching(|| lock.write()));
        Self(lock)
    }

    pub(crate) fn acquire(&self, _here: &Here) {
        // Unlocking would release.
        std::mem::forget(switching(|| self.0.read()));
    }
}

/// A [`Snapshot`] that is taken later, with no scheduling point. So loom sees no race between
/// taking it and acquiring it. Making it is a scheduling point.
pub(crate) struct DeferredSnapshot {
    /// Held until the snapshot is taken. Never dropped with `self`, which may outlive its execution.
    guard: Cell<Option<ManuallyDrop<RwLockWriteGuard<'static, ()>>>>,
    snapshot: Box<Snapshot>,
    /// In its place, if it was taken during a panic, which poisons a lock.
    spare: OnceCell<Snapshot>,
}

impl DeferredSnapshot {
    pub(crate) fn new() -> Self {
        let snapshot = Box::new(Snapshot(RwLock::new(())));
        let lock: *const RwLock<()> = &raw const snapshot.0;
        // SAFETY: the box stays as long as `self`, and the guard is not used after that.
        let guard = switching(|| unsafe { &*lock }.write()).ok().map(ManuallyDrop::new);
        Self { guard: Cell::new(guard), snapshot, spare: OnceCell::new() }
    }

    /// Part of the step just taken.
    pub(crate) fn take(&self, here: &Here) {
        if std::thread::panicking() {
            self.spare.get_or_init(|| same_step(|| Snapshot::take(here)));
        }
        drop(self.guard.take().map(ManuallyDrop::into_inner));
    }

    pub(crate) fn acquire_if_taken(&self, here: &Here) -> bool {
        let guard = self.guard.take();
        let is_taken = guard.is_none();
        self.guard.set(guard);
        if is_taken {
            self.spare.get().unwrap_or(&self.snapshot).acquire(here);
        }
        is_taken
    }
}

/// loom's mutex, which keeps its own guard.
#[derive(Default)]
pub(crate) struct Mutex {
    /// Never dropped with the mutex, which may outlive its execution.
    guard: Cell<Option<ManuallyDrop<MutexGuard<'static, ()>>>>,
    mutex: RefCell<Option<Box<sync::Mutex<()>>>>,
}

impl Mutex {
    pub(crate) fn new(_object: Object) -> Self {
        Self::default()
    }

    pub(crate) fn lock(&self, _here: &Here) {
        let mutex: *const sync::Mutex<()> =
            &raw const **self.mutex.borrow_mut().get_or_insert_default();
        // SAFETY: the box stays while the mutex is borrowed, and only `LockEdges` replaces it, for which
        // no thread waits.
        self.guard.set(switching(|| unsafe { &*mutex }.lock()).ok().map(ManuallyDrop::new));
    }

    pub(crate) fn unlock(&self, _here: &Here) {
        drop(self.guard.take().map(ManuallyDrop::into_inner));
    }
}

pub(super) fn lock_and_unlock(mutex: &sync::Mutex<()>) {
    drop(switching(|| mutex.lock()));
}

/// A mutex that nobody ever waits for. Its holders are ordered one after the other, and loom tries
/// each order. Both calls are part of the step just taken.
#[derive(Default)]
pub(crate) struct LockEdges {
    mutex: Mutex,
    /// It orders the holders even if the mutex has been replaced.
    order: ConflictMarker,
    /// What its holder's last release fence had released when it took this.
    fenced: RefCell<Released>,
}

impl LockEdges {
    pub(crate) fn new(_object: Object) -> Self {
        Self::default()
    }

    pub(crate) fn take(&self, here: &Here) {
        self.release(here);
        same_step(|| {
            self.order.touch(here);
            self.mutex.lock(here);
        });
        self.fenced.replace(fence::released_by_write(here, Relaxed));
    }

    /// As a relaxed read of the write by which it was taken.
    pub(crate) fn find_taken(&self, here: &Here) {
        fence::note_read(slot(here), Relaxed, &self.fenced.borrow());
    }

    pub(crate) fn release(&self, _here: &Here) {
        let Some(guard) = self.mutex.guard.take() else { return };
        drop(ManuallyDrop::into_inner(guard));
        // That has poisoned the mutex, for which loom has no cure. A new one passes the edge on.
        if std::thread::panicking() {
            let mutex = Box::<sync::Mutex<()>>::default();
            same_step(|| drop(mutex.lock()));
            self.mutex.mutex.replace(Some(mutex));
        }
    }
}

/// Orders the building of a value before its use by each other thread, as loom demands.
///
/// Each thread has its own mutex here, so that users are not ordered among themselves.
/// Unlike loom's atomics, its mutexes may be used by a thread that did not see them made.
pub(crate) struct CreationEdge([(sync::Mutex<()>, Cell<bool>); MAX_THREADS]);

impl CreationEdge {
    pub(crate) fn release(here: &Here) -> Self {
        Self(std::array::from_fn(|thread| {
            let mutex = sync::Mutex::new(());
            if thread != here.index() {
                lock_and_unlock(&mutex);
            }
            (mutex, Cell::new(thread == here.index()))
        }))
    }

    pub(crate) fn acquire(&self, here: &Here) {
        let Some((mutex, has_acquired)) = self.0.get(here.index()) else {
            // The thread has a spare index. One of any two mutexes is not the builder's.
            for (mutex, _) in &self.0[MAX_THREADS - 2..] {
                lock_and_unlock(mutex);
            }
            return;
        };
        if !has_acquired.replace(true) {
            lock_and_unlock(mutex);
        }
    }
}
