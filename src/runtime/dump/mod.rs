//! Thread dumps. They read what the slow paths keep anyway, so they cost a lock nothing.
//!
//! The monitors are seen at one instant. A join, or a wait for a class or a read-write lock, is looked
//! at before and after that instant, and counts only if it is the same wait and what it awaits has not
//! ended. So all that a dump says about who needs whom was true at one time.

mod cycles;
mod labels;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::safepoint::{self, MemberInfo, Stalls};
use crate::monitor::{self, MonitorId, MonitorSnapshot};
use crate::thread::seat::{Activity, Awaited, Event, Obstacle};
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
struct FirstLook {
    thread: Thread,
    activity: Activity,
    wait: Option<Arc<(State, Event)>>,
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
        let look = |thread: Thread| {
            let thread = thread.blocked_seat();
            let (activity, wait) = (thread.activity(), thread.seat().wait());
            let (guest, context_blocks_guest) =
                (thread.guest_seat(), thread.context_blocks_guest());
            FirstLook { thread, activity, wait, obstacle: None, guest, context_blocks_guest }
        };
        let mut listed: Vec<FirstLook> = registry::listed().into_iter().map(look).collect();
        let slots = listed.iter().filter_map(|it| it.activity.slot).collect();
        let monitors = monitor::snapshot(slots, || listed.iter_mut().for_each(FirstLook::ask_lock));
        let stalls = safepoint::stalls();
        let mut threads = describe_threads(&listed, &monitors, &stalls);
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

    /// Whether this thread's wait holds up whoever needs it as `needed`. A guest exits its monitors
    /// and ends whatever the context does elsewhere.
    fn holds_up(&self, needed: &Thread) -> bool {
        let is_needed = |guest: &Thread| std::ptr::eq(guest.seat(), needed.seat());
        !needed.is_guest() || is_needed(&self.thread) || self.blocked_guest.iter().any(is_needed)
    }
}

impl FirstLook {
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
        if let Some((_, Event::Lock(wait))) = self.wait.as_deref() {
            self.obstacle = wait.obstacle();
        }
    }

    /// Its guest, if that slept in a call of the context at the first look and does now.
    fn blocked_guest(&self) -> Option<Thread> {
        self.guest.clone().filter(|it| self.context_blocks_guest && it.context_blocks_guest())
    }

    /// Its join, or wait for a class or a read-write lock, if that has gone on until now and what it awaits has not ended.
    fn lasting_wait(&self) -> Option<&(State, Event)> {
        let wait = self.wait.as_ref()?;
        let is_answered = match &wait.1 {
            Event::End { target, .. } => !target.is_alive(),
            Event::Initialization(class) => class.has_ended(),
            Event::Lock(_) => self.obstacle.is_none(),
        };
        (!is_answered && Arc::ptr_eq(wait, &self.thread.seat().wait()?)).then_some(wait)
    }
}

fn describe_threads(
    listed: &[FirstLook],
    monitors: &[MonitorSnapshot],
    stalls: &Stalls,
) -> Vec<ThreadInfo> {
    // By an OS thread's own id: the context that is current on it, and is shown in its place.
    let guests = listed.iter().filter_map(|it| it.guest.as_ref());
    let acts_as: BTreeMap<u64, &Thread> =
        guests.filter_map(|guest| Some(((*guest.seat().os_thread.lock())?, guest))).collect();
    let shown = listed.iter().filter(|it| !acts_as.contains_key(&it.thread.id()));
    let mut threads: BTreeMap<u64, ThreadInfo> = shown
        .map(|it| {
            (it.thread.id(), ThreadInfo { blocked_guest: it.blocked_guest(), ..it.describe() })
        })
        .collect();
    let mut held_rw_locks = BTreeSet::new();
    for look in listed {
        // Read first: a join is hidden before it clears the flag, so one that lasts has not done so.
        let is_interrupted = look.wait.is_some() && look.thread.may_be_interrupted();
        let Some((state, event)) = look.lasting_wait() else { continue };
        let mut info = ThreadInfo::of(&look.thread, *state);
        info.blocked_guest = look.blocked_guest();
        match event {
            Event::End { target, is_interruptible } => {
                let target = acts_as.get(&target.id()).copied().unwrap_or(target);
                entry(&mut threads, target);
                info.needs = Some(target.clone());
                info.awaits = Some(Awaited::Join);
                info.gives_up =
                    *state == State::TimedWaiting || (is_interrupted && *is_interruptible);
            }
            Event::Initialization(class) => {
                info.needs =
                    threads.get(&class.runner()).map(|runner| runner.thread.context_seat());
                (info.awaits, info.class) = (Some(Awaited::Class), Some(class.id()));
            }
            Event::Lock(_) => {
                let Some(Obstacle { lock, writer, readers }) = &look.obstacle else { continue };
                let shown_as = |id: &u64| {
                    let own = || threads.get(id).map(|it| it.thread.context_seat());
                    acts_as.get(id).copied().cloned().or_else(own)
                };
                info.monitor = Some(MonitorId::of_rw_lock(*lock));
                info.awaits =
                    Some(if writer.is_some() { Awaited::Monitor } else { Awaited::Readers });
                info.owner = writer.as_ref().and_then(shown_as);
                info.readers = readers.iter().filter_map(shown_as).collect();
                info.needs.clone_from(&info.owner);
                let holders = info.owner.iter().chain(&info.readers);
                held_rw_locks.extend(holders.map(|it| (it.id(), MonitorId::of_rw_lock(*lock))));
            }
        }
        threads.insert(look.thread.id(), info);
    }
    for (holder, lock) in held_rw_locks {
        threads.entry(holder).and_modify(|info| info.holds.push(lock));
    }
    for monitor in monitors {
        if let Some(owner) = &monitor.owner {
            entry(&mut threads, owner).holds.push(monitor.id);
        }
        for (thread, state) in &monitor.queued {
            let info = entry(&mut threads, thread);
            // If both of a thread's seats need someone, the guest's is shown.
            if info.thread.is_guest() && info.needs.is_some() && !thread.is_guest() {
                continue;
            }
            info.thread = thread.clone();
            (info.state, info.awaits, info.gives_up) = (*state, Some(Awaited::Monitor), false);
            (info.monitor, info.owner) = (Some(monitor.id), monitor.owner.clone());
            info.needs.clone_from(&monitor.owner);
        }
    }
    for (waiting, awaits) in
        [(&stalls.requesters, Awaited::Safepoints), (&stalls.stopped, Awaited::Resumption)]
    {
        for thread in waiting {
            let thread = acts_as.get(&thread.id()).copied().unwrap_or(thread);
            if let Some(info) = threads.get_mut(&thread.id()) {
                info.awaits.get_or_insert(awaits);
            }
        }
    }
    threads.into_values().collect()
}

/// A thread that was not listed has started since, or has ended.
fn entry<'a>(threads: &'a mut BTreeMap<u64, ThreadInfo>, thread: &Thread) -> &'a mut ThreadInfo {
    threads.entry(thread.id()).or_insert_with(|| {
        ThreadInfo::of(thread, if thread.is_alive() { State::Runnable } else { State::Terminated })
    })
}

/// Where `thread` is in `threads`, which are sorted by id.
fn position(threads: &[ThreadInfo], thread: &Thread) -> Option<usize> {
    threads.binary_search_by_key(&thread.id(), |info| info.thread.id()).ok()
}
