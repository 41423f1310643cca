//! A thread that no stop waits for.

use std::fmt;

use super::data::Attached;
use super::{MemberHandle, Mutator, Stopped};

/// An attached thread or task that does not touch the heap, so that no stop waits for it.
///
/// A task holds one across every await. It takes the place of the [`Mutator`], so a task that is
/// cancelled there has none left, and is detached. A [`SharedMutator`](super::SharedMutator) does this
/// at each await by itself.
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
pub struct SafeRegion<T = ()>(pub(super) Attached<T>);

impl<T> SafeRegion<T> {
    /// The handle by which other threads make handshakes with this one, or suspend it.
    #[must_use]
    pub fn handle(&self) -> MemberHandle<T> {
        self.0.handle()
    }

    /// Blocks while the world or this thread is stopped, and returns the right to touch the heap.
    ///
    /// # Panics
    /// Inside this world's [`Mutator::stop_world`] or [`Mutator::collect`], or a handshake that it would
    /// wait for.
    #[inline]
    #[track_caller]
    pub fn leave(mut self) -> Mutator<T> {
        crate::sys::note_caller();
        self.0.membership.note_os_thread();
        if !self.0.membership.start_running() {
            self.0.membership.world.refuse_own_stop();
            self.0.membership.pause();
        }
        Mutator(self.0)
    }

    /// [`leave`](Self::leave) for a task. The future is `Send`. Once woken it must be polled or
    /// dropped, since the next stop waits for it.
    #[track_caller]
    pub fn leave_async(self) -> impl Future<Output = Mutator<T>> {
        crate::sys::traced("leave_async", async move {
            self.0.membership.start_running_async(None).await;
            Mutator(self.0)
        })
    }

    /// Blocks until it is this requester's turn and every mutator has stopped, those of the calling
    /// OS thread too. A thread that is a mutator calls [`Mutator::stop_world`].
    ///
    /// # Panics
    /// As [`leave`](Self::leave).
    #[track_caller]
    pub fn stop_world(&mut self) -> Stopped<'_, T> {
        crate::sys::note_caller();
        self.0.membership.world.refuse_own_stop();
        Stopped::block(self.0.membership.request())
    }

    /// [`stop_world`](Self::stop_world) for a task, which runs `work` in the stopped world. The future
    /// is `Send` if `work` is, and dropping it withdraws the request.
    ///
    /// A cancelled [`SharedMutator`](super::SharedMutator) blocks its executor's thread during a stop.
    /// So the stop can't last across an await:
    ///
    /// ```compile_fail
    /// # async fn task(mut region: jmm::runtime::SafeRegion) {
    /// let stopped = region.stop_world_async(|stopped| stopped).await;
    /// # }
    /// ```
    #[track_caller]
    pub fn stop_world_async<R>(
        &mut self,
        work: impl FnOnce(&mut Stopped<'_, T>) -> R,
    ) -> impl Future<Output = R> {
        crate::sys::traced("stop_world_async", async move {
            let request = self.0.membership.request();
            request.all_stopped().await;
            Stopped::new(request).run(work)
        })
    }
}

impl<T> fmt::Debug for SafeRegion<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SafeRegion").finish_non_exhaustive()
    }
}
