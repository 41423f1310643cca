//! Emits [`jmm`]'s monitors, access modes, barriers and checks as Cranelift IR, for x86-64 and
//! AArch64. The compiled code shares objects with Rust code that calls jmm.
//!
//! | Java | [`Emitter`]'s method |
//! |---|---|
//! | `monitorenter`, `monitorexit` | [`monitor_enter`](Emitter::monitor_enter), [`monitor_exit`](Emitter::monitor_exit) |
//! | `Object`'s methods | [`wait`](Emitter::wait), [`notify`](Emitter::notify), [`notify_all`](Emitter::notify_all), [`identity_hash`](Emitter::identity_hash) |
//! | A field, a `VarHandle` | [`load`](Emitter::load), [`store`](Emitter::store), [`access`](Emitter::access) |
//! | A fence, the end of an allocation or a constructor | [`barrier`](Emitter::barrier), [`freeze`](Emitter::freeze) |
//! | A loop's back edge, the use of a class | [`poll`](Emitter::poll), [`class_check`](Emitter::class_check) |
//!
//! The manual's page is `docs/cranelift.md`. This compiles `synchronized (object) { object.count++; }`:
//!
//! ```
//! use cranelift_codegen::ir::{AbiParam, InstBuilder, TrapCode, types::I64};
//! use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
//! use cranelift_jit::{JITBuilder, JITModule};
//! use cranelift_module::{Module, default_libcall_names};
//! use jmm::Volatile;
//! use jmm::raw::{Context, Header};
//! use jmm::runtime::{Mutator, World};
//! use jmm::volatile::{ReadMode, WriteMode};
//! use jmm_cranelift::{Emitter, Place, Thread};
//!
//! #[repr(C)]
//! struct Object(Header, Volatile<i64>);
//!
//! let world = World::new();
//! let mut module = JITModule::new(JITBuilder::new(default_libcall_names())?);
//! let emit = Emitter::new(module.isa(), &world)?;
//!
//! let (mut code, mut scratch) = (module.make_context(), FunctionBuilderContext::new());
//! code.func.signature.params = vec![AbiParam::new(I64); 3];
//! let mut b = FunctionBuilder::new(&mut code.func, &mut scratch);
//! let (entry, not_owner) = (b.create_block(), b.create_block());
//! b.append_block_params_for_function_params(entry);
//! b.switch_to_block(entry);
//! let &[object, cx, mutator] = b.block_params(entry) else { unreachable!() };
//! let (thread, count) = (Thread { cx, mutator }, Place::new(I64, object, 8));
//!
//! emit.monitor_enter(&mut b, object, thread);
//! let old = emit.load(&mut b, count, ReadMode::Plain)?;
//! let new = b.ins().iadd_imm_s(old, 1);
//! emit.store(&mut b, count, new, WriteMode::Plain)?;
//! emit.monitor_exit(&mut b, object, thread, not_owner);
//! b.ins().return_(&[]);
//! b.switch_to_block(not_owner);
//! b.ins().trap(TrapCode::unwrap_user(1));
//! b.seal_all_blocks();
//! b.finalize(module.target_config());
//!
//! let id = module.declare_anonymous_function(&code.func.signature)?;
//! module.define_function(id, &mut code)?;
//! module.finalize_definitions()?;
//! // SAFETY: that is its signature.
//! let bump: extern "C" fn(&Object, &mut Context, &mut Mutator) =
//!     unsafe { std::mem::transmute(module.get_finalized_function(id)) };
//!
//! let object = Object(Header::new(), Volatile::new(41));
//! bump(&object, &mut Context::new(), &mut world.attach().leave());
//! assert_eq!(object.1.load(), 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod access;
mod barrier;
mod checks;
mod error;
mod monitor;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Block, InstBuilder, Signature, Type, Value};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::FunctionBuilder;
use jmm::raw::jit;
use jmm::runtime::World;

pub use access::Place;
pub use barrier::Barrier;
pub use error::Error;

const _: () = assert!(jit::LAYOUT.version == 2, "this jmm needs another version of jmm-cranelift");

/// Appends instructions to a builder's current block, and leaves it in the block where the code
/// goes on. It seals the blocks that it makes.
///
/// The code has this process's addresses in it, so it can't be saved for another.
#[derive(Clone, Debug)]
pub struct Emitter {
    target: Target,
    call_conv: CallConv,
    /// The addresses that depend on the type of the members' data.
    poll: usize,
    enter: usize,
    wait: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Target {
    X86_64,
    Aarch64,
}

/// The running thread, as two pointers that the compiled code has been given. Whoever calls that
/// code must hold both as `&mut` would.
#[derive(Clone, Copy, Debug)]
pub struct Thread {
    /// Points to its [`Context`](jmm::raw::Context).
    pub cx: Value,
    /// Points to its [`Mutator`](jmm::runtime::Mutator) in the emitter's world.
    pub mutator: Value,
}

impl Emitter {
    /// For code that the mutators of this world will run.
    ///
    /// # Errors
    /// If `isa` is neither x86-64 nor AArch64.
    pub fn new<T>(isa: &dyn TargetIsa, _world: &World<T>) -> Result<Self, Error> {
        let target = match (isa.name(), isa.pointer_type()) {
            ("x64", I64) => Target::X86_64,
            ("aarch64", I64) => Target::Aarch64,
            (name, _) => return Err(Error::Target(name)),
        };
        Ok(Self {
            target,
            call_conv: isa.default_call_conv(),
            poll: jit::poll::<T> as *const () as usize,
            enter: jit::enter::<T> as *const () as usize,
            wait: jit::wait::<T> as *const () as usize,
        })
    }

    /// Calls the `extern "C"` function at this address, whose result has type `result`. Widen any
    /// argument of under 32 bits first.
    pub fn call(
        &self,
        b: &mut FunctionBuilder,
        function: *const (),
        arguments: &[Value],
        result: Type,
    ) -> Value {
        self.call_at(b, function as usize, arguments, Some(result)).expect("it has a result")
    }

    /// As [`call`](Self::call), for a function with no result.
    pub fn call_void(&self, b: &mut FunctionBuilder, function: *const (), arguments: &[Value]) {
        self.call_at(b, function as usize, arguments, None);
    }

    fn call_at(
        &self,
        b: &mut FunctionBuilder,
        function: usize,
        arguments: &[Value],
        result: Option<Type>,
    ) -> Option<Value> {
        let mut signature = Signature::new(self.call_conv);
        let types = arguments.iter().map(|&argument| b.func.dfg.value_type(argument));
        signature.params.extend(types.map(AbiParam::new));
        signature.returns.extend(result.map(AbiParam::new));
        let signature = b.import_signature(signature);
        let function = b.ins().iconst(I64, function as i64);
        let call = b.ins().call_indirect(signature, function, arguments);
        b.inst_results(call).first().copied()
    }
}

/// A block that Cranelift lays out after all the others.
fn cold_block(b: &mut FunctionBuilder) -> Block {
    let block = b.create_block();
    b.set_cold_block(block);
    block
}

/// Goes on in `block`, once every branch to it has been emitted.
fn continue_in(b: &mut FunctionBuilder, block: Block) {
    b.seal_block(block);
    b.switch_to_block(block);
}
