//! Using the crate in the child of a `fork`.

use std::fmt;

use super::safepoint::{self, Survivor};
use super::{Mutator, SafeRegion, SharedMutator, Stopped};
use crate::announce::section::{Closed, Section};
use crate::monitor;
use crate::sys::{AllStripes, ForkTurn};
use crate::thread::context::Context;
use crate::thread::{Thread, vanish};

/// The time from just before a `fork` until just after it. Afterwards the child can lock, contend
/// and stop the world, whatever the other threads were doing.
///
/// It can't guard std's own locks. std takes one as each of its threads starts and ends, so a child
/// that was forked just then hangs when it spawns. If the child will spawn, fork only while no thread
/// of std's or of [`thread`](crate::thread)'s starts or ends. jmm starts no such thread by itself.
///
/// ```
/// # #[cfg(target_os = "linux")] {
/// use jmm::raw::{Context, Header};
/// use jmm::runtime::{Fork, Survivors, World};
///
/// let (cx, mut mutator, gil) = (Context::new(), World::new().attach().leave(), Header::new());
/// gil.enter(&cx);
/// let survivors = Survivors::new().context(&cx).mutator(&mutator);
/// let fork = Fork::before();
/// if unsafe { libc::fork() } == 0 {
///     unsafe { fork.in_child(&survivors) };
///     mutator.stop_world(|| gil.exit(&cx)).unwrap();
///     unsafe { libc::_exit(0) };
/// }
/// fork.in_parent();
/// # }
/// ```
#[must_use = "other threads go on when this is dropped"]
#[doc(alias = "pthread_atfork")]
pub struct Fork {
    /// Dropped first, since a thread that holds a table's stripe may need an internal lock.
    closed: Closed,
    _stripes: AllStripes,
    _turn: ForkTurn,
}

impl Fork {
    /// Waits until no other thread holds one of the crate's internal locks, and holds up any that
    /// wants one. Make no other call of this crate until it is over.
    ///
    /// Take monitors and your own locks first, **but an allocator's lock last**: this call allocates,
    /// and waits for threads that do. Release that lock before [`in_parent`](Self::in_parent) or
    /// [`in_child`](Self::in_child). An allocator's own `pthread_atfork` handlers are in that order
    /// if you call this before `fork`, or register your handlers after it has.
    ///
    /// Straight after another fork, it first lets the other threads run for as long as that one took,
    /// up to 100 ms. So a loop of forks does not starve them.
    ///
    /// It locks every [`MonitorTable`](crate::raw::MonitorTable), so it can deadlock if a key's `Eq` or
    /// `Clone` uses, makes or drops another table.
    ///
    /// # Panics
    /// If this thread has a `Fork` already.
    pub fn before() -> Self {
        assert!(!Section::is_entered(), "jmm: this thread has called Fork::before already");
        let turn = ForkTurn::take();
        let stripes = AllStripes::lock();
        Self { closed: Closed::new(), _stripes: stripes, _turn: turn }
    }

    /// Lets the other threads go on, as dropping does. It is also for a `fork` that has failed.
    pub fn in_parent(self) {}

    /// Ends every thread but the calling OS thread, its [current](Context::make_current) context and
    /// `survivors`.
    ///
    /// The others are terminated. They leave every queue, wait set and world, their stops end, and
    /// classes that they were initialising are erroneous. Every suspension ends, and every handshake but one
    /// that the fork is inside.
    ///
    /// Monitors that they held **stay held**, since what those guard may be half changed. So hold across the
    /// fork each one that the child needs, and the write lock of each [`RwLock`](crate::sync::RwLock).
    /// Likewise fork as a running mutator or in a stop of your own, so that no collection is cut short.
    ///
    /// A [`Starting`](crate::raw::Starting) can't survive, so its thread ends too. If the fork was
    /// inside [`thread::scope`](crate::thread::scope) and any of its threads had not finished, the
    /// child panics at the scope's end with "a scoped thread panicked".
    ///
    /// # Safety
    /// - Call it in the child, before that starts a thread.
    /// - No other thread was using one of the `survivors` at the fork.
    /// - Any other context, `Starting`, mutator, safe region, stop or suspension from before the fork
    ///   may only be dropped. Such a context's ticket or future, and a `JoinHandle` from before the fork,
    ///   must not even be dropped.
    /// - Nothing is used that borrows from another thread's [`ArcGuard`](crate::ArcGuard) or
    ///   [`RwLockReadGuard`](crate::sync::RwLockReadGuard).
    pub unsafe fn in_child(self, survivors: &Survivors) {
        self.closed.in_child();
        drop(self);
        let vanished = vanish::all_but(&survivors.threads);
        for &monitor_index in &vanished.monitor_indices {
            monitor::remove_tickets(monitor_index, |thread| vanished.ids.contains(&thread.id()));
        }
        safepoint::detach_all_but(&survivors.members);
        // A vanished thread may have been about to wake a task.
        for thread in &survivors.threads {
            thread.signal().raise();
        }
    }
}

impl fmt::Debug for Fork {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fork").finish_non_exhaustive()
    }
}

/// What goes on in the child of a [`Fork`], whose docs have an example. It borrows nothing, so the
/// fork can be inside [`Mutator::stop_world`] or a safe region.
#[derive(Clone, Default)]
#[must_use]
pub struct Survivors {
    threads: Vec<Thread>,
    members: Vec<Survivor>,
}

impl Survivors {
    /// Only the forking OS thread itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a context, with its locks and its ticket.
    pub fn context(mut self, cx: &Context) -> Self {
        self.threads.push(cx.thread().clone());
        self
    }

    /// Adds a member of a world, with any stop that it makes.
    pub fn mutator<T>(mut self, mutator: &Mutator<T>) -> Self {
        self.members.push(Survivor::mutator(mutator));
        self
    }

    /// As [`mutator`](Self::mutator).
    pub fn safe_region<T>(mut self, region: &SafeRegion<T>) -> Self {
        self.members.push(Survivor::safe_region(region));
        self
    }

    /// As [`mutator`](Self::mutator).
    pub fn shared_mutator<T>(mut self, mutator: &SharedMutator<T>) -> Self {
        self.members.push(Survivor::shared_mutator(mutator));
        self
    }

    /// Adds a stop from [`World::stop`](super::World::stop), which the child then ends itself.
    pub fn stop<T>(mut self, stopped: &Stopped<'_, T>) -> Self {
        self.members.push(Survivor::stop(stopped));
        self
    }
}

impl fmt::Debug for Survivors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Survivors").field("threads", &self.threads).finish_non_exhaustive()
    }
}
