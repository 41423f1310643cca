//! The second step of a wait.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{self, Poll};
use std::time::Duration;

use super::Ticket;
use crate::monitor::fat::Presence;
use crate::monitor::{Header, WaitOutcome};
use crate::sys::Deadline;
use crate::thread::Interrupted;
use crate::thread::context::Context;

/// A place in a monitor's wait set. Block on it, await it, or cancel it.
///
/// Every way of finishing it takes the lock again at its old depth, also when the result is an
/// error. Dropping it does not: the lock stays released, a notification that it was given goes to
/// another waiter, and the interrupt flag stays as it is. In all else it is like an
/// [`EnterTicket`](crate::raw::EnterTicket).
///
/// ```
/// use jmm::raw::{Context, Header};
///
/// let (header, mut waiter, notifier) = (Header::new(), Context::new(), Context::new());
/// header.enter(&waiter);
/// let ticket = header.begin_wait(&mut waiter)?;
///
/// header.enter(&notifier);
/// header.notify(&notifier)?;
/// header.exit(&notifier)?;
///
/// assert!(!ticket.block(None)?.timed_out());
/// header.exit(&waiter)?;
/// # Ok::<(), jmm::raw::WaitError>(())
/// ```
#[must_use = "the lock stays released until the ticket is blocked on or awaited"]
pub struct WaitTicket<'cx> {
    ticket: Ticket<'cx>,
    /// That of the first [`block_until_ready`](Self::block_until_ready). Boxed, since
    /// [`try_enter`](Self::try_enter) passes the ticket by value.
    deadline: Option<Box<Deadline>>,
    cx: PhantomData<&'cx mut Context>,
}

impl<'cx> WaitTicket<'cx> {
    pub(in crate::monitor) fn new(ticket: Ticket<'cx>) -> Self {
        Self { ticket, deadline: None, cx: PhantomData }
    }

    pub(in crate::monitor) fn into_inner(self) -> Ticket<'cx> {
        self.ticket
    }

    /// Blocks until the thread is notified or interrupted, or the timeout has passed, and then
    /// until it has the lock again.
    ///
    /// # Errors
    /// If the thread was interrupted and not notified.
    pub fn block(mut self, timeout: Option<Duration>) -> Result<WaitOutcome, Interrupted> {
        WaitOutcome::of(self.ticket.block(Deadline::after(timeout)))
    }

    /// [`block`](Self::block) for a task, with `timer` as the timeout. For none, await the ticket
    /// itself. Wrapping the ticket in an executor's timeout would drop it, and leave the lock released.
    ///
    /// # Errors
    /// If the thread was interrupted and not notified.
    pub async fn until(mut self, timer: impl Future) -> Result<WaitOutcome, Interrupted> {
        WaitOutcome::of(self.ticket.until(Some(timer)).await)
    }

    /// As [`block`](Self::block), but returns when the ticket could take the lock, without it.
    /// Follow it with [`try_enter`](Self::try_enter). Only the first call's `timeout` counts.
    pub fn block_until_ready(&mut self, timeout: Option<Duration>) {
        let deadline = **self.deadline.get_or_insert_with(|| Box::new(Deadline::after(timeout)));
        self.ticket.block_until_ready(deadline);
    }

    /// Takes the lock if the wait is over and the lock is free, and returns what `block` would.
    ///
    /// # Errors
    /// Otherwise returns the ticket, with its place kept.
    pub fn try_enter(mut self) -> Result<Result<WaitOutcome, Interrupted>, Self> {
        if self.ticket.try_enter(Presence::Poller, false) {
            Ok(WaitOutcome::of(self.ticket.result()))
        } else {
            Err(self)
        }
    }

    /// Stops waiting, as dropping does, and deflates `header` if that leaves it idle.
    pub fn cancel(self, header: &Header) {
        self.ticket.cancel(&header.cell);
    }
}

/// Ready when the wait is over and the lock is held again. It needs no particular executor.
///
/// # Panics
/// If the ticket is used again after that.
impl Future for WaitTicket<'_> {
    type Output = Result<WaitOutcome, Interrupted>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        self.ticket.poll(task).map(WaitOutcome::of)
    }
}

impl fmt::Debug for WaitTicket<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("WaitTicket").field(&self.ticket.thread).finish()
    }
}
