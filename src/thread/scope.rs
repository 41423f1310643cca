//! Threads that may borrow from the function that starts them.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::{fmt, io, mem};

use super::spawn::NO_THREAD;
use super::{Builder, JoinHandle, Panic, Thread, blocking, current};
use crate::internal::hidden::Mutex;
use crate::sys::{self, Untracked};

/// A scope looks for ended threads to forget only once it lists this many.
const LONG_LIST: usize = 64;

/// Runs `body`, which may start threads that borrow local variables, and waits for them all.
///
/// When it returns or unwinds, none of them [is alive](Thread::is_alive), and everything that they
/// did happens-before that. So an interrupt cannot end the wait, and its flag stays set throughout.
///
/// ```
/// use std::cell::RefCell;
///
/// let total = jmm::Monitor::new(RefCell::new(0));
/// jmm::thread::scope(|scope| {
///     scope.spawn(|| *total.lock_mut() += 1);
///     scope.spawn(|| *total.lock_mut() += 2);
/// });
/// assert_eq!(*total.lock_mut(), 3);
/// ```
///
/// A thread can borrow only what outlives the scope:
///
/// ```compile_fail,E0373
/// jmm::thread::scope(|scope| {
///     let inner = 1;
///     scope.spawn(|| assert_eq!(inner, 1));
/// });
/// ```
///
/// # Panics
/// If `body` panics, or a thread does whose handle was not joined. In the child of a
/// [`Fork`](crate::runtime::Fork), a thread that had not finished counts as having panicked.
#[track_caller]
pub fn scope<'env, T>(body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T) -> T {
    let scope = Scope {
        threads: Mutex::new(Vec::new()),
        unsettled: Untracked::new(0),
        invariant: PhantomData,
    };
    let result = catch_unwind(AssertUnwindSafe(|| body(&scope)));
    sys::hooks::ScopeEnd::new(result.is_err()).join(|| scope.join_all());
    let value = result.unwrap_or_else(|payload| resume_unwind(payload));
    assert!(scope.unsettled.get() == 0, "jmm: a scoped thread panicked");
    value
}

/// Starts the threads of one [`scope`]. They may borrow for `'scope`, which `'env` outlives.
pub struct Scope<'scope, 'env: 'scope> {
    /// Every thread that may still be alive. A thread lists its children before it ends itself.
    threads: Mutex<Vec<Thread>>,
    /// How many threads have neither returned nor had their panic taken by a join.
    unsettled: Untracked,
    invariant: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl<'scope> Scope<'scope, '_> {
    /// As [`spawn`](super::spawn()), for a `body` that may borrow from outside the scope.
    ///
    /// # Panics
    /// If the system cannot make a thread. [`Builder::spawn_scoped`] returns that as an error.
    #[track_caller]
    pub fn spawn<T: Send + 'scope>(
        &'scope self,
        body: impl FnOnce() -> T + Send + 'scope,
    ) -> ScopedJoinHandle<'scope, T> {
        Builder::new().spawn_scoped(self, body).expect(NO_THREAD)
    }

    fn list(&self, thread: Thread) {
        let mut threads = self.threads.lock();
        if threads.len() >= LONG_LIST && threads.len() == threads.capacity() {
            threads.retain(Thread::is_alive);
            // Leave room for as many again, so that searches take constant time for each spawn.
            let alive = threads.len();
            threads.shrink_to(2 * alive);
            threads.reserve(alive);
        }
        threads.push(thread);
    }

    fn join_all(&self) {
        let next = || self.threads.lock().pop();
        for thread in std::iter::from_fn(next) {
            join_uninterruptibly(&thread);
        }
    }
}

impl Builder {
    /// As [`Scope::spawn`].
    ///
    /// # Errors
    /// If the system cannot make a thread.
    #[track_caller]
    pub fn spawn_scoped<'scope, T: Send + 'scope>(
        self,
        scope: &'scope Scope<'scope, '_>,
        body: impl FnOnce() -> T + Send + 'scope,
    ) -> io::Result<ScopedJoinHandle<'scope, T>> {
        let result = Arc::new(Mutex::new(None));
        let outcome = Arc::clone(&result);
        let unsettled = &scope.unsettled;
        let run: Box<dyn FnOnce() + Send + 'scope> = Box::new(move || {
            let value = body();
            *outcome.lock() = Some(value);
            // If the handle is gone this drops the value, which may panic too.
            drop(outcome);
            unsettled.add(-1);
        });
        // SAFETY: only the lifetime changes. A spawn that fails drops `run` before it returns.
        // Otherwise the thread has run and dropped it before it ends, and `scope` waits for that.
        let run: Box<dyn FnOnce() + Send> = unsafe { mem::transmute(run) };
        let handle = self.spawn(run)?;
        unsettled.add(1);
        scope.list(handle.thread().clone());
        Ok(ScopedJoinHandle { handle, result, unsettled })
    }
}

/// A thread of a [`scope`], and its result. If this is dropped, the scope still waits for the thread.
pub struct ScopedJoinHandle<'scope, T> {
    handle: JoinHandle<()>,
    result: Arc<Mutex<Option<T>>>,
    unsettled: &'scope Untracked,
}

impl<T> ScopedJoinHandle<'_, T> {
    /// The thread, to interrupt it or to [`join`](super::join) it interruptibly.
    #[must_use]
    pub fn thread(&self) -> &Thread {
        self.handle.thread()
    }

    /// As [`Thread::is_alive`].
    #[must_use]
    pub fn is_alive(&self) -> bool {
        self.handle.is_alive()
    }

    /// Blocks until the thread has ended, and returns its result. Everything that it did
    /// happens-before this returns. As at the scope's end, an interrupt stays pending.
    ///
    /// # Errors
    /// If the thread panicked. The scope then does not panic for it.
    #[track_caller]
    pub fn join(self) -> Result<T, Panic> {
        join_uninterruptibly(self.thread());
        if let Err(panic) = self.handle.into_result() {
            self.unsettled.add(-1);
            return Err(panic);
        }
        Ok(self.result.lock().take().expect("a thread that returned has left its result"))
    }
}

#[track_caller]
fn join_uninterruptibly(thread: &Thread) {
    sys::note_caller();
    blocking::join_uninterruptibly(&current(), thread);
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for ScopedJoinHandle<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ScopedJoinHandle").field(self.thread()).finish()
    }
}
