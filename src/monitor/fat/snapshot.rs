//! Who owns and who awaits each fat monitor, at one instant.

use std::fmt;

use super::queues::List;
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
    pub(crate) queued: Vec<Queued>,
}

pub(crate) struct Queued {
    pub(crate) thread: Thread,
    /// In the wait set, not the entry queue.
    pub(crate) waiting: bool,
}

/// Runs `inspect` on every monitor that has tickets, while all of them are locked.
///
/// A ticket is served and dropped only under its monitor's lock, and its thread can neither enter
/// nor exit meanwhile. So what the snapshot says that a queued thread owns or awaits is exact.
/// No other code holds two monitors' locks. `inspect` must use no monitor.
pub(crate) fn snapshot<R>(inspect: impl FnOnce(Vec<MonitorSnapshot>) -> R) -> R {
    let locked: Vec<Locked> = MONITORS
        .slots
        .iter()
        .map(Slot::lock)
        .filter(|monitor| !monitor.inner.queues.is_empty())
        .collect();
    let describe = |monitor: &Locked| MonitorSnapshot {
        id: monitor.id(),
        owner: match monitor.holder() {
            Holder::Owner(id) => id.record().tenant(),
            Holder::Free | Holder::Reserved => None,
        },
        queued: (monitor.inner.queues.iter())
            .map(|node| Queued { thread: node.thread.clone(), waiting: node.list == List::Wait })
            .collect(),
    };
    inspect(locked.iter().map(describe).collect())
}
