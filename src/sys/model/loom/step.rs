//! Scheduling points, blocking and edges that have no other effect on loom.

use std::cell::{Cell, OnceCell, RefCell};
use std::mem::ManuallyDrop;

use loom::MAX_THREADS;
use loom::sync::atomic::AtomicBool;
use loom::sync::{Condvar, Mutex, MutexGuard};

use super::identity::execution;
use crate::sys::Ordering::Relaxed;
use crate::sys::model::probe::probe;

/// Touching a token is a scheduling point, and loom tries both orders of two threads' touches. It
/// orders no memory, and any thread may be the first to use it.
#[derive(Default)]
pub(crate) struct Token(OnceCell<Condvar>);

impl Token {
    pub(crate) fn touch(&self) {
        self.0.get_or_init(Condvar::new).notify_one();
        note_activity();
    }
}

/// Runs `body` as part of the step before it: loom tries no other thread in between. That step
/// must come just before, or a yield that is still pending would switch threads in here.
pub(crate) fn same_step<R>(body: impl FnOnce() -> R) -> R {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            IS_NESTED.set(false);
        }
    }
    if IS_NESTED.replace(true) {
        return body();
    }
    let _leave = Leave;
    // This panics if the user's code has stopped exploring already.
    let stopped = probe(loom::stop_exploring).is_some();
    let result = body();
    if stopped {
        loom::explore();
    }
    result
}

std::thread_local! {
    /// Counts the steps that threads take in jmm.
    static ACTIVITY: Cell<u64> = const { Cell::new(0) };
    static IS_NESTED: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn is_in_same_step() -> bool {
    IS_NESTED.get()
}

pub(super) fn note_activity() {
    ACTIVITY.set(ACTIVITY.get() + 1);
}

/// After this many yields in a row in which no thread did anything in jmm, none can run. loom runs
/// another if it can, but first any that has yielded less.
pub(crate) const QUIET_YIELDS: usize = MAX_THREADS;

/// Yields, and returns whether another thread is known to have got on meanwhile.
pub(crate) fn yield_to_others() -> bool {
    let before = ACTIVITY.get();
    loom::thread::yield_now();
    // A thread that no other could replace stays marked as yielding, and loom would never try it
    // first in its next race. An unpark clears the mark, and the second is for the park.
    if ACTIVITY.get() == before && execution().is_some() {
        let me: loom::thread::Thread = loom::thread::current();
        me.unpark();
        me.unpark();
        loom::thread::park();
    }
    ACTIVITY.get() != before
}

/// How often to yield before a timeout that may fire at any time. loom tries each time by itself.
pub(crate) fn patience() -> usize {
    0
}

/// A loom mutex that nobody ever waits for. Its holders are ordered one after the other, and loom
/// tries each order. Releasing it is no scheduling point.
#[derive(Default)]
pub(crate) struct Baton {
    /// Never dropped with the baton, which may outlive its execution.
    guard: Cell<Option<ManuallyDrop<MutexGuard<'static, ()>>>>,
    mutex: RefCell<Option<Box<Mutex<()>>>>,
    /// It orders the holders even if the mutex has been replaced.
    order: Token,
}

impl Baton {
    /// Part of the step just taken.
    pub(crate) fn take(&self) {
        self.release();
        let mutex: *const Mutex<()> = &raw const **self.mutex.borrow_mut().get_or_insert_default();
        let guard = same_step(|| {
            self.order.touch();
            // SAFETY: the box stays until `release` has dropped the guard.
            unsafe { &*mutex }.lock()
        });
        self.guard.set(guard.ok().map(ManuallyDrop::new));
    }

    /// Part of the step just taken.
    pub(crate) fn release(&self) {
        let Some(guard) = self.guard.take() else { return };
        drop(ManuallyDrop::into_inner(guard));
        // That has poisoned the mutex, for which loom has no cure. A new one passes the edge on.
        if std::thread::panicking() {
            let mutex = Box::<Mutex<()>>::default();
            same_step(|| drop(mutex.lock()));
            self.mutex.replace(Some(mutex));
        }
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
/// loom has no call for that. A toss is a store to an atomic that does not happen-before the thread
/// that looks at it, which may so read either value. A look that has read the store rules the older
/// value out, so each look has an atomic of its own, until there is only the last.
pub(crate) struct Coin {
    tosses: [AtomicBool; 4],
    looks: Cell<usize>,
}

impl Coin {
    /// This must happen-before [`is_heads`](Self::is_heads).
    pub(crate) fn new() -> Self {
        Self { tosses: Default::default(), looks: Cell::new(0) }
    }

    /// This must not.
    pub(crate) fn toss(&self) {
        self.tosses[0].store(true, Relaxed);
        same_step(|| self.tosses[1..].iter().for_each(|toss| toss.store(true, Relaxed)));
    }

    /// A scheduling point.
    pub(crate) fn is_heads(&self) -> bool {
        let look: usize = self.looks.replace(self.looks.get() + 1);
        self.tosses[look.min(self.tosses.len() - 1)].load(Relaxed)
    }
}
