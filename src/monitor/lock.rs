//! Entering and exiting a header, in every state of its lock.
//!
//! A lock starts *unlocked*. A thread enters it with one compare-and-swap (CAS) that writes its id
//! and a depth of one into the word, which makes it *thin*. If the same thread keeps coming back,
//! the word becomes *biased* to it: its id stays there while the lock is free, and it enters with a
//! plain store. The owner of a biased or thin lock usually exits with a plain store too.
//!
//! A plain store would erase another thread's CAS, so each goes through the owner's *gate*
//! (`thread/gate.rs`), and another thread changes such a word only during a *visit* to that gate.
//! *Revoking* a bias is no more than that: a visit, and in it a CAS from the free biased word to a
//! thin one that the visitor holds. The former owner does nothing, and need not even be running.
//!
//! A thread that finds the lock held spins for a while. Then it *inflates* the lock: it moves the
//! owner and the depth to a *fat monitor* (`fat/`), leaves that monitor's index in the word, and
//! queues there with a *ticket* (`ticket/`). A wait inflates too, as does an id or a depth that
//! does not fit in the word. The last exit that finds no ticket *deflates* the lock to unlocked.
//!
//! Every function here reads the word, acts on what it finds, and starts again if the word has
//! changed. Each exit is a release and each enter an acquire, on the word or on the fat monitor's
//! state. The one exception is a biased enter, which follows its own thread's exit.
//!
//! For speed, enter and exit have three tiers: the commonest cases, inlined; any other single CAS,
//! in a function that calls nothing and so saves no registers; and all the rest.

use super::bias::{self, Blocking};
use super::cell::WordCell;
use super::fat::{self, Locked, Presence, Wakeup};
use super::outcome::Try;
use super::site::Site;
use super::ticket::Ticket;
use super::word::{InlineLock, LockBits, MAX_DEPTH, Undo, Word};
use super::{LockState, NotOwner};
use crate::sys;
use crate::sys::Ordering::{Acquire, Release};
use crate::thread::Thread;
use crate::thread::gate::{NO_KEY, Pass};
use crate::thread::record::{Record, RecordId};

/// Whether a call has found the lock held already.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Attempt {
    First,
    Retry,
}

impl Site for WordCell {
    fn hooks(&self) -> crate::sys::hooks::Lock {
        self.hooks.share()
    }

    #[inline(always)]
    fn enter(&self, me: &'static Record) -> Undo {
        let _call = self.hooks().enter(me);
        self.enter_inlined(me).unwrap_or_else(|seen| {
            self.enter_cold(seen, me);
            Undo::NONE
        })
    }

    #[inline(always)]
    fn enter_if_free(&self, me: &Record) -> Option<Undo> {
        match self.enter_inlined(me) {
            Ok(undo) => Some(undo),
            Err(seen) => self.try_enter_cold(seen, me).then_some(Undo::NONE),
        }
    }

    fn retry_enter(&self, me: &Record) -> bool {
        self.try_enter_from(self.load(), me, Attempt::Retry)
    }

    fn enter_or_queue(
        &self,
        me: &'static Record,
        thread: Thread,
        presence: Presence,
    ) -> Option<Ticket<'static>> {
        loop {
            if let Some(monitor) = self.lock_fat(self.load(), me) {
                return Some(Ticket::to_enter(monitor, me, thread, presence));
            }
            if self.retry_enter(me) {
                return None;
            }
        }
    }

    #[inline(always)]
    fn exit(&self, me: &Record) -> Result<(), NotOwner> {
        let _call = self.hooks().exit(me);
        let seen = self.load();
        if self.exit_by_store(seen, me) { Ok(()) } else { self.exit_cold(seen, me) }
    }

    #[inline(always)]
    fn with_word(&self, use_word: &mut dyn FnMut(&WordCell)) {
        use_word(self);
    }
}

/// Entering. An `Err` holds the word as last read, for the next tier to go on from.
impl WordCell {
    /// The two common cases: a word that is biased to this thread, and an unlocked one.
    #[inline(always)]
    fn enter_inlined(&self, me: &Record) -> Result<Undo, Word> {
        // A load would fetch another core's cache line to share it, and the CAS fetch it again.
        sys::prefetch_to_write(self);
        let (seen, key) = (self.load(), me.gate.key(Pass::Enter));
        if self.enter_by_store(seen, key, me) {
            return Ok(Undo::of_biased(seen));
        }
        let free = bias::after_routine_use(seen, key, me).ok_or(seen)?;
        self.count_if(self.enter_ungated(seen, free.deeper()), me)?;
        Ok(Undo::of_thin(free))
    }

    #[cold]
    #[inline(never)]
    fn enter_cold(&self, seen: Word, me: &'static Record) {
        if let Err(seen) = self.enter_by_cas(seen, me) {
            self.enter_slow(seen, me);
        }
    }

    #[cold]
    #[inline(never)]
    fn try_enter_cold(&self, seen: Word, me: &Record) -> bool {
        if let LockBits::Inline(lock) = seen.lock()
            && let Some(holder) = lock.holder().filter(|&holder| holder != me.id)
            && !holder.record().may_have_ended(|| self.load() == seen)
        {
            return false;
        }
        match self.enter_by_cas(seen, me) {
            Ok(()) => true,
            Err(seen) => self.try_enter_slow(seen, me, Blocking::Forbidden),
        }
    }

    /// Enters an unlocked word or a free fat monitor, neither of which needs a visit.
    #[inline(always)]
    fn enter_by_cas(&self, seen: Word, me: &Record) -> Result<(), Word> {
        let entered = if !bias::is_routine(me) || me.gate.key(Pass::Enter) == NO_KEY {
            return Err(seen);
        } else if let Some(lock) = seen.unlocked() {
            let next = bias::entered(lock, bias::thin_id(me).ok_or(seen)?, me);
            self.enter_ungated(seen, seen.with_lock(LockBits::Inline(next)))
        } else if let LockBits::Fat(index) = seen.lock() {
            fat::enter_by_cas(self, index, me.id)
        } else {
            return Err(seen);
        };
        self.count_if(entered, me)
    }

    /// For a word that has no gatekeeper.
    #[inline(always)]
    fn enter_ungated(&self, seen: Word, next: Word) -> bool {
        // Acquire: pairs with the release in the last exit or deflation.
        self.replace_ungated(seen, next, Acquire)
    }

    /// Counts the new level if the CAS succeeded, and otherwise reads the word again.
    #[inline(always)]
    fn count_if(&self, entered: bool, me: &Record) -> Result<(), Word> {
        if !entered {
            return Err(self.load());
        }
        me.levels.entered();
        Ok(())
    }

    #[cold]
    fn enter_slow(&self, seen: Word, me: &'static Record) {
        if !self.try_enter_slow(seen, me, Blocking::Allowed) {
            self.enter_contended(me);
        }
    }

    #[cold]
    fn try_enter_slow(&self, seen: Word, me: &Record, blocking: Blocking) -> bool {
        bias::set_keys(me);
        bias::maybe_open(me, blocking);
        self.try_enter_from(seen, me, Attempt::First)
    }

    /// Fails only if another thread holds the lock, or is being handed it.
    fn try_enter_from(&self, mut seen: Word, me: &Record, attempt: Attempt) -> bool {
        loop {
            let outcome = match seen.lock() {
                LockBits::Inline(lock) => self.try_enter_inline_lock(seen, lock, me, attempt),
                LockBits::Fat(index) => fat::try_enter(self, index, me.id),
                LockBits::Forwarded(_) => used_after_move(),
            };
            match outcome {
                Try::Entered => {
                    me.levels.entered();
                    return true;
                }
                Try::Held => return false,
                Try::Again => seen = self.load(),
            }
        }
    }

    fn try_enter_inline_lock(
        &self,
        seen: Word,
        lock: InlineLock,
        me: &Record,
        attempt: Attempt,
    ) -> Try {
        if lock.holder().is_some_and(|holder| holder != me.id) {
            return if self.release_inline_if_ended(seen, lock) { Try::Again } else { Try::Held };
        }
        let next = match (bias::thin_id(me), lock.depth()) {
            (Some(id), 0) if attempt == Attempt::Retry => lock.shared_with_new_owner(id),
            (Some(id), 0) => bias::entered_or_sampled(lock, id, me),
            (Some(_), ..MAX_DEPTH) => lock.deeper(),
            // The id or the depth does not fit in the word.
            (_, depth) => {
                let has_inflated = fat::inflate(self, seen, me.id, depth + 1, me).is_some();
                return if has_inflated { Try::Entered } else { Try::Again };
            }
        };
        // Acquire: pairs with the release in the last exit or deflation.
        if self.replace(seen, seen.with_lock(LockBits::Inline(next)), Acquire, me) {
            Try::Entered
        } else {
            Try::Again
        }
    }

    /// Locks the word's fat monitor, after inflating it if it is an inline lock that is held.
    /// `None` if it is a free inline lock, or has changed.
    pub(super) fn lock_fat(&self, seen: Word, me: &Record) -> Option<Locked> {
        match seen.lock() {
            LockBits::Inline(lock) => fat::inflate(self, seen, lock.holder()?, lock.depth(), me),
            LockBits::Fat(index) => fat::lock(self, index),
            LockBits::Forwarded(_) => used_after_move(),
        }
    }
}

/// Exiting.
impl WordCell {
    #[cold]
    #[inline(never)]
    fn exit_cold(&self, seen: Word, me: &Record) -> Result<(), NotOwner> {
        self.exit_by_cas(seen, me).or_else(|seen| self.exit_slow_and_wake(seen, me))
    }

    #[cold]
    pub(super) fn exit_slow_and_wake(&self, seen: Word, me: &Record) -> Result<(), NotOwner> {
        self.exit_slow(seen, me).map(drop)
    }

    /// For a caller that holds a lock of its own. Successors are woken when the result is dropped.
    pub(super) fn exit_and_wake_later(&self, me: &Record) -> Result<Wakeup, NotOwner> {
        self.exit_by_cas(self.load(), me)
            .map_or_else(|seen| self.exit_slow(seen, me), |()| Ok(Wakeup::default()))
    }

    /// Exits one level if that takes one CAS. Otherwise returns the word to go on from.
    #[inline(always)]
    pub(super) fn exit_by_cas(&self, seen: Word, me: &Record) -> Result<(), Word> {
        if bias::thin_id(me).is_some_and(|id| seen.is_shallowly_held_by(id)) {
            if !self.exit_inline_lock(seen) {
                return Err(self.load());
            }
        } else if !matches!(seen.lock(), LockBits::Fat(at) if fat::exit_by_cas(self, at, me.id)) {
            return Err(seen);
        }
        me.levels.exited(1);
        Ok(())
    }

    #[inline(always)]
    fn exit_inline_lock(&self, seen: Word) -> bool {
        // Release: pairs with the acquire in the next enter.
        self.replace_ungated(seen, seen.shallower(), Release)
    }

    fn exit_slow(&self, mut seen: Word, me: &Record) -> Result<Wakeup, NotOwner> {
        let wakeup = loop {
            match self.owned_monitor(seen, me)? {
                Some(monitor) => break monitor.exit(self, me),
                None if self.exit_inline_lock(seen) => break Wakeup::default(),
                None => seen = self.load(),
            }
        };
        me.levels.exited(1);
        Ok(wakeup)
    }

    #[inline]
    pub(super) fn check_holder(&self, me: &Record) -> Result<(), NotOwner> {
        let seen = self.load();
        match seen.lock() {
            LockBits::Inline(lock) if lock.holder() == Some(me.id) => Ok(()),
            LockBits::Fat(index) if fat::is_owned_by(self, index, me.id) => Ok(()),
            _ => self.owned_monitor(seen, me).map(drop),
        }
    }

    /// `Ok(None)` if `me` holds an inline lock, or the locked monitor if it holds a fat one.
    pub(super) fn owned_monitor(
        &self,
        seen: Word,
        me: &Record,
    ) -> Result<Option<Locked>, NotOwner> {
        match seen.lock() {
            LockBits::Inline(lock) if lock.holder() == Some(me.id) => Ok(None),
            LockBits::Fat(index) => fat::lock_as_owner(self, index, me.id).map(Some),
            _ => Err(NotOwner),
        }
    }

    /// Releases the lock if its holder's context has ended. It wakes nobody.
    pub(super) fn release_if_ended(&self) {
        let seen = self.load();
        match seen.lock() {
            LockBits::Inline(lock) => _ = self.release_inline_if_ended(seen, lock),
            LockBits::Fat(index) => fat::release_if_ended(self, index),
            LockBits::Forwarded(_) => {}
        }
    }

    /// Returns false if `seen` is still held, by a thread that has not ended before this call.
    fn release_inline_if_ended(&self, seen: Word, lock: InlineLock) -> bool {
        let Some(holder) = lock.holder().map(RecordId::record) else { return false };
        if !holder.may_have_ended(|| self.load() == seen) {
            return false;
        }
        let free = seen.with_lock(LockBits::Inline(InlineLock::DEFLATED));
        // The holder closed its gate as it ended. Release: pairs with the acquire in the next enter.
        let release = || self.replace_ungated(seen, free, Release);
        let is_released = holder.release_if_ended(lock.depth().into(), release);
        is_released || self.load() != seen
    }

    /// Deflates a fat monitor that nobody holds, waits on or is queued for.
    pub(super) fn deflate_if_idle(&self) {
        if let LockBits::Fat(index) = self.load().lock()
            && let Some(mut monitor) = fat::lock(self, index)
        {
            monitor.deflate_if_idle(self, None);
        }
    }

    /// Gives back whatever the word refers to, for an object that has died.
    #[inline]
    pub(super) fn reclaim(&mut self) {
        match self.read().lock() {
            LockBits::Inline(lock) if lock.depth() == 0 => {}
            LockBits::Forwarded(_) => {}
            lock => reclaim_lock(lock),
        }
    }
}

impl LockState {
    pub(super) fn of(lock: LockBits) -> Self {
        match lock {
            LockBits::Inline(lock) if lock.is_biased() => Self::Biased,
            LockBits::Inline(lock) if lock.depth() > 0 => Self::Thin,
            LockBits::Inline(_) | LockBits::Forwarded(_) => Self::Unlocked,
            LockBits::Fat(_) => Self::Fat,
        }
    }
}

#[cold]
fn reclaim_lock(lock: LockBits) {
    let _call = sys::hooks::observe();
    match lock {
        _ if sys::abandoned() => {}
        LockBits::Inline(lock) => {
            if let Some(id) = lock.holder() {
                id.record().lose(lock.depth().into());
            }
        }
        LockBits::Fat(index) => fat::lock_at(index).orphan(),
        LockBits::Forwarded(_) => {}
    }
}

#[cold]
#[track_caller]
pub(super) fn used_after_move() -> ! {
    panic!("jmm: this header was forwarded; use the one at its object's new address")
}
