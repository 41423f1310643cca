//! What the thread calls return in place of Java's exceptions.

use std::any::Any;
use std::error::Error;
use std::fmt;

/// The thread was interrupted before or during a blocking call. Its flag is now clear.
///
/// ```
/// jmm::thread::current().interrupt();
/// assert_eq!(jmm::thread::sleep(std::time::Duration::MAX), Err(jmm::Interrupted));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "InterruptedException")]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the thread was interrupted")
    }
}

impl Error for Interrupted {}

/// A thread can be started only once.
///
/// ```
/// use jmm::raw::Context;
///
/// let cx = Context::new();
/// assert_eq!(Context::start(cx.thread()).unwrap_err(), jmm::thread::AlreadyStarted);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "IllegalThreadStateException")]
pub struct AlreadyStarted;

impl fmt::Display for AlreadyStarted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the thread has already been started")
    }
}

impl Error for AlreadyStarted {}

/// A context is current on one OS thread at a time, and an OS thread has one at a time.
///
/// ```
/// use jmm::raw::Context;
///
/// let cx = Context::new();
/// let _current = cx.make_current()?;
/// assert_eq!(Context::new().make_current().unwrap_err(), jmm::thread::AlreadyCurrent);
/// # Ok::<(), jmm::thread::AlreadyCurrent>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AlreadyCurrent;

impl fmt::Display for AlreadyCurrent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the context is current already, or this OS thread has another or has ended")
    }
}

impl Error for AlreadyCurrent {}

/// What a joined thread panicked with. Unlike std's boxed payload it is `Sync`, so `?` can turn it
/// into a `Box<dyn Error + Send + Sync>`.
///
/// ```
/// use jmm::thread::{self, JoinError};
///
/// let failed = thread::spawn(|| panic!("no disk")).join();
/// let Err(JoinError::Panicked(panic)) = failed else { unreachable!() };
/// assert_eq!(panic.message(), Some("no disk"));
/// ```
///
/// So it lends the payload only as a type that is `Sync`:
///
/// ```compile_fail,E0277
/// fn peek(panic: &jmm::thread::Panic) {
///     panic.downcast_ref::<std::cell::Cell<u8>>();
/// }
/// ```
pub struct Panic(pub(super) Box<dyn Any + Send>);

// SAFETY: a `&Panic` gives only the payload's type, and a reference to a payload that is `Sync`.
unsafe impl Sync for Panic {}

impl Panic {
    /// The text that `panic!` was given.
    #[must_use]
    pub fn message(&self) -> Option<&str> {
        self.downcast_ref().copied().or_else(|| self.downcast_ref().map(String::as_str))
    }

    /// Whether the payload is a `T`.
    #[must_use]
    pub fn is<T: Any>(&self) -> bool {
        self.0.is::<T>()
    }

    /// The payload, if it is a `T`.
    #[must_use]
    pub fn downcast_ref<T: Any + Sync>(&self) -> Option<&T> {
        self.0.downcast_ref()
    }

    /// The payload as std has it, for `resume_unwind` or `downcast`.
    #[must_use]
    pub fn into_inner(self) -> Box<dyn Any + Send> {
        self.0
    }
}

impl fmt::Debug for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message() {
            Some(message) => f.debug_tuple("Panic").field(&message).finish(),
            None => f.debug_tuple("Panic").finish_non_exhaustive(),
        }
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the joined thread panicked")?;
        self.message().map_or(Ok(()), |message| write!(f, ": {message}"))
    }
}

impl Error for Panic {}
