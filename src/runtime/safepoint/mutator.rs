//! A thread that may touch the heap.

use std::fmt;

use super::protocol::Seat;
use super::{SafeRegion, Stopped};
use crate::sys;

/// A thread or task that may touch the heap. A stop waits for it, so it must [`poll`](Self::poll)
/// often, and block only in a [`safe_region`](Self::safe_region).
///
/// Objects can move only in the calls that take `&mut self` or `self`. So a runtime that ties its
/// object references to a `&Mutator` has the compiler check that none is kept across a safepoint.
///
/// ```
/// use jmm::runtime::World;
///
/// let mut mutator = World::new().attach().leave();
/// mutator.poll();
/// mutator.safe_region(std::thread::yield_now);
/// assert_eq!(mutator.stop_world(|| "collected"), "collected");
/// ```
#[must_use = "dropping it detaches the thread"]
pub struct Mutator(pub(super) Seat);

impl Mutator {
    /// A safepoint: blocks here while another thread stops the world. One load and a branch.
    #[inline]
    pub fn poll(&mut self) {
        if self.is_stop_requested() {
            self.0.sit_out();
        }
    }

    /// The test in [`poll`](Self::poll), for a thread that must save its roots first, and for a
    /// task, which must not block:
    ///
    /// ```
    /// # async fn interpret(mut mutator: jmm::runtime::Mutator) {
    /// if mutator.is_stop_requested() {
    ///     mutator = mutator.enter_safe_region().leave_async().await;
    /// }
    /// # drop(mutator) }
    /// ```
    #[inline]
    #[must_use]
    pub fn is_stop_requested(&self) -> bool {
        self.0.is_stop_requested()
    }

    /// Runs `body`, a blocking or native call that doesn't touch the heap, and lets the world stop
    /// meanwhile. Then it blocks while the world is stopped, even if `body` panicked.
    ///
    /// Where the system has a [heavy fence](crate::barrier::heavy), and no stop is under way, it
    /// runs no locked instruction and no barrier.
    #[inline]
    pub fn safe_region<R>(&mut self, body: impl FnOnce() -> R) -> R {
        let _region = Scope::enter(&self.0);
        body()
    }

    /// Enters a safe region that lasts until it is left, across calls or awaits.
    #[inline]
    pub fn enter_safe_region(self) -> SafeRegion {
        self.0.stop_running();
        SafeRegion(self.0)
    }

    /// Runs `work` while every other thread is stopped. Requesters take turns in order, so others
    /// may stop the world before `work`, and again before this returns. A panic resumes the world.
    pub fn stop_world<R>(&mut self, work: impl FnOnce() -> R) -> R {
        let _region = Scope::enter(&self.0);
        let _stopped = Stopped::block(&self.0);
        work()
    }
}

/// A safe region that is left when dropped.
struct Scope<'a>(&'a Seat);

impl<'a> Scope<'a> {
    #[inline(always)]
    fn enter(seat: &'a Seat) -> Self {
        seat.stop_running();
        Self(seat)
    }
}

impl Drop for Scope<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if !sys::abandoned() && !self.0.start_running() {
            self.0.sit_out();
        }
    }
}

impl fmt::Debug for Mutator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mutator").finish_non_exhaustive()
    }
}
