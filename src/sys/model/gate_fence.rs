//! The fences of a gate's handshake or, under `Tuning::gate_stand_in`, a lock in their place.
//!
//! The lock keeps each pass apart from each closing and orders the two, which is all that the
//! handshake promises. The gate's own models show that it keeps that promise.

use super::hidden::{Mutex, MutexGuard};
use super::{asymmetric, tuning};

pub(crate) struct GateFence(Mutex<()>);

#[allow(clippy::unused_self, reason = "the three calls go together")]
impl GateFence {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(()))
    }

    /// Held through a pass of the gate, and through its closing.
    pub(crate) fn serialize(&self) -> Option<MutexGuard<'_, ()>> {
        tuning().gate_stand_in.then(|| self.0.lock())
    }

    pub(crate) fn light(&self) {
        if !tuning().gate_stand_in {
            asymmetric::light();
        }
    }

    pub(crate) fn heavy(&self) {
        if !tuning().gate_stand_in {
            asymmetric::heavy();
        }
    }
}
