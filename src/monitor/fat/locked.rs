//! A fat monitor with its own lock held: its life, its owner's calls, and the rules that hold
//! whenever that lock is released.
//!
//! 1. **Nobody sleeps behind a free lock.** If a thread sleeps in the entry queue, then another
//!    blocked thread there is awake, or the monitor is owned and `slow_exit` is set, so that the
//!    exit wakes one. The one that is awake is called the *successor*. Tasks have a successor of
//!    their own by the same rule, except while the monitor is reserved for a blocked thread. So a
//!    thread never depends on a task, and nobody depends on a ticket whose holder is away.
//! 2. **`slow_exit` is set exactly when the exit has more to do** than to free the monitor: it is
//!    nested, or must wake somebody, hand the monitor off, or deflate it as no ticket is left.
//! 3. **A monitor in use is `Reserved` only for an heir** (see `hand_off.rs`), who is awake.
//!
//! No caller has to think of these: releasing the lock restores the first two, and in a debug build
//! asserts all three.

use super::hand_off::HandOff;
use super::queues::{Key, List, Place, Presence, Queues};
use super::state::{Holder, State};
use super::{SLOTS, Slot};
use crate::monitor::cell::WordCell;
use crate::monitor::per_thread::PerThread;
use crate::monitor::stats::{self, Event};
use crate::monitor::word::SlotIndex;
use crate::sys::hidden::MutexGuard;
use crate::sys::{self, tuning};
use crate::thread::record::{Record, RecordId};
use crate::thread::signal::Signal;
use crate::thread::{self, Thread};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Life {
    /// No header names the slot, and no ticket is for it.
    #[default]
    Vacant,
    /// A header names it.
    Bound,
    /// The header has died, so the last ticket frees the slot.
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
    /// How many threads the next exit wakes, because `notify_all` has queued them.
    notified_together: u32,
    /// The last notification was for one waiter.
    notifies_singly: bool,
    pub(super) hand_off: Option<HandOff>,
    /// How many tickets have been served ahead of an older sleeper, since this count last made an heir.
    pub(super) overtakes: u32,
    /// When the wait set last stopped being empty, and when the last notify was, on the queues' clock.
    pub(super) waited_since: u64,
    last_notify: u64,
}

/// How many waiters a notification is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::monitor) enum Notify {
    One,
    All,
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
            if self.others.is_empty() {
                first.signal().raise();
            } else {
                Signal::raise_all([first].into_iter().chain(&self.others).map(Thread::signal));
            }
        }
    }
}

/// Returns a slot to the pool when dropped.
struct Vacated(Option<SlotIndex>);

impl Drop for Vacated {
    fn drop(&mut self) {
        if let Some(index) = self.0
            && !sys::abandoned()
        {
            SLOTS.release(index.0);
        }
    }
}

/// A fat monitor with its lock held. The fields drop in order, so the lock goes first.
pub(in crate::monitor) struct Locked {
    pub(super) inner: MutexGuard<'static, Inner>,
    vacated: Vacated,
    wakeup: Wakeup,
    are_rules_restored: bool,
    pub(in crate::monitor) slot: &'static Slot,
}

impl Drop for Locked {
    fn drop(&mut self) {
        if !self.are_rules_restored && !sys::abandoned() {
            self.restore_rules();
        }
    }
}

/// The slot's life. Where a call takes `me`, that is the calling thread, if it is known.
impl Locked {
    #[inline]
    pub(super) fn new(slot: &'static Slot) -> Self {
        Self {
            inner: slot.inner.lock(),
            vacated: Vacated(None),
            wakeup: Wakeup::default(),
            are_rules_restored: false,
            slot,
        }
    }

    /// Releases the lock, and leaves it to the caller to say when successors are woken.
    pub(in crate::monitor) fn unlock(mut self) -> Wakeup {
        self.restore_rules();
        self.are_rules_restored = true;
        std::mem::take(&mut self.wakeup)
    }

    pub(super) fn holder(&self) -> Holder {
        self.slot.state.load().holder()
    }

    /// The header has just come to name this slot.
    pub(super) fn bind(&mut self, owner: RecordId, depth: u64, me: &Record) {
        stats::count(Event::Inflation, Some(me));
        (self.inner.life, self.inner.nested) = (Life::Bound, depth - 1);
        self.publish(Holder::Owner(owner));
    }

    /// Gives back a slot that no header names and no ticket is for.
    pub(super) fn vacate(&mut self, me: Option<&Record>) {
        // A slot that has used up its generations is never handed out again.
        if self.inner.generation < u32::MAX
            && !me.is_some_and(|me| PerThread::of(me).offer_spare_slot(self.slot.index))
        {
            self.vacated.0 = Some(self.slot.index);
        }
    }

    /// Ends the slot's service to its object. The new generation fails any CAS from an earlier load.
    fn unbind(&mut self, me: Option<&Record>) {
        stats::count(Event::Deflation, me);
        self.inner.generation += 1;
        (self.inner.life, self.inner.notified_together) = (Life::Vacant, 0);
        (self.inner.notifies_singly, self.inner.overtakes) = (false, 0);
        self.inner.queues.shrink();
        self.publish(Holder::Reserved);
        self.vacate(me);
    }

    /// For a caller that has seen `header` name this slot.
    pub(in crate::monitor) fn deflate_if_idle(&mut self, header: &WordCell, me: Option<&Record>) {
        if !self.inner.queues.is_empty() {
            return;
        }
        // An owner, or a thread that enters first, now deflates at its exit.
        self.hold_off_exit();
        let seen = self.slot.state.load();
        if seen.is_free() && self.slot.state.enter(seen, Holder::Free, Holder::Reserved) {
            header.deflate(self.slot.index);
            self.unbind(me);
        }
    }

    /// The header has died. Its owner can never exit, so this does it.
    pub(super) fn orphan(&mut self) {
        self.inner.life = Life::Orphaned;
        if let Holder::Owner(owner) = self.hold_off_exit() {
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
            header.deflate(self.slot.index);
            self.unbind(Some(me));
        } else {
            self.exit_all_levels();
        }
        self.unlock()
    }

    /// Joins the wait set and exits. Returns the depth to restore.
    pub(in crate::monitor) fn wait(&mut self, thread: Thread, presence: Presence) -> (Key, u64) {
        if self.inner.queues.first(List::Wait).is_none() {
            self.inner.waited_since = self.inner.queues.now();
        }
        let key = self.inner.queues.push(thread, presence, Place::Waiting);
        let depth = self.inner.nested + 1;
        self.exit_all_levels();
        (key, depth)
    }

    /// Whether a waiter that joins now will probably be woken together with many others.
    pub(in crate::monitor) fn expects_broadcast(&self) -> bool {
        !self.inner.notifies_singly && self.inner.queues.len() >= tuning().broadcast_crowd as usize
    }

    pub(in crate::monitor) fn notify(&mut self, whom: Notify) {
        self.inner.last_notify = self.inner.queues.now();
        self.inner.notifies_singly = whom == Notify::One;
        while let Some(presence) = self.notify_oldest()
            && whom == Notify::All
        {
            // Woken one by one, each would wait for a whole wake-up after the last one's exit.
            self.inner.notified_together += u32::from(presence == Presence::Thread);
        }
    }

    /// Notifies the oldest waiter, if it was already waiting at the last notify.
    pub(super) fn notify_oldest(&mut self) -> Option<Presence> {
        let Inner { queues, last_notify, .. } = &mut *self.inner;
        let key = queues.first(List::Wait).filter(|&key| queues.get(key).joined < *last_notify)?;
        let key =
            sys::hooks::chosen_waiter().and_then(|id| queues.waiting_key_of(id)).unwrap_or(key);
        queues.get_mut(key).notified = true;
        self.move_to_entry_queue(key, Place::Asleep);
        Some(self.inner.queues.get(key).presence())
    }

    /// From here on no notification can pick the ticket.
    pub(super) fn move_to_entry_queue(&mut self, key: Key, place: Place) {
        let node = self.inner.queues.get(key);
        let presence = node.presence();
        node.thread.set_activity_at(thread::State::Blocked, self.slot.index.0);
        self.inner.queues.set(key, presence, place);
    }

    /// Frees the monitor, or reserves it for its heir, while tickets are left.
    pub(super) fn exit_all_levels(&mut self) {
        self.inner.nested = 0;
        let holder = self.reserve_for_heir().map_or(Holder::Free, |heir| {
            self.wake(heir);
            Holder::Reserved
        });
        for _ in 0..std::mem::take(&mut self.inner.notified_together) {
            self.wake_first(List::SleepingThreads);
        }
        self.wake_successors();
        self.publish(holder);
    }
}

/// The rules.
impl Locked {
    fn restore_rules(&mut self) {
        if self.inner.life == Life::Orphaned && self.inner.queues.is_empty() {
            self.unbind(None);
        }
        if self.inner.life == Life::Vacant {
            return;
        }
        if self.lacks_a_successor() && !matches!(self.hold_off_exit(), Holder::Owner(_)) {
            self.wake_successors();
        }
        if self.inner.slow_exit != self.needs_slow_exit() {
            self.inner.slow_exit ^= true;
            self.slot.state.set_slow_exit(self.inner.slow_exit);
        }
        if cfg!(debug_assertions) {
            self.assert_rules();
        }
    }

    fn assert_rules(&self) {
        let state = self.slot.state.last_stored();
        let is_owned = matches!(state.holder(), Holder::Owner(_));
        assert!(!self.lacks_a_successor() || (is_owned && state.slow_exit()), "rule 1");
        assert_eq!(state.slow_exit(), self.needs_slow_exit(), "rule 2");
        let heir = self.reserved_for().map(|heir| self.inner.queues.get(heir).place());
        assert_eq!(heir, (state.holder() == Holder::Reserved).then_some(Place::Awake), "rule 3");
    }

    /// Sets `slow_exit`, and returns the holder. No owner can then exit until the monitor's lock is
    /// released, though a thread may still enter a free monitor.
    pub(in crate::monitor) fn hold_off_exit(&mut self) -> Holder {
        if std::mem::replace(&mut self.inner.slow_exit, true) {
            self.holder()
        } else {
            self.slot.state.set_slow_exit(true)
        }
    }

    #[inline]
    fn needs_successor(&self, list: List) -> bool {
        let queues = &self.inner.queues;
        let heir = || self.reserved_for().map(|heir| queues.get(heir).presence());
        queues.are_all_asleep(list) && heir() != Some(Presence::Thread)
    }

    #[inline]
    fn lacks_a_successor(&self) -> bool {
        List::SLEEPING.into_iter().any(|list| self.needs_successor(list))
    }

    fn needs_slow_exit(&self) -> bool {
        self.inner.nested > 0
            || self.inner.hand_off.is_some()
            || self.inner.notified_together > 0
            || self.inner.queues.is_empty()
            || self.lacks_a_successor()
    }

    fn wake_successors(&mut self) {
        for list in List::SLEEPING {
            if self.needs_successor(list) {
                self.wake_first(list);
            }
        }
    }

    fn wake_first(&mut self, list: List) {
        if let Some(first) = self.inner.queues.first(list) {
            self.wake(first);
        }
    }

    fn wake(&mut self, key: Key) {
        let node = self.inner.queues.get(key);
        if node.place() == Place::Asleep {
            let (thread, presence) = (node.thread.clone(), node.presence());
            self.inner.queues.set(key, presence, Place::Awake);
            match &mut self.wakeup {
                Wakeup { first: first @ None, .. } => *first = Some(thread),
                Wakeup { others, .. } => others.push(thread),
            }
        }
    }

    /// Overwrites the state, so no CAS on it may be able to succeed: the caller owns the monitor, or
    /// it is `Reserved`, or the header has died.
    pub(super) fn publish(&mut self, holder: Holder) {
        self.inner.slow_exit = self.needs_slow_exit();
        let Inner { generation, slow_exit, .. } = *self.inner;
        self.slot.state.publish(State::new(generation, holder, slow_exit));
    }
}
