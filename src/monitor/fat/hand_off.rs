//! Handing the monitor to a ticket that keeps losing, so that nobody starves.
//!
//! Running threads may enter ahead of the queue, so a woken ticket can find the lock taken again.
//! One that has waited too long then becomes the *heir*, and so does one that sleeps while many
//! younger tickets are served. The next exit does not free the monitor, but *reserves* it, and only
//! the heir may enter it.
//!
//! All of this happens under the monitor's lock, and only a CAS on the state can race with it. While
//! there is an heir `slow_exit` is set, so the owner cannot exit by CAS. If it exited just before, the
//! monitor is free, a successor is woken as usual, and the next owner's exit reserves it. The state
//! goes from the owner to `Reserved` to the heir and is never `Free`, so nobody can enter by CAS in
//! between. An heir that leaves the queue frees the monitor.
//!
//! An heir that is blocked in one of our calls is sure to come. Any other may not: its executor
//! may be busy, or its thread stopped at a safepoint for the very collector that wants the lock.
//! So a reservation for it *lapses* once others have been refused often enough. That is counted
//! and not timed, so it happens even if the clock stands still. Each lapse doubles the count for
//! the ticket's next reservation, so one that does come back is served in the end.
//!
//! A blocked thread is refused once for each *nap*, a short sleep that needs no wake-up. Tasks and
//! calls that only try are refused far faster, so each kind has its own count and its own doubling.
//! Otherwise their lapses would lengthen a thread's wait. A task never ends another task's reservation.

use super::Locked;
use super::queues::{Key, Presence};
use super::state::Holder;
use crate::sys::tuning;

#[derive(Clone, Copy)]
pub(super) struct HandOff {
    heir: Key,
    /// How often each [`Presence`] has been refused. `None` until an exit has reserved the monitor.
    refusals: Option<[u64; 3]>,
}

/// What somebody who wants a monitor should do about its reservation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reservation {
    /// There is none, or no longer.
    None,
    /// Fail or sleep. Whoever is next is woken once the heir has exited, or has left the queue.
    Stands,
    /// Stay awake and ask again, since the heir may never come.
    MayLapse,
}

impl Locked {
    /// For a ticket in the entry queue that has lost for too long.
    pub(in crate::monitor) fn ask_for_hand_off(&mut self, key: Key) {
        if self.inner.queues.is_senior(key) {
            self.appoint(key);
        }
    }

    /// For a ticket that is about to be served: counts it if an older one sleeps, and in the end makes
    /// that one the heir. A sleeper cannot ask for a hand-off itself, and is not woken while others
    /// of its kind are awake, which could be for ever.
    pub(super) fn count_overtaking(&mut self, key: Key) {
        let queues = &self.inner.queues;
        let Some(oldest) = queues.oldest_sleeper().filter(|&it| queues.is_older(it, key)) else {
            return;
        };
        self.inner.overtakes += 1;
        if self.inner.overtakes >= tuning().max_overtakes {
            self.inner.overtakes = 0;
            self.appoint(oldest);
        }
    }

    /// Makes a ticket the heir, unless an older one is, or the monitor is reserved.
    fn appoint(&mut self, key: Key) {
        let yields =
            |it: HandOff| it.refusals.is_none() && self.inner.queues.is_older(key, it.heir);
        if self.inner.hand_off.is_none_or(yields) {
            self.inner.hand_off = Some(HandOff { heir: key, refusals: None });
        }
    }

    /// For an exit: returns the heir, if there is one, for whom it must reserve the monitor.
    pub(super) fn reserve_for_heir(&mut self) -> Option<Key> {
        let hand_off = self.inner.hand_off.as_mut()?;
        hand_off.refusals = Some([0; 3]);
        Some(hand_off.heir)
    }

    pub(super) fn reserved_for(&self) -> Option<Key> {
        self.inner.hand_off.filter(|hand_off| hand_off.refusals.is_some()).map(|it| it.heir)
    }

    /// For anybody but the heir who wants the monitor: counts a refusal, and ends a reservation that
    /// has had its allowance of them. A call that only tries counts as `Away`.
    pub(super) fn challenge_reservation(&mut self, by: Presence) -> Reservation {
        let inner = &mut *self.inner;
        let Some(HandOff { heir, refusals: Some(refusals) }) = &mut inner.hand_off else {
            return Reservation::None;
        };
        let (heir, node) = (*heir, inner.queues.get_mut(*heir));
        let (allowed, answer) = match (node.presence(), by) {
            (Presence::Thread, _) | (Presence::Task, Presence::Task) => return Reservation::Stands,
            (_, Presence::Thread) => (tuning().hand_off_naps, Reservation::MayLapse),
            (_, Presence::Task) => (tuning().hand_off_refusals, Reservation::MayLapse),
            (_, Presence::Away) => (tuning().hand_off_refusals, Reservation::Stands),
        };
        let (refusals, lapses) = (&mut refusals[by as usize], &mut node.lapses[by as usize]);
        if *refusals < u64::from(allowed) << *lapses {
            *refusals += 1;
            return answer;
        }
        *lapses = (*lapses + 1).min(u32::BITS as u8);
        self.cancel_hand_off(heir);
        Reservation::None
    }

    /// For a ticket that has entered: it is no longer the heir, if it was.
    pub(super) fn end_hand_off(&mut self, key: Key) -> Option<HandOff> {
        self.inner.hand_off.take_if(|hand_off| hand_off.heir == key)
    }

    /// For a ticket that has not entered: as [`end_hand_off`](Self::end_hand_off), and frees the
    /// monitor if it was reserved.
    pub(super) fn cancel_hand_off(&mut self, key: Key) {
        if self.end_hand_off(key).is_some_and(|hand_off| hand_off.refusals.is_some()) {
            self.publish(Holder::Free);
        }
    }
}
