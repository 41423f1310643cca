//! What the holder of a ticket does to a fat monitor, under its lock.

use super::Locked;
use super::hand_off::Refusal;
use super::locked::Life;
use super::queues::{Key, Node, Presence, Status};
use super::state::{Holder, State};
use crate::monitor::outcome::Try;
use crate::thread::Thread;
use crate::thread::record::RecordId;

/// What a ticket learns when it is served.
pub(in crate::monitor) struct Served {
    pub(in crate::monitor) notified: bool,
    /// False if the object has died, which leaves nothing to hold.
    pub(in crate::monitor) held: bool,
}

impl Locked {
    /// For a thread with no ticket, which has not found the monitor free or held by a running thread.
    pub(super) fn try_enter(&mut self, me: RecordId) -> Try {
        let is_free = match self.holder() {
            Holder::Owner(owner) if owner == me => {
                self.inner.nested += 1;
                return Try::Entered;
            }
            Holder::Owner(owner) => self.release_if_ended(owner),
            Holder::Reserved => self.challenge_reservation(Presence::Away).is_ok(),
            Holder::Free => true,
        };
        if is_free { Try::Again } else { Try::Held }
    }

    /// Joins the entry queue.
    pub(in crate::monitor) fn queue(&mut self, thread: Thread, presence: Presence) -> Key {
        self.inner.queues.push(thread, presence, None)
    }

    pub(in crate::monitor) fn is_waiting(&self, key: Key) -> bool {
        self.inner.queues.get(key).status == Status::Waiting
    }

    /// For a ticket that looks at the lock: says where its holder is from now on.
    pub(in crate::monitor) fn set_presence(&mut self, key: Key, presence: Presence) {
        let node = self.inner.queues.get(key);
        let stays = node.status == Status::Waiting
            || (node.status == Status::Asleep && node.presence == presence);
        let status = if stays { node.status } else { Status::Awake };
        if node.status == Status::Lapsed {
            self.note_return(key);
        }
        self.inner.queues.change(key, presence, status);
    }

    /// If `key` is still a ticket that the task in that seat awaits, marks it as away and returns its thread.
    pub(in crate::monitor) fn send_task_away(&mut self, key: Key, seat_id: u64) -> Option<Thread> {
        let is_it =
            |node: &&Node| node.thread.seat_id() == seat_id && node.presence == Presence::Task;
        let node = self.inner.queues.find(key).filter(is_it)?;
        let thread = node.thread.clone();
        let status = if node.status == Status::Asleep { Status::Awake } else { node.status };
        self.inner.queues.change(key, Presence::Away, status);
        Some(thread)
    }

    /// For a waiter that has timed out or been interrupted. From here on no notification can pick it.
    pub(in crate::monitor) fn stop_waiting(&mut self, key: Key) {
        self.inner.queues.set_status(key, Status::Awake);
        self.inner.queues.get_mut(key).set = None;
    }

    /// For a ticket in the entry queue: the state, if the monitor is free or is reserved for this ticket.
    pub(in crate::monitor) fn access(&mut self, key: Key) -> Result<State, Refusal> {
        if self.inner.hand_off.heir != Some(key) {
            self.challenge_reservation(self.inner.queues.get(key).presence)?;
        }
        let seen = self.fat.state.load();
        match seen.holder() {
            Holder::Free | Holder::Reserved => Ok(seen),
            Holder::Owner(owner) if self.release_if_ended(owner) => self.access(key),
            Holder::Owner(_) => Err(Refusal::Taken),
        }
    }

    /// Gives the monitor to a ticket, whose thread is `me`, `depth` deep. Fails if a running thread
    /// has entered it since [`access`](Self::access) has `seen` it.
    pub(in crate::monitor) fn serve(
        &mut self,
        key: Key,
        seen: State,
        me: RecordId,
        depth: u64,
    ) -> Option<Served> {
        if !self.fat.state.enter(seen, seen.holder(), Holder::Owner(me)) {
            return None;
        }
        let served = self.inner.queues.remove(key);
        self.end_hand_off(key, served.presence);
        let held = self.inner.life != Life::Orphaned;
        if held {
            self.inner.nested = depth - 1;
        } else {
            self.exit_all_levels();
        }
        Some(Served { notified: served.set.is_some(), held })
    }

    /// For a ticket that has lost: says whether it will look again without being woken.
    pub(in crate::monitor) fn set_awake(&mut self, key: Key, is_awake: bool) {
        self.inner.queues.set_status(key, if is_awake { Status::Awake } else { Status::Asleep });
    }

    /// Takes a ticket out unserved, and passes on whatever it was given.
    pub(in crate::monitor) fn leave(&mut self, key: Key) {
        self.cancel_hand_off(key);
        // Had it left before it was notified, that notification and each later one would have gone
        // to the next waiter in line. So one more waiter is owed one, unless the wait set has been
        // empty since: then the spare notification would have found nobody.
        let left = self.inner.queues.remove(key);
        if let Some(set) = left.set
            && left.status != Status::Waiting
        {
            self.notify_oldest(set);
        }
    }
}
