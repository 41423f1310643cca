//! The read locks that the calling thread holds with no slot to announce them in.
//!
//! The map exists only while it has an entry. So it needs no destructor, and works in any other.

use std::collections::BTreeMap;
use std::ptr::NonNull;

use crate::sys::local_cell;

/// By a lock's id: how many of its read locks.
type Counts = BTreeMap<u64, u64>;

local_cell! {
    /// From `Box::leak`.
    static COUNTS: Option<NonNull<Counts>> = None;
}

/// The map is taken out meanwhile, since the allocator may take a read lock too.
#[cold]
fn with_counts<R>(body: impl FnOnce(&mut Counts) -> R) -> R {
    // SAFETY: the cell owns the box, and gives it up below.
    let mut counts =
        COUNTS.get().map_or_else(Box::default, |it| unsafe { Box::from_raw(it.as_ptr()) });
    COUNTS.set(None);
    let result: R = body(&mut counts);
    if !counts.is_empty() {
        COUNTS.set(Some(Box::leak(counts).into()));
    }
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
