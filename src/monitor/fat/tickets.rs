//! What the holder of a ticket does to a fat monitor, under its lock.

use super::Locked;
use super::hand_off::Reservation;
use super::locked::Life;
use super::queues::{Key, Node, Place, Presence};
use super::state::{Holder, State};
use crate::thread::Thread;
use crate::thread::record::RecordId;

/// Whether a ticket in the entry queue may have the monitor.
#[derive(Clone, Copy)]
pub(in crate::monitor) enum Access {
    /// It is free or reserved for this ticket, though a running thread may yet get there first.
    Open(Opportunity),
    Taken,
    /// It is reserved for a ticket that may never come. Stay awake, and ask again.
    AskAgain,
}

/// The state in which a ticket found the monitor open.
#[derive(Clone, Copy)]
pub(in crate::monitor) struct Opportunity(State);

/// What a ticket learns when it is served.
pub(in crate::monitor) struct Served {
    pub(in crate::monitor) notified: bool,
    /// False if the object has died, which leaves nothing to hold.
    pub(in crate::monitor) held: bool,
}

impl Locked {
    /// Joins the entry queue.
    pub(in crate::monitor) fn queue(&mut self, thread: Thread, presence: Presence) -> Key {
        self.inner.queues.push(thread, presence, None)
    }

    pub(in crate::monitor) fn is_waiting(&self, key: Key) -> bool {
        self.inner.queues.get(key).place() == Place::Waiting
    }

    /// For a ticket that looks at the lock: says where its holder is from now on.
    pub(in crate::monitor) fn set_presence(&mut self, key: Key, presence: Presence) {
        self.note_return(key);
        self.inner.queues.set_presence(key, presence);
        self.inner.queues.get_mut(key).core = presence.core();
    }

    /// If `key` is still a ticket that the task in that seat awaits, marks it as away and returns its thread.
    pub(in crate::monitor) fn send_task_away(&mut self, key: Key, seat_id: u64) -> Option<Thread> {
        let is_it =
            |node: &&Node| (node.thread.seat_id(), node.presence()) == (seat_id, Presence::Task);
        let thread = self.inner.queues.find(key).filter(is_it)?.thread.clone();
        self.inner.queues.set_presence(key, Presence::Away);
        Some(thread)
    }

    /// For a waiter that has timed out or been interrupted. From here on no notification can pick it.
    pub(in crate::monitor) fn stop_waiting(&mut self, key: Key) {
        self.inner.queues.set_place(key, Place::Awake);
        self.inner.queues.get_mut(key).set = None;
    }

    /// For a ticket in the entry queue.
    pub(in crate::monitor) fn access(&mut self, key: Key) -> Access {
        if self.inner.hand_off.heir != Some(key) {
            let presence = self.inner.queues.get(key).presence();
            match self.challenge_reservation(presence) {
                Reservation::None => {}
                Reservation::Stands => return Access::Taken,
                Reservation::MayLapse => {
                    self.inner.queues.set_place(key, Place::Awake);
                    return Access::AskAgain;
                }
            }
        }
        let seen = self.slot.state.load();
        match seen.holder() {
            Holder::Free | Holder::Reserved => Access::Open(Opportunity(seen)),
            Holder::Owner(owner) if self.release_if_ended(owner) => self.access(key),
            Holder::Owner(_) => Access::Taken,
        }
    }

    /// Gives the monitor to a ticket, whose thread is `me`, `depth` deep. Fails if a running thread
    /// has entered it since the opportunity.
    pub(in crate::monitor) fn serve(
        &mut self,
        key: Key,
        Opportunity(seen): Opportunity,
        me: RecordId,
        depth: u64,
    ) -> Option<Served> {
        if !self.slot.state.enter(seen, seen.holder(), Holder::Owner(me)) {
            return None;
        }
        let served = self.inner.queues.remove(key);
        self.end_hand_off(key, &served);
        let held = self.inner.life != Life::Orphaned;
        if held {
            self.inner.nested = depth - 1;
        } else {
            self.exit_all_levels();
        }
        Some(Served { notified: served.set.is_some(), held })
    }

    /// For a ticket that has lost: it need not look again until it is woken.
    pub(in crate::monitor) fn sleep(&mut self, key: Key) {
        self.inner.queues.set_place(key, Place::Asleep);
    }

    /// Takes a ticket out unserved, and passes on whatever it was given.
    pub(in crate::monitor) fn leave(&mut self, key: Key) {
        self.cancel_hand_off(key);
        // Had it left before it was notified, that notification and each later one would have gone
        // to the next waiter in line. So one more waiter is owed one, unless the wait set has been
        // empty since: then the spare notification would have found nobody.
        let left = self.inner.queues.remove(key);
        if let Some(set) = left.set.filter(|_| left.place() != Place::Waiting) {
            self.notify_oldest(set);
        }
    }
}
