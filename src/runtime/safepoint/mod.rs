//! Safepoints: stopping every thread that may touch the heap.

mod blocking;
mod data;
mod handle;
mod mutator;
mod protocol;
mod safe_region;
mod shared;
mod stopped;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use data::Attached;
pub use handle::{MemberHandle, Suspended};
pub use mutator::Mutator;
pub use protocol::MemberInfo;
pub(super) use protocol::fork::{Survivor, detach_all_but};
use protocol::{Purpose, Request, Shared, Target};
pub(super) use protocol::{Stalls, stalls};
pub use safe_region::SafeRegion;
pub use shared::SharedMutator;
pub use stopped::{StopTimeout, Stopped};

use crate::barrier;
use crate::sys::Deadline;

/// The threads that share one heap, and can be stopped together. A clone is the same world.
///
/// An attached thread is a [`Mutator`], which may touch the heap and must poll, or is in a
/// [`SafeRegion`], where it must not and need not. While the world is stopped there is no running
/// mutator. All that mutators did happens-before the stop, which happens-before all they do next.
///
/// Each thread can carry a `T` of the runtime's own, such as its roots. It is the thread's while
/// that runs, and the collector's during a stop, with no lock. See [`Stopped::members`].
/// A [`MemberHandle`] stops one thread alone.
///
/// ```
/// use jmm::Volatile;
/// use jmm::runtime::World;
///
/// let (world, done) = (World::new(), Volatile::new(false));
/// std::thread::scope(|scope| {
///     scope.spawn(|| {
///         let mut mutator = world.attach().leave();
///         while !done.load() {
///             mutator.poll();
///         }
///     });
///     let _stopped = world.stop();
///     done.store(true);
/// });
/// ```
#[doc(alias = "safepoint")]
pub struct World<T = ()>(Arc<Shared>, PhantomData<fn(T) -> T>);

impl World {
    /// A world with no threads. It calls [`barrier::prepare_heavy`], which can take milliseconds.
    #[must_use]
    pub fn new() -> Self {
        Self::with_member_data()
    }

    /// Adds a thread, which starts in a safe region, so this never waits for a stop to end.
    /// Dropping the region, or the mutator that it becomes, takes the thread out again.
    #[doc(alias = "AttachCurrentThread")]
    pub fn attach(&self) -> SafeRegion {
        self.attach_with(())
    }
}

impl<T: Send + 'static> World<T> {
    /// As [`new`](World::new), for threads that each carry a `T`.
    #[must_use]
    pub fn with_member_data() -> Self {
        barrier::prepare_heavy();
        Self(Shared::new(), PhantomData)
    }

    /// As [`attach`](World::attach), with the thread's data. That is dropped when the thread
    /// detaches or, if a stop has it on loan then, when the stop is done with it.
    pub fn attach_with(&self, data: T) -> SafeRegion<T> {
        SafeRegion(Attached::new(&self.0, data))
    }

    /// Makes a [handshake](MemberHandle::handshake) with each of the [`members`](Self::members) in turn, so
    /// at most one is stopped at a time. It leaves out those that detach before their turn.
    ///
    /// # Panics
    /// As a handshake does.
    #[doc(alias = "getAllStackTraces")]
    #[track_caller]
    pub fn handshake_each(&self, mut work: impl FnMut(&MemberHandle<T>, &mut T)) {
        for member in self.members() {
            member.handshake(|data| work(&member, data));
        }
    }
}

impl<T> World<T> {
    /// Blocks until earlier stops are over and every mutator has stopped. The caller need not be
    /// attached, and must not be running as a mutator, or it waits for itself.
    ///
    /// The result is `Send + 'static`, so any thread can resume the world.
    ///
    /// # Panics
    /// Inside this world's [`Mutator::stop_world`], [`Mutator::collect`] or a handshake.
    #[track_caller]
    pub fn stop(&self) -> Stopped<'static, T> {
        crate::sys::note_caller();
        Stopped::block(Request::from_outside(&self.0, Purpose::Other))
    }

    /// As [`stop`](Self::stop), but withdraws the request if the world has not stopped after `timeout`.
    ///
    /// # Errors
    /// Lists the members that had not reached a safepoint by then.
    #[doc(alias = "SafepointTimeout")]
    #[track_caller]
    pub fn stop_timeout(&self, timeout: Duration) -> Result<Stopped<'static, T>, StopTimeout> {
        crate::sys::note_caller();
        let deadline = Deadline::after(Some(timeout));
        let request = Request::from_outside(&self.0, Purpose::Other);
        request.block_until_all_stop(deadline).map_err(|late| StopTimeout { late })?;
        Ok(Stopped::new(request))
    }

    /// As [`stop`](Self::stop), for a collection. Its end releases the threads that wait in
    /// [`Mutator::wait_for_collection`] and [`Mutator::collect`].
    #[track_caller]
    pub fn stop_to_collect(&self) -> Stopped<'static, T> {
        crate::sys::note_caller();
        Stopped::block(Request::from_outside(&self.0, Purpose::Collection))
    }

    /// A handle to each thread that is attached now, oldest first.
    #[must_use]
    pub fn members(&self) -> Vec<MemberHandle<T>> {
        Target::all(&self.0).into_iter().map(MemberHandle::new).collect()
    }

    /// As [`Mutator::poll_address`], but one byte for all threads, which stays while the world or any of
    /// them exists. It is also set while a handshake waits for any other thread.
    #[must_use]
    pub fn poll_address(&self) -> *const u8 {
        self.0.wants_any.address()
    }
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for World<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0), PhantomData)
    }
}

impl<T> fmt::Debug for World<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").finish_non_exhaustive()
    }
}
