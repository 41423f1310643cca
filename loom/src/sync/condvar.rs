//! Waiting for a change to what a mutex guards.

use std::mem::ManuallyDrop;
use std::sync::{LockResult, PoisonError};
use std::time::Duration;

use jmm_model::primitives::{self, note_caller};

use super::MutexGuard;

/// As [`std::sync::Condvar`].
pub struct Condvar(primitives::Condvar);

/// As [`std::sync::WaitTimeoutResult`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    /// Whether the wait timed out.
    pub fn timed_out(&self) -> bool {
        self.0
    }
}

type Timed<'a, T> = LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)>;

impl Condvar {
    /// With no waiters.
    pub const fn new() -> Self {
        Self(primitives::Condvar::new())
    }

    /// Unlocks the mutex, blocks until it is notified, and locks it again.
    #[track_caller]
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        self.wait_for(guard, None).0
    }

    /// Waits for as long as `condition` holds.
    #[track_caller]
    pub fn wait_while<'a, T, F: FnMut(&mut T) -> bool>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: F,
    ) -> LockResult<MutexGuard<'a, T>> {
        while condition(&mut guard) {
            guard = self.wait(guard)?;
        }
        Ok(guard)
    }

    /// As [`wait`](Self::wait), but it may time out.
    #[track_caller]
    pub fn wait_timeout<'a, T>(&self, guard: MutexGuard<'a, T>, timeout: Duration) -> Timed<'a, T> {
        match self.wait_for(guard, Some(timeout)) {
            (Ok(guard), result) => Ok((guard, result)),
            (Err(poisoned), result) => Err(PoisonError::new((poisoned.into_inner(), result))),
        }
    }

    /// As [`wait_while`](Self::wait_while), but it may time out. It reports a timeout only if `condition` still holds.
    #[track_caller]
    pub fn wait_timeout_while<'a, T, F: FnMut(&mut T) -> bool>(
        &self,
        mut guard: MutexGuard<'a, T>,
        timeout: Duration,
        mut condition: F,
    ) -> Timed<'a, T> {
        let mut last = WaitTimeoutResult(false);
        while condition(&mut guard) {
            if last.timed_out() {
                return Ok((guard, last));
            }
            (guard, last) = self.wait_timeout(guard, timeout)?;
        }
        Ok((guard, WaitTimeoutResult(false)))
    }

    #[track_caller]
    fn wait_for<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Option<Duration>,
    ) -> (LockResult<MutexGuard<'a, T>>, WaitTimeoutResult) {
        note_caller();
        // If a failure unwinds out of the wait, the lock may be another thread's.
        let mutex = ManuallyDrop::new(guard).lock;
        let has_timed_out = self.0.wait(&mutex.raw, timeout);
        (mutex.guard(), WaitTimeoutResult(has_timed_out))
    }

    /// Wakes the thread that has waited longest, if any waits.
    #[track_caller]
    pub fn notify_one(&self) {
        note_caller();
        self.0.notify(true);
    }

    /// Wakes every thread that waits.
    #[track_caller]
    pub fn notify_all(&self) {
        note_caller();
        self.0.notify(false);
    }
}

impl Default for Condvar {
    fn default() -> Self {
        Self::new()
    }
}

crate::opaque_debug!(Condvar);
