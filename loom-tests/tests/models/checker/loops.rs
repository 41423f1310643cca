//! A yield orders nothing. So seeded programs whose loops count their rounds must give the same
//! outcomes with yields, at which the search merges rounds, as without.

use std::cell::Cell;
use std::collections::BTreeSet;

use fastrand::Rng;
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Monitor, Volatile, thread};
use loom_tests::tally;

/// Each has a variable or a lock, and a value.
#[derive(Clone, Copy, Debug)]
enum Op {
    /// Leaves the loop if it reads the value.
    Await(usize, u8, ReadMode),
    Store(usize, u8, WriteMode),
    Swap(usize, u8),
    AwaitUnderLock(u8),
    StoreUnderLock(u8),
}

/// A thread runs `round` at most `rounds` times, and then `last`.
#[derive(Clone, Debug)]
struct Part {
    rounds: usize,
    round: Vec<Op>,
    last: Op,
}

fn op(rng: &mut Rng, reads_in_ten: u8) -> Op {
    let (at, value, strength) = (rng.usize(..2), rng.u8(1..3), rng.usize(..3));
    let read = [ReadMode::Opaque, ReadMode::Acquire, ReadMode::Volatile][strength];
    let write = [WriteMode::Opaque, WriteMode::Release, WriteMode::Volatile][strength];
    match (rng.u8(..10) < reads_in_ten, rng.u8(..5)) {
        (true, 0) => Op::AwaitUnderLock(value),
        (true, _) => Op::Await(at, value, read),
        (false, 0) => Op::StoreUnderLock(value),
        (false, 1) => Op::Swap(at, value),
        (false, _) => Op::Store(at, value, write),
    }
}

fn generate(seed: u64) -> [Part; 2] {
    let rng = &mut Rng::with_seed(seed);
    [(rng.usize(2..7), 8), (1, 2)].map(|(rounds, reads)| {
        let round = (0..rng.usize(1..3)).map(|_| op(rng, reads)).collect();
        Part { rounds, round, last: op(rng, reads / 2 + 2) }
    })
}

/// For each thread, whether it left its loop early, and whether its last operation found its value.
fn outcomes(parts: [Part; 2], pause: fn()) -> BTreeSet<[(bool, bool); 2]> {
    let body = move || {
        let (cells, lock) = ([Volatile::new(0), Volatile::new(0)], Monitor::new(Cell::new(0)));
        let run = |op: &Op| match *op {
            Op::Await(at, value, mode) => cells[at].load_with(mode) == value,
            Op::Store(at, value, mode) => (cells[at].store_with(value, mode), false).1,
            Op::Swap(at, value) => cells[at].swap(value) == 3 - value,
            Op::AwaitUnderLock(value) => lock.lock().get() == value,
            Op::StoreUnderLock(value) => (lock.lock().set(value), false).1,
        };
        let play = |part: &Part| {
            let round = |_| part.round.iter().any(run) || (pause(), false).1;
            ((0..part.rounds).any(round), run(&part.last))
        };
        thread::scope(|scope| {
            let other = scope.spawn(|| play(&parts[1]));
            [play(&parts[0]), other.join().unwrap()]
        })
    };
    tally(false, body).0
}

#[test]
fn a_yield_changes_no_outcome_of_a_loop_that_counts() {
    for seed in 0..600 {
        let parts = generate(seed);
        let [with, without] = [thread::yield_now, || ()].map(|it| outcomes(parts.clone(), it));
        assert_eq!(with, without, "{seed}: {parts:?}");
    }
}
