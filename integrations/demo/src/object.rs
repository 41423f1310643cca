//! The one shape of object, and how MMTk measures and copies it.

use std::ptr;

use jmm::raw::Header;
use jmm::runtime::Finalization;
use jmm::volatile::ReadMode;
use jmm::{Volatile, VolatilePtr};
use jmm_mmtk::layout;
use mmtk::util::copy::{CopySemantics, GCWorkerCopyContext};
use mmtk::util::{Address, ObjectReference};
use mmtk::vm::slot::SimpleSlot;
use mmtk::vm::{self, ObjectModel};

use crate::census;
use crate::vm::Demo;

/// A root or a field that holds a reference, or null.
pub type Reference = VolatilePtr<Object>;

/// Zeroed memory is a valid object, and MMTk allocates no other.
#[repr(C)]
pub struct Object {
    pub header: Header,
    /// An ordinary field: only a lock or a freeze keeps it right.
    pub value: Volatile<i64>,
    pub link: Reference,
    /// Whether this is a `WeakReference`, whose link keeps nothing alive.
    pub is_weak: Volatile<bool>,
    pub finalization: Finalization,
}

pub const SIZE: usize = size_of::<Object>();
pub const ALIGN: usize = align_of::<Object>();

impl Object {
    /// # Safety
    /// The object stays at this address for `'a`.
    pub unsafe fn at<'a>(object: ObjectReference) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { object.to_raw_address().as_ref() }
    }

    pub fn reference(&self) -> ObjectReference {
        ObjectReference::from_raw_address(Address::from_ref(self)).expect("it is not null")
    }

    pub fn value(&self) -> i64 {
        self.value.load_with(ReadMode::Plain)
    }
}

pub fn slot(reference: &Reference) -> SimpleSlot {
    SimpleSlot::from_address(Address::from_ref(reference))
}

/// A header moves with the rest of the bytes, in whatever state its lock is.
fn move_bytes(from: ObjectReference, to: Address) {
    // SAFETY: MMTk has stopped the world, and gives this worker both places. They may overlap.
    unsafe {
        census::count_move(&Object::at(from).header);
        ptr::copy(from.to_raw_address().to_ptr::<Object>(), to.to_mut_ptr(), 1);
    }
}

impl ObjectModel<Demo> for Demo {
    const GLOBAL_LOG_BIT_SPEC: vm::VMGlobalLogBitSpec = layout::LOG_BIT;
    const LOCAL_FORWARDING_POINTER_SPEC: vm::VMLocalForwardingPointerSpec =
        layout::FORWARDING_POINTER;
    const LOCAL_FORWARDING_BITS_SPEC: vm::VMLocalForwardingBitsSpec = layout::FORWARDING_BITS;
    const LOCAL_MARK_BIT_SPEC: vm::VMLocalMarkBitSpec = layout::MARK_BIT;
    const LOCAL_PINNING_BIT_SPEC: vm::VMLocalPinningBitSpec = layout::PINNING_BIT;
    const LOCAL_LOS_MARK_NURSERY_SPEC: vm::VMLocalLOSMarkNurserySpec = layout::LOS_MARK_NURSERY;
    const UNIFIED_OBJECT_REFERENCE_ADDRESS: bool = true;
    const OBJECT_REF_OFFSET_LOWER_BOUND: isize = 0;

    fn copy(
        from: ObjectReference,
        semantics: CopySemantics,
        context: &mut GCWorkerCopyContext<Demo>,
    ) -> ObjectReference {
        let place = context.alloc_copy(from, SIZE, ALIGN, 0, semantics);
        move_bytes(from, place);
        let copy = Self::get_reference_when_copied_to(from, place);
        context.post_copy(copy, SIZE, semantics);
        copy
    }

    fn copy_to(from: ObjectReference, to: ObjectReference, _: Address) -> Address {
        if from != to {
            move_bytes(from, to.to_raw_address());
        }
        to.to_raw_address() + SIZE
    }

    fn get_reference_when_copied_to(_: ObjectReference, to: Address) -> ObjectReference {
        ObjectReference::from_raw_address(to).expect("MMTk has found room for the copy")
    }

    fn get_current_size(_: ObjectReference) -> usize {
        SIZE
    }

    fn get_size_when_copied(_: ObjectReference) -> usize {
        SIZE
    }

    fn get_align_when_copied(_: ObjectReference) -> usize {
        ALIGN
    }

    fn get_align_offset_when_copied(_: ObjectReference) -> usize {
        0
    }

    fn get_type_descriptor(_: ObjectReference) -> &'static [i8] {
        &[]
    }

    fn ref_to_object_start(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn ref_to_header(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn dump_object(object: ObjectReference) {
        eprintln!("{object}");
    }
}
