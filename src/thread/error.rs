//! What the thread calls return in place of Java's exceptions.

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
