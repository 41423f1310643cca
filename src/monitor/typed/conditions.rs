//! A [`Condition`]'s calls with the guards of a [`Monitor`](crate::Monitor).

use std::ops::Deref;
use std::time::Duration;

use super::guard::repeat_wait;
use super::{MonitorGuard, MonitorGuardMut, WaitSafe};
use crate::monitor::fat::Notify;
use crate::monitor::{Condition, WaitOutcome};
use crate::sys::{Deadline, note_caller};
use crate::thread::Interrupted;

/// A [`MonitorGuard`], a [`MonitorGuardMut`] or an [`RwLockWriteGuard`](crate::sync::RwLockWriteGuard).
/// [`Condition`] has an example.
#[allow(private_bounds, reason = "that seals it")]
pub trait Guard: Deref + Notifies {}

/// A [`Guard`] that can wait: any but a [`MonitorGuard`] whose value is not [`WaitSafe`].
/// [`Condition`] has an example.
#[allow(private_bounds, reason = "that seals it")]
pub trait WaitGuard: Guard + Waits {}

pub(crate) trait Notifies {
    #[track_caller]
    fn notify_on(&self, condition: &Condition, whom: Notify);
}

pub(crate) trait Waits {
    fn wait_on(
        &mut self,
        condition: &Condition,
        deadline: Deadline,
        is_interruptible: bool,
    ) -> Result<WaitOutcome, Interrupted>;
}

impl<T: ?Sized> Guard for MonitorGuard<'_, T> {}
impl<T: ?Sized> Guard for MonitorGuardMut<'_, T> {}
impl<T: ?Sized + WaitSafe> WaitGuard for MonitorGuard<'_, T> {}
impl<T: ?Sized> WaitGuard for MonitorGuardMut<'_, T> {}

impl<T: ?Sized> Notifies for MonitorGuard<'_, T> {
    #[inline]
    fn notify_on(&self, condition: &Condition, whom: Notify) {
        self.notify_in(Some(condition), whom);
    }
}

impl<T: ?Sized> Notifies for MonitorGuardMut<'_, T> {
    #[inline]
    fn notify_on(&self, condition: &Condition, whom: Notify) {
        self.level.notify_in(Some(condition), whom);
    }
}

impl<T: ?Sized + WaitSafe> Waits for MonitorGuard<'_, T> {
    fn wait_on(
        &mut self,
        condition: &Condition,
        deadline: Deadline,
        is_interruptible: bool,
    ) -> Result<WaitOutcome, Interrupted> {
        self.wait_until(deadline, is_interruptible, Some(condition))
    }
}

impl<T: ?Sized> Waits for MonitorGuardMut<'_, T> {
    fn wait_on(
        &mut self,
        condition: &Condition,
        deadline: Deadline,
        is_interruptible: bool,
    ) -> Result<WaitOutcome, Interrupted> {
        self.wait_until(deadline, is_interruptible, Some(condition))
    }
}

/// Each is the guard's call of the same name, on this condition's waiters. A wait releases every level
/// of the guard's monitor, and has them all again when it returns, with an error too. It fails if the
/// thread is interrupted, or was already, and is not notified.
#[allow(clippy::missing_errors_doc)]
impl Condition {
    /// Picks the thread that has waited longest, if any. It runs once the lock is released.
    #[inline]
    #[doc(alias = "signal")]
    #[track_caller]
    pub fn notify(&self, guard: &impl Guard) {
        guard.notify_on(self, Notify::One);
    }

    /// As [`notify`](Self::notify), for every thread that is waiting.
    #[inline]
    #[doc(alias = "signalAll")]
    #[track_caller]
    pub fn notify_all(&self, guard: &impl Guard) {
        guard.notify_on(self, Notify::All);
    }

    /// Blocks until the thread is notified.
    #[doc(alias = "await")]
    #[track_caller]
    pub fn wait(&self, guard: &mut impl WaitGuard) -> Result<(), Interrupted> {
        note_caller();
        guard.wait_on(self, Deadline::NEVER, true).map(drop)
    }

    /// As [`wait`](Self::wait), but it ignores interrupts, and leaves the flag as it is.
    #[doc(alias = "awaitUninterruptibly")]
    #[track_caller]
    pub fn wait_uninterruptibly(&self, guard: &mut impl WaitGuard) {
        note_caller();
        _ = guard.wait_on(self, Deadline::NEVER, false);
    }

    /// Blocks until the thread is notified or `timeout` has passed. A zero one times out at once.
    #[doc(alias("awaitNanos", "awaitUntil"))]
    #[track_caller]
    pub fn wait_timeout(
        &self,
        guard: &mut impl WaitGuard,
        timeout: Duration,
    ) -> Result<WaitOutcome, Interrupted> {
        note_caller();
        guard.wait_on(self, Deadline::after(Some(timeout)), true)
    }

    /// Waits for as long as `blocks` holds of the value.
    #[inline]
    #[track_caller]
    pub fn wait_while<G: WaitGuard>(
        &self,
        guard: &mut G,
        mut blocks: impl FnMut(&G::Target) -> bool,
    ) -> Result<(), Interrupted> {
        while blocks(guard) {
            self.wait(guard)?;
        }
        Ok(())
    }

    /// As [`wait_while`](Self::wait_while), for `timeout` in all. It has timed out only if `blocks`
    /// still holds.
    #[track_caller]
    pub fn wait_timeout_while<G: WaitGuard>(
        &self,
        guard: &mut G,
        timeout: Duration,
        mut blocks: impl FnMut(&G::Target) -> bool,
    ) -> Result<WaitOutcome, Interrupted> {
        note_caller();
        repeat_wait(guard, timeout, |it| blocks(it), |it, until| it.wait_on(self, until, true))
    }
}
