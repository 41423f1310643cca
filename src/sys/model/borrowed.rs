//! The words that stand for memory which a runtime owns, found by address.
//!
//! loom demands that making an atomic happens-before each use of it. A word made at its location's
//! first access would so order that access before all others, and hide races. Words are therefore
//! made in batches, the first at an execution's first view.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::checker::Word;
use super::global;
use crate::sys::Pool;

/// A pool builds 8 items at first, so this makes the first batch 32 locations.
const GROUP: usize = 4;

pub(super) struct Location {
    pub(super) word: Word,
    /// The memory's bits when it was given this word.
    pub(super) first: Cell<u64>,
    /// The bits that a view last left in the memory.
    pub(super) written: Cell<u64>,
}

struct Table {
    groups: Pool<[Location; GROUP]>,
    used: Cell<usize>,
    /// From an address and a size to the number of a location.
    known: RefCell<BTreeMap<(usize, usize), usize>>,
}

global! {
    static TABLE: Table = Table {
        groups: Pool::new(u32::MAX, |_| std::array::from_fn(|_| Location {
            word: Word::new(0),
            first: Cell::new(0),
            written: Cell::new(0),
        })),
        used: Cell::new(0),
        known: RefCell::default(),
    };
}

/// The location for the `size` bytes at `address`. If `bits` finds that they were changed other
/// than through a view, they are a new variable and get a new location.
pub(super) fn locate(address: usize, size: usize, bits: impl Fn() -> u64) -> &'static Location {
    let table: &Table = &TABLE;
    let location = |number: usize| &table.groups.get((number / GROUP) as u32)[number % GROUP];
    let known = table.known.borrow().get(&(address, size)).copied();
    if let Some(known) = known.map(location).filter(|known| known.written.get() == bits()) {
        return known;
    }
    let number = table.used.replace(table.used.get() + 1);
    table.known.borrow_mut().insert((address, size), number);
    let fresh = location(number);
    fresh.first.set(bits());
    fresh.written.set(bits());
    fresh
}
