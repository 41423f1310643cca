//! Handing the monitor to a ticket that keeps losing, so that nobody starves.
//!
//! Running threads may enter ahead of the queue, so a woken ticket can find the lock taken again.
//! One that has waited too long then becomes the *heir*. The next exit does not free the monitor,
//! but *reserves* it, and only the heir may enter it.
//!
//! An heir that is blocked in one of our calls is sure to come. Any other may not: its executor
//! may be busy, or its thread stopped at a safepoint for the very collector that wants the lock.
//! So a reservation for it lasts only for a *grace*, which others use up each time that they are
//! refused. It is counted and not timed, so it ends even if the clock stands still. Each time that
//! a ticket comes too late its next grace is twice as long, so one that does come back is served
//! in the end.

use super::Locked;
use super::queues::{Key, Presence};
use super::state::Holder;
use crate::sys::tuning;

/// A nap uses up as much of a grace as this many refusals that take no time.
const REFUSALS_PER_NAP: u64 = 64;

#[derive(Clone, Copy)]
pub(super) struct HandOff {
    heir: Key,
    /// Refusals left. `None` until an exit has reserved the monitor.
    grace: Option<u64>,
}

/// What somebody who wants a monitor should do about its reservation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reservation {
    /// There is none, or no longer.
    None,
    /// Fail or sleep. The heir's exit wakes whoever is next.
    Stands,
    /// Nap and ask again, since the heir may never come.
    InGrace,
}

impl Locked {
    /// For a ticket in the entry queue that has lost for too long.
    pub(in crate::monitor) fn ask_for_hand_off(&mut self, key: Key) {
        if self.inner.queues.is_senior(key) {
            self.inner.hand_off.get_or_insert(HandOff { heir: key, grace: None });
        }
    }

    /// For an exit: starts the grace of the heir, if there is one.
    pub(super) fn reserve_for_heir(&mut self) -> Option<Key> {
        let heir = self.inner.hand_off?.heir;
        let naps =
            u64::from(tuning().hand_off_naps) << self.inner.queues.get(heir).missed_hand_offs;
        let grace = Some(naps.saturating_mul(REFUSALS_PER_NAP));
        self.inner.hand_off = Some(HandOff { heir, grace });
        Some(heir)
    }

    pub(super) fn reserved_for(&self) -> Option<Key> {
        self.inner.hand_off.filter(|hand_off| hand_off.grace.is_some()).map(|it| it.heir)
    }

    /// For anybody but the heir who wants the monitor. A call that must not block counts as `Away`.
    pub(super) fn challenge_reservation(&mut self, by: Presence) -> Reservation {
        let Some(HandOff { heir, grace: Some(grace) }) = self.inner.hand_off else {
            return Reservation::None;
        };
        let (cost, answer) = match (self.inner.queues.get(heir).presence(), by) {
            (Presence::Thread, _) | (Presence::Task, Presence::Task) => return Reservation::Stands,
            (_, Presence::Thread) => (REFUSALS_PER_NAP, Reservation::InGrace),
            (_, Presence::Away) => (1, Reservation::Stands),
            // A task cannot nap, and if it slept nothing would wake it.
            (Presence::Away, Presence::Task) => (0, Reservation::None),
        };
        if grace > 0 && answer != Reservation::None {
            self.inner.hand_off = Some(HandOff { heir, grace: Some(grace.saturating_sub(cost)) });
            return answer;
        }
        let missed = &mut self.inner.queues.get_mut(heir).missed_hand_offs;
        *missed = (*missed + 1).min(u32::BITS as u8);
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
        if self.end_hand_off(key).is_some_and(|hand_off| hand_off.grace.is_some()) {
            self.publish(Holder::Free);
        }
    }
}
