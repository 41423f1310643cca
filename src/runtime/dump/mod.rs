//! Thread dumps. They read what the slow paths keep anyway, so they cost a lock nothing.
//!
//! The monitors are seen at one instant. A join, or a wait for a class or a read-write lock, is looked
//! at before and after that instant, and counts only if it is the same wait and what it awaits has not
//! ended. So all that a dump says about who needs whom was true at one time.

mod cycles;
mod describe;
mod labels;
mod text;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::safepoint::{self, MemberInfo};
use crate::monitor::{self, MonitorId};
use crate::thread::seat::{Activity, Awaited, Dependency, Obstacle};
use crate::thread::{State, Thread, registry};

/// What every thread was doing, and which were deadlocked. It displays much as `jstack` prints.
///
/// ```
/// use jmm::raw::{Context, Header};
/// use jmm::runtime::ThreadDump;
///
/// let (left, right) = (Header::new(), Header::new());
/// let (mut one, mut two) = (Context::new(), Context::new());
/// let both = [one.thread().clone(), two.thread().clone()];
/// left.enter(&one);
/// right.enter(&two);
/// let _tickets = (right.begin_enter(&mut one), left.begin_enter(&mut two));
///
/// let dump = ThreadDump::capture();
/// assert_eq!(dump.deadlocks(), [both]);
/// println!("{dump}");
/// ```
#[derive(Clone, Debug)]
#[doc(alias("jstack", "dumpAllThreads"))]
pub struct ThreadDump {
    threads: Vec<ThreadInfo>,
    deadlocks: Vec<Vec<Thread>>,
    late_members: Vec<MemberInfo>,
    monitor_labels: BTreeMap<MonitorId, String>,
    class_labels: BTreeMap<u64, String>,
}

/// One thread in a [`ThreadDump`].
///
/// ```
/// use jmm::runtime::ThreadDump;
/// use jmm::thread::{self, State};
///
/// let me = thread::current();
/// let dump = ThreadDump::capture();
/// let info = dump.get(&me).expect("this thread is alive");
/// assert_eq!((info.state, info.monitor), (State::Runnable, None));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadInfo {
    /// The thread's handle, which goes on changing as the other fields do not.
    pub thread: Thread,
    /// Its name.
    pub name: String,
    /// Its state. One that awaits a [class](Awaited::Class) is `Waiting`, where HotSpot's is runnable.
    pub state: State,
    /// What it waits for, unless it is running.
    pub awaits: Option<Awaited>,
    /// The thread that it waits for: the monitor's owner, the class's initialiser, or the one it joins.
    /// For a writer it is one of its `readers`: a deadlocked one, if there is any.
    pub needs: Option<Thread>,
    /// The readers that it waits for, if it wants to write an [`RwLock`](crate::sync::RwLock). That leaves
    /// out threads which the dump does not list, and a thread's read locks beyond its first six guards.
    pub readers: Vec<Thread>,
    /// The monitor that it is blocked or waiting on.
    #[doc(alias = "getLockInfo")]
    pub monitor: Option<MonitorId>,
    /// Who holds that monitor.
    #[doc(alias = "getLockOwnerId")]
    pub owner: Option<Thread>,
    /// Those of its own monitors that other threads are blocked or waiting on. Any other lock that
    /// it holds is recorded in that object alone, so this is not Java's `getLockedMonitors`.
    pub holds: Vec<MonitorId>,
    class: Option<u64>,
    blocker: Option<Arc<str>>,
    /// Its join will end by a timeout or an interrupt.
    gives_up: bool,
    /// The seat of the OS thread that has made it current, if that sleeps in a call of the context.
    blocked_guest: Option<Thread>,
}

/// A thread, as it was before the monitors were looked at.
struct ThreadSample {
    thread: Thread,
    activity: Activity,
    wait: Option<Arc<(State, Dependency)>>,
    /// If that is for a read-write lock: who was in its way while the monitors were looked at.
    obstacle: Option<Obstacle>,
    /// The seat of the OS thread that has made it current.
    guest: Option<Thread>,
    context_blocks_guest: bool,
}

impl ThreadDump {
    /// Looks at every thread: each [`Context`](crate::raw::Context), and each OS thread that has
    /// used a [`Monitor`](crate::Monitor) or [`thread`](crate::thread).
    ///
    /// All that it says of threads that wait for monitors, classes or threads was true at one instant.
    /// Those monitors pause for that instant, and all else runs on: a running thread may be shown
    /// with locks that it held one after the other, and one that blocks meanwhile as still running.
    /// It makes one pass, and its cost follows the threads that are alive.
    #[must_use]
    pub fn capture() -> Self {
        let _call = crate::sys::hooks::observe();
        let mut listed: Vec<ThreadSample> =
            registry::listed().into_iter().map(ThreadSample::of).collect();
        let monitor_indices = listed.iter().filter_map(|it| it.activity.monitor_index).collect();
        let monitors = monitor::snapshot(monitor_indices, || {
            for sample in &mut listed {
                sample.ask_lock();
            }
        });
        let stalls = safepoint::stalls();
        let mut threads = describe::threads(&listed, &monitors, &stalls);
        cycles::choose_readers(&mut threads);
        Self {
            deadlocks: cycles::find(&threads),
            threads,
            late_members: stalls.late,
            monitor_labels: Default::default(),
            class_labels: Default::default(),
        }
    }

    /// The threads by rising id: the live ones, and any that ended holding a lock that others want.
    #[must_use]
    pub fn threads(&self) -> &[ThreadInfo] {
        &self.threads
    }

    /// What the dump says of `thread`.
    #[must_use]
    #[doc(alias = "getThreadInfo")]
    pub fn get(&self, thread: &Thread) -> Option<&ThreadInfo> {
        position(&self.threads, thread).map(|index| &self.threads[index])
    }

    /// Each cycle of threads in which one [needs](ThreadInfo::needs) the next, from its lowest id.
    ///
    /// A thread in a wait counts, since it can't return without the monitor. So does any ticket
    /// that has not been finished or dropped, though a timeout or a cancel may yet break its cycle.
    /// A join that a timeout or a pending interrupt will end does not count. Nor does a need for an OS
    /// thread that runs while its [current](crate::raw::Context::make_current) context waits elsewhere.
    #[must_use]
    pub fn deadlocks(&self) -> &[Vec<Thread>] {
        &self.deadlocks
    }

    /// Those of the [`deadlocks`](Self::deadlocks) in which every thread is [`Blocked`](State::Blocked). Java
    /// reports only these, and none that goes through a wait, a join or a class.
    #[doc(alias = "findMonitorDeadlockedThreads")]
    pub fn monitor_deadlocks(&self) -> impl Iterator<Item = &[Thread]> {
        let is_blocked = |thread| self.get(thread).is_some_and(|it| it.state == State::Blocked);
        self.deadlocks.iter().filter(move |cycle| cycle.iter().all(is_blocked)).map(Vec::as_slice)
    }

    /// The members of any [`World`](super::World) that a stop, a handshake or a suspension is waiting for.
    /// If that hangs, they have failed to poll, or block outside a safe region.
    #[must_use]
    pub fn late_members(&self) -> &[MemberInfo] {
        &self.late_members
    }
}

impl ThreadInfo {
    fn of(thread: &Thread, state: State) -> Self {
        Self {
            thread: thread.clone(),
            name: thread.name(),
            state,
            awaits: None,
            needs: None,
            readers: Vec::new(),
            monitor: None,
            owner: None,
            holds: Vec::new(),
            class: None,
            blocker: None,
            gives_up: false,
            blocked_guest: None,
        }
    }

    /// Whether this thread's wait blocks whoever needs it as `needed`. A guest exits its monitors
    /// and ends whatever the context does elsewhere.
    fn blocks(&self, needed: &Thread) -> bool {
        let is_needed = |guest: &Thread| std::ptr::eq(guest.seat(), needed.seat());
        !needed.is_guest() || is_needed(&self.thread) || self.blocked_guest.iter().any(is_needed)
    }
}

impl ThreadSample {
    fn of(thread: Thread) -> Self {
        let thread = thread.blocked_seat();
        Self {
            activity: thread.activity(),
            wait: thread.seat().wait(),
            obstacle: None,
            guest: thread.guest_seat(),
            context_blocks_guest: thread.context_blocks_guest(),
            thread,
        }
    }

    /// A wait that needs another thread is shown only if a later look confirms it.
    fn describe(&self) -> ThreadInfo {
        let Activity { state, awaits, .. } = self.activity;
        if matches!(awaits, Awaited::Monitor | Awaited::Join | Awaited::Class) {
            return ThreadInfo::of(&self.thread, State::Runnable);
        }
        let blocker = self.thread.blocker().filter(|_| awaits == Awaited::Unpark);
        ThreadInfo { awaits: Some(awaits), blocker, ..ThreadInfo::of(&self.thread, state) }
    }

    fn ask_lock(&mut self) {
        if let Some((_, Dependency::Lock(wait))) = self.wait.as_deref() {
            self.obstacle = wait.obstacle();
        }
    }

    /// Its guest, if that slept in a call of the context at the first look and does now.
    fn blocked_guest(&self) -> Option<Thread> {
        self.guest.clone().filter(|it| self.context_blocks_guest && it.context_blocks_guest())
    }

    /// Its join, or wait for a class or a read-write lock, if that has gone on until now and what it awaits has not ended.
    fn lasting_wait(&self) -> Option<&(State, Dependency)> {
        let wait = self.wait.as_ref()?;
        let (_, dependency) = &**wait;
        let is_over = match dependency {
            Dependency::End { target, .. } => !target.is_alive(),
            Dependency::Initialization(class) => class.has_ended(),
            Dependency::Lock(_) => self.obstacle.is_none(),
        };
        if is_over {
            return None;
        }
        let is_same_wait = Arc::ptr_eq(wait, &self.thread.seat().wait()?);
        is_same_wait.then_some(wait)
    }
}

/// Where `thread` is in `threads`, which are sorted by id.
fn position(threads: &[ThreadInfo], thread: &Thread) -> Option<usize> {
    threads.binary_search_by_key(&thread.id(), |info| info.thread.id()).ok()
}
