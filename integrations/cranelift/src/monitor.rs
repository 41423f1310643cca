//! Monitors and the identity hash. `pass` follows the steps in `docs/jit.md`.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use cranelift_frontend::FunctionBuilder;
use jmm::raw::jit::{self, LAYOUT, PassLayout, Status};
use jmm::raw::layout::{HASH_MAX, HASH_SHIFT};
use jmm::volatile::{ReadMode, WriteMode};

use crate::{Emitter, Place, Thread, cold_block, continue_in};

const _: () = assert!(u64::MAX >> HASH_SHIFT == HASH_MAX && Status::Done as u32 == 0);

/// In each of these, `header` points to a [`Header`](jmm::raw::Header), and is not null. After a
/// safepoint its object may have moved, so load the reference again.
impl Emitter {
    /// `monitorenter`. A lock that is biased to the thread is entered inline. A safepoint.
    pub fn monitor_enter(&self, b: &mut FunctionBuilder, header: Value, thread: Thread) {
        // Opaque: whoever comes next is this thread, or is ordered by a visit to its gate.
        let done = self.pass(b, header, thread, LAYOUT.enter, WriteMode::Opaque);
        self.call_at(b, self.enter, &[header, thread.cx, thread.mutator], None);
        b.ins().jump(done, &[]);
        continue_in(b, done);
    }

    /// `monitorexit`. A biased or thin lock is exited inline. If the thread does not hold the lock,
    /// nothing changes and the code goes to `not_owner`, a block with no parameters.
    pub fn monitor_exit(
        &self,
        b: &mut FunctionBuilder,
        header: Value,
        thread: Thread,
        not_owner: Block,
    ) {
        // Release: pairs with the acquire in the next enter.
        let done = self.pass(b, header, thread, LAYOUT.exit, WriteMode::Release);
        let status = self.call(b, jit::exit as _, &[header, thread.cx], I32);
        b.ins().brif(status, not_owner, &[], done, &[]);
        continue_in(b, done);
    }

    /// `Object.wait`, for `nanoseconds`, an `I64` that may be [`jit::FOREVER`]. The result is a
    /// [`Status`], as an `I32`. A safepoint.
    pub fn wait(
        &self,
        b: &mut FunctionBuilder,
        header: Value,
        thread: Thread,
        nanoseconds: Value,
    ) -> Value {
        let arguments = [header, thread.cx, thread.mutator, nanoseconds];
        self.call(b, self.wait as _, &arguments, I32)
    }

    /// `Object.notify`. The result is a [`Status`], as an `I32`.
    pub fn notify(&self, b: &mut FunctionBuilder, header: Value, thread: Thread) -> Value {
        self.call(b, jit::notify as _, &[header, thread.cx], I32)
    }

    /// `Object.notifyAll`. The result is a [`Status`], as an `I32`.
    pub fn notify_all(&self, b: &mut FunctionBuilder, header: Value, thread: Thread) -> Value {
        self.call(b, jit::notify_all as _, &[header, thread.cx], I32)
    }

    /// `System.identityHashCode`, as an `I32`. It is inline once the object has a hash.
    pub fn identity_hash(&self, b: &mut FunctionBuilder, header: Value, thread: Thread) -> Value {
        let (slow, done) = (cold_block(b), b.create_block());
        // Plain: a hash never changes, and a stale zero only takes the slow path.
        let word = self.read(b, Place::new(I64, header, 0), ReadMode::Plain);
        let hash = b.ins().ushr_imm_u(word, i64::from(HASH_SHIFT));
        let (hash, result) = (b.ins().ireduce(I32, hash), b.append_block_param(done, I32));
        b.ins().brif(hash, done, &[hash.into()], slow, &[]);
        continue_in(b, slow);
        let hash = self.call(b, jit::identity_hash as _, &[header, thread.cx], I32);
        b.ins().jump(done, &[hash.into()]);
        continue_in(b, done);
        result
    }

    /// Changes the header by a plain store in a pass of the thread's gate, and goes to the block
    /// that it returns. It leaves the builder in the block that runs if the store is not allowed.
    ///
    /// Other threads spin while the busy bit is set, so nothing there may poll, call or trap.
    fn pass(
        &self,
        b: &mut FunctionBuilder,
        header: Value,
        thread: Thread,
        pass: PassLayout,
        store_mode: WriteMode,
    ) -> Block {
        let [has_record, fits, open, leave, done] = [(); 5].map(|()| b.create_block());
        let slow = cold_block(b);
        // Plain: only this thread writes the pointer, the key and the count.
        let own = |b: &mut FunctionBuilder, base: Value, offset: i32| {
            self.read(b, Place::new(I64, base, offset), ReadMode::Plain)
        };
        let record = own(b, thread.cx, LAYOUT.record_offset);
        b.ins().brif(record, has_record, &[], slow, &[]);

        continue_in(b, has_record);
        let header = Place::new(I64, header, 0);
        // Acquire: as jmm's own pass loads it, which is what the models check.
        let word = self.read(b, header, ReadMode::Acquire);
        let key = own(b, record, pass.key_offset);
        let difference = b.ins().isub(word, key);
        let misfit = b.ins().band_imm_u(difference, i64::from(pass.key_mask));
        b.ins().brif(misfit, slow, &[], fits, &[]);

        continue_in(b, fits);
        let busy = Place::new(I64, record, pass.count_offset);
        let idle = own(b, record, pass.count_offset);
        let marked = b.ins().iadd_imm_s(idle, i64::from(LAYOUT.busy_step));
        self.write(b, busy, marked, WriteMode::Opaque);
        // Opaque: the sequence points between these two accesses are the light fence, which pairs
        // with a visitor's heavy one. Without them Cranelift may take the store above to be dead.
        let opening = Place::new(I32, record, LAYOUT.opening_offset);
        let opening = self.read(b, opening, ReadMode::Opaque);
        let least = i64::from(pass.least_opening);
        let is_open = b.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, opening, least);
        let count = b.append_block_param(leave, I64);
        b.ins().brif(is_open, open, &[], leave, &[idle.into()]);

        continue_in(b, open);
        let next = b.ins().iadd_imm_s(word, i64::from(pass.header_step));
        self.write(b, header, next, store_mode);
        let counted = b.ins().iadd_imm_s(idle, i64::from(LAYOUT.count_step));
        b.ins().jump(leave, &[counted.into()]);

        continue_in(b, leave);
        // Release: pairs with the acquire by which a visitor waits for the busy bit to clear.
        self.write(b, busy, count, WriteMode::Release);
        b.ins().brif(is_open, done, &[], slow, &[]);
        continue_in(b, slow);
        done
    }
}
