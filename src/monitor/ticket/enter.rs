//! The second step of a contended enter.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{self, Poll};
use std::time::Duration;

use super::Ticket;
use crate::monitor::Header;
use crate::monitor::fat::Presence;
use crate::sys::Deadline;
use crate::thread::Interrupted;
use crate::thread::context::Context;

/// A place in a monitor's entry queue. Block on it, await it, or cancel it.
///
/// It does not borrow the header, so the object may move meanwhile, and a runtime can block inside
/// its own safepoint region. Its holder may be stopped for any time between two calls, and no
/// blocked thread waits for it. A task that has polled it and is woken must poll it again or drop
/// it, since the tasks behind it wait their turn. If the object dies first, the ticket is still
/// served, and holds nothing.
///
/// ```
/// use jmm::raw::{Context, Header};
///
/// let (header, owner, mut cx) = (Header::new(), Context::new(), Context::new());
/// header.enter(&owner);
/// let ticket = header.begin_enter(&mut cx).expect("the lock is held");
/// let moved = Box::new(header);
/// moved.exit(&owner)?;
/// ticket.block();
/// assert!(moved.is_held_by(&cx));
/// # Ok::<(), jmm::raw::NotOwner>(())
/// ```
///
/// Its thread can do nothing else meanwhile:
///
/// ```compile_fail,E0502
/// # use jmm::raw::{Context, Header};
/// let (header, mut cx) = (Header::new(), Context::new());
/// let ticket = header.begin_enter(&mut cx);
/// header.enter(&cx);
/// drop(ticket);
/// ```
#[must_use = "the lock is not held until the ticket is blocked on or awaited"]
pub struct EnterTicket<'cx>(Ticket<'cx>, PhantomData<&'cx mut Context>);

impl<'cx> EnterTicket<'cx> {
    pub(in crate::monitor) fn new(ticket: Ticket<'cx>) -> Self {
        Self(ticket, PhantomData)
    }

    pub(in crate::monitor) fn into_inner(self) -> Ticket<'cx> {
        self.0
    }

    /// Blocks until the lock is held. Interrupts are ignored, and the flag is left as it is.
    pub fn block(mut self) {
        _ = self.0.block(Deadline::NEVER);
    }

    /// As [`block`](Self::block), but gives up after `timeout`. Returns whether the lock is held.
    #[must_use = "the lock may not be held"]
    pub fn block_timeout(mut self, timeout: Duration) -> bool {
        self.0.block(Deadline::after(Some(timeout))) == Ok(true)
    }

    /// As [`block_timeout`](Self::block_timeout), but an interrupt gives up too.
    ///
    /// # Errors
    /// If the thread is interrupted, or was already, and the lock is not free.
    #[doc(alias = "lockInterruptibly")]
    pub fn block_interruptibly(self, timeout: Option<Duration>) -> Result<bool, Interrupted> {
        self.0.interruptible().block(Deadline::after(timeout))
    }

    /// Awaits the lock until `timer` completes. The output is whether the lock is held.
    /// For no limit, await the ticket itself.
    pub async fn until(mut self, timer: impl Future) -> bool {
        self.0.until(Some(timer)).await == Ok(true)
    }

    /// As [`until`](Self::until), but an interrupt gives up too. For no time limit, pass
    /// [`std::future::pending`].
    ///
    /// # Errors
    /// If the thread is interrupted, or was already, and the lock is not free.
    #[doc(alias = "lockInterruptibly")]
    pub async fn until_interruptibly(self, timer: impl Future) -> Result<bool, Interrupted> {
        self.0.interruptible().until(Some(timer)).await
    }

    /// Blocks until this ticket could take the lock, and does not take it. Follow it with
    /// [`try_enter`](Self::try_enter). A runtime leaves its safepoint region between the two, so
    /// that it never stops there with a lock that it has just taken.
    pub fn block_until_ready(&mut self) {
        self.0.block_until_ready(Deadline::NEVER);
    }

    /// Takes the lock if it is free.
    ///
    /// # Errors
    /// Returns the ticket, with its place kept, if another thread holds the lock.
    pub fn try_enter(mut self) -> Result<(), Self> {
        if self.0.try_enter(Presence::Poller, false) { Ok(()) } else { Err(self) }
    }

    /// Leaves the queue, as dropping does, and deflates `header` if that leaves it idle.
    pub fn cancel(self, header: &Header) {
        self.0.cancel(&header.cell);
    }
}

/// Ready when the lock is held. It needs no particular executor.
///
/// # Panics
/// If the ticket is used again after that.
impl Future for EnterTicket<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<()> {
        self.0.poll(task).map(drop)
    }
}

impl fmt::Debug for EnterTicket<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EnterTicket").field(&self.0.thread).finish()
    }
}
