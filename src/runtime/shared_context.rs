//! A context that a task reaches through `&self`.

mod ending;
mod synchronized;

use std::cell::UnsafeCell;
use std::error::Error;
use std::fmt;
use std::future::Pending;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::RefUnwindSafe;
use std::sync::Arc;

pub use ending::LastStep;
pub use synchronized::{HasMonitor, Synchronized};

use super::{ClassInit, ErroneousClass, Initializer};
use crate::monitor::{Lock, NotOwner, WaitError, WaitOutcome, call};
use crate::sys::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sys::{self, AtomicU32};
use crate::thread::context::Context;
use crate::thread::{Interrupted, Thread, blocking};

/// A [`ContextGuard`] exists.
const LENT: u32 = 1;
/// Whoever leaves this as the only bit drops the context.
const ENDED: u32 = 2;

/// A [`Context`] that can live in an `Arc`, as async runtimes pass their threads around. It lends the
/// context to one call at a time. A clone is the same thread.
///
/// A `lock` is `&header` if its object can't move, a [`Movable`](crate::raw::Movable) if it can, or
/// `table.at(key)`. A `timer` is any future that completes when time is up,
/// as from `timeout.map(tokio::time::sleep)`. A call that succeeds at once does not yield.
///
/// ```
/// use jmm::raw::{Context, Header};
/// use jmm::runtime::SharedContext;
///
/// # #[tokio::main] async fn main() {
/// static LOCK: Header = Header::new();
/// let (cx, main) = (SharedContext::new(Context::new()), SharedContext::new(Context::new()));
/// let its = cx.clone();
/// let task = tokio::spawn(cx.end_after(async move {
///     its.enter(&LOCK).await;
///     its.park(SharedContext::NO_TIMER).await;
/// }));
/// task.abort();
/// main.join(cx.thread(), SharedContext::NO_TIMER).await.unwrap();
/// main.enter(&LOCK).await;
/// # }
/// ```
///
/// # Panics
/// Each call that needs the context panics, and changes nothing, if another is under way or the thread
/// has been [ended](Self::end). [`try_lend`](Self::try_lend) returns that as an error.
#[derive(Clone)]
pub struct SharedContext(Arc<Shared>);

struct Shared {
    thread: Thread,
    state: AtomicU32,
    /// `None` once the thread has ended.
    live: UnsafeCell<Option<Live>>,
}

/// A thread that has not ended. Dropping it ends the thread.
struct Live {
    before_end: Vec<Box<dyn FnOnce() + Send>>,
    cx: Context,
}

impl Drop for Live {
    fn drop(&mut self) {
        if !sys::others_are_gone() {
            for step in self.before_end.drain(..) {
                step();
            }
        }
    }
}

// SAFETY: `state` is a lock for `live`, which is `Send`.
unsafe impl Sync for Shared {}
impl RefUnwindSafe for Shared {}

impl Shared {
    /// # Safety
    /// The caller has just changed the state to `ENDED` alone, with an acquire.
    unsafe fn drop_context(&self) {
        // SAFETY: no guard exists, none can be made now, and the state changes to that only once.
        drop(unsafe { &mut *self.live.get() }.take());
    }
}

impl SharedContext {
    /// The `timer` for no timeout.
    pub const NO_TIMER: Option<Pending<()>> = None;

    /// Shares `cx`. Its thread ends at [`end`](Self::end), or else when the last clone is dropped.
    #[must_use]
    pub fn new(cx: Context) -> Self {
        let (thread, state) = (cx.thread().clone(), AtomicU32::new(0));
        let live = UnsafeCell::new(Some(Live { before_end: Vec::new(), cx }));
        Self(Arc::new(Shared { thread, state, live }))
    }

    #[track_caller]
    pub(super) fn before_end(&self, step: impl FnOnce() + Send + 'static) {
        self.lend().live().before_end.push(Box::new(step));
    }

    /// The thread's handle. This works at any time.
    #[must_use]
    pub fn thread(&self) -> &Thread {
        &self.0.thread
    }

    /// The context, for any call that is not here: `header.identity_hash(&cx.lend())`. The guard is `Send`.
    #[inline]
    #[track_caller]
    pub fn lend(&self) -> ContextGuard<'_> {
        match self.try_lend() {
            Ok(guard) => guard,
            Err(error) => panic!("jmm: {error}"),
        }
    }

    /// As [`lend`](Self::lend).
    ///
    /// # Errors
    /// If another call is under way, or the thread has been ended.
    #[inline]
    pub fn try_lend(&self) -> Result<ContextGuard<'_>, ContextUnavailable> {
        // Acquire: pairs with the release when the last guard was dropped.
        match self.0.state.compare_exchange(0, LENT, Acquire, Relaxed) {
            Ok(_) => Ok(ContextGuard(&self.0, PhantomData)),
            Err(LENT) => Err(ContextUnavailable::InUse),
            Err(_) => Err(ContextUnavailable::Ended),
        }
    }

    /// Ends the thread, as dropping a [`Context`] does: its locks are released, and joins return. If a
    /// call is under way, that is put off until the call is over. A second `end` does nothing.
    pub fn end(&self) {
        // AcqRel: pairs with the same when a guard is dropped.
        if !sys::abandoned() && self.0.state.fetch_or(ENDED, AcqRel) == 0 {
            // SAFETY: that is the change.
            unsafe { self.0.drop_context() };
        }
    }

    /// [`Context::interrupted`]. This works at any time.
    pub fn interrupted(&self) -> bool {
        self.thread().take_interrupt()
    }

    /// Takes the lock. Interrupts are ignored.
    #[doc(alias = "monitorenter")]
    #[track_caller]
    pub fn enter(&self, lock: impl Lock) -> impl Future<Output = ()> {
        sys::traced("enter", async move {
            if let Some(ticket) = lock.begin_enter(&mut self.lend()) {
                ticket.await;
            }
        })
    }

    /// Takes the lock, and returns true unless `timer` completes first.
    ///
    /// # Errors
    /// If the thread is interrupted before it has the lock, or was already.
    #[doc(alias = "lockInterruptibly")]
    #[track_caller]
    pub fn enter_interruptibly(
        &self,
        lock: impl Lock,
        timer: Option<impl Future>,
    ) -> impl Future<Output = Result<bool, Interrupted>> {
        sys::traced("enter_interruptibly", async move {
            call::await_enter_interruptibly(lock, &mut self.lend(), timer).await
        })
    }

    /// Releases one level of the lock. It is no future, so a guard's `Drop` can call it.
    ///
    /// # Errors
    /// If the thread does not hold the lock, as after its end or a wait that was cancelled.
    #[doc(alias = "monitorexit")]
    #[track_caller]
    pub fn exit(&self, lock: impl Lock) -> Result<(), NotOwner> {
        match self.try_lend() {
            Ok(cx) => lock.exit(&cx),
            Err(ContextUnavailable::Ended) => Err(NotOwner),
            Err(error) => panic!("jmm: {error}"),
        }
    }

    /// `Object.wait`. If it is cancelled, the lock stays released.
    ///
    /// # Errors
    /// If the thread does not hold the lock, or is interrupted and not notified.
    #[track_caller]
    pub fn wait(
        &self,
        lock: impl Lock,
        timer: Option<impl Future>,
    ) -> impl Future<Output = Result<WaitOutcome, WaitError>> {
        sys::traced(
            "wait",
            async move { call::await_wait(lock, &mut self.lend(), timer, true).await },
        )
    }

    /// As [`wait`](Self::wait), but it ignores interrupts, and leaves the flag as it is.
    ///
    /// # Errors
    /// If the thread does not hold the lock.
    #[doc(alias = "awaitUninterruptibly")]
    #[track_caller]
    pub fn wait_uninterruptibly(
        &self,
        lock: impl Lock,
        timer: Option<impl Future>,
    ) -> impl Future<Output = Result<WaitOutcome, NotOwner>> {
        sys::traced("wait_uninterruptibly", async move {
            call::await_wait(lock, &mut self.lend(), timer, false).await.map_err(|_| NotOwner)
        })
    }

    /// [`Context::sleep_until`].
    ///
    /// # Errors
    /// If the thread is interrupted, or was already.
    #[track_caller]
    pub fn sleep(&self, timer: impl Future) -> impl Future<Output = Result<(), Interrupted>> {
        sys::traced("sleep", async move { self.lend().sleep_until(timer).await })
    }

    /// [`Context::park_until`].
    #[track_caller]
    pub fn park(&self, timer: Option<impl Future>) -> impl Future<Output = ()> {
        sys::traced("park", async move {
            let _lent = self.lend();
            _ = blocking::park(self.thread()).until(timer).await;
        })
    }

    /// [`Context::join_until`].
    ///
    /// # Errors
    /// If this thread is interrupted, or was already, while `thread` is alive.
    #[track_caller]
    pub fn join(
        &self,
        thread: &Thread,
        timer: Option<impl Future>,
    ) -> impl Future<Output = Result<bool, Interrupted>> {
        sys::traced("join", async move {
            let _lent = self.lend();
            blocking::join(self.thread(), thread).until(timer).await
        })
    }

    /// [`Context::interruptible`]. `future` can't use this context.
    ///
    /// # Errors
    /// If the thread is interrupted before `future` is ready, or was already.
    #[track_caller]
    pub fn interruptible<F: Future>(
        &self,
        future: F,
    ) -> impl Future<Output = Result<F::Output, Interrupted>> {
        sys::traced("interruptible", async move { self.lend().interruptible(future).await })
    }

    /// [`ClassInit::begin_async`]. The context is free again while the initialiser runs.
    ///
    /// # Errors
    /// If the class's initialiser has failed.
    #[track_caller]
    pub fn begin_initialize(
        &self,
        class: &ClassInit,
    ) -> impl Future<Output = Result<Option<Initializer>, ErroneousClass>> {
        sys::traced("begin_initialize", async move {
            if class.is_flagged() { Ok(None) } else { class.begin_async(&mut self.lend()).await }
        })
    }
}

impl fmt::Debug for SharedContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedContext").field(self.thread()).finish()
    }
}

/// The context of a [`SharedContext`], until this is dropped. Like a context, it is not `Sync`:
///
/// ```compile_fail,E0277
/// fn shared<T: Sync>() {}
/// shared::<jmm::runtime::ContextGuard<'_>>();
/// ```
#[must_use = "it lends the context only until it is dropped"]
pub struct ContextGuard<'a>(&'a Shared, PhantomData<&'a mut Context>);

impl ContextGuard<'_> {
    #[inline]
    fn live(&mut self) -> &mut Live {
        // SAFETY: this guard has set `LENT`.
        unsafe { &mut *self.0.live.get() }.as_mut().expect("an end waits for the guard")
    }
}

impl Deref for ContextGuard<'_> {
    type Target = Context;

    #[inline]
    fn deref(&self) -> &Context {
        // SAFETY: this guard has set `LENT`.
        &unsafe { &*self.0.live.get() }.as_ref().expect("an end waits for the guard").cx
    }
}

impl DerefMut for ContextGuard<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Context {
        &mut self.live().cx
    }
}

impl Drop for ContextGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        // AcqRel: pairs with `try_lend` and `end`.
        if !sys::abandoned() && self.0.state.fetch_and(!LENT, AcqRel) & ENDED != 0 {
            // SAFETY: that is the change.
            unsafe { self.0.drop_context() };
        }
    }
}

impl fmt::Debug for ContextGuard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ContextGuard").field(&self.0.thread).finish()
    }
}

/// Why a [`SharedContext`] can't lend its context. Nothing was changed.
///
/// ```
/// use jmm::runtime::{ContextUnavailable, SharedContext};
///
/// let cx = SharedContext::new(jmm::raw::Context::new());
/// let _lent = cx.lend();
/// assert_eq!(cx.try_lend().unwrap_err(), ContextUnavailable::InUse);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ContextUnavailable {
    /// Another call is under way.
    InUse,
    /// [`SharedContext::end`] has been called.
    Ended,
}

impl fmt::Display for ContextUnavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InUse => {
                "two calls on one SharedContext overlap, and a thread makes one at a time"
            }
            Self::Ended => "the thread of this SharedContext has been ended",
        })
    }
}

impl Error for ContextUnavailable {}
