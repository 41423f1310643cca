//! Each call that can block, in the form that lets the world stop meanwhile.

use std::time::Duration;

use super::Mutator;
use crate::monitor::call::Call;
use crate::monitor::{Header, Lock, Movable, NotOwner, WaitError, WaitOutcome};
use crate::runtime::{ClassInit, ErroneousClass, InitStep, Initializer};
use crate::sys::Deadline;
use crate::thread::blocking::{self, BlockResult, BlockingCall};
use crate::thread::context::Context;
use crate::thread::{Interrupted, Thread};

/// Each of these blocks inside a safe region, so objects may have moved when it returns. A lock is
/// taken only after that region is left, so no thread is stopped with a lock that it has just taken.
///
/// A `lock` is `&header` if its object can't move, a [`Movable`] if it can, or `table.at(key)`.
///
/// ```
/// use jmm::raw::{Context, Header, MonitorTable};
/// use jmm::runtime::World;
///
/// let (mut mutator, mut cx) = (World::new().attach().leave(), Context::new());
/// let (header, table) = (Header::new(), MonitorTable::<u32>::new());
/// mutator.enter(&mut cx, &header);
/// mutator.enter(&mut cx, table.at(7));
/// assert!(mutator.wait(&mut cx, &header, Some(std::time::Duration::ZERO))?.timed_out());
/// table.exit(7, &cx)?;
/// header.exit(&cx)?;
/// # Ok::<(), jmm::raw::WaitError>(())
/// ```
impl<T> Mutator<T> {
    /// [`Header::enter`].
    #[inline]
    #[doc(alias = "monitorenter")]
    #[track_caller]
    pub fn enter(&mut self, cx: &mut Context, lock: impl Lock) {
        crate::sys::note_caller();
        if let Some(call) = Call::enter(&lock, cx) {
            _ = self.finish(call, || Deadline::NEVER);
        }
    }

    /// [`enter`](Self::enter) on a [`Movable`].
    ///
    /// # Safety
    /// `header` must be valid as a `&Header` until this thread's next safepoint.
    #[inline]
    #[track_caller]
    pub unsafe fn enter_movable(&mut self, cx: &mut Context, header: *const Header) {
        // SAFETY: the caller's promise.
        self.enter(cx, unsafe { Movable::new(header) });
    }

    /// [`Header::enter_interruptibly`]. Returns whether the lock is held.
    ///
    /// # Errors
    /// If the thread is interrupted before it has the lock, or was already.
    #[doc(alias = "lockInterruptibly")]
    #[track_caller]
    pub fn enter_interruptibly(
        &mut self,
        cx: &mut Context,
        lock: impl Lock,
        timeout: Option<Duration>,
    ) -> Result<bool, Interrupted> {
        crate::sys::note_caller();
        let call = Call::enter_interruptibly(&lock, cx, || timeout == Some(Duration::ZERO));
        self.finish(call, || Deadline::after(timeout))
    }

    /// [`Header::wait`].
    ///
    /// # Errors
    /// If `cx` does not hold the lock, or is interrupted and not notified.
    #[track_caller]
    pub fn wait(
        &mut self,
        cx: &mut Context,
        lock: impl Lock,
        timeout: Option<Duration>,
    ) -> Result<WaitOutcome, WaitError> {
        self.any_wait(cx, lock, timeout, true)
    }

    /// [`Header::wait_uninterruptibly`].
    ///
    /// # Errors
    /// If `cx` does not hold the lock.
    #[doc(alias = "awaitUninterruptibly")]
    #[track_caller]
    pub fn wait_uninterruptibly(
        &mut self,
        cx: &mut Context,
        lock: impl Lock,
        timeout: Option<Duration>,
    ) -> Result<WaitOutcome, NotOwner> {
        self.any_wait(cx, lock, timeout, false).map_err(|_| NotOwner)
    }

    /// [`wait`](Self::wait) on a [`Movable`].
    ///
    /// # Errors
    /// If `cx` does not hold the lock, or is interrupted and not notified.
    ///
    /// # Safety
    /// As for [`enter_movable`](Self::enter_movable).
    #[track_caller]
    pub unsafe fn wait_movable(
        &mut self,
        cx: &mut Context,
        header: *const Header,
        timeout: Option<Duration>,
    ) -> Result<WaitOutcome, WaitError> {
        // SAFETY: the caller's promise.
        self.wait(cx, unsafe { Movable::new(header) }, timeout)
    }

    #[track_caller]
    fn any_wait(
        &mut self,
        cx: &mut Context,
        lock: impl Lock,
        timeout: Option<Duration>,
        is_interruptible: bool,
    ) -> Result<WaitOutcome, WaitError> {
        crate::sys::note_caller();
        let deadline = Deadline::after(timeout);
        let call = Call::wait(&lock, cx, deadline, is_interruptible)?;
        Ok(WaitOutcome::of(self.finish(call, || deadline))?)
    }

    #[inline]
    fn finish(&mut self, call: Call<'_>, deadline: impl FnOnce() -> Deadline) -> BlockResult {
        call.block_in(deadline, &mut |block| self.safe_region(block))
    }

    #[track_caller]
    fn block_in_safe_region(
        &mut self,
        call: BlockingCall<'_>,
        timeout: Option<Duration>,
    ) -> BlockResult {
        crate::sys::note_caller();
        call.block_in(timeout, &mut |block| self.safe_region(block))
    }

    /// [`Context::park`].
    #[track_caller]
    pub fn park(&mut self, cx: &Context, timeout: Option<Duration>) {
        _ = self.block_in_safe_region(blocking::park(cx.thread()), timeout);
    }

    /// [`Context::sleep`].
    ///
    /// # Errors
    /// If the thread is interrupted, or was already.
    #[track_caller]
    pub fn sleep(&mut self, cx: &Context, duration: Duration) -> Result<(), Interrupted> {
        self.block_in_safe_region(blocking::sleep(cx.thread()), Some(duration)).map(drop)
    }

    /// [`Context::join`].
    ///
    /// # Errors
    /// If this thread is interrupted, or was already, while `thread` is alive.
    #[track_caller]
    pub fn join(
        &mut self,
        cx: &Context,
        thread: &Thread,
        timeout: Option<Duration>,
    ) -> Result<bool, Interrupted> {
        self.block_in_safe_region(blocking::join(cx.thread(), thread), timeout)
    }

    /// [`ClassInit::initialize`]. `initializer` gets the mutator and the context back, so it can
    /// make any of these calls, also for this class. A clone of its error is kept as the class's
    /// [`cause`](ClassInit::cause).
    ///
    /// ```
    /// use jmm::raw::{Context, Header};
    /// use jmm::runtime::{ClassInit, ErroneousClass, World};
    ///
    /// let (mut mutator, mut cx) = (World::new().attach().leave(), Context::new());
    /// let (class, header) = (ClassInit::new(), Header::new());
    /// mutator.initialize(&mut cx, &class, |mutator, cx| {
    ///     mutator.enter(cx, &header);
    ///     header.exit(cx).unwrap();
    ///     mutator.initialize::<ErroneousClass>(cx, &class, |_, _| unreachable!())
    /// })?;
    /// # Ok::<(), ErroneousClass>(())
    /// ```
    ///
    /// # Errors
    /// The thread that ran `initializer` gets its error. All others get [`ErroneousClass`].
    #[inline]
    #[track_caller]
    pub fn initialize<E: From<ErroneousClass> + Clone + Send + Sync + 'static>(
        &mut self,
        cx: &mut Context,
        class: &ClassInit,
        initializer: impl FnOnce(&mut Self, &mut Context) -> Result<(), E>,
    ) -> Result<(), E> {
        crate::sys::note_caller();
        let Some(running) = self.begin_initialize(cx, class)? else { return Ok(()) };
        let result = initializer(self, cx);
        match &result {
            Ok(()) => running.finish(),
            Err(cause) => running.fail_with(cause.clone()),
        }
        result
    }

    /// [`ClassInit::begin`]. The result borrows nothing, so it suits a runtime whose `<clinit>`
    /// needs the whole of its thread, or runs in a new frame of the interpreter.
    ///
    /// # Errors
    /// If the class's initialiser has failed.
    #[inline]
    #[track_caller]
    pub fn begin_initialize(
        &mut self,
        cx: &mut Context,
        class: &ClassInit,
    ) -> Result<Option<Initializer>, ErroneousClass> {
        crate::sys::note_caller();
        match class.try_begin(cx)? {
            InitStep::Ready => Ok(None),
            InitStep::Run(initializer) => Ok(Some(initializer)),
            InitStep::Wait(ticket) => self.safe_region(|| ticket.block()).map(|()| None),
        }
    }
}
