//! Compiles a function whose parameters and result are all 64 bits wide, and runs it.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Function, InstBuilder, Value};

use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use jmm::Volatile;
use jmm::raw::{Context, Header};
use jmm::runtime::{Mutator, World};
use jmm::volatile::{ReadMode, WriteMode};
use jmm_cranelift::{Emitter, Place, Thread};

/// A lock and the count that it guards.
#[derive(Default)]
#[repr(C)]
pub struct Counter {
    pub header: Header,
    pub count: Volatile<i64>,
}

/// What a function's body is written with.
pub struct Body<'a> {
    pub b: FunctionBuilder<'a>,
    pub emit: Emitter,
    pub thread: Thread,
    pub arguments: [Value; 3],
}

pub struct Compiled {
    entry: unsafe extern "C" fn(&mut Context, &mut Mutator, u64, u64, u64) -> u64,
    /// As Cranelift's optimiser left it.
    pub optimized: Function,
    pub assembly: String,
}

pub struct Runner {
    pub cx: Context,
    pub mutator: Mutator,
}

pub fn address<T>(place: &T) -> u64 {
    std::ptr::from_ref(place).expose_provenance() as u64
}

impl Runner {
    pub fn new(world: &World) -> Self {
        Self { cx: Context::new(), mutator: world.attach().leave() }
    }

    /// # Safety
    /// The arguments are what the function takes.
    pub unsafe fn run(&mut self, function: &Compiled, [x, y, z]: [u64; 3]) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { (function.entry)(&mut self.cx, &mut self.mutator, x, y, z) }
    }
}

pub fn new_module() -> JITModule {
    let builder = JITBuilder::with_flags(&[("opt_level", "speed")], default_libcall_names());
    JITModule::new(builder.unwrap())
}

/// `body` returns the function's result. `rewrite` may then change the IR.
pub fn compile_with(
    world: &World,
    rewrite: impl FnOnce(&mut Function),
    body: impl FnOnce(&mut Body) -> Value,
) -> Compiled {
    let mut module = new_module();
    let (mut code, mut scratch) = (module.make_context(), FunctionBuilderContext::new());
    code.func.signature.params = vec![AbiParam::new(I64); 5];
    code.func.signature.returns = vec![AbiParam::new(I64)];
    let mut b = FunctionBuilder::new(&mut code.func, &mut scratch);
    let start = b.create_block();
    b.append_block_params_for_function_params(start);
    b.switch_to_block(start);
    let &[cx, mutator, x, y, z] = b.block_params(start) else { unreachable!() };
    let emit = Emitter::new(module.isa(), world).unwrap();
    let mut f = Body { b, emit, thread: Thread { cx, mutator }, arguments: [x, y, z] };
    let result = body(&mut f);
    f.b.ins().return_(&[result]);
    f.b.seal_all_blocks();
    f.b.finalize(module.target_config());
    rewrite(&mut code.func);

    code.set_disasm(true);
    let id = module.declare_anonymous_function(&code.func.signature).unwrap();
    module.define_function(id, &mut code).unwrap();
    module.finalize_definitions().unwrap();
    let entry = module.get_finalized_function(id);
    Compiled {
        // SAFETY: that is its signature, and a module that is dropped does not free its code.
        entry: unsafe {
            std::mem::transmute::<*const u8, unsafe extern "C" fn(&mut _, &mut _, _, _, _) -> _>(
                entry,
            )
        },
        assembly: code.compiled_code().unwrap().vcode.clone().unwrap(),
        optimized: code.func,
    }
}

pub fn compile(world: &World, body: impl FnOnce(&mut Body) -> Value) -> Compiled {
    compile_with(world, |_| (), body)
}

impl Body<'_> {
    /// Runs `body` this many times, which is at least one. Returns zero.
    pub fn repeat(&mut self, times: Value, body: impl FnOnce(&mut Self)) -> Value {
        let (top, end) = (self.b.create_block(), self.b.create_block());
        let left = self.b.append_block_param(top, I64);
        self.b.ins().jump(top, &[times.into()]);
        self.b.switch_to_block(top);
        body(self);
        let left = self.b.ins().iadd_imm_s(left, -1);
        self.b.ins().brif(left, top, &[left.into()], end, &[]);
        self.b.switch_to_block(end);
        left
    }

    /// `counter.count++`.
    pub fn increment(&mut self, counter: Value) {
        let count = Place::new(I64, counter, std::mem::offset_of!(Counter, count) as i32);
        let old = self.emit.load(&mut self.b, count, ReadMode::Plain).unwrap();
        let new = self.b.ins().iadd_imm_s(old, 1);
        self.emit.store(&mut self.b, count, new, WriteMode::Plain).unwrap();
    }

    /// If the exit is refused, the function returns [`NOT_OWNER`].
    pub fn exit(&mut self, header: Value) {
        let (not_owner, rest) = (self.b.create_block(), self.b.create_block());
        self.b.set_cold_block(not_owner);
        self.emit.monitor_exit(&mut self.b, header, self.thread, not_owner);
        self.b.ins().jump(rest, &[]);
        self.b.switch_to_block(not_owner);
        let result = self.b.ins().iconst(I64, NOT_OWNER as i64);
        self.b.ins().return_(&[result]);
        self.b.switch_to_block(rest);
    }

    /// `synchronized (counter) { counter.count++; }`
    pub fn bump(&mut self, counter: Value) {
        self.emit.monitor_enter(&mut self.b, counter, self.thread);
        self.increment(counter);
        self.exit(counter);
    }
}

pub const NOT_OWNER: u64 = 99;
