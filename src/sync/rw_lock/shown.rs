//! Showing a wait for a read-write lock, in a thread's state and in dumps.
//!
//! The lock changes hands while its waiters sleep, so a dump has to ask the lock itself. It may do that
//! only while the waiter's call still borrows the lock.

use std::ptr::NonNull;
use std::sync::Arc;

use super::queue::Waiter;
use super::raw::RawRwLock;
use crate::internal::hidden::Mutex;
use crate::sys;
use crate::thread::seat::{Dependency, LockWait, Obstacle, Shown};
use crate::thread::{State, Thread};

/// Shows what it was last told to, until it is ended or dropped. It is never forgotten.
pub(super) struct ShownWait<'a> {
    lock: &'a RawRwLock,
    me: &'a Thread,
    current: Option<Current<'a>>,
}

struct Current<'a> {
    state: State,
    shown: Shown<'a>,
    wait: Arc<Wait>,
}

struct Wait {
    /// `None` once the wait is over.
    lock: Mutex<Option<Borrowed>>,
    waiter: Waiter,
}

struct Borrowed(NonNull<RawRwLock>);

// SAFETY: it stands for a `&RawRwLock`, which is `Sync`.
unsafe impl Send for Borrowed {}

impl<'a> ShownWait<'a> {
    pub(super) fn new(lock: &'a RawRwLock, me: &'a Thread) -> Self {
        Self { lock, me, current: None }
    }

    pub(super) fn show(&mut self, waiter: Waiter, state: State) {
        if self.current.as_ref().is_some_and(|current| current.state == state) {
            return;
        }
        self.end();
        let wait = Arc::new(Wait { lock: Mutex::new(Some(Borrowed(self.lock.into()))), waiter });
        let shown = self.me.seat().show_dependency(state, Dependency::Lock(wait.clone()));
        self.current = Some(Current { state, shown, wait });
    }

    pub(super) fn end(&mut self) {
        if let Some(Current { shown: _shown, wait, .. }) = self.current.take()
            && !sys::abandoned()
        {
            *wait.lock.lock() = None;
        }
    }
}

impl Drop for ShownWait<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

impl LockWait for Wait {
    fn obstacle(&self) -> Option<Obstacle> {
        let borrowed = self.lock.lock();
        // SAFETY: the `ShownWait` borrows the lock, and empties this mutex before that borrow ends. It
        // does not in a model that has been given up, where no thread goes on to make a dump. Nor if
        // its thread has vanished in a fork, which a dump then does not list.
        unsafe { borrowed.as_ref()?.0.as_ref() }.obstacle(self.waiter)
    }
}
