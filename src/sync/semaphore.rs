//! A count of permits, and a queue of the threads that want more than there are.
//!
//! A running thread takes permits with one compare-and-swap, ahead of the queue. In the queue only the
//! first waiter is woken. Two flags beside the count speak for that waiter:
//!
//! 1. `ASLEEP`: it has too few permits, so a release must look at the queue. The flag is set in the
//!    same update that reads the count, so no release is missed.
//! 2. `RESERVED`: other calls that can wait must leave it as many as it wants, which they learn under
//!    the queue's lock. It is set if the waiter wants several, or has failed [`FAILURES_BEFORE_RESERVING`] times. So the
//!    queue always moves.
//!
//! Only [`Semaphore::update_flags_and_wake`] changes them. It runs under the queue's lock, whenever the first waiter
//! has changed or has looked, and after a release that found `ASLEEP`.

use std::fmt;
use std::time::Duration;

use crate::internal::{Mutex, MutexGuard};
use crate::monitor::spin;
use crate::sys::Ordering::SeqCst;
use crate::sys::{self, AtomicU64, Deadline, const_fn};
use crate::thread::seat::Awaited;
use crate::thread::vanish::fork_count;
use crate::thread::waiters::Queue;
use crate::thread::{self, Interrupted, Thread, blocking, current};

const ASLEEP: u64 = 1;
const RESERVED: u64 = 2;
/// The other bits count permits.
const ONE: u64 = 4;

/// How often the first waiter fails before permits are kept for it. Keeping them at once would make
/// every running thread wait for a sleeping one to wake.
const FAILURES_BEFORE_RESERVING: u32 = 3;

const TOO_MANY: &str = "jmm: more permits than Semaphore::MAX_PERMITS";

/// A count of permits, which threads take and give back. Java's `Semaphore`.
///
/// A release happens-before the acquires that follow it. Permits have no owner, so any thread may
/// release them. A call that times out or is interrupted takes none.
///
/// **No call that waits starves another.** Threads that wait are served in order. A newcomer may go ahead of
/// them, but once the first has been woken in vain twice, or if it wants several permits, its permits are
/// kept for it. So, as with Java's fair semaphore, a small request may wait behind a large one while
/// permits are free. Only [`try_acquire`](Self::try_acquire) takes even those, as Java's does.
///
/// ```
/// use jmm::sync::Semaphore;
///
/// static CONNECTIONS: Semaphore = Semaphore::new(2);
/// let both = CONNECTIONS.acquire_many(2)?;
/// assert!(CONNECTIONS.try_acquire().is_none());
/// drop(both);
/// CONNECTIONS.acquire()?.forget();
/// CONNECTIONS.release(1);
/// # Ok::<(), jmm::Interrupted>(())
/// ```
pub struct Semaphore {
    word: AtomicU64,
    queue: Mutex<WaitQueue>,
}

struct WaitQueue {
    /// Each with the permits that it wants.
    waiters: Queue<(Thread, u64)>,
    /// How often the first has failed.
    failures: u32,
    /// The [`fork_count`] of the process in which they queued.
    fork_count: u64,
}

impl WaitQueue {
    fn wanted_by_first(&self) -> u64 {
        self.waiters.first().map_or(0, |&(_, wanted)| wanted)
    }
}

/// Permits of a [`Semaphore`], whose docs have an example. They are released when this is dropped.
#[must_use = "dropping it releases the permits"]
pub struct Permit<'a> {
    semaphore: &'a Semaphore,
    count: usize,
}

#[allow(clippy::missing_errors_doc, reason = "`acquire` lists them")]
impl Semaphore {
    /// The most permits that a semaphore can have.
    pub const MAX_PERMITS: usize = usize::MAX >> 3;

    const_fn! {
        /// A semaphore with that many permits.
        ///
        /// # Panics
        /// If that is more than [`MAX_PERMITS`](Self::MAX_PERMITS).
        #[must_use]
        pub fn new(permits: usize) -> Self {
            assert!(permits <= Self::MAX_PERMITS, "{}", TOO_MANY);
            let queue = WaitQueue { waiters: Queue::new(), failures: 0, fork_count: 0 };
            Self { word: AtomicU64::new(permits as u64 * ONE), queue: Mutex::new(queue) }
        }
    }

    /// Blocks until it can take a permit.
    ///
    /// # Errors
    /// If the thread is interrupted first, or was already, even when a permit is free.
    #[inline]
    #[track_caller]
    pub fn acquire(&self) -> Result<Permit<'_>, Interrupted> {
        self.acquire_many(1)
    }

    /// As [`acquire`](Self::acquire), for `count` permits. It takes all or none.
    ///
    /// # Panics
    /// If `count` is more than [`MAX_PERMITS`](Self::MAX_PERMITS), as does each call that would wait.
    #[inline]
    #[track_caller]
    pub fn acquire_many(&self, count: usize) -> Result<Permit<'_>, Interrupted> {
        sys::note_caller();
        self.take_or_contend(count, None, true).map(|_| Permit { semaphore: self, count })
    }

    /// As [`acquire_many`](Self::acquire_many), but it ignores interrupts and leaves the flag as it is.
    #[inline]
    #[doc(alias = "acquireUninterruptibly")]
    #[track_caller]
    pub fn acquire_uninterruptibly(&self, count: usize) -> Permit<'_> {
        sys::note_caller();
        _ = self.take_or_contend(count, None, false);
        Permit { semaphore: self, count }
    }

    /// Takes a permit if one is free, even if it is being kept for a waiter. It ignores interrupts.
    ///
    /// To leave waiters their permits, use [`try_acquire_for`](Self::try_acquire_for) with a zero timeout.
    #[inline]
    #[must_use = "dropping the permit releases it"]
    #[doc(alias = "tryAcquire")]
    #[track_caller]
    pub fn try_acquire(&self) -> Option<Permit<'_>> {
        self.try_acquire_many(1)
    }

    /// As [`try_acquire`](Self::try_acquire), for `count` permits.
    #[inline]
    #[must_use = "dropping the permits releases them"]
    #[track_caller]
    pub fn try_acquire_many(&self, count: usize) -> Option<Permit<'_>> {
        sys::note_caller();
        let take = || self.take(count as u64, 0);
        let has_taken = blocking::as_attempt("try_acquire", Some(Duration::ZERO), take);
        has_taken.then(|| Permit { semaphore: self, count })
    }

    /// As [`acquire`](Self::acquire), but gives `None` after `timeout`.
    #[inline]
    #[doc(alias = "tryAcquire")]
    #[track_caller]
    pub fn try_acquire_for(&self, timeout: Duration) -> Result<Option<Permit<'_>>, Interrupted> {
        self.try_acquire_many_for(1, timeout)
    }

    /// As [`acquire_many`](Self::acquire_many), but gives `None` after `timeout`.
    #[inline]
    #[track_caller]
    pub fn try_acquire_many_for(
        &self,
        count: usize,
        timeout: Duration,
    ) -> Result<Option<Permit<'_>>, Interrupted> {
        sys::note_caller();
        let has_taken = self.take_or_contend(count, Some(timeout), true)?;
        Ok(has_taken.then(|| Permit { semaphore: self, count }))
    }

    /// Adds `count` permits, which need not have been acquired.
    ///
    /// # Panics
    /// If there would be more than [`MAX_PERMITS`](Self::MAX_PERMITS). Nothing is changed then.
    #[inline]
    #[track_caller]
    pub fn release(&self, count: usize) {
        sys::note_caller();
        let add = |word: u64| {
            let fits = count as u64 <= Self::MAX_PERMITS as u64 - word / ONE;
            fits.then(|| word + count as u64 * ONE)
        };
        let release = || {
            sys::update(&self.word, add).inspect(|old| {
                if old & ASLEEP != 0 {
                    self.wake_after_release();
                }
            })
        };
        assert!(blocking::as_step("release", release).is_ok(), "{TOO_MANY}");
    }

    /// How many permits are free, including those that are being kept for a waiter.
    #[must_use]
    #[doc(alias = "availablePermits")]
    #[track_caller]
    pub fn available_permits(&self) -> usize {
        sys::note_caller();
        (self.word.load(SeqCst) / ONE) as usize
    }

    /// Takes away all the [available](Self::available_permits) permits, and returns their number.
    #[doc(alias = "drainPermits")]
    #[track_caller]
    pub fn drain_permits(&self) -> usize {
        sys::note_caller();
        (self.word.fetch_and(ONE - 1, SeqCst) / ONE) as usize
    }

    /// How many threads are in the queue, for monitoring.
    #[must_use]
    #[doc(alias("getQueueLength", "hasQueuedThreads"))]
    pub fn queue_length(&self) -> usize {
        drop(sys::hooks::observe());
        self.lock().waiters.len()
    }

    /// Takes `count` permits if there are that many, and no flag in `blocked_by` is set.
    #[inline]
    fn take(&self, count: u64, blocked_by: u64) -> bool {
        let take =
            |word: u64| (word / ONE >= count && word & blocked_by == 0).then(|| word - count * ONE);
        count == 0 || sys::update(&self.word, take).is_ok()
    }

    #[inline]
    fn take_or_contend(
        &self,
        count: usize,
        timeout: Option<Duration>,
        is_interruptible: bool,
    ) -> Result<bool, Interrupted> {
        blocking::as_attempt("acquire", timeout, || {
            if is_interruptible && current::with_thread(Thread::take_interrupt) {
                return Err(Interrupted);
            }
            Ok(self.take(count as u64, RESERVED)
                || self.contend(count, timeout, is_interruptible)?)
        })
    }

    /// Takes `count` permits if that leaves enough for the first waiter.
    fn take_spare(&self, queue: &WaitQueue, count: u64) -> bool {
        let needed = count.saturating_add(queue.wanted_by_first());
        sys::update(&self.word, |word| (word / ONE >= needed).then(|| word - count * ONE)).is_ok()
    }

    #[cold]
    fn contend(
        &self,
        count: usize,
        timeout: Option<Duration>,
        is_interruptible: bool,
    ) -> Result<bool, Interrupted> {
        if timeout == Some(Duration::ZERO) {
            let has_enough = self.available_permits() >= count;
            return Ok(has_enough && self.take_spare(&self.lock(), count as u64));
        }
        assert!(count <= Self::MAX_PERMITS, "{}", TOO_MANY);
        let wanted = count as u64;
        let deadline = Deadline::after(timeout);
        if current::with_record(|me| spin::as_successor(me, || self.take(wanted, RESERVED))) {
            return Ok(true);
        }
        let me = thread::current();
        let mut queued = None;
        blocking::wait_for(&me, Awaited::Permits, deadline, |timed_out: bool| {
            let mut queue = self.lock();
            let place = *queued.get_or_insert_with(|| queue.waiters.push((me.clone(), wanted)));
            let is_first = queue.waiters.is_first(place);
            let has_taken =
                if is_first { self.take(wanted, 0) } else { self.take_spare(&queue, wanted) };
            let result = if has_taken {
                Some(Ok(true))
            } else if is_interruptible && me.take_interrupt() {
                Some(Err(Interrupted))
            } else {
                timed_out.then_some(Ok(false))
            };
            if result.is_some() {
                queue.waiters.remove(place);
            }
            if is_first {
                queue.failures =
                    if result.is_some() { 0 } else { queue.failures.saturating_add(1) };
                self.update_flags_and_wake(queue);
            }
            result
        })
    }

    #[cold]
    fn wake_after_release(&self) {
        self.update_flags_and_wake(self.lock());
    }

    /// Sets the flags for the first waiter, and wakes it if there are enough permits.
    fn update_flags_and_wake(&self, queue: MutexGuard<'_, WaitQueue>) {
        let wanted = queue.wanted_by_first();
        let reserved =
            if wanted > 1 || queue.failures >= FAILURES_BEFORE_RESERVING { RESERVED } else { 0 };
        let flag = |word: u64| {
            let asleep = if word / ONE < wanted { ASLEEP } else { 0 };
            Some(word & !(ASLEEP | RESERVED) | reserved | asleep).filter(|&new| new != word)
        };
        let (Ok(word) | Err(word)) = sys::update(&self.word, flag);
        let woken = match queue.waiters.first() {
            Some((thread, _)) if word / ONE >= wanted => Some(thread.clone()),
            _ => None,
        };
        drop(queue);
        if let Some(thread) = woken {
            thread.signal().raise();
        }
    }

    /// In the child of a fork this forgets the waiters, since the one thread that goes on was not one.
    fn lock(&self) -> MutexGuard<'_, WaitQueue> {
        let mut queue = self.queue.lock();
        if queue.fork_count != fork_count() {
            *queue = WaitQueue { waiters: Queue::new(), failures: 0, fork_count: fork_count() };
            self.word.fetch_and(!(ASLEEP | RESERVED), SeqCst);
        }
        queue
    }
}

impl Permit<'_> {
    /// Keeps the permits from being released, as after Java's bare `acquire`.
    pub fn forget(self) {
        std::mem::forget(self);
    }
}

impl Drop for Permit<'_> {
    #[inline]
    fn drop(&mut self) {
        if !sys::abandoned() {
            self.semaphore.release(self.count);
        }
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore").field("permits", &self.available_permits()).finish()
    }
}

impl fmt::Debug for Permit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit").field("count", &self.count).finish()
    }
}
