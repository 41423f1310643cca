//! Threads that may borrow from the function that starts them.

use std::collections::VecDeque;
use std::io;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, MutexGuard};

use jmm_model::calls::ScopeEnd;
use jmm_model::primitives::JoinTarget;

use super::{Builder, JoinHandle, NO_THREAD, Result, Thread};

/// As [`std::thread::scope`]: runs `body`, and then joins each thread that was started in the scope.
#[track_caller]
pub fn scope<'env, F, T>(body: F) -> T
where
    F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
{
    let scope = Scope { unjoined: Mutex::default(), invariant: PhantomData };
    let result = catch_unwind(AssertUnwindSafe(|| body(&scope)));
    ScopeEnd::new(result.is_err()).join(|| {
        for target in std::iter::from_fn(|| scope.unjoined().pop_front()) {
            target.join();
        }
    });
    result.unwrap_or_else(|payload| resume_unwind(payload))
}

/// As [`std::thread::Scope`].
pub struct Scope<'scope, 'env: 'scope> {
    /// A thread lists its children before it ends itself.
    unjoined: Mutex<VecDeque<Arc<JoinTarget>>>,
    invariant: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl<'scope> Scope<'scope, '_> {
    /// Starts a thread that may borrow from outside the scope.
    #[track_caller]
    pub fn spawn<F, T>(&'scope self, body: F) -> ScopedJoinHandle<'scope, T>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        Builder::new().spawn_scoped(self, body).expect(NO_THREAD)
    }

    fn unjoined(&self) -> MutexGuard<'_, VecDeque<Arc<JoinTarget>>> {
        self.unjoined.lock().expect("no panic while it is held")
    }
}

impl Builder {
    /// As [`Scope::spawn`].
    #[track_caller]
    pub fn spawn_scoped<'scope, F, T>(
        self,
        scope: &'scope Scope<'scope, '_>,
        body: F,
    ) -> io::Result<ScopedJoinHandle<'scope, T>>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        // As in std, the scope does not wait for the thread's thread-locals to be dropped.
        let use_of_borrows = JoinTarget::new();
        // SAFETY: that is listed, so it has ended or the thread will never run again when `scope` returns.
        let handle = unsafe { self.spawn_unchecked(body, Some(Arc::clone(&use_of_borrows))) }?;
        scope.unjoined().push_back(use_of_borrows);
        Ok(ScopedJoinHandle(handle, PhantomData))
    }
}

/// As [`std::thread::ScopedJoinHandle`].
pub struct ScopedJoinHandle<'scope, T>(JoinHandle<T>, PhantomData<&'scope ()>);

impl<T> ScopedJoinHandle<'_, T> {
    /// As [`JoinHandle::join`].
    #[track_caller]
    pub fn join(self) -> Result<T> {
        self.0.join()
    }

    /// As [`JoinHandle::is_finished`].
    #[track_caller]
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// The thread.
    pub fn thread(&self) -> &Thread {
        self.0.thread()
    }
}

crate::opaque_debug!(Scope<'scope, 'env>, ScopedJoinHandle<'scope, T>);
