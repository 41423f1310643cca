//! How soon a thread has a released lock when it shares its core with a thread that never sleeps.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use jmm_benches::crew;
use jmm_benches::locks::{self, Lock};

use crate::{Rows, row};

/// The first thread contends, the second holds the lock on another core, and the third is busy.
fn delay<L: Lock>() -> Duration {
    const HOLD: Duration = Duration::from_micros(500);
    let (lock, released): (L, OnceLock<Instant>) = Default::default();
    let (is_held, is_asked, is_done): (AtomicBool, AtomicBool, AtomicBool) = Default::default();
    let until = |flag: &AtomicBool| {
        while !flag.load(Relaxed) {
            sleep(HOLD / 10);
        }
    };
    let play = |role: usize| -> Option<Duration> {
        let local: L::Local = L::Local::default();
        match role {
            0 => {
                until(&is_held);
                is_asked.store(true, Relaxed);
                let delay = lock.with(&local, |_| released.get().map(Instant::elapsed));
                is_done.store(true, Relaxed);
                return delay;
            }
            1 => lock.with(&local, |_| {
                is_held.store(true, Relaxed);
                until(&is_asked);
                sleep(HOLD);
                released.get_or_init(Instant::now);
            }),
            _ => {
                while !is_done.load(Relaxed) {
                    std::hint::spin_loop();
                }
            }
        }
        None
    };
    crew::run_on(2, 3, play).0[0].expect("the lock was released first")
}

fn median<L: Lock>() -> String {
    let mut delays: [Duration; 51] = std::array::from_fn(|_| delay::<L>());
    delays.sort();
    format!("{:.1?}", delays[delays.len() / 2])
}

pub fn rows() -> Rows {
    let medians = [median::<locks::Monitor>, median::<locks::Std>, median::<locks::ParkingLot>];
    let [jmm, std, parking_lot]: [String; 3] = medians.map(|median| median());
    vec![
        row!["On a core with a busy thread", "jmm", "std", "parking_lot"],
        row!["From the release to the enter", jmm, std, parking_lot],
    ]
}
