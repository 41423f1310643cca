//! A monitor that owns its data, for Rust code.

mod conditions;
mod guard;
mod guard_mut;
mod wait_safe;
mod wait_safe_macro;

use std::cell::RefCell;
use std::fmt;
use std::time::Duration;

pub use conditions::{Guard, WaitGuard};
pub(crate) use conditions::{Notifies, Waits};
pub use guard::MonitorGuard;
pub use guard_mut::MonitorGuardMut;
pub use wait_safe::{Synced, WaitSafe};

use super::site::Site;
use super::{Header, LockState, MonitorId};
use crate::sys::{Fresh, const_fn};
use crate::thread::{Interrupted, Thread, current};

/// A value with a Java monitor round it: a reentrant lock with a wait set, in eight bytes.
///
/// Holding a guard is Java's `synchronized`. Dropping one happens-before every later lock. A panic
/// releases the lock, and there is no poisoning.
///
/// Ordinarily the value is in a `RefCell`, and [`lock_mut`](Self::lock_mut) gives `&mut` to it.
/// Code that locks again while it holds the lock uses [`lock`](Self::lock), which gives `&T`.
///
/// ```
/// use std::cell::RefCell;
/// use std::collections::VecDeque;
///
/// type Job = Box<dyn FnOnce() -> u32 + Send>;
/// static QUEUE: jmm::Monitor<RefCell<VecDeque<Job>>> =
///     jmm::Monitor::new(RefCell::new(VecDeque::new()));
///
/// jmm::thread::spawn(|| {
///     let mut jobs = QUEUE.lock_mut();
///     jobs.push_back(Box::new(|| 42));
///     jobs.notify();
/// });
/// let mut jobs = QUEUE.lock_mut();
/// jobs.wait_while(|jobs| jobs.is_empty())?;
/// assert_eq!(jobs.pop_front().unwrap()(), 42);
/// # Ok::<(), jmm::Interrupted>(())
/// ```
///
/// Threads can share it only if the value can move between them:
///
/// ```compile_fail,E0277
/// fn shared<T: Sync>() {}
/// shared::<jmm::Monitor<std::rc::Rc<()>>>();
/// ```
#[doc(alias = "synchronized")]
pub struct Monitor<T: ?Sized> {
    /// Never lent out, and locked only with the records of OS threads.
    header: Header,
    value: Fresh<T>,
}

// SAFETY: only the thread that holds the lock can reach the value, and each release happens-before
// the next lock. A `&T` outlives a release only in a wait, which needs `T: WaitSafe`, or that
// `T` is a `RefCell` with no borrow.
unsafe impl<T: ?Sized + Send> Sync for Monitor<T> {}

impl<T> Monitor<T> {
    const_fn! {
        /// An unlocked monitor.
        #[must_use]
        pub fn new(value: T) -> Self {
            Self { header: Header::new(), value: Fresh::new(value) }
        }
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> Monitor<T> {
    /// Takes the lock, blocking until it is free. It ignores interrupts, and leaves the flag as it is.
    #[inline(always)]
    #[track_caller]
    pub fn lock(&self) -> MonitorGuard<'_, T> {
        crate::sys::note_caller();
        let (record, undo) = current::with_record(
            #[inline(always)]
            |record| (record, self.header.cell.enter(record)),
        );
        MonitorGuard::new(self, record, undo)
    }

    /// Takes the lock unless another thread holds it or is being handed it.
    #[inline]
    #[must_use = "the lock is released at once if the guard is not kept"]
    #[track_caller]
    pub fn try_lock(&self) -> Option<MonitorGuard<'_, T>> {
        crate::sys::note_caller();
        let (record, undo) = current::with_record(
            #[inline(always)]
            |record| Some((record, self.header.cell.try_enter(record)?)),
        )?;
        Some(MonitorGuard::new(self, record, undo))
    }

    /// As [`lock`](Self::lock), but an interrupt ends it. Java's `Lock.lockInterruptibly`.
    ///
    /// For `&mut` to a value in a `RefCell`, follow it with [`into_mut`](MonitorGuard::into_mut).
    ///
    /// # Errors
    /// If the thread is interrupted before it has the lock, or was already, even if the lock is free.
    #[inline]
    #[doc(alias = "lockInterruptibly")]
    #[track_caller]
    pub fn lock_interruptibly(&self) -> Result<MonitorGuard<'_, T>, Interrupted> {
        crate::sys::note_caller();
        Ok(self.lock_within(None)?.expect("only a timeout gives up with no error"))
    }

    /// As [`lock_interruptibly`](Self::lock_interruptibly), but gives `None` once `timeout` has
    /// passed. A zero one does not block. Java's `Lock.tryLock(time, unit)`.
    ///
    /// ```
    /// let count = jmm::Monitor::new(std::cell::RefCell::new(0));
    /// if let Some(guard) = count.try_lock_for(std::time::Duration::from_secs(1))? {
    ///     *guard.into_mut() += 1;
    /// }
    /// assert_eq!(*count.lock_mut(), 1);
    /// # Ok::<(), jmm::Interrupted>(())
    /// ```
    ///
    /// # Errors
    /// If the thread is interrupted before it has the lock, or was already, even if the lock is free.
    #[inline]
    #[doc(alias = "tryLock")]
    #[track_caller]
    pub fn try_lock_for(
        &self,
        timeout: Duration,
    ) -> Result<Option<MonitorGuard<'_, T>>, Interrupted> {
        crate::sys::note_caller();
        self.lock_within(Some(timeout))
    }

    #[inline(always)]
    fn lock_within(
        &self,
        timeout: Option<Duration>,
    ) -> Result<Option<MonitorGuard<'_, T>>, Interrupted> {
        if current::with_thread(Thread::take_interrupt) {
            return Err(Interrupted);
        }
        current::with_record(
            #[inline(always)]
            |record| {
                let entered = self.header.cell.enter_within(record, timeout)?;
                Ok(entered.map(|undo| MonitorGuard::new(self, record, undo)))
            },
        )
    }

    /// The value, with no locking, since nothing else can reach it.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.value
    }

    /// Whether the calling thread holds the lock. Java's `Thread.holdsLock`.
    #[inline]
    #[must_use]
    #[doc(alias = "holdsLock")]
    pub fn is_held(&self) -> bool {
        current::with_record(|record| self.header.cell.is_held_by(record))
    }

    /// How the lock is represented at the moment.
    #[must_use]
    pub fn state(&self) -> LockState {
        self.header.state()
    }

    /// What a thread dump calls this monitor, while it is fat.
    #[must_use]
    pub fn monitor_id(&self) -> Option<MonitorId> {
        self.header.monitor_id()
    }
}

impl<T: ?Sized> Monitor<RefCell<T>> {
    /// As [`lock`](Self::lock), and borrows the value exclusively. The guard gives `&mut T`, and
    /// can wait whatever `T` is.
    ///
    /// # Panics
    /// If the `RefCell` is borrowed, as it is in a second `lock_mut` by the same thread. The level
    /// that this call took is then released.
    #[inline(always)]
    #[track_caller]
    pub fn lock_mut(&self) -> MonitorGuardMut<'_, T> {
        self.lock().into_mut()
    }
}

impl<T: Default> Default for Monitor<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Monitor<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Monitor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Monitor");
        match self.try_lock() {
            Some(guard) => out.field("value", &&*guard),
            None => out.field("value", &format_args!("<locked>")),
        }
        .finish_non_exhaustive()
    }
}
