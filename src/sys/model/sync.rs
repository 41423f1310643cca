//! The checker's locks, with timeouts that fire and wake-ups that can be spurious.

use std::cell::OnceCell;
use std::sync::PoisonError;

pub(crate) use super::checker::sync::MutexGuard;
use super::checker::{Birth, sync};
use super::{Deadline, controls};

#[derive(Debug)]
pub(crate) struct Mutex<T>(sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
pub(crate) struct Condvar(sync::Condvar);

impl Condvar {
    pub(crate) fn new() -> Self {
        Self(sync::Condvar::new())
    }

    /// Waits for a notification, perhaps spuriously. The flag says that `deadline` has passed.
    pub(crate) fn wait<'a, T>(
        &self,
        mutex: &'a Mutex<T>,
        guard: MutexGuard<'a, T>,
        deadline: Deadline,
    ) -> (MutexGuard<'a, T>, bool) {
        let spurious = controls::spend(|settings| &mut settings.spurious_wakeups);
        if !spurious && !deadline.is_timed() {
            return (self.0.wait(guard).unwrap_or_else(PoisonError::into_inner), false);
        }
        drop(guard);
        if !spurious {
            deadline.fire();
        }
        (mutex.lock(), !spurious)
    }

    pub(crate) fn notify_one(&self) {
        self.0.notify_one();
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// A value built on first use. Building it happens-before each use, and uses are not ordered
/// among themselves. Threads that race may each build one, and the first to finish wins.
///
/// It is boxed because loom gives a thread 32 KiB of stack, and an unoptimised build copies a
/// pool's row of these many times.
pub(crate) struct Once<T>(OnceCell<Box<(T, Option<Birth>)>>);

// SAFETY: a checker runs all of a model's threads on one OS thread, and switches none inside a
// call to the cell.
unsafe impl<T: Send + Sync> Sync for Once<T> {}
impl<T> std::panic::RefUnwindSafe for Once<T> {}

impl<T> Once<T> {
    pub(crate) const fn new() -> Self {
        Self(OnceCell::new())
    }

    /// Sets the value of a cell that no other thread can reach yet.
    pub(crate) fn set_unshared(&self, value: T) {
        self.0.get_or_init(|| Box::new((value, None)));
    }

    pub(crate) fn get(&self) -> Option<&T> {
        let (value, birth) = &**self.0.get()?;
        birth.iter().for_each(Birth::observe);
        Some(value)
    }

    pub(crate) fn get_or_init(&self, build: impl FnOnce() -> T) -> &T {
        if self.0.get().is_none() {
            let built = Box::new((build(), Some(Birth::announce())));
            self.0.get_or_init(|| built);
        }
        self.get().expect("it has a value now")
    }
}
