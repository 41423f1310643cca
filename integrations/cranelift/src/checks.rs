//! The poll and the class check: each a byte, a branch, and a slow path out of line.

use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use cranelift_frontend::FunctionBuilder;
use jmm::raw::jit::LAYOUT;
use jmm::volatile::ReadMode;

use crate::{Emitter, Place, Thread, cold_block, continue_in};

impl Emitter {
    /// [`Mutator::poll`](jmm::runtime::Mutator::poll): put it in each loop. A safepoint.
    ///
    /// It reads the thread's own byte, so a handshake with another thread costs it nothing. Cranelift may
    /// read that byte's address only once, so the mutator must not be replaced while the function runs.
    pub fn poll(&self, b: &mut FunctionBuilder, thread: Thread) {
        let (slow, done) = (cold_block(b), b.create_block());
        let constant = MemFlagsData::trusted().with_readonly().with_can_move();
        let byte = b.ins().load(I64, constant, thread.mutator, LAYOUT.poll_address_offset);
        // Opaque: it orders nothing, since the slow path takes the world's lock.
        let requested = self.read(b, Place::new(I8, byte, 0), ReadMode::Opaque);
        b.ins().brif(requested, slow, &[], done, &[]);
        continue_in(b, slow);
        self.call_at(b, self.poll, &[thread.mutator], None);
        b.ins().jump(done, &[]);
        continue_in(b, done);
    }

    /// Tests the [`ClassInit`](jmm::runtime::ClassInit) that `class` points to.
    ///
    /// `initialize` emits what runs if the class may not be initialised: a call of the runtime's
    /// own function, which calls [`Mutator::initialize`](jmm::runtime::Mutator::initialize). It may
    /// branch away to throw, and must leave the builder in an open block, from which the code goes on.
    pub fn class_check(
        &self,
        b: &mut FunctionBuilder,
        class: Value,
        initialize: impl FnOnce(&mut FunctionBuilder),
    ) {
        let (slow, done) = (cold_block(b), b.create_block());
        // Acquire: pairs with the release that sets the flag, after the initialiser has finished.
        let flag = Place::new(I8, class, LAYOUT.initialized_offset);
        let initialized = self.read(b, flag, ReadMode::Acquire);
        b.ins().brif(initialized, done, &[], slow, &[]);
        continue_in(b, slow);
        initialize(b);
        b.ins().jump(done, &[]);
        continue_in(b, done);
    }
}
