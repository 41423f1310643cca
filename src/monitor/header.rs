//! The one word that a runtime puts in each object: its lock calls.

use std::fmt;
use std::time::Duration;

use super::cell::WordCell;
use super::fat::{MONITORS, Notify};
use super::generic::{Lock, Sealed};
use super::per_thread::PerThread;
use super::site::Site;
use super::ticket::Ticket;
use super::word::{Field, LockBits, Word};
use super::{
    EnterTicket, LockState, MonitorId, NotOwner, Owner, WaitError, WaitOutcome, WaitTicket,
};
use crate::sys::const_fn;
use crate::thread::Interrupted;
use crate::thread::context::Context;
use crate::thread::record::prepare_records;

/// An object's monitor, identity hash, age and collector bits, in eight bytes.
///
/// Eight zero bytes, aligned to eight, are a fresh header. Nothing stores its address, so the
/// object may move in any lock state whenever no call is borrowing it. An exit happens-before
/// every later enter.
///
/// ```
/// use jmm::raw::{Context, Header};
///
/// let (header, cx) = (Header::new(), Context::new());
/// header.enter(&cx);
/// header.enter(&cx);
/// header.notify_all(&cx)?;
/// header.exit(&cx)?;
/// assert!(header.is_held_by(&cx));
/// header.exit(&cx)?;
/// # Ok::<(), jmm::raw::NotOwner>(())
/// ```
///
/// # Panics
/// Locking or hashing a header that was [forwarded](Self::forward) panics.
#[repr(transparent)]
#[doc(alias = "markWord")]
pub struct Header {
    pub(super) cell: WordCell,
}

impl Header {
    const_fn! {
        /// An unlocked header with no hash yet, age zero and clear collector bits.
        #[must_use]
        pub fn new() -> Self {
            Self::from_word(Word::FRESH)
        }
    }

    const_fn! {
        pub(super) fn from_word(word: Word) -> Self {
            Self::prepare();
            Self { cell: WordCell::new(word) }
        }
    }

    const_fn! {
        /// Under a model checker, builds what locks share, before the model spawns its threads.
        pub(super) fn prepare() {
            prepare_records();
            MONITORS.prepare();
            PerThread::prepare();
            super::stats::prepare();
        }
    }

    /// Takes the lock, blocking until it is free. Java's `monitorenter`.
    ///
    /// It is reentrant to any depth. It ignores interrupts, and leaves the flag as it is.
    #[inline(always)]
    #[doc(alias = "monitorenter")]
    #[track_caller]
    pub fn enter(&self, cx: &Context) {
        crate::sys::note_caller();
        cx.with_record(|me| _ = self.cell.enter(me));
    }

    /// Takes the lock unless another thread holds it or is being handed it.
    #[inline]
    #[must_use = "the lock may not be held"]
    #[track_caller]
    pub fn try_enter(&self, cx: &Context) -> bool {
        crate::sys::note_caller();
        cx.with_record(|me| self.cell.try_enter(me).is_some())
    }

    /// As [`enter`](Self::enter), but gives up if the thread is interrupted or `timeout` passes.
    /// Returns whether the lock is held. Java's `Lock.lockInterruptibly` and timed `tryLock`.
    ///
    /// # Errors
    /// If the thread is interrupted before it has the lock, or was already. That clears the flag.
    #[inline]
    #[doc(alias = "lockInterruptibly")]
    #[track_caller]
    pub fn enter_interruptibly(
        &self,
        cx: &Context,
        timeout: Option<Duration>,
    ) -> Result<bool, Interrupted> {
        crate::sys::note_caller();
        cx.with_record(|me| self.cell.enter_interruptibly(me, cx.thread(), timeout))
    }

    /// The first step of [`enter`](Self::enter). Returns `None` with the lock held or, after
    /// spinning for some microseconds at most, a ticket for it.
    #[inline]
    #[must_use = "if there is a ticket, the lock is not held yet"]
    #[track_caller]
    pub fn begin_enter<'cx>(&self, cx: &'cx mut Context) -> Option<EnterTicket<'cx>> {
        Lock::begin_enter(self, cx)
    }

    /// Releases one level of the lock. Java's `monitorexit`. Locks may be released in any order.
    ///
    /// # Errors
    /// If `cx` does not hold it.
    #[inline(always)]
    #[doc(alias = "monitorexit")]
    #[track_caller]
    pub fn exit(&self, cx: &Context) -> Result<(), NotOwner> {
        crate::sys::note_caller();
        cx.with_record(|me| self.cell.exit(me))
    }

    /// As [`exit`](Self::exit), but if that frees the lock, hands it to the thread that has been
    /// queued longest. So the caller's next enter comes after that thread's.
    ///
    /// # Errors
    /// If `cx` does not hold it.
    #[doc(alias = "unlock_fair")]
    #[track_caller]
    pub fn exit_fair(&self, cx: &Context) -> Result<(), NotOwner> {
        Lock::exit_fair(self, cx)
    }

    /// Whether `cx` holds the lock. Java's `Thread.holdsLock`.
    #[inline]
    #[must_use]
    #[doc(alias = "holdsLock")]
    pub fn is_held_by(&self, cx: &Context) -> bool {
        cx.with_record(|me| self.cell.is_held_by(me))
    }

    /// Releases every level of this lock, blocks until the thread is notified or interrupted or
    /// the timeout has passed, and takes them all again. Java's `Object.wait`.
    ///
    /// Java's `wait(0)` is `None`. A zero `Duration` times out at once.
    ///
    /// # Errors
    /// If `cx` does not hold the lock, or is interrupted and not notified.
    #[track_caller]
    pub fn wait(&self, cx: &Context, timeout: Option<Duration>) -> Result<WaitOutcome, WaitError> {
        Lock::wait(self, cx, timeout)
    }

    /// As [`wait`](Self::wait), but it ignores interrupts, and leaves the flag as it is. Java's
    /// `Condition.awaitUninterruptibly`.
    ///
    /// # Errors
    /// If `cx` does not hold the lock.
    #[doc(alias = "awaitUninterruptibly")]
    #[track_caller]
    pub fn wait_uninterruptibly(
        &self,
        cx: &Context,
        timeout: Option<Duration>,
    ) -> Result<WaitOutcome, NotOwner> {
        Lock::wait_uninterruptibly(self, cx, timeout)
    }

    /// The first step of [`wait`](Self::wait): joins the wait set and releases the lock.
    ///
    /// # Errors
    /// If `cx` does not hold the lock, or has an interrupt pending. Then it keeps the lock.
    #[track_caller]
    pub fn begin_wait<'cx>(&self, cx: &'cx mut Context) -> Result<WaitTicket<'cx>, WaitError> {
        Lock::begin_wait(self, cx)
    }

    /// Picks the thread that has waited longest, if any. It runs once the lock is released.
    ///
    /// # Errors
    /// If `cx` does not hold the lock.
    #[inline]
    #[track_caller]
    pub fn notify(&self, cx: &Context) -> Result<(), NotOwner> {
        crate::sys::note_caller();
        cx.with_record(|me| self.cell.notify(me, Notify::One, None)).map(drop)
    }

    /// As [`notify`](Self::notify), for every thread that is waiting.
    ///
    /// # Errors
    /// If `cx` does not hold the lock.
    #[doc(alias = "notifyAll")]
    #[inline]
    #[track_caller]
    pub fn notify_all(&self, cx: &Context) -> Result<(), NotOwner> {
        crate::sys::note_caller();
        cx.with_record(|me| self.cell.notify(me, Notify::All, None)).map(drop)
    }

    /// As [`notify`](Self::notify), for at most `count` threads, oldest first. Returns how many it has picked.
    /// The wait of each of those returns as notified, whatever timeout or interrupt comes later.
    ///
    /// # Errors
    /// If `cx` does not hold the lock.
    #[doc(alias("Atomics.notify", "memory.atomic.notify"))]
    #[track_caller]
    pub fn notify_up_to(&self, cx: &Context, count: usize) -> Result<usize, NotOwner> {
        Lock::notify_up_to(self, cx, count)
    }

    /// How the lock is represented at the moment.
    #[must_use]
    pub fn state(&self) -> LockState {
        self.cell.state()
    }

    /// Who holds the lock at the moment, and how deep. It neither inflates nor revokes a bias.
    #[must_use]
    pub fn owner(&self) -> Option<Owner> {
        Lock::owner(self)
    }

    /// What a thread dump calls this monitor, while it is fat.
    #[must_use]
    pub fn monitor_id(&self) -> Option<MonitorId> {
        self.cell.monitor_id()
    }

    /// The word itself, to read by its [`layout`](crate::raw::layout).
    #[inline]
    #[must_use]
    pub fn to_bits(&self) -> u64 {
        let _call = crate::sys::hooks::observe();
        self.cell.load().0
    }
}

impl Lock for Header {}

impl Sealed for Header {
    #[inline(always)]
    fn site(&self) -> &dyn Site {
        &self.cell
    }

    fn cancel(&self, ticket: Ticket<'_>) {
        ticket.cancel(&self.cell);
    }
}

impl Default for Header {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Header {
    #[inline]
    fn drop(&mut self) {
        self.cell.reclaim();
    }
}

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let _call = crate::sys::hooks::observe();
        let word = self.cell.load();
        let mut out = f.debug_struct("Header");
        match word.lock() {
            LockBits::Forwarded(address) => out.field("forwarded", &format_args!("{address:#x}")),
            lock => out
                .field("state", &LockState::of(lock))
                .field("hash", &word.get(Field::HASH))
                .field("age", &word.get(Field::AGE))
                .field("collector_bits", &word.get(Field::COLLECTOR)),
        }
        .finish()
    }
}
