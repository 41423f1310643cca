//! The second step of a contended enter.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{self, Poll};
use std::time::Duration;

use super::Ticket;
use crate::monitor::Header;
use crate::sys::Deadline;
use crate::thread::Interrupted;
use crate::thread::context::Context;

/// A place in a monitor's entry queue. Block on it, await it, or cancel it.
///
/// It does not borrow the header, so the object may move meanwhile, and a runtime can block inside
/// its own safepoint region. Once woken, a ticket must be used or dropped, since those behind it
/// wait their turn. Dropping it passes the turn on. If the object dies first, the ticket is still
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

    /// Blocks until the lock is held. Interrupts are ignored, and the flag is left as it is.
    pub fn block(mut self) {
        self.0.block(Deadline::NEVER);
    }

    /// As [`block`](Self::block), but gives up after `timeout`. Returns whether the lock is held.
    #[must_use = "the lock may not be held"]
    pub fn block_timeout(self, timeout: Duration) -> bool {
        self.block_unless(Some(timeout), || false)
    }

    /// As [`block_timeout`](Self::block_timeout), but an interrupt gives up too.
    ///
    /// # Errors
    /// If the thread is interrupted, or was already, and the lock is not free.
    #[doc(alias = "lockInterruptibly")]
    pub fn block_interruptibly(self, timeout: Option<Duration>) -> Result<bool, Interrupted> {
        let thread = self.0.thread.clone();
        let entered = self.block_unless(timeout, || thread.is_interrupted());
        if !entered && thread.take_interrupt() { Err(Interrupted) } else { Ok(entered) }
    }

    fn block_unless(mut self, timeout: Option<Duration>, stop: impl Fn() -> bool) -> bool {
        self.0.thread.clone().signal().block_on(Deadline::after(timeout), |timed_out| {
            if timed_out || stop() {
                Some(self.0.enter_or_leave())
            } else {
                self.0.try_enter_spinning(false).then_some(true)
            }
        })
    }

    /// Awaits the lock until `timer` completes. The output is whether the lock is held.
    /// For no limit, await the ticket itself.
    pub async fn until(mut self, timer: impl Future) -> bool {
        let thread = self.0.thread.clone();
        let check = |timed_out: bool| {
            if timed_out {
                Some(self.0.enter_or_leave())
            } else {
                self.0.try_enter(false).then_some(true)
            }
        };
        thread.signal().await_on(timer, check).await
    }

    /// Blocks until it is this ticket's turn, without taking the lock. Follow it with
    /// [`try_enter`](Self::try_enter). A runtime leaves its safepoint region between the two, so
    /// that it never stops there with a lock that it has just taken.
    pub fn block_until_ready(&mut self) {
        self.0.block_until_successor(Deadline::NEVER);
    }

    /// Takes the lock if it is free.
    ///
    /// # Errors
    /// Returns the ticket, with its place kept, if another thread holds the lock.
    pub fn try_enter(mut self) -> Result<(), Self> {
        if self.0.try_enter(false) { Ok(()) } else { Err(self) }
    }

    /// Leaves the queue, as dropping does, and deflates `header` if that leaves it idle.
    pub fn cancel(self, header: &Header) {
        drop(self);
        header.cell.deflate_if_idle();
    }
}

/// Ready when the lock is held. It needs no particular executor.
///
/// # Panics
/// If the ticket is used again after that.
impl Future for EnterTicket<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<()> {
        self.0.poll(task)
    }
}

impl fmt::Debug for EnterTicket<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EnterTicket").field(&self.0.thread).finish()
    }
}
