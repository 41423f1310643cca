//! Changes to a function's IR, which test what its sequence points are for.

use std::cell::Cell;
use std::time::Duration;

use cranelift_codegen::Context;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    AliasRegionData, Function, Inst, InstBuilder, InstructionData, Opcode, Signature,
};
use cranelift_module::Module;

use crate::compiler::new_module;

pub fn instructions(function: &Function) -> Vec<Inst> {
    function.layout.blocks().flat_map(|block| function.layout.block_insts(block)).collect()
}

/// Gives the loads and stores of each field an alias region, as an analysis by type might. That is
/// the hardest case, since Cranelift takes a store with no region to be a barrier.
///
/// A field is known by its offset, and by whether it is in the thread's record, whose address is the only
/// one that the code loads.
pub fn add_alias_regions(function: &mut Function) {
    for inst in instructions(function) {
        let dfg = &mut function.stencil.dfg;
        let (InstructionData::Load { arg: base, offset, .. }
        | InstructionData::Store { args: [_, base], offset, .. }) = dfg.insts[inst]
        else {
            continue;
        };
        let source = dfg.value_def(base).inst();
        let is_in_record = source.is_some_and(|it| dfg.insts[it].opcode() == Opcode::Load);
        let user_id = 2 * i32::from(offset).cast_unsigned() + u32::from(is_in_record);
        let region = AliasRegionData { user_id, description: user_id.to_string().into() };
        let region = dfg.alias_regions.insert(region);
        if let InstructionData::Load { flags, .. } | InstructionData::Store { flags, .. } =
            &mut dfg.insts[inst]
        {
            let tagged = dfg.mem_flags[*flags].with_alias_region(Some(region));
            *flags = dfg.mem_flags.insert(tagged).unwrap();
        }
    }
}

pub fn remove_sequence_points(function: &mut Function) {
    for inst in instructions(function) {
        if function.dfg.insts[inst].opcode() == Opcode::SequencePoint {
            function.layout.remove_inst(inst);
        }
    }
}

/// Has the thread spend most of its time as if preempted just before the function's first store to
/// its first argument. The function is optimised first, since the call would hide what that does.
pub fn preempt_before_first_store(function: &mut Function) {
    extern "C" fn sleep_now_and_then() {
        thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });
        if CALLS.replace(CALLS.get() + 1).is_multiple_of(32) {
            std::thread::sleep(Duration::from_micros(100));
        }
    }
    let (module, mut code) = (new_module(), Context::for_function(function.clone()));
    code.optimize(module.isa(), &mut Default::default()).unwrap();
    *function = code.func;
    let target = function.dfg.block_params(function.layout.entry_block().unwrap())[2];
    let store = instructions(function).into_iter().find(|&inst| {
        matches!(function.dfg.insts[inst], InstructionData::Store { args: [_, base], offset, .. }
            if base == target && i32::from(offset) == 0)
    });
    let signature = function.import_signature(Signature::new(module.isa().default_call_conv()));
    let mut cursor = FuncCursor::new(function).at_inst(store.unwrap());
    let callee = cursor.ins().iconst(I64, sleep_now_and_then as *const () as i64);
    cursor.ins().call_indirect(signature, callee, &[]);
}

/// How many of the function's instructions have one of these opcodes.
pub fn count(function: &Function, opcodes: &[Opcode]) -> usize {
    let all = instructions(function).into_iter();
    all.filter(|&inst| opcodes.contains(&function.dfg.insts[inst].opcode())).count()
}
