//! What a thread dump calls a fat monitor or a read-write lock.

use std::fmt;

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
    pub(super) fn of_fat(slot: u32, generation: u32) -> Self {
        Self(Named::Fat { slot, generation })
    }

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
