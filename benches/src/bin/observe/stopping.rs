//! The time from asking for a stop until the world has stopped.

use std::hint::black_box;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use jmm::Volatile;
use jmm::runtime::{Mutator, World};
use jmm_benches::{crew, work};

use crate::{Rows, row};

const THREADS: usize = 8;
const STOPS: usize = 200;
const NAP: Duration = Duration::from_millis(2);

pub fn rows() -> Rows {
    let steps = *work::STEPS_IN_30_NS;
    let running = stops("Running, with a poll every 30 ns", |mutator| {
        black_box(work::churn(black_box(1), steps));
        mutator.poll();
    });
    let sleeping = stops("Asleep in safe regions", |mutator| {
        mutator.safe_region(|| std::thread::sleep(20 * NAP));
    });
    vec![
        row![format!("Stopping {THREADS} threads"), "Median", "99th percentile"],
        running,
        sleeping,
    ]
}

fn stops(what: &str, step: impl Fn(&mut Mutator) + Sync) -> Vec<String> {
    let (world, done, attached) = (World::new(), Volatile::new(false), Barrier::new(THREADS + 1));
    let (mut times, _) = crew::run(THREADS + 1, |me| {
        let mut region = world.attach();
        attached.wait();
        if me > 0 {
            let mut mutator = region.leave();
            while !done.load() {
                step(&mut mutator);
            }
            return Vec::new();
        }
        let stop = |_| {
            std::thread::sleep(NAP);
            let asked = Instant::now();
            let _stopped = region.stop_world();
            asked.elapsed()
        };
        let times = (0..STOPS).map(stop).collect();
        done.store(true);
        times
    });
    let times = &mut times[0];
    times.sort();
    row![what, format!("{:.1?}", times[STOPS / 2]), format!("{:.1?}", times[STOPS * 99 / 100])]
}
