//! A thread that may touch the heap.

use std::fmt;

use super::data::Attached;
use super::protocol::Membership;
use super::{MemberHandle, SafeRegion, Stopped};
use crate::sys;

/// A thread or task that may touch the heap. A stop waits for it, so it must [`poll`](Self::poll)
/// often, and block only through its own calls, such as [`enter`](Self::enter), or in a
/// [`safe_region`](Self::safe_region).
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
#[repr(transparent)]
pub struct Mutator<T = ()>(pub(super) Attached<T>);

impl<T> Mutator<T> {
    /// The data that the thread was [attached with](super::World::attach_with).
    #[inline]
    #[must_use]
    pub fn data(&self) -> &T {
        // SAFETY: no stop or handshake reaches the data while this thread runs, and it stops running only in
        // calls that take `&mut self` or `self`.
        unsafe { &*self.0.data.shared() }
    }

    /// As [`data`](Self::data). A collector may change the data at any safepoint, so no borrow of
    /// it lasts across one:
    ///
    /// ```compile_fail,E0499
    /// let mut mutator = jmm::runtime::World::with_member_data().attach_with(vec![1]).leave();
    /// let roots = mutator.data_mut();
    /// mutator.poll();
    /// roots.push(2);
    /// ```
    #[inline]
    pub fn data_mut(&mut self) -> &mut T {
        // SAFETY: as in `data`.
        unsafe { &mut *self.0.data.exclusive() }
    }

    /// The handle by which other threads make handshakes with this one, or suspend it.
    #[must_use]
    pub fn handle(&self) -> MemberHandle<T> {
        self.0.handle()
    }

    /// A safepoint: blocks here while another thread stops the world, or this thread alone.
    /// One load and a branch.
    #[inline]
    #[track_caller]
    pub fn poll(&mut self) {
        crate::sys::note_caller();
        if self.is_stop_requested() {
            self.0.membership.pause();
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
        self.0.membership.is_wanted()
    }

    /// The byte that compiled code polls with a plain load, to call [`poll`](Self::poll) if it is not
    /// zero. It stays at this address until the thread detaches. Never write it.
    #[must_use]
    pub fn poll_address(&self) -> *const u8 {
        self.0.membership.poll_address()
    }

    /// Runs `body`, a blocking or native call that doesn't touch the heap, and lets the world stop
    /// meanwhile. Then it blocks while the world is stopped, even if `body` panicked.
    ///
    /// Where the system has a [heavy fence](crate::barrier::heavy), and no stop is under way, it
    /// runs no locked instruction and no barrier.
    #[inline]
    #[track_caller]
    pub fn safe_region<R>(&mut self, body: impl FnOnce() -> R) -> R {
        crate::sys::note_caller();
        let _region = Scope::enter(&self.0.membership);
        body()
    }

    /// Enters a safe region that lasts until it is left, across calls or awaits.
    #[inline]
    pub fn enter_safe_region(self) -> SafeRegion<T> {
        self.0.membership.stop_running();
        SafeRegion(self.0)
    }

    /// Runs `work` while every other thread is stopped. Requesters take turns in order, so others
    /// may stop the world before `work`, and again before this returns. A panic resumes the world.
    ///
    /// Inside `work`, as inside [`collect`](Self::collect)'s, a call that would block until this stop
    /// is over panics: another stop of the same world, or [`SafeRegion::leave`].
    #[track_caller]
    pub fn stop_world<R>(&mut self, work: impl FnOnce() -> R) -> R {
        crate::sys::note_caller();
        self.0.membership.world.refuse_own_stop();
        let _region = Scope::enter(&self.0.membership);
        Stopped::<T>::block(self.0.membership.request()).run(|_| work())
    }

    /// For a thread that has found the heap full: runs `work` in a stopped world, unless a
    /// collection is requested already. Then it waits for that one to end, and returns `None`.
    /// So any number of threads that find the heap full together cause one stop.
    ///
    /// After `None`, try to allocate again. Other threads may fill the heap before this returns, so
    /// only `work` can tell that a collection has not helped.
    ///
    /// ```
    /// let mut mutator = jmm::runtime::World::with_member_data().attach_with(vec![1, 2]).leave();
    /// let moved = mutator.collect(|stopped| stopped.members().flatten().for_each(|root| *root += 8));
    /// assert_eq!((moved, mutator.data()), (Some(()), &vec![9, 10]));
    /// ```
    #[track_caller]
    pub fn collect<R>(&mut self, work: impl FnOnce(&mut Stopped<'_, T>) -> R) -> Option<R> {
        crate::sys::note_caller();
        self.0.membership.world.refuse_own_stop();
        let Some(request) = self.0.membership.request_or_join_collection() else {
            self.0.membership.block_until_resumed();
            return None;
        };
        let _region = Scope::enter(&self.0.membership);
        Some(Stopped::block(request).run(work))
    }

    /// Blocks, as in a safe region, until the next collection has ended: a [`collect`](Self::collect)
    /// or a [`World::stop_to_collect`](super::World::stop_to_collect). It requests none.
    ///
    /// Ask your collector's thread for one and then call this, with no safepoint in between. The
    /// collection waits for this thread, so it can't be missed.
    #[doc(alias = "block_for_gc")]
    #[track_caller]
    pub fn wait_for_collection(&mut self) {
        crate::sys::note_caller();
        self.0.membership.begin_wait_for_collection();
        self.0.membership.block_until_resumed();
    }
}

/// A safe region that is left when dropped.
struct Scope<'a>(&'a Membership);

impl<'a> Scope<'a> {
    #[inline(always)]
    fn enter(membership: &'a Membership) -> Self {
        membership.stop_running();
        Self(membership)
    }
}

impl Drop for Scope<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if !sys::abandoned() && !self.0.start_running() {
            self.0.pause();
        }
    }
}

impl<T> fmt::Debug for Mutator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mutator").finish_non_exhaustive()
    }
}
