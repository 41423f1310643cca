//! Waiting and notifying. A monitor has a wait set of its own, and one for each condition in use.

use super::Locked;
use super::queues::{Key, Place, Presence, SetId};
use crate::sys;
use crate::thread::{State, Thread};

/// How many waiters a notification is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Notify {
    One,
    All,
    UpTo(u32),
}

impl Notify {
    /// No monitor has more tickets than a `u32` counts.
    pub(in crate::monitor) fn up_to(count: usize) -> Self {
        u32::try_from(count).map_or(Self::All, Self::UpTo)
    }
}

/// What a notification has done.
#[derive(Default)]
pub(in crate::monitor) struct Notified {
    pub(in crate::monitor) count: usize,
    pub(in crate::monitor) has_waiters_left: bool,
}

/// How a blocked thread first sleeps in a wait set.
#[derive(Clone, Copy)]
pub(in crate::monitor) enum FirstSleep {
    Alone,
    /// It is next, so its notification may come within a spin. Not so if the thread that it has just
    /// notified needs its core. "Queue, 32 threads" needs that exception.
    Next {
        may_spin: bool,
    },
    /// In the crowd that this number picks, since one system call will probably wake all the waiters.
    InCrowd(u8),
}

/// The owner's calls.
impl Locked {
    pub(in crate::monitor) fn has_waiters(&self, set: SetId) -> bool {
        self.inner.queues.has(set)
    }

    /// For a thread that is about to [`wait`](Self::wait): `known` if that has waiters, or a new set.
    pub(in crate::monitor) fn set_to_join(&mut self, known: Option<SetId>) -> SetId {
        self.inner.queues.set_to_join(known)
    }

    /// The same, for the monitor's own wait set.
    pub(in crate::monitor) fn own_set_to_join(&mut self) -> SetId {
        self.slot.may_have_waiters.set(1);
        let set = self.set_to_join(self.inner.own_set);
        *self.inner.own_set.insert(set)
    }

    /// Joins `set` and exits. Returns the depth to restore.
    pub(in crate::monitor) fn wait(
        &mut self,
        thread: Thread,
        presence: Presence,
        set: SetId,
    ) -> (Key, u64) {
        let key = self.inner.queues.push(thread, presence, Some(set));
        let depth = self.inner.nested + 1;
        self.slot.exits.set(0);
        self.exit_all_levels();
        (key, depth)
    }

    /// For a ticket that has just joined `set`.
    pub(in crate::monitor) fn first_sleep(&mut self, key: Key, set: SetId) -> FirstSleep {
        if self.inner.queues.get(key).before().is_none() {
            // Waking a thread that spins costs nothing. "Two conditions, 32 threads" needs this.
            self.inner.queues.get_mut(key).is_urgent = true;
            FirstSleep::Next { may_spin: !self.successor_needs_this_core() }
        } else if self.inner.notifies_singly || !sys::has_crowds() {
            FirstSleep::Alone
        } else {
            FirstSleep::InCrowd((self.slot.index.0 as usize + 8 * set.index) as u8)
        }
    }

    pub(in crate::monitor) fn notify(&mut self, set: SetId, whom: Notify) -> Notified {
        self.inner.queues.note_notify(set);
        self.inner.notifies_singly = whom != Notify::All;
        // The exit wakes them all, since as successors each would wait for a whole wake-up after the last
        // one's exit ("notify_all to 100 waiters"). But while others that were notified are still queued,
        // more would only be in the way ("Queue, 32 threads").
        let is_urgent = self.inner.queues.latest_notified().is_none();
        let most: usize = match whom {
            Notify::One => 1,
            Notify::All => usize::MAX,
            Notify::UpTo(most) => most as usize,
        };
        let mut count: usize = 0;
        while count < most
            && let Some(key) = self.notify_oldest(set)
        {
            let node = self.inner.queues.get_mut(key);
            node.is_urgent |= is_urgent;
            self.inner.notified += usize::from(node.presence() == Presence::Thread);
            count += 1;
        }
        Notified { count, has_waiters_left: self.has_waiters(set) }
    }

    /// Returns how many waiters it has picked.
    pub(in crate::monitor) fn notify_own_set(&mut self, whom: Notify) -> usize {
        let notified = self.inner.own_set.map(|set| self.notify(set, whom)).unwrap_or_default();
        if !notified.has_waiters_left {
            self.slot.may_have_waiters.set(0);
        }
        notified.count
    }

    /// Moves the oldest waiter to the entry queue, if it was already waiting at the last notify.
    pub(super) fn notify_oldest(&mut self, set: SetId) -> Option<Key> {
        let (queues, chosen) = (&mut self.inner.queues, sys::hooks::chosen_waiter());
        let is_chosen = |&key: &Key| chosen.is_none_or(|id| queues.get(key).thread.seat_id() == id);
        let key = queues.notifiable(set).find(is_chosen)?;
        queues.set_place(key, Place::Asleep);
        queues.get(key).thread.set_activity_at(State::Blocked, self.slot.index.0);
        Some(key)
    }
}
