//! The MMTk binding: pauses, roots, fields and weak references.

use std::ptr;
use std::sync::OnceLock;

use jmm_mmtk::{Binding, Mutators, Runtime};
use mmtk::scheduler::GCWorker;
use mmtk::util::options::{GCTriggerSelector, NurserySize, PlanSelector};
use mmtk::util::{ObjectReference, VMMutatorThread, VMThread, VMWorkerThread};
use mmtk::vm::slot::{SimpleSlot, Slot, UnimplementedMemorySlice};
use mmtk::vm::{
    Collection, GCThreadContext, ObjectTracerContext, ReferenceGlue, RootsWorkFactory, Scanning,
    SlotVisitor, VMBinding,
};
use mmtk::{MMTKBuilder, Mutator};

use crate::census::CENSUS;
use crate::object::{ALIGN, Object, Reference, slot};
use crate::thread::{Locals, STATICS};

/// Small, so that collections are frequent.
const HEAP_BYTES: usize = 4 << 20;

static BINDING: OnceLock<Binding<Demo>> = OnceLock::new();

#[derive(Default)]
pub struct Demo;

pub fn start(plan: PlanSelector) {
    let mut builder = MMTKBuilder::new();
    let options = &mut builder.options;
    options.plan.set(plan);
    options.gc_trigger.set(GCTriggerSelector::FixedHeapSize(HEAP_BYTES));
    // The default nursery is so large for this heap that every collection would be a full one.
    options.nursery.set(NurserySize::Fixed(HEAP_BYTES / 8));
    options.threads.set(2);
    options.concurrent_threads.set(1);
    // Immix would otherwise move an old object only when its heap is fragmented.
    options.immix_always_defrag.set(true);
    options.immix_defrag_every_block.set(true);
    BINDING.get_or_init(|| Binding::new(&builder));
}

impl Runtime for Demo {
    type ThreadData = Locals;

    fn binding() -> &'static Binding<Self> {
        BINDING.get().expect("the runtime has started")
    }
}

impl VMBinding for Demo {
    type VMObjectModel = Self;
    type VMScanning = Self;
    type VMCollection = Self;
    type VMActivePlan = Mutators;
    type VMReferenceGlue = Self;
    type VMSlot = SimpleSlot;
    type VMMemorySlice = UnimplementedMemorySlice;

    const MIN_ALIGNMENT: usize = ALIGN;
}

impl Collection<Self> for Demo {
    fn stop_all_mutators<F: FnMut(&'static mut Mutator<Self>)>(_: VMWorkerThread, visit: F) {
        // SAFETY: this is MMTk's call.
        unsafe { Self::binding().stop_all_mutators(visit) };
        CENSUS.pauses.fetch_add(1);
    }

    fn resume_mutators(_: VMWorkerThread) {
        // SAFETY: MMTk has ended the pause.
        unsafe { Self::binding().resume_mutators() }
    }

    fn block_for_gc(tls: VMMutatorThread) {
        // SAFETY: MMTk passes the calling thread's own.
        unsafe { Self::binding().block_for_gc(tls) }
    }

    fn spawn_gc_thread(_: VMThread, context: GCThreadContext<Self>) {
        Self::binding().spawn_gc_thread(context);
    }
}

impl Scanning<Self> for Demo {
    fn scan_object<V: SlotVisitor<SimpleSlot>>(
        _: VMWorkerThread,
        object: ObjectReference,
        visitor: &mut V,
    ) {
        // SAFETY: MMTk does not move an object while it is scanned.
        let object = unsafe { Object::at(object) };
        if !object.is_weak.load() {
            visitor.visit_slot(slot(&object.link));
        }
    }

    fn scan_roots_in_mutator_thread(
        _: VMWorkerThread,
        mutator: &'static mut Mutator<Self>,
        factory: impl RootsWorkFactory<SimpleSlot>,
    ) {
        // SAFETY: this is a pause, and MMTk scans each mutator on one worker.
        report_roots(unsafe { Self::binding().data_of(mutator) }, factory);
    }

    fn scan_vm_specific_roots(_: VMWorkerThread, factory: impl RootsWorkFactory<SimpleSlot>) {
        CENSUS.root_scans.fetch_add(1);
        report_roots(&STATICS, factory);
    }

    fn process_weak_refs(
        worker: &mut GCWorker<Self>,
        context: impl ObjectTracerContext<Self>,
    ) -> bool {
        // SAFETY: MMTk has dealt with the finalizers, and nothing else revives an object.
        let dead = unsafe { Self::binding().release_dead_locks(worker, context) };
        CENSUS.died_locked.fetch_add(dead as u64);
        false
    }

    fn forward_weak_refs(worker: &mut GCWorker<Self>, context: impl ObjectTracerContext<Self>) {
        Self::binding().forward_tracked_locks(worker, context);
    }

    fn notify_initial_thread_scan_complete(_: bool, _: VMWorkerThread) {}

    fn supports_return_barrier() -> bool {
        false
    }

    fn prepare_for_roots_re_scanning() {}
}

fn report_roots(roots: &[Reference], mut factory: impl RootsWorkFactory<SimpleSlot>) {
    factory.create_process_roots_work(roots.iter().map(slot).collect());
}

impl ReferenceGlue<Self> for Demo {
    type FinalizableType = ObjectReference;

    fn get_referent(weak: ObjectReference) -> Option<ObjectReference> {
        slot(referent(weak)).load()
    }

    fn set_referent(weak: ObjectReference, target: ObjectReference) {
        slot(referent(weak)).store(target);
    }

    fn clear_referent(weak: ObjectReference) {
        referent(weak).store(ptr::null_mut());
    }

    fn enqueue_references(cleared: &[ObjectReference], _: VMWorkerThread) {
        CENSUS.weak_cleared.fetch_add(cleared.len() as u64);
    }
}

fn referent<'a>(weak: ObjectReference) -> &'a Reference {
    // SAFETY: MMTk does not move a reference object during the callback that it passes it to.
    &unsafe { Object::at(weak) }.link
}
