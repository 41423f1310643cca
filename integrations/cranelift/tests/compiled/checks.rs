//! The poll and the class check.

use std::thread;

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::{I8, I64};
use jmm::Volatile;
use jmm::raw::Context;
use jmm::runtime::{ClassInit, ErroneousClass, Mutator, World};
use jmm::volatile::ReadMode;
use jmm_cranelift::Place;

use crate::compiler::{Counter, Runner, address, compile, compile_with};
use crate::rewrite::{add_alias_regions, instructions};

#[test]
fn a_loop_that_only_polls_stands_still_in_a_handshake_and_a_stop() {
    let world = World::new();
    let spin = compile_with(&world, add_alias_regions, |f| {
        let ([counter, done, _], top, end) = (f.arguments, f.b.create_block(), f.b.create_block());
        f.emit.poll(&mut f.b, f.thread);
        f.b.ins().jump(top, &[]);
        f.b.switch_to_block(top);
        f.increment(counter);
        f.emit.poll(&mut f.b, f.thread);
        // Plain: only a stop writes it.
        let done = f.emit.load(&mut f.b, Place::new(I8, done, 0), ReadMode::Plain).unwrap();
        f.b.ins().brif(done, end, &[], top, &[]);
        f.b.switch_to_block(end);
        f.b.ins().iconst(I64, 0)
    });
    let (counter, done) = (Counter::default(), Volatile::new(false));
    let in_last_stop = thread::scope(|scope| {
        // SAFETY: it takes a counter and a flag.
        scope.spawn(|| unsafe {
            Runner::new(&world).run(&spin, [address(&counter), address(&done), 0])
        });
        while counter.count.load() == 0 {
            thread::yield_now();
        }
        let stands_still = |(): &mut ()| {
            let count = counter.count.load();
            (0..100).for_each(|_| thread::yield_now());
            counter.count.load() == count
        };
        assert_eq!(world.members()[0].handshake(stands_still), Some(true));
        let _stopped = world.stop();
        done.store(true);
        counter.count.load()
    });
    assert_eq!(counter.count.load(), in_last_stop);
}

#[test]
fn a_poll_in_a_loop_is_one_load() {
    let spin =
        compile(&World::new(), |f| f.repeat(f.arguments[0], |f| f.emit.poll(&mut f.b, f.thread)));
    let function = &spin.optimized;
    let is_in_loop = |inst| function.layout.inst_block(inst) != function.layout.entry_block();
    let is_load = |inst| function.dfg.insts[inst].opcode().can_load();
    let loads = instructions(function).into_iter().filter(|&it| is_load(it) && is_in_loop(it));
    assert_eq!(loads.count(), 1, "{function}");
}

#[test]
fn a_class_is_initialised_once_and_then_checked_inline() {
    #[derive(Default)]
    #[repr(C)]
    struct Class {
        init: ClassInit,
        slow_calls: Volatile<u32>,
        runs: Volatile<u32>,
    }
    extern "C" fn initialize(class: &Class, cx: &mut Context, mutator: &mut Mutator) {
        class.slow_calls.fetch_add(1);
        let run = |_: &mut _, _: &mut _| {
            class.runs.fetch_add(1);
            Ok::<(), ErroneousClass>(())
        };
        mutator.initialize(cx, &class.init, run).unwrap();
    }
    let world = World::new();
    let uses = compile(&world, |f| {
        let [class, times, _] = f.arguments;
        f.repeat(times, |f| {
            let arguments = [class, f.thread.cx, f.thread.mutator];
            f.emit
                .class_check(&mut f.b, class, |b| f.emit.call_void(b, initialize as _, &arguments));
        })
    });
    let class = Class::default();
    // SAFETY: it takes a class and a count.
    unsafe { Runner::new(&world).run(&uses, [address(&class), 100, 0]) };
    // The first call after the initialiser's sets the flag.
    assert_eq!((class.runs.load(), class.slow_calls.load()), (1, 2));
}
