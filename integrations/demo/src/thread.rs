//! A language thread: what a method's bytecodes call.
//!
//! A method keeps its references in [`Root`]s, which the collector updates. A `&Object` borrows the
//! thread, so the compiler keeps it from crossing a safepoint.

use std::ptr;
use std::time::Duration;

use jmm::raw::{Context, WaitError};
use jmm::thread::Thread;
use jmm::volatile::WriteMode;
use jmm_mmtk::Runtime;
use mmtk::util::ObjectReference;
use mmtk::{AllocationSemantics, BarrierSelector, MutatorContext, memory_manager};

use crate::object::{ALIGN, Object, Reference, SIZE, slot};
use crate::vm::Demo;

const NOT_HELD: &str = "the programs exit only what they have entered";

pub type Locals = [Reference; 8];

pub static STATICS: [Reference; 16] = [const { Reference::new(ptr::null_mut()) }; 16];

#[derive(Clone, Copy)]
pub enum Root {
    /// An index into this thread's [`Locals`].
    Local(usize),
    /// An index into [`STATICS`].
    Static(usize),
}

pub struct JavaThread {
    pub cx: Context,
    pub mutator: jmm_mmtk::Thread<Demo>,
}

impl JavaThread {
    /// Makes the calling OS thread the unstarted `thread`.
    pub fn run(thread: &Thread) -> Self {
        let cx = Context::start(thread).expect("a thread is run once");
        let mutator = Demo::binding().attach();
        mutator.handle().set_thread(thread);
        Self { cx, mutator }
    }

    /// Where the reference is kept. That address stays the same while the thread lives.
    pub fn root(&self, root: Root) -> &Reference {
        match root {
            Root::Local(index) => &self.mutator.data().data[index],
            Root::Static(index) => &STATICS[index],
        }
    }

    pub fn get(&self, root: Root) -> &Object {
        // SAFETY: a root is null or points to an object, which stays put while this thread runs.
        unsafe { self.root(root).load().as_ref() }.expect("the root is not null")
    }

    pub fn set(&self, root: Root, object: Option<&Object>) {
        self.root(root).store(object.map_or(ptr::null(), ptr::from_ref).cast_mut());
    }

    /// `new`, into `root`. A safepoint.
    pub fn alloc(&mut self, root: Root, value: i64) {
        self.alloc_in(AllocationSemantics::Default, root, value);
    }

    /// As [`alloc`](Self::alloc), in one of MMTk's other spaces.
    pub fn alloc_in(&mut self, space: AllocationSemantics, root: Root, value: i64) {
        let object = self.mutator.with_mmtk(|mmtk| {
            let place = memory_manager::alloc(mmtk, SIZE, ALIGN, 0, space);
            let object = ObjectReference::from_raw_address(place).expect("the heap has room");
            memory_manager::post_alloc(mmtk, object, SIZE, space);
            object
        });
        // MMTk has zeroed the object. Even a thread that gets it by a race must see that.
        jmm::final_field::freeze();
        // SAFETY: it stays put until the next safepoint.
        let object = unsafe { Object::at(object) };
        object.value.store_with(value, WriteMode::Plain);
        self.set(root, Some(object));
    }

    /// `getfield` of the link. The load keeps final fields' promise.
    pub fn link(&self, root: Root) -> Option<&Object> {
        // SAFETY: as in `get`.
        unsafe { self.get(root).link.load_dependent().as_ref() }
    }

    /// `putfield` of the link, with the plan's write barrier.
    pub fn set_link(&mut self, holder: Root, target: Root) {
        // SAFETY: a barrier is no safepoint.
        let [holder, target] =
            [holder, target].map(|it| unsafe { Object::at(self.get(it).reference()) });
        self.before_link(holder, target);
        holder.link.store_with(ptr::from_ref(target).cast_mut(), WriteMode::Plain);
        self.after_link(holder, target);
    }

    /// The half of the plan's write barrier that comes before the store.
    pub fn before_link(&mut self, holder: &Object, target: &Object) {
        if barrier() == BarrierSelector::SATBBarrier {
            let (field, holder, target) =
                (slot(&holder.link), holder.reference(), Some(target.reference()));
            self.mutator
                .with_mmtk(|it| it.barrier().object_reference_write_pre(holder, field, target));
        }
    }

    /// The half that comes after it.
    pub fn after_link(&mut self, holder: &Object, target: &Object) {
        if barrier() == BarrierSelector::ObjectBarrier {
            let (field, holder, target) =
                (slot(&holder.link), holder.reference(), Some(target.reference()));
            self.mutator
                .with_mmtk(|it| it.barrier().object_reference_write_post(holder, field, target));
        }
    }

    /// `monitorenter`. A safepoint.
    pub fn enter(&mut self, root: Root) {
        let header = &raw const self.get(root).header;
        // SAFETY: the object stays where it is until the next safepoint.
        unsafe { self.mutator.enter_movable(&mut self.cx, header) };
    }

    /// `monitorexit`.
    pub fn exit(&self, root: Root) {
        self.get(root).header.exit(&self.cx).expect(NOT_HELD);
    }

    /// A `synchronized` block.
    pub fn synchronized<R>(&mut self, root: Root, body: impl FnOnce(&mut Self) -> R) -> R {
        self.enter(root);
        let result = body(self);
        self.exit(root);
        result
    }

    /// `Object.wait`. A safepoint.
    pub fn wait(&mut self, root: Root, timeout: Option<Duration>) -> Result<(), WaitError> {
        let header = &raw const self.get(root).header;
        // SAFETY: the object stays where it is until the next safepoint.
        unsafe { self.mutator.wait_movable(&mut self.cx, header, timeout) }.map(drop)
    }

    /// `System.gc`. It takes two pauses, since the first may only end a concurrent marking.
    pub fn collect_garbage(&mut self) {
        self.collect(true);
        self.collect(true);
    }

    /// One pause. Unless it is `full`, a generational plan may collect only its nursery.
    pub fn collect(&mut self, full: bool) {
        let mmtk = Demo::binding().mmtk();
        self.mutator
            .with_mmtk(|me| mmtk.handle_user_collection_request(me.mutator_tls, true, full));
    }
}

fn barrier() -> BarrierSelector {
    Demo::binding().mmtk().get_plan().constraints().barrier
}
