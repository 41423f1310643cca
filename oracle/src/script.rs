//! Scripts: the steps that threads take, in order.

use std::fmt;
use std::time::Duration;

/// The index of a thread, a monitor or a wait set.
pub type Index = usize;

/// What a script's monitors are in Java.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Objects, each with its own wait set.
    Monitors,
    /// `ReentrantLock`s, whose wait sets are their `Condition`s.
    Conditions,
    /// The [`READ`] and [`WRITE`] locks of one `ReentrantReadWriteLock`, and a `Condition` of the latter.
    ReadWrite,
    /// None. The threads share a `Semaphore`, a `CountDownLatch` and a `CyclicBarrier`.
    Synchronisers,
}

pub const READ: Index = 0;
pub const WRITE: Index = 1;

/// What the synchronisers start with. `Driver.java` has the same.
pub const PERMITS: usize = 1;
pub const LATCH_COUNT: usize = 3;

/// How many of a script's `threads` fill its barrier.
pub fn parties(threads: usize) -> usize {
    threads.saturating_sub(2).max(1)
}

impl Kind {
    /// How many wait sets `monitors` have in all.
    pub fn wait_sets(self, monitors: usize) -> usize {
        match self {
            Self::Monitors => monitors,
            Self::Conditions => 2 * monitors,
            Self::ReadWrite => 1,
            Self::Synchronisers => 0,
        }
    }

    /// The first monitor's wait sets come first.
    pub fn monitor_of(self, wait_set: Index) -> Index {
        if self == Self::ReadWrite { WRITE } else { wait_set / self.wait_sets(1) }
    }
}

/// Time plays no part in a script: a timeout passes within its own step, or not at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timeout {
    None,
    /// Only for `java.util.concurrent`, where it has passed already.
    Zero,
    /// A millisecond.
    Short,
    /// A day.
    Long,
}

impl Timeout {
    pub fn duration(self) -> Option<Duration> {
        match self {
            Self::None => None,
            Self::Zero => Some(Duration::ZERO),
            Self::Short => Some(Duration::from_millis(1)),
            Self::Long => Some(Duration::from_secs(86_400)),
        }
    }

    /// Whether it passes within its own step.
    pub fn passes(self) -> bool {
        matches!(self, Self::Zero | Self::Short)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Enter(Index),
    TryEnter(Index),
    EnterInterruptibly(Index, Timeout),
    Exit(Index),
    /// Turns the write lock into a read lock.
    Downgrade,
    /// Enters and exits [`RELOCKS`] times, which biases jmm's lock, or spares its readers their fence.
    Relock(Index),
    /// This and the next three name a wait set.
    Wait(Index, Timeout),
    WaitUninterruptibly(Index),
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
    Meet(Meeting),
}

/// A call on a synchroniser. A number is a count of permits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meeting {
    Acquire(usize, Timeout),
    AcquireUninterruptibly(usize),
    TryAcquire(usize),
    Release(usize),
    AvailablePermits,
    DrainPermits,
    QueueLength,
    CountDown,
    Count,
    AwaitLatch(Timeout),
    /// With what the barrier's action does, if this thread is the last to arrive.
    AwaitBarrier(Timeout, Deed),
    Reset,
    IsBroken,
    NumberWaiting,
}

/// What a barrier's action does, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deed {
    /// That may block, so that other threads can take steps during the action.
    pub takes_permit: bool,
    pub resets: bool,
    pub fails: bool,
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
    pub kind: Kind,
    pub threads: usize,
    pub monitors: usize,
    pub steps: Vec<Step>,
}
