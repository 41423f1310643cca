//! Seeded random programs, each run without a bound and compared with an oracle.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use jmm::volatile::{ReadMode, UpdateMode, WriteMode};

use super::program::{Fence, Op, Outcome, Program};
use super::rc11::{self, Scope};

#[derive(Clone, Copy, PartialEq)]
enum Mix {
    Volatile,
    AllModes,
    WithFences,
}

/// A program with as many accesses in each thread as `shape` says. Few variables and few values
/// make accesses meet, and values repeat.
fn generate(seed: u64, shape: &[usize], mix: Mix) -> Program {
    let rng = &mut Rng::with_seed(seed);
    let mut thread = |&accesses: &usize| {
        let mut ops = Vec::new();
        for index in 0..accesses {
            if mix == Mix::WithFences && index > 0 && rng.u8(..3) > 0 {
                let fences = [Fence::Acquire, Fence::Release, Fence::Full, Fence::Full];
                ops.push(Op::Fence(rng.choice(fences).unwrap()));
            }
            ops.push(access(rng, mix));
        }
        ops
    };
    Program(shape.iter().map(&mut thread).collect())
}

fn access(rng: &mut Rng, mix: Mix) -> Op {
    let (at, value) = (rng.usize(..2), rng.choice([0, 1, 1, 2, 2, 3]).unwrap());
    let strength = if mix == Mix::Volatile { 2 } else { rng.usize(..3) };
    let read = [ReadMode::Opaque, ReadMode::Acquire, ReadMode::Volatile][strength];
    let write = [WriteMode::Opaque, WriteMode::Release, WriteMode::Volatile][strength];
    let update = [UpdateMode::Acquire, UpdateMode::Release, UpdateMode::Volatile][strength];
    match rng.u8(..12) {
        0..5 => Op::Load(at, read),
        5..9 => Op::Store(at, value, write),
        9 => Op::Swap(at, value, update),
        10 => Op::Add(at, 1, update),
        _ => Op::Exchange(at, rng.u8(..2), value, update),
    }
}

/// Checks that the checker finds each outcome that `bounds` gives first, and only those it gives second.
fn check(
    mix: Mix,
    batches: &[(&[usize], Range<u64>)],
    bounds: impl Fn(&Program) -> (BTreeSet<Outcome>, BTreeSet<Outcome>),
) {
    let mut faults = Vec::new();
    for (shape, seeds) in batches {
        for seed in seeds.clone() {
            let program = generate(seed, shape, mix);
            let ((least, most), found) = (bounds(&program), program.checked());
            let (missed, invented) = (&least - &found, &found - &most);
            if !missed.is_empty() || !invented.is_empty() {
                faults
                    .push(format!("{seed}: {program:?}\nmissed {missed:?}\ninvented {invented:?}"));
            }
        }
    }
    let first = faults[..faults.len().min(5)].join("\n");
    assert!(faults.is_empty(), "{} programs went wrong:\n{first}", faults.len());
}

fn exactly_the_interleavings(program: &Program) -> (BTreeSet<Outcome>, BTreeSet<Outcome>) {
    let outcomes = program.interleaved();
    (outcomes.clone(), outcomes)
}

/// The search must find all that Rust allows, and loom at least what x86 shows.
fn weak_outcomes(program: &Program) -> (BTreeSet<Outcome>, BTreeSet<Outcome>) {
    let (x86, allowed) = (program.on_x86(), rc11::allowed(program, Scope::All));
    assert!(allowed.is_superset(&x86), "an oracle is wrong on {program:?}");
    (if cfg!(loom) { x86 } else { allowed.clone() }, allowed)
}

/// With no fence, loom also finds whatever needs no more than a load of an older write.
fn weak_outcomes_with_no_fence(program: &Program) -> (BTreeSet<Outcome>, BTreeSet<Outcome>) {
    let (least, most) = weak_outcomes(program);
    (&least | &rc11::allowed(program, Scope::InOrder), most)
}

const QUICK: &[(&[usize], Range<u64>)] =
    &[(&[2, 2], 0..200), (&[3, 3], 0..100), (&[2, 2, 1], 0..40)];
const LONG: &[(&[usize], Range<u64>)] = &[
    (&[2, 2], 200..3000),
    (&[3, 3], 100..1500),
    (&[4, 3], 0..200),
    (&[2, 2, 1], 40..500),
    (&[2, 2, 2], 0..200),
    (&[1, 1, 2, 1], 0..20),
];

#[test]
fn volatile_programs_give_exactly_the_interleavings() {
    check(Mix::Volatile, QUICK, exactly_the_interleavings);
}

#[test]
#[cfg_attr(loom, ignore = "long")]
fn many_volatile_programs_give_exactly_the_interleavings() {
    check(Mix::Volatile, LONG, exactly_the_interleavings);
}

#[test]
fn mixed_modes_give_the_weak_outcomes_and_no_others() {
    check(Mix::AllModes, QUICK, weak_outcomes_with_no_fence);
}

#[test]
#[ignore = "long"]
fn many_mixed_modes_give_the_weak_outcomes_and_no_others() {
    check(Mix::AllModes, LONG, weak_outcomes_with_no_fence);
}

#[test]
fn fenced_programs_give_the_weak_outcomes_and_no_others() {
    check(Mix::WithFences, QUICK, weak_outcomes);
}

#[test]
#[ignore = "long"]
fn many_fenced_programs_give_the_weak_outcomes_and_no_others() {
    check(Mix::WithFences, LONG, weak_outcomes);
}
