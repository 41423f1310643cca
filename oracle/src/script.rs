//! Scripts: the steps that threads take, in order.

use std::fmt;

/// The index of a thread or of a monitor.
pub type Index = usize;

/// Time plays no part in a script: a timeout passes within its own step, or not at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timeout {
    None,
    /// A millisecond.
    Short,
    /// A day.
    Long,
}

impl Timeout {
    pub fn millis(self) -> Option<u64> {
        match self {
            Self::None => None,
            Self::Short => Some(1),
            Self::Long => Some(86_400_000),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Enter(Index),
    Exit(Index),
    /// Enters and exits [`RELOCKS`] times, which biases jmm's lock.
    Relock(Index),
    Wait(Index, Timeout),
    Notify(Index),
    NotifyAll(Index),
    Interrupt(Index),
    /// Tests and clears the thread's own flag.
    Interrupted,
    Park(Timeout),
    Unpark(Index),
    /// With no timeout, it sleeps for no time.
    Sleep(Timeout),
    Join(Index, Timeout),
    End,
}

pub const RELOCKS: usize = 17_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// Its place in the script, from 1.
    pub number: usize,
    pub thread: Index,
    pub action: Action,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:2}. thread {}: {:?}", self.number, self.thread, self.action))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Script {
    pub threads: usize,
    pub monitors: usize,
    pub steps: Vec<Step>,
}
