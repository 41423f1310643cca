//! An atomic `Option<Arc<T>>`: the one that ships, or a stand-in that takes one step for each call.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::checker::Variable;
use super::{AtomicU64, controls};
use crate::sys::Ordering::{Relaxed, SeqCst};
use crate::sys::packed_arc::PackedArc;

/// Lets the checker run another user of `word` here, before a step that it cannot see.
pub(crate) fn allow_preemption(word: &AtomicU64) {
    word.fetch_add(0, Relaxed);
}

pub(crate) enum AtomicArc<T> {
    Shipped(PackedArc<T>),
    StandIn(StandIn<T>),
}

macro_rules! either {
    ($cell:ident.$($call:tt)*) => {
        match $cell {
            Self::Shipped(cell) => cell.$($call)*,
            Self::StandIn(cell) => cell.$($call)*,
        }
    };
}

impl<T> AtomicArc<T> {
    pub(crate) fn null() -> Self {
        Self::new(None)
    }

    pub(crate) fn new(value: Option<Arc<T>>) -> Self {
        match (controls::settings().shipped_volatile_arc, value) {
            (true, None) => Self::Shipped(PackedArc::null()),
            (true, value) => Self::Shipped(PackedArc::new(value)),
            (false, value) => Self::StandIn(StandIn::new(value)),
        }
    }

    pub(crate) fn into_inner(self) -> Option<Arc<T>> {
        either!(self.into_inner())
    }

    pub(crate) fn load(&self) -> Option<Arc<T>> {
        either!(self.load())
    }

    pub(crate) fn swap(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        either!(self.swap(value))
    }

    /// Stores `new` if the cell points to `current`. Returns what it held, either way.
    pub(crate) fn compare_and_swap(
        &self,
        current: Option<&Arc<T>>,
        new: Option<Arc<T>>,
    ) -> Option<Arc<T>> {
        either!(self.compare_and_swap(current, new))
    }
}

/// Each access is one step on `variable`, for its place in the order and its happens-before edges.
/// Such a step reads the newest write, and no other thread runs before `value` has followed it.
pub(crate) struct StandIn<T> {
    variable: Variable,
    /// std's mutex, which no checker sees. It is never held across a step.
    value: Mutex<Option<Arc<T>>>,
}

fn address<T>(value: Option<&Arc<T>>) -> u64 {
    value.map_or(0, |value| Arc::as_ptr(value).addr() as u64)
}

impl<T> StandIn<T> {
    fn new(value: Option<Arc<T>>) -> Self {
        Self { variable: Variable::new(address(value.as_ref())), value: Mutex::new(value) }
    }

    fn into_inner(self) -> Option<Arc<T>> {
        self.value().take()
    }

    fn load(&self) -> Option<Arc<T>> {
        self.variable.load_newest(SeqCst);
        self.value().clone()
    }

    fn swap(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        self.variable.update(SeqCst, |_| address(value.as_ref()));
        std::mem::replace(&mut self.value(), value)
    }

    fn compare_and_swap(&self, current: Option<&Arc<T>>, new: Option<Arc<T>>) -> Option<Arc<T>> {
        match self.variable.compare_exchange_newest(address(current), address(new.as_ref())) {
            Ok(_) => std::mem::replace(&mut self.value(), new),
            Err(_) => self.value().clone(),
        }
    }

    fn value(&self) -> MutexGuard<'_, Option<Arc<T>>> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
