//! Compiled code and Rust code on the same headers, through revocations and stops.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use cranelift_codegen::ir::{Function, InstBuilder};
use jmm::runtime::World;
use jmm::volatile::WriteMode;
use jmm::{LockState, Volatile};

use crate::compiler::{Counter, Runner, address, compile_with};
use crate::has_bias;
use crate::rewrite::{add_alias_regions, preempt_before_first_store, remove_sequence_points};

const ROUNDS: usize = 1000;
const COUNTERS: usize = 4;
/// How often the Rust thread locks each counter in a round.
const VISITS: i64 = 2;
/// How often the compiled code does in one call.
const BURST: u64 = 64;
const BROKEN: &str = "the lock is broken";

#[derive(Default)]
struct Round {
    counters: [Counter; COUNTERS],
    is_over: Volatile<bool>,
}

/// In each round a new thread runs compiled code until the counters are biased to it, and goes on
/// while this one takes them from it in Rust and stops the world.
fn contend(rounds: usize, rewrite: fn(&mut Function)) {
    let world = World::new();
    let has_bias = has_bias();
    let burst = compile_with(&world, rewrite, |f| {
        let [first, times, _] = f.arguments;
        f.repeat(times, |f| {
            for index in 0..COUNTERS {
                let counter = f.b.ins().iadd_imm_u(first, (index * size_of::<Counter>()) as i64);
                f.bump(counter);
            }
            f.emit.poll(&mut f.b, f.thread);
        })
    });
    let (mut me, mut revoked) = (Runner::new(&world), 0);
    for _ in 0..rounds {
        let (round, (ready, is_ready)) = (Round::default(), mpsc::channel());
        let is_biased = |counter: &Counter| counter.header.state() == LockState::Biased;
        let run_compiled = || {
            let (mut runner, mut ready, mut bumps) = (Runner::new(&world), Some(ready), 0);
            while !round.is_over.load() {
                // SAFETY: it takes the counters and a count.
                let result = unsafe { runner.run(&burst, [address(&round.counters), BURST, 0]) };
                assert_eq!(result, 0, "{BROKEN}: an exit was refused");
                bumps += BURST as i64;
                if !has_bias || round.counters.iter().all(is_biased) {
                    ready.take().inspect(|ready| ready.send(()).unwrap());
                }
            }
            bumps
        };
        let bumps = thread::scope(|scope| {
            let compiled = scope.spawn(run_compiled);
            is_ready.recv().unwrap();
            // Waking from a sleep preempts the other thread at any instruction, if they share a core.
            thread::sleep(Duration::from_micros(20));
            for counter in round.counters.iter().cycle().take(COUNTERS * VISITS as usize) {
                let was_biased = is_biased(counter);
                me.mutator.enter(&mut me.cx, &counter.header);
                revoked += usize::from(was_biased && !is_biased(counter));
                let count = counter.count.load();
                // The other thread must stay out while this one holds the lock, stopped or not.
                me.mutator.stop_world(|| ());
                counter.count.store_with(count + 1, WriteMode::Plain);
                assert!(counter.header.exit(&me.cx).is_ok(), "{BROKEN}: an exit was refused");
            }
            round.is_over.store(true);
            compiled.join().unwrap()
        });
        for counter in &round.counters {
            assert_eq!(counter.count.load(), bumps + VISITS, "{BROKEN}: an update was lost");
        }
    }
    assert!(!has_bias || revoked >= rounds * COUNTERS, "only {revoked} biases were revoked");
}

#[test]
fn no_update_is_lost() {
    contend(ROUNDS, |_| ());
}

fn at_its_worst(function: &mut Function) {
    add_alias_regions(function);
    preempt_before_first_store(function);
}

#[test]
fn no_update_is_lost_with_alias_regions_and_preemption() {
    contend(ROUNDS / 10, at_its_worst);
}

#[test]
#[ignore = "it must fail, and the next test runs it"]
fn without_sequence_points() {
    // The other thread may be waiting for a lock that will never be free.
    std::panic::set_hook(Box::new(|failure| {
        eprintln!("{failure}");
        std::process::exit(1);
    }));
    contend(ROUNDS / 10, |function| {
        remove_sequence_points(function);
        at_its_worst(function);
    });
}

/// On AArch64 the store that clears the busy bit is atomic, which keeps the one that sets it alive.
#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "only x86-64's stores are all plain")]
fn the_lock_breaks_without_its_sequence_points() {
    if has_bias() {
        let output = crate::run_apart("contention::without_sequence_points");
        assert!(String::from_utf8_lossy(&output.stderr).contains(BROKEN), "{output:?}");
    }
}
