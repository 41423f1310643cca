//! The time from asking for a handshake until it begins, beside that for a stop of one member.
//! The goal is a ratio of 1 or less, in both columns.

use std::hint::black_box;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use jmm::Volatile;
use jmm::runtime::{MemberHandle, Mutator, SafeRegion, World};
use jmm_benches::{crew, work};

use crate::{Rows, row};

const CROWD: usize = 1000;
const ROUNDS: usize = 10;
const SAMPLES: usize = 100;
const NAP: Duration = Duration::from_micros(200);

pub fn rows() -> Rows {
    let steps = *work::STEPS_IN_30_NS;
    let running = latencies("Running, with a poll every 30 ns", |mutator| {
        black_box(work::churn(black_box(1), steps));
        mutator.poll();
    });
    let sleeping = latencies("Asleep in a safe region", |mutator| {
        mutator.safe_region(|| std::thread::sleep(200 * NAP));
    });
    let crowd = format!("Handshake, {CROWD} members");
    vec![row!["Median latency", "Stop, 1 member", "Handshake, 1 member", crowd], running, sleeping]
}

/// The three measures take turns, so that they meet the same noise.
fn latencies(what: &str, step: impl Fn(&mut Mutator) + Sync) -> Vec<String> {
    let stop: Begin = |world, _| (world.stop(), Instant::now()).1;
    let handshake: Begin =
        |_, target| target.handshake(|()| Instant::now()).expect("it is attached");
    let mut times: [Vec<Duration>; 3] = Default::default();
    for _ in 0..ROUNDS {
        times[0].extend(measure(1, stop, &step));
        times[1].extend(measure(1, handshake, &step));
        times[2].extend(measure(CROWD, handshake, &step));
    }
    let [stop, alone, in_crowd] = times.map(|mut times| {
        times.sort();
        times[times.len() / 2]
    });
    let beside_stop = |time: Duration| format!("{time:.1?} ({:.2})", time.div_duration_f64(stop));
    row![what, format!("{stop:.1?}"), beside_stop(alone), beside_stop(in_crowd)]
}

/// Returns when its stop or handshake began.
type Begin = fn(&World, &MemberHandle) -> Instant;

/// The target takes `step` after `step`. The other members stay in safe regions.
fn measure(members: usize, begin: Begin, step: &(impl Fn(&mut Mutator) + Sync)) -> Vec<Duration> {
    let (world, done) = (World::new(), Volatile::new(false));
    let _others: Vec<SafeRegion> = (1..members).map(|_| world.attach()).collect();
    let attached = Barrier::new(2);
    let (mut times, _) = crew::run(2, |me| {
        if me > 0 {
            let mut mutator = world.attach().leave();
            attached.wait();
            while !done.load() {
                step(&mut mutator);
            }
            return Vec::new();
        }
        attached.wait();
        let target: MemberHandle = world.members().pop().expect("it has attached");
        let sample = |_| {
            std::thread::sleep(NAP);
            let asked = Instant::now();
            begin(&world, &target) - asked
        };
        let times = (0..SAMPLES).map(sample).collect();
        done.store(true);
        times
    });
    times.swap_remove(0)
}
