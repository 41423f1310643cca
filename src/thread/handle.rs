//! The handle by which other threads reach a thread.

#[cfg(model)]
mod caller;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::record::THREADS;
use super::seat::{Activity, Awaited, Seat};
use super::signal::Signal;
use super::waiters::Waiters;
use super::{AlreadyStarted, State};
use crate::sys::Ordering::{AcqRel, SeqCst};
use crate::sys::hidden::Mutex;
use crate::sys::{AtomicBool, AtomicU32, Untracked, UntrackedMutex, hooks, note_caller};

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
pub struct Thread(
    Arc<Shared>,
    /// In the handle of an OS thread that has made this thread current: where that one sleeps.
    Option<Arc<Seat>>,
);

/// The three atomics are volatile in Java's sense, so their accesses are `SeqCst`. The permit needs
/// only `AcqRel`: it is only ever swapped, so each access happens-before the next.
struct Shared {
    id: u64,
    name: Mutex<Option<String>>,
    /// `New`, `Runnable` or `Terminated`.
    life: AtomicU32,
    interrupted: AtomicBool,
    permit: AtomicBool,
    /// The seat of the thread's `Context`.
    seat: Seat,
    /// The seat of the *guest*: the OS thread that has made it current.
    guest: UntrackedMutex<Option<Arc<Seat>>>,
    /// Non-zero once there has been a guest. Until then an unpark or interrupt need not lock `guest`.
    has_had_guest: Untracked,
    blocker: UntrackedMutex<Option<Arc<str>>>,
    joiners: Waiters,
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
            id: THREADS.made.add(1) + 1,
            name: Mutex::new(name),
            life: AtomicU32::new(life as u32),
            interrupted: AtomicBool::new(false),
            permit: AtomicBool::new(false),
            seat: Seat::new(None),
            guest: UntrackedMutex::new(None),
            has_had_guest: Untracked::new(0),
            blocker: UntrackedMutex::new(None),
            joiners: Waiters::new(),
            end: hooks::Life::new(life == State::Runnable),
        };
        Self(Arc::new(shared), None)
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
        let _call = hooks::brief();
        self.name_unseen()
    }

    /// With no step of a model.
    fn name_unseen(&self) -> String {
        self.0.name.lock().clone().unwrap_or_else(|| format!("Thread-{}", self.id()))
    }

    /// Renames the thread. The operating system's name for it stays as it is.
    #[doc(alias = "setName")]
    pub fn set_name(&self, name: impl Into<String>) {
        let _call = hooks::observe();
        let name = name.into();
        *self.0.name.lock() = Some(name);
    }

    /// Sets the interrupt flag, and wakes the thread if it sleeps, waits, parks or joins.
    ///
    /// This happens-before any call that finds the flag set, or that fails because of it.
    #[track_caller]
    pub fn interrupt(&self) {
        note_caller();
        let call = hooks::brief();
        self.0.interrupted.swap(true, SeqCst);
        self.raise_signals(true);
        drop(call);
        hooks::note("interrupt");
    }

    /// Whether the interrupt flag is set. Leaves it as it is.
    #[must_use]
    #[doc(alias = "isInterrupted")]
    #[track_caller]
    pub fn is_interrupted(&self) -> bool {
        note_caller();
        hooks::note_result("is_interrupted", self.0.interrupted.load(SeqCst))
    }

    /// Grants the thread its one permit to return from a park. Java's `LockSupport.unpark`.
    ///
    /// This happens-before the return of the park that takes the permit.
    #[track_caller]
    pub fn unpark(&self) {
        note_caller();
        let call = hooks::brief();
        // AcqRel: pairs with every other swap of the permit.
        if !self.0.permit.swap(true, AcqRel) {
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
        *self.0.blocker.lock() = label;
    }

    /// What [`set_blocker`](Self::set_blocker) last said.
    #[must_use]
    #[doc(alias = "getBlocker")]
    pub fn blocker(&self) -> Option<Arc<str>> {
        let _call = hooks::brief();
        self.0.blocker.lock().clone()
    }

    /// What the thread is doing. As in Java, this is for monitoring and orders no memory, except
    /// that everything a thread did happens-before seeing it [`Terminated`](State::Terminated).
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

    fn shown_activity(&self) -> Activity {
        let _call = hooks::observe();
        match self.life() {
            State::Runnable => self.blocked_seat().activity(),
            state => Activity { state, awaits: Awaited::Monitor, slot: None },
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

    fn life(&self) -> State {
        State::from_number(self.0.life.load(SeqCst).into())
    }

    pub(super) fn start(&self) -> Result<(), AlreadyStarted> {
        let _call = hooks::brief();
        let started =
            self.0.life.compare_exchange(State::New as u32, State::Runnable as u32, SeqCst, SeqCst);
        started.map(drop).map_err(|_| AlreadyStarted)
    }

    /// For a thread that has been started, and has had no context. If a fork has ended it, it stays so.
    pub(super) fn undo_start(&self) {
        let _call = hooks::brief();
        _ = self.0.life.compare_exchange(State::Runnable as u32, State::New as u32, SeqCst, SeqCst);
        // A joiner may look only after the next start, and must then still be registered.
        self.0.joiners.wake_and_keep();
    }

    pub(super) fn terminate(&self) {
        let _call = self.0.end.end();
        self.0.life.store(State::Terminated as u32, SeqCst);
        self.0.joiners.wake_all();
    }

    /// Tests and clears the interrupt flag. Only the thread itself calls this.
    pub(crate) fn take_interrupt(&self) -> bool {
        self.0.interrupted.load(SeqCst) && self.0.interrupted.swap(false, SeqCst)
    }

    pub(super) fn take_permit(&self) -> bool {
        let _call = hooks::brief();
        // AcqRel: as in `unpark`.
        self.0.permit.swap(false, AcqRel)
    }

    pub(super) fn end(&self) -> &hooks::Life {
        &self.0.end
    }

    pub(super) fn joiners(&self) -> &Waiters {
        &self.0.joiners
    }
}

/// A handle also stands for one of its thread's two [seats](Seat), which no public call shows.
impl Thread {
    pub(crate) fn seat(&self) -> &Seat {
        self.1.as_deref().unwrap_or(&self.0.seat)
    }

    pub(crate) fn signal(&self) -> &Signal {
        &self.seat().signal
    }

    pub(crate) fn activity(&self) -> Activity {
        self.seat().activity()
    }

    /// For a thread that awaits no monitor.
    pub(crate) fn set_activity(&self, state: State) {
        self.seat().set_activity(Activity { state, awaits: Awaited::Monitor, slot: None });
    }

    /// For a thread with a ticket, under the lock of that fat monitor.
    pub(crate) fn set_activity_at(&self, state: State, slot: u32) {
        self.seat().set_activity(Activity { state, awaits: Awaited::Monitor, slot: Some(slot) });
    }

    pub(crate) fn is_guest(&self) -> bool {
        self.1.is_some()
    }

    /// A number that no other seat has.
    pub(crate) fn seat_id(&self) -> u64 {
        2 * self.id() + u64::from(self.is_guest())
    }

    /// The handle for the thread's `Context`.
    pub(crate) fn context_seat(&self) -> Self {
        Self(Arc::clone(&self.0), None)
    }

    /// The handle of the OS thread that has made this one current, if that is blocked. Otherwise
    /// the [`context_seat`](Self::context_seat).
    pub(crate) fn blocked_seat(&self) -> Self {
        let guest = self.0.guest.lock().clone();
        Self(Arc::clone(&self.0), guest.filter(|seat| seat.activity().state != State::Runnable))
    }

    /// The handle of the OS thread that has made this one current.
    pub(crate) fn guest_seat(&self) -> Option<Self> {
        let guest = self.0.guest.lock().clone();
        guest.map(|seat| Self(Arc::clone(&self.0), Some(seat)))
    }

    /// A handle for each seat.
    pub(super) fn seats(&self) -> impl Iterator<Item = Self> {
        self.guest_seat().into_iter().chain([self.context_seat()])
    }

    /// Whether the OS thread that has made this one current is asleep in a call of the `Context`.
    pub(crate) fn context_blocks_guest(&self) -> bool {
        self.0.seat.signal.sleeps_as() == self.id()
    }

    /// A handle with a new seat for the OS thread whose own id is `os_thread`, unless another has one.
    pub(super) fn admit_guest(&self, os_thread: u64) -> Option<Self> {
        let seat = Arc::new(Seat::new(Some(os_thread)));
        match &mut *self.0.guest.lock() {
            Some(_) => return None,
            vacant => *vacant = Some(Arc::clone(&seat)),
        }
        self.0.has_had_guest.set(1);
        // The signal's lock orders this with `raise_signals`. So that finds the guest, or the guest
        // finds the flag or the permit.
        self.0.seat.signal.raise();
        Some(Self(Arc::clone(&self.0), Some(seat)))
    }

    pub(super) fn dismiss_guest(&self) {
        let _left = self.0.guest.lock().take();
    }

    /// After an interrupt, or else an unpark.
    fn raise_signals(&self, is_interrupt: bool) {
        let raise = |seat: &Self| hooks::heeds(seat, is_interrupt).then(|| seat.signal().raise());
        if self.is_guest() {
            raise(&self.context_seat())
        } else {
            raise(self)
        };
        if self.0.has_had_guest.get() != 0 {
            self.guest_seat().as_ref().map(raise);
        }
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
