//! Taking and releasing a read lock.
//!
//! A slot counts its nested reads, and a reader with no slot notes its lock in [`counted`].
//! Either way a thread can tell that it is a reader already, and then ignores a waiting writer.
//!
//! Where a function takes `blocked_by`, those are the flags that keep the reader out.

use super::counted;
use super::raw::{BlockLimit, GLANCES, RawRwLock};
use super::state::{ASLEEP, FENCE_ON_LEAVING, Flags, HELD, SCANNING, State, WANTED, WILL_RETRY};
use crate::announce::section::without_fork;
use crate::announce::{self, Audience, Block, Slot};
use crate::barrier;
use crate::sys::{self, hooks};
use crate::thread::Interrupted;

/// What blocks a reader that waits behind a queued writer.
const BEHIND_QUEUED_WRITER: Flags = HELD | WANTED;
/// What blocks its first attempts.
pub(super) const BEHIND_ANY_WRITER: Flags = BEHIND_QUEUED_WRITER | WILL_RETRY;
/// What blocks a reader that passes a queued writer.
pub(super) const AHEAD_OF_QUEUE: Flags = HELD;

/// One read lock: where it is announced, or `None` if it is counted.
#[derive(Clone, Copy)]
pub(super) struct Reading(Option<&'static Slot>);

impl RawRwLock {
    /// A thread's only read, of a lock that it has read before and that no writer wants.
    #[inline(always)]
    pub(super) fn read_at_once(&self, blocked_by: Flags) -> Option<Reading> {
        let block = announce::mine().filter(|_| !hooks::is_one_step())?;
        let seen = self.load();
        let slot = block.first_slot()?;
        Audience::if_already_marked(
            seen.0,
            blocked_by | SCANNING,
            block,
            #[inline(always)]
            |audience| self.announce(block, slot, audience, [seen, seen], blocked_by),
        )
    }

    #[cold]
    #[track_caller]
    pub(super) fn read_slowly(&self) -> Reading {
        self.read(BlockLimit::Endless)
            .ok()
            .flatten()
            .expect("only a timeout or an interrupt gives up")
    }

    #[cold]
    pub(super) fn try_read(&self, blocked_by: Flags) -> Option<Reading> {
        if blocked_by == AHEAD_OF_QUEUE && self.hooks.misses_release(false) {
            return None;
        }
        let _call = self.hooks.reader_step();
        let reading = self.nest().or_else(|| self.enter(blocked_by))?;
        self.hooks.enter(false);
        Some(reading)
    }

    #[cold]
    #[track_caller]
    pub(super) fn read(&self, limit: BlockLimit) -> Result<Option<Reading>, Interrupted> {
        limit.heed_interrupt()?;
        let mut reading = None;
        let mut attempt = |blocked_by: Flags| {
            reading = self.try_read(blocked_by);
            reading.is_some()
        };
        let at_first = if sys::may_spin() { BEHIND_ANY_WRITER } else { BEHIND_QUEUED_WRITER };
        let is_in_vain = || sys::may_spin() && self.load().has_outlasted_a_spin();
        if !attempt(at_first) && !is_in_vain() {
            let has_entered = sys::glance(GLANCES, || attempt(at_first));
            if !has_entered {
                limit.spin(|| attempt(BEHIND_QUEUED_WRITER) || is_in_vain());
            }
        }
        match reading {
            Some(_) => Ok(reading),
            None if self.is_written_here() => limit.refuse("read", "write"),
            None => self.queue_to_read(limit),
        }
    }

    fn nest(&self) -> Option<Reading> {
        let slot = self.own_slot()?;
        slot.nest();
        Some(Reading(Some(slot)))
    }

    pub(super) fn enter(&self, blocked_by: Flags) -> Option<Reading> {
        let id = self.take_id();
        let blocked_by = if counted::has(id) { AHEAD_OF_QUEUE } else { blocked_by };
        // A user's model counts every reader, so that it has one word to watch.
        let block = if hooks::is_one_step() { None } else { announce::claim() };
        loop {
            let seen = self.load();
            if seen.has(blocked_by) {
                return None;
            }
            let place = block.and_then(|block| {
                let joined = audience_to_join(seen, block);
                Some((block, joined, block.free_slot()?))
            });
            let reading = match place {
                Some((block, joined, slot)) => {
                    self.announce(block, slot, joined, [seen, seen.announced(joined)], blocked_by)
                }
                None => self.enter_by_count(id, blocked_by),
            };
            if reading.is_some() {
                return reading;
            }
        }
    }

    /// For a reader that changes the state from `seen` to `next`, which has `audience`.
    #[inline(always)]
    fn announce(
        &self,
        block: &Block,
        slot: &'static Slot,
        audience: Audience,
        [seen, next]: [State; 2],
        blocked_by: Flags,
    ) -> Option<Reading> {
        match block.announce(slot, self.id(), audience, self, [seen.0, next.0]) {
            Err(found) if !self.announce_again(block, slot, State(found), blocked_by) => None,
            _ => Some(Reading(Some(slot))),
        }
    }

    /// For a reader that has announced itself, and has found the state changed to `seen`. It withdraws
    /// only if it is refused, since a `try_write` may have failed for its sake.
    #[cold]
    fn announce_again(
        &self,
        block: &Block,
        slot: &Slot,
        mut seen: State,
        blocked_by: Flags,
    ) -> bool {
        while !seen.has(blocked_by) {
            let joined = seen.audience().marked_by(block);
            let next = seen.announced(joined);
            match block.announce(slot, self.id(), joined, self, [seen.0, next.0]) {
                Ok(()) => return true,
                Err(found) => seen = State(found),
            }
        }
        // With a full fence, since the tier that the reader saw may be over.
        self.wake_writer_if_last(slot.withdraw(|| self.load()));
        false
    }

    fn enter_by_count(&self, id: u64, blocked_by: Flags) -> Option<Reading> {
        // The child of a fork could not tell that a count is left over from an attempt.
        if without_fork(|| self.count_in(1, blocked_by)) {
            counted::add(id);
            return Some(Reading(None));
        }
        self.wake_writer_if_last(self.load());
        None
    }

    /// Gives that many readers the lock by the count, unless they are refused.
    pub(super) fn count_in(&self, readers: i64, blocked_by: Flags) -> bool {
        self.add_to_count(readers);
        let is_in = self.update(|state| (!state.has(blocked_by)).then(|| state.counted())).is_ok();
        if !is_in {
            self.add_to_count(-readers);
        }
        is_in
    }

    /// For a thread that the count has been raised for, by the queue. It takes
    /// a read lock of its own in place of that, where a dump can see it.
    pub(super) fn arrive(&self) -> Reading {
        let reading = self.enter(AHEAD_OF_QUEUE).expect("the count keeps writers out");
        self.add_to_count(-1);
        self.hooks.enter(false);
        reading
    }

    /// `reading` came from this lock on this thread, and is used once.
    #[inline(always)]
    pub(super) fn unlock_read(&self, reading: Reading) {
        match reading.0 {
            _ if sys::abandoned() => {}
            Some(slot) => {
                if slot.leave(|| self.load().has(ASLEEP | FENCE_ON_LEAVING)) {
                    self.leave_with_fence();
                }
            }
            None => self.unlock_counted(),
        }
    }

    #[cold]
    fn leave_with_fence(&self) {
        barrier::full();
        self.wake_writer_if_last(self.load());
    }

    #[cold]
    fn unlock_counted(&self) {
        let _call = self.hooks.reader_step();
        counted::remove(self.id());
        self.hooks.exit(false);
        self.add_to_count(-1);
        self.wake_writer_if_last(self.load());
    }

    /// For a reader that has left, and after a full fence has `seen` the state. Of two that leave at once,
    /// one sees both gone.
    fn wake_writer_if_last(&self, seen: State) {
        if seen.has(ASLEEP) && !self.has_readers(seen.audience()) {
            self.wake_first_writer();
        }
    }

    #[inline]
    pub(super) fn own_slot(&self) -> Option<&'static Slot> {
        let id = self.id();
        announce::mine().filter(|_| id != 0)?.slot_of(id)
    }

    pub(super) fn is_read_here(&self) -> bool {
        self.own_slot().is_some() || counted::has(self.id())
    }
}

/// What the owner of `block` makes of the audience in `seen`, as it enters.
fn audience_to_join(seen: State, block: &Block) -> Audience {
    // A writer that sleeps relies on the strict tier.
    if seen.has(ASLEEP) {
        seen.audience().marked_by(block)
    } else {
        seen.audience().joined_by(block)
    }
}
