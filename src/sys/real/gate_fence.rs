//! The fences of a gate's handshake, which a model can replace by a lock.

use super::asymmetric;

pub(crate) struct GateFence;

/// Held through a pass of the gate, and through its closing. Nothing here.
pub(crate) struct Serial;

#[allow(clippy::unused_self, reason = "a model's has state")]
impl GateFence {
    pub(crate) const fn new() -> Self {
        Self
    }

    #[inline(always)]
    pub(crate) fn serialize(&self) -> Serial {
        Serial
    }

    #[inline(always)]
    pub(crate) fn light(&self) {
        asymmetric::light();
    }

    pub(crate) fn heavy(&self) {
        asymmetric::heavy();
    }
}
