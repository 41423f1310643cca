//! Giving back what an object holds if it dies locked: a fat monitor, or its owner's id.
//!
//! MMTk never visits a dead object, so those that may die locked are kept in a weak set.

use std::mem;

use jmm::LockState;
use jmm::raw::Header;
use mmtk::scheduler::GCWorker;
use mmtk::util::ObjectReference;
use mmtk::vm::{ObjectTracer, ObjectTracerContext};

use crate::binding::lock;
use crate::{Binding, Runtime};

impl<VM: Runtime> Binding<VM> {
    /// Has `object`'s lock released if the object dies before a collection finds it unlocked.
    ///
    /// Call it after an enter that no frame is sure to exit, such as JNI's `MonitorEnter`, and after
    /// dropping a ticket. A `synchronized` block needs nothing, since its frame keeps the object alive.
    ///
    /// # Safety
    /// The caller is running as a [`Thread`](crate::Thread), and `object` is alive at that address.
    pub unsafe fn track_lock(&self, object: ObjectReference) {
        lock(&self.tracked).insert(object);
    }

    /// Releases the lock of each tracked object that has died, and returns how many had.
    ///
    /// A nursery collection keeps those objects alive instead. In one, MMTk calls a dead large
    /// object live, and then frees it.
    ///
    /// # Safety
    /// Call it only from `Scanning::process_weak_refs`, once in a pause, when nothing will bring
    /// another object back to life.
    pub unsafe fn release_dead_locks(
        &self,
        worker: &mut GCWorker<VM>,
        context: impl ObjectTracerContext<VM>,
    ) -> usize {
        let plan = self.mmtk().get_plan().generational();
        let is_nursery = plan.is_some_and(|plan| plan.is_current_gc_nursery());
        let mut tracked = lock(&self.tracked);
        let mut dead = 0;
        for object in mem::take(&mut *tracked) {
            if is_nursery || object.is_live() {
                let object = object.get_forwarded_object().unwrap_or(object);
                // SAFETY: this is the newest copy, so no forwarding pointer has overwritten its
                // header, and no memory is freed until later in the pause.
                let header: &Header = unsafe { object.to_header::<VM>().as_ref() };
                if header.state() != LockState::Unlocked {
                    tracked.insert(object);
                }
            } else {
                // SAFETY: nothing reaches a dead object, and its memory is freed later in the pause.
                unsafe { object.to_header::<VM>().as_mut_ref::<Header>() }.reclaim();
                dead += 1;
            }
        }
        drop(tracked);
        if is_nursery {
            self.forward_tracked_locks(worker, context);
        }
        dead
    }

    /// For `Scanning::forward_weak_refs`, where a compacting plan gives the new addresses.
    pub fn forward_tracked_locks(
        &self,
        worker: &mut GCWorker<VM>,
        context: impl ObjectTracerContext<VM>,
    ) {
        let mut tracked = lock(&self.tracked);
        context.with_tracer(worker, |tracer| {
            *tracked = tracked.iter().map(|&object| tracer.trace_object(object)).collect();
        });
    }
}
