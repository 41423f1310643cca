//! An interrupt flag that is a field of the runtime's own.
//!
//! The field is the truth, and the thread's own flag only wakes it. An interrupter sets the field
//! and then the flag. Before it blocks, the thread clears the flag and then reads the field, so it
//! finds the one or is woken by the other. A wake-up with the field clear is stale: Java code has
//! taken that interrupt already.

use std::time::Duration;

use crate::monitor::WaitError;
use crate::sys::Deadline;
use crate::thread::Interrupted;
use crate::thread::context::Context;

/// A runtime's thread whose interrupt flag is a field, as `Thread.interrupted` is in recent JDKs.
///
/// Java code sets the field and then calls `interrupt0`, which is [`Thread::interrupt`] and, as in
/// HotSpot, [`Thread::unpark`]. It clears the field with no call. Wrap each blocking call in one of
/// the provided methods. They use the field only before and after that call, so its object may move
/// meanwhile.
///
/// ```
/// use std::time::Duration;
///
/// use jmm::raw::Context;
/// use jmm::runtime::{InterruptField, Mutator, World};
/// use jmm::{Interrupted, Volatile};
///
/// struct JavaThread {
///     cx: Context,
///     mutator: Mutator,
///     field: Volatile<bool>,
/// }
///
/// impl InterruptField for JavaThread {
///     fn context(&self) -> &Context { &self.cx }
///     fn is_field_set(&self) -> bool { self.field.load() }
///     fn take_field(&self) -> bool { self.field.swap(false) }
/// }
///
/// let mutator = World::new().attach().leave();
/// let mut thread = JavaThread { cx: Context::new(), mutator, field: Volatile::new(true) };
/// let slept = thread.sleep_with(Duration::MAX, |it, left| it.mutator.sleep(&it.cx, left));
/// assert_eq!((slept, thread.field.load()), (Err(Interrupted), false));
/// ```
///
/// [`Thread::interrupt`]: crate::thread::Thread::interrupt
/// [`Thread::unpark`]: crate::thread::Thread::unpark
#[doc(alias = "interrupt0")]
pub trait InterruptField {
    /// The thread's context.
    fn context(&self) -> &Context;

    /// A volatile read of the field.
    fn is_field_set(&self) -> bool;

    /// Clears the field, and returns what it was, as one volatile step.
    fn take_field(&self) -> bool;

    /// Makes the next blocking call see the field. That is all that a park needs: it leaves the
    /// field as it is, and may return for no reason, as Java allows.
    ///
    /// A task calls this before it awaits. After [`Interrupted`] it calls
    /// [`take_field`](Self::take_field), and if that is false there was no interrupt.
    fn before_blocking(&self) {
        self.context().interrupted();
        if self.is_field_set() {
            self.context().thread().interrupt();
        }
    }

    /// Runs `wait`, a wait on a monitor. It may return for no reason, as Java allows.
    ///
    /// # Errors
    /// If the thread does not hold the lock, or the field is set and the thread was not notified.
    /// The latter clears the field.
    fn wait_with<T, E: Into<WaitError>>(
        &mut self,
        wait: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<(), WaitError> {
        self.before_blocking();
        match wait(self).map_err(E::into) {
            // Waiting again could miss a notification that came while the thread was out of the set.
            Err(WaitError::Interrupted) if !self.take_field() => Ok(()),
            result => result.map(drop),
        }
    }

    /// Runs `block`, which is a sleep, a join or an interruptible enter. After a stale wake-up it
    /// runs it again, with what is left of `timeout`. A call with no timeout ignores that.
    ///
    /// # Errors
    /// If the field is set before `block` has its result. That clears the field.
    fn sleep_with<T>(
        &mut self,
        timeout: Duration,
        mut block: impl FnMut(&mut Self, Duration) -> Result<T, Interrupted>,
    ) -> Result<T, Interrupted> {
        let (deadline, mut left) = (Deadline::after(Some(timeout)), timeout);
        loop {
            self.before_blocking();
            match block(self, left) {
                Err(Interrupted) if !self.take_field() => {
                    left = deadline.remaining().unwrap_or(timeout);
                }
                result => return result,
            }
        }
    }
}
