//! The atomics and mutexes inside a lock or a thread.
//!
//! In a step-by-step model they are the checker's. Otherwise they are plain memory, which the
//! [hooks](super::calls) stand for.

use std::cell::{Cell, RefCell, RefMut};
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use super::atomic::{self, Storage};
use super::calls::{self, Sleeper};
use super::checker::{self, Variable};
use super::home::Home;
use super::{Deadline, controls, sync};
use crate::sys::Ordering;

pub(crate) type AtomicU32 = atomic::AtomicU32<Bits>;
pub(crate) type AtomicU64 = atomic::AtomicU64<Bits>;

pub(crate) struct Bits {
    home: Home,
    plain: Cell<u64>,
    /// `None` in zeroed memory too.
    seen: Option<Box<Variable>>,
}

impl Bits {
    fn plain(&self) -> &Cell<u64> {
        self.home.check_now();
        &self.plain
    }
}

impl Storage for Bits {
    fn new(value: u64) -> Self {
        let seen = (!controls::by_call()).then(|| Box::new(Variable::new(value)));
        Self { home: Home::here(), plain: Cell::new(value), seen }
    }

    fn latest(&self) -> u64 {
        self.seen.as_deref().map_or(self.plain.get(), Variable::latest)
    }

    fn load(&self, order: Ordering) -> u64 {
        self.seen.as_ref().map_or_else(|| self.plain().get(), |seen| seen.load(order))
    }

    fn store(&self, value: u64, order: Ordering) {
        self.seen.as_ref().map_or_else(|| self.plain().set(value), |seen| seen.store(value, order));
    }

    fn update(&self, order: Ordering, new: impl Fn(u64) -> u64) -> u64 {
        match &self.seen {
            Some(seen) => seen.update(order, new),
            None => self.plain().replace(new(self.plain.get())),
        }
    }

    fn compare_exchange(&self, current: u64, new: u64, orders: [Ordering; 2]) -> Result<u64, u64> {
        match &self.seen {
            Some(seen) => seen.compare_exchange(current, new, orders[0], orders[1]),
            None if self.plain().get() == current => Ok(self.plain.replace(new)),
            None => Err(self.plain.get()),
        }
    }

    fn may_fail_spuriously(&self) -> bool {
        self.seen.is_some()
    }
}

pub(crate) enum Mutex<T> {
    Seen(sync::Mutex<T>),
    Plain(RefCell<T>),
}

pub(crate) enum MutexGuard<'a, T> {
    Seen(sync::MutexGuard<'a, T>),
    Plain(RefMut<'a, T>),
}

// SAFETY: a checker runs all of a model's threads on one OS thread.
unsafe impl<T: Send> Sync for Mutex<T> {}
impl<T> std::panic::RefUnwindSafe for Mutex<T> {}
impl<T> std::panic::UnwindSafe for Mutex<T> {}

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        if controls::by_call() {
            Self::Plain(RefCell::new(value))
        } else {
            Self::Seen(sync::Mutex::new(value))
        }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        match self {
            Self::Seen(mutex) => MutexGuard::Seen(mutex.lock()),
            Self::Plain(cell) => loop {
                match cell.try_borrow_mut() {
                    Ok(value) => break MutexGuard::Plain(value),
                    // The holder is in the user's code, such as the `Clone` of a table's key.
                    Err(_) => checker::yield_now(),
                }
            },
        }
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Seen(guard) => guard,
            Self::Plain(guard) => guard,
        }
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        match self {
            Self::Seen(guard) => guard,
            Self::Plain(guard) => guard,
        }
    }
}

/// A condition variable with timeouts that fire. By call it has one waiter at most.
pub(crate) struct Condvar(Waiting);

enum Waiting {
    Seen(checker::sync::Condvar),
    Plain(Rc<Sleeper>),
}

super::shared_by_threads!(Bits, Condvar);

impl Condvar {
    pub(crate) fn new() -> Self {
        Self(if controls::by_call() {
            Waiting::Plain(Rc::default())
        } else {
            Waiting::Seen(checker::sync::Condvar::new())
        })
    }

    /// Waits for a notification, perhaps spuriously. The flag says that `deadline` has passed.
    pub(crate) fn wait<'a, T>(
        &self,
        mutex: &'a Mutex<T>,
        guard: MutexGuard<'a, T>,
        deadline: Deadline,
    ) -> (MutexGuard<'a, T>, bool) {
        let timed_out = match (&self.0, guard) {
            (Waiting::Plain(sleeper), guard) => {
                drop(guard);
                calls::sleep(sleeper, deadline)
            }
            (_, guard) if controls::spend(|settings| &mut settings.spurious_wakeups) => {
                drop(guard);
                false
            }
            (Waiting::Seen(condvar), MutexGuard::Seen(guard)) if !deadline.is_timed() => {
                let guard = condvar.wait(guard).unwrap_or_else(std::sync::PoisonError::into_inner);
                return (MutexGuard::Seen(guard), false);
            }
            (_, guard) => {
                drop(guard);
                deadline.fire();
                true
            }
        };
        (mutex.lock(), timed_out)
    }

    /// Only a step-by-step model has crowds.
    pub(crate) fn notify_all(&self) {
        if let Waiting::Seen(condvar) = &self.0 {
            condvar.notify_all();
        }
    }

    pub(crate) fn notify_one(&self) {
        match &self.0 {
            Waiting::Seen(condvar) => condvar.notify_one(),
            Waiting::Plain(sleeper) => sleeper.notify(),
        }
    }
}
