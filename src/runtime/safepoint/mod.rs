//! Safepoints: stopping every thread that may touch the heap.

mod blocking;
mod data;
mod mutator;
mod protocol;
mod safe_region;
mod shared;
mod stopped;

use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, ptr};

use data::Attached;
pub use mutator::Mutator;
pub(super) use protocol::fork::{Survivor, detach_all_but};
use protocol::{Purpose, Request, Shared};
pub use safe_region::SafeRegion;
pub use shared::SharedMutator;
pub use stopped::Stopped;

use crate::barrier;

/// The threads that share one heap, and can be stopped together. A clone is the same world.
///
/// An attached thread is a [`Mutator`], which may touch the heap and must poll, or is in a
/// [`SafeRegion`], where it must not and need not. While the world is stopped there is no running
/// mutator. All that mutators did happens-before the stop, which happens-before all they do next.
///
/// Each thread can carry a `T` of the runtime's own, such as its roots. It is the thread's while
/// that runs, and the collector's during a stop, with no lock. See [`Stopped::members`].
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
}

impl<T> World<T> {
    /// Blocks until earlier stops are over and every mutator has stopped. The caller need not be
    /// attached, and must not be running as a mutator, or it waits for itself.
    ///
    /// The result is `Send + 'static`, so any thread can resume the world.
    ///
    /// # Panics
    /// Inside this world's [`Mutator::stop_world`] or [`Mutator::collect`].
    #[track_caller]
    pub fn stop(&self) -> Stopped<'static, T> {
        crate::sys::note_caller();
        Stopped::block(Request::from_outside(&self.0, Purpose::Other))
    }

    /// As [`stop`](Self::stop), for a collection. Its end releases the threads that wait in
    /// [`Mutator::wait_for_collection`] and [`Mutator::collect`].
    #[track_caller]
    pub fn stop_to_collect(&self) -> Stopped<'static, T> {
        crate::sys::note_caller();
        Stopped::block(Request::from_outside(&self.0, Purpose::Collection))
    }

    /// The byte that compiled code polls with a plain load, to call [`Mutator::poll`] if it is not
    /// zero. It stays at this address while the world or any of its threads exists. Never write it.
    #[must_use]
    pub fn poll_address(&self) -> *const u8 {
        ptr::from_ref(&*self.0.requested).cast()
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
