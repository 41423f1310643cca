//! Who owns and who awaits each fat monitor, at one instant.

use std::fmt;

use super::{Locked, Slot};
use crate::monitor::Owner;
use crate::monitor::cell::WordCell;
use crate::monitor::word::{LockBits, SlotIndex};
use crate::thread::{State, Thread};

/// Names a monitor in a thread dump, for as long as threads queue for it or wait on it.
///
/// No monitor knows its object's address, so a runtime matches this against
/// [`Header::monitor_id`](crate::raw::Header::monitor_id). An id is never used again.
///
/// ```
/// use jmm::raw::{Context, Header};
///
/// let (header, owner, mut other) = (Header::new(), Context::new(), Context::new());
/// header.enter(&owner);
/// assert_eq!(header.monitor_id(), None);
/// let _queued = header.begin_enter(&mut other);
/// assert!(header.monitor_id().is_some());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MonitorId(Named);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Named {
    Fat { slot: u32, generation: u32 },
    RwLock(u64),
}

impl MonitorId {
    pub(crate) fn of_rw_lock(number: u64) -> Self {
        Self(Named::RwLock(number))
    }
}

impl fmt::Display for MonitorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Named::Fat { slot, generation } => write!(f, "{slot}.{generation}"),
            Named::RwLock(number) => write!(f, "rw.{number}"),
        }
    }
}

impl Locked {
    fn id(&self) -> MonitorId {
        MonitorId(Named::Fat { slot: self.slot.index.0, generation: self.inner.generation })
    }

    pub(in crate::monitor) fn owner(&mut self) -> Option<Owner> {
        // Keep the owner from exiting, or it could end and its record go to another thread.
        let id = self.hold_off_exit().owner().filter(|&id| !self.release_if_ended(id))?;
        Some(Owner { thread: id.record().occupant()?, depth: self.inner.nested + 1 })
    }

    fn describe(&mut self) -> MonitorSnapshot {
        let owner = self.owner().map(|owner| owner.thread);
        let queued =
            self.inner.queues.iter().map(|(_, it)| (it.thread.clone(), it.thread.activity().state));
        MonitorSnapshot { id: self.id(), owner, queued: queued.collect() }
    }
}

impl WordCell {
    pub(in crate::monitor) fn fat_monitor_id(&self) -> Option<MonitorId> {
        let LockBits::Fat(index) = self.load().lock() else { return None };
        super::lock(self, index).map(|monitor| monitor.id())
    }
}

/// A fat monitor that has tickets.
pub(crate) struct MonitorSnapshot {
    pub(crate) id: MonitorId,
    pub(crate) owner: Option<Thread>,
    /// The entry queue and the wait set, in no order.
    pub(crate) queued: Vec<(Thread, State)>,
}

/// Those of the monitors in `slots` that have tickets, all at one instant. It also runs `meanwhile` then.
///
/// A ticket is made and finished only under its monitor's lock, and this holds all those locks at
/// once. A ticket's thread can neither enter nor exit, so what the snapshot says that it owns or
/// awaits is exact. The locks are taken in rising order, and no other code holds two.
pub(crate) fn snapshot(mut slots: Vec<u32>, meanwhile: impl FnOnce()) -> Vec<MonitorSnapshot> {
    slots.sort_unstable();
    slots.dedup();
    let mut locked: Vec<Locked> =
        slots.into_iter().map(|it| Slot::at(SlotIndex(it)).lock()).collect();
    meanwhile();
    let with_tickets = locked.iter_mut().filter(|monitor| !monitor.inner.queues.is_empty());
    with_tickets.map(Locked::describe).collect()
}
