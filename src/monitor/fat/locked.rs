//! A fat monitor with its own lock held: its life, its owner's calls, and the rules that hold
//! whenever that lock is released.
//!
//! 1. **Nobody sleeps behind a free lock.** If a thread sleeps in the entry queue, then another
//!    blocked thread there is awake, or the monitor is owned and `slow_exit` is set, so that the exit
//!    wakes one. One that is awake is called a *successor*. Tasks have their own by the same
//!    rule, so a thread never depends on a task. An heir that they can count on will do for either.
//! 2. **`slow_exit` is set exactly when the exit has more to do** than to free the monitor: it is
//!    nested or fair, tasks are queued, or it must wake somebody or deflate the monitor.
//! 3. **A monitor in use is `Reserved` only for an heir** (see `hand_off.rs`), who is awake.
//!
//! No caller has to think of these: releasing the lock restores the first two, and in a debug build
//! asserts all three.

use super::hand_off::HandOff;
use super::owners_end::Watch;
use super::queues::{Key, Presence, Queues, SetId, Status};
use super::state::{Holder, State};
use super::{FatMonitor, MONITORS};
use crate::internal::hidden::MutexGuard;
use crate::monitor::cell::WordCell;
use crate::monitor::per_thread::PerThread;
use crate::monitor::stats::{self, Event};
use crate::sys;
use crate::thread::Thread;
use crate::thread::record::{Record, RecordId};
use crate::thread::signal::Signal;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Life {
    /// No header names the monitor, and no ticket is for it.
    #[default]
    Vacant,
    /// A header names it.
    Bound,
    /// The header has died, so the last ticket gives the monitor back.
    Orphaned,
}

#[derive(Default)]
pub(super) struct Inner {
    pub(super) queues: Queues,
    /// The owner's levels beyond the first.
    pub(super) nested: u64,
    /// Copies of the state's fields that change only under the lock.
    pub(super) generation: u32,
    slow_exit: bool,
    pub(super) life: Life,
    /// How many notified threads the owner's exit is to wake, beside any successor.
    pub(super) to_wake: usize,
    /// The last notification was for one waiter.
    pub(super) notifies_singly: bool,
    pub(super) hand_off: HandOff,
    /// The monitor's own wait set, if that still has waiters.
    pub(super) own_set: Option<SetId>,
    pub(super) watch: Watch,
}

/// Wakes threads when dropped. That may run a waker, so drop it outside all locks.
#[derive(Default)]
pub(in crate::monitor) struct Wakeup {
    first: Option<Thread>,
    others: Vec<Thread>,
}

impl Drop for Wakeup {
    #[inline]
    fn drop(&mut self) {
        if let Some(first) = &self.first
            && !sys::abandoned()
        {
            Signal::raise_all([first].into_iter().chain(&self.others).map(Thread::signal));
        }
    }
}

/// A fat monitor with its lock held. The fields drop in order, so the lock goes first.
pub(in crate::monitor) struct Locked {
    pub(super) inner: MutexGuard<'static, Inner>,
    wakeup: Wakeup,
    are_rules_restored: bool,
    pub(in crate::monitor) fat: &'static FatMonitor,
}

impl Drop for Locked {
    fn drop(&mut self) {
        if !self.are_rules_restored && !sys::abandoned() {
            self.restore_rules();
        }
    }
}

/// The monitor's life. Where a call takes `me`, that is the calling thread, if it is known.
impl Locked {
    /// Locks `fat`, whichever object that serves.
    #[inline]
    pub(in crate::monitor) fn new(fat: &'static FatMonitor) -> Self {
        Self { inner: fat.inner.lock(), wakeup: Wakeup::default(), are_rules_restored: false, fat }
    }

    /// Releases the lock, and leaves it to the caller to say when successors are woken.
    pub(in crate::monitor) fn unlock(mut self) -> Wakeup {
        self.restore_rules();
        self.are_rules_restored = true;
        std::mem::take(&mut self.wakeup)
    }

    pub(super) fn holder(&self) -> Holder {
        self.fat.state.load().holder()
    }

    /// The header has just come to name this monitor.
    pub(super) fn bind(&mut self, owner: RecordId, depth: u64, me: &Record) {
        stats::count(Event::Inflation, Some(me));
        self.inner.life = Life::Bound;
        self.inner.nested = depth - 1;
        self.set_holder(Holder::Owner(owner));
    }

    /// Gives back a monitor that no header names and no ticket is for.
    pub(super) fn vacate(&mut self, me: Option<&Record>) {
        // A monitor that has used up its generations is never handed out again.
        if self.inner.generation < u32::MAX
            && !me.is_some_and(|me| PerThread::of(me).offer_spare_monitor(self.fat.index))
        {
            MONITORS.release(self.fat.index.0);
        }
    }

    /// Ends the monitor's service to its object. The new generation fails any CAS from an earlier load.
    fn unbind(&mut self, me: Option<&Record>) {
        stats::count(Event::Deflation, me);
        self.inner.generation += 1;
        self.inner.life = Life::Vacant;
        self.inner.to_wake = 0;
        self.inner.notifies_singly = false;
        self.inner.hand_off = HandOff::default();
        self.withdraw_request();
        self.inner.queues.shrink();
        self.set_holder(Holder::Reserved);
        self.vacate(me);
    }

    /// For a caller that has seen `header` name this monitor.
    pub(in crate::monitor) fn deflate_if_idle(&mut self, header: &WordCell, me: Option<&Record>) {
        if !self.inner.queues.is_empty() {
            return;
        }
        // An owner, or a thread that enters first, now deflates at its exit.
        self.force_slow_exit();
        let seen = self.fat.state.load();
        if seen.is_free() && self.fat.state.enter(seen, Holder::Free, Holder::Reserved) {
            header.deflate(self.fat.index);
            self.unbind(me);
        }
    }

    /// The header has died. Its owner can never exit, so this does it.
    pub(in crate::monitor) fn orphan(&mut self) {
        self.inner.life = Life::Orphaned;
        if let Holder::Owner(owner) = self.force_slow_exit() {
            owner.record().lose(self.inner.nested + 1);
            self.exit_all_levels();
        }
    }
}

/// The owner's calls.
impl Locked {
    pub(in crate::monitor) fn exit(mut self, header: &WordCell, me: &Record) -> Wakeup {
        if self.inner.nested > 0 {
            self.inner.nested -= 1;
        } else if self.inner.queues.is_empty() {
            header.deflate(self.fat.index);
            self.unbind(Some(me));
        } else {
            self.exit_all_levels();
        }
        self.unlock()
    }

    /// Frees the monitor, or reserves it for its heir, while tickets are left.
    pub(super) fn exit_all_levels(&mut self) {
        self.inner.nested = 0;
        // First, so that no turn starts for any of them.
        self.wake_notified();
        let holder = self.next_holder();
        self.wake_successors();
        self.set_holder(holder);
    }

    /// They are at the back of the list of blocked threads, but for any that have queued since.
    fn wake_notified(&mut self) {
        let mut left = std::mem::take(&mut self.inner.to_wake);
        let mut next = self.inner.queues.last_thread();
        while left > 0
            && let Some(key) = next
        {
            let node = self.inner.queues.get(key);
            if node.set.is_some() && node.status == Status::Asleep {
                self.wake(key, Status::Arriving);
                left -= 1;
            }
            next = self.inner.queues.thread_before(key);
        }
    }

    /// For the owner's last exit, or its end: wakes the heir, if there is one. The caller stores the result.
    pub(super) fn next_holder(&mut self) -> Holder {
        let Some(heir) = self.choose_heir() else { return Holder::Free };
        self.wake(heir, Status::Awake);
        Holder::Reserved
    }
}

/// The rules.
impl Locked {
    fn restore_rules(&mut self) {
        if self.inner.life == Life::Orphaned && self.inner.queues.is_empty() {
            self.unbind(None);
        }
        self.fat.has_tasks.set(self.inner.queues.first(Presence::Task).is_some().into());
        if self.inner.life == Life::Vacant {
            return;
        }
        let lacks_a_successor = self.lacks_a_successor();
        let owner = if lacks_a_successor { self.force_slow_exit().owner() } else { None };
        if !self.watch(owner) && lacks_a_successor {
            self.wake_successors();
        }
        if self.inner.slow_exit != self.needs_slow_exit() {
            self.inner.slow_exit = !self.inner.slow_exit;
            self.fat.state.set_slow_exit(self.inner.slow_exit);
        }
        if cfg!(debug_assertions) {
            self.assert_rules();
        }
    }

    fn assert_rules(&self) {
        let state = self.fat.state.last_stored();
        let is_owned = matches!(state.holder(), Holder::Owner(_));
        assert!(!self.lacks_a_successor() || (is_owned && state.slow_exit()), "rule 1");
        assert_eq!(state.slow_exit(), self.needs_slow_exit(), "rule 2");
        let heir =
            self.inner.hand_off.heir.map(|heir| self.inner.queues.get(heir).status.is_awake());
        assert_eq!(heir, (state.holder() == Holder::Reserved).then_some(true), "rule 3");
    }

    /// Sets `slow_exit`, and returns the holder. No owner can then exit until the monitor's lock is
    /// released, though a thread may still enter a free monitor.
    pub(in crate::monitor) fn force_slow_exit(&mut self) -> Holder {
        if std::mem::replace(&mut self.inner.slow_exit, true) {
            self.holder()
        } else {
            self.fat.state.set_slow_exit(true)
        }
    }

    /// The first of those of whom an exit must wake one, by rule 1.
    #[inline]
    fn sleeping_successor(&self, kind: Presence) -> Option<Key> {
        self.inner.queues.first_if_all_asleep(kind).filter(|_| !self.heir_stands_for(kind))
    }

    #[inline]
    fn lacks_a_successor(&self) -> bool {
        Presence::LISTED.into_iter().any(|kind| self.sleeping_successor(kind).is_some())
    }

    fn needs_slow_exit(&self) -> bool {
        self.inner.nested > 0
            || self.inner.hand_off.is_wanted
            || self.inner.to_wake > 0
            || self.inner.queues.is_empty()
            || self.lacks_a_successor()
            // A task that is awake may take long to look, and cannot say meanwhile that its turn is over.
            || self.inner.queues.first(Presence::Task).is_some()
    }

    fn wake_successors(&mut self) {
        for kind in Presence::LISTED {
            if let Some(first) = self.sleeping_successor(kind) {
                // The thread that was notified last has waited least, so it is likeliest to find what it
                // waits for, and to have a warm cache.
                let last = self.inner.queues.last_notified().filter(|_| kind == Presence::Thread);
                self.wake(last.unwrap_or(first), Status::Awake);
            }
        }
    }

    fn wake(&mut self, key: Key, status: Status) {
        let node = self.inner.queues.get(key);
        if node.status == Status::Asleep {
            let thread = node.thread.clone();
            self.inner.queues.set_status(key, status);
            self.fat.exits.set(0);
            if self.wakeup.first.is_none() {
                self.wakeup.first = Some(thread);
            } else {
                self.wakeup.others.push(thread);
            }
        }
    }

    /// Overwrites the state, so no CAS on it may be able to succeed: the caller owns the monitor, or
    /// it is `Reserved`, or the header has died.
    pub(super) fn set_holder(&mut self, holder: Holder) {
        self.inner.slow_exit = self.needs_slow_exit();
        let Inner { generation, slow_exit, .. } = *self.inner;
        self.fat.state.store(State::new(generation, holder, slow_exit));
    }
}
