//! Who owns and who awaits each fat monitor, at one instant.

use std::fmt;

use super::state::Holder;
use super::{Locked, MONITORS, Slot};
use crate::monitor::cell::WordCell;
use crate::monitor::word::Lock;
use crate::thread::Thread;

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
pub struct MonitorId {
    slot: u32,
    generation: u32,
}

impl fmt::Display for MonitorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.slot, self.generation)
    }
}

impl Locked {
    fn id(&self) -> MonitorId {
        MonitorId { slot: self.slot.index.0, generation: self.inner.generation }
    }

    fn describe(&mut self) -> MonitorSnapshot {
        // Pinned, or the owner could exit and end, and leave its record to a stranger.
        self.pin_owner();
        let owner = match self.holder() {
            Holder::Owner(id) => id.record().tenant(),
            Holder::Free | Holder::Reserved => None,
        };
        self.settle();
        let queued = self.inner.queues.iter().map(|node| node.thread.clone()).collect();
        MonitorSnapshot { id: self.id(), owner, queued }
    }
}

impl WordCell {
    pub(in crate::monitor) fn monitor_id(&self) -> Option<MonitorId> {
        let Lock::Fat(index) = self.load().lock() else { return None };
        super::lock(self, index).map(|monitor| monitor.id())
    }
}

/// A fat monitor that has tickets.
pub(crate) struct MonitorSnapshot {
    pub(crate) id: MonitorId,
    pub(crate) owner: Option<Thread>,
    /// The entry queue and the wait set, in no order.
    pub(crate) queued: Vec<Thread>,
}

/// Runs `inspect` on every monitor that has tickets, while no ticket can be made or finished.
///
/// Both happen only under a monitor's lock, and this holds them all. A ticket's thread can neither
/// enter nor exit, so what the snapshot says that it owns or awaits is exact. No other code holds
/// two monitors' locks. `inspect` must use no monitor, and runs again if the pool grew meanwhile.
pub(crate) fn snapshot<R>(mut inspect: impl FnMut(&[MonitorSnapshot]) -> R) -> R {
    let mut locked: Vec<Locked> = Vec::new();
    loop {
        locked.extend(MONITORS.slots.iter().skip(locked.len()).map(Slot::lock));
        let with_tickets = locked.iter_mut().filter(|monitor| !monitor.inner.queues.is_empty());
        let result = inspect(&with_tickets.map(Locked::describe).collect::<Vec<_>>());
        if MONITORS.slots.iter().count() == locked.len() {
            return result;
        }
    }
}
