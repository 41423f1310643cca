//! Everything that is done to a fat monitor under its lock.
//!
//! Whenever the lock is released, these hold:
//!
//! 1. If the entry queue is not empty, its head has been woken (it is the *successor*), or the
//!    monitor is owned and `slow_exit` is set. So nobody is stranded behind a free lock.
//! 2. `slow_exit` is also set while the owner is nested, the head wants a hand-off, or no ticket is
//!    left, in which case the exit deflates.
//! 3. The monitor is `Reserved` only for a successor that asked for a hand-off.

use super::queues::{Key, List, Node, Queues};
use super::state::{Holder, State};
use super::{MONITORS, Slot};
use crate::monitor::cell::WordCell;
use crate::monitor::word::SlotIndex;
use crate::sys::{self, MutexGuard};
use crate::thread::record::RecordId;
use crate::thread::{self, Thread};

#[derive(Default)]
pub(super) struct Inner {
    pub(super) queues: Queues,
    /// The owner's levels beyond the first.
    nested: u64,
    /// Copies of the state's fields that change only under the lock.
    pub(super) generation: u32,
    slow_exit: bool,
    /// The head of the entry queue has been woken, and has not gone back to sleep.
    head_awake: bool,
    /// The head wants the next exit to keep the monitor for it.
    hand_off: bool,
    /// When the wait set last stopped being empty, and when the last notify was, on the queues' clock.
    waited_since: u64,
    last_notify: u64,
    /// The header has died, so the last ticket frees the slot.
    orphaned: bool,
}

/// How many waiters a notification is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::monitor) enum Notify {
    One,
    All,
}

/// What a ticket learns when it is served.
pub(in crate::monitor) struct Served {
    pub(in crate::monitor) notified: bool,
    /// False if the object has died, which leaves nothing to hold.
    pub(in crate::monitor) held: bool,
}

/// Wakes a thread when dropped. That may run a waker, so drop it outside all locks.
#[derive(Default)]
pub(in crate::monitor) struct Wakeup(Option<Thread>);

impl Drop for Wakeup {
    #[inline]
    fn drop(&mut self) {
        if let Some(thread) = &self.0
            && !sys::abandoned()
        {
            thread.signal().raise();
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
            MONITORS.slots.release(index.0);
        }
    }
}

/// A fat monitor with its lock held. The fields drop in order, so the lock goes first.
pub(in crate::monitor) struct Locked {
    pub(super) inner: MutexGuard<'static, Inner>,
    vacated: Vacated,
    wakeup: Wakeup,
    pub(in crate::monitor) slot: &'static Slot,
}

impl Locked {
    pub(super) fn new(slot: &'static Slot) -> Self {
        Self { inner: slot.inner.lock(), vacated: Vacated(None), wakeup: Wakeup(None), slot }
    }

    /// Releases the lock, and leaves it to the caller to say when the successor is woken.
    pub(in crate::monitor) fn unlock(self) -> Wakeup {
        self.wakeup
    }

    pub(super) fn holder(&self) -> Holder {
        self.slot.state.load().holder()
    }

    // The slot's life.

    /// The header has just come to name this slot.
    pub(super) fn bind(&mut self, owner: RecordId, depth: u64) {
        MONITORS.inflations.add(1);
        self.inner.nested = depth - 1;
        self.publish(Holder::Owner(owner));
    }

    /// Gives back a slot that no header names and no ticket pins.
    pub(super) fn vacate(&mut self) {
        // A slot that has used up its generations is never handed out again.
        self.vacated.0 = (self.inner.generation < u32::MAX).then_some(self.slot.index);
    }

    fn unbind(&mut self) {
        MONITORS.deflations.add(1);
        self.inner.generation += 1;
        self.inner.orphaned = false;
        self.inner.queues.shrink();
        self.publish(Holder::Reserved);
        self.vacate();
    }

    pub(in crate::monitor) fn deflate_if_idle(&mut self, header: &WordCell) {
        let seen = self.slot.state.load();
        let idle = self.inner.queues.is_empty() && seen.is_free();
        // A thread that takes it first deflates at its exit.
        if idle && self.slot.state.take(seen, Holder::Free, Holder::Reserved) {
            header.deflate(self.slot.index);
            self.unbind();
        }
    }

    /// The header has died. Its owner can never exit, so this does it.
    pub(super) fn orphan(&mut self) {
        self.inner.orphaned = true;
        if let Holder::Owner(owner) = self.pin_owner() {
            owner.record().lose(self.inner.nested + 1);
            self.release();
        }
        self.settle();
    }

    // The owner.

    pub(super) fn nest(&mut self) {
        self.inner.nested += 1;
        self.settle();
    }

    pub(in crate::monitor) fn exit(mut self, header: &WordCell) -> Wakeup {
        if self.inner.nested > 0 {
            self.inner.nested -= 1;
            self.settle();
        } else if self.inner.queues.is_empty() {
            header.deflate(self.slot.index);
            self.unbind();
        } else {
            self.release();
        }
        self.unlock()
    }

    /// Joins the wait set and releases the monitor. Returns the depth to restore.
    pub(in crate::monitor) fn wait(&mut self, thread: Thread, id: RecordId) -> (Key, u64) {
        if self.inner.queues.first(List::Wait).is_none() {
            self.inner.waited_since = self.inner.queues.now();
        }
        let waiter = (self.inner.queues.push(List::Wait, thread, id), self.inner.nested + 1);
        self.release();
        waiter
    }

    pub(in crate::monitor) fn notify(&mut self, whom: Notify) {
        self.inner.last_notify = self.inner.queues.now();
        while self.notify_oldest() && whom == Notify::All {}
        self.settle();
    }

    /// Notifies the oldest waiter, if it was already waiting at the last notify.
    fn notify_oldest(&mut self) -> bool {
        let Inner { queues, last_notify, .. } = &mut *self.inner;
        let oldest = queues.first(List::Wait).filter(|&key| queues.get(key).joined < *last_notify);
        let Some(key) = oldest else { return false };
        queues.get_mut(key).notified = true;
        self.end_wait(key);
        true
    }

    fn release(&mut self) {
        self.inner.nested = 0;
        if self.needs_successor() {
            self.wake_head();
        }
        self.publish(if self.inner.hand_off { Holder::Reserved } else { Holder::Free });
    }

    // Tickets.

    pub(in crate::monitor) fn queue(&mut self, thread: Thread, id: RecordId) -> Key {
        let key = self.inner.queues.push(List::Entry, thread, id);
        self.settle();
        key
    }

    pub(in crate::monitor) fn tickets(&self) -> usize {
        self.inner.queues.len()
    }

    pub(in crate::monitor) fn is_waiting(&self, key: Key) -> bool {
        self.inner.queues.get(key).list == List::Wait
    }

    /// Moves a waiter to the entry queue. From here on no notification can pick it. Settle next.
    pub(in crate::monitor) fn end_wait(&mut self, key: Key) {
        self.inner.queues.move_to_entry(key);
        self.inner.queues.get(key).thread.set_activity(thread::State::Blocked);
    }

    pub(in crate::monitor) fn is_successor(&self, key: Key) -> bool {
        self.inner.head_awake && self.is_head(key)
    }

    fn is_head(&self, key: Key) -> bool {
        self.inner.queues.first(List::Entry) == Some(key)
    }

    /// Gives the monitor to a ticket in the entry queue, `depth` deep, if it may have it.
    pub(in crate::monitor) fn try_serve(&mut self, key: Key, depth: u64) -> Option<Served> {
        let seen = self.slot.state.load();
        let available = seen.is_free() || (seen.holder() == Holder::Reserved && self.is_head(key));
        if !available
            || !self.slot.state.take(
                seen,
                seen.holder(),
                Holder::Owner(self.inner.queues.get(key).id),
            )
        {
            return None;
        }
        let served = Served { notified: self.remove(key).notified, held: !self.inner.orphaned };
        if served.held {
            self.inner.nested = depth - 1;
        } else {
            self.release();
        }
        self.settle();
        Some(served)
    }

    /// The successor has lost, and goes back to sleep. Settle next.
    pub(in crate::monitor) fn rest(&mut self, wants_hand_off: bool) {
        (self.inner.head_awake, self.inner.hand_off) = (false, wants_hand_off);
    }

    /// Takes a ticket out unserved, and passes on whatever it was given.
    pub(in crate::monitor) fn leave(&mut self, key: Key) {
        let reserved = self.is_head(key) && self.holder() == Holder::Reserved;
        // Had it left earlier, its notification and each later one would have gone one waiter
        // further down the line, for as long as the line was never empty.
        let left = self.remove(key);
        if left.notified && left.joined >= self.inner.waited_since {
            self.notify_oldest();
        }
        if reserved {
            self.publish(Holder::Free);
        }
        self.settle();
    }

    fn remove(&mut self, key: Key) -> Node {
        if self.is_head(key) {
            self.rest(false);
        }
        self.inner.queues.remove(key)
    }

    // The rules.

    /// Restores the rules at the top of this file, after any change to the queues.
    pub(in crate::monitor) fn settle(&mut self) {
        if self.inner.orphaned && self.inner.queues.is_empty() {
            return self.unbind();
        }
        if self.needs_successor() && !matches!(self.pin_owner(), Holder::Owner(_)) {
            self.wake_head();
        }
        if self.inner.slow_exit != self.needs_slow_exit() {
            self.inner.slow_exit ^= true;
            self.slot.state.set_slow_exit(self.inner.slow_exit);
        }
    }

    /// Sets `slow_exit`, so that an owner stays one until the lock is released. Settle next.
    pub(in crate::monitor) fn pin_owner(&mut self) -> Holder {
        if std::mem::replace(&mut self.inner.slow_exit, true) {
            self.holder()
        } else {
            self.slot.state.set_slow_exit(true)
        }
    }

    fn needs_successor(&self) -> bool {
        !self.inner.head_awake && self.inner.queues.first(List::Entry).is_some()
    }

    fn needs_slow_exit(&self) -> bool {
        self.inner.nested > 0
            || self.inner.hand_off
            || self.inner.queues.is_empty()
            || self.needs_successor()
    }

    fn wake_head(&mut self) {
        debug_assert!(self.wakeup.0.is_none(), "one successor at a time");
        let queues = &self.inner.queues;
        self.wakeup.0 = queues.first(List::Entry).map(|key| queues.get(key).thread.clone());
        self.inner.head_awake = true;
    }

    /// Only while the state is not `Free`, or nobody has the header: then nothing races with this.
    fn publish(&mut self, holder: Holder) {
        self.inner.slow_exit = self.needs_slow_exit();
        let Inner { generation, slow_exit, .. } = *self.inner;
        self.slot.state.publish(State::new(generation, holder, slow_exit));
    }
}
