//! Where MMTk keeps its bits: a constant for each one that `ObjectModel` asks for.
//!
//! None may lie in jmm's header. All 64 bits of that are in use, and a lock's owner writes the word
//! with plain stores, which would erase MMTk's changes. So they are in side tables. A runtime with
//! a second header word may put them there instead.
//!
//! The forwarding pointer does overwrite the header, but only in an object that has been copied.

use mmtk::util::metadata::MetadataSpec;
use mmtk::vm::{
    ObjectModel, VMBinding, VMGlobalLogBitSpec, VMLocalForwardingBitsSpec,
    VMLocalForwardingPointerSpec, VMLocalLOSMarkNurserySpec, VMLocalMarkBitSpec,
    VMLocalPinningBitSpec,
};

/// For `GLOBAL_LOG_BIT_SPEC`.
pub const LOG_BIT: VMGlobalLogBitSpec = VMGlobalLogBitSpec::side_first();
/// For `LOCAL_FORWARDING_POINTER_SPEC`.
pub const FORWARDING_POINTER: VMLocalForwardingPointerSpec =
    VMLocalForwardingPointerSpec::in_header(0);
/// For `LOCAL_FORWARDING_BITS_SPEC`.
pub const FORWARDING_BITS: VMLocalForwardingBitsSpec = VMLocalForwardingBitsSpec::side_first();
/// For `LOCAL_MARK_BIT_SPEC`.
pub const MARK_BIT: VMLocalMarkBitSpec = VMLocalMarkBitSpec::side_after(FORWARDING_BITS.as_spec());
/// For `LOCAL_PINNING_BIT_SPEC`.
pub const PINNING_BIT: VMLocalPinningBitSpec =
    VMLocalPinningBitSpec::side_after(MARK_BIT.as_spec());
/// For `LOCAL_LOS_MARK_NURSERY_SPEC`.
pub const LOS_MARK_NURSERY: VMLocalLOSMarkNurserySpec =
    VMLocalLOSMarkNurserySpec::side_after(PINNING_BIT.as_spec());

/// Panics if any of MMTk's bits lies in jmm's header. In a `const` block that is a compile error.
pub(crate) const fn check<VM: VMBinding>() {
    macro_rules! refuse_in_header {
        ($($spec:ident),*) => {$(
            assert!(
                !overlaps_header(VM::VMObjectModel::$spec.as_spec()),
                concat!(stringify!($spec), " lies in jmm's header. Take it from jmm_mmtk::layout"),
            );
        )*};
    }
    refuse_in_header!(
        GLOBAL_LOG_BIT_SPEC,
        LOCAL_FORWARDING_BITS_SPEC,
        LOCAL_MARK_BIT_SPEC,
        LOCAL_PINNING_BIT_SPEC,
        LOCAL_LOS_MARK_NURSERY_SPEC
    );
}

const fn overlaps_header(spec: &MetadataSpec) -> bool {
    match spec {
        MetadataSpec::InHeader(bits) => {
            bits.bit_offset < u64::BITS as isize && bits.bit_offset + bits.num_of_bits as isize > 0
        }
        MetadataSpec::OnSide(_) => false,
    }
}

#[test]
fn bits_may_lie_beside_the_header_and_not_in_it() {
    let overlaps = |offset| overlaps_header(&VMLocalForwardingBitsSpec::in_header(offset));
    assert_eq!([-2, -1, 0, 27, 63, 64].map(overlaps), [false, true, true, true, true, false]);
    assert!(!overlaps_header(&FORWARDING_BITS));
}
