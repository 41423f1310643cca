//! The JIT compiler: what each bytecode becomes, and the runtime's functions that the code calls.
//!
//! A method is given the addresses of roots. It loads a reference from its root for each use, so
//! none is in a register at a safepoint, and the collector needs no stack maps.

use std::mem::{offset_of, transmute};
use std::ptr;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Block, InstBuilder, TrapCode, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use jmm::runtime::{ClassInit, ErroneousClass};
use jmm::volatile::{ReadMode, WriteMode};
use jmm_cranelift::{Emitter, Place, Thread};
use jmm_mmtk::Runtime;

use crate::methods::SCRATCH;
use crate::object::{Object, Reference};
use crate::thread::{JavaThread, Root};
use crate::vm::Demo;

const WELL_TYPED: &str = "every value here is an I64";

/// The class of every object that a method makes.
pub static CLASS: ClassInit = ClassInit::new();

// So a reference is the address of its object's header.
const _: () = assert!(offset_of!(Object, header) == 0);

type Entry = unsafe extern "C" fn(&mut JavaThread, *const Reference, *const Reference, i64) -> i64;

/// Compiled code that takes two objects and a number. It is never freed.
pub struct Method(Entry);

impl Method {
    pub fn call(&self, thread: &mut JavaThread, objects: [Root; 2], number: i64) -> i64 {
        let [first, second] = objects.map(|root| ptr::from_ref(thread.root(root)));
        // SAFETY: the roots stay where they are, and the code tests each reference for null.
        unsafe { self.0(thread, first, second, number) }
    }
}

pub struct Compiler(JITModule);

impl Compiler {
    pub fn new() -> Self {
        let builder = JITBuilder::with_flags(&[("opt_level", "speed")], default_libcall_names());
        Self(JITModule::new(builder.expect("Cranelift supports this machine")))
    }

    pub fn compile(&mut self, body: fn(&mut Frame, [Value; 2], Value) -> Value) -> Method {
        let module = &mut self.0;
        let emit = Emitter::new(module.isa(), Demo::binding().world()).expect("x86-64 or AArch64");
        let (mut code, mut scratch) = (module.make_context(), FunctionBuilderContext::new());
        code.func.signature.params = vec![AbiParam::new(I64); 4];
        code.func.signature.returns = vec![AbiParam::new(I64)];
        let mut b = FunctionBuilder::new(&mut code.func, &mut scratch);
        let (start, throw) = (b.create_block(), b.create_block());
        b.append_block_params_for_function_params(start);
        b.switch_to_block(start);
        let &[me, first, second, number] = b.block_params(start) else { unreachable!() };
        let cx = b.ins().iadd_imm_u(me, offset_of!(JavaThread, cx) as i64);
        let mutator = b.ins().iadd_imm_u(me, offset_of!(JavaThread, mutator) as i64);

        let mut f = Frame { b, emit, me, thread: Thread { cx, mutator }, throw };
        let result = body(&mut f, [first, second], number);
        f.b.ins().return_(&[result]);
        f.b.set_cold_block(throw);
        f.b.switch_to_block(throw);
        f.emit.call_void(&mut f.b, uncaught as _, &[]);
        f.b.ins().trap(TrapCode::unwrap_user(1));
        f.b.seal_all_blocks();
        f.b.finalize(module.target_config());

        let id = module.declare_anonymous_function(&code.func.signature).expect("it is new");
        module.define_function(id, &mut code).expect("the method is valid");
        module.finalize_definitions().expect("the system allows new code");
        // SAFETY: that is its signature.
        Method(unsafe { transmute::<*const u8, Entry>(module.get_finalized_function(id)) })
    }
}

/// A method that is being compiled.
pub struct Frame<'a> {
    pub b: FunctionBuilder<'a>,
    pub emit: Emitter,
    pub thread: Thread,
    /// Points to the [`JavaThread`].
    me: Value,
    /// Where an exception goes.
    throw: Block,
}

impl Frame<'_> {
    fn load(&mut self, base: Value, offset: usize) -> Value {
        let place = Place::new(I64, base, offset as i32);
        self.emit.load(&mut self.b, place, ReadMode::Plain).expect(WELL_TYPED)
    }

    fn store(&mut self, base: Value, offset: usize, value: Value) {
        let place = Place::new(I64, base, offset as i32);
        self.emit.store(&mut self.b, place, value, WriteMode::Plain).expect(WELL_TYPED);
    }

    fn load_non_null(&mut self, base: Value, offset: usize) -> Value {
        let (reference, rest) = (self.load(base, offset), self.b.create_block());
        self.b.ins().brif(reference, rest, &[], self.throw, &[]);
        self.b.switch_to_block(rest);
        reference
    }

    /// The reference in a root. It is good until the next safepoint.
    pub fn object(&mut self, root: Value) -> Value {
        self.load_non_null(root, 0)
    }

    pub fn link(&mut self, object: Value) -> Value {
        self.load_non_null(object, offset_of!(Object, link))
    }

    pub fn value(&mut self, object: Value) -> Value {
        self.load(object, offset_of!(Object, value))
    }

    /// `root.value += amount`.
    pub fn add(&mut self, root: Value, amount: Value) -> Value {
        let object = self.object(root);
        let old = self.value(object);
        let sum = self.b.ins().iadd(old, amount);
        self.store(object, offset_of!(Object, value), sum);
        sum
    }

    /// `putfield` of the link, between the halves of the plan's write barrier.
    pub fn set_link(&mut self, holder: Value, target: Value) {
        self.emit.call_void(&mut self.b, before_link as _, &[self.me, holder, target]);
        self.store(holder, offset_of!(Object, link), target);
        self.emit.call_void(&mut self.b, after_link as _, &[self.me, holder, target]);
    }

    /// `new Object(value)`, where the value is final. A safepoint.
    pub fn construct(&mut self, value: Value) -> Value {
        let class = self.b.ins().iconst(I64, ptr::from_ref(&CLASS).expose_provenance() as i64);
        let slow = |b: &mut FunctionBuilder| self.emit.call_void(b, initialize as _, &[self.me]);
        self.emit.class_check(&mut self.b, class, slow);
        let object = self.emit.call(&mut self.b, allocate as _, &[self.me], I64);
        self.store(object, offset_of!(Object, value), value);
        self.emit.freeze(&mut self.b);
        object
    }

    /// A `synchronized` block on the object in `root`. A safepoint.
    pub fn synchronized(&mut self, root: Value, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let object = self.object(root);
        self.emit.monitor_enter(&mut self.b, object, self.thread);
        let result = body(self);
        let object = self.object(root);
        self.emit.monitor_exit(&mut self.b, object, self.thread, self.throw);
        result
    }

    /// A counted loop, with a poll on its back edge.
    pub fn repeat(&mut self, times: Value, body: impl FnOnce(&mut Self)) {
        let [test, turn, end] = [(); 3].map(|()| self.b.create_block());
        let left = self.b.append_block_param(test, I64);
        self.b.ins().jump(test, &[times.into()]);
        self.b.switch_to_block(test);
        let goes_on = self.b.ins().icmp_imm_s(IntCC::SignedGreaterThan, left, 0);
        self.b.ins().brif(goes_on, turn, &[], end, &[]);
        self.b.switch_to_block(turn);
        body(self);
        self.emit.poll(&mut self.b, self.thread);
        let left = self.b.ins().iadd_imm_s(left, -1);
        self.b.ins().jump(test, &[left.into()]);
        self.b.switch_to_block(end);
    }
}

extern "C" fn initialize(thread: &mut JavaThread) {
    let nothing_to_run = |_: &mut _, _: &mut _| Ok::<(), ErroneousClass>(());
    thread.mutator.initialize(&mut thread.cx, &CLASS, nothing_to_run).expect("it can't fail");
}

extern "C" fn allocate(thread: &mut JavaThread) -> *const Object {
    thread.alloc(SCRATCH, 0);
    thread.get(SCRATCH)
}

extern "C" fn before_link(thread: &mut JavaThread, holder: &Object, target: &Object) {
    thread.before_link(holder, target);
}

extern "C" fn after_link(thread: &mut JavaThread, holder: &Object, target: &Object) {
    thread.after_link(holder, target);
}

extern "C" fn uncaught() {
    panic!("a method used a null reference, or exited a lock that it did not hold");
}
