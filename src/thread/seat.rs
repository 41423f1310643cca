//! A *seat*: the signal on which a thread sleeps, and the state that it shows to others meanwhile.
//!
//! A [`Signal`] has one sleeper, but two callers can block as the same thread at once: whoever has
//! its `Context`, and the *guest*, an OS thread that has made that context current. So each has a seat.

use std::sync::Arc;

use super::signal::Signal;
use super::{State, Thread};
use crate::internal::UntrackedMutex;
use crate::sys::{self, Untracked};

pub(crate) struct Seat {
    pub(super) signal: Signal,
    /// In a guest's seat, while it has one: the id of that OS thread's own handle.
    pub(crate) os_thread: UntrackedMutex<Option<u64>>,
    /// An [`Activity`], packed so that its parts are read together.
    activity: Untracked,
    /// How often it has begun to be blocked, and to wait.
    pub(super) times_blocked: Untracked,
    pub(super) times_waited: Untracked,
    /// For a thread with a monitor hook: when it last became blocked. Written under that monitor's lock.
    pub(super) blocked_since: Untracked,
    /// Each wait has an `Arc` of its own, so a dump that looks twice can tell that it is the same.
    wait: UntrackedMutex<Option<Arc<(State, Dependency)>>>,
}

/// What a thread waits for, when it is not running.
///
/// ```
/// use jmm::runtime::{Awaited, ThreadDump};
///
/// let parked = jmm::thread::spawn(jmm::thread::park);
/// let awaited = || ThreadDump::capture().get(parked.thread())?.awaits;
/// while awaited() != Some(Awaited::Unpark) {}
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Awaited {
    /// A monitor, or a notification on one.
    Monitor,
    /// The end of a sleep.
    Time,
    /// Its permit.
    Unpark,
    /// The end of a thread that it joins.
    Join,
    /// The end of a class's initialiser.
    Class,
    /// Permits of a [`Semaphore`](crate::sync::Semaphore).
    Permits,
    /// The opening of a [`CountDownLatch`](crate::sync::CountDownLatch).
    Latch,
    /// The other parties of a [`CyclicBarrier`](crate::sync::CyclicBarrier).
    Barrier,
    /// The readers of an [`RwLock`](crate::sync::RwLock) that it wants to write.
    Readers,
    /// Other threads' safepoints, for its own stop, handshake or suspension. Its state is runnable.
    Safepoints,
    /// The end of a stop, handshake or suspension that has stopped it. Its state is runnable.
    Resumption,
}

impl Awaited {
    /// Those that a seat can show.
    const ALL: [Self; 9] = [
        Self::Monitor,
        Self::Time,
        Self::Unpark,
        Self::Join,
        Self::Class,
        Self::Permits,
        Self::Latch,
        Self::Barrier,
        Self::Readers,
    ];
}

/// What a thread is doing while it is alive.
#[derive(Clone, Copy)]
pub(crate) struct Activity {
    pub(crate) state: State,
    /// Means nothing while it is runnable.
    pub(crate) awaits: Awaited,
    /// The index of the fat monitor that it has a ticket for.
    pub(crate) monitor_index: Option<u32>,
}

/// What one other thread must bring about.
pub(crate) enum Dependency {
    End { target: Thread, is_interruptible: bool },
    Initialization(Arc<dyn Initialization>),
    Lock(Arc<dyn LockWait>),
}

/// A place in the queue of a read-write lock.
pub(crate) trait LockWait: Send + Sync + std::panic::RefUnwindSafe {
    /// `None` once it has left the queue.
    fn obstacle(&self) -> Option<Obstacle>;
}

/// Who keeps a thread from a read-write lock. Threads are given by their ids.
pub(crate) struct Obstacle {
    /// A number that no other lock has.
    pub(crate) lock: u64,
    /// The writer that holds the lock, or else one that is ahead in the queue.
    pub(crate) writer: Option<u64>,
    /// If there is no such writer.
    pub(crate) readers: Vec<u64>,
}

/// The run of a class's initialiser.
pub(crate) trait Initialization: Send + Sync + std::panic::RefUnwindSafe {
    /// A number that no other has.
    fn id(&self) -> u64;
    /// The id of the thread that runs it.
    fn runner(&self) -> u64;
    fn has_ended(&self) -> bool;
}

impl Seat {
    pub(super) fn new() -> Self {
        Self {
            signal: Signal::new(),
            os_thread: UntrackedMutex::new(None),
            activity: Untracked::new(State::Runnable as u64),
            times_blocked: Untracked::new(0),
            times_waited: Untracked::new(0),
            blocked_since: Untracked::new(0),
            wait: UntrackedMutex::new(None),
        }
    }

    pub(crate) fn activity(&self) -> Activity {
        let bits = self.activity.get();
        Activity {
            state: State::from_number(bits & 0xFF),
            awaits: Awaited::ALL[usize::from((bits >> 8) as u8)],
            monitor_index: ((bits >> 32) as u32).checked_sub(1),
        }
    }

    pub(super) fn set_activity(&self, Activity { state, awaits, monitor_index }: Activity) {
        match (State::from_number(self.activity.get() & 0xFF), state) {
            (State::Runnable, State::Waiting | State::TimedWaiting) => {
                self.times_waited.add_alone(1);
            }
            (old, State::Blocked) if old != state => self.times_blocked.add_alone(1),
            _ => {}
        }
        let index_plus_one = monitor_index.map_or(0, |index| u64::from(index) + 1);
        self.activity.set(index_plus_one << 32 | (awaits as u64) << 8 | state as u64);
    }

    /// The join, or the wait for a class or a read-write lock, that is going on, and its state.
    pub(crate) fn wait(&self) -> Option<Arc<(State, Dependency)>> {
        self.wait.lock().clone()
    }

    /// Hides the wait from dumps while `ends_it` runs, and for good if that returns true.
    pub(super) fn end_wait_if(&self, ends_it: impl FnOnce() -> bool) -> bool {
        let wait = self.wait.lock().take();
        let has_ended = ends_it();
        if !has_ended {
            *self.wait.lock() = wait;
        }
        has_ended
    }

    /// Shows a sleep or a park until the result is dropped.
    pub(crate) fn show(&self, state: State, awaits: Awaited) -> Shown<'_> {
        self.set_activity(Activity { state, awaits, monitor_index: None });
        Shown { seat: self, has_dependency: false }
    }

    /// Shows a wait for `dependency` until the result is dropped.
    pub(crate) fn show_dependency(&self, state: State, dependency: Dependency) -> Shown<'_> {
        let awaits = match dependency {
            Dependency::End { .. } => Awaited::Join,
            Dependency::Initialization(_) => Awaited::Class,
            Dependency::Lock(_) if state == State::Blocked => Awaited::Monitor,
            Dependency::Lock(_) => Awaited::Readers,
        };
        let _forgotten = self.wait.lock().replace(Arc::new((state, dependency)));
        let mut shown = self.show(state, awaits);
        shown.has_dependency = true;
        shown
    }
}

/// Makes its thread runnable again when dropped.
pub(crate) struct Shown<'a> {
    seat: &'a Seat,
    has_dependency: bool,
}

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        sys::hooks::stop_showing();
        self.seat.activity.set(State::Runnable as u64);
        if self.has_dependency && !sys::abandoned() {
            let _ended = self.seat.wait.lock().take();
        }
    }
}

impl Activity {
    /// HotSpot's `threadStatus`, whose bits are those of JVMTI's `GetThreadState`.
    pub(super) fn status(self) -> i32 {
        const ALIVE: i32 = 0x1;
        const TERMINATED: i32 = 0x2;
        const RUNNABLE: i32 = 0x4;
        const BLOCKED: i32 = 0x400;
        const WAITING: i32 = 0x80;
        const INDEFINITELY: i32 = 0x10;
        const WITH_TIMEOUT: i32 = 0x20;
        const SLEEPING: i32 = 0x40;
        const IN_OBJECT_WAIT: i32 = 0x100;
        const PARKED: i32 = 0x200;
        let kind = match self.awaits {
            Awaited::Time => SLEEPING,
            Awaited::Monitor | Awaited::Join => IN_OBJECT_WAIT,
            Awaited::Unpark
            | Awaited::Permits
            | Awaited::Latch
            | Awaited::Barrier
            | Awaited::Readers => PARKED,
            Awaited::Class | Awaited::Safepoints | Awaited::Resumption => return ALIVE | RUNNABLE,
        };
        match self.state {
            State::New => 0,
            State::Runnable => ALIVE | RUNNABLE,
            State::Blocked => ALIVE | BLOCKED,
            State::Waiting => ALIVE | WAITING | INDEFINITELY | kind,
            State::TimedWaiting => ALIVE | WAITING | WITH_TIMEOUT | kind,
            State::Terminated => TERMINATED,
        }
    }
}
