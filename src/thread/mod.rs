//! Java's thread rules, for any OS thread, however it was started.
//!
//! The functions here act on the calling OS thread, which is also what a [`Monitor`](crate::Monitor)
//! knows. A runtime that keeps its own threads or tasks gives each a
//! [`Context`](crate::raw::Context), which has the same calls, and may
//! [make it current](crate::raw::Context::make_current) so that these act on it.
//!
//! An OS thread ends in a thread-local destructor that its first call here registers. A destructor
//! that runs later, as that of a thread-local used before that call may, can still lock and wait.
//! But it is no longer part of the thread: a join does not wait for it, and no handle reaches it.
//!
//! ```
//! use jmm::thread;
//!
//! let worker = thread::spawn(|| {
//!     while !thread::interrupted() {
//!         thread::park();
//!     }
//!     "stopped"
//! });
//! worker.thread().interrupt();
//! assert_eq!(worker.join().unwrap(), "stopped");
//! ```

pub(crate) mod blocking;
mod callback;
pub(crate) mod context;
pub(crate) mod current;
mod error;
pub(crate) mod events;
pub(crate) mod gate;
mod handle;
mod levels;
pub(crate) mod mark;
pub(crate) mod record;
pub(crate) mod registry;
mod scope;
pub(crate) mod seat;
pub(crate) mod signal;
mod spawn;
pub(crate) mod starting;
mod state;
pub(crate) mod vanish;
pub(crate) mod waiters;

use std::time::Duration;

pub use error::{AlreadyCurrent, AlreadyStarted, Interrupted, Panic};
pub use handle::Thread;
pub use scope::{Scope, ScopedJoinHandle, scope};
pub use spawn::{Builder, JoinError, JoinHandle, spawn};
pub use state::State;

pub use crate::sys::LocalKey;

/// The calling thread. Java's `Thread.currentThread`.
#[must_use]
#[doc(alias = "currentThread")]
#[inline]
pub fn current() -> Thread {
    current::with_thread(Thread::clone)
}

/// Tests and clears the calling thread's interrupt flag, as one step.
#[inline]
#[track_caller]
pub fn interrupted() -> bool {
    crate::sys::note_caller();
    crate::sys::hooks::note_result("interrupted", current::with_thread(Thread::take_interrupt))
}

/// Blocks for at least `duration`, and keeps the caller's monitors meanwhile.
///
/// # Errors
/// If the thread is interrupted, or was already, even when `duration` is zero.
#[track_caller]
pub fn sleep(duration: Duration) -> Result<(), Interrupted> {
    crate::sys::note_caller();
    blocking::sleep(&current()).block(Some(duration)).map(drop)
}

/// Lets other threads run. It orders no memory. Java's `Thread.yield`.
///
/// In a model, a loop that spins must call this or [`hint::spin_loop`](crate::hint::spin_loop).
#[doc(alias = "yield")]
#[track_caller]
pub fn yield_now() {
    crate::sys::note_caller();
    crate::sys::yield_now();
}

/// Blocks until it can take the thread's permit, or the interrupt flag is set. It leaves the flag
/// as it is, and never returns for another reason. Java's `LockSupport.park`.
///
/// The permit comes from [`Thread::unpark`], and is not that of `std::thread::park`.
#[track_caller]
pub fn park() {
    crate::sys::note_caller();
    current::with_thread(|me| _ = blocking::park(me).block(None));
}

/// As [`park`], for at most `timeout`. As in Java, a zero one does nothing, and so leaves the permit.
#[doc(alias = "parkNanos")]
#[track_caller]
pub fn park_timeout(timeout: Duration) {
    crate::sys::note_caller();
    if !timeout.is_zero() {
        current::with_thread(|me| _ = blocking::park(me).block(Some(timeout)));
    }
}

/// Blocks while `thread` is alive. Everything that it did happens-before this returns `Ok`.
///
/// # Errors
/// If the caller is interrupted, or was already, while `thread` is alive.
#[track_caller]
pub fn join(thread: &Thread) -> Result<(), Interrupted> {
    crate::sys::note_caller();
    blocking::join(&current(), thread).block(None).map(drop)
}

/// As [`join`], but returns false if `thread` is still alive after `timeout`.
///
/// # Errors
/// If the caller is interrupted, or was already, while `thread` is alive.
#[track_caller]
pub fn join_timeout(thread: &Thread, timeout: Duration) -> Result<bool, Interrupted> {
    crate::sys::note_caller();
    blocking::join(&current(), thread).block(Some(timeout))
}
