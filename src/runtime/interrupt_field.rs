//! An interrupt flag that is a field of the runtime's own, for a context that has not been told of it.
//!
//! The field is the truth, and the thread's own flag only wakes it. An interrupter sets the field
//! and then the flag. Before it blocks, the thread clears the flag and then reads the field, so it
//! finds the one or is woken by the other. A wake-up with the field clear is stale: Java code has
//! taken that interrupt already.

#![allow(deprecated, clippy::missing_errors_doc)]

use std::pin::pin;
use std::time::Duration;

use super::SharedContext;
use crate::monitor::{Lock, WaitError};
use crate::sys::Deadline;
use crate::thread::context::Context;
use crate::thread::{Interrupted, Thread};

/// Sets the thread's own flag to what the field is.
fn copy_field(thread: &Thread, is_field_set: impl FnOnce() -> bool) {
    thread.take_interrupt();
    if is_field_set() {
        thread.interrupt();
    }
}

/// Waiting again after a stale wake-up could miss a notification that came while the thread was out of
/// the wait set. So the wait returns.
fn settle_wait<T>(
    result: Result<T, WaitError>,
    take_field: impl FnOnce() -> bool,
) -> Result<(), WaitError> {
    match result {
        Err(WaitError::Interrupted) if !take_field() => Ok(()),
        result => result.map(drop),
    }
}

/// A thread whose interrupt flag is a field. Wrap each blocking call in one of the provided methods.
#[deprecated = "call `Context::set_interrupt_field` once, and then make the plain calls"]
pub trait InterruptField {
    /// The thread's context.
    fn context(&self) -> &Context;

    /// A volatile read of the field.
    fn is_field_set(&self) -> bool;

    /// Clears the field, and returns what it was, as one volatile step.
    fn take_field(&self) -> bool;

    /// Makes the next blocking call see the field. That is all that a park needs: it leaves the
    /// field as it is, and may return for no reason, as Java allows.
    fn before_blocking(&self) {
        copy_field(self.context().thread(), || self.is_field_set());
    }

    /// Runs `wait`, a wait on a monitor. It may return for no reason, as Java allows.
    fn wait_with<T, E: Into<WaitError>>(
        &mut self,
        wait: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<(), WaitError> {
        self.before_blocking();
        settle_wait(wait(self).map_err(E::into), || self.take_field())
    }

    /// Runs `block`, which is a sleep, a join or an interruptible enter. After a stale wake-up it
    /// runs it again, with what is left of `timeout`. A call with no timeout ignores that.
    fn sleep_with<T>(
        &mut self,
        timeout: Duration,
        mut block: impl FnMut(&mut Self, Duration) -> Result<T, Interrupted>,
    ) -> Result<T, Interrupted> {
        let deadline = Deadline::after(Some(timeout));
        let mut left = timeout;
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

/// [`InterruptField`] for a task. Each call is the [`SharedContext`]'s, with the field as the flag.
#[deprecated = "call `Context::set_interrupt_field` once, and then make the plain calls"]
#[allow(async_fn_in_trait, reason = "callers know the type, and so whether a future is `Send`")]
pub trait AsyncInterruptField {
    /// The thread's context.
    fn context(&self) -> &SharedContext;

    /// A volatile read of the field.
    fn is_field_set(&self) -> bool;

    /// Clears the field, and returns what it was, as one volatile step.
    fn take_field(&self) -> bool;

    /// `Object.wait`. It may return for no reason, as Java allows.
    async fn wait(&self, lock: impl Lock, timer: Option<impl Future>) -> Result<(), WaitError> {
        settle_wait(prepared(self).wait(lock, timer).await, || self.take_field())
    }

    /// `Thread.sleep`.
    async fn sleep(&self, timer: impl Future) -> Result<(), Interrupted> {
        let mut timer = pin!(timer);
        let mut has_fired = false;
        while !has_fired {
            let timer = async {
                timer.as_mut().await;
                has_fired = true;
            };
            if prepared(self).sleep(timer).await.is_err() && self.take_field() {
                return Err(Interrupted);
            }
        }
        Ok(())
    }

    /// `Unsafe.park`. It leaves the field as it is, and may return for no reason, as Java allows.
    async fn park(&self, timer: Option<impl Future>) {
        prepared(self).park(timer).await;
    }

    /// Awaits `future`, such as a read from a channel, and stays runnable meanwhile.
    async fn interruptible<F: Future>(&self, future: F) -> Result<F::Output, Interrupted> {
        let mut future = pin!(future);
        loop {
            match prepared(self).interruptible(future.as_mut()).await {
                Err(Interrupted) if !self.take_field() => {}
                result => return result,
            }
        }
    }
}

/// The context, with its flag set to the field. The loan refuses an overlap before that is changed.
fn prepared(thread: &(impl AsyncInterruptField + ?Sized)) -> &SharedContext {
    drop(thread.context().lend());
    copy_field(thread.context().thread(), || thread.is_field_set());
    thread.context()
}
