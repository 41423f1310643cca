//! The processor time that a long wait burns.

use std::sync::Barrier;
use std::thread::sleep;
use std::time::Duration;

use cpu_time::ThreadTime;
use jmm_benches::crew;
use jmm_benches::locks::{
    Condition, Lock, Monitor, ParkingLot, ParkingLotCondvar, Std, StdCondvar,
};

use crate::{Rows, row};

const LONG: Duration = Duration::from_millis(500);

pub fn rows() -> Rows {
    let waits = |times: u32| {
        [waiting::<Monitor>, waiting::<StdCondvar>, waiting::<ParkingLotCondvar>]
            .map(|it| it(times))
    };
    let ([jmm, std, parking_lot], [each, std_each, parking_lot_each]) = (waits(1), waits(500));
    vec![
        row!["CPU time of a wait", "jmm", "std", "parking_lot"],
        row![
            "Of 500 ms, for a lock",
            blocked::<Monitor>(),
            blocked::<Std>(),
            blocked::<ParkingLot>()
        ],
        row!["Of 500 ms, for a notification", jmm, std, parking_lot],
        row!["Of 1 ms, the mean of 500", each, std_each, parking_lot_each],
    ]
}

/// The time that `wait` burns, while another thread runs `delay`.
fn burnt(delay: impl Fn(&Barrier) + Sync, wait: impl Fn() + Sync) -> Duration {
    let begun = Barrier::new(2);
    let (times, _) = crew::run(2, |me| {
        if me == 0 {
            delay(&begun);
            return Duration::ZERO;
        }
        begun.wait();
        let start = ThreadTime::now();
        wait();
        start.elapsed()
    });
    times[1]
}

fn blocked<L: Lock>() -> String {
    let lock = L::default();
    let hold = |begun: &Barrier| {
        lock.with(&L::Local::default(), |_| {
            begun.wait();
            sleep(LONG);
        });
    };
    format!("{:.0?}", burnt(hold, || lock.bump(&L::Local::default())))
}

/// The mean of so many waits in a row, which take [`LONG`] in all.
fn waiting<C: Condition>(times: u32) -> String {
    let count = C::default();
    let raise = |begun: &Barrier| {
        begun.wait();
        for _ in 0..times {
            sleep(LONG / times);
            count.advance(|_| true, |count| count + 1, |_| true);
        }
    };
    let wait = || (0..times).for_each(|_| count.advance(|it| it > 0, |it| it - 1, |_| false));
    format!("{:.0?}", burnt(raise, wait) / times)
}
