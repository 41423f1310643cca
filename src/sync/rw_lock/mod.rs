//! A read-write lock that owns its data.

mod conditions;
mod counted;
mod guard;
mod queue;
mod raw;
mod reading;
mod shown;
mod state;
mod writing;

use std::cell::UnsafeCell;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::time::Duration;

pub use guard::{RwLockReadGuard, RwLockWriteGuard};
use raw::{BlockLimit, RawRwLock};
use reading::{AHEAD_OF_QUEUE, BEHIND_ANY_WRITER};

use crate::monitor::MonitorId;
use crate::sys::{Fresh, const_fn, note_caller};
use crate::thread::Interrupted;

const NO_TIMEOUT: &str = "only a timeout gives up with no error";

/// A value that many threads may read at once, or one write. Java's `ReentrantReadWriteLock`.
///
/// Readers write only to their own thread's memory, so they do not slow each other, and while writes
/// are rare they run no fence. A writer looks at the threads that have read of late, and may issue a
/// [heavy fence](crate::barrier::heavy) after thousands of reads.
///
/// A thread that holds a read lock gets another at once. Any other reader queues behind a waiting
/// writer. When a write ends or is downgraded, all the readers that have queued get in together, before
/// any other writer. So neither kind starves.
///
/// The write lock gives `&mut T`, so unlike Java's it is not reentrant. Its guard can wait on a
/// [`Condition`](super::Condition). Releasing it happens-before every later lock, and releasing a read
/// lock before every later write lock. A panic releases a lock, and there is no poisoning.
///
/// ```
/// use jmm::sync::RwLock;
///
/// static ROUTES: RwLock<Vec<&str>> = RwLock::new(Vec::new());
///
/// ROUTES.write().push("/");
/// let (outer, inner) = (ROUTES.read(), ROUTES.read());
/// assert_eq!((outer.len(), inner[0]), (1, "/"));
/// assert!(ROUTES.try_write().is_none());
/// ```
///
/// Readers share the value, so threads can share the lock only if they can share that:
///
/// ```compile_fail,E0277
/// fn shared<T: Sync>() {}
/// shared::<jmm::sync::RwLock<std::cell::Cell<i32>>>();
/// ```
#[doc(alias("ReentrantReadWriteLock", "ReadWriteLock"))]
pub struct RwLock<T: ?Sized> {
    raw: RawRwLock,
    value: Fresh<UnsafeCell<T>>,
}

// SAFETY: readers share `&T`, and a writer, who has `&mut T`, is ordered with every other holder.
unsafe impl<T: ?Sized + Send + Sync> Sync for RwLock<T> {}

// SAFETY: as for any type that is `Sync`.
unsafe impl<T: ?Sized + Send + Sync> crate::WaitSafe for RwLock<T> {}

impl<T: ?Sized + RefUnwindSafe> RefUnwindSafe for RwLock<T> {}

impl<T> RwLock<T> {
    const_fn! {
        /// An unlocked lock.
        #[must_use]
        pub fn new(value: T) -> Self {
            Self { raw: RawRwLock::new(), value: Fresh::new(UnsafeCell::new(value)) }
        }
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.value.into_inner().into_inner()
    }
}

impl<T: ?Sized> RwLock<T> {
    /// Takes a read lock, blocking while a writer holds the lock or waits for it. It ignores
    /// interrupts, and leaves the flag as it is.
    ///
    /// # Panics
    /// If this thread holds the write lock. See [`downgrade`](RwLockWriteGuard::downgrade).
    #[inline(always)]
    #[doc(alias = "readLock")]
    #[track_caller]
    pub fn read(&self) -> RwLockReadGuard<'_, T> {
        note_caller();
        let held = match self.raw.read_at_once(BEHIND_ANY_WRITER) {
            Some(held) => held,
            None => self.raw.read_slowly(),
        };
        RwLockReadGuard::new(self, held)
    }

    /// Takes a read lock unless a writer holds the lock. Like Java's `readLock().tryLock()`, it passes
    /// writers that wait. To wait one's turn, use [`try_read_for`](Self::try_read_for) with a zero timeout.
    #[inline]
    #[must_use = "the lock is released at once if the guard is not kept"]
    #[track_caller]
    pub fn try_read(&self) -> Option<RwLockReadGuard<'_, T>> {
        note_caller();
        let held =
            self.raw.read_at_once(AHEAD_OF_QUEUE).or_else(|| self.raw.try_read(AHEAD_OF_QUEUE))?;
        Some(RwLockReadGuard::new(self, held))
    }

    /// As [`read`](Self::read), but an interrupt ends it. Java's `readLock().lockInterruptibly`.
    ///
    /// # Errors
    /// If the thread is interrupted before it has the lock, or was already, even if the lock is free.
    ///
    /// # Panics
    /// As `read` does.
    #[track_caller]
    pub fn read_interruptibly(&self) -> Result<RwLockReadGuard<'_, T>, Interrupted> {
        note_caller();
        let held = self.raw.read(BlockLimit::UntilInterrupted)?;
        Ok(RwLockReadGuard::new(self, held.expect(NO_TIMEOUT)))
    }

    /// As [`read_interruptibly`](Self::read_interruptibly), but gives `None` once `timeout` has
    /// passed, and at once where that would panic. Java's `readLock().tryLock(time, unit)`.
    ///
    /// # Errors
    /// If the thread is interrupted before it has the lock, or was already, even if the lock is free.
    #[track_caller]
    pub fn try_read_for(
        &self,
        timeout: Duration,
    ) -> Result<Option<RwLockReadGuard<'_, T>>, Interrupted> {
        note_caller();
        Ok(self.raw.read(BlockLimit::For(timeout))?.map(|held| RwLockReadGuard::new(self, held)))
    }

    /// Takes the write lock, blocking until no other thread holds either kind. It ignores
    /// interrupts, and leaves the flag as it is.
    ///
    /// # Panics
    /// If this thread holds either kind, since it would wait for itself.
    #[doc(alias = "writeLock")]
    #[track_caller]
    pub fn write(&self) -> RwLockWriteGuard<'_, T> {
        note_caller();
        let held = self.raw.write(BlockLimit::Endless).ok().flatten();
        RwLockWriteGuard::new(self, held.expect(NO_TIMEOUT))
    }

    /// Takes the write lock unless any thread holds either kind or is just taking a read lock.
    #[must_use = "the lock is released at once if the guard is not kept"]
    #[track_caller]
    pub fn try_write(&self) -> Option<RwLockWriteGuard<'_, T>> {
        note_caller();
        self.raw.try_write().map(|held| RwLockWriteGuard::new(self, held))
    }

    /// As [`write`](Self::write), but an interrupt ends it. Java's `writeLock().lockInterruptibly`.
    ///
    /// # Errors
    /// If the thread is interrupted before it has the lock, or was already, even if the lock is free.
    ///
    /// # Panics
    /// As `write` does.
    #[track_caller]
    pub fn write_interruptibly(&self) -> Result<RwLockWriteGuard<'_, T>, Interrupted> {
        note_caller();
        let held = self.raw.write(BlockLimit::UntilInterrupted)?;
        Ok(RwLockWriteGuard::new(self, held.expect(NO_TIMEOUT)))
    }

    /// As [`write_interruptibly`](Self::write_interruptibly), but gives `None` once `timeout` has
    /// passed, and at once where that would panic. Java's `writeLock().tryLock(time, unit)`.
    ///
    /// # Errors
    /// If the thread is interrupted before it has the lock, or was already, even if the lock is free.
    #[track_caller]
    pub fn try_write_for(
        &self,
        timeout: Duration,
    ) -> Result<Option<RwLockWriteGuard<'_, T>>, Interrupted> {
        note_caller();
        Ok(self.raw.write(BlockLimit::For(timeout))?.map(|held| RwLockWriteGuard::new(self, held)))
    }

    /// The value, with no locking, since nothing else can reach it.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    /// What a thread dump calls this lock, while threads queue for it. It shows those behind a writer
    /// as blocked on a monitor that the writer holds, and a writer that waits for readers with
    /// [those readers](crate::runtime::ThreadInfo::readers).
    #[must_use]
    pub fn monitor_id(&self) -> Option<MonitorId> {
        self.raw.monitor_id()
    }
}

impl<T: Default> Default for RwLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for RwLock<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for RwLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("RwLock");
        match self.try_read() {
            Some(guard) => out.field("value", &&*guard),
            None => out.field("value", &format_args!("<locked>")),
        }
        .finish_non_exhaustive()
    }
}
