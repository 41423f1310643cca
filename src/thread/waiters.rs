//! The threads that wait for something that happens once.

use std::collections::BTreeMap;

use super::Thread;
use crate::sys::hidden::Mutex;
use crate::sys::{self, const_fn};

/// The threads that wait for something that happens once.
///
/// A waiter registers and then checks the condition. Whoever makes it true then calls
/// [`wake_all`](Self::wake_all). The lock orders the two, so one of them sees the other.
pub(crate) struct Waiters(Mutex<BTreeMap<Key, Thread>>);

/// A thread's id, and which of its seats it is in, since both may wait.
type Key = (u64, bool);

/// Keeps a thread among the [`Waiters`] until it is dropped.
pub(crate) struct Registration<'a> {
    waiters: &'a Waiters,
    key: Key,
}

impl Waiters {
    const_fn! {
        pub(crate) fn new() -> Self {
            Self(Mutex::new(BTreeMap::new()))
        }
    }

    pub(crate) fn register(&self, thread: &Thread) -> Registration<'_> {
        let key: Key = (thread.id(), thread.is_guest());
        self.0.lock().insert(key, thread.clone());
        Registration { waiters: self, key }
    }

    /// For a condition that may be false again by the time that a waiter looks.
    pub(crate) fn wake_and_keep(&self) {
        let threads: Vec<Thread> = self.0.lock().values().cloned().collect();
        threads.iter().for_each(|thread| thread.signal().raise());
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
            self.waiters.0.lock().remove(&self.key);
        }
    }
}
