//! A thread that is a mutator both to jmm and to MMTk.
//!
//! MMTk's mutator is made and destroyed only while the thread runs as jmm's. No pause is in
//! progress then, so a pause sees a fixed set of them, and none that is half made.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

use jmm::runtime::{Mutator, World};
use mmtk::util::{Address, OpaquePointer, VMMutatorThread, VMThread};
use mmtk::{MMTK, memory_manager};

use crate::Runtime;

const SWAPPED: &str = "a Member was swapped: swap only its data";

/// An attached thread. It dereferences to its jmm [`Mutator`], to poll and to block. Dropping it
/// detaches the thread from both libraries.
///
/// A pointer to it is a pointer to that mutator, so compiled code can pass it to jmm's slow paths.
#[must_use = "dropping it detaches the thread"]
#[repr(transparent)]
pub struct Thread<VM: Runtime>(Mutator<Member<VM>>);

/// What a [`Thread`] has in its jmm world. Only its `data` may be moved or swapped: if the whole
/// is, its thread panics in its next call into MMTk.
pub struct Member<VM: Runtime> {
    /// The runtime's own.
    pub data: VM::ThreadData,
    /// Owned. `None` until the thread first runs, and while it detaches.
    anchor: Option<NonNull<Anchor<VM>>>,
    /// The address at which it was given the anchor.
    home: usize,
}

// SAFETY: the anchor and MMTk's mutator are owned, and tied to no OS thread. They pass between the
// thread and a pause just as the member does.
unsafe impl<VM: Runtime> Send for Member<VM> {}

/// What a mutator's `tls` points to. MMTk passes its callbacks nothing else, so they start here.
pub(crate) struct Anchor<VM: Runtime> {
    /// Owned. It is no `Box`, since a pause uses it while its thread is inside `alloc`.
    allocator: Cell<*mut mmtk::Mutator<VM>>,
    /// The thread's jmm mutator, during `with_mmtk`. Otherwise null.
    caller: Cell<*mut Mutator<Member<VM>>>,
    /// The thread's data. Each pause sets it, and it is valid until that pause ends.
    data: Cell<*mut VM::ThreadData>,
}

impl<VM: Runtime> Thread<VM> {
    pub(crate) fn bind(mmtk: &'static MMTK<VM>, world: &World<Member<VM>>) -> Self {
        let member = Member { data: VM::ThreadData::default(), anchor: None, home: 0 };
        let mut mutator = world.attach_with(member).leave();
        let anchor = NonNull::from(Box::leak(Box::new(Anchor {
            allocator: Cell::new(ptr::null_mut()),
            caller: Cell::new(ptr::null_mut()),
            data: Cell::new(ptr::null_mut()),
        })));
        let allocator = memory_manager::bind_mutator(mmtk, tls_of(anchor));
        // SAFETY: it was allocated just above.
        unsafe { anchor.as_ref() }.allocator.set(Box::into_raw(allocator));
        let member = mutator.data_mut();
        assert!(member.anchor.is_none(), "{SWAPPED}");
        (member.anchor, member.home) = (Some(anchor), ptr::from_ref(member).addr());
        Self(mutator)
    }

    /// Lends MMTk's mutator, for `alloc`, `post_alloc` and the barriers. Make every call that can
    /// wait for a collection in here, also those that take only the mutator's `tls`. Such a call is
    /// a safepoint, so objects may have moved when it returns.
    #[inline]
    pub fn with_mmtk<R>(&mut self, call: impl FnOnce(&mut mmtk::Mutator<VM>) -> R) -> R {
        /// Clears the pointer even if `call` panics, as MMTk does when the heap is exhausted.
        struct Lent<'a, VM: Runtime>(&'a Anchor<VM>);
        impl<VM: Runtime> Drop for Lent<'_, VM> {
            fn drop(&mut self) {
                self.0.caller.set(ptr::null_mut());
            }
        }
        // SAFETY: the anchor lasts until `self` is dropped.
        let lent = Lent(unsafe { self.0.data().anchor().expect("a thread is bound").as_ref() });
        lent.0.caller.set(&raw mut self.0);
        // SAFETY: `self` is borrowed, so only a pause that `call` waits for can use it too. MMTk is
        // built on that.
        call(unsafe { &mut *lent.0.allocator() })
    }
}

impl<VM: Runtime> Deref for Thread<VM> {
    type Target = Mutator<Member<VM>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<VM: Runtime> DerefMut for Thread<VM> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<VM: Runtime> Drop for Thread<VM> {
    fn drop(&mut self) {
        let Some(anchor) = self.0.data().anchor() else { return };
        self.0.data_mut().anchor = None;
        // SAFETY: both came from boxes in `bind`. This thread is running, so no pause has them, and
        // no later one will find them.
        unsafe {
            let mut allocator = Box::from_raw(anchor.as_ref().allocator());
            memory_manager::destroy_mutator(&mut allocator);
            drop(Box::from_raw(anchor.as_ptr()));
        }
    }
}

impl<VM: Runtime> Member<VM> {
    /// A stop lends every member mutably, so it could swap two while one's thread is inside `alloc`.
    /// The other thread must then neither use that anchor nor free it.
    #[inline]
    fn anchor(&self) -> Option<NonNull<Anchor<VM>>> {
        let anchor = self.anchor?;
        assert!(self.home == ptr::from_ref(self).addr(), "{SWAPPED}");
        Some(anchor)
    }

    /// Lets this pause reach the data from the result, which is `None` if the thread has yet to run.
    pub(crate) fn lend_to_collector(&mut self) -> Option<VMMutatorThread> {
        let anchor = self.anchor()?;
        // SAFETY: a member owns its anchor.
        unsafe { anchor.as_ref() }.data.set(&raw mut self.data);
        Some(tls_of(anchor))
    }
}

impl<VM: Runtime> Anchor<VM> {
    /// # Safety
    /// `tls` is that of a `Thread<VM>` which outlives `'a`.
    pub(crate) unsafe fn of<'a>(tls: VMMutatorThread) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { tls.0.0.to_address().as_ref() }
    }

    pub(crate) fn allocator(&self) -> *mut mmtk::Mutator<VM> {
        self.allocator.get()
    }

    pub(crate) fn lent_data(&self) -> *mut VM::ThreadData {
        self.data.get()
    }

    /// # Safety
    /// The caller is this anchor's thread.
    pub(crate) unsafe fn wait_for_collection(&self) {
        // SAFETY: `with_mmtk` has the mutator borrowed, and does not use it while this is set.
        let caller = unsafe { self.caller.get().as_mut() };
        let caller = caller.expect("call MMTk inside Thread::with_mmtk if it can collect");
        caller.wait_for_collection();
        assert!(caller.data().anchor() == Some(NonNull::from(self)), "{SWAPPED}");
    }
}

fn tls_of<VM: Runtime>(anchor: NonNull<Anchor<VM>>) -> VMMutatorThread {
    VMMutatorThread(VMThread(OpaquePointer::from_address(Address::from_mut_ptr(anchor.as_ptr()))))
}
