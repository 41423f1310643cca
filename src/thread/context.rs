//! One language thread, as its runtime holds it.

use std::cell::Cell;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::time::Duration;

use super::events::{Hook, MonitorEvent};
use super::record::{Pinned, Record};
use super::registry::Listed;
use super::signal::NO_TIMER;
use super::{AlreadyStarted, Interrupted, State, Thread, blocking};
use crate::sys::{self, tuning};

/// A context that has pinned records this often counts as busy, and may keep a larger id.
const BUSY_PINS: u32 = 256;

/// One language thread: what owns locks, sleeps, parks and is interrupted.
///
/// A runtime makes one for each of its threads or tasks and passes it to every call. It may move
/// between OS threads, and one OS thread may run many. Dropping it ends the thread, which
/// releases the locks that it still holds. That happens-before the next enter of each, and before any
/// join that returns.
///
/// ```
/// use jmm::raw::Context;
///
/// let main = Context::new();
/// let worker = Context::new();
/// let handle = worker.thread().clone();
/// std::thread::spawn(move || worker.park(None));
/// handle.unpark();
/// assert_eq!(main.join(&handle, None), Ok(true));
/// ```
///
/// It is one thread, so two cannot share it:
///
/// ```compile_fail,E0277
/// fn shared<T: Sync>() {}
/// shared::<jmm::raw::Context>();
/// ```
#[repr(C)]
pub struct Context {
    /// The record, once the thread keeps one for life.
    kept: Cell<Option<&'static Record>>,
    /// The record that it pinned last, which is still its own if it holds a lock.
    last: Cell<Option<&'static Record>>,
    pins: Cell<u32>,
    thread: Thread,
    /// Always false for an OS thread, whose guards may outlive it.
    releases_locks: bool,
    _listed: Listed,
    home: sys::hooks::Home,
}

impl Context {
    /// Where compiled code finds the record.
    #[cfg(not(model))]
    pub(crate) const RECORD_OFFSET: usize = std::mem::offset_of!(Self, kept);

    /// Starts a new thread, with a default name.
    #[must_use]
    pub fn new() -> Self {
        Self::running(Thread::new(None, State::Runnable))
    }

    /// Starts a thread made by [`Thread::unstarted`]. Java's `Thread.start`: call it in the parent,
    /// and hand the context to whatever will run the thread. If that can fail, use a
    /// [`Starting`](crate::raw::Starting).
    ///
    /// # Errors
    /// If the thread was started before.
    pub fn start(thread: &Thread) -> Result<Self, AlreadyStarted> {
        Listed::start(thread).map(|_listed| Self::running(thread.clone()))
    }

    pub(super) fn running(thread: Thread) -> Self {
        let cx = Self {
            kept: Default::default(),
            last: Default::default(),
            pins: Default::default(),
            releases_locks: true,
            _listed: Listed::new(&thread),
            thread: thread.context_seat(),
            home: sys::hooks::Home::new(),
        };
        cx.pin();
        cx
    }

    /// Makes the locks that the thread holds at its end stay held for good, as those of Python's threads do.
    /// Its id is then never reused.
    ///
    /// ```
    /// use jmm::raw::{Context, Header};
    ///
    /// let header = Header::new();
    /// header.enter(&Context::new().keeping_locks());
    /// assert!(!header.try_enter(&Context::new()));
    /// ```
    #[must_use]
    pub fn keeping_locks(mut self) -> Self {
        self.releases_locks = false;
        self
    }

    /// The handle by which others reach this thread. Java's `Thread.currentThread`.
    #[inline]
    #[must_use]
    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    /// Runs `body` with this thread's record. After that the record stays the thread's only for as
    /// long as it holds a lock or a ticket.
    #[inline(always)]
    pub(crate) fn with_record<R>(&self, body: impl FnOnce(&'static Record) -> R) -> R {
        self.home.check();
        match self.kept.get() {
            Some(record) => body(record),
            None => self.with_pinned(body),
        }
    }

    #[cold]
    #[inline(never)]
    fn with_pinned<R>(&self, body: impl FnOnce(&'static Record) -> R) -> R {
        body(self.pin().record())
    }

    /// Pins the record that the thread has, or else a free one, and keeps it if its id is small.
    ///
    /// Any thread may keep one of the first quarter of the ids that fit in a header, and a busy
    /// thread one of the next half. So however many threads are idle, a quarter is left to be pinned.
    pub(super) fn pin(&self) -> Pinned {
        self.home.check();
        if let Some(record) = self.kept.get() {
            return record.pin();
        }
        let pinned = self.pin_last().unwrap_or_else(|| Record::acquire(self.thread.clone()));
        self.last.set(Some(pinned.record()));
        self.pins.set(self.pins.get().saturating_add(1));
        let quarters: u32 = if self.pins.get() < BUSY_PINS { 1 } else { 3 };
        if pinned.record().id.0.get() <= quarters.saturating_mul(tuning().kept_ids) {
            pinned.keep();
            self.kept.set(self.last.get());
        }
        pinned
    }

    fn pin_last(&self) -> Option<Pinned> {
        self.last.get()?.pin_if_serving(self.thread.id())
    }

    pub(super) fn last_record(&self) -> Option<&'static Record> {
        self.home.check();
        self.last.get()
    }

    /// Makes a field of the runtime's own the thread's interrupt flag, as `Thread.interrupted` is in recent
    /// JDKs. From now on every call that tests or clears the flag uses the field.
    ///
    /// `is_set` is a volatile read of the field, and `take` a volatile swap with false. An interrupter sets
    /// the field and then calls [`Thread::interrupt`]. The thread may clear it with no call.
    ///
    /// The field's object may move: a [`Mutator`](crate::runtime::Mutator)'s calls use it only outside
    /// their safe regions, and a dump never does. Any other call, and [`Thread::is_interrupted`], uses it on the
    /// calling thread, which must then be able to reach it.
    ///
    /// Both closures may run under an internal lock. They must not use a monitor or wait for a thread that
    /// does, and a panic in them aborts. They are dropped with the context.
    ///
    /// While the context is [current](Self::make_current), a wait that races with an interrupt which is then
    /// cleared may return with no notification, as Java allows.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use std::time::Duration;
    ///
    /// let (mut cx, field) = (jmm::raw::Context::new(), Arc::new(jmm::Volatile::new(true)));
    /// let (read, taken) = (Arc::clone(&field), Arc::clone(&field));
    /// cx.set_interrupt_field(move || read.load(), move || taken.swap(false));
    /// assert_eq!((cx.sleep(Duration::MAX), field.load()), (Err(jmm::Interrupted), false));
    /// ```
    #[doc(alias = "interrupt0")]
    pub fn set_interrupt_field(
        &mut self,
        is_set: impl Fn() -> bool + Send + Sync + 'static,
        take: impl Fn() -> bool + Send + Sync + 'static,
    ) {
        let _call = sys::hooks::brief();
        self.thread.set_interrupt_field(Box::new(is_set), Box::new(take));
    }

    /// Has `hook` told when an enter with this context has to queue, when a wait begins, and when each ends and
    /// how long it took. That is what JFR, JVMTI and `getBlockedTime` need. It replaces any earlier hook, and
    /// is dropped with the context. An enter that does not queue costs no more than before.
    ///
    /// The hook runs on this thread, inside the call, and a `Mutator` is running then. No internal lock is held.
    /// It must not use this context, and a panic in it aborts.
    ///
    /// ```
    /// use jmm::raw::{Context, Header, MonitorEvent};
    ///
    /// let (header, mut cx) = (Header::new(), Context::new());
    /// cx.set_monitor_hook(|event| {
    ///     if let MonitorEvent::WaitEnded { waited, blocked, .. } = event {
    ///         println!("waited for {waited:?}, and was then blocked for {blocked:?}");
    ///     }
    /// });
    /// header.enter(&cx);
    /// header.wait(&cx, Some(std::time::Duration::from_millis(1)))?;
    /// # Ok::<(), jmm::raw::WaitError>(())
    /// ```
    pub fn set_monitor_hook(&mut self, hook: impl Fn(MonitorEvent) + Send + Sync + 'static) {
        self.thread.monitor_hook().set(Hook(Box::new(hook)));
    }

    /// Tests and clears the interrupt flag, as one step. Java's `Thread.interrupted`.
    #[inline]
    #[track_caller]
    pub fn interrupted(&self) -> bool {
        sys::note_caller();
        sys::hooks::note_result("interrupted", self.thread.take_interrupt())
    }

    /// Blocks for at least `duration`, and keeps its monitors meanwhile. Java's `Thread.sleep`.
    ///
    /// # Errors
    /// If the thread is interrupted, or was already, even when `duration` is zero.
    #[track_caller]
    pub fn sleep(&self, duration: Duration) -> Result<(), Interrupted> {
        sys::note_caller();
        blocking::sleep(&self.thread).block(Some(duration)).map(drop)
    }

    /// Blocks until it can take the permit, the interrupt flag is set, or the timeout has passed.
    /// It leaves the flag as it is, and never returns for another reason. Java's `Unsafe.park`.
    ///
    /// As that does, it takes the permit even if the timeout is zero.
    #[doc(alias = "parkNanos")]
    #[track_caller]
    pub fn park(&self, timeout: Option<Duration>) {
        sys::note_caller();
        _ = blocking::park(&self.thread).block(timeout);
    }

    /// Blocks while `thread` is alive, and returns false if the timeout passed first. Java's
    /// `Thread.join`. Everything that `thread` did happens-before a return of true.
    ///
    /// # Errors
    /// If this thread is interrupted, or was already, while `thread` is alive.
    #[track_caller]
    pub fn join(&self, thread: &Thread, timeout: Option<Duration>) -> Result<bool, Interrupted> {
        sys::note_caller();
        blocking::join(&self.thread, thread).block(timeout)
    }
}

/// The same calls for a task. Each future is `Send` if its timer is, and needs no particular
/// executor. Dropping one consumes neither the permit nor an interrupt. A `timer` is any future
/// that completes when time is up, such as `tokio::time::sleep(duration)`.
///
/// A waker that panics aborts the process, since other threads' wake-ups would be lost with it.
impl Context {
    /// [`sleep`](Self::sleep) until `timer` completes.
    ///
    /// # Errors
    /// If the thread is interrupted, or was already.
    #[track_caller]
    pub fn sleep_until(
        &mut self,
        timer: impl Future,
    ) -> impl Future<Output = Result<(), Interrupted>> {
        sys::traced("sleep_until", async move {
            blocking::sleep(&self.thread).until(Some(timer)).await.map(drop)
        })
    }

    /// [`park`](Self::park) with no timeout.
    #[track_caller]
    pub fn park_async(&mut self) -> impl Future<Output = ()> {
        sys::traced("park_async", async move {
            _ = blocking::park(&self.thread).until(NO_TIMER).await;
        })
    }

    /// [`park`](Self::park) until `timer` completes, at the latest.
    #[track_caller]
    pub fn park_until(&mut self, timer: impl Future) -> impl Future<Output = ()> {
        sys::traced("park_until", async move {
            _ = blocking::park(&self.thread).until(Some(timer)).await;
        })
    }

    /// [`join`](Self::join) with no timeout.
    ///
    /// # Errors
    /// If this thread is interrupted, or was already, while `thread` is alive.
    #[track_caller]
    pub fn join_async(&mut self, thread: &Thread) -> impl Future<Output = Result<(), Interrupted>> {
        sys::traced("join_async", async move {
            blocking::join(&self.thread, thread).until(NO_TIMER).await.map(drop)
        })
    }

    /// [`join`](Self::join), which gives false if `timer` completes first.
    ///
    /// # Errors
    /// If this thread is interrupted, or was already, while `thread` is alive.
    #[track_caller]
    pub fn join_until(
        &mut self,
        thread: &Thread,
        timer: impl Future,
    ) -> impl Future<Output = Result<bool, Interrupted>> {
        sys::traced("join_until", async move {
            blocking::join(&self.thread, thread).until(Some(timer)).await
        })
    }

    /// Awaits any `future`, such as a read from a socket, and drops it if the thread is interrupted.
    /// The thread stays [`Runnable`](State::Runnable) meanwhile, as Java's does in a native call.
    ///
    /// # Errors
    /// If the thread is interrupted before `future` is ready, or was already.
    #[track_caller]
    pub fn interruptible<F: Future>(
        &mut self,
        future: F,
    ) -> impl Future<Output = Result<F::Output, Interrupted>> {
        sys::traced(
            "interruptible",
            async move { blocking::interruptible(&self.thread, future).await },
        )
    }
}

/// No call leaves a context half changed when it unwinds.
impl RefUnwindSafe for Context {}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if !sys::others_are_gone() {
            self.home.check();
            if let Some(pinned) = self.kept.get().map(Record::pin).or_else(|| self.pin_last()) {
                pinned.retire(self.releases_locks);
            }
            // The runtime's destructors may panic, and joiners must not wait for ever then.
            let _ends = sys::OnDrop(|| self.thread.terminate());
            self.thread.drop_callbacks();
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.thread).finish()
    }
}
