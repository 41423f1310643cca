//! What an adder asks of the system.

use super::{controls, local_cell};

pub(crate) fn cores() -> usize {
    controls::settings().cores.get()
}

local_cell! {
    static NUMBER: usize = usize::MAX;
}

/// The calling thread's number if it has [taken](take_thread_number) one, or else a number that no
/// thread takes.
pub(crate) fn thread_number() -> usize {
    NUMBER.get()
}

/// Gives the calling thread a number, unless it has one. No number is used twice in an execution.
pub(crate) fn take_thread_number() -> usize {
    if NUMBER.get() == usize::MAX {
        NUMBER.set(super::checker::thread_index());
    }
    NUMBER.get()
}
