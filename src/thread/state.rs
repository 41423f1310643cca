//! Java's six thread states.

use std::fmt;

use crate::sys::Deadline;

/// What a thread is doing. Java's `Thread.State`; it displays as Java's constants do.
///
/// ```
/// use jmm::thread::{self, State};
///
/// assert_eq!(thread::current().state(), State::Runnable);
/// assert_eq!(State::TimedWaiting.to_string(), "TIMED_WAITING");
/// assert_eq!(jmm::Volatile::new(State::New).swap(State::Runnable), State::New);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum State {
    /// Not yet started.
    New,
    /// Running, or able to.
    Runnable,
    /// Queued for a monitor, also on the way back from a wait.
    Blocked,
    /// In a wait, park or join with no timeout.
    Waiting,
    /// In a sleep, or in a wait, park or join with a timeout.
    TimedWaiting,
    /// Ended.
    Terminated,
}

// SAFETY: a `repr(u8)` enum with no fields is one initialised byte.
unsafe impl bytemuck::NoUninit for State {}

impl State {
    const ALL: [Self; 6] = [
        Self::New,
        Self::Runnable,
        Self::Blocked,
        Self::Waiting,
        Self::TimedWaiting,
        Self::Terminated,
    ];

    pub(super) fn from_number(number: u64) -> Self {
        Self::ALL[number as usize]
    }

    pub(crate) fn waiting(is_timed: bool) -> Self {
        if is_timed { Self::TimedWaiting } else { Self::Waiting }
    }

    pub(crate) fn waiting_until(deadline: Deadline) -> Self {
        Self::waiting(deadline.is_timed())
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::New => "NEW",
            Self::Runnable => "RUNNABLE",
            Self::Blocked => "BLOCKED",
            Self::Waiting => "WAITING",
            Self::TimedWaiting => "TIMED_WAITING",
            Self::Terminated => "TERMINATED",
        })
    }
}
