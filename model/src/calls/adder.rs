//! The hook for an adder's cells.
//!
//! A busy adder spreads over many cells, which a sum reads one by one. So a sum may count an add and miss an
//! earlier one. A model is too short for that to come about, so the search has each add choose between two
//! cells. That is enough for a sum to count any set of the adds that run beside it.

use super::frame::{Call, hooked};
use crate::basics::Object;
use crate::engine;
use crate::machine::AtomicU64;

/// The cell that a sum reads last.
pub struct SecondCell(AtomicU64);

impl SecondCell {
    pub const fn new(identity: u64) -> Self {
        Self(AtomicU64::later(identity))
    }

    pub fn get(&self) -> Option<&AtomicU64> {
        hooked().filter(|_| cfg!(engine = "search")).map(|_| &self.0)
    }

    /// Makes an update one step, since two cells show all that a collision could. Also returns the cell,
    /// if the update is to go to it.
    pub fn begin_update(&self) -> (Call, Option<&AtomicU64>) {
        let Some((cell, here)) = self.get().zip(hooked()) else { return (Call::OFF, None) };
        let call = Call::brief_on(&here, Object::NONE);
        (call, (engine::choose(&here, 2) == 1).then_some(cell))
    }
}
