//! The hook for an adder's cells.
//!
//! A busy adder spreads over many cells, which a sum reads one by one. So a sum may count an add and miss an
//! earlier one. A model is too short for that to come about, so the search has each add choose between two
//! cells. That is enough for a sum to count any set of the adds that run beside it.

use super::frame::hooked;
use crate::engine;
use crate::machine::AtomicU64;

/// The cell that a sum reads last.
pub struct SecondCell(Option<AtomicU64>);

impl SecondCell {
    pub fn new(identity: u64) -> Self {
        Self(hooked().filter(|_| cfg!(shuttle)).map(|_| AtomicU64::new(identity)))
    }

    pub fn get(&self) -> Option<&AtomicU64> {
        self.0.as_ref()
    }

    /// The cell, if an update is to go to it.
    pub fn choose(&self) -> Option<&AtomicU64> {
        let here = hooked()?;
        self.0.as_ref().filter(|_| engine::choose(&here, 2) == 1)
    }
}
