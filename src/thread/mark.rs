//! Telling whether the calling OS thread is inside some call.

use crate::sys::{self, Untracked};

/// Names one OS thread, or none. A thread can only ask whether it is the one, which it has written
/// itself if so. So the accesses need no order.
pub(crate) struct ThreadMark(Untracked);

impl ThreadMark {
    pub(crate) const fn new() -> Self {
        Self(Untracked::new(0))
    }

    /// Clear it before the thread ends, since a later thread may get the same number.
    pub(crate) fn set(&self) {
        self.0.set(sys::take_thread_number() as u64 + 1);
    }

    pub(crate) fn clear(&self) {
        self.0.set(0);
    }

    pub(crate) fn is_mine(&self) -> bool {
        self.0.get().checked_sub(1).is_some_and(|number| number == sys::thread_number() as u64)
    }
}
