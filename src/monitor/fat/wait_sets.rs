//! Waiting and notifying. A monitor has a wait set of its own, and one for each condition in use.

use super::Locked;
use super::queues::{Key, Presence, SetId, Status};
use crate::sys;
use crate::thread::{State, Thread};

/// With more woken threads than this still to enter, a waiter does not spin: they may need its core.
const FEW_AWAKE: u32 = 2;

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

/// How a blocked thread first sleeps in a wait set.
#[derive(Clone, Copy)]
pub(in crate::monitor) enum FirstSleep {
    Alone,
    /// It is next, so its notification may come within a spin.
    Next,
    /// In the crowd that this number picks, since one system call will probably wake all the waiters.
    InCrowd(u8),
}

/// The owner's calls.
impl Locked {
    pub(in crate::monitor) fn has_waiters(&self, set: SetId) -> bool {
        self.inner.queues.first_waiter(set).is_some()
    }

    /// For a thread that is about to [`wait`](Self::wait): `known` if that has waiters, or a new set.
    pub(in crate::monitor) fn set_to_join(&mut self, known: Option<SetId>) -> SetId {
        self.inner.queues.set_to_join(known)
    }

    /// The same, for the monitor's own wait set.
    pub(in crate::monitor) fn own_set_to_join(&mut self) -> SetId {
        self.fat.may_have_waiters.set(1);
        let set = self.set_to_join(self.inner.own_set);
        self.inner.own_set = Some(set);
        set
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
        self.fat.exits.set(0);
        self.exit_all_levels();
        (key, depth)
    }

    /// For a ticket that has just joined `set`.
    pub(in crate::monitor) fn first_sleep(&self, key: Key, set: SetId) -> FirstSleep {
        let is_calm = self.inner.queues.awake(Presence::Thread) <= FEW_AWAKE;
        if self.inner.queues.first_waiter(set) == Some(key) && is_calm {
            FirstSleep::Next
        } else if self.inner.notifies_singly || !sys::has_crowds() {
            FirstSleep::Alone
        } else {
            FirstSleep::InCrowd((self.fat.index.0 as usize + 8 * set.index) as u8)
        }
    }

    /// Returns how many waiters it has picked.
    pub(in crate::monitor) fn notify(&mut self, set: SetId, whom: Notify) -> usize {
        self.inner.queues.note_notify(set);
        self.inner.notifies_singly = whom != Notify::All;
        // As successors, each would wait for a whole wake-up after the last one's exit. So the exit wakes them
        // all, unless one that was notified earlier is still last in the queue, when more would only be in the way.
        // The exit counts them from the back of the queue, so it also wakes all who are notified after them.
        let wakes_all = self.inner.to_wake > 0
            || (whom != Notify::One && self.inner.queues.last_notified().is_none());
        let most = match whom {
            Notify::One => 1,
            Notify::All => usize::MAX,
            Notify::UpTo(most) => most as usize,
        };
        let mut count = 0;
        while count < most
            && let Some(key) = self.notify_oldest(set)
        {
            if self.inner.queues.get(key).presence == Presence::Thread
                && !self.wake_if_spinning(key)
            {
                self.inner.to_wake += usize::from(wakes_all);
            }
            count += 1;
        }
        count
    }

    /// For a blocked thread that has just been notified. Waking one that has not gone to sleep seldom takes a system
    /// call, so it need not wait for the exit, which can then do without the monitor's lock. It runs no waker: the
    /// thread can't leave its call, and so poll its signal, until it has had that lock.
    fn wake_if_spinning(&mut self, key: Key) -> bool {
        let signal = self.inner.queues.get(key).thread.signal();
        let is_spinning = sys::may_spin() && signal.looks_awake();
        if is_spinning {
            signal.raise();
            self.inner.queues.set_status(key, Status::Awake);
            self.fat.exits.set(0);
        }
        is_spinning
    }

    /// As [`notify`](Self::notify), for the monitor's own wait set.
    pub(in crate::monitor) fn notify_own_set(&mut self, whom: Notify) -> usize {
        let Some(set) = self.inner.own_set else { return 0 };
        let count = self.notify(set, whom);
        self.fat.may_have_waiters.set(self.has_waiters(set).into());
        count
    }

    /// Moves the oldest waiter to the entry queue, if it was already waiting at the last notify.
    pub(super) fn notify_oldest(&mut self, set: SetId) -> Option<Key> {
        let queues = &mut self.inner.queues;
        let chosen = sys::hooks::chosen_waiter();
        let is_chosen = |&key: &Key| chosen.is_none_or(|id| queues.get(key).thread.seat_id() == id);
        let key = queues.notifiable(set).find(is_chosen)?;
        queues.set_status(key, Status::Asleep);
        queues.get(key).thread.set_activity_at(State::Blocked, self.fat.index.0);
        Some(key)
    }
}
