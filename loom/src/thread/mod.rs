//! A model's threads. A panic that ends one fails the model.

mod scope;

use std::cell::Cell;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io, mem};

use jmm_model::machine::{self, ThreadBuilder};
#[doc(inline)]
pub use jmm_model::machine::{AccessError, LocalKey};
use jmm_model::primitives::{self, JoinTarget, Permit, note_caller};
pub use scope::{Scope, ScopedJoinHandle, scope};
#[doc(no_inline)]
pub use std::thread::Result;

const NO_THREAD: &str = "jmm: the model could not start a thread";

/// The key of each thread's own [`Thread`].
static CURRENT: u8 = 0;

/// As [`std::thread::Thread`].
#[derive(Clone)]
pub struct Thread(Arc<Identity>);

struct Identity {
    id: ThreadId,
    name: Option<String>,
    permit: Permit,
}

/// No two threads of one execution have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(usize);

impl ThreadId {
    /// The model's first thread has 0, which this never gives.
    fn next() -> Self {
        static LAST: u8 = 0;
        Self(machine::per_execution(&LAST, Cell::default, |last: &Cell<usize>| {
            last.update(|id| id + 1);
            last.get()
        }))
    }
}

impl Thread {
    fn new(id: ThreadId, name: Option<String>) -> Self {
        Self(Arc::new(Identity { id, name, permit: Permit::for_park() }))
    }

    /// The thread's id.
    pub fn id(&self) -> ThreadId {
        self.0.id
    }

    /// The name that its [`Builder`] gave it.
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// Ends the thread's present or next [`park`], and happens-before that park's return.
    #[track_caller]
    pub fn unpark(&self) {
        note_caller();
        self.0.permit.give();
    }
}

impl fmt::Debug for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thread").field("id", &self.id()).field("name", &self.name()).finish()
    }
}

/// The calling thread.
pub fn current() -> Thread {
    primitives::own(&CURRENT, || {
        let is_first = machine::thread_index() == 0;
        Thread::new(if is_first { ThreadId(0) } else { ThreadId::next() }, None)
    })
}

/// Whether the calling thread is unwinding. std's can't tell a model's threads apart.
pub fn panicking() -> bool {
    primitives::is_panicking()
}

/// Lets the other threads run. A loop that waits for one of them must call this.
#[track_caller]
pub fn yield_now() {
    note_caller();
    machine::yield_now();
}

/// Blocks until the thread is [unparked](Thread::unpark).
#[track_caller]
pub fn park() {
    note_caller();
    current().0.permit.take(None);
}

/// As [`park`], but it may time out.
#[track_caller]
pub fn park_timeout(timeout: Duration) {
    note_caller();
    current().0.permit.take(Some(timeout));
}

/// Lets the model's time pass. It takes no real time, and orders nothing.
#[track_caller]
pub fn sleep(duration: Duration) {
    note_caller();
    primitives::sleep(duration);
}

/// Starts a thread. As under loom, neither the closure nor its result need be `Send`.
#[track_caller]
pub fn spawn<F, T>(body: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + 'static,
    T: 'static,
{
    // SAFETY: it borrows nothing.
    unsafe { Builder::new().spawn_unchecked(body, None) }.expect(NO_THREAD)
}

/// As [`std::thread::Builder`].
#[derive(Debug, Default)]
pub struct Builder {
    name: Option<String>,
    stack_size: Option<usize>,
}

impl Builder {
    /// With no name, and the usual stack.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the thread, in traces too.
    pub fn name(self, name: String) -> Self {
        Self { name: Some(name), ..self }
    }

    /// Asks for a stack of at least this many bytes.
    pub fn stack_size(self, bytes: usize) -> Self {
        Self { stack_size: Some(bytes), ..self }
    }

    /// Starts the thread.
    #[track_caller]
    pub fn spawn<F, T>(self, body: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        // SAFETY: it borrows nothing.
        unsafe { self.spawn_unchecked(body, None) }
    }

    /// # Safety
    /// The thread must not run after anything that `body` or its result borrows has gone.
    #[track_caller]
    unsafe fn spawn_unchecked<T>(
        self,
        body: impl FnOnce() -> T,
        use_of_borrows: Option<Arc<JoinTarget>>,
    ) -> io::Result<JoinHandle<T>> {
        note_caller();
        let mut builder = ThreadBuilder::new();
        if let Some(name) = &self.name {
            builder = builder.name(name.clone());
        }
        if let Some(bytes) = self.stack_size {
            builder = builder.stack_size(bytes);
        }
        let handle = JoinHandle {
            thread: Thread::new(ThreadId::next(), self.name),
            target: JoinTarget::new(),
            result: Arc::default(),
        };
        let (thread, target, result) =
            (handle.thread.clone(), Arc::clone(&handle.target), Arc::clone(&handle.result));
        let run: Box<dyn FnOnce() + '_> = Box::new(move || {
            target.begin();
            primitives::own(&CURRENT, || thread);
            let value = body();
            *result.lock().expect("no panic while it is held") = Some(value);
            // If the handle is gone, this drops the value.
            drop(result);
            if let Some(use_of_borrows) = use_of_borrows {
                use_of_borrows.end();
            }
        });
        // SAFETY: the caller answers for the lifetime, and all of an execution's threads run on one OS thread.
        let run: Box<dyn FnOnce() + Send> = unsafe { mem::transmute(run) };
        builder.spawn(run)?;
        Ok(handle)
    }
}

/// As [`std::thread::JoinHandle`].
pub struct JoinHandle<T> {
    thread: Thread,
    target: Arc<JoinTarget>,
    result: Arc<Mutex<Option<T>>>,
}

impl<T> JoinHandle<T> {
    /// Blocks until the thread has ended. All that it did happens-before this returns. It never returns an error,
    /// since a panic in the thread fails the model.
    #[track_caller]
    pub fn join(self) -> Result<T> {
        note_caller();
        self.target.join();
        let result = self.result.lock().expect("no panic while it is held").take();
        Ok(result.expect("a thread that has ended has left its result"))
    }

    /// Whether the thread has ended. This orders nothing.
    #[track_caller]
    pub fn is_finished(&self) -> bool {
        note_caller();
        self.target.has_ended()
    }

    /// The thread.
    pub fn thread(&self) -> &Thread {
        &self.thread
    }
}

crate::opaque_debug!(JoinHandle<T>);
