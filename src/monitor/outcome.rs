//! What the monitor calls return, and their errors in place of Java's exceptions.

use std::error::Error;
use std::fmt;

use crate::thread::Interrupted;
use crate::thread::blocking::BlockResult;

/// How a lock is represented at the moment. It shows what a lock costs, not whether it is free.
///
/// ```
/// use jmm::{LockState, Monitor};
///
/// let monitor = Monitor::new(());
/// assert_eq!(monitor.state(), LockState::Unlocked);
/// let _guard = monitor.lock();
/// assert_eq!(monitor.state(), LockState::Thin);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LockState {
    /// Free, and tied to no thread.
    Unlocked,
    /// Tied to one thread, which enters and exits with plain stores. It may be held or free.
    Biased,
    /// Held, with the owner and depth in the header.
    Thin,
    /// The header points to a monitor with an entry queue and a wait set. It may be held or free.
    Fat,
}

/// How one try to enter a lock has ended.
pub(super) enum Try {
    Entered,
    /// Another thread holds the lock, or is being handed it.
    Held,
    /// The lock has changed since it was read, so the caller must read it again.
    Again,
}

/// How a wait ended, when not by an interrupt. There are no spurious wake-ups.
///
/// ```
/// let monitor = jmm::Monitor::new(());
/// assert!(monitor.lock().wait_timeout(std::time::Duration::ZERO)?.timed_out());
/// # Ok::<(), jmm::Interrupted>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WaitOutcome {
    pub(super) timed_out: bool,
}

impl WaitOutcome {
    pub(crate) fn of(answer: BlockResult) -> Result<Self, Interrupted> {
        answer.map(|was_notified| Self { timed_out: !was_notified })
    }

    /// Whether the timeout passed before a notification came.
    #[must_use]
    pub fn timed_out(self) -> bool {
        self.timed_out
    }
}

/// The thread does not hold the lock. Nothing was changed.
///
/// ```
/// use jmm::raw::{Context, Header, NotOwner};
///
/// assert_eq!(Header::new().exit(&Context::new()), Err(NotOwner));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "IllegalMonitorStateException")]
pub struct NotOwner;

impl fmt::Display for NotOwner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the thread does not hold this monitor")
    }
}

impl Error for NotOwner {}

/// Why a wait failed. Ownership is checked first.
///
/// ```
/// use jmm::raw::{Context, Header, WaitError};
///
/// let (header, cx) = (Header::new(), Context::new());
/// cx.thread().interrupt();
/// assert_eq!(header.wait(&cx, None), Err(WaitError::NotOwner));
/// header.enter(&cx);
/// assert_eq!(header.wait(&cx, None), Err(WaitError::Interrupted));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaitError {
    /// See [`NotOwner`].
    #[doc(alias = "IllegalMonitorStateException")]
    NotOwner,
    /// See [`Interrupted`]. The lock is held, at its old depth.
    #[doc(alias = "InterruptedException")]
    Interrupted,
}

impl From<NotOwner> for WaitError {
    fn from(_: NotOwner) -> Self {
        Self::NotOwner
    }
}

impl From<Interrupted> for WaitError {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

impl fmt::Display for WaitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotOwner => NotOwner.fmt(f),
            Self::Interrupted => Interrupted.fmt(f),
        }
    }
}

impl Error for WaitError {}

/// A value does not fit its place in the header. Nothing was changed.
///
/// ```
/// let error = jmm::raw::Header::new().set_age_mut(16).unwrap_err();
/// assert_eq!(error.to_string(), "an age must be at most 15, not 16");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "IllegalArgumentException")]
pub struct DoesNotFit {
    pub(super) rule: &'static str,
    pub(super) value: u64,
}

impl fmt::Display for DoesNotFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, not {}", self.rule, self.value)
    }
}

impl Error for DoesNotFit {}
