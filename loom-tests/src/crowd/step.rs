//! What one thread of a crowd can be told to do.

use arbitrary::Arbitrary;

/// How a thread tries to take a lock.
#[derive(Arbitrary, Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each is named for its call")]
pub enum Entry {
    Enter,
    TryEnter,
    Await,
    BlockUntilReady,
    BlockTimeout,
    BlockInterruptibly,
    Cancel,
}

/// What a thread does while it holds a lock.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Inside {
    /// Nothing more.
    Nothing,
    /// Enters again, more often than a header can count.
    Recurse,
    /// Also takes the next object's lock.
    Nest,
    /// Enters again, and waits with a timeout.
    TimedWait,
    /// Begins a wait, and cancels it.
    CancelWait,
    /// Wakes every waiter.
    NotifyAll,
}

/// One thing to do, to an object.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Step {
    /// Takes the lock, and releases it.
    Lock(Entry, Inside),
    /// Locks it several times in a row, which may bias it.
    Relock,
    /// An even thread adds a token and notifies. An odd one waits, with no timeout, to take one.
    Token,
    /// Asks for its identity hash.
    Hash,
    /// Flips a collector bit.
    Mark,
    /// Interrupts the next thread.
    Interrupt,
    /// Ends the thread's context, and goes on with a new one.
    Restart,
}
