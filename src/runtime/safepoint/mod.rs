//! Safepoints: stopping every thread that may touch the heap.

mod mutator;
mod protocol;
mod safe_region;

use std::sync::Arc;
use std::{fmt, ptr};

pub use mutator::Mutator;
use protocol::{Seat, Shared};
pub use safe_region::{SafeRegion, Stopped};

use crate::barrier;

/// The threads that share one heap, and can be stopped together. A clone is the same world.
///
/// An attached thread is a [`Mutator`], which may touch the heap and must poll, or is in a
/// [`SafeRegion`], where it must not and need not. While the world is stopped there is no running
/// mutator. All that mutators did happens-before the stop, which happens-before all they do next.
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
///     let mut collector = world.attach();
///     let _stopped = collector.stop_world();
///     done.store(true);
/// });
/// ```
#[derive(Clone)]
#[doc(alias = "safepoint")]
pub struct World(Arc<Shared>);

impl World {
    /// A world with no threads. It calls [`barrier::prepare_heavy`], which can take milliseconds.
    #[must_use]
    pub fn new() -> Self {
        barrier::prepare_heavy();
        Self(Arc::new(Shared::new()))
    }

    /// Adds a thread, which starts in a safe region, so this never waits for a stop to end.
    /// Dropping the region, or the mutator that it becomes, takes the thread out again.
    #[doc(alias = "AttachCurrentThread")]
    pub fn attach(&self) -> SafeRegion {
        SafeRegion(Seat::new(&self.0))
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

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").finish_non_exhaustive()
    }
}
