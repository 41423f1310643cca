//! Barriers and the freeze.
//!
//! Cranelift's one fence is a full one, and `mfence` on x86-64. Its `sequence_point` is no
//! instruction, and stops it from moving, merging or deleting accesses across that point.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind};
use cranelift_frontend::FunctionBuilder;

use crate::{Emitter, Target};

/// The barriers of [`jmm::barrier`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Barrier {
    /// Java's `loadLoadFence`.
    LoadLoad,
    /// Keeps earlier loads before later stores.
    LoadStore,
    /// Java's `storeStoreFence`.
    StoreStore,
    /// Keeps earlier stores before later loads.
    StoreLoad,
    /// Java's `acquireFence`.
    Acquire,
    /// Java's `releaseFence`.
    Release,
    /// Java's `fullFence`.
    Full,
}

impl Emitter {
    /// Orders the accesses before it with those after it, for Cranelift and for the processor.
    pub fn barrier(&self, b: &mut FunctionBuilder, barrier: Barrier) {
        b.ins().sequence_point();
        match (self.target, barrier) {
            (Target::Aarch64, _) => {
                b.ins().fence();
            }
            (Target::X86_64, Barrier::StoreLoad | Barrier::Full) => {
                // Any locked instruction is a full barrier, and far quicker than `mfence`.
                let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 4, 2);
                let slot = b.create_sized_stack_slot(slot);
                let (address, zero) = (b.ins().stack_addr(I64, slot, 0), b.ins().iconst(I32, 0));
                b.ins().atomic_rmw(I32, MemFlagsData::trusted(), AtomicRmwOp::Or, address, zero);
            }
            (Target::X86_64, _) => {}
        }
    }

    /// [`jmm::final_field::freeze`]: put it after every allocation has written the header, length and
    /// default values, and at the end of a constructor that sets a final field.
    ///
    /// A reader needs nothing, if it computes the field's address from the reference that it loaded.
    pub fn freeze(&self, b: &mut FunctionBuilder) {
        self.barrier(b, Barrier::Release);
    }
}
