//! A stopped world.

use std::error::Error;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::data::Data;
use super::protocol::{MemberInfo, Request};
use crate::sys::Deadline;

/// Keeps the world stopped until it is dropped. Its holder alone may touch the heap.
///
/// One from [`World::stop`](super::World::stop) borrows nothing, so another thread can resume the
/// world. If it is forgotten, the world stays stopped. A second stop waits for it, so a thread that
/// holds one must not ask for another. A task must not keep one across an await: see
/// [`SharedMutator::run`](super::SharedMutator::run).
///
/// ```
/// use jmm::runtime::World;
///
/// let world = World::<Vec<u32>>::with_member_data();
/// let _threads = [world.attach_with(vec![1, 2]), world.attach_with(vec![3])];
/// let mut stopped = world.stop();
/// assert_eq!(stopped.members().map(|roots| roots.len()).sum::<usize>(), 3);
/// std::thread::spawn(move || drop(stopped));
/// ```
#[must_use = "the world resumes when this is dropped"]
pub struct Stopped<'a, T = ()> {
    pub(super) request: Request,
    /// Keeps what `members` has lent alive, since a thread in a safe region may detach at any time.
    lent: Vec<Arc<Data<T>>>,
    /// An attached requester must stay in its safe region.
    requester: PhantomData<&'a ()>,
}

impl<T> Stopped<'_, T> {
    /// For a request that has stopped all.
    pub(super) fn new(request: Request) -> Self {
        Self { request, lent: Vec::new(), requester: PhantomData }
    }

    pub(super) fn block(request: Request) -> Self {
        request.block_until_all_stop(Deadline::NEVER).expect("it has no timeout");
        Self::new(request)
    }

    /// Runs `work`, and ends the stop.
    pub(super) fn run<R>(mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.request.stay_on_this_thread();
        work(&mut self)
    }
}

impl<T: Send + 'static> Stopped<'_, T> {
    /// The data of every thread that is attached now, oldest first, the requester's included.
    pub fn members(&mut self) -> impl ExactSizeIterator<Item = &mut T> {
        let members = self.request.members().into_iter();
        self.lent = members.map(|data| data.downcast().expect("a world has one type")).collect();
        // SAFETY: only a running mutator, a handshake or the one `Stopped` reaches the data, and there is
        // neither of the others until this is dropped.
        // Each member is listed once, and `&mut self` excludes another list.
        self.lent.iter().map(|data| unsafe { &mut *data.exclusive() })
    }
}

/// Dropping `request` resumes the world. This only makes the requester's borrow last until then,
/// so that it can't wait for its own stop:
///
/// ```compile_fail,E0505
/// let mut region = jmm::runtime::World::new().attach();
/// let _stopped = region.stop_world();
/// let _mutator = region.leave();
/// ```
impl<T> Drop for Stopped<'_, T> {
    fn drop(&mut self) {}
}

impl<T> fmt::Debug for Stopped<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stopped").finish_non_exhaustive()
    }
}

/// The world did not stop in time, and runs on. See [`World::stop_timeout`](super::World::stop_timeout).
///
/// ```
/// let world = jmm::runtime::World::new();
/// let never_polls = world.attach().leave();
/// let error = world.stop_timeout(std::time::Duration::from_millis(1)).unwrap_err();
/// assert_eq!(error.late_members(), [never_polls.handle().info()]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StopTimeout {
    pub(super) late: Vec<MemberInfo>,
}

impl StopTimeout {
    /// The members that never came, oldest first. There are none if the time went on an earlier stop, or on
    /// a handshake.
    #[must_use]
    pub fn late_members(&self) -> &[MemberInfo] {
        &self.late
    }
}

impl fmt::Display for StopTimeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the world did not stop in time: ")?;
        let Some((first, others)) = self.late.split_first() else {
            return f.write_str("an earlier stop or a handshake was under way");
        };
        write!(f, "no safepoint was reached by {first}")?;
        for member in others {
            write!(f, "; {member}")?;
        }
        Ok(())
    }
}

impl Error for StopTimeout {}
