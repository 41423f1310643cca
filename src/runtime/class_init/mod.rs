//! Class initialisation, by JVMS 5.5.
//!
//! The first request for a class creates its one [`Attempt`]. The thread that runs the initialiser
//! stores the result there, and other threads wait there for it. They reach the attempt through an
//! `Arc` and don't borrow the class, so an interpreter can keep their handles in a frame.
//!
//! For the same reason the initialising thread can't set the class's `initialized` flag. The first
//! later request that finds a successful attempt sets it, and requests after that read only the flag.

mod attempt;

use std::any::Any;
use std::error::Error;
use std::fmt;
use std::sync::Arc;

use attempt::Attempt;
pub use attempt::{InitTicket, Initializer};

use crate::internal::Mutex;
use crate::sys::Ordering::{Acquire, Release};
use crate::sys::{AtomicBool, const_fn, hooks};
use crate::thread::Thread;
use crate::thread::context::Context;
use crate::thread::seat::Initialization;

/// The initialisation state of one class.
///
/// One thread runs the initialiser, and all that it does happens-before any other thread finds the
/// class initialised. Others wait for it, and ignore interrupts. A request from the initialising
/// thread returns at once. A failure is permanent.
///
/// A runtime with safepoints calls [`Mutator::initialize`](super::Mutator::initialize).
///
/// A superclass is initialised first thing inside its subclass's initialiser, so that its failure
/// fails the subclass with the same error.
///
/// ```
/// use jmm::raw::Context;
/// use jmm::runtime::{ClassInit, ErroneousClass};
///
/// static BASE: ClassInit = ClassInit::new();
/// static DERIVED: ClassInit = ClassInit::new();
/// type Thrown = Box<dyn std::error::Error>;
///
/// let cx = Context::new();
/// let base = || BASE.initialize::<Thrown>(&cx, || Err("division by zero".into()));
/// let derived = || DERIVED.initialize(&cx, || base());
/// assert_eq!(derived().unwrap_err().to_string(), "division by zero");
/// assert!(derived().unwrap_err().is::<ErroneousClass>());
/// ```
///
/// For compiled code: if an acquire load of the first byte is not zero, the class is initialised.
#[repr(C)]
#[doc(alias = "clinit")]
pub struct ClassInit {
    initialized: AtomicBool,
    attempt: Mutex<Option<Arc<Attempt>>>,
}

/// What a thread must do before it uses a class. See [`ClassInit::try_begin`].
///
/// ```
/// use jmm::raw::Context;
/// use jmm::runtime::{ClassInit, InitStep};
///
/// let (class, mut cx) = (ClassInit::new(), Context::new());
/// match class.try_begin(&mut cx)? {
///     InitStep::Ready => {}
///     InitStep::Run(initializer) => initializer.finish(),
///     InitStep::Wait(ticket) => ticket.block()?,
/// }
/// assert!(class.is_initialized());
/// # Ok::<(), jmm::runtime::ErroneousClass>(())
/// ```
#[derive(Debug)]
#[must_use = "the class may not be initialised yet"]
pub enum InitStep<'cx> {
    /// Nothing: the class is initialised, or this thread is initialising it.
    Ready,
    /// Run the class's initialiser.
    Run(Initializer),
    /// Wait for the thread that is running it.
    Wait(InitTicket<'cx>),
}

impl ClassInit {
    /// Where compiled code finds the flag.
    #[cfg(not(model))]
    pub(crate) const FLAG_OFFSET: usize = std::mem::offset_of!(Self, initialized);

    const_fn! {
        /// The state of a class that nobody has asked for yet.
        #[must_use]
        pub fn new() -> Self {
            Self { initialized: AtomicBool::new(false), attempt: Mutex::new(None) }
        }
    }

    /// Whether the initialiser has finished. Once it has said so, it is one acquire load.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn is_initialized(&self) -> bool {
        crate::sys::note_caller();
        hooks::note_result("is_initialized", self.is_flagged() || self.has_attempt_succeeded())
    }

    /// Runs `initializer` unless the class is initialised or is being so, and blocks while another
    /// thread runs its own. A panic in it fails the class.
    ///
    /// # Errors
    /// The thread that ran `initializer` gets its error. All others get [`ErroneousClass`]. The error is not
    /// kept as the class's [`cause`](Self::cause): for that, use [`begin`](Self::begin).
    #[inline]
    #[track_caller]
    pub fn initialize<E: From<ErroneousClass>>(
        &self,
        cx: &Context,
        initializer: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        crate::sys::note_caller();
        if let Some(running) = self.begin(cx)? {
            initializer()?;
            running.finish();
        }
        Ok(())
    }

    /// Returns the duty to run the initialiser, or `None` when the thread may use the class.
    /// It blocks while another thread has that duty.
    ///
    /// # Errors
    /// If the class's initialiser has failed.
    #[inline]
    #[track_caller]
    pub fn begin(&self, cx: &Context) -> Result<Option<Initializer>, ErroneousClass> {
        crate::sys::note_caller();
        if self.is_ready() { Ok(None) } else { self.begin_slow(cx) }
    }

    /// [`begin`](Self::begin) for a task. The future is `Send`, and dropping it changes nothing.
    ///
    /// # Errors
    /// If the class's initialiser has failed.
    #[track_caller]
    pub fn begin_async(
        &self,
        cx: &mut Context,
    ) -> impl Future<Output = Result<Option<Initializer>, ErroneousClass>> {
        crate::sys::traced("begin_async", async move {
            match self.try_begin(cx)? {
                InitStep::Ready => Ok(None),
                InitStep::Run(initializer) => Ok(Some(initializer)),
                InitStep::Wait(ticket) => ticket.ended().await.map(|()| None),
            }
        })
    }

    /// As [`begin`](Self::begin), but where that would block this returns a ticket.
    ///
    /// # Errors
    /// If the class's initialiser has failed.
    #[inline]
    #[track_caller]
    pub fn try_begin<'cx>(&self, cx: &'cx mut Context) -> Result<InitStep<'cx>, ErroneousClass> {
        crate::sys::note_caller();
        if self.is_ready() { Ok(InitStep::Ready) } else { self.step(cx.thread()) }
    }

    /// Why the initialiser failed, if it gave a `C` to [`Initializer::fail_with`]. A JVM makes that
    /// the cause of each later `NoClassDefFoundError`.
    ///
    /// ```
    /// let (class, cx) = (jmm::runtime::ClassInit::new(), jmm::raw::Context::new());
    /// class.begin(&cx)?.expect("the first request").fail_with("/ by zero");
    /// assert!(class.begin(&cx).is_err());
    /// assert_eq!(class.cause::<&str>().as_deref(), Some(&"/ by zero"));
    /// # Ok::<(), jmm::runtime::ErroneousClass>(())
    /// ```
    #[must_use]
    pub fn cause<C: Any + Send + Sync>(&self) -> Option<Arc<C>> {
        self.attempt.lock().as_ref()?.cause()?.downcast().ok()
    }

    /// What a thread dump calls the class, once its initialiser has begun.
    pub(super) fn attempt_id(&self) -> Option<u64> {
        self.attempt.lock().as_ref().map(|attempt| attempt.id())
    }

    #[inline(always)]
    pub(super) fn is_flagged(&self) -> bool {
        // Acquire: pairs with the release in `read_result`.
        self.initialized.load(Acquire)
    }

    /// [`is_flagged`](Self::is_flagged), for a call that is about to use the class.
    #[inline(always)]
    fn is_ready(&self) -> bool {
        hooks::note_result("check of a class's flag", self.is_flagged())
    }

    #[cold]
    fn has_attempt_succeeded(&self) -> bool {
        self.attempt
            .lock()
            .as_ref()
            .is_some_and(|attempt| self.read_result(attempt) == Some(Ok(())))
    }

    #[cold]
    fn begin_slow(&self, cx: &Context) -> Result<Option<Initializer>, ErroneousClass> {
        match self.step(cx.thread())? {
            InitStep::Ready => Ok(None),
            InitStep::Run(initializer) => Ok(Some(initializer)),
            InitStep::Wait(ticket) => ticket.block().map(|()| None),
        }
    }

    #[cold]
    fn step<'cx>(&self, me: &'cx Thread) -> Result<InitStep<'cx>, ErroneousClass> {
        let mut first = self.attempt.lock();
        let Some(attempt) = &*first else {
            hooks::note("begins to initialise a class");
            return Ok(InitStep::Run(Initializer::new(first.insert(Attempt::by(me)))));
        };
        match self.read_result(attempt) {
            Some(result) => result.map(|()| InitStep::Ready),
            None if attempt.is_by(me) => Ok(InitStep::Ready),
            None => {
                hooks::note("finds a class being initialised");
                Ok(InitStep::Wait(InitTicket::new(attempt, me)))
            }
        }
    }

    /// How `attempt` has ended, if it has. After a success this also sets the flag.
    fn read_result(&self, attempt: &Attempt) -> Option<Result<(), ErroneousClass>> {
        let result = attempt.result();
        if result == Some(Ok(())) {
            // Release: pairs with the acquire in `is_flagged`. The attempt's lock has just ordered
            // the initialiser before this thread, and this store passes that on.
            self.initialized.store(true, Release);
        }
        result
    }
}

impl Default for ClassInit {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ClassInit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let result = self.attempt.lock().as_ref().map(|attempt| attempt.result());
        f.write_str(match result {
            None => "ClassInit(not initialized)",
            Some(None) => "ClassInit(being initialized)",
            Some(Some(Ok(()))) => "ClassInit(initialized)",
            Some(Some(Err(_))) => "ClassInit(erroneous)",
        })
    }
}

/// The class's initialiser failed, in another thread or at an earlier request.
/// [`ClassInit::cause`] may say why.
///
/// ```
/// use jmm::raw::Context;
/// use jmm::runtime::{ClassInit, ErroneousClass};
///
/// let (class, cx) = (ClassInit::new(), Context::new());
/// class.begin(&cx)?.expect("the first request").fail();
/// assert_eq!(class.begin(&cx).unwrap_err(), ErroneousClass);
/// # Ok::<(), ErroneousClass>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "NoClassDefFoundError")]
pub struct ErroneousClass;

impl fmt::Display for ErroneousClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the class can't be used, because its initialiser failed")
    }
}

impl Error for ErroneousClass {}
