//! The threads that the child of a `fork` does not have.

use std::collections::BTreeSet;

use super::record::Record;
use super::{Thread, current, registry};
use crate::sys::Untracked;

static FORKS: Untracked = Untracked::new(0);

/// How many forks lie between the first process and this one. It changes only while there is one thread.
#[inline]
pub(crate) fn fork_count() -> u64 {
    FORKS.get()
}

/// The vanished threads' ids, and the indices of the fat monitors that they have tickets for.
#[derive(Default)]
pub(crate) struct Vanished {
    pub(crate) ids: BTreeSet<u64>,
    pub(crate) monitor_indices: BTreeSet<u32>,
}

/// For the only thread of a new child: ends every thread but itself and `survivors`.
pub(crate) fn all_but(survivors: &[Thread]) -> Vanished {
    FORKS.add(1);
    let kept: BTreeSet<u64> = survivors.iter().map(Thread::id).chain(current::ids()).collect();
    let mut threads = registry::listed();
    threads.extend(Record::all().flat_map(|record| record.abandon_unless(&kept)));
    threads.retain(|thread| !kept.contains(&thread.id()));

    let mut vanished = Vanished::default();
    for seat in threads.iter().flat_map(Thread::seats) {
        seat.signal().abandon();
        vanished.ids.insert(seat.id());
        vanished.monitor_indices.extend(seat.activity().monitor_index);
    }
    registry::note_vanished(&vanished.ids);
    for thread in threads.iter() {
        thread.terminate();
    }
    vanished
}
