//! The atomics and mutexes inside a lock or a thread.
//!
//! In a step-by-step model the engine sees them. Otherwise they are plain memory, which the
//! [hooks](crate::calls) stand for.

use std::cell::{Cell, RefCell, RefMut};
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering;

use super::sleep::{WakeFlag, sleep};
use crate::basics::{Access, Effect};
use crate::engine::{self, Wake};
use crate::loops::Pause;
use crate::machine::Home;
use crate::machine::atomic::{self, Storage};
use crate::machine::variable::Variable;
use crate::machine::{
    Deadline, Lazy, LazyInit, blocking, by_call, here, live, looping, spend, sync,
};

pub type AtomicU32 = Lazy<atomic::AtomicU32<Bits>>;
pub type AtomicU64 = Lazy<atomic::AtomicU64<Bits>>;
pub type Mutex<T> = Lazy<InnerMutex<T>>;

pub struct Bits {
    home: Home,
    plain: Cell<u64>,
    seen: Option<Variable>,
}

#[allow(private_interfaces, reason = "as for the trait")]
impl Storage for Bits {
    fn new(value: u64) -> Self {
        let here = here();
        let seen = (!by_call(&here)).then(|| Variable::new(value));
        Self { home: Home::of(&here), plain: Cell::new(value), seen }
    }

    fn latest(&self) -> u64 {
        self.seen.as_ref().map_or(self.plain.get(), Variable::latest)
    }

    fn apply(&self, effect: Effect<'_>, order: Ordering) -> u64 {
        if let Some(seen) = &self.seen {
            return seen.access(effect, order).value;
        }
        self.home.check_if_live();
        let access = Access::new(effect, order);
        let old = self.plain.get();
        if let Some(new) = access.writes(old) {
            self.plain.set(new);
        }
        old
    }

    fn may_fail_spuriously(&self) -> bool {
        self.seen.is_some()
    }
}

pub enum InnerMutex<T> {
    Seen(sync::Mutex<T>),
    Plain(RefCell<T>),
}

pub enum MutexGuard<'a, T> {
    Seen(sync::MutexGuard<'a, T>),
    Plain(RefMut<'a, T>),
}

// SAFETY: an engine runs all of a model's threads on one OS thread.
unsafe impl<T: Send> Sync for InnerMutex<T> {}
impl<T> std::panic::RefUnwindSafe for InnerMutex<T> {}
impl<T> std::panic::UnwindSafe for InnerMutex<T> {}

impl<T> LazyInit for InnerMutex<T> {
    type Args = T;

    fn init(value: T) -> Self {
        if by_call(&here()) {
            Self::Plain(RefCell::new(value))
        } else {
            Self::Seen(sync::Mutex::init(value))
        }
    }
}

impl<T> InnerMutex<T> {
    pub fn lock(&self) -> MutexGuard<'_, T> {
        match self {
            Self::Seen(mutex) => MutexGuard::Seen(mutex.lock()),
            Self::Plain(cell) => loop {
                match cell.try_borrow_mut() {
                    Ok(value) => break MutexGuard::Plain(value),
                    // The holder is in the user's code, such as the `Clone` of a table's key.
                    Err(_) => crate::machine::snooze(),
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

/// A word that threads sleep on, with timeouts that fire. By call it has one sleeper at most.
///
/// Neither call is a step of its own. Each follows an atomic update, and all that another thread
/// could do in between is to end the sleep before it begins, or end a later one for no reason.
pub struct Futex {
    word: AtomicU32,
    /// By call.
    wake_flag: WakeFlag,
    /// Step by step.
    parked: RefCell<Vec<usize>>,
}

crate::basics::shared_by_threads!(Bits, Futex);

impl Deref for Futex {
    type Target = AtomicU32;

    fn deref(&self) -> &AtomicU32 {
        &self.word
    }
}

impl Futex {
    pub fn new(value: u32) -> Self {
        Self {
            word: AtomicU32::new(value),
            wake_flag: WakeFlag::default(),
            parked: RefCell::default(),
        }
    }

    pub fn glance(&self) -> u32 {
        self.word.latest()
    }

    /// Sleeps if the word is `expected`, and may return for no reason. Returns whether `deadline`
    /// has passed.
    pub fn wait(&self, expected: u32, deadline: Deadline) -> bool {
        if self.word.latest() != expected {
            return false;
        }
        if by_call(&here()) {
            return sleep(&self.wake_flag, deadline);
        }
        // Spending is a step, after which the word may have changed.
        if spend(&here(), |rules| &mut rules.spurious_wakeups) || self.word.latest() != expected {
            return false;
        }
        let here = &blocking::about_to_block();
        if deadline.end.is_some() {
            // Other threads may run before the caller's next step, and change the word.
            looping::pause(here, Pause::Eager, || false);
            deadline.reach(here);
            return true;
        }
        self.parked.borrow_mut().push(here.index());
        while self.parked.borrow().contains(&here.index()) {
            here.thread.is_woken.set(false);
            here.thread.is_merged.set(false);
            blocking::park(here, None);
        }
        false
    }

    pub fn wake(&self) {
        let Some(here) = &live() else { return };
        if by_call(here) {
            self.wake_flag.notify(here);
        }
        for parked in self.parked.take() {
            engine::wake(here, parked, Wake::Cause);
        }
    }
}
