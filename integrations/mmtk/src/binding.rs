//! MMTk's pauses, as stops of a jmm [`World`].

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::thread::JoinHandle;

use jmm::runtime::{Stopped, World};
use mmtk::util::alloc::AllocationError;
use mmtk::util::{
    Address, ObjectReference, OpaquePointer, VMMutatorThread, VMThread, VMWorkerThread,
};
use mmtk::vm::{ActivePlan, Collection, GCThreadContext};
use mmtk::{GcStatus, MMTK, MMTKBuilder, memory_manager};

use crate::thread::Anchor;
use crate::{Member, Runtime, Thread, layout};

/// An MMTk instance, and the world of threads that use its heap.
pub struct Binding<VM: Runtime> {
    mmtk: Box<MMTK<VM>>,
    world: World<Member<VM>>,
    workers_started: Once,
    workers: Mutex<Vec<JoinHandle<()>>>,
    pause: Mutex<Option<Pause<VM>>>,
    /// The objects that may die locked. See [`Self::track_lock`].
    pub(crate) tracked: Mutex<HashSet<ObjectReference>>,
}

struct Pause<VM: Runtime> {
    /// Listed once, since MMTk needs the same set throughout and threads may attach meanwhile.
    mutators: Vec<VMMutatorThread>,
    _stopped: Stopped<'static, Member<VM>>,
}

impl<VM: Runtime> Binding<VM> {
    /// Builds MMTk. It does not compile if `VM` has put any of MMTk's bits in jmm's header.
    #[must_use]
    pub fn new(builder: &MMTKBuilder) -> Self {
        const { layout::check::<VM>() };
        Self {
            mmtk: memory_manager::mmtk_init(builder),
            world: World::with_member_data(),
            workers_started: Once::new(),
            workers: Mutex::default(),
            pause: Mutex::new(None),
            tracked: Mutex::default(),
        }
    }

    /// For MMTk's own calls, such as those for weak references and finalizers.
    pub fn mmtk(&self) -> &MMTK<VM> {
        &self.mmtk
    }

    /// For the poll's address, and for stops of the runtime's own. Leave collections to MMTk: the
    /// end of any other would wake the threads that wait for MMTk's.
    pub fn world(&self) -> &World<Member<VM>> {
        &self.world
    }

    /// Adds a thread, and blocks while the world is stopped. The first call starts MMTk's workers.
    ///
    /// A caller that is a [`Thread`] already must be in a safe region, as for any call that blocks.
    pub fn attach(&'static self) -> Thread<VM> {
        self.start_workers();
        Thread::bind(&self.mmtk, &self.world)
    }

    fn start_workers(&'static self) {
        self.workers_started.call_once(|| self.mmtk.initialize_collection(VMThread::UNINITIALIZED));
    }

    /// MMTk's `prepare_to_fork`, which also waits until the workers' threads have ended, as a fork
    /// needs. They finish a collection first, so a caller that is a [`Thread`] must be in a safe region.
    ///
    /// # Panics
    /// If a worker has panicked.
    pub fn prepare_to_fork(&'static self) {
        self.start_workers();
        self.mmtk.prepare_to_fork();
        let workers: Vec<JoinHandle<()>> = std::mem::take(&mut lock(&self.workers));
        workers.into_iter().for_each(|worker| worker.join().expect("a worker of MMTk's panicked"));
    }

    /// Starts the workers again, in the parent and in the child. Nothing may allocate until then.
    pub fn after_fork(&'static self) {
        self.mmtk.after_fork(VMThread::UNINITIALIZED);
    }

    /// `Collection::spawn_gc_thread`. Start workers in no other way, since [`Mutators`] knows them
    /// by the `tls` that this gives them.
    ///
    /// # Panics
    /// If the system refuses a thread.
    pub fn spawn_gc_thread(&'static self, context: GCThreadContext<VM>) {
        let GCThreadContext::Worker(worker) = context;
        let run = || worker.run(VMWorkerThread(worker_tls()), &self.mmtk);
        let thread = std::thread::Builder::new().name("mmtk-worker".to_owned());
        lock(&self.workers).push(thread.spawn(run).expect("the system refused a thread for MMTk"));
    }

    /// `Collection::stop_all_mutators`.
    ///
    /// # Safety
    /// MMTk has asked for the pause, and `visit` is its own.
    pub unsafe fn stop_all_mutators(&self, visit: impl FnMut(&'static mut mmtk::Mutator<VM>)) {
        let mut stopped = self.world.stop_to_collect();
        let mutators = stopped.members().filter_map(Member::lend_to_collector).collect();
        *lock(&self.pause) = Some(Pause { mutators, _stopped: stopped });
        self.paused_mutators().for_each(visit);
    }

    /// `Collection::resume_mutators`. Any worker may call it.
    ///
    /// # Safety
    /// The pause is over: nothing uses a mutator or a thread's data that it lent.
    pub unsafe fn resume_mutators(&self) {
        let pause = lock(&self.pause).take();
        drop(pause.expect("resume_mutators follows stop_all_mutators"));
    }

    /// `Collection::block_for_gc`. If MMTk has requested a pause, that can't begin while this thread
    /// runs, so the wait can't miss it.
    ///
    /// MMTk also calls this, with no request, when a space is full while collection is disabled. That
    /// goes to `Collection::out_of_memory`.
    ///
    /// # Safety
    /// `tls` is that of a [`Thread`] which the caller has.
    ///
    /// # Panics
    /// If MMTk was called from outside [`Thread::with_mmtk`], or `out_of_memory` returns here, since
    /// MMTk would then try again for ever.
    pub unsafe fn block_for_gc(&self, tls: VMMutatorThread) {
        match self.mmtk.get_gc_status() {
            // SAFETY: the caller's promise.
            GcStatus::PauseRequested | GcStatus::InPause => unsafe {
                Anchor::<VM>::of(tls).wait_for_collection();
            },
            GcStatus::Disabled(_) => {
                VM::VMCollection::out_of_memory(tls.0, AllocationError::HeapOutOfMemory);
                panic!("a space of MMTk's is full while collection is disabled");
            }
            // Collection has been enabled since, so MMTk's next try will request one.
            _ => {}
        }
    }

    /// The data of the thread that `mutator` belongs to, for `scan_roots_in_mutator_thread`.
    ///
    /// # Safety
    /// MMTk has passed `mutator` in a pause. The result, and each slot that points into it, is used
    /// only in that pause, and by one worker at a time.
    pub unsafe fn data_of<'a>(&self, mutator: &mmtk::Mutator<VM>) -> &'a mut VM::ThreadData {
        // SAFETY: the caller's promise.
        unsafe { &mut *Anchor::<VM>::of(mutator.mutator_tls).lent_data() }
    }

    fn in_pause<R>(&self, read: impl FnOnce(&[VMMutatorThread]) -> R) -> R {
        read(&lock(&self.pause).as_ref().expect("mutators are listed only in a pause").mutators)
    }

    fn paused_mutators<'a>(&self) -> impl Iterator<Item = &'a mut mmtk::Mutator<VM>> + use<'a, VM> {
        self.in_pause(<[_]>::to_vec).into_iter().map(Mutators::mutator).map(|mutator| &mut *mutator)
    }
}

/// MMTk's list of mutators: `type VMActivePlan = Mutators`.
///
/// Its methods are for MMTk alone. They lend `&mut` references on the terms of that trait, which
/// the compiler can't check.
pub struct Mutators;

impl<VM: Runtime> ActivePlan<VM> for Mutators {
    fn is_mutator(tls: VMThread) -> bool {
        tls != worker_tls() && tls != VMThread::UNINITIALIZED
    }

    fn mutator(tls: VMMutatorThread) -> &'static mut mmtk::Mutator<VM> {
        // SAFETY: the trait's contract is that `tls` is a mutator's. MMTk orders its own uses.
        unsafe { &mut *Anchor::<VM>::of(tls).allocator() }
    }

    fn mutators<'a>() -> Box<dyn Iterator<Item = &'a mut mmtk::Mutator<VM>> + 'a> {
        Box::new(VM::binding().paused_mutators())
    }

    fn number_of_mutators() -> usize {
        VM::binding().in_pause(<[_]>::len)
    }
}

/// What all workers have as their `tls`, which MMTk does not allow to be null.
fn worker_tls() -> VMThread {
    static WORKER: u8 = 0;
    VMThread(OpaquePointer::from_address(Address::from_ref(&WORKER)))
}

/// No panic leaves a value here half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
