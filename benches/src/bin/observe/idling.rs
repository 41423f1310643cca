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
    vec![
        row![format!("CPU time in {LONG:?} of waiting"), "jmm", "std", "parking_lot"],
        row!["For a lock", blocked::<Monitor>(), blocked::<Std>(), blocked::<ParkingLot>()],
        row![
            "For a notification",
            waiting::<Monitor>(),
            waiting::<StdCondvar>(),
            waiting::<ParkingLotCondvar>()
        ],
    ]
}

/// The time that `wait` burns, while another thread runs `delay`.
fn burnt(delay: impl Fn(&Barrier) + Sync, wait: impl Fn() + Sync) -> String {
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
    format!("{:.0?}", times[1])
}

fn blocked<L: Lock>() -> String {
    let lock = L::default();
    let hold = |begun: &Barrier| {
        lock.with(&L::Local::default(), |_| {
            begun.wait();
            sleep(LONG);
        });
    };
    burnt(hold, || lock.bump(&L::Local::default()))
}

fn waiting<C: Condition>() -> String {
    let flag = C::default();
    let raise = |begun: &Barrier| {
        begun.wait();
        sleep(LONG);
        flag.advance(|_| true, |_| 1, |_| true);
    };
    burnt(raise, || flag.advance(|flag| flag == 1, |_| 0, |_| false))
}
