//! Statics and thread-locals that last for one execution.
//!
//! The engines' own can't be used in a thread-local destructor, and loom drops its in a random order.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use super::{Once, here, owners};
use crate::execution::{Lent, Thread};
use crate::heap;

/// Uses this execution's value for the static `key`.
pub fn per_execution<T: 'static, R>(
    key: &'static impl Sized,
    new: impl FnOnce() -> T,
    body: impl FnOnce(&T) -> R,
) -> R {
    body(here().execution.statics.get_or_insert(key, new))
}

/// Uses jmm's settings for this execution.
#[inline]
pub fn with_settings<T: Default + 'static, R>(body: impl FnOnce(&T) -> R) -> R {
    body(here().execution.settings.get(T::default))
}

/// This execution's value for a static of jmm's own. It stays where it is until the next execution begins.
///
/// A real one was there before any thread. Under loom, building it must happen-before each use.
#[inline]
pub fn global<T: 'static>(key: &'static impl Sized, build: fn() -> T) -> *const T {
    let statics = &here().execution.statics;
    if cfg!(engine = "loom") {
        statics.get_or_insert(key, Once::new).get_or_init(build)
    } else {
        &**statics.get_or_insert(key, || heap::unowned(|| Box::new(build())))
    }
}

/// No two threads of an execution have the same.
pub fn thread_index() -> usize {
    here().index()
}

#[inline]
fn own_thread() -> Lent<Thread> {
    let here = here();
    owners::notice_destructors(&here);
    here.thread
}

/// A thread-local `Cell` with no destructor, and its first value.
pub struct LocalCell<T>(pub T);

// SAFETY: the field is only ever copied, as each thread's first value.
unsafe impl<T> Sync for LocalCell<T> {}

impl<T: Copy + 'static> LocalCell<T> {
    #[inline]
    pub fn get(&'static self) -> T {
        own_thread().cells.get(&self.0)
    }

    #[inline]
    pub fn set(&'static self, new: T) {
        // SAFETY: each of jmm's is a static of its own, and is not empty.
        unsafe { own_thread().cells.set(&self.0, new) };
    }
}

/// As [`std::thread::LocalKey`]. A thread's values are dropped last first, and not at all if the model
/// fails before its end.
pub struct LocalKey<T>(pub fn() -> T);

impl<T> fmt::Debug for LocalKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalKey").finish_non_exhaustive()
    }
}

/// A thread's value has been dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccessError;

impl fmt::Display for AccessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("already destroyed")
    }
}

impl std::error::Error for AccessError {}

impl<T: 'static> LocalKey<T> {
    pub fn try_with<R>(&'static self, use_value: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        let thread = own_thread();
        let value = thread.locals.get_or_insert(self, || {
            if thread.has_ended.get() {
                return std::rc::Weak::new();
            }
            let value = Rc::new(self.0());
            let weak = Rc::downgrade(&value);
            thread.destructors.borrow_mut().push(ManuallyDrop::new(Box::new(|| drop(value))));
            weak
        });
        value.upgrade().map(|value| use_value(&value)).ok_or(AccessError)
    }

    pub fn with<R>(&'static self, use_value: impl FnOnce(&T) -> R) -> R {
        self.try_with(use_value)
            .expect("cannot access a thread-local during or after its destruction")
    }
}

impl<T: 'static> LocalKey<Cell<T>> {
    pub fn get(&'static self) -> T
    where
        T: Copy,
    {
        self.with(Cell::get)
    }

    pub fn set(&'static self, value: T) {
        self.with(|cell| cell.set(value));
    }

    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(Cell::take)
    }

    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }
}

impl<T: 'static> LocalKey<RefCell<T>> {
    pub fn with_borrow<R>(&'static self, use_value: impl FnOnce(&T) -> R) -> R {
        self.with(|cell| use_value(&cell.borrow()))
    }

    pub fn with_borrow_mut<R>(&'static self, use_value: impl FnOnce(&mut T) -> R) -> R {
        self.with(|cell| use_value(&mut cell.borrow_mut()))
    }

    pub fn set(&'static self, value: T) {
        self.replace(value);
    }

    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(RefCell::take)
    }

    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }
}
