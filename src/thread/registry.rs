//! The threads that a dump looks at.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;

use super::{AlreadyStarted, Thread};
use crate::internal::UntrackedMutex;
use crate::sys::{self, global};

pub(super) struct Listing {
    thread: Thread,
    /// How many [`Listed`] there are for it.
    count: u32,
}

global! {
    /// By thread id.
    pub(super) static LIVE: UntrackedMutex<BTreeMap<u64, Listing>> =
        UntrackedMutex::new(BTreeMap::new());
}

/// Keeps a thread among the [`listed`] until it is dropped.
pub(crate) struct Listed(NonZero<u64>);

impl Listed {
    pub(crate) fn new(thread: &Thread) -> Self {
        let first = || Listing { thread: thread.context_seat(), count: 0 };
        LIVE.lock().entry(thread.id()).or_insert_with(first).count += 1;
        Self(NonZero::new(thread.id()).expect("an id is positive"))
    }

    /// Starts `thread` and lists it. No fork comes between, since its child ends only listed threads.
    pub(super) fn start(thread: &Thread) -> Result<Self, AlreadyStarted> {
        crate::announce::section::without_fork(|| thread.start().map(|()| Self::new(thread)))
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        if !sys::others_are_gone()
            && let Entry::Occupied(mut entry) = LIVE.lock().entry(self.0.get())
        {
            entry.get_mut().count -= 1;
            if entry.get().count == 0 {
                entry.remove();
            }
        }
    }
}

/// Every live thread, and any ended one that is still current or awaits a monitor, by rising id.
pub(crate) fn listed() -> Vec<Thread> {
    LIVE.lock().values().map(|listing| listing.thread.clone()).collect()
}

/// The ids of the threads that a `fork` has left behind.
static VANISHED: UntrackedMutex<BTreeSet<u64>> = UntrackedMutex::new(BTreeSet::new());

pub(super) fn note_vanished(ids: &BTreeSet<u64>) {
    LIVE.lock().retain(|id, _| !ids.contains(id));
    VANISHED.lock().extend(ids);
}

pub(crate) fn has_vanished(id: u64) -> bool {
    VANISHED.lock().contains(&id)
}
