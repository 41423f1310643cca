//! Who holds a lock, for a debugger or a monitoring call.

use super::cell::WordCell;
use super::fat;
use super::word::LockBits;
use crate::thread::Thread;

/// Who held a lock at one instant. It orders no memory.
///
/// ```
/// use jmm::raw::{Context, Header};
///
/// let (header, cx) = (Header::new(), Context::new());
/// assert_eq!(header.owner(), None);
/// header.enter(&cx);
/// header.enter(&cx);
/// let owner = header.owner().expect("the lock is held");
/// assert_eq!((&owner.thread, owner.depth), (cx.thread(), 2));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "GetObjectMonitorUsage")]
pub struct Owner {
    /// The holder. It may have ended, if it has forgotten a guard or a `fork` has left it behind.
    pub thread: Thread,
    /// How many times it must exit. At least one.
    pub depth: u64,
}

impl WordCell {
    /// It takes no bias away.
    pub(super) fn owner(&self) -> Option<Owner> {
        self.release_if_ended();
        loop {
            match self.load().lock() {
                LockBits::Inline(lock) => {
                    // Read the word again under the record's lock. The holder may have exited and
                    // ended since, and its id gone to another thread.
                    let id = lock.holder()?;
                    let found = id.record().occupant_with(|| match self.load().lock() {
                        LockBits::Inline(now) if now.holder() == Some(id) => Some(now.depth()),
                        _ => None,
                    });
                    if let (thread, Some(depth)) = found {
                        return Some(Owner { thread: thread?, depth: depth.into() });
                    }
                }
                LockBits::Fat(index) => {
                    if let Some(mut monitor) = fat::lock(self, index) {
                        return monitor.owner();
                    }
                }
                LockBits::Forwarded(_) => return None,
            }
        }
    }
}
