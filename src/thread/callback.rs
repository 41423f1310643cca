//! A runtime's own code, which it has registered with one thread.

use std::sync::Arc;

use crate::internal::UntrackedMutex;
use crate::sys::Untracked;

/// Looking at an empty one is a load. It is emptied when the thread ends, since what it holds may
/// keep the runtime's own thread object alive, and that has a handle to the thread.
pub(crate) struct Callback<T> {
    /// A hint, which a thread that has been given the context finds up to date.
    is_set: Untracked,
    value: UntrackedMutex<Option<Arc<T>>>,
}

impl<T> Callback<T> {
    pub(super) fn new() -> Self {
        Self { is_set: Untracked::new(0), value: UntrackedMutex::new(None) }
    }

    #[inline]
    pub(crate) fn is_set(&self) -> bool {
        self.is_set.get() != 0
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<Arc<T>> {
        if self.is_set() { self.value.lock().clone() } else { None }
    }

    pub(super) fn set(&self, value: T) {
        let _old = self.value.lock().replace(Arc::new(value));
        self.is_set.set(1);
    }

    pub(super) fn clear(&self) {
        if self.is_set() {
            self.is_set.set(0);
            let _old = self.value.lock().take();
        }
    }
}
