//! Plain memory, for a model to protect.

#[cfg(shuttle)]
use std::cell::Cell;

#[cfg(loom)]
use loom::cell::Cell;

/// A plain variable that threads may share. loom fails the model if two accesses race.
#[derive(Debug, Default)]
pub struct Data<T: Copy>(Cell<T>);

// SAFETY: a checker runs all of a model's threads on one OS thread.
unsafe impl<T: Copy + Send> Sync for Data<T> {}

impl<T: Copy> Data<T> {
    /// A variable that holds `value`.
    pub fn new(value: T) -> Self {
        Self(Cell::new(value))
    }

    /// A plain read.
    #[track_caller]
    pub fn get(&self) -> T {
        self.0.get()
    }

    /// A plain write.
    #[track_caller]
    pub fn set(&self, value: T) {
        self.0.set(value);
    }
}
