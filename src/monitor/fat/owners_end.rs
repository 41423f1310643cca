//! Releasing a fat monitor whose owner's context has ended.
//!
//! Whoever wants the monitor does that. Sleepers cannot, so while any depends on the owner's exit, the
//! monitor watches the owner's record, and the ending thread does it for them.

use super::state::Holder;
use super::{Locked, Slot};
use crate::monitor::word::SlotIndex;
use crate::thread::record::RecordId;

impl Locked {
    /// For a caller that has seen `seen` own the monitor. Returns whether it is now released. This
    /// leaves a monitor that watches to the ending thread, and so it wakes nobody.
    pub(super) fn release_if_ended(&mut self, seen: RecordId) -> bool {
        seen.record().may_have_ended(|| true)
            && self.inner.watched.is_none()
            && self.hold_off_exit().owner().is_some_and(|owner| self.release_for(owner))
    }

    /// Watches `owner`, whose exit is held off, and nobody else. If that has ended, it releases
    /// the monitor instead.
    pub(super) fn watch(&mut self, owner: Option<RecordId>) {
        if owner == self.inner.watched {
            return;
        }
        let slot: u32 = self.slot.index.0;
        self.inner.watched.take().inspect(|old| old.record().unwatch(slot));
        match owner {
            Some(owner) if !owner.record().watch(slot, look_again) => _ = self.release_for(owner),
            _ => self.inner.watched = owner,
        }
    }

    fn release_for(&mut self, owner: RecordId) -> bool {
        owner.record().release_if_ended(self.inner.nested + 1, || {
            self.inner.nested = 0;
            self.publish(Holder::Free);
            true
        })
    }
}

/// The rules are restored when the lock is released, which watches the owner afresh.
fn look_again(slot: u32) {
    Slot::at(SlotIndex(slot)).lock().watch(None);
}
