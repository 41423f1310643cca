//! A count that threads wait to reach zero.

use std::fmt;
use std::time::Duration;

use crate::monitor::spin;
use crate::sys::Ordering::SeqCst;
use crate::sys::{self, AtomicU64, Deadline, const_fn};
use crate::thread::seat::Awaited;
use crate::thread::waiters::Waiters;
use crate::thread::{self, Interrupted, Thread, blocking, current};

/// A thread may be asleep. It registers and then sets this, so either the last count-down finds the
/// bit, or the thread finds the latch open.
const HAS_SLEEPERS: u64 = 1;
/// The other bits are the count. It is signed, and goes on falling below zero.
const ONE: u64 = 2;

/// Opens once it has been counted down to zero, and then stays open. Java's `CountDownLatch`.
///
/// Each count-down, up to the one that opens it, happens-before every wait that finds it open.
///
/// ```
/// use jmm::sync::CountDownLatch;
///
/// static READY: CountDownLatch = CountDownLatch::new(2);
/// jmm::thread::spawn(|| READY.count_down());
/// jmm::thread::spawn(|| READY.count_down());
/// READY.wait()?;
/// assert_eq!(READY.count(), 0);
/// # Ok::<(), jmm::Interrupted>(())
/// ```
pub struct CountDownLatch {
    word: AtomicU64,
    /// The first count.
    parties: usize,
    waiters: Waiters<Thread>,
}

fn count_in(word: u64) -> usize {
    (word.cast_signed() >> 1).max(0) as usize
}

impl CountDownLatch {
    const_fn! {
        /// A latch that opens after `count` count-downs.
        ///
        /// # Panics
        /// If `count` is 2⁶² or more.
        #[must_use]
        pub fn new(count: usize) -> Self {
            assert!((count as u64) < 1 << 62, "jmm: a latch's count must be below 2^62");
            Self { word: AtomicU64::new(count as u64 * ONE), parties: count, waiters: Waiters::new() }
        }
    }

    /// Takes one from the count, unless that is zero.
    #[inline]
    #[doc(alias = "countDown")]
    #[track_caller]
    pub fn count_down(&self) {
        sys::note_caller();
        blocking::as_step("count_down", || {
            if self.word.fetch_add(ONE.wrapping_neg(), SeqCst) == ONE | HAS_SLEEPERS {
                self.waiters.wake_all();
            }
        });
    }

    /// How many count-downs are still to come.
    #[inline]
    #[must_use]
    #[doc(alias = "getCount")]
    #[track_caller]
    pub fn count(&self) -> usize {
        sys::note_caller();
        count_in(self.word.load(SeqCst))
    }

    /// Blocks until the latch is open.
    ///
    /// # Errors
    /// If the thread is interrupted first, or was already, even when the latch is open.
    #[inline]
    #[doc(alias = "await")]
    #[track_caller]
    pub fn wait(&self) -> Result<(), Interrupted> {
        sys::note_caller();
        self.wait_at_most(None).map(drop)
    }

    /// As [`wait`](Self::wait), but returns false if the latch is still closed after `timeout`.
    ///
    /// # Errors
    /// If the thread is interrupted first, or was already, even when the latch is open.
    #[inline]
    #[doc(alias = "await")]
    #[track_caller]
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool, Interrupted> {
        sys::note_caller();
        self.wait_at_most(Some(timeout))
    }

    #[inline]
    fn wait_at_most(&self, timeout: Option<Duration>) -> Result<bool, Interrupted> {
        blocking::as_attempt("passes a latch, or gives up", timeout, || {
            if current::with_thread(Thread::take_interrupt) {
                return Err(Interrupted);
            }
            Ok(self.count() == 0 || self.block(timeout)?)
        })
    }

    #[cold]
    fn block(&self, timeout: Option<Duration>) -> Result<bool, Interrupted> {
        if timeout == Some(Duration::ZERO) {
            return Ok(false);
        }
        let deadline = Deadline::after(timeout);
        let is_over = || self.count() == 0 || deadline.has_passed();
        if current::with_record(|me| spin::for_meeting(me, self.parties, self.count(), is_over))
            && self.count() == 0
        {
            return Ok(true);
        }
        let me = thread::current();
        let _registered = self.waiters.register(&me);
        blocking::wait_for(&me, Awaited::Latch, deadline, |timed_out: bool| {
            if count_in(self.word.fetch_or(HAS_SLEEPERS, SeqCst)) == 0 {
                Some(Ok(true))
            } else if me.take_interrupt() {
                Some(Err(Interrupted))
            } else {
                timed_out.then_some(Ok(false))
            }
        })
    }
}

impl fmt::Debug for CountDownLatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CountDownLatch").field("count", &self.count()).finish()
    }
}
