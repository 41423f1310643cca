//! When a thread opens its gate again. It decides at the end of each *period*, a fixed number of its
//! enters by CAS.

use std::time::Duration;

use crate::sys::tuning;
use crate::thread::gate::Opening;

/// A gate that is closed sooner than this after opening did not pay for the fence.
const WORTHWHILE: Duration = Duration::from_millis(2);
/// A gate waits at most two to this power periods to open again.
const MAX_PENALTY_LOG2: u32 = 8;

#[derive(Default)]
pub(super) struct GateHistory {
    /// The occupancy of the record that this is about. The record's next thread starts afresh.
    occupancy: u64,
    /// The enter that ended the last period. A `try_enter` that keeps failing has the same one.
    last_period: Option<u64>,
    exits: Reopening,
    enters: Reopening,
}

/// When to open the gate for one kind of pass.
#[derive(Default)]
struct Reopening {
    /// By `sys::nanoseconds`.
    open_since: Option<u64>,
    /// Periods that have ended since it was closed.
    periods: u32,
    /// It stays closed for two to this power periods. `None` until a visitor has closed it.
    penalty_log2: Option<u32>,
}

impl Reopening {
    /// At the end of a period: whether this kind of pass should be open.
    fn wants_open(&mut self, is_open: bool, closed_at: u64) -> bool {
        if !is_open && let Some(opened) = self.open_since.take() {
            let open_for = Duration::from_nanos(closed_at.saturating_sub(opened));
            let penalty = match self.penalty_log2 {
                Some(last) if open_for < WORTHWHILE => MAX_PENALTY_LOG2.min(last + 1),
                _ => 0,
            };
            self.periods = 0;
            self.penalty_log2 = Some(penalty);
        }
        self.periods = self.periods.saturating_add(1);
        is_open || self.periods > self.penalty_log2.map_or(tuning().first_reviews, |log2| 1 << log2)
    }
}

impl GateHistory {
    /// How far a gate that is at `opening` should be open.
    pub(super) fn end_period(
        &mut self,
        occupancy: u64,
        count: u64,
        opening: Opening,
        closed_at: u64,
    ) -> Opening {
        if self.occupancy != occupancy {
            *self = Self { occupancy, ..Self::default() };
        }
        if self.last_period.replace(count) == Some(count) {
            return opening;
        }
        let exits = self.exits.wants_open(opening >= Opening::Exits, closed_at);
        let enters = self.enters.wants_open(opening == Opening::EntersAndExits, closed_at);
        match (exits, enters) {
            (true, true) => Opening::EntersAndExits,
            (true, false) => Opening::Exits,
            (false, _) => Opening::Closed,
        }
    }

    pub(super) fn opened(&mut self, opening: Opening, now: u64) {
        self.exits.open_since.get_or_insert(now);
        if opening == Opening::EntersAndExits {
            self.enters.open_since = Some(now);
        }
    }
}
