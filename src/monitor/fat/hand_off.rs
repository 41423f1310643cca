//! Handing the monitor to its oldest ticket, so that nobody starves.
//!
//! Running threads may enter ahead of the queue, but only for one *turn*. That starts when a ticket
//! becomes the oldest. The first exit that finds the turn over does not free the monitor. It *reserves* it
//! for that ticket, the *heir*. The state goes from the owner to `Reserved` to the heir and is never `Free`, so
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
use super::queues::{Key, Node, Presence, Status};
use super::state::Holder;
use crate::sys::{self, tuning};

/// Between these two numbers of tickets, turns shorten so that a round of them takes no
/// longer. Each hand-off leaves the lock idle for a wake-up, so they shorten no further.
const SHORT_QUEUE: usize = 16;
const LONG_QUEUE: usize = 80;

/// The least that passes between two readings of a turn, or two refusals of a call that does not sleep.
const EXIT_STEP: Duration = Duration::from_nanos(500);
const REFUSAL_STEP: Duration = Duration::from_nanos(20);

/// While tasks are queued every exit looks at the turn. So after its first few, a task's reads the clock at one
/// exit in this many.
const EXITS_PER_READING: u32 = 8;

/// How often the grace may double for one ticket: to about a second.
const MAX_OWN_DOUBLINGS: u8 = 10;
/// How often it may double for the tickets that come after that one: to 32 ms.
const MAX_LATER_DOUBLINGS: u8 = 5;

/// Time since a start. It passes with each reading, even if the clock stands still or steps back.
#[derive(Clone, Copy)]
struct Stopwatch {
    started: u64,
    elapsed: Duration,
}

impl Stopwatch {
    fn start() -> Self {
        Self { started: sys::nanoseconds(), elapsed: Duration::ZERO }
    }

    /// At least `step` has passed since the last reading.
    fn read(&mut self, step: Duration) {
        let by_clock = Duration::from_nanos(sys::nanoseconds().saturating_sub(self.started));
        self.elapsed = by_clock.max(self.elapsed + step);
    }
}

/// One ticket's part in the hand-off.
#[derive(Default)]
pub(super) struct Turn {
    /// Runs once it is the oldest.
    stopwatch: Option<Stopwatch>,
    /// The exits that have looked at that.
    exits: u32,
    /// How often the grace has doubled for it.
    doublings: u8,
}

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

/// Why somebody can't have a monitor now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::monitor) enum Refusal {
    /// It has an owner or an heir, whose exit or leaving wakes whoever is next.
    Taken,
    /// It is reserved for a ticket that may never come. Stay awake, and ask again.
    AskAgain,
}

impl Locked {
    /// For the owner: ends the turn, if its next exit is its last.
    pub(in crate::monitor) fn want_hand_off(&mut self) {
        self.inner.hand_off.is_wanted = self.inner.nested == 0;
    }

    /// For an exit: returns the heir, if the turn is over. The caller must reserve the monitor.
    pub(super) fn choose_heir(&mut self) -> Option<Key> {
        let is_wanted = std::mem::take(&mut self.inner.hand_off.is_wanted);
        let tickets = self.inner.queues.len().clamp(SHORT_QUEUE, LONG_QUEUE);
        let length = tuning().turn / tickets as u32 * SHORT_QUEUE as u32;
        let mut is_over = is_wanted;
        if let Some(Node { turn, presence, .. }) = self.start_turn()
            && let Some(stopwatch) = &mut turn.stopwatch
        {
            turn.exits = turn.exits.wrapping_add(1);
            let is_due =
                turn.exits < EXITS_PER_READING || turn.exits.is_multiple_of(EXITS_PER_READING);
            if is_due || *presence != Presence::Task {
                stopwatch.read(EXIT_STEP);
            }
            is_over |= stopwatch.elapsed >= length;
        }
        self.inner.hand_off.heir = self.inner.queues.oldest().filter(|_| is_over);
        self.inner.hand_off.heir
    }

    /// Returns the oldest ticket, and starts its turn if need be. Threads that were woken together come in any
    /// order, and none may hold up the rest. So the turn of one that is arriving does not start yet.
    fn start_turn(&mut self) -> Option<&mut Node> {
        let oldest = self.inner.queues.oldest()?;
        let node = self.inner.queues.get_mut(oldest);
        if node.status != Status::Arriving {
            node.turn.stopwatch.get_or_insert_with(Stopwatch::start);
        }
        Some(node)
    }

    /// Whether whoever is first in the list of `kind` may sleep through the reservation.
    pub(super) fn heir_stands_for(&self, kind: Presence) -> bool {
        let heir = self.inner.hand_off.heir.map(|heir| self.inner.queues.get(heir).presence);
        matches!((heir, kind), (Some(Presence::Thread), _) | (Some(Presence::Task), Presence::Task))
    }

    /// For anybody but the heir who wants the monitor: ends a reservation that has had its grace.
    pub(super) fn challenge_reservation(&mut self, by: Presence) -> Result<(), Refusal> {
        let Some(heir) = self.inner.hand_off.heir else { return Ok(()) };
        if self.heir_stands_for(by) {
            return Err(Refusal::Taken);
        }
        let own_doublings = self.inner.queues.get(heir).turn.doublings;
        let HandOff { refusing, doublings, .. } = &mut self.inner.hand_off;
        let doublings = own_doublings.max(*doublings);
        let has_had_grace = match refusing {
            Some(stopwatch) => {
                stopwatch.read(if by == Presence::Thread { sys::NAP } else { REFUSAL_STEP });
                stopwatch.elapsed >= tuning().grace * (1 << doublings)
            }
            None => false,
        };
        if !has_had_grace {
            refusing.get_or_insert_with(Stopwatch::start);
            let sleeps = matches!(by, Presence::Thread | Presence::Task);
            return Err(if sleeps { Refusal::AskAgain } else { Refusal::Taken });
        }
        self.inner.queues.get_mut(heir).turn.doublings = MAX_OWN_DOUBLINGS.min(doublings + 1);
        self.inner.queues.set_status(heir, Status::Lapsed);
        self.cancel_hand_off(heir);
        Ok(())
    }

    /// For a ticket that looks at the lock after a lapse. Many that lapsed together double the grace only once.
    pub(super) fn note_return(&mut self, key: Key) {
        let own = MAX_LATER_DOUBLINGS.min(self.inner.queues.get(key).turn.doublings);
        self.inner.hand_off.doublings = self.inner.hand_off.doublings.max(own);
    }

    /// For a ticket that has entered, and has left the queue.
    pub(super) fn end_hand_off(&mut self, key: Key, presence: Presence) {
        let HandOff { heir, refusing, doublings, .. } = &mut self.inner.hand_off;
        if heir.take_if(|heir| *heir == key).is_some() {
            let is_prompt = refusing.take().is_none_or(|it| it.elapsed < tuning().grace);
            if is_prompt && presence != Presence::Thread {
                *doublings = doublings.saturating_sub(1);
            }
        }
        self.start_turn();
    }

    /// For a ticket that has not entered: frees the monitor if it was reserved for it.
    pub(super) fn cancel_hand_off(&mut self, key: Key) {
        if self.inner.hand_off.heir.take_if(|heir| *heir == key).is_some() {
            self.inner.hand_off.refusing = None;
            self.set_holder(Holder::Free);
        }
    }
}
