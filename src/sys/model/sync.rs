//! The checker's mutex, and values that are built on first use.

use std::cell::OnceCell;
use std::sync::PoisonError;

pub(crate) use super::checker::sync::MutexGuard;
use super::checker::{self, Birth, sync};
use super::controls;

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

/// Reports any two touches that happens-before leaves unordered, in a step-by-step model.
pub(crate) struct Ghost(Option<checker::Ghost>);

impl Ghost {
    pub(crate) fn new() -> Self {
        Self((!controls::by_call()).then(checker::Ghost::new))
    }

    #[track_caller]
    pub(crate) fn touch(&self) {
        if let Some(ghost) = &self.0 {
            ghost.touch();
        }
    }
}

/// A value built on first use. Step by step, building it happens-before each use, and uses are not
/// ordered among themselves. Otherwise it orders nothing, so it must hold only hidden atomics.
/// Threads that race may each build one, and the first to finish wins.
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
            let built = Box::new((build(), (!controls::by_call()).then(Birth::announce)));
            self.0.get_or_init(|| built);
        }
        self.get().expect("it has a value now")
    }
}
