//! The lock of an object that a collector may move.

use super::Header;
use super::generic::{Lock, Sealed};
use super::site::Site;
use super::ticket::Ticket;

/// A pointer to a [`Header`] that a collector may move, as a [`Lock`].
///
/// A [`Mutator`](crate::runtime::Mutator) or a [`SharedContext`](crate::runtime::SharedContext) uses the
/// header only before the call first blocks. Keep the object in a root, and read its address from there
/// afterwards.
///
/// ```
/// use jmm::raw::{Context, Header, Movable};
///
/// let mut mutator = jmm::runtime::World::with_member_data().attach_with(Header::new()).leave();
/// let mut cx = Context::new();
/// let lock = unsafe { Movable::new(mutator.data()) };
/// assert_eq!(mutator.enter_interruptibly(&mut cx, lock, None), Ok(true));
/// assert_eq!(mutator.data().exit(&cx), Ok(()));
/// ```
#[derive(Debug)]
pub struct Movable(*const Header);

// SAFETY: it stands for a `&Header`.
unsafe impl Send for Movable {}
// SAFETY: as above.
unsafe impl Sync for Movable {}

impl Movable {
    /// # Safety
    /// In each call that is given the result, `header` must be valid as a `&Header` until the call
    /// reaches a safepoint or returns. For a future, that is during its first poll.
    #[inline]
    #[must_use]
    pub unsafe fn new(header: *const Header) -> Self {
        Self(header)
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: the promise made to `new`. No call keeps the result once it has its ticket.
        unsafe { &*self.0 }
    }
}

impl Lock for Movable {}

impl Sealed for Movable {
    #[inline(always)]
    fn site(&self) -> &dyn Site {
        self.header().site()
    }

    fn cancel(&self, ticket: Ticket<'_>) {
        self.header().cancel(ticket);
    }
}
