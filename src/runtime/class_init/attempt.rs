//! The one run of a class's initialiser, from both sides: its thread, and those that wait for it.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::ErroneousClass;
use crate::internal::Mutex;
use crate::sys::{self, Deadline, Untracked};
use crate::thread::seat::{Dependency, Initialization};
use crate::thread::signal::NO_TIMER;
use crate::thread::waiters::Waiters;
use crate::thread::{State, Thread, registry};

/// What the initialising thread shares with the threads that wait for it. A class has at most one.
pub(super) struct Attempt {
    id: u64,
    /// The id of the thread that runs the initialiser.
    runner: u64,
    /// `None` until the initialiser ends. The lock makes all that the initialiser did happen-before
    /// each thread that finds its result here.
    result: Mutex<Option<Result<(), ErroneousClass>>>,
    /// Why it failed, in the runtime's own type. Set at most once, before `result`.
    cause: Mutex<Option<Arc<dyn Any + Send + Sync>>>,
    waiters: Waiters<Thread>,
}

impl Attempt {
    pub(super) fn by(runner: &Thread) -> Arc<Self> {
        static MADE: Untracked = Untracked::new(0);
        Arc::new(Self {
            id: MADE.add(1),
            runner: runner.id(),
            result: Mutex::new(None),
            cause: Mutex::new(None),
            waiters: Waiters::new(),
        })
    }

    pub(super) fn is_by(&self, thread: &Thread) -> bool {
        self.runner == thread.id()
    }

    pub(super) fn result(&self) -> Option<Result<(), ErroneousClass>> {
        let mut result = self.result.lock();
        if result.is_none() && registry::has_vanished(self.runner) {
            *result = Some(Err(ErroneousClass));
        }
        *result
    }

    pub(super) fn cause(&self) -> Option<Arc<dyn Any + Send + Sync>> {
        self.cause.lock().clone()
    }
}

impl Initialization for Attempt {
    fn id(&self) -> u64 {
        self.id
    }

    fn runner(&self) -> u64 {
        self.runner
    }

    fn has_ended(&self) -> bool {
        self.result().is_some()
    }
}

/// The duty to run a class's initialiser, and to say how that went.
///
/// It borrows nothing, so it can sit in the interpreter's `<clinit>` frame. Dropping it fails the
/// class, so a panic or a cancelled task leaves no thread waiting.
///
/// ```
/// use jmm::raw::Context;
/// use jmm::runtime::ClassInit;
///
/// let (class, cx) = (ClassInit::new(), Context::new());
/// let initializer = class.begin(&cx)?.expect("the first request");
/// assert!(class.begin(&cx)?.is_none() && !class.is_initialized());
/// initializer.finish();
/// assert!(class.is_initialized());
/// # Ok::<(), jmm::runtime::ErroneousClass>(())
/// ```
#[must_use = "dropping it fails the class"]
pub struct Initializer {
    attempt: Arc<Attempt>,
    /// What dropping this will report: a failure, until `finish` says otherwise.
    result: Result<(), ErroneousClass>,
}

impl Initializer {
    pub(super) fn new(attempt: &Arc<Attempt>) -> Self {
        Self { attempt: Arc::clone(attempt), result: Err(ErroneousClass) }
    }

    /// Marks the class initialised, and wakes the threads that wait for it.
    #[track_caller]
    pub fn finish(mut self) {
        crate::sys::note_caller();
        self.result = Ok(());
    }

    /// Marks the class erroneous for good, and wakes the threads that wait for it.
    #[track_caller]
    pub fn fail(self) {
        crate::sys::note_caller();
    }

    /// As [`fail`](Self::fail), and keeps `cause` for [`ClassInit::cause`](super::ClassInit::cause).
    #[track_caller]
    pub fn fail_with(self, cause: impl Any + Send + Sync) {
        crate::sys::note_caller();
        *self.attempt.cause.lock() = Some(Arc::new(cause));
    }
}

impl Drop for Initializer {
    fn drop(&mut self) {
        if !sys::abandoned() {
            self.attempt.result.lock().get_or_insert(self.result);
            sys::hooks::note(if self.result.is_ok() {
                "finishes a class"
            } else {
                "fails a class"
            });
            self.attempt.waiters.wake_all();
        }
    }
}

impl fmt::Debug for Initializer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Initializer").field("thread", &self.attempt.runner).finish()
    }
}

/// A wait for another thread to initialise a class.
///
/// It does not borrow the class, so a runtime can block on it in a safe region while the class
/// moves. Dropping it changes nothing.
///
/// ```
/// use jmm::raw::Context;
/// use jmm::runtime::{ClassInit, InitStep};
///
/// let (class, first, mut second) = (ClassInit::new(), Context::new(), Context::new());
/// let initializer = class.begin(&first)?.expect("the first request");
/// let InitStep::Wait(ticket) = class.try_begin(&mut second)? else { unreachable!() };
/// std::thread::spawn(|| initializer.finish());
/// ticket.block()?;
/// # Ok::<(), jmm::runtime::ErroneousClass>(())
/// ```
#[must_use = "the class is not initialised until the ticket has been blocked on"]
pub struct InitTicket<'cx> {
    attempt: Arc<Attempt>,
    me: &'cx Thread,
}

impl<'cx> InitTicket<'cx> {
    pub(super) fn new(attempt: &Arc<Attempt>, me: &'cx Thread) -> Self {
        Self { attempt: Arc::clone(attempt), me }
    }

    /// Blocks, in the state [`Waiting`](State::Waiting), until the initialiser has ended. It leaves
    /// the interrupt flag and the park permit as they are.
    ///
    /// # Errors
    /// If the initialiser failed.
    #[track_caller]
    pub fn block(self) -> Result<(), ErroneousClass> {
        crate::sys::note_caller();
        let _call = crate::sys::hooks::awaiting("the initialisation of a class");
        let _waiting = self.start_waiting();
        self.me.signal().block_on(Deadline::NEVER, |_| self.attempt.result())
    }

    pub(super) async fn ended(self) -> Result<(), ErroneousClass> {
        let _waiting = self.start_waiting();
        self.me.signal().await_on(NO_TIMER, |_| self.attempt.result()).await
    }

    fn start_waiting(&self) -> impl Send {
        let dependency = Dependency::Initialization(Arc::<Attempt>::clone(&self.attempt));
        (
            self.attempt.waiters.register(self.me),
            self.me.seat().show_dependency(State::Waiting, dependency),
        )
    }
}

impl fmt::Debug for InitTicket<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("InitTicket").field(self.me).finish()
    }
}
