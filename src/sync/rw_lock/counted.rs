//! The read locks that the calling thread holds with no slot to announce them in.
//!
//! The map exists only while it has an entry. So it needs no destructor, and works in any other.

use std::collections::BTreeMap;
use std::ptr::NonNull;

use crate::sys::{self, local_cell};

/// By a lock's id: how many of its read locks.
type Counts = BTreeMap<u64, u64>;

local_cell! {
    /// From `Box::leak`.
    static COUNTS: Option<NonNull<Counts>> = None;
}

local_cell! {
    static IS_IN_USE: bool = false;
}

#[cold]
fn with_counts<R>(body: impl FnOnce(&mut Counts) -> R) -> R {
    if IS_IN_USE.get() {
        sys::abort_with(
            "jmm: the global allocator uses an RwLock, which itself may allocate. \
             Use a lock there that does not, such as std's.",
        );
    }
    IS_IN_USE.set(true);
    // SAFETY: the cell owns the box, and gives it up below.
    let mut counts =
        COUNTS.get().map_or_else(Box::default, |it| unsafe { Box::from_raw(it.as_ptr()) });
    COUNTS.set(None);
    let result = body(&mut counts);
    COUNTS.set(Some(counts).filter(|it| !it.is_empty()).map(|it| Box::leak(it).into()));
    IS_IN_USE.set(false);
    result
}

#[inline]
pub(super) fn has(id: u64) -> bool {
    COUNTS.get().is_some() && with_counts(|counts| counts.contains_key(&id))
}

pub(super) fn add(id: u64) {
    with_counts(|counts| *counts.entry(id).or_default() += 1);
}

pub(super) fn remove(id: u64) {
    with_counts(|counts| {
        if let Some(count @ 2..) = counts.remove(&id) {
            counts.insert(id, count - 1);
        }
    });
}
