//! The bits of a variable, as pure functions.

use std::ptr::{self, NonNull};
use std::sync::Arc;

use crate::announce::Audience;

/// An object's address and its [`Audience`].
///
/// The tier lies in bits that the alignment of an `Arc`'s counts leaves clear, and the marks above the
/// addresses that systems usually give out. A mark for which there is no room counts as set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Word(pub(super) u64);

impl Word {
    /// Arm keeps tags in the top byte.
    const ROOM: u64 = if cfg!(target_arch = "aarch64") { 0xFF << 48 } else { Audience::MARKS };
    /// Says that the address uses that room itself.
    pub(super) const WIDE: u64 = 1;
    /// An address of 32 bits may be aligned to only four.
    const SHIFT: u32 = if usize::BITS < 64 { 3 } else { 0 };

    #[inline]
    pub(super) fn of<T>(object: Option<&Arc<T>>) -> Self {
        Self::at(object.map_or(0, |object| Arc::as_ptr(object).expose_provenance() as u64))
    }

    #[inline]
    fn at(address: u64) -> Self {
        let bits = address << Self::SHIFT;
        assert!(bits.is_multiple_of(8), "jmm: this `Arc`'s address has no bits to spare");
        Self(if bits & Self::ROOM == 0 { bits } else { bits | Self::WIDE })
    }

    /// The marks that are not stored.
    #[inline(always)]
    fn implied(self) -> u64 {
        Audience::MARKS & if self.0 & Self::WIDE == 0 { !Self::ROOM } else { u64::MAX }
    }

    #[inline(always)]
    pub(super) fn audience(self) -> Audience {
        Audience::in_word(self.0 | self.implied())
    }

    #[inline(always)]
    pub(super) fn stored_audience(self) -> Audience {
        Audience::in_word(self.0 & !self.implied())
    }

    #[inline(always)]
    pub(super) fn with(self, audience: Audience) -> Self {
        let stored = Audience::BITS & !self.implied();
        Self(self.0 & !stored | audience.bits() & stored)
    }

    #[inline(always)]
    pub(super) fn address(self) -> u64 {
        (self.with(Audience::in_word(0)).0 & !Self::WIDE) >> Self::SHIFT
    }

    #[inline(always)]
    pub(super) fn object<T>(self) -> Option<NonNull<T>> {
        NonNull::new(ptr::with_exposed_provenance_mut(self.address() as usize))
    }

    /// # Safety
    /// The word is null, or the caller owns a reference to its `T`, and gives it up.
    #[inline]
    pub(super) unsafe fn into_arc<T>(self) -> Option<Arc<T>> {
        // SAFETY: the caller's promise.
        self.object().map(|object| unsafe { Arc::from_raw(object.as_ptr()) })
    }
}

#[cfg(all(test, not(model), target_pointer_width = "64"))]
mod tests {
    use super::{Audience, Word};

    #[test]
    fn any_address_survives_any_audience_and_loses_no_mark() {
        for address in [
            0xFFFF_FFF8,           // 32 bits
            0x0000_7FFF_FFFF_FFF8, // 47 bits
            0xB400_007F_FFFF_FFF8, // tagged
            0x00FF_FFFF_FFFF_FFF8, // five levels of page tables
            0xFFFF_FD7F_FFFF_FFF8, // the upper half
        ] {
            for bits in [0, Audience::BITS, 0x0101 << 48 | 0b10, 0x8080 << 48 | 0b100] {
                let word = Word::at(address).with(Audience::in_word(bits));
                assert_eq!(word.address(), address);
                assert_eq!(word.audience().bits() & (bits | 0b110), bits);
            }
        }
    }
}
