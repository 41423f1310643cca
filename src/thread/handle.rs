//! The handle by which other threads reach a thread.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::record::THREADS;
use super::signal::Signal;
use super::waiters::Waiters;
use super::{AlreadyStarted, State};
use crate::sys::Ordering::{AcqRel, SeqCst};
use crate::sys::{AtomicBool, AtomicU32, Mutex, Untracked};

/// A handle to one language thread. Java's `Thread`.
///
/// It stays valid after the thread has ended, and never comes to mean another thread.
///
/// ```
/// use jmm::thread;
///
/// let sleeper = thread::spawn(|| thread::sleep(std::time::Duration::MAX));
/// let handle = sleeper.thread().clone();
/// handle.interrupt();
/// assert!(sleeper.join().unwrap().is_err());
/// assert!(!handle.is_alive());
/// ```
#[derive(Clone)]
pub struct Thread(Arc<Shared>);

/// The three atomics are volatile in Java's sense, so their accesses are `SeqCst`. The permit needs
/// only `AcqRel`: it is only ever swapped, so each access happens-before the next.
struct Shared {
    id: u64,
    name: Mutex<Option<String>>,
    /// `New`, `Runnable` or `Terminated`.
    life: AtomicU32,
    /// An [`Activity`], packed so that its two parts are read together.
    activity: Untracked,
    interrupted: AtomicBool,
    permit: AtomicBool,
    signal: Signal,
    joiners: Waiters,
}

impl Thread {
    /// A thread in the state [`New`](State::New), for a runtime's `new Thread(name)`.
    /// [`Context::start`](crate::raw::Context::start) starts it.
    #[must_use]
    pub fn unstarted(name: impl Into<String>) -> Self {
        Self::new(Some(name.into()), State::New)
    }

    pub(super) fn new(name: Option<String>, life: State) -> Self {
        Self(Arc::new(Shared {
            id: THREADS.made.add(1) + 1,
            name: Mutex::new(name),
            life: AtomicU32::new(life as u32),
            activity: Untracked::new(State::Runnable as u64),
            interrupted: AtomicBool::new(false),
            permit: AtomicBool::new(false),
            signal: Signal::new(),
            joiners: Waiters::new(),
        }))
    }

    /// A positive number that no other thread of this process ever has.
    #[must_use]
    #[doc(alias = "threadId")]
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// The thread's name. One that was given none is `Thread-` and its id.
    #[must_use]
    #[doc(alias = "getName")]
    pub fn name(&self) -> String {
        self.0.name.lock().clone().unwrap_or_else(|| format!("Thread-{}", self.id()))
    }

    /// Renames the thread. The operating system's name for it stays as it is.
    #[doc(alias = "setName")]
    pub fn set_name(&self, name: impl Into<String>) {
        let name = name.into();
        *self.0.name.lock() = Some(name);
    }

    /// Sets the interrupt flag, and wakes the thread if it sleeps, waits, parks or joins.
    ///
    /// This happens-before any call that finds the flag set, or that fails because of it.
    pub fn interrupt(&self) {
        self.0.interrupted.swap(true, SeqCst);
        self.0.signal.raise();
    }

    /// Whether the interrupt flag is set. Leaves it as it is.
    #[must_use]
    #[doc(alias = "isInterrupted")]
    pub fn is_interrupted(&self) -> bool {
        self.0.interrupted.load(SeqCst)
    }

    /// Grants the thread its one permit to return from a park. Java's `LockSupport.unpark`.
    ///
    /// This happens-before the return of the park that takes the permit.
    pub fn unpark(&self) {
        // AcqRel: pairs with every other swap of the permit.
        if !self.0.permit.swap(true, AcqRel) {
            self.0.signal.raise();
        }
    }

    /// What the thread is doing. As in Java, this is for monitoring and orders no memory, except
    /// that everything a thread did happens-before seeing it [`Terminated`](State::Terminated).
    #[must_use]
    #[doc(alias = "getState")]
    pub fn state(&self) -> State {
        match self.life() {
            State::Runnable => self.activity().state,
            life => life,
        }
    }

    /// Whether the thread has started and not yet ended.
    ///
    /// Everything the thread did happens-before a call that finds it ended.
    #[must_use]
    #[doc(alias = "isAlive")]
    pub fn is_alive(&self) -> bool {
        self.life() == State::Runnable
    }

    fn life(&self) -> State {
        State::from_number(self.0.life.load(SeqCst).into())
    }

    pub(super) fn start(&self) -> Result<(), AlreadyStarted> {
        let started =
            self.0.life.compare_exchange(State::New as u32, State::Runnable as u32, SeqCst, SeqCst);
        started.map(drop).map_err(|_| AlreadyStarted)
    }

    pub(super) fn terminate(&self) {
        self.0.life.store(State::Terminated as u32, SeqCst);
        self.0.joiners.wake_all();
    }

    /// Tests and clears the interrupt flag. Only the thread itself calls this.
    pub(crate) fn take_interrupt(&self) -> bool {
        self.is_interrupted() && self.0.interrupted.swap(false, SeqCst)
    }

    pub(super) fn take_permit(&self) -> bool {
        // AcqRel: as in `unpark`.
        self.0.permit.swap(false, AcqRel)
    }

    pub(crate) fn activity(&self) -> Activity {
        let bits = self.0.activity.get();
        let slot = ((bits >> 32) as u32).checked_sub(1);
        Activity { state: State::from_number(bits & u64::from(u32::MAX)), slot }
    }

    /// For a thread that awaits no monitor.
    pub(crate) fn set_activity(&self, state: State) {
        self.0.activity.set(state as u64);
    }

    /// For a thread with a ticket, under the lock of that fat monitor.
    pub(crate) fn set_activity_at(&self, state: State, slot: u32) {
        self.0.activity.set(u64::from(slot + 1) << 32 | state as u64);
    }

    /// Shows the thread in `state` until the result is dropped.
    pub(crate) fn show(&self, state: State) -> Shown<'_> {
        self.set_activity(state);
        Shown(self)
    }

    pub(crate) fn signal(&self) -> &Signal {
        &self.0.signal
    }

    pub(super) fn joiners(&self) -> &Waiters {
        &self.0.joiners
    }
}

/// What a thread is doing while it is alive.
#[derive(Clone, Copy)]
pub(crate) struct Activity {
    pub(crate) state: State,
    /// The slot of the fat monitor that it has a ticket for.
    pub(crate) slot: Option<u32>,
}

/// Makes its thread runnable again when dropped.
pub(crate) struct Shown<'a>(&'a Thread);

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        self.0.set_activity(State::Runnable);
    }
}

impl PartialEq for Thread {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Thread {}

impl Hash for Thread {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl fmt::Debug for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thread")
            .field("id", &self.id())
            .field("name", &self.name())
            .field("state", &self.state())
            .finish()
    }
}
