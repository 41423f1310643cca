//! Thread dumps. They read what the slow paths keep anyway, so they cost a lock nothing.

mod cycles;
mod text;

use std::collections::BTreeMap;

use crate::monitor::{self, MonitorId, MonitorSnapshot};
use crate::thread::{Activity, State, Thread, registry};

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
    /// Its state.
    pub state: State,
    /// The monitor that it is blocked or waiting on.
    #[doc(alias = "getLockInfo")]
    pub monitor: Option<MonitorId>,
    /// Who holds that monitor.
    #[doc(alias = "getLockOwnerId")]
    pub owner: Option<Thread>,
    /// Those of its own monitors that other threads are blocked or waiting on. Any other lock that
    /// it holds is recorded in that object alone.
    #[doc(alias = "getLockedMonitors")]
    pub holds: Vec<MonitorId>,
}

impl ThreadDump {
    /// Looks at every thread: each [`Context`](crate::raw::Context), and each OS thread that has
    /// used a [`Monitor`](crate::Monitor) or [`thread`](crate::thread).
    ///
    /// All that it says of threads that are blocked or waiting on monitors was true at one instant.
    /// Those monitors pause for that instant, and all else runs on: a running thread may be shown
    /// with locks that it held one after the other, and one that blocks meanwhile as still running.
    /// It makes one pass, and its cost follows the threads that are alive.
    #[must_use]
    pub fn capture() -> Self {
        let listed: Vec<(Thread, Activity)> = registry::listed()
            .into_iter()
            .map(|thread| (thread.clone(), thread.activity()))
            .collect();
        let monitors = monitor::snapshot(listed.iter().filter_map(|(_, it)| it.slot).collect());
        let threads = describe_threads(&listed, &monitors);
        Self { deadlocks: cycles::find(&threads), threads }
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

    /// Each cycle of threads in which one needs a monitor that the next holds, from its lowest id.
    ///
    /// A thread in a wait counts, since it can't return without the monitor. So does any ticket
    /// that has not been finished or dropped, though a timeout or a cancel may yet break its cycle.
    #[must_use]
    #[doc(alias = "findMonitorDeadlockedThreads")]
    pub fn deadlocks(&self) -> &[Vec<Thread>] {
        &self.deadlocks
    }
}

impl ThreadInfo {
    fn of(thread: &Thread, state: State) -> Self {
        Self {
            thread: thread.clone(),
            name: thread.name(),
            state,
            monitor: None,
            owner: None,
            holds: Vec::new(),
        }
    }
}

fn describe_threads(
    listed: &[(Thread, Activity)],
    monitors: &[MonitorSnapshot],
) -> Vec<ThreadInfo> {
    // A thread that had a ticket and is in none of the monitors has been running since.
    let state = |it: &Activity| if it.slot.is_some() { State::Runnable } else { it.state };
    let mut threads: BTreeMap<u64, ThreadInfo> = listed
        .iter()
        .map(|(thread, it)| (thread.id(), ThreadInfo::of(thread, state(it))))
        .collect();
    for monitor in monitors {
        if let Some(owner) = &monitor.owner {
            entry(&mut threads, owner).holds.push(monitor.id);
        }
        for (thread, state) in &monitor.queued {
            let info = entry(&mut threads, thread);
            (info.state, info.monitor, info.owner) =
                (*state, Some(monitor.id), monitor.owner.clone());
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
