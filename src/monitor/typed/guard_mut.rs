//! One level of a [`Monitor`](crate::Monitor)'s lock, with exclusive access to its value.

use std::cell::{RefCell, RefMut};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use super::guard::{MonitorGuard, heeding_field, repeat_wait};
use crate::monitor::{Condition, WaitOutcome};
use crate::sys::{self, Deadline};
use crate::thread::Interrupted;

const LOST: &str = "jmm: this guard lost its borrow in a wait that panicked";

/// One level of a [`Monitor`](crate::Monitor)'s lock, and the exclusive borrow of its `RefCell`.
/// [`lock_mut`](crate::Monitor::lock_mut) makes one, and dropping it releases both.
///
/// A wait gives up the borrow along with the lock, so any value can be waited on. It takes
/// `&mut self`, so no reference to the value outlives it:
///
/// ```compile_fail,E0499
/// let monitor = jmm::Monitor::new(std::cell::RefCell::new(vec![1]));
/// let mut items = monitor.lock_mut();
/// let first = &mut items[0];
/// items.wait();
/// *first = 2;
/// ```
///
/// ```compile_fail,E0502
/// let monitor = jmm::Monitor::new(std::cell::RefCell::new(vec![1]));
/// let mut items = monitor.lock_mut();
/// let first = &items[0];
/// items.wait_timeout(std::time::Duration::ZERO);
/// assert_eq!(*first, 1);
/// ```
///
/// Nor can a condition keep one:
///
/// ```compile_fail,E0521
/// let monitor = jmm::Monitor::new(std::cell::RefCell::new(1));
/// let mut kept = None;
/// monitor.lock_mut().wait_while(|value| kept.replace(value).is_none());
/// ```
#[must_use = "the lock is released at once if the guard is not kept"]
#[clippy::has_significant_drop]
pub struct MonitorGuardMut<'a, T: ?Sized> {
    /// `None` during a wait, and for good if that panics. It comes first so that it is dropped
    /// while the lock is still held.
    borrow: Option<RefMut<'a, T>>,
    pub(super) level: MonitorGuard<'a, RefCell<T>>,
}

impl<'a, T: ?Sized> MonitorGuard<'a, RefCell<T>> {
    /// Borrows the value exclusively, as [`lock_mut`](crate::Monitor::lock_mut) does. This is for
    /// a lock that was taken in another way.
    ///
    /// ```
    /// let count = jmm::Monitor::new(std::cell::RefCell::new(0));
    /// if let Some(guard) = count.try_lock() {
    ///     *guard.into_mut() += 1;
    /// }
    /// assert_eq!(*count.lock_mut(), 1);
    /// ```
    ///
    /// # Panics
    /// If the `RefCell` is borrowed. This level of the lock is then released.
    #[inline(always)]
    #[track_caller]
    pub fn into_mut(self) -> MonitorGuardMut<'a, T> {
        MonitorGuardMut { borrow: Some(self.monitor.value.borrow_mut()), level: self }
    }
}

impl<T: ?Sized> MonitorGuardMut<'_, T> {
    /// As [`MonitorGuard::notify`].
    #[inline]
    #[track_caller]
    pub fn notify(&self) {
        self.level.notify();
    }

    /// As [`MonitorGuard::notify_all`].
    #[doc(alias = "notifyAll")]
    #[inline]
    #[track_caller]
    pub fn notify_all(&self) {
        self.level.notify_all();
    }

    /// As [`MonitorGuard::unlock_fair`].
    #[track_caller]
    pub fn unlock_fair(self) {
        drop(self.borrow);
        self.level.unlock_fair();
    }
}

/// A wait releases the borrow and every level of this monitor, and has them all again when it
/// returns, with an error too. It fails if the thread is interrupted, or was already, and is not
/// notified.
///
/// # Panics
/// If the `RefCell` is borrowed when the wait ends: another thread leaked a borrow, or keeps one
/// across a wait on a [`MonitorGuard`]. This guard then holds only the lock. It can notify and be
/// dropped, and any other use panics.
#[allow(clippy::missing_errors_doc)]
impl<T: ?Sized> MonitorGuardMut<'_, T> {
    /// Blocks until the thread is notified. Java's `wait()` and `wait(0)`.
    #[track_caller]
    pub fn wait(&mut self) -> Result<(), Interrupted> {
        crate::sys::note_caller();
        self.wait_until(Deadline::NEVER, true, None).map(drop)
    }

    /// As [`wait`](Self::wait), but it ignores interrupts, and leaves the flag as it is. Java's
    /// `Condition.awaitUninterruptibly`.
    #[doc(alias = "awaitUninterruptibly")]
    #[track_caller]
    pub fn wait_uninterruptibly(&mut self) {
        crate::sys::note_caller();
        _ = self.wait_until(Deadline::NEVER, false, None);
    }

    /// Blocks until the thread is notified or `timeout` has passed. A zero one times out at once.
    #[track_caller]
    pub fn wait_timeout(&mut self, timeout: Duration) -> Result<WaitOutcome, Interrupted> {
        crate::sys::note_caller();
        self.wait_until(Deadline::after(Some(timeout)), true, None)
    }

    /// Waits for as long as `condition` holds. Java's `while (condition) wait();`.
    #[track_caller]
    pub fn wait_while(
        &mut self,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> Result<(), Interrupted> {
        while condition(self) {
            self.wait()?;
        }
        Ok(())
    }

    /// As [`wait_while`](Self::wait_while), for `timeout` in all. It has timed out only if
    /// `condition` still holds.
    #[track_caller]
    pub fn wait_timeout_while(
        &mut self,
        timeout: Duration,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> Result<WaitOutcome, Interrupted> {
        crate::sys::note_caller();
        repeat_wait(
            self,
            timeout,
            |this| condition(this),
            |this, until| this.wait_until(until, true, None),
        )
    }

    pub(super) fn wait_until(
        &mut self,
        deadline: Deadline,
        is_interruptible: bool,
        condition: Option<&Condition>,
    ) -> Result<WaitOutcome, Interrupted> {
        let wait = || self.wait_unborrowed(deadline, is_interruptible, condition);
        heeding_field(deadline, is_interruptible, wait)
    }

    /// Ends the exclusive borrow, waits, and borrows again.
    fn wait_unborrowed(
        &mut self,
        deadline: Deadline,
        is_interruptible: bool,
        condition: Option<&Condition>,
    ) -> Result<WaitOutcome, Interrupted> {
        // Only the exclusive borrow proves that this thread has no `Ref` from an outer guard. So a
        // guard that has lost it must not wait.
        drop(self.borrow.take().expect(LOST));
        let waiting = Unborrowed(self);
        // SAFETY: the only borrow of the value has just ended.
        let result =
            unsafe { waiting.0.level.wait_unchecked(deadline, is_interruptible, condition) };
        drop(waiting);
        assert!(self.borrow.is_some(), "jmm: another thread left the monitor's value borrowed");
        result
    }
}

/// Borrows the value again when dropped. A wait that panics has not released the lock.
struct Unborrowed<'g, 'a, T: ?Sized>(&'g mut MonitorGuardMut<'a, T>);

impl<T: ?Sized> Drop for Unborrowed<'_, '_, T> {
    fn drop(&mut self) {
        if !sys::abandoned() {
            self.0.borrow = self.0.level.monitor.value.try_borrow_mut().ok();
        }
    }
}

impl<T: ?Sized> Deref for MonitorGuardMut<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.borrow.as_ref().expect(LOST)
    }
}

impl<T: ?Sized> DerefMut for MonitorGuardMut<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        self.borrow.as_mut().expect(LOST)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for MonitorGuardMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: ?Sized + fmt::Display> fmt::Display for MonitorGuardMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
