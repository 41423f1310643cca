//! Starting an OS thread, and getting its result.

use std::error::Error;
use std::{fmt, io};

use super::registry::Listed;
use super::{Panic, State, Thread, current, join};
use crate::sys;

pub(super) const NO_THREAD: &str = "jmm: the system could not start a thread";

/// Starts an OS thread that runs `body`. Java's `new Thread(body).start()`.
///
/// Everything before this call happens-before `body`.
///
/// # Panics
/// If the system cannot make a thread. [`Builder::spawn`] returns that as an error.
#[track_caller]
pub fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    Builder::new().spawn(body).expect(NO_THREAD)
}

/// The settings of a thread to be spawned.
///
/// ```
/// use jmm::thread;
///
/// let worker = thread::Builder::new().name("worker").spawn(|| thread::current().name())?;
/// assert_eq!(worker.join().unwrap(), "worker");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "a builder starts nothing until `spawn`"]
pub struct Builder {
    name: Option<String>,
    stack_size: Option<usize>,
}

impl Builder {
    /// A default name, and std's stack size.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the thread, here and to the operating system.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets the stack's size in bytes.
    pub fn stack_size(self, bytes: usize) -> Self {
        Self { stack_size: Some(bytes), ..self }
    }

    /// As [`spawn`].
    ///
    /// # Errors
    /// If the system cannot make a thread.
    #[track_caller]
    pub fn spawn<T: Send + 'static>(
        self,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<JoinHandle<T>> {
        sys::note_caller();
        let mut builder = sys::ThreadBuilder::new();
        if let Some(name) = &self.name {
            // Java allows a NUL in a name, and std panics on it.
            builder = builder.name(name.replace('\0', " "));
        }
        if let Some(bytes) = self.stack_size {
            builder = builder.stack_size(bytes);
        }
        let thread = Thread::new(self.name, State::Runnable);
        // Listed from now, so that a fork ends it even if it has not begun to run.
        let child = thread.clone();
        let listed = Listed::new(&thread);
        let os = builder.spawn(move || {
            current::adopt(&child);
            drop(listed);
            body()
        })?;
        Ok(JoinHandle { thread, os })
    }
}

/// A spawned thread and its result. Dropping it lets the thread run on.
///
/// ```
/// let answer = jmm::thread::spawn(|| 6 * 7);
/// assert_eq!(answer.join().unwrap(), 42);
/// ```
pub struct JoinHandle<T> {
    thread: Thread,
    os: sys::JoinHandle<T>,
}

impl<T> JoinHandle<T> {
    /// The thread, to interrupt it or to [`join_timeout`](super::join_timeout) on it.
    #[must_use]
    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    /// As [`Thread::is_alive`].
    #[must_use]
    pub fn is_alive(&self) -> bool {
        self.thread.is_alive()
    }

    /// Blocks until the thread has ended, and returns its result. Everything that it did
    /// happens-before this returns.
    ///
    /// # Errors
    /// If the caller is interrupted first, or the thread panicked.
    #[track_caller]
    pub fn join(self) -> Result<T, JoinError<T>> {
        match join(&self.thread) {
            Ok(()) => self.into_result().map_err(JoinError::Panicked),
            Err(_) => Err(JoinError::Interrupted(self)),
        }
    }

    /// For a thread that has ended.
    pub(super) fn into_result(self) -> Result<T, Panic> {
        self.os.join().map_err(Panic)
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JoinHandle").field(&self.thread).finish()
    }
}

/// Why [`JoinHandle::join`] has no result.
///
/// ```
/// use jmm::thread::{self, JoinError};
///
/// let parked = thread::spawn(thread::park);
/// thread::current().interrupt();
/// let Err(JoinError::Interrupted(parked)) = parked.join() else { unreachable!() };
/// parked.thread().unpark();
/// parked.join().unwrap();
/// ```
pub enum JoinError<T> {
    /// The caller was interrupted, and its flag is now clear. Here is the handle, to join again.
    #[doc(alias = "InterruptedException")]
    Interrupted(JoinHandle<T>),
    /// The thread panicked.
    Panicked(Panic),
}

impl<T> fmt::Debug for JoinError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interrupted(handle) => f.debug_tuple("Interrupted").field(handle).finish(),
            Self::Panicked(panic) => f.debug_tuple("Panicked").field(panic).finish(),
        }
    }
}

impl<T> fmt::Display for JoinError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interrupted(_) => f.write_str("the joining thread was interrupted"),
            Self::Panicked(panic) => panic.fmt(f),
        }
    }
}

impl<T> Error for JoinError<T> {}
