//! Wait and notify.

use std::time::Duration;

use crate::crew;
use crate::locks::Condition;

/// Two threads take turns. An operation is one turn.
pub fn ping_pong<C: Condition>(cores: usize, operations: u64) -> Duration {
    let turn = C::default();
    let play = |me: usize| {
        for mine in (me as u64..operations).step_by(2) {
            turn.advance(|turn| turn == mine, |turn| turn + 1, |_| true);
        }
    };
    crew::run_on(cores, 2, play).1
}

/// Two producers and two consumers, with room for 64 items. An operation is one item.
pub fn bounded_buffer<C: Condition>(operations: u64) -> Duration {
    const ROOM: u64 = 64;
    let items = C::default();
    let serve = |me: usize| {
        for _ in (me as u64 / 2..operations).step_by(2) {
            if me.is_multiple_of(2) {
                items.advance(|items| items < ROOM, |items| items + 1, |items| items == 1);
            } else {
                items.advance(|items| items > 0, |items| items - 1, |items| items == ROOM - 1);
            }
        }
    };
    crew::run(4, serve).1
}

/// Threads meet, and the last to come wakes the other `waiters`. An operation is one meeting.
pub fn notify_all<C: Condition>(waiters: u64, operations: u64) -> Duration {
    let party = waiters + 1;
    let arrivals = C::default();
    let attend = |_| {
        for meeting in 0..operations {
            let begun = |arrivals: u64| arrivals >= meeting * party;
            arrivals.advance(begun, |arrivals| arrivals + 1, |arrivals| arrivals % party == 0);
        }
    };
    crew::run(party as usize, attend).1
}
