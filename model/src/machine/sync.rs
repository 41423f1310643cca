//! A mutex that the engine sees, and values that are built on first use.

use std::cell::{OnceCell, RefCell, RefMut};
use std::ops::{Deref, DerefMut};
use std::panic::Location;

use super::looping;
use super::state::Home;
use super::{Accesses, LazyInit, blocking, by_call, here, live};
use crate::basics::Object;
use crate::engine::{self, CreationEdge};

pub struct Mutex<T> {
    home: Home,
    object: Object,
    pub(super) raw: engine::Mutex,
    pub(super) value: RefCell<T>,
}

// SAFETY: an engine runs all of a model's threads on one OS thread.
unsafe impl<T: Send> Send for Mutex<T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for Mutex<T> {}
impl<T> std::panic::RefUnwindSafe for Mutex<T> {}
impl<T> std::panic::UnwindSafe for Mutex<T> {}

pub struct MutexGuard<'a, T> {
    pub(super) mutex: &'a Mutex<T>,
    /// `None` while it waits on a condition variable.
    pub(super) value: Option<RefMut<'a, T>>,
}

impl<T> LazyInit for Mutex<T> {
    type Args = T;

    fn init(value: T) -> Self {
        let here = here();
        let object = here.execution.new_object();
        Self {
            home: Home::of(&here),
            object,
            raw: engine::Mutex::new(object),
            value: RefCell::new(value),
        }
    }
}

impl<T> Mutex<T> {
    pub fn lock(&self) -> MutexGuard<'_, T> {
        if let Some(here) = live() {
            self.home.check_in(&here);
            looping::begin(&here, self.object);
            // Its holder is suspended, so it can't be taken with no step.
            if self.value.try_borrow_mut().is_ok() {
                looping::step_if_due(&here, || self.raw.lock(&here));
            } else {
                self.raw.lock(&here);
            }
            looping::change(&here, self.object);
        }
        let value = self.value.try_borrow_mut().unwrap_or_else(|_| blocking::give_up(&here()));
        MutexGuard { mutex: self, value: Some(value) }
    }
}

impl<T> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        let was_locked = self.value.take().is_some();
        if was_locked && let Some(here) = live() {
            self.mutex.raw.unlock(&here);
            looping::change(&here, self.mutex.object);
        }
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("it is not waiting")
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("it is not waiting")
    }
}

/// Reports any two touches that happens-before leaves unordered, in a step-by-step model.
pub struct Ghost(Option<Box<Accesses>>);

impl Ghost {
    #[allow(clippy::new_without_default, reason = "as the real one")]
    pub fn new() -> Self {
        Self((!by_call(&here())).then(|| Box::new(Accesses::new())))
    }

    #[track_caller]
    pub fn touch(&self) {
        if let Some(accesses) = &self.0 {
            accesses.access(Location::caller(), true, "");
        }
    }
}

/// A value built on first use. Step by step, building it happens-before each use, and uses
/// are not ordered among themselves. Otherwise it orders nothing, so it must hold only hidden atomics.
/// Threads that race may each build one, and the first to finish wins.
///
/// It is boxed because loom gives a thread 32 KiB of stack, and an unoptimised build copies a
/// pool's row of these many times.
pub struct Once<T>(OnceCell<Box<(T, Option<CreationEdge>)>>);

// SAFETY: an engine runs all of a model's threads on one OS thread, and switches none inside a
// call to the cell.
unsafe impl<T: Send + Sync> Sync for Once<T> {}
impl<T> std::panic::RefUnwindSafe for Once<T> {}

impl<T> Once<T> {
    #[allow(clippy::new_without_default, reason = "as the real one")]
    pub const fn new() -> Self {
        Self(OnceCell::new())
    }

    /// Sets the value of a cell that no other thread can reach yet.
    pub fn set_unshared(&self, value: T) {
        self.0.get_or_init(|| Box::new((value, None)));
    }

    pub fn get(&self) -> Option<&T> {
        let (value, creation) = &**self.0.get()?;
        if let Some(creation) = &creation
            && let Some(here) = &live()
        {
            creation.acquire(here);
        }
        Some(value)
    }

    pub fn get_or_init(&self, build: impl FnOnce() -> T) -> &T {
        if self.0.get().is_none() {
            let value = build();
            let creation = match live() {
                Some(here) if !by_call(&here) => Some(CreationEdge::release(&here)),
                _ => None,
            };
            let built = Box::new((value, creation));
            self.0.get_or_init(|| built);
        }
        self.get().expect("it has a value now")
    }
}
