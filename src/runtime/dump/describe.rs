//! Putting together what a dump has seen of the threads, the monitors and the worlds.

use std::collections::{BTreeMap, BTreeSet};

use super::{ThreadInfo, ThreadSample};
use crate::monitor::{MonitorId, MonitorSnapshot};
use crate::runtime::safepoint::Stalls;
use crate::thread::seat::{Awaited, Dependency, Obstacle};
use crate::thread::{State, Thread};

/// One entry for each thread, by rising id.
pub(super) fn threads(
    listed: &[ThreadSample],
    monitors: &[MonitorSnapshot],
    stalls: &Stalls,
) -> Vec<ThreadInfo> {
    let mut draft = Draft::new(listed);
    for sample in listed {
        draft.add_lasting_wait(sample);
    }
    draft.add_held_rw_locks();
    for monitor in monitors {
        draft.add_monitor(monitor);
    }
    draft.add_stall(&stalls.requesters, Awaited::Safepoints);
    draft.add_stall(&stalls.stopped, Awaited::Resumption);
    draft.threads.into_values().collect()
}

struct Draft<'a> {
    /// By their ids.
    threads: BTreeMap<u64, ThreadInfo>,
    /// By an OS thread's own id: the context that is current on it, and is shown in its place.
    acts_as: BTreeMap<u64, &'a Thread>,
    /// The read-write locks that threads wait for, each after the id of a thread that is in their way.
    held_rw_locks: BTreeSet<(u64, MonitorId)>,
}

impl<'a> Draft<'a> {
    fn new(listed: &'a [ThreadSample]) -> Self {
        let mut acts_as = BTreeMap::new();
        for sample in listed {
            let Some(guest) = &sample.guest else { continue };
            let os_thread = *guest.seat().os_thread.lock();
            if let Some(id) = os_thread {
                acts_as.insert(id, guest);
            }
        }
        let mut threads = BTreeMap::new();
        for sample in listed {
            let id = sample.thread.id();
            if !acts_as.contains_key(&id) {
                let blocked_guest = sample.blocked_guest();
                threads.insert(id, ThreadInfo { blocked_guest, ..sample.describe() });
            }
        }
        Self { threads, acts_as, held_rw_locks: BTreeSet::new() }
    }

    /// Shows the thread's join, or its wait for a class or a read-write lock, if that still goes on.
    fn add_lasting_wait(&mut self, sample: &ThreadSample) {
        // Read first: a join is hidden before it clears the flag, so one that lasts has not done so.
        let is_interrupted = sample.wait.is_some() && sample.thread.may_be_interrupted();
        let Some((state, dependency)) = sample.lasting_wait() else { return };
        let mut info = ThreadInfo::of(&sample.thread, *state);
        info.blocked_guest = sample.blocked_guest();
        match dependency {
            Dependency::End { target, is_interruptible } => {
                let target = self.acts_as.get(&target.id()).copied().unwrap_or(target);
                self.entry(target);
                info.needs = Some(target.clone());
                info.awaits = Some(Awaited::Join);
                info.gives_up =
                    *state == State::TimedWaiting || (is_interrupted && *is_interruptible);
            }
            Dependency::Initialization(class) => {
                let runner = self.threads.get(&class.runner());
                info.needs = runner.map(|runner| runner.thread.context_seat());
                info.awaits = Some(Awaited::Class);
                info.class = Some(class.id());
            }
            Dependency::Lock(_) => {
                let Some(obstacle) = &sample.obstacle else { return };
                self.describe_rw_lock_wait(&mut info, obstacle);
            }
        }
        self.threads.insert(sample.thread.id(), info);
    }

    fn describe_rw_lock_wait(&mut self, info: &mut ThreadInfo, obstacle: &Obstacle) {
        let Obstacle { lock, writer, readers } = obstacle;
        let lock = MonitorId::of_rw_lock(*lock);
        info.monitor = Some(lock);
        info.awaits = Some(if writer.is_some() { Awaited::Monitor } else { Awaited::Readers });
        info.owner = writer.and_then(|id| self.shown_as(id));
        info.readers = readers.iter().filter_map(|&id| self.shown_as(id)).collect();
        info.needs.clone_from(&info.owner);
        for holder in info.owner.iter().chain(&info.readers) {
            self.held_rw_locks.insert((holder.id(), lock));
        }
    }

    /// The thread that the dump shows for the OS thread `id`, if it lists one.
    fn shown_as(&self, id: u64) -> Option<Thread> {
        match self.acts_as.get(&id) {
            Some(&guest) => Some(guest.clone()),
            None => self.threads.get(&id).map(|info| info.thread.context_seat()),
        }
    }

    /// This follows all the waits, since each of those replaces its thread's entry.
    fn add_held_rw_locks(&mut self) {
        for (holder, lock) in &self.held_rw_locks {
            if let Some(info) = self.threads.get_mut(holder) {
                info.holds.push(*lock);
            }
        }
    }

    fn add_monitor(&mut self, monitor: &MonitorSnapshot) {
        if let Some(owner) = &monitor.owner {
            self.entry(owner).holds.push(monitor.id);
        }
        for (thread, state) in &monitor.queued {
            let info = self.entry(thread);
            // If both of a thread's seats need someone, the guest's is shown.
            if info.thread.is_guest() && info.needs.is_some() && !thread.is_guest() {
                continue;
            }
            info.thread = thread.clone();
            info.state = *state;
            info.awaits = Some(Awaited::Monitor);
            info.gives_up = false;
            info.monitor = Some(monitor.id);
            info.owner.clone_from(&monitor.owner);
            info.needs.clone_from(&monitor.owner);
        }
    }

    /// Shows what the `waiting` threads await in a world, unless they await something else.
    fn add_stall(&mut self, waiting: &[Thread], awaits: Awaited) {
        for thread in waiting {
            let thread = self.acts_as.get(&thread.id()).copied().unwrap_or(thread);
            if let Some(info) = self.threads.get_mut(&thread.id()) {
                info.awaits.get_or_insert(awaits);
            }
        }
    }

    /// A thread that was not listed has started since, or has ended.
    fn entry(&mut self, thread: &Thread) -> &mut ThreadInfo {
        self.threads.entry(thread.id()).or_insert_with(|| {
            let state = if thread.is_alive() { State::Runnable } else { State::Terminated };
            ThreadInfo::of(thread, state)
        })
    }
}
