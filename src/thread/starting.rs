//! A start that can be undone.

use std::fmt;

use super::context::Context;
use super::registry::Listed;
use super::{AlreadyStarted, Thread};
use crate::sys;

/// A thread that is alive, and has nothing to run it yet. Java's `Thread.start`, where the system
/// may refuse a thread.
///
/// Make it in the parent, and call [`run`](Self::run) in the child. If it is dropped instead, as
/// with the closure of a spawn that fails, the thread is [`New`](super::State::New) again and can be
/// started later. Threads that join it return, and it keeps its interrupt flag and its permit.
///
/// ```
/// use jmm::raw::Starting;
/// use jmm::thread::{State, Thread};
///
/// let thread = Thread::unstarted("worker");
/// let starting = Starting::new(&thread)?;
/// match std::thread::Builder::new().spawn(move || drop(starting.run())) {
///     Ok(_) => assert_ne!(thread.state(), State::New),
///     Err(_) => assert_eq!(thread.state(), State::New), // throw OutOfMemoryError
/// }
/// # Ok::<(), jmm::thread::AlreadyStarted>(())
/// ```
#[must_use = "dropping it undoes the start"]
pub struct Starting {
    thread: Thread,
    has_run: bool,
    _listed: Listed,
}

impl Starting {
    /// Makes `thread` alive.
    ///
    /// # Errors
    /// If it is alive already, or has ended.
    pub fn new(thread: &Thread) -> Result<Self, AlreadyStarted> {
        Ok(Self { _listed: Listed::start(thread)?, thread: thread.clone(), has_run: false })
    }

    /// Makes the start final.
    #[must_use = "dropping the context ends the thread"]
    pub fn run(mut self) -> Context {
        self.has_run = true;
        Context::running(self.thread.clone())
    }
}

impl Drop for Starting {
    fn drop(&mut self) {
        if !self.has_run && !sys::abandoned() {
            self.thread.undo_start();
        }
    }
}

impl fmt::Debug for Starting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Starting").field(&self.thread).finish()
    }
}
