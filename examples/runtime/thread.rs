//! A language thread. It blocks only through its `Mutator`, so it holds up no collection.

use jmm::raw::{Context, WaitError};
use jmm::runtime::{Buffer, Mutator};
use jmm::thread::Thread;

use crate::class::Class;
use crate::heap::{HEAP, Handle, Object};

const NOT_HELD: &str = "the programs lock only through `synchronized`";

pub struct JavaThread {
    cx: Context,
    mutator: Mutator,
    buffer: Buffer,
}

impl JavaThread {
    /// Makes the calling OS thread a new language thread.
    pub fn start(name: &str) -> Self {
        Self::run(&Thread::unstarted(name))
    }

    /// Makes the calling OS thread the unstarted `thread`.
    pub fn run(thread: &Thread) -> Self {
        let cx = Context::start(thread).expect("a thread is run once");
        Self { cx, mutator: HEAP.world.attach().leave(), buffer: HEAP.buffer() }
    }

    /// `new`.
    pub fn alloc(&mut self, value: i64, link: Option<&Handle>) -> &Object {
        HEAP.alloc(&mut self.mutator, &mut self.buffer, value, link)
    }

    pub fn get(&self, object: &Handle) -> &Object {
        object.get(&self.mutator)
    }

    /// `Object.hashCode`.
    pub fn hash(&self, object: &Handle) -> u32 {
        self.get(object).header.identity_hash(&self.cx)
    }

    /// `getstatic`.
    pub fn get_static(&mut self, class: &Class) -> i64 {
        self.initialize(class);
        class.field()
    }

    pub fn initialize(&mut self, class: &Class) {
        let duty = self.mutator.begin_initialize(&mut self.cx, &class.state);
        if let Some(initializer) = duty.expect("no initialiser throws") {
            class.run_initializer(self);
            initializer.finish();
        }
    }

    /// A `synchronized` block.
    pub fn synchronized<R>(&mut self, object: &Handle, body: impl FnOnce(&mut Self) -> R) -> R {
        let header = &raw const self.get(object).header;
        // SAFETY: the object stays where it is until the next safepoint.
        unsafe { self.mutator.enter_movable(&mut self.cx, header) };
        let result = body(self);
        self.get(object).header.exit(&self.cx).expect(NOT_HELD);
        result
    }

    /// `Object.wait`.
    pub fn wait(&mut self, object: &Handle) -> Result<(), WaitError> {
        let header = &raw const self.get(object).header;
        // SAFETY: the object stays where it is until the next safepoint.
        unsafe { self.mutator.wait_movable(&mut self.cx, header, None) }.map(drop)
    }

    /// `Object.notify`.
    pub fn notify(&self, object: &Handle) {
        self.get(object).header.notify(&self.cx).expect(NOT_HELD);
    }

    /// What an interpreter does at a loop's back edge.
    pub fn poll(&mut self) {
        self.mutator.poll();
    }

    /// A native call, during which objects may move.
    pub fn native<R>(&mut self, call: impl FnOnce() -> R) -> R {
        self.mutator.safe_region(call)
    }

    /// `Thread.yield`.
    pub fn yield_now(&mut self) {
        self.native(std::thread::yield_now);
    }

    /// `System.gc`.
    pub fn collect_garbage(&mut self) {
        HEAP.collect(&mut self.mutator);
    }
}
