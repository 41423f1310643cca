//! Releasing a fat monitor whose owner's context has ended.
//!
//! Whoever wants the monitor does that. Sleepers cannot, so while any depends on the owner's exit, the
//! monitor *watches* the owner: it leaves a request in the owner's record, and the ending thread does it for them.
//!
//! One owner often comes back, so a request is left in place after its exit. That is
//! only for a record that is kept, which passes to another thread only after its own has ended and has
//! answered every request.

use super::state::Holder;
use super::{Locked, lock_at};
use crate::monitor::word::MonitorIndex;
use crate::thread::record::{RecordId, WatchLasts};

#[derive(Default)]
pub(super) struct Watch {
    request: Option<Request>,
    /// Sleepers depend on the exit of that record's thread.
    is_on: bool,
}

/// What the monitor has left in a record.
#[derive(Clone, Copy)]
struct Request {
    owner: RecordId,
    lasts: WatchLasts,
}

impl Request {
    /// Whether it must be withdrawn, now that the monitor is to watch `owner`, or nobody.
    fn is_stale(self, owner: Option<RecordId>) -> bool {
        match owner {
            Some(owner) => owner != self.owner,
            None => self.lasts == WatchLasts::WhileLocksAreHeld,
        }
    }
}

impl Locked {
    /// For a caller that has seen `seen` own the monitor. Returns whether it is now released. This
    /// leaves a monitor that watches to the ending thread, and so it wakes nobody.
    pub(super) fn release_if_ended(&mut self, seen: RecordId) -> bool {
        if !seen.record().looks_ended() || self.inner.watch.is_on {
            return false;
        }
        // If the oldest ticket sleeps, another is awake. Once that has looked, the monitor watches.
        let queues = &self.inner.queues;
        let may_hand_off = queues.oldest().is_some_and(|key| queues.get(key).status.is_awake());
        let Some(owner) = self.force_slow_exit().owner() else { return false };
        self.release_for(owner, may_hand_off)
    }

    /// Watches `owner`, whose exit is held off, and nobody else. If that has ended, it releases
    /// the monitor instead. Returns whether it watches.
    pub(super) fn watch(&mut self, owner: Option<RecordId>) -> bool {
        if self.inner.watch.request.is_some_and(|request| request.is_stale(owner)) {
            self.withdraw_request();
        }
        if let Some(owner) = owner
            && self.inner.watch.request.is_none()
        {
            match owner.record().watch(self.fat.index.0, look_again) {
                Some(lasts) => self.inner.watch.request = Some(Request { owner, lasts }),
                None => _ = self.release_for(owner, true),
            }
        }
        self.inner.watch.is_on = owner.is_some() && self.inner.watch.request.is_some();
        self.inner.watch.is_on
    }

    pub(super) fn withdraw_request(&mut self) {
        if let Some(request) = std::mem::take(&mut self.inner.watch).request {
            request.owner.record().unwatch(self.fat.index.0);
        }
    }

    /// An end counts as an exit for the oldest ticket's turn, or owners that end could overtake it for ever.
    fn release_for(&mut self, owner: RecordId, may_hand_off: bool) -> bool {
        owner.record().release_if_ended(self.inner.nested + 1, || {
            self.inner.nested = 0;
            let holder = if may_hand_off { self.next_holder() } else { Holder::Free };
            self.set_holder(holder);
            true
        })
    }
}

/// The rules are restored when the lock is released, which watches the owner afresh.
fn look_again(index: u32) {
    lock_at(MonitorIndex(index)).withdraw_request();
}
