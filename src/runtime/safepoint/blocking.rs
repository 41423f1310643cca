//! Each call that can block, in the form that lets the world stop meanwhile.

use std::time::Duration;

use super::Mutator;
use crate::monitor::{EnterTicket, Header, Lock, WaitError, WaitOutcome, WaitTicket};
use crate::runtime::{ClassInit, ErroneousClass, InitStep, Initializer};
use crate::thread::context::Context;
use crate::thread::{Interrupted, Thread};

/// Each of these blocks inside a safe region, so objects may have moved when it returns. A lock is
/// taken only after that region is left, so no thread is stopped with a lock that it has just taken.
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
    /// [`Header::enter`] on `&header` or on `table.at(key)`.
    ///
    /// The header is borrowed throughout, so its object must not move. If it can, call
    /// [`enter_movable`](Self::enter_movable).
    #[inline]
    #[doc(alias = "monitorenter")]
    #[track_caller]
    pub fn enter(&mut self, cx: &mut Context, lock: impl Lock) {
        crate::sys::note_caller();
        if let Some(ticket) = lock.begin_enter(cx) {
            self.finish_enter(ticket);
        }
    }

    /// [`enter`](Self::enter), for an object that a collector may move. Keep the object in a root,
    /// and read its address from there afterwards.
    ///
    /// # Safety
    /// `header` must be valid as a `&Header` until this thread's next safepoint. The call does not
    /// use it after that.
    #[inline]
    #[track_caller]
    pub unsafe fn enter_movable(&mut self, cx: &mut Context, header: *const Header) {
        crate::sys::note_caller();
        // SAFETY: the caller's promise. The borrow ends here, since a ticket does not keep it.
        if let Some(ticket) = Header::begin_enter(unsafe { &*header }, cx) {
            self.finish_enter(ticket);
        }
    }

    /// [`Header::enter_interruptibly`], with a `lock` as for [`enter`](Self::enter). Returns whether
    /// the lock is held.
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
        if cx.interrupted() {
            return Err(Interrupted);
        }
        lock.begin_enter(cx).map_or(Ok(true), |it| self.finish_enter_interruptibly(it, timeout))
    }

    /// Finishes a ticket from [`Header::begin_enter`] as [`EnterTicket::block_interruptibly`] does. A
    /// ticket does not borrow the header, so this is the form for an object that may move.
    ///
    /// # Errors
    /// If the thread is interrupted, or was already, and the lock is not free.
    #[track_caller]
    pub fn finish_enter_interruptibly(
        &mut self,
        ticket: EnterTicket<'_>,
        timeout: Option<Duration>,
    ) -> Result<bool, Interrupted> {
        crate::sys::note_caller();
        ticket.block_interruptibly_in(timeout, |block| self.safe_region(block))
    }

    #[cold]
    fn finish_enter(&mut self, ticket: EnterTicket<'_>) {
        let mut queued = Some(ticket);
        while let Some(mut ticket) = queued {
            self.safe_region(|| ticket.block_until_ready());
            queued = ticket.try_enter().err();
        }
    }

    /// [`Header::wait`], with a `lock` as for [`enter`](Self::enter).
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
        crate::sys::note_caller();
        self.finish_wait(lock.begin_wait(cx)?, timeout)
    }

    /// [`wait`](Self::wait), for an object that a collector may move.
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
        crate::sys::note_caller();
        // SAFETY: the caller's promise. The borrow ends here, since a ticket does not keep it.
        let ticket = Header::begin_wait(unsafe { &*header }, cx)?;
        self.finish_wait(ticket, timeout)
    }

    fn finish_wait(
        &mut self,
        mut ticket: WaitTicket<'_>,
        timeout: Option<Duration>,
    ) -> Result<WaitOutcome, WaitError> {
        loop {
            self.safe_region(|| ticket.block_until_ready(timeout));
            match ticket.try_enter() {
                Ok(outcome) => return Ok(outcome?),
                Err(still_queued) => ticket = still_queued,
            }
        }
    }

    /// [`Context::park`].
    #[track_caller]
    pub fn park(&mut self, cx: &Context, timeout: Option<Duration>) {
        crate::sys::note_caller();
        self.safe_region(|| cx.park(timeout));
    }

    /// [`Context::sleep`].
    ///
    /// # Errors
    /// If the thread is interrupted, or was already.
    #[track_caller]
    pub fn sleep(&mut self, cx: &Context, duration: Duration) -> Result<(), Interrupted> {
        crate::sys::note_caller();
        self.safe_region(|| cx.sleep(duration))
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
        crate::sys::note_caller();
        self.safe_region(|| cx.join(thread, timeout))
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
