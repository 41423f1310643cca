//! Cranelift's optimiser deletes no access but a plain one, whatever comes before or after it.
//!
//! Every offset here is zero. Cranelift's atomic instructions have no offset, so only then does it
//! see that they use the same address as an ordinary load or store.

use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{Function, Inst, InstBuilder, MemFlagsData, Type, Value};
use jmm::raw::jit::LAYOUT;
use jmm::runtime::World;
use jmm::volatile::AccessMode::{self, *};
use jmm::volatile::ReadMode;
use jmm_cranelift::Place;

use crate::compiler::{Body, compile, compile_with};
use crate::rewrite::{add_alias_regions, instructions};

/// The accesses to memory that `emit` adds.
fn accesses_of(f: &mut Body, emit: impl FnOnce(&mut Body)) -> Vec<Inst> {
    let before = instructions(f.b.func);
    emit(f);
    let is_access = |inst: &Inst| {
        let opcode = f.b.func.dfg.insts[*inst].opcode();
        !before.contains(inst) && (opcode.can_load() || opcode.can_store())
    };
    instructions(f.b.func).into_iter().filter(is_access).collect()
}

fn has_all(function: &Function, accesses: &[Inst]) -> bool {
    accesses.iter().all(|&inst| function.layout.inst_block(inst).is_some())
}

fn plain_read(f: &mut Body, ty: Type, address: Value) -> Value {
    f.emit.load(&mut f.b, Place::new(ty, address, 0), ReadMode::Plain).unwrap()
}

#[test]
fn each_pair_of_modes_keeps_all_but_its_plain_accesses() {
    let reads = [Get, GetOpaque, GetAcquire, GetVolatile];
    let writes = [Set, SetOpaque, SetRelease, SetVolatile, GetAndSet, CompareAndExchange];
    let modes: Vec<AccessMode> = reads.into_iter().chain(writes).collect();
    let (world, mut lost) = (World::new(), Vec::new());
    for pair in modes.iter().flat_map(|&first| modes.iter().map(move |&second| [first, second])) {
        for rewrite in [|_: &mut Function| (), add_alias_regions] {
            let mut needed = Vec::new();
            let function = compile_with(&world, rewrite, |f| {
                // A write stores what is there already, which makes it look needless.
                let [base, mut value, mut sum] = f.arguments;
                for mode in pair {
                    let accesses = accesses_of(f, |f| {
                        let (place, operands) = (Place::new(I64, base, 0), [value; 2]);
                        let operands = &operands[..mode.operands()];
                        value = f
                            .emit
                            .access(&mut f.b, place, mode, operands)
                            .unwrap()
                            .unwrap_or(value);
                    });
                    assert_eq!(accesses.len(), 1);
                    needed.extend(accesses.into_iter().filter(|_| !matches!(mode, Get | Set)));
                    sum = f.b.ins().iadd(sum, value);
                }
                sum
            });
            if !has_all(&function.optimized, &needed) {
                lost.push(pair);
            }
        }
    }
    assert!(lost.is_empty(), "{lost:?}");
}

#[test]
fn data_is_read_again_after_a_flag_is_acquired() {
    for mode in [ReadMode::Acquire, ReadMode::Volatile] {
        let mut again = Vec::new();
        let function = compile(&World::new(), |f| {
            let [data, flag, _] = f.arguments;
            let mut values = vec![plain_read(f, I64, data), plain_read(f, I64, flag)];
            values.push(f.emit.load(&mut f.b, Place::new(I64, flag, 0), mode).unwrap());
            again = accesses_of(f, |f| values.push(plain_read(f, I64, data)));
            values.into_iter().reduce(|x, y| f.b.ins().iadd(x, y)).unwrap()
        });
        assert!(has_all(&function.optimized, &again), "{mode:?}");
    }
}

#[test]
fn no_plain_read_stands_in_for_that_of_a_check_or_a_lock() {
    let world = World::new();
    let survives = |ty, address: &dyn Fn(&mut Body) -> Value, emit: &dyn Fn(&mut Body)| {
        let mut accesses = Vec::new();
        let function = compile(&world, |f| {
            let address = address(f);
            plain_read(f, ty, address);
            accesses = accesses_of(f, emit);
            // The address of the poll's byte may be shared.
            accesses.retain(|&inst| ty != I8 || f.b.func.dfg.ctrl_typevar(inst) == I8);
            f.arguments[0]
        });
        has_all(&function.optimized, &accesses)
    };
    let byte = |f: &mut Body| {
        let constant = MemFlagsData::trusted().with_readonly().with_can_move();
        f.b.ins().load(I64, constant, f.thread.mutator, LAYOUT.poll_address_offset)
    };
    let flag =
        |f: &mut Body| f.b.ins().iadd_imm_s(f.arguments[0], i64::from(LAYOUT.initialized_offset));
    let header = |f: &mut Body| f.arguments[0];
    let kept = [
        survives(I8, &byte, &|f| f.emit.poll(&mut f.b, f.thread)),
        survives(I8, &flag, &|f| f.emit.class_check(&mut f.b, f.arguments[0], |_| ())),
        survives(I64, &header, &|f| f.emit.monitor_enter(&mut f.b, f.arguments[0], f.thread)),
        survives(I64, &header, &|f| f.exit(f.arguments[0])),
    ];
    assert_eq!(kept, [true; 4], "poll, class check, enter, exit");
}
