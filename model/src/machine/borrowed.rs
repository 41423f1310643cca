//! The variables that stand for memory which a runtime owns, found by address.
//!
//! A location's first view may well race with another, so each is [`Variable::reachable`].

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::here;
use super::races::AccessHistory;
use super::variable::Variable;

pub(super) struct Location {
    pub(super) variable: Variable,
    pub(super) accesses: AccessHistory,
    /// The memory's bits when it was given this variable.
    pub(super) first: u64,
    /// The bits that a view last left in the memory.
    pub(super) written: Cell<u64>,
}

/// For each address and size, the locations that it has had. The last is the current one.
type Table = RefCell<BTreeMap<(usize, usize), Vec<Rc<Location>>>>;

/// The location for the `size` bytes at `address`, which hold `bits`. If they were changed other
/// than through a view, they are a new variable and get a new location.
pub(super) fn locate(address: usize, size: usize, bits: u64) -> &'static Location {
    static KEY: u8 = 0;
    let here = here();
    let mut table = here.execution.statics.get_or_insert(&KEY, Table::default).borrow_mut();
    let known = table.entry((address, size)).or_default();
    if known.last().is_none_or(|last| last.written.get() != bits) {
        let (variable, accesses) = (Variable::reachable(0), AccessHistory::default());
        known.push(Rc::new(Location { variable, accesses, first: bits, written: Cell::new(bits) }));
    }
    // SAFETY: the table keeps the location until the next execution starts, and nothing that a
    // model makes may be used after its execution.
    let location = unsafe { &*Rc::as_ptr(&known[known.len() - 1]) };
    assert!(
        location.variable.is_reachable() || std::thread::panicking(),
        "jmm: loom cannot follow this variable, because nothing orders its first view before this \
         one. View it before sharing it, or use the search: `jmm::model::check` under \
         `--cfg shuttle`"
    );
    location
}
