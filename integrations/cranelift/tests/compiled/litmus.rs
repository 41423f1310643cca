//! Store buffering and message passing, between two threads of compiled code.

use std::thread;

use cranelift_codegen::ir::condcodes::IntCC::UnsignedLessThan;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use jmm::Volatile;
use jmm::runtime::World;
use jmm::volatile::{ReadMode, WriteMode};
use jmm_cranelift::{Barrier, Place};

use crate::compiler::{Body, Compiled, Runner, address, compile_with};
use crate::rewrite::add_alias_regions;

/// Each thread runs this many steps, and waits for the other at no point.
const STEPS: u64 = 1 << 17;
/// A test ends after this many runs in which the threads overlapped.
const RUNS: usize = 10;
/// On a busy machine, it ends after this many runs if they overlapped in any.
const MOST_RUNS: usize = 30;

/// Two variables that count up, on cache lines of their own.
type Variables = [Volatile<u64>; 32];
const X: i32 = 0;
const Y: i32 = 128;

/// How a thread writes and reads, and what it puts between its two accesses.
#[derive(Clone, Copy, Debug)]
struct Style(WriteMode, ReadMode, Option<Barrier>);

impl Body<'_> {
    fn write(&mut self, offset: i32, value: Value, mode: WriteMode) {
        let place = Place::new(I64, self.arguments[0], offset);
        self.emit.store(&mut self.b, place, value, mode).unwrap();
    }

    fn read(&mut self, offset: i32, mode: ReadMode) -> Value {
        self.emit.load(&mut self.b, Place::new(I64, self.arguments[0], offset), mode).unwrap()
    }

    fn between(&mut self, barrier: Option<Barrier>) {
        barrier.into_iter().for_each(|barrier| self.emit.barrier(&mut self.b, barrier));
    }
}

/// Runs `step` with each number from 1 to [`STEPS`], and logs its result at that index.
fn steps(world: &World, step: impl FnOnce(&mut Body, Value) -> Value) -> Compiled {
    compile_with(world, add_alias_regions, |f| {
        let (number, zero) = (f.b.declare_var(I64), f.b.ins().iconst(I64, 0));
        f.b.def_var(number, zero);
        f.repeat(f.arguments[2], |f| {
            let last = f.b.use_var(number);
            let next = f.b.ins().iadd_imm_s(last, 1);
            f.b.def_var(number, next);
            let (result, offset) = (step(f, next), f.b.ins().imul_imm_s(next, 8));
            let entry = Place::new(I64, f.b.ins().iadd(f.arguments[1], offset), 0);
            f.emit.store(&mut f.b, entry, result, WriteMode::Plain).unwrap();
        })
    })
}

/// The two threads' logs, from a run that they start together.
fn race(world: &World, functions: &[Compiled; 2]) -> [Vec<u64>; 2] {
    let (variables, [arrived, ready]) = (Variables::default(), [0_usize; 2].map(Volatile::new));
    let cores = core_affinity::get_core_ids().unwrap();
    let run = |function| {
        let (mut runner, mut log) = (Runner::new(world), vec![u64::MAX; STEPS as usize + 1]);
        let log_address = log.as_mut_ptr().expose_provenance() as u64;
        core_affinity::set_for_current(cores[arrived.fetch_add(1) % cores.len()]);
        ready.fetch_add(1);
        while ready.load() < 2 {
            std::hint::spin_loop();
        }
        // SAFETY: it takes the variables, and a log with room for that many steps.
        unsafe { runner.run(function, [address(&variables), log_address, STEPS]) };
        log
    };
    thread::scope(|scope| {
        functions.each_ref().map(|it| scope.spawn(move || run(it))).map(|it| it.join().unwrap())
    })
}

/// Whether `is_weak` holds for any run. The threads overlapped if the second, by its log, saw the
/// first at a hundred different steps.
fn shows(world: &World, functions: &[Compiled; 2], is_weak: fn(&[Vec<u64>; 2]) -> bool) -> bool {
    let (mut runs, mut overlapping) = (0, 0);
    while overlapping == 0 || (overlapping < RUNS && runs < MOST_RUNS) {
        runs += 1;
        let logs = race(world, functions);
        if is_weak(&logs) {
            return true;
        }
        let changes = logs[1].windows(2).filter(|pair| pair[0] != pair[1]).count();
        overlapping += usize::from(changes >= 100 || !has_two_cores());
    }
    false
}

fn has_two_cores() -> bool {
    thread::available_parallelism().unwrap().get() > 1
}

/// Each thread writes its variable and reads the other's. The weak outcome is a step of each
/// whose read missed the other's write.
fn buffers_stores(Style(write, read, barrier): Style) -> bool {
    let world = World::new();
    let functions = [(X, Y), (Y, X)].map(|(mine, other)| {
        steps(&world, |f, number| {
            f.write(mine, number, write);
            f.between(barrier);
            f.read(other, read)
        })
    });
    shows(&world, &functions, |[first, second]| {
        (1..=STEPS).any(|step| {
            let missed = first[step as usize] as usize + 1;
            second.get(missed).is_some_and(|&seen| seen < step)
        })
    })
}

/// One thread writes the data and then the flag, and the other reads them in the opposite order.
/// The weak outcome is data that is older than the flag.
fn loses_a_message(Style(write, read, barrier): Style, reader_barrier: Option<Barrier>) -> bool {
    let world = World::new();
    let writer = steps(&world, |f, number| {
        f.write(X, number, WriteMode::Plain);
        f.between(barrier);
        f.write(Y, number, write);
        number
    });
    let reader = steps(&world, |f, _| {
        // Cranelift must not use this in place of the read below.
        f.read(X, ReadMode::Plain);
        let flag = f.read(Y, read);
        f.between(reader_barrier);
        let data = f.read(X, ReadMode::Plain);
        let (is_stale, stale) =
            (f.b.ins().icmp(UnsignedLessThan, data, flag), f.b.ins().iconst(I64, -1));
        f.b.ins().select(is_stale, stale, flag)
    });
    shows(&world, &[writer, reader], |[_, seen]| seen[1..].contains(&u64::MAX))
}

#[test]
fn store_buffering_is_forbidden_by_volatiles_and_by_full_barriers() {
    assert!(!buffers_stores(Style(WriteMode::Volatile, ReadMode::Volatile, None)));
    for barrier in [Barrier::StoreLoad, Barrier::Full] {
        assert!(!buffers_stores(Style(WriteMode::Plain, ReadMode::Plain, Some(barrier))));
    }
}

#[test]
fn message_passing_works_by_release_and_acquire_and_by_barriers() {
    assert!(!loses_a_message(Style(WriteMode::Volatile, ReadMode::Volatile, None), None));
    assert!(!loses_a_message(Style(WriteMode::Release, ReadMode::Acquire, None), None));
    for (writer, reader) in
        [(Barrier::StoreStore, Barrier::LoadLoad), (Barrier::Release, Barrier::Acquire)]
    {
        let style = Style(WriteMode::Plain, ReadMode::Plain, Some(writer));
        assert!(!loses_a_message(style, Some(reader)));
    }
}

/// So the tests above can see what they forbid.
#[test]
fn weaker_modes_show_both_weak_outcomes() {
    if has_two_cores() {
        assert!((0..10).any(|_| buffers_stores(Style(WriteMode::Opaque, ReadMode::Opaque, None))));
        assert!(loses_a_message(Style(WriteMode::Plain, ReadMode::Plain, None), None));
    }
}
