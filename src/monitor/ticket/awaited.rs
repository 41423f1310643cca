//! Letting others past the ticket of a task that will not be polled for a long time.
//!
//! Tasks wait without limit for a task that is ahead of them in the queue. So whoever keeps a task from being
//! polled, while others run on, must mark its ticket as away. It finds that through the OS thread that polls.

use crate::monitor::fat::{self, Key};
use crate::monitor::word::MonitorIndex;
use crate::sys::{hooks, local_cell};

local_cell! {
    /// The ticket that was last left pending by a poll on this OS thread.
    static LAST: Option<AwaitedTicket> = None;
}

/// Where a task's ticket was when it was last polled. It may have left since.
#[derive(Clone, Copy)]
pub(crate) struct AwaitedTicket {
    pub(super) monitor_index: MonitorIndex,
    pub(super) key: Key,
    pub(super) seat_id: u64,
}

impl AwaitedTicket {
    pub(super) fn note(self) {
        LAST.set(Some(self));
    }

    /// Runs `poll`, and returns the ticket that it has left pending, if any.
    pub(crate) fn left_by<R>(poll: impl FnOnce() -> R) -> (R, Option<Self>) {
        LAST.set(None);
        (poll(), LAST.get())
    }

    /// Nobody counts on the ticket until its next poll. This wakes its task, so that there is one.
    pub(crate) fn step_away(self) {
        let _call = hooks::observe();
        let thread = fat::lock_at(self.monitor_index).send_task_away(self.key, self.seat_id);
        if let Some(thread) = &thread {
            thread.signal().raise();
        }
    }
}
