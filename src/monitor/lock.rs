//! Enter, exit, wait and notify in every lock state.
//!
//! Each call reads the word, acts on what it finds, and starts again if the word changed meanwhile.
//! Enter and exit have three tiers: the commonest cases, inlined; one compare-and-swap, in a function
//! that calls nothing and so saves no registers; and all the rest.

use super::bias::Turn;
use super::cell::WordCell;
use super::fat::{self, Locked, Notify, Wakeup};
use super::ticket::Ticket;
use super::word::{Light, Lock, MAX_DEPTH, Word};
use super::{LockState, NotOwner, WaitError, WaitOutcome, bias, pace};
use crate::sys::Ordering::{Acquire, Release};
use crate::sys::{self, Deadline};
use crate::thread::State;
use crate::thread::record::Record;

impl WordCell {
    #[inline(always)]
    pub(super) fn enter(&self, me: &'static Record) {
        if let Err(seen) = self.enter_inline(me) {
            self.enter_unbiased(seen, me);
        }
    }

    #[inline(always)]
    pub(super) fn try_enter(&self, me: &Record) -> bool {
        self.enter_inline(me).map_or_else(|seen| self.try_enter_unbiased(seen, me), |()| true)
    }

    /// The two common cases: a biased word, and the first lock of an object by this thread. An open
    /// gate needs no review and such a word no luck, so neither takes a turn.
    #[inline(always)]
    fn enter_inline(&self, me: &Record) -> Result<(), Word> {
        self.enter_gated(me).or_else(|seen| {
            let next = seen.claimed_with(me.gate.key()).ok_or(seen)?;
            self.count_if(self.swap_in(seen, next), me)
        })
    }

    #[cold]
    #[inline(never)]
    fn enter_unbiased(&self, seen: Word, me: &'static Record) {
        if let Err(seen) = self.take_at_once(seen, me) {
            self.enter_slow(seen, me);
        }
    }

    #[cold]
    #[inline(never)]
    fn try_enter_unbiased(&self, seen: Word, me: &Record) -> bool {
        self.take_at_once(seen, me).map_or_else(|seen| self.try_enter_slow(seen, me), |()| true)
    }

    /// Takes a free lock that needs no visit. Otherwise returns the word to go on from.
    #[inline(always)]
    fn take_at_once(&self, seen: Word, me: &Record) -> Result<(), Word> {
        let turn = Turn::next(me);
        let taken = if turn.ends_period() {
            return Err(seen);
        } else if let Some(light) = seen.unlocked() {
            let id = bias::thin_id(me).ok_or(seen)?;
            self.swap_in(seen, bias::taken(seen, light, id, me, turn))
        } else if let Lock::Fat(index) = seen.lock() {
            fat::barge(self, index, me.id)
        } else {
            return Err(seen);
        };
        self.count_if(taken, me)
    }

    /// For a word that has no gatekeeper.
    #[inline(always)]
    fn swap_in(&self, seen: Word, next: Word) -> bool {
        // Acquire: pairs with the release in the last exit or deflation.
        self.replace_ungated(seen, next, Acquire)
    }

    #[inline(always)]
    fn count_if(&self, taken: bool, me: &Record) -> Result<(), Word> {
        taken.then(|| me.levels.add_alone(1)).ok_or_else(|| self.load())
    }

    #[cold]
    fn enter_slow(&self, seen: Word, me: &'static Record) {
        if !self.try_enter_slow(seen, me)
            && !pace::spin_then_yield(me, || self.try_take(me))
            && let Some(mut ticket) = self.take_or_queue(me)
        {
            ticket.block(Deadline::NEVER);
        }
    }

    #[cold]
    fn try_enter_slow(&self, seen: Word, me: &Record) -> bool {
        if Turn::last(me).ends_period() {
            bias::review(me);
        }
        self.try_take_from(seen, me, false)
    }

    /// For a thread that has found the lock held. Fails only if another thread holds it, or is
    /// being handed it.
    pub(super) fn try_take(&self, me: &Record) -> bool {
        self.try_take_from(self.load(), me, true)
    }

    fn try_take_from(&self, mut seen: Word, me: &Record, contended: bool) -> bool {
        loop {
            let taken = match seen.lock() {
                Lock::Light(light) => self.try_take_light(seen, light, me, contended),
                Lock::Fat(index) => fat::try_enter(self, index, me.id),
                Lock::Forwarded(_) => used_after_move(),
            };
            if let Some(taken) = taken {
                me.levels.add_alone(taken.into());
                return taken;
            }
            seen = self.load();
        }
    }

    /// `None` if the word has changed.
    fn try_take_light(
        &self,
        seen: Word,
        light: Light,
        me: &Record,
        contended: bool,
    ) -> Option<bool> {
        if light.holder().is_some_and(|holder| holder != me.id) {
            return Some(false);
        }
        let next = match bias::thin_id(me) {
            Some(id) if light.depth() == 0 && contended => bias::won(seen, id),
            Some(id) if light.depth() == 0 => bias::taken(seen, light, id, me, Turn::last(me)),
            Some(_) if light.depth() < MAX_DEPTH => seen.deeper(),
            // The id or the depth does not fit in the word.
            _ => return fat::inflate(self, seen, me.id, light.depth() + 1, me).map(|_| true),
        };
        // Acquire: pairs with the release in the last exit or deflation.
        self.replace(seen, next, Acquire, me).then_some(true)
    }

    /// For a thread that found the lock held: takes it after a short spin, or queues for it.
    #[cold]
    pub(super) fn contend(&self, me: &'static Record) -> Option<Ticket<'static>> {
        if pace::spin(me, || self.try_take(me)) { None } else { self.take_or_queue(me) }
    }

    pub(super) fn take_or_queue(&self, me: &'static Record) -> Option<Ticket<'static>> {
        let thread = me.thread();
        loop {
            if let Some(monitor) = self.lock_fat(self.load(), me) {
                return Some(Ticket::to_enter(monitor, me, thread));
            }
            if self.try_take(me) {
                return None;
            }
        }
    }

    /// Locks the fat monitor of a word that is fat or held. `None` if it is neither, or has changed.
    fn lock_fat(&self, seen: Word, me: &Record) -> Option<Locked> {
        match seen.lock() {
            Lock::Light(light) => fat::inflate(self, seen, light.holder()?, light.depth(), me),
            Lock::Fat(index) => fat::lock(self, index),
            Lock::Forwarded(_) => used_after_move(),
        }
    }

    #[inline(always)]
    pub(super) fn exit(&self, me: &Record) -> Result<(), NotOwner> {
        self.exit_gated(me).or_else(|seen| self.exit_ungated(seen, me))
    }

    #[cold]
    #[inline(never)]
    fn exit_ungated(&self, seen: Word, me: &Record) -> Result<(), NotOwner> {
        self.give_up_at_once(seen, me).or_else(|seen| self.exit_slow(seen, me))
    }

    #[cold]
    pub(super) fn exit_slow(&self, seen: Word, me: &Record) -> Result<(), NotOwner> {
        self.give_up_slow(seen, me).map(drop)
    }

    /// Exits one level. The successor, if there is one, is woken when the result is dropped.
    pub(super) fn give_up(&self, me: &Record) -> Result<Wakeup, NotOwner> {
        self.give_up_at_once(self.load(), me)
            .map_or_else(|seen| self.give_up_slow(seen, me), |()| Ok(Wakeup::default()))
    }

    /// Exits one level if that takes one compare-and-swap. Otherwise returns the word to go on from.
    #[inline(always)]
    pub(super) fn give_up_at_once(&self, seen: Word, me: &Record) -> Result<(), Word> {
        if bias::thin_id(me).is_some_and(|id| seen.is_plainly_held_by(id)) {
            if !self.give_up_light(seen) {
                return Err(self.load());
            }
        } else if !matches!(seen.lock(), Lock::Fat(index) if fat::let_go(self, index, me.id)) {
            return Err(seen);
        }
        me.levels.add_alone(-1);
        Ok(())
    }

    #[inline(always)]
    fn give_up_light(&self, seen: Word) -> bool {
        // Release: pairs with the acquire in the next enter.
        self.replace_ungated(seen, seen.shallower(), Release)
    }

    fn give_up_slow(&self, mut seen: Word, me: &Record) -> Result<Wakeup, NotOwner> {
        let wakeup = loop {
            match self.owned_monitor(seen, me)? {
                Some(monitor) => break monitor.exit(self),
                None if self.give_up_light(seen) => break Wakeup::default(),
                None => seen = self.load(),
            }
        };
        me.levels.add_alone(-1);
        Ok(wakeup)
    }

    /// `Ok(None)` if `me` holds a light lock, or the locked monitor if it holds a fat one.
    fn owned_monitor(&self, seen: Word, me: &Record) -> Result<Option<Locked>, NotOwner> {
        match seen.lock() {
            Lock::Light(light) if light.holder() == Some(me.id) => Ok(None),
            Lock::Fat(index) => fat::lock_as_owner(self, index, me.id).map(Some),
            _ => Err(NotOwner),
        }
    }

    pub(super) fn is_held_by(&self, me: &Record) -> bool {
        self.owned_monitor(self.load(), me).is_ok()
    }

    pub(super) fn notify(&self, me: &Record, whom: Notify) -> Result<(), NotOwner> {
        // A wait inflates, so a light lock has no waiter.
        if let Some(mut monitor) = self.owned_monitor(self.load(), me)? {
            monitor.notify(whom);
        }
        Ok(())
    }

    /// Joins the wait set in `state`, and releases every level.
    pub(super) fn begin_wait(
        &self,
        me: &'static Record,
        state: State,
    ) -> Result<(Ticket<'static>, Wakeup), WaitError> {
        let thread = me.thread();
        if thread.is_interrupted() && self.is_held_by(me) {
            thread.take_interrupt();
            return Err(WaitError::Interrupted);
        }
        loop {
            let seen = self.load();
            if let Some(monitor) = self.owned_monitor(seen, me)?.or_else(|| self.lock_fat(seen, me))
            {
                return Ok(Ticket::to_wait(monitor, me, thread, state));
            }
        }
    }

    pub(super) fn wait(
        &self,
        me: &'static Record,
        deadline: Deadline,
    ) -> Result<WaitOutcome, WaitError> {
        let (mut ticket, wakeup) = self.begin_wait(me, State::waiting_until(deadline))?;
        // A guard whose thread unwound from here would give access to data without the lock.
        sys::without_unwinding(|| {
            drop(wakeup);
            ticket.block(deadline);
        });
        Ok(ticket.wait_outcome()?)
    }

    /// Deflates a fat monitor that nobody holds, waits on or is queued for.
    pub(super) fn deflate_if_idle(&self) {
        if let Lock::Fat(index) = self.load().lock()
            && let Some(mut monitor) = fat::lock(self, index)
        {
            monitor.deflate_if_idle(self);
        }
    }

    /// Lets go of whatever the word refers to, for an object that has died.
    #[inline]
    pub(super) fn reclaim(&mut self) {
        match self.read().lock() {
            Lock::Light(light) if light.depth() == 0 => {}
            Lock::Forwarded(_) => {}
            lock => reclaim_lock(lock),
        }
    }

    pub(super) fn state(&self) -> LockState {
        LockState::of(self.load().lock())
    }
}

impl LockState {
    pub(super) fn of(lock: Lock) -> Self {
        match lock {
            Lock::Light(light) if light.is_biased() => Self::Biased,
            Lock::Light(light) if light.depth() > 0 => Self::Thin,
            Lock::Light(_) | Lock::Forwarded(_) => Self::Unlocked,
            Lock::Fat(_) => Self::Fat,
        }
    }
}

#[cold]
fn reclaim_lock(lock: Lock) {
    match lock {
        _ if sys::abandoned() => {}
        Lock::Light(light) => {
            light.holder().into_iter().for_each(|id| id.record().lose(light.depth().into()))
        }
        Lock::Fat(index) => fat::orphan(index),
        Lock::Forwarded(_) => {}
    }
}

#[cold]
#[track_caller]
pub(super) fn used_after_move() -> ! {
    panic!("jmm: this header was forwarded; use the one at its object's new address")
}
