//! Who owns and who awaits each fat monitor, at one instant.

use super::{Locked, lock_at};
use crate::monitor::cell::WordCell;
use crate::monitor::word::{LockBits, MonitorIndex};
use crate::monitor::{MonitorId, Owner};
use crate::thread::{State, Thread};

impl Locked {
    fn id(&self) -> MonitorId {
        MonitorId::of_fat(self.fat.index.0, self.inner.generation)
    }

    pub(in crate::monitor) fn owner(&mut self) -> Option<Owner> {
        // Keep the owner from exiting, or it could end and its record go to another thread.
        let id = self.force_slow_exit().owner()?;
        if self.release_if_ended(id) {
            return None;
        }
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

/// Those of the monitors at `indices` that have tickets, all at one instant. It also runs `meanwhile` then.
///
/// A ticket is made and finished only under its monitor's lock, and this holds all those locks at
/// once. A ticket's thread can neither enter nor exit, so what the snapshot says that it owns or
/// awaits is exact. The locks are taken in rising order, and no other code holds two.
pub(crate) fn snapshot(mut indices: Vec<u32>, meanwhile: impl FnOnce()) -> Vec<MonitorSnapshot> {
    indices.sort_unstable();
    indices.dedup();
    let mut locked: Vec<Locked> = indices.into_iter().map(|it| lock_at(MonitorIndex(it))).collect();
    meanwhile();
    let with_tickets = locked.iter_mut().filter(|monitor| !monitor.inner.queues.is_empty());
    with_tickets.map(Locked::describe).collect()
}
