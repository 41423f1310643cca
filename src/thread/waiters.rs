//! The threads that wait for something that happens once.

use std::collections::BTreeMap;

use super::Thread;
use crate::sys::{self, Mutex, const_fn};

/// The threads that wait for something that happens once.
///
/// A waiter registers and then checks the condition. Whoever makes it true then calls
/// [`wake_all`](Self::wake_all). The lock orders the two, so one of them sees the other.
pub(crate) struct Waiters(Mutex<BTreeMap<u64, Thread>>);

/// Keeps a thread among the [`Waiters`] until it is dropped.
pub(crate) struct Registration<'a> {
    waiters: &'a Waiters,
    id: u64,
}

impl Waiters {
    const_fn! {
        pub(crate) fn new() -> Self {
            Self(Mutex::new(BTreeMap::new()))
        }
    }

    pub(crate) fn register(&self, thread: &Thread) -> Registration<'_> {
        self.0.lock().insert(thread.id(), thread.clone());
        Registration { waiters: self, id: thread.id() }
    }

    pub(crate) fn wake_all(&self) {
        let threads = std::mem::take(&mut *self.0.lock());
        for thread in threads.values() {
            thread.signal().raise();
        }
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        if !sys::abandoned() {
            self.waiters.0.lock().remove(&self.id);
        }
    }
}
