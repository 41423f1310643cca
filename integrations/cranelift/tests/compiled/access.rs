//! Each access mode does what jmm's own does, with the instructions that `docs/jit.md` allows.

use std::thread;

use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64, I128};
use cranelift_codegen::ir::{Function, InstBuilder, MemFlagsData, Opcode, Type, Value};
use jmm::Volatile;
use jmm::runtime::World;
use jmm::volatile::{AccessError, AccessMode, Returned};
use jmm_cranelift::{Barrier, Error, Place};

use crate::compiler::{Body, Compiled, Runner, address, compile, compile_with};
use crate::rewrite::{add_alias_regions, count, remove_sequence_points};

const OFFSET: i32 = 8;

/// Accesses the variable after the first argument. The other two and the result are bits.
fn access(f: &mut Body, ty: Type, mode: AccessMode) -> Result<Value, Error> {
    let [base, x, y] = f.arguments;
    let operands = [x, y].map(|bits| {
        let bits = if ty.bits() < 64 { f.b.ins().ireduce(ty.as_int(), bits) } else { bits };
        if ty.is_float() { f.b.ins().bitcast(ty, MemFlagsData::new(), bits) } else { bits }
    });
    let place = Place::new(ty, base, OFFSET);
    let Some(mut result) = f.emit.access(&mut f.b, place, mode, &operands[..mode.operands()])?
    else {
        return Ok(f.b.ins().iconst(I64, 0));
    };
    let ty = f.b.func.dfg.value_type(result);
    if ty.is_float() {
        result = f.b.ins().bitcast(ty.as_int(), MemFlagsData::new(), result);
    }
    Ok(if ty.bits() < 64 { f.b.ins().uextend(I64, result) } else { result })
}

macro_rules! agrees_with_jmm {
    ($($name:ident: $rust:ty, $ty:expr, $values:expr;)*) => {$(
        #[test]
        fn $name() {
            let (world, values) = (World::new(), $values);
            let bits = |value: $rust| {
                value.to_le_bytes().iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
            };
            let mut runner = Runner::new(&world);
            for mode in AccessMode::ALL {
                let mut refusal = None;
                let function = compile(&world, |f| {
                    access(f, $ty, mode).unwrap_or_else(|error| {
                        refusal = Some(error);
                        f.arguments[0]
                    })
                });
                for (start, x) in values.iter().flat_map(|&start| values.map(|x| (start, x))) {
                    // The neighbours show an access that is too wide.
                    let [ours, theirs] = [(); 2].map(|()| [start; 3].map(Volatile::<$rust>::new));
                    let expected = match theirs[1].access(mode, &[x, values[0]][..mode.operands()]) {
                        Ok(Returned::Void) => 0,
                        Ok(Returned::Value(value)) => bits(value),
                        Ok(Returned::Success(success)) => success.into(),
                        Err(error) => {
                            assert_eq!(refusal, Some(Error::Access(error)));
                            continue;
                        }
                    };
                    // A weak update in Rust may fail spuriously, and a compiled one may not.
                    if mode.method_name().starts_with("weak") && expected == 0 && bits(x) == bits(start) {
                        continue;
                    }
                    let arguments = [address(&ours[1]) - OFFSET as u64, bits(x), bits(values[0])];
                    // SAFETY: see `access`.
                    let result = unsafe { runner.run(&function, arguments) };
                    let [ours, theirs] = [ours, theirs].map(|all| all.map(|it| bits(it.load())));
                    assert_eq!((result, ours), (expected, theirs), "{mode:?} of {x} on {start}");
                }
            }
        }
    )*};
}

agrees_with_jmm! {
    bytes: i8, I8, [5, -1, i8::MAX];
    shorts: i16, I16, [5, -1, i16::MAX];
    ints: i32, I32, [5, -1, i32::MAX];
    longs: i64, I64, [5, -1, i64::MAX];
    floats: f32, F32, [1.5, 0.0, -0.0, f32::NAN];
    doubles: f64, F64, [1.5, 0.0, -0.0, f64::NAN];
}

#[test]
fn adds_to_a_float_are_atomic() {
    const ADDS: u64 = 1_000_000;
    let (world, sum) = (World::new(), Volatile::new(0.0_f64));
    let adds = compile(&world, |f| {
        f.repeat(f.arguments[2], |f| _ = access(f, F64, AccessMode::GetAndAdd).unwrap())
    });
    let arguments = [address(&sum) - OFFSET as u64, 1.0_f64.to_bits(), ADDS];
    thread::scope(|scope| {
        // SAFETY: see `access`.
        scope.spawn(|| unsafe { Runner::new(&world).run(&adds, arguments) });
        (0..ADDS).for_each(|_| _ = sum.fetch_add(1.0));
    });
    assert_eq!(sum.load(), 2.0 * ADDS as f64);
}

#[test]
fn misuse_is_refused_and_emits_nothing() {
    compile(&World::new(), |f| {
        let [base, x, _] = f.arguments;
        let mut refusal = |ty, mode, operands: &[Value]| {
            f.emit.access(&mut f.b, Place::new(ty, base, 0), mode, operands).unwrap_err()
        };
        assert_eq!(refusal(I128, AccessMode::Get, &[]), Error::Type(I128));
        assert_eq!(refusal(I32, AccessMode::Set, &[x]), Error::Operand(I64));
        let wrong = Error::Access(AccessError::WrongOperands(AccessMode::CompareAndSet));
        assert_eq!(refusal(I64, AccessMode::CompareAndSet, &[x]), wrong);
        assert_eq!(f.b.func.dfg.num_insts(), 0);
        x
    });
}

/// How many accesses are left of three in a row that have the same operand.
fn left_of_three(mode: AccessMode, rewrite: fn(&mut Function)) -> usize {
    let function = compile_with(&World::new(), rewrite, |f| {
        let results = [(); 3].map(|()| access(f, I64, mode).unwrap());
        results.into_iter().reduce(|x, y| f.b.ins().iadd(x, y)).unwrap()
    });
    use Opcode::{AtomicLoad, AtomicRmw, AtomicStore, Load, Store};
    count(&function.optimized, &[Load, Store, AtomicLoad, AtomicStore, AtomicRmw])
}

#[test]
fn only_plain_accesses_are_merged() {
    use AccessMode::*;
    for mode in [GetOpaque, GetAcquire, GetVolatile, SetOpaque, SetRelease, SetVolatile] {
        assert_eq!(left_of_three(mode, add_alias_regions), 3, "{mode:?}");
    }
    for (plain, opaque) in [(Get, GetOpaque), (Set, SetOpaque)] {
        assert_eq!(left_of_three(plain, |_| ()), 1);
        assert_eq!(left_of_three(opaque, remove_sequence_points), 1);
    }
}

/// The function's instructions that order memory.
fn ordering(function: &Compiled) -> String {
    let prefixes = ["lock", "xchg", "mfence", "ldar", "stlr", "swpal", "dmb"];
    // Cranelift's name for the loop that stands in for that instruction where there is no LSE.
    let assembly = function.assembly.replace("atomic_rmw_loop_xchg", "swpal");
    let words = assembly.split_whitespace();
    let found = words.filter_map(|word| prefixes.into_iter().find(|&it| word.starts_with(it)));
    found.collect::<Vec<_>>().join(" ")
}

/// An emulator on x86 shows none of Arm's reorderings, so there this test stands for the litmus tests.
#[test]
fn each_mode_and_barrier_has_its_instruction() {
    use AccessMode::*;
    let world = World::new();
    let check = |name: &dyn std::fmt::Debug, x86, arm, body: &dyn Fn(&mut Body)| {
        let function = compile(&world, |f| {
            body(f);
            f.arguments[0]
        });
        let expected = if cfg!(target_arch = "x86_64") { x86 } else { arm };
        assert_eq!(ordering(&function), expected, "{name:?}:\n{}", function.assembly);
    };
    for (mode, x86, arm) in [
        (GetOpaque, "", ""),
        (GetAcquire, "", "ldar"),
        (GetVolatile, "", "ldar"),
        (SetOpaque, "", ""),
        (SetRelease, "", "stlr"),
        (SetVolatile, "xchg", "swpal"),
    ] {
        check(&mode, x86, arm, &|f| _ = access(f, I64, mode).unwrap());
    }
    use Barrier::*;
    for barrier in [LoadLoad, LoadStore, StoreStore, StoreLoad, Acquire, Release, Full] {
        let x86 = if matches!(barrier, StoreLoad | Full) { "lock" } else { "" };
        check(&barrier, x86, "dmb", &|f| f.emit.barrier(&mut f.b, barrier));
    }
    check(&"freeze", "", "dmb", &|f| f.emit.freeze(&mut f.b));
    check(&"poll", "", "", &|f| f.emit.poll(&mut f.b, f.thread));
    check(&"class", "", "ldar", &|f| f.emit.class_check(&mut f.b, f.arguments[0], |_| ()));
    check(&"enter", "", "ldar stlr", &|f| f.emit.monitor_enter(&mut f.b, f.arguments[0], f.thread));
    check(&"exit", "", "ldar stlr stlr", &|f| f.exit(f.arguments[0]));
}
