//! An atomic `Option<Arc<T>>` that the checker sees, in place of arc-swap's.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::checker::Word;
use crate::sys::Ordering::SeqCst;

/// Each access is one step on `word`, for its place in the order and its happens-before edges.
/// Such a step reads the newest write, and no other thread runs before `value` has followed it.
pub(crate) struct AtomicArc<T> {
    word: Word,
    /// std's mutex, which no checker sees. It is never held across a step.
    value: Mutex<Option<Arc<T>>>,
}

fn address<T>(value: &Option<Arc<T>>) -> u64 {
    value.as_ref().map_or(0, |value| Arc::as_ptr(value).addr() as u64)
}

impl<T> AtomicArc<T> {
    pub(crate) fn null() -> Self {
        Self::new(None)
    }

    pub(crate) fn new(value: Option<Arc<T>>) -> Self {
        Self { word: Word::new(address(&value)), value: Mutex::new(value) }
    }

    pub(crate) fn into_inner(self) -> Option<Arc<T>> {
        self.value().take()
    }

    pub(crate) fn load(&self) -> Option<Arc<T>> {
        self.word.load(SeqCst);
        self.value().clone()
    }

    pub(crate) fn swap(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        self.word.update(SeqCst, |_| address(&value));
        std::mem::replace(&mut self.value(), value)
    }

    /// Stores `new` if the cell points to `current`. Returns what it held, either way.
    pub(crate) fn compare_and_swap(
        &self,
        current: *const T,
        new: Option<Arc<T>>,
    ) -> Option<Arc<T>> {
        match self.word.compare_exchange(current.addr() as u64, address(&new), SeqCst, SeqCst) {
            Ok(_) => std::mem::replace(&mut self.value(), new),
            Err(_) => self.value().clone(),
        }
    }

    fn value(&self) -> MutexGuard<'_, Option<Arc<T>>> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
