//! The atomics and mutexes inside a lock or a thread.
//!
//! In a step-by-step model the engine sees them. Otherwise they are plain memory, which the
//! [hooks](crate::calls) stand for.

use std::cell::{Cell, RefCell, RefMut};
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::atomic::Ordering;

use super::atomic::{self, Storage};
use super::state::Home;
use super::variable::Variable;
use super::{Deadline, blocking, by_call, here, live, spend, sync};
use crate::basics::{Access, Change};
use crate::calls::{self, Sleeper};
use crate::engine;
use crate::execution::Here;

pub type AtomicU32 = atomic::AtomicU32<Bits>;
pub type AtomicU64 = atomic::AtomicU64<Bits>;

pub struct Bits {
    home: Home,
    plain: Cell<u64>,
    /// `None` in zeroed memory too.
    seen: Option<Box<Variable>>,
}

#[allow(private_interfaces, reason = "as for the trait")]
impl Storage for Bits {
    fn new(value: u64) -> Self {
        let here: Here = here();
        let seen = (!by_call(&here)).then(|| Box::new(Variable::new(value)));
        Self { home: Home::of(&here), plain: Cell::new(value), seen }
    }

    fn latest(&self) -> u64 {
        self.seen.as_deref().map_or(self.plain.get(), Variable::latest)
    }

    fn apply(&self, change: Change<'_>, order: Ordering) -> u64 {
        if let Some(seen) = &self.seen {
            return seen.access(change, order).value;
        }
        self.home.check_if_live();
        let new = Access { change, order, may_be_stale: &|_| false }.writes(self.plain.get());
        self.plain.replace(new.unwrap_or(self.plain.get()))
    }

    fn may_fail_spuriously(&self) -> bool {
        self.seen.is_some()
    }
}

pub enum Mutex<T> {
    Seen(sync::Mutex<T>),
    Plain(RefCell<T>),
}

pub enum MutexGuard<'a, T> {
    Seen(sync::MutexGuard<'a, T>),
    Plain(RefMut<'a, T>),
}

// SAFETY: an engine runs all of a model's threads on one OS thread.
unsafe impl<T: Send> Sync for Mutex<T> {}
impl<T> std::panic::RefUnwindSafe for Mutex<T> {}
impl<T> std::panic::UnwindSafe for Mutex<T> {}

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        if by_call(&here()) {
            Self::Plain(RefCell::new(value))
        } else {
            Self::Seen(sync::Mutex::new(value))
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        match self {
            Self::Seen(mutex) => MutexGuard::Seen(mutex.lock()),
            Self::Plain(cell) => loop {
                match cell.try_borrow_mut() {
                    Ok(value) => break MutexGuard::Plain(value),
                    // The holder is in the user's code, such as the `Clone` of a table's key.
                    Err(_) => super::snooze(),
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
pub struct Condvar(Waiting);

enum Waiting {
    Seen(engine::Condvar),
    Plain(Rc<Sleeper>),
}

crate::basics::shared_by_threads!(Bits, Condvar);

impl Condvar {
    #[allow(clippy::new_without_default, reason = "as the real one")]
    pub fn new() -> Self {
        let here: Here = here();
        Self(if by_call(&here) {
            Waiting::Plain(Rc::default())
        } else {
            Waiting::Seen(engine::Condvar::new(here.execution.new_object()))
        })
    }

    /// Waits for a notification, perhaps spuriously. The flag says that `deadline` has passed.
    pub fn wait<'a, T>(
        &self,
        mutex: &'a Mutex<T>,
        guard: MutexGuard<'a, T>,
        deadline: Deadline,
    ) -> (MutexGuard<'a, T>, bool) {
        let timed_out: bool = match (&self.0, guard) {
            (Waiting::Plain(sleeper), guard) => {
                drop(guard);
                calls::sleep(sleeper, deadline)
            }
            (_, guard) if spend(&here(), |rules| &mut rules.spurious_wakeups) => {
                drop(guard);
                false
            }
            (Waiting::Seen(condvar), MutexGuard::Seen(mut guard)) if deadline.end.is_none() => {
                guard.value = None;
                condvar.wait(&blocking::about_to_block(), &guard.mutex.raw);
                guard.value = Some(guard.mutex.value.borrow_mut());
                return (MutexGuard::Seen(guard), false);
            }
            // Other threads may run between the unlock and the lock, and raise the caller's flag.
            (_, guard) => {
                drop(guard);
                let here: Here = blocking::about_to_block();
                blocking::pause(&here, false);
                deadline.reach(&here);
                true
            }
        };
        (mutex.lock(), timed_out)
    }

    /// Only a step-by-step model has crowds.
    pub fn notify_all(&self) {
        self.notify(usize::MAX);
    }

    pub fn notify_one(&self) {
        self.notify(1);
    }

    fn notify(&self, at_most: usize) {
        match (&self.0, live()) {
            (_, None) => {}
            (Waiting::Seen(condvar), Some(here)) => condvar.notify(&here, at_most),
            (Waiting::Plain(sleeper), Some(here)) => sleeper.notify(&here),
        }
    }
}
