//! Things that must be gone when an execution ends.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::basics::{Line, describe_line};
use crate::execution::Execution;
use crate::machine::{here, live};

#[derive(Default)]
struct Ledger {
    /// What each was, and where it was made. `None` once it is gone.
    entries: Vec<Option<(&'static str, Option<Line>)>>,
    /// The entries of raw memory.
    by_address: BTreeMap<usize, Tracked>,
}

fn ledger(execution: &Execution) -> &RefCell<Ledger> {
    static KEY: u8 = 0;
    execution.statics.get_or_insert(&KEY, RefCell::default)
}

fn find_leak(execution: &Execution) -> Option<String> {
    let (what, line) = *ledger(execution).borrow().entries.iter().flatten().next()?;
    Some(format!(
        "{what} leaked: one that was made{} has outlived every thread",
        describe_line(" at ", line)
    ))
}

/// It fails the model unless it is [released](Self::release) by the end of its execution.
#[derive(Clone, Copy, Debug)]
pub struct Tracked {
    execution: u64,
    index: usize,
}

impl Tracked {
    pub fn new(what: &'static str) -> Self {
        let here = here();
        here.execution.find_leak.set(Some(find_leak));
        let entries = &mut ledger(&here.execution).borrow_mut().entries;
        entries.push(Some((what, here.thread.line.get())));
        Self { execution: here.execution.id, index: entries.len() - 1 }
    }

    pub fn release(self) {
        if let Some(here) = live().filter(|here| here.execution.id == self.execution) {
            ledger(&here.execution).borrow_mut().entries[self.index] = None;
        }
    }

    pub fn note_allocation(address: usize) {
        let tracked = Self::new("Allocation");
        ledger(&here().execution).borrow_mut().by_address.insert(address, tracked);
    }

    pub fn note_deallocation(address: usize) {
        let Some(here) = live() else { return };
        let tracked = ledger(&here.execution).borrow_mut().by_address.remove(&address);
        tracked
            .expect("jmm: this memory is not from `loom::alloc::alloc`, or has been freed already")
            .release();
    }
}
