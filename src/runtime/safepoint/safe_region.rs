//! A thread that no stop waits for, and the stop that it may make.

use std::fmt;

use super::Mutator;
use super::protocol::{Request, Seat};

/// An attached thread or task that does not touch the heap, so that no stop waits for it.
///
/// A task holds one across every await. It takes the place of the [`Mutator`], so a task that is
/// cancelled there has none left, and is detached.
///
/// ```
/// use jmm::runtime::World;
///
/// # #[tokio::main] async fn main() {
/// let mutator = World::new().attach().leave_async().await;
/// let region = mutator.enter_safe_region();
/// tokio::task::yield_now().await;
/// let mutator = region.leave_async().await;
/// assert!(!mutator.is_stop_requested());
/// # }
/// ```
#[must_use = "dropping it detaches the thread"]
pub struct SafeRegion(pub(super) Seat);

impl SafeRegion {
    /// Blocks while the world is stopped, and returns the right to touch the heap.
    #[inline]
    pub fn leave(self) -> Mutator {
        if !self.0.start_running() {
            self.0.sit_out();
        }
        Mutator(self.0)
    }

    /// [`leave`](Self::leave) for a task. The future is `Send`. Once woken it must be polled or
    /// dropped, since the next stop waits for it.
    pub async fn leave_async(self) -> Mutator {
        if !self.0.start_running() {
            self.0.sit_out_async().await;
        }
        Mutator(self.0)
    }

    /// Blocks until it is this requester's turn and every mutator has stopped, those of the calling
    /// OS thread too. A thread that is a mutator calls [`Mutator::stop_world`].
    pub fn stop_world(&mut self) -> Stopped<'_> {
        Stopped::block(&self.0)
    }

    /// [`stop_world`](Self::stop_world) for a task. The future is `Send`, and dropping it
    /// withdraws the request.
    pub async fn stop_world_async(&mut self) -> Stopped<'_> {
        let stopped = Stopped::request(&self.0);
        self.0.all_stopped(stopped.1).await;
        stopped
    }
}

/// Keeps the world stopped until it is dropped. Its holder alone may touch the heap.
///
/// ```
/// let world = jmm::runtime::World::new();
/// let mut collector = world.attach();
/// let stopped = collector.stop_world();
/// let newcomer = world.attach();
/// drop(stopped);
/// let _mutator = newcomer.leave();
/// ```
#[must_use = "the world resumes when this is dropped"]
pub struct Stopped<'a>(&'a Seat, Request);

impl<'a> Stopped<'a> {
    /// The world has not stopped yet, but dropping the result withdraws the request.
    fn request(seat: &'a Seat) -> Self {
        Self(seat, seat.request())
    }

    pub(super) fn block(seat: &'a Seat) -> Self {
        let stopped = Self::request(seat);
        seat.block_until_all_stop(stopped.1);
        stopped
    }
}

impl Drop for Stopped<'_> {
    fn drop(&mut self) {
        self.0.withdraw(self.1);
    }
}

impl fmt::Debug for SafeRegion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SafeRegion").finish_non_exhaustive()
    }
}

impl fmt::Debug for Stopped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stopped").finish_non_exhaustive()
    }
}
