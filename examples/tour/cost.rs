//! What an uncontended lock costs here.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::Mutex;
use std::time::Instant;

use jmm::Monitor;

const LOCKS: u32 = 2_000_000;
const ROUNDS: u32 = 10;

/// The best of some rounds, in nanoseconds for one call.
fn cost(lock_and_add: impl Fn()) -> f64 {
    let round = |_| {
        let start = Instant::now();
        (0..LOCKS).for_each(|_| lock_and_add());
        start.elapsed().as_secs_f64() * 1e9 / f64::from(LOCKS)
    };
    (0..ROUNDS).map(round).fold(f64::MAX, f64::min)
}

pub fn compare_with_std() {
    let locks = (Monitor::new(Cell::new(0)), Mutex::new(0));
    let (monitor, mutex) = black_box(&locks);
    let ours = cost(|| monitor.lock().update(|count| count + 1));
    let theirs = cost(|| *mutex.lock().expect("no poison") += 1);
    assert_eq!(monitor.lock().get(), LOCKS * ROUNDS);
    println!("  jmm::Monitor      {ours:5.1} ns ({:?})", monitor.state());
    println!("  std::sync::Mutex  {theirs:5.1} ns");
    println!("  ratio             {:5.2}", ours / theirs);
}
