//! The handle by which other threads reach a thread.

#[cfg(model)]
mod caller;
mod interrupt;
mod seats;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::callback::Callback;
use super::events::Hook;
use super::seat::{Activity, Awaited, Seat};
use super::waiters::Waiters;
use super::{AlreadyStarted, State};
use crate::internal::hidden::Mutex;
use crate::internal::{Once, UntrackedMutex};
use crate::sys::Ordering::{AcqRel, SeqCst};
use crate::sys::{AtomicBool, AtomicU32, Untracked};
use crate::sys::{global, hooks, note_caller};

global! {
    /// How many threads there have been.
    pub(super) static MADE: Untracked = Untracked::new(0);
}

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
pub struct Thread {
    shared: Arc<Shared>,
    /// Whether this is the handle of an OS thread that has made the thread current.
    is_guest: bool,
    /// Whether calls by this handle must not read the thread's interrupt field, and go by its hint.
    uses_hint_only: bool,
}

/// The three atomics are volatile in Java's sense, so their accesses are `SeqCst`. The permit needs
/// only `AcqRel`: it is only ever swapped, so each access happens-before the next.
struct Shared {
    id: u64,
    name: Mutex<Option<String>>,
    /// `New`, `Runnable` or `Terminated`.
    life: AtomicU32,
    interrupt: AtomicU32,
    interrupt_field: Callback<interrupt::Field>,
    monitor_hook: Callback<Hook>,
    permit: AtomicBool,
    /// The seat of the thread's `Context`.
    seat: Seat,
    /// The seat of the *guest*: the OS thread that has made it current.
    guest: Once<Box<Seat>>,
    blocker: UntrackedMutex<Option<Arc<str>>>,
    joiners: Waiters<Thread>,
    end: hooks::Life,
}

impl Thread {
    /// A thread in the state [`New`](State::New), for a runtime's `new Thread(name)`.
    /// [`Context::start`](crate::raw::Context::start) starts it.
    #[must_use]
    pub fn unstarted(name: impl Into<String>) -> Self {
        Self::new(Some(name.into()), State::New)
    }

    pub(super) fn new(name: Option<String>, life: State) -> Self {
        let shared = Shared {
            id: MADE.add(1) + 1,
            name: Mutex::new(name),
            life: AtomicU32::new(life as u32),
            interrupt: AtomicU32::new(interrupt::CLEAR),
            interrupt_field: Callback::new(),
            monitor_hook: Callback::new(),
            permit: AtomicBool::new(false),
            seat: Seat::new(),
            guest: Once::new(),
            blocker: UntrackedMutex::new(None),
            joiners: Waiters::new(),
            end: hooks::Life::new(life == State::Runnable),
        };
        hooks::use_now(&shared.life);
        hooks::use_now(&shared.interrupt);
        hooks::use_now(&shared.permit);
        Self { shared: Arc::new(shared), is_guest: false, uses_hint_only: false }
    }

    /// A positive number that no other thread of this process ever has.
    #[must_use]
    #[doc(alias = "threadId")]
    #[inline]
    pub fn id(&self) -> u64 {
        self.shared.id
    }

    /// The thread's name. One that was given none is `Thread-` and its id.
    #[must_use]
    #[doc(alias = "getName")]
    pub fn name(&self) -> String {
        let _call = hooks::brief();
        self.name_unseen()
    }

    /// With no step of a model.
    fn name_unseen(&self) -> String {
        self.shared.name.lock().clone().unwrap_or_else(|| format!("Thread-{}", self.id()))
    }

    /// Renames the thread. The operating system's name for it stays as it is.
    #[doc(alias = "setName")]
    pub fn set_name(&self, name: impl Into<String>) {
        let _call = hooks::observe();
        let name = name.into();
        *self.shared.name.lock() = Some(name);
    }

    /// Grants the thread its one permit to return from a park. Java's `LockSupport.unpark`.
    ///
    /// This happens-before the return of the park that takes the permit.
    ///
    /// On Linux a signal handler may call it, unless the thread is a task that awaits.
    #[inline]
    #[track_caller]
    pub fn unpark(&self) {
        note_caller();
        let call = hooks::brief();
        // AcqRel: pairs with every other swap of the permit.
        if !self.shared.permit.swap(true, AcqRel) {
            self.raise_signals(false);
        }
        drop(call);
        hooks::note("unpark");
    }

    /// Says what the thread's parks are for from now on, which a thread dump shows while it is
    /// parked. Any thread may call it. Java's `LockSupport.setCurrentBlocker`.
    #[doc(alias("parkBlocker", "setCurrentBlocker"))]
    pub fn set_blocker(&self, label: Option<Arc<str>>) {
        let _call = hooks::observe();
        *self.shared.blocker.lock() = label;
    }

    /// What [`set_blocker`](Self::set_blocker) last said.
    #[must_use]
    #[doc(alias = "getBlocker")]
    pub fn blocker(&self) -> Option<Arc<str>> {
        let _call = hooks::brief();
        self.shared.blocker.lock().clone()
    }

    /// What the thread is doing. As in Java, this is for monitoring and orders no memory, except
    /// that everything a thread did happens-before seeing it [`Terminated`](State::Terminated).
    ///
    /// A thread that waits for a class is `Waiting`. So a JVM answers from [`status`](Self::status).
    #[must_use]
    #[doc(alias = "getState")]
    #[track_caller]
    pub fn state(&self) -> State {
        note_caller();
        self.shown_activity().state
    }

    /// [`state`](Self::state) as the number in HotSpot's `threadStatus`, which also tells a sleep, a
    /// wait and a park apart. A join counts as a wait, and a thread that waits for a class as runnable.
    ///
    /// | New | Runnable | Blocked | Sleep | Wait | Timed wait | Park | Timed park | Terminated |
    /// |---|---|---|---|---|---|---|---|---|
    /// | 0 | 5 | 0x401 | 0xE1 | 0x191 | 0x1A1 | 0x291 | 0x2A1 | 2 |
    #[must_use]
    #[doc(alias("threadStatus", "GetThreadState"))]
    pub fn status(&self) -> i32 {
        self.shown_activity().status()
    }

    /// How often the thread has been [`Blocked`](State::Blocked): it has queued for a monitor, or has
    /// been notified. A lock that it got by spinning does not count.
    #[must_use]
    #[doc(alias = "getBlockedCount")]
    pub fn blocked_count(&self) -> u64 {
        self.count(|seat| &seat.times_blocked)
    }

    /// How often the thread has begun a wait, sleep, park or join.
    #[must_use]
    #[doc(alias = "getWaitedCount")]
    pub fn waited_count(&self) -> u64 {
        self.count(|seat| &seat.times_waited)
    }

    fn count(&self, of: fn(&Seat) -> &Untracked) -> u64 {
        let _call = hooks::observe();
        of(&self.shared.seat).get() + self.shared.guest.get().map_or(0, |guest| of(guest).get())
    }

    fn shown_activity(&self) -> Activity {
        match self.life() {
            State::Runnable => {
                let _call = hooks::observe();
                self.blocked_seat().activity()
            }
            state => Activity { state, awaits: Awaited::Monitor, monitor_index: None },
        }
    }

    /// Whether the thread has started and not yet ended.
    ///
    /// Everything the thread did happens-before a call that finds it ended.
    #[must_use]
    #[doc(alias = "isAlive")]
    #[track_caller]
    pub fn is_alive(&self) -> bool {
        note_caller();
        hooks::note_result("is_alive", self.life() == State::Runnable)
    }

    pub(super) fn life(&self) -> State {
        State::from_number(self.shared.life.load(SeqCst).into())
    }

    pub(super) fn start(&self) -> Result<(), AlreadyStarted> {
        let _call = hooks::brief();
        let started = self.shared.life.compare_exchange(
            State::New as u32,
            State::Runnable as u32,
            SeqCst,
            SeqCst,
        );
        started.map(drop).map_err(|_| AlreadyStarted)
    }

    /// For a thread that has been started, and has had no context. If a fork has ended it, it stays so.
    pub(super) fn undo_start(&self) {
        let _call = hooks::brief();
        _ = self.shared.life.compare_exchange(
            State::Runnable as u32,
            State::New as u32,
            SeqCst,
            SeqCst,
        );
        // A joiner may look only after the next start, and must then still be registered.
        self.shared.joiners.wake_and_keep();
    }

    /// For the end of the thread's context.
    pub(super) fn drop_callbacks(&self) {
        self.shared.interrupt_field.clear();
        self.shared.monitor_hook.clear();
    }

    #[inline]
    pub(crate) fn has_monitor_hook(&self) -> bool {
        self.shared.monitor_hook.is_set()
    }

    #[inline]
    pub(super) fn monitor_hook(&self) -> &Callback<Hook> {
        &self.shared.monitor_hook
    }

    pub(super) fn terminate(&self) {
        let _call = self.shared.end.end();
        self.shared.life.store(State::Terminated as u32, SeqCst);
        self.shared.joiners.wake_all();
    }

    #[inline]
    pub(super) fn take_permit(&self) -> bool {
        let _call = hooks::brief();
        // AcqRel: as in `unpark`.
        self.shared.permit.swap(false, AcqRel)
    }

    pub(super) fn end(&self) -> &hooks::Life {
        &self.shared.end
    }

    pub(super) fn joiners(&self) -> &Waiters<Self> {
        &self.shared.joiners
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
