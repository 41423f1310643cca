//! Handing the monitor to its oldest ticket, so that nobody starves.
//!
//! Running threads may enter ahead of the queue, but only for one *turn*. That starts when a ticket
//! becomes the oldest, and again whenever one of a group that had been woken by then is served. The first exit
//! after the turn that takes the monitor's lock does not free the monitor. It *reserves* it for that
//! ticket, the *heir*. The state goes from the owner to `Reserved` to the heir and is never `Free`, so
//! nobody can enter by CAS in between. An heir that leaves the queue frees the monitor. The end of an
//! owner's context counts as an exit.
//!
//! An heir that is blocked in one of our calls is sure to come. Any other may not: its executor
//! may be busy, or its thread stopped at a safepoint for the very collector that wants the lock.
//! So its reservation *lapses* once others have been refused for a *grace*, and it gets no other until
//! it looks again. If it does, it was only slow, and the grace doubles, for later heirs too. An heir that
//! comes promptly halves theirs. A task in the queue never ends another task's reservation.
//!
//! A lapse wakes nobody, since the heir still counts as awake. So it may happen under a table's lock.

use std::time::Duration;

use super::Locked;
use super::queues::{Key, Node, Presence};
use super::state::Holder;
use super::stopwatch::Stopwatch;
use crate::sys::{self, tuning};

/// From the first number of tickets to the second, turns shorten so that a round of them takes no
/// longer. Whole turns serve "One lock, worst of a sweep", and short ones the longest wait of 64 threads.
const ROUND: (usize, usize) = (16, 80);

/// The least that passes between two readings of a turn, or two refusals of a call that does not sleep.
const EXIT_STEP: Duration = Duration::from_nanos(500);
const REFUSAL_STEP: Duration = Duration::from_nanos(20);

/// How often the grace may double for one ticket, and for those that come after it: to about a second,
/// and to 32 ms.
const MAX_DOUBLINGS: (u8, u8) = (10, 5);

#[derive(Default)]
pub(super) struct HandOff {
    /// The ticket for which the monitor is reserved.
    pub(super) heir: Option<Key>,
    /// Runs from the first refusal, if the heir may never come.
    refusing: Option<Stopwatch>,
    /// How often the grace has doubled.
    doublings: u8,
    /// The owner has asked for its next exit to be fair.
    pub(super) is_wanted: bool,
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
    /// For the owner: ends the turn, if its next exit is its last.
    pub(in crate::monitor) fn want_hand_off(&mut self) {
        self.inner.hand_off.is_wanted = self.inner.nested == 0;
    }

    /// For an exit: returns the heir, if the turn is over. The caller must reserve the monitor.
    pub(super) fn choose_heir(&mut self) -> Option<Key> {
        let is_wanted = std::mem::take(&mut self.inner.hand_off.is_wanted);
        let queues = &mut self.inner.queues;
        let (oldest, now, tickets) = (queues.oldest()?, queues.now(), queues.len());
        let waited = match &mut queues.get_mut(oldest).turn {
            Some((_, waited)) => waited.read(EXIT_STEP),
            none => none.insert((now, Stopwatch::start())).1.last_reading(),
        };
        let turn: Duration =
            tuning().turn / tickets.clamp(ROUND.0, ROUND.1) as u32 * ROUND.0 as u32;
        self.inner.hand_off.heir = (is_wanted || waited >= turn).then_some(oldest);
        self.inner.hand_off.heir
    }

    /// Whether whoever is first in the list of `kind` may sleep through the reservation.
    pub(super) fn heir_stands_for(&self, kind: Presence) -> bool {
        let heir = self.inner.hand_off.heir.map(|heir| self.inner.queues.get(heir).presence());
        matches!((heir, kind), (Some(Presence::Thread), _) | (Some(Presence::Task), Presence::Task))
    }

    /// For anybody but the heir who wants the monitor: ends a reservation that has had its grace.
    pub(super) fn challenge_reservation(&mut self, by: Presence) -> Reservation {
        let Some(heir) = self.inner.hand_off.heir else { return Reservation::None };
        if self.heir_stands_for(by) {
            return Reservation::Stands;
        }
        let doublings = self.inner.hand_off.doublings.max(self.inner.queues.get(heir).doublings);
        let refusing = &mut self.inner.hand_off.refusing;
        let step = if by == Presence::Thread { sys::NAP } else { REFUSAL_STEP };
        let grace = tuning().grace * (1 << doublings);
        if refusing.as_mut().is_none_or(|refusing| refusing.read(step) < grace) {
            refusing.get_or_insert_with(Stopwatch::start);
            let sleeps = matches!(by, Presence::Thread | Presence::Task);
            return if sleeps { Reservation::MayLapse } else { Reservation::Stands };
        }
        self.inner.queues.get_mut(heir).doublings = MAX_DOUBLINGS.0.min(doublings + 1);
        self.inner.queues.set_lapsed(heir, true);
        self.cancel_hand_off(heir);
        Reservation::None
    }

    /// For a ticket that looks at the lock. Many that lapsed together double the grace only once.
    pub(super) fn note_return(&mut self, key: Key) {
        if self.inner.queues.set_lapsed(key, false) {
            let own = MAX_DOUBLINGS.1.min(self.inner.queues.get(key).doublings);
            self.inner.hand_off.doublings = self.inner.hand_off.doublings.max(own);
        }
    }

    /// For a ticket that has entered, and has left the queue.
    pub(super) fn end_hand_off(&mut self, key: Key, served: &Node) {
        let presence = served.presence();
        let HandOff { heir, refusing, doublings, .. } = &mut self.inner.hand_off;
        if heir.take_if(|heir| *heir == key).is_some() {
            let is_prompt = refusing.take().is_none_or(|it| it.last_reading() < tuning().grace);
            *doublings =
                doublings.saturating_sub((is_prompt && presence != Presence::Thread).into());
        }
        if let Some(oldest) = self.inner.queues.oldest() {
            let now = self.inner.queues.now();
            let turn = &mut self.inner.queues.get_mut(oldest).turn;
            // Threads that were woken together come in any order, and none may hold up the rest. There
            // are only so many of them. "notify_all to 100 waiters" needs this.
            let began = turn.map_or(now, |(began, _)| began);
            if turn.is_none() || served.is_urgent && served.since <= began {
                *turn = Some((began, Stopwatch::start()));
            }
        }
    }

    /// For a ticket that has not entered: frees the monitor if it was reserved for it.
    pub(super) fn cancel_hand_off(&mut self, key: Key) {
        if self.inner.hand_off.heir.take_if(|heir| *heir == key).is_some() {
            self.inner.hand_off.refusing = None;
            self.publish(Holder::Free);
        }
    }
}
