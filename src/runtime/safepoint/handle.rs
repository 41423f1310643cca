//! Stopping one member of a world, while the others run on.

use std::fmt;
use std::marker::PhantomData;

use super::MemberInfo;
use super::data::Data;
use super::protocol::{AnyData, Hold, Kind, Target};
use crate::sys;
use crate::thread::Thread;

/// A handle to one member of a [`World`](super::World), by which any thread can stop just that member.
/// It does not keep the member attached. A clone is equal to it.
///
/// ```
/// use jmm::Volatile;
/// use jmm::runtime::World;
///
/// let (world, done) = (World::with_member_data(), Volatile::new(false));
/// let region = world.attach_with(vec!["main"]);
/// let handle = region.handle();
/// std::thread::scope(|scope| {
///     scope.spawn(|| {
///         let mut mutator = region.leave();
///         while !done.load() {
///             mutator.poll();
///         }
///     });
///     assert_eq!(handle.handshake(|frames| frames.len()), Some(1));
///     done.store(true);
/// });
/// assert_eq!(handle.handshake(|frames| frames.len()), None);
/// ```
pub struct MemberHandle<T = ()>(pub(super) Target, PhantomData<fn(T) -> T>);

impl<T> MemberHandle<T> {
    pub(super) fn new(target: Target) -> Self {
        Self(target, PhantomData)
    }

    /// Says which thread the member is, for a [dump](crate::runtime::ThreadDump) and a
    /// [`StopTimeout`](super::StopTimeout). Until then it passes for the OS thread that first
    /// [left](super::SafeRegion::leave) its safe region.
    pub fn set_thread(&self, thread: &Thread) {
        let _call = sys::hooks::observe();
        self.0.set_thread(thread);
    }

    /// The member's number, thread and name.
    #[must_use]
    pub fn info(&self) -> MemberInfo {
        let _call = sys::hooks::brief();
        self.0.describe()
    }

    /// Blocks until the member is at a safepoint or in a safe region, and keeps it from running until the
    /// result is dropped. `None` if it has detached. All that it did happens-before this returns.
    ///
    /// Stops and handshakes go on meanwhile, and this works inside either. Suspensions add up. A task that is
    /// cancelled runs its destructors even so. A mutator calls this inside a safe region.
    ///
    /// # Panics
    /// Inside the member's own [`SharedMutator::run`](super::SharedMutator::run), which could never get the
    /// result. A task has another task or thread suspend it.
    #[doc(alias = "SuspendThread")]
    #[track_caller]
    pub fn suspend(&self) -> Option<Suspended> {
        sys::note_caller();
        let hold = self.begin_suspension()?;
        hold.block().map(|_| Suspended(hold))
    }

    /// [`suspend`](Self::suspend) for a task, which may keep the result across awaits. Dropping the future
    /// changes nothing.
    ///
    /// # Panics
    /// As [`suspend`](Self::suspend).
    #[track_caller]
    pub fn suspend_async(&self) -> impl Future<Output = Option<Suspended>> {
        sys::traced("suspend_async", async move {
            let hold = self.begin_suspension()?;
            hold.granted().await.map(|_| Suspended(hold))
        })
    }

    #[track_caller]
    fn begin_suspension(&self) -> Option<Hold> {
        assert!(
            !super::shared::is_polling(&self.0),
            "jmm: a task that is running as a mutator can't suspend itself, as nothing could resume it"
        );
        Hold::new(&self.0, Kind::Suspension)
    }
}

impl<T: Send + 'static> MemberHandle<T> {
    /// Runs `work` on the calling thread, with the member's data, while that member is at a safepoint or in a
    /// safe region. `None` if it has detached. All that the member did happens-before `work`, which
    /// happens-before all it does next.
    ///
    /// It waits for no other member, and those run on. No stop overlaps it, so objects stay where they are.
    /// So the caller must not hold a [`Stopped`](super::Stopped), and a mutator calls this inside a safe region,
    /// where it may be its own target:
    ///
    /// ```
    /// let mut mutator = jmm::runtime::World::with_member_data().attach_with(7).leave();
    /// let handle = mutator.handle();
    /// assert_eq!(mutator.safe_region(|| handle.handshake(|data| *data)), Some(7));
    /// ```
    ///
    /// # Panics
    /// Inside this world's `collect`, `stop_world`, another handshake, or a
    /// [`SharedMutator::run`](super::SharedMutator::run). Inside `work`, so does a stop.
    #[doc(alias("getStackTrace", "Handshake"))]
    #[track_caller]
    pub fn handshake<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        sys::note_caller();
        let hold = self.begin_handshake()?;
        hold.block().map(|data| run_handshake(hold, &data, work))
    }

    /// [`handshake`](Self::handshake) for a task. Once woken the future must be polled or dropped, since
    /// its target and later stops wait for it. A task that is a mutator calls
    /// [`SharedMutator::handshake`](super::SharedMutator::handshake).
    ///
    /// # Panics
    /// As [`handshake`](Self::handshake).
    #[track_caller]
    pub fn handshake_async<R>(
        &self,
        work: impl FnOnce(&mut T) -> R,
    ) -> impl Future<Output = Option<R>> {
        sys::traced("handshake_async", async move {
            let hold = self.begin_handshake()?;
            hold.granted().await.map(|data| run_handshake(hold, &data, work))
        })
    }

    #[track_caller]
    fn begin_handshake(&self) -> Option<Hold> {
        self.0.world.refuse_own_stop();
        assert!(
            !super::shared::is_polling_in(&self.0.world),
            "jmm: a task that is running as a mutator makes a handshake by `SharedMutator::handshake`"
        );
        Hold::new(&self.0, Kind::Handshake)
    }
}

/// For a handshake that has been granted. If its target has detached since, the caller drops the data.
fn run_handshake<T: Send + 'static, R>(
    hold: Hold,
    data: &AnyData,
    work: impl FnOnce(&mut T) -> R,
) -> R {
    let data: &Data<T> = data.downcast_ref().expect("a world has one type");
    // SAFETY: until the hold is dropped the target does not run, the world is not stopped, and the target
    // has no other handshake. Nothing else reaches the data.
    hold.run(|| work(unsafe { &mut *data.exclusive() }))
}

impl<T> Clone for MemberHandle<T> {
    fn clone(&self) -> Self {
        Self::new(self.0.clone())
    }
}

impl<T> PartialEq for MemberHandle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.is(&other.0)
    }
}

impl<T> Eq for MemberHandle<T> {}

impl<T> fmt::Debug for MemberHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MemberHandle").field(&format_args!("{}", self.info())).finish()
    }
}

/// Keeps one member from running until it is dropped, on any thread. See [`MemberHandle::suspend`].
///
/// ```
/// let world = jmm::runtime::World::with_member_data();
/// let region = world.attach_with(1);
/// let suspended = region.handle().suspend().expect("it is attached");
/// let thread = std::thread::spawn(move || *region.leave().data());
/// world.stop().members().for_each(|data| *data = 2);
/// drop(suspended);
/// assert_eq!(thread.join().unwrap(), 2);
/// ```
#[must_use = "the member resumes when this is dropped"]
pub struct Suspended(#[allow(dead_code, reason = "it is only dropped")] Hold);

impl fmt::Debug for Suspended {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Suspended").finish_non_exhaustive()
    }
}
