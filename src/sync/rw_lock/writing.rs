//! Taking and releasing the write lock.

use std::time::Duration;

use super::raw::{BlockLimit, GLANCES, RawRwLock};
use super::reading::Reading;
use super::state::{
    ASLEEP, Flags, HELD, NO_FLAGS, READERS_QUEUED, RESERVED, State, UNFENCED, WANTED, WILL_RETRY,
};
use crate::announce::Audience;
use crate::barrier;
use crate::sys;
use crate::thread::{Interrupted, current};

/// The write lock, and the state that taking it has left.
#[derive(Clone, Copy)]
pub(super) struct Writing(State);

impl RawRwLock {
    #[inline(always)]
    #[track_caller]
    pub(super) fn write(&self, limit: BlockLimit) -> Result<Option<Writing>, Interrupted> {
        limit.heed_interrupt()?;
        if limit == BlockLimit::For(Duration::ZERO) {
            return Ok(self.try_write());
        }
        match self.attempt_write(RESERVED) {
            Some(writing) => Ok(Some(writing)),
            None => self.write_slowly(limit),
        }
    }

    pub(super) fn try_write(&self) -> Option<Writing> {
        if self.hooks.misses_release(true) {
            return None;
        }
        let _call = self.hooks.writer_step();
        // This only spares the readers a scan that would fail.
        if self.has_readers(self.load().audience()) { None } else { self.take(NO_FLAGS, NO_FLAGS) }
    }

    #[cold]
    #[track_caller]
    fn write_slowly(&self, limit: BlockLimit) -> Result<Option<Writing>, Interrupted> {
        if self.is_written_here() {
            return limit.refuse("write", "write");
        }
        if self.is_read_here() {
            return limit.refuse("write", "read");
        }
        match self.spin_to_write(limit, RESERVED) {
            Some(writing) => Ok(Some(writing)),
            None => self.queue_to_write(limit),
        }
    }

    pub(super) fn spin_to_write(&self, limit: BlockLimit, blocked_by: Flags) -> Option<Writing> {
        let mut writing = None;
        // It tries again at once only while readers hold back for that. Beside another writer, it is
        // quicker for the two to take turns.
        let is_awaited = || self.load().has(WILL_RETRY);
        if sys::may_spin() && is_awaited() {
            sys::glance(GLANCES, || {
                writing = self.attempt_write(blocked_by);
                writing.is_some() || !is_awaited()
            });
        }
        // Readers that outnumber the cores are not all about to leave, and some need this core.
        let is_crowded =
            || self.counted_readers() as usize + self.announced_readers() > sys::cores();
        if writing.is_none() && sys::may_spin() && !is_crowded() {
            limit.spin(|| {
                writing = self.attempt_write(blocked_by);
                writing.is_some()
            });
        }
        writing
    }

    #[inline(always)]
    fn attempt_write(&self, blocked_by: Flags) -> Option<Writing> {
        let _call = self.hooks.writer_step();
        self.take(blocked_by, WILL_RETRY)
    }

    /// Takes the write lock. It fails if a flag in `blocked_by` is set, or if another thread has held
    /// either kind of lock at some time during the call. A scan that it begins has the flags in `scan`.
    #[inline]
    pub(super) fn take(&self, blocked_by: Flags, scan: Flags) -> Option<Writing> {
        // The first call on a thread allocates, so it must not come while the lock is held.
        let me = current::os_thread_id();
        let begin = |state: State| match state.may_have_readers() {
            _ if state.has(HELD | blocked_by) => None,
            true => Some(state.scanning(scan)),
            false => Some(state.held()),
        };
        let old = self.update(begin).ok()?;
        let mut seen = begin(old)?;
        if !seen.has(HELD) {
            seen = self.scan(seen)?;
        }
        self.writer.set(me);
        self.hooks.enter(true);
        Some(Writing(seen))
    }

    /// Takes part in the scan that is in progress in `seen`. If that gets it the lock, it returns the new state.
    #[inline(always)]
    fn scan(&self, seen: State) -> Option<State> {
        let has_readers = if seen.audience().is_only_mine() {
            self.counted_readers() != 0 || self.own_slot().is_some()
        } else {
            if seen.has(UNFENCED) && seen.audience().has_other_threads() {
                self.fence(seen);
            }
            self.has_readers(seen.audience())
        };
        if has_readers {
            return None;
        }
        let end = |state: State| state.continues_scan(seen).then(|| state.held());
        self.update_from(seen, end).ok().map(State::held)
    }

    /// Makes the announcements of the light tier visible, also to writers that come later.
    #[cold]
    fn fence(&self, seen: State) {
        barrier::heavy();
        _ = self.update(|state| (!state.has(HELD)).then(|| state.fenced_since(seen)));
    }

    /// `writing` came from this lock on this thread, and is used once.
    #[inline]
    pub(super) fn unlock_write(&self, Writing(held): Writing) {
        if !sys::abandoned() {
            let _call = self.hooks.writer_step();
            self.release(held, held.audience().after_write());
        }
    }

    /// As [`unlock_write`](Self::unlock_write), but the thread stays in as a reader.
    pub(super) fn downgrade(&self, _: Writing) -> Reading {
        let _call = self.hooks.writer_step();
        let reading = self.enter(NO_FLAGS).expect("nothing refuses it");
        let held = self.load();
        self.release(held, held.audience());
        self.hooks.enter(false);
        reading
    }

    /// Ends a write, which leaves `audience`. The state is probably still `seen`.
    #[inline(always)]
    fn release(&self, seen: State, audience: Audience) {
        self.hooks.exit(true);
        self.writer.set(0);
        let unless_queued = |state: State| {
            (!state.has(READERS_QUEUED | ASLEEP | WANTED)).then(|| state.released(audience))
        };
        if self.update_from(seen, unless_queued).is_err() {
            self.release_to_queue(audience);
        }
    }
}
