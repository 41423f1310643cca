//! Scheduling points, blocking and edges that have no other effect on loom.

use std::cell::{Cell, OnceCell};
use std::mem::ManuallyDrop;

use loom::sync::{Condvar, Mutex, MutexGuard};

use super::causality::Moment;
use super::graph::{self, Action};
use super::identity::{execution, thread_slot};
use super::probe::probe;

/// Touching a token is a scheduling point, and loom tries both orders of two threads' touches. It
/// orders no memory, and any thread may be the first to use it.
#[derive(Default)]
pub(crate) struct Token(OnceCell<Condvar>);

impl Token {
    pub(crate) fn touch(&self) {
        self.0.get_or_init(Condvar::new).notify_one();
    }
}

/// Runs `body` as part of the step before it: loom tries no other thread in between. That step
/// must come just before, or a yield that is still pending would switch threads in here.
pub(crate) fn same_step<R>(body: impl FnOnce() -> R) -> R {
    // This panics if the user's code has stopped exploring already.
    let stopped = probe(loom::stop_exploring).is_some();
    let result = body();
    if stopped {
        loom::explore();
    }
    result
}

/// Puts accesses that loom does not see into the one order of volatile accesses.
#[derive(Default)]
pub(crate) struct OrderedAccesses {
    variable: OnceCell<usize>,
    writes: Cell<u64>,
}

impl OrderedAccesses {
    pub(crate) fn note(&self, write: bool) {
        self.writes.set(self.writes.get() + u64::from(write));
        graph::with(|graph| {
            if graph.has_begun() {
                let variable = *self.variable.get_or_init(|| graph.new_variable());
                let number = self.writes.get();
                let action = if write {
                    Action::Write { variable, number }
                } else {
                    Action::Read { variable, number }
                };
                graph.add(thread_slot(), Moment::now(), action, true);
            }
        });
    }
}

/// A loom mutex that nobody ever waits for. Its holders are ordered one after the other, and loom
/// tries each order. Releasing it is no scheduling point.
#[derive(Default)]
pub(crate) struct Baton {
    /// Never dropped with the baton, which may outlive its execution.
    guard: Cell<Option<ManuallyDrop<MutexGuard<'static, ()>>>>,
    mutex: OnceCell<Box<Mutex<()>>>,
}

impl Baton {
    /// Part of the step just taken.
    pub(crate) fn take(&self) {
        self.release();
        let mutex: *const Mutex<()> = &**self.mutex.get_or_init(Box::default);
        // SAFETY: the box stays as long as the baton, and the guard is not used after that.
        let guard = same_step(|| unsafe { &*mutex }.lock());
        self.guard.set(guard.ok().map(ManuallyDrop::new));
    }

    pub(crate) fn release(&self) {
        drop(self.guard.take().map(ManuallyDrop::into_inner));
    }
}

/// Blocks one thread until another wakes it. The wake-up happens-before the return.
pub(crate) struct Parker {
    /// `None` in a thread-local destructor, where loom has no handle.
    thread: Option<loom::thread::Thread>,
    parked: Cell<bool>,
}

impl Parker {
    pub(crate) fn new() -> Self {
        Self { thread: execution().map(|_| loom::thread::current()), parked: Cell::new(false) }
    }

    pub(crate) fn park_while(&self, asleep: impl Fn() -> bool) {
        let Some(thread) = &self.thread else {
            while asleep() {
                loom::thread::yield_now();
            }
            return;
        };
        // An unpark by the user's own code is not meant for this call, and is put back.
        let mut strays = false;
        while asleep() {
            self.parked.set(true);
            loom::thread::park();
            strays |= self.parked.replace(false);
        }
        if strays {
            thread.unpark();
        }
    }

    pub(crate) fn wake(&self) {
        if self.parked.replace(false) {
            self.thread.iter().for_each(loom::thread::Thread::unpark);
        }
    }
}

/// A choice between two outcomes, of which loom tries both.
///
/// loom has no call for that. A coin is an atomic with a store that does not happen-before the
/// thread that looks at it, which may so read either value.
pub(crate) struct Coin(loom::sync::atomic::AtomicBool);

impl Coin {
    /// This must happen-before [`is_heads`](Self::is_heads).
    pub(crate) fn new() -> Self {
        Self(loom::sync::atomic::AtomicBool::new(false))
    }

    /// This must not.
    pub(crate) fn toss(&self) {
        self.0.store(true, crate::sys::Ordering::Relaxed);
    }

    /// A scheduling point.
    pub(crate) fn is_heads(&self) -> bool {
        self.0.load(crate::sys::Ordering::Relaxed)
    }
}
