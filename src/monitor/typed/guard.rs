//! One level of a [`Monitor`]'s lock.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::time::Duration;

use super::{Monitor, WaitSafe};
use crate::monitor::cell::WordCell;
use crate::monitor::condition::Misuse;
use crate::monitor::fat::Notify;
use crate::monitor::site::Site;
use crate::monitor::word::{Undo, Word};
use crate::monitor::{Condition, WaitError, WaitOutcome};
use crate::sys::{self, Deadline};
use crate::thread::record::Record;
use crate::thread::{Interrupted, Thread, current};

const HELD: &str = "a guard's thread holds its monitor";

/// One level of a [`Monitor`]'s lock, released when dropped. The body of Java's `synchronized`.
///
/// ```
/// let monitor = jmm::Monitor::new(std::cell::Cell::new(1));
/// let outer = monitor.lock();
/// monitor.lock().set(2);
/// assert_eq!(outer.get(), 2);
/// ```
///
/// It belongs to the thread that made it, so it is neither `Send` nor `Sync`:
///
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<jmm::MonitorGuard<'static, ()>>();
/// ```
///
/// ```compile_fail,E0277
/// fn shared<T: Sync>() {}
/// shared::<jmm::MonitorGuard<'static, ()>>();
/// ```
#[must_use = "the lock is released at once if the guard is not kept"]
#[clippy::has_significant_drop]
pub struct MonitorGuard<'a, T: ?Sized> {
    pub(super) monitor: &'a Monitor<T>,
    /// Carried, so that the guard works inside thread-local destructors.
    record: &'static Record,
    undo: Undo,
    not_send_or_sync: PhantomData<*const ()>,
}

impl<'a, T: ?Sized> MonitorGuard<'a, T> {
    /// `record` is the calling thread's, and has just entered `monitor`.
    #[inline(always)]
    pub(super) fn new(monitor: &'a Monitor<T>, record: &'static Record, undo: Undo) -> Self {
        Self { monitor, record, undo, not_send_or_sync: PhantomData }
    }

    #[inline(always)]
    fn cell(&self) -> &WordCell {
        &self.monitor.header.cell
    }

    /// Picks the thread that has waited longest, if any. It runs once the lock is released.
    #[inline]
    #[track_caller]
    pub fn notify(&self) {
        self.notify_in(None, Notify::One);
    }

    /// As [`notify`](Self::notify), for every thread that is waiting.
    #[inline]
    #[doc(alias = "notifyAll")]
    #[track_caller]
    pub fn notify_all(&self) {
        self.notify_in(None, Notify::All);
    }

    #[inline]
    #[track_caller]
    pub(super) fn notify_in(&self, condition: Option<&Condition>, whom: Notify) {
        crate::sys::note_caller();
        self.cell().notify(self.record, whom, condition).expect(HELD);
    }

    /// Panics if `condition` has waiters on another monitor, as a wait on it would.
    #[track_caller]
    pub(crate) fn check_condition(&self, condition: &Condition) {
        let _call = self.cell().hooks().look_at(self.record, &condition.hooks);
        drop(condition.bind(self.cell(), self.record).map_err(Misuse::report).expect(HELD));
    }

    /// Drops the guard. If that frees the lock, it goes to the thread that has been queued longest,
    /// so the caller's next lock comes after that thread's.
    #[track_caller]
    pub fn unlock_fair(self) {
        crate::sys::note_caller();
        let (cell, record, mut guard) = (&self.monitor.header.cell, self.record, Some(self));
        cell.exit_fairly(record, &mut || guard = None);
    }
}

/// A wait releases every level of this monitor, and has them all again when it returns, with an
/// error too. It fails if the thread is interrupted, or was already, and is not notified.
///
/// Don't hold a `RefCell`'s borrow across one: the next thread's borrow would panic. The waits of
/// [`lock_mut`](Monitor::lock_mut)'s guard give the borrow up.
#[allow(clippy::missing_errors_doc)]
impl<T: ?Sized> MonitorGuard<'_, T> {
    // The bound is on each method, since only there does the compiler show `WaitSafe`'s advice.

    /// Blocks until the thread is notified. Java's `wait()` and `wait(0)`.
    #[track_caller]
    pub fn wait(&self) -> Result<(), Interrupted>
    where
        T: WaitSafe,
    {
        crate::sys::note_caller();
        self.wait_until(Deadline::NEVER, true, None).map(drop)
    }

    /// As [`wait`](Self::wait), but it ignores interrupts, and leaves the flag as it is. Java's
    /// `Condition.awaitUninterruptibly`.
    #[doc(alias = "awaitUninterruptibly")]
    #[track_caller]
    pub fn wait_uninterruptibly(&self)
    where
        T: WaitSafe,
    {
        crate::sys::note_caller();
        _ = self.wait_until(Deadline::NEVER, false, None);
    }

    /// Blocks until the thread is notified or `timeout` has passed. A zero one times out at once.
    #[track_caller]
    pub fn wait_timeout(&self, timeout: Duration) -> Result<WaitOutcome, Interrupted>
    where
        T: WaitSafe,
    {
        crate::sys::note_caller();
        self.wait_until(Deadline::after(Some(timeout)), true, None)
    }

    /// Waits for as long as `condition` holds. Java's `while (condition) wait();`.
    #[track_caller]
    pub fn wait_while(&self, mut condition: impl FnMut(&T) -> bool) -> Result<(), Interrupted>
    where
        T: WaitSafe,
    {
        while condition(self) {
            self.wait()?;
        }
        Ok(())
    }

    /// As [`wait_while`](Self::wait_while), for `timeout` in all. It has timed out only if
    /// `condition` still holds.
    #[track_caller]
    pub fn wait_timeout_while(
        &self,
        timeout: Duration,
        mut condition: impl FnMut(&T) -> bool,
    ) -> Result<WaitOutcome, Interrupted>
    where
        T: WaitSafe,
    {
        crate::sys::note_caller();
        repeat_wait(
            &mut (),
            timeout,
            |()| condition(self),
            |(), until| self.wait_until(until, true, None),
        )
    }

    pub(super) fn wait_until(
        &self,
        deadline: Deadline,
        is_interruptible: bool,
        condition: Option<&Condition>,
    ) -> Result<WaitOutcome, Interrupted>
    where
        T: WaitSafe,
    {
        // SAFETY: `T: WaitSafe`.
        let wait = || unsafe { self.wait_unchecked(deadline, is_interruptible, condition) };
        heeding_field(deadline, is_interruptible, wait)
    }

    /// # Safety
    /// Other threads will use the value meanwhile. That must be sound beside every reference that
    /// this thread has to it, or has derived from it.
    pub(super) unsafe fn wait_unchecked(
        &self,
        deadline: Deadline,
        is_interruptible: bool,
        condition: Option<&Condition>,
    ) -> Result<WaitOutcome, Interrupted> {
        let outcome = self.cell().wait(self.record, deadline, is_interruptible, condition);
        outcome.map_err(|error| match error {
            WaitError::Interrupted => Interrupted,
            WaitError::NotOwner => unreachable!("{HELD}"),
        })
    }
}

/// Reads the current context's interrupt field, if it has one, before and after `wait`, which must not.
///
/// A wait that was woken for a field that has been cleared since can't go on, as it may have missed a
/// notification. So it returns as if it had had one.
#[inline(always)]
pub(super) fn heeding_field(
    deadline: Deadline,
    is_interruptible: bool,
    wait: impl FnOnce() -> Result<WaitOutcome, Interrupted>,
) -> Result<WaitOutcome, Interrupted> {
    let has_field = is_interruptible && current::with_thread(Thread::has_interrupt_field);
    let take_field = || current::with_thread(Thread::take_hint_and_field);
    if has_field && take_field() {
        return Err(Interrupted);
    }
    match wait() {
        Err(Interrupted) if has_field && !take_field() => {
            WaitOutcome::of(Ok(!deadline.has_passed()))
        }
        outcome => outcome,
    }
}

/// Calls `wait` for as long as `condition` holds, for `timeout` in all. Each is lent `guard` in turn.
pub(super) fn repeat_wait<G>(
    guard: &mut G,
    timeout: Duration,
    mut condition: impl FnMut(&mut G) -> bool,
    wait: impl Fn(&mut G, Deadline) -> Result<WaitOutcome, Interrupted>,
) -> Result<WaitOutcome, Interrupted> {
    let deadline = Deadline::after(Some(timeout));
    let mut timed_out = false;
    while condition(guard) {
        if timed_out {
            return Ok(WaitOutcome { timed_out });
        }
        timed_out = wait(guard, deadline)?.timed_out() || deadline.has_passed();
    }
    Ok(WaitOutcome { timed_out: false })
}

impl<T: ?Sized> Deref for MonitorGuard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.monitor.value
    }
}

impl<T: ?Sized> Drop for MonitorGuard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        let _call = self.cell().hooks().exit(self.record);
        if sys::abandoned() {
            return;
        }
        let seen = self.cell().load();
        if !self.cell().exit_by_undo(seen, self.undo, self.record) {
            exit_cold(self.cell(), seen, self.record);
        }
    }
}

#[cold]
#[inline(never)]
fn exit_cold(cell: &WordCell, seen: Word, record: &'static Record) {
    if cell.exit_by_store(seen, record) {
        return;
    }
    if !record.is_kept() || cell.exit_by_cas(seen, record).is_err() {
        exit_slow(cell, record);
    }
}

#[cold]
fn exit_slow(cell: &WordCell, record: &'static Record) {
    let _pinned = record.pin();
    cell.exit_slow_and_wake(cell.load(), record).expect(HELD);
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for MonitorGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: ?Sized + fmt::Display> fmt::Display for MonitorGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
