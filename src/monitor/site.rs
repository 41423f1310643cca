//! The lock calls, written once for a word in a header and a word in a table.

use std::time::Duration;

use super::bias::Blocking;
use super::cell::WordCell;
use super::condition::{Condition, Misuse};
use super::fat::{self, Notify, Presence, Wakeup};
use super::ticket::{Ticket, Wait};
use super::word::{LockBits, Undo};
use super::{LockState, MonitorId, NotOwner, Owner, WaitError, WaitOutcome, spin};
use crate::sys::{self, Deadline};
use crate::thread::events::HookTimer;
use crate::thread::record::Record;
use crate::thread::{Interrupted, State, Thread};

/// Where a lock's word is. In each call, `me` is the calling thread's record. A wait or a notify
/// with no `condition` is for the monitor's own wait set.
pub(super) trait Site {
    /// What makes each call one step of a user's model.
    fn hooks(&self) -> crate::sys::hooks::Lock;

    fn enter(&self, me: &'static Record) -> Undo;

    /// Fails only if another thread holds the lock, or is being handed it.
    fn enter_if_free(&self, me: &Record) -> Option<Undo>;

    /// As [`enter_if_free`](Self::enter_if_free), for a call that has found the lock held.
    fn retry_enter(&self, me: &Record) -> bool;

    /// Returns `None` with the lock held, or a place in its entry queue.
    fn enter_or_queue(
        &self,
        me: &'static Record,
        thread: Thread,
        presence: Presence,
    ) -> Option<Ticket<'static>>;

    fn exit(&self, me: &Record) -> Result<(), NotOwner>;

    /// Runs `use_word`, which must not block or run a waker. It does nothing for a key that has no
    /// entry in its table.
    fn with_word(&self, use_word: &mut dyn FnMut(&WordCell));

    /// [`enter_if_free`](Self::enter_if_free), as a call of its own.
    #[inline(always)]
    fn try_enter(&self, me: &Record) -> Option<Undo> {
        if self.hooks().misses_release() {
            return None;
        }
        let _call = self.hooks().attempt(me, || self.is_held_by(me));
        self.enter_if_free(me)
    }

    /// For a thread that found the lock held: enters after a short spin, or queues.
    #[cold]
    fn contend(&self, me: &'static Record, presence: Presence) -> Option<Ticket<'static>> {
        if self.enter_by_spinning(me, presence) {
            return None;
        }
        let thread = me.thread();
        let mut hook_timer = HookTimer::begin(&thread, false);
        let Some(ticket) = self.enter_or_queue(me, thread, presence) else {
            if let Some(hook_timer) = &mut hook_timer {
                hook_timer.has_succeeded = true;
            }
            return None;
        };
        Some(ticket.timed_by(hook_timer))
    }

    fn enter_by_spinning(&self, me: &'static Record, presence: Presence) -> bool {
        if !sys::may_spin() {
            return false;
        }
        let blocking =
            if presence == Presence::Thread { Blocking::Allowed } else { Blocking::Forbidden };
        let address = std::ptr::from_ref(self).addr() as u64;
        let index = match word(self, |cell| cell.load().lock()) {
            Some(LockBits::Fat(index)) => Some(index),
            _ => None,
        };
        // A task may hold the lock across an await, which no spin outlasts.
        !index.is_some_and(fat::has_queued_tasks)
            && spin::for_lock(me, address, index.is_some(), blocking, || self.retry_enter(me))
    }

    /// The rest of [`enter`](Self::enter), for a thread that found the lock held.
    #[cold]
    fn enter_contended(&self, me: &'static Record) {
        if let Some(mut ticket) = self.contend(me, Presence::Thread) {
            _ = ticket.block(Deadline::NEVER);
        }
    }

    #[inline]
    fn begin_enter(&self, me: &'static Record) -> Option<Ticket<'static>> {
        let _call = self.hooks().attempt(me, || self.is_held_by(me));
        if self.try_enter(me).is_some() { None } else { self.contend(me, Presence::Away) }
    }

    /// Returns whether the lock is held. `thread` is that of `me`.
    #[inline(always)]
    fn enter_interruptibly(
        &self,
        me: &'static Record,
        thread: &Thread,
        timeout: Option<Duration>,
    ) -> Result<bool, Interrupted> {
        if thread.take_interrupt() {
            return Err(Interrupted);
        }
        Ok(self.enter_within(me, timeout)?.is_some())
    }

    /// The same, for a thread that has just found no interrupt.
    #[inline(always)]
    fn enter_within(
        &self,
        me: &'static Record,
        timeout: Option<Duration>,
    ) -> Result<Option<Undo>, Interrupted> {
        if timeout == Some(Duration::ZERO) && self.hooks().misses_release() {
            return Ok(None);
        }
        let _call = self.hooks().attempt(me, || self.is_held_by(me));
        match self.try_enter(me) {
            None => Ok(self.contend_interruptibly(me, timeout)?.then_some(Undo::NONE)),
            entered => Ok(entered),
        }
    }

    #[cold]
    fn contend_interruptibly(
        &self,
        me: &'static Record,
        timeout: Option<Duration>,
    ) -> Result<bool, Interrupted> {
        if timeout == Some(Duration::ZERO) {
            return Ok(false);
        }
        let ticket = self.contend(me, Presence::Thread);
        ticket.map_or(Ok(true), |ticket| ticket.interruptible().block(Deadline::after(timeout)))
    }

    /// Runs `exit`, which then hands the lock to the oldest ticket, if it frees it.
    fn exit_fairly(&self, me: &Record, exit: &mut dyn FnMut()) {
        // In a model the order of the queue matters from now on.
        let _call = sys::hooks::observe();
        word(self, |cell| {
            if let Ok(Some(mut monitor)) = cell.owned_monitor(cell.load(), me) {
                monitor.want_hand_off();
            }
        });
        exit();
    }

    #[inline]
    fn is_held_by(&self, me: &Record) -> bool {
        word(self, |cell| cell.check_holder(me)) == Some(Ok(()))
    }

    /// Returns how many waiters it has picked.
    #[inline(always)]
    fn notify(
        &self,
        me: &Record,
        whom: Notify,
        condition: Option<&Condition>,
    ) -> Result<usize, NotOwner> {
        let _call = self.hooks().notify(me, whom == Notify::One, condition.map(|it| &it.hooks));
        word(
            self,
            #[inline(always)]
            |cell| cell.notify_waiters(me, whom, condition),
        )
        .ok_or(NotOwner)?
        .map_err(Misuse::report)
    }

    /// Returns no ticket if the wait is over already, which takes a `deadline` that is immediate.
    fn begin_wait(
        &self,
        me: &'static Record,
        deadline: Deadline,
        is_interruptible: bool,
        condition: Option<&Condition>,
    ) -> Result<Option<Ticket<'static>>, WaitError> {
        let thread = begin_to_wait(self, me, is_interruptible)?;
        let hooks = self.hooks();
        let set = condition.map(|it| &it.hooks);
        let _call = if is_interruptible {
            hooks.begin_wait(me, set)
        } else {
            hooks.begin_wait_uninterruptibly(me, set)
        };
        let wait = Wait::until(deadline, Presence::Away, is_interruptible);
        let released = release_to_wait(self, me, thread, wait, condition)?;
        Ok(released.map(|(ticket, _wakeup)| ticket))
    }

    fn wait(
        &self,
        me: &'static Record,
        deadline: Deadline,
        is_interruptible: bool,
        condition: Option<&Condition>,
    ) -> Result<WaitOutcome, WaitError> {
        let thread = begin_to_wait(self, me, is_interruptible)?;
        let _call = self.hooks().wait(me, is_interruptible, condition.map(|it| &it.hooks));
        let wait = Wait::until(deadline, Presence::Thread, is_interruptible);
        let result = match &mut release_to_wait(self, me, thread, wait, condition)? {
            None => Ok(false),
            // A guard whose thread unwound from here would give access to data without the lock.
            Some((ticket, wakeup)) => sys::without_unwinding(|| {
                drop(std::mem::take(wakeup));
                ticket.block(deadline)
            }),
        };
        Ok(WaitOutcome::of(result)?)
    }

    fn state(&self) -> LockState {
        let _call = crate::sys::hooks::observe();
        let state = |cell: &WordCell| {
            cell.release_if_ended();
            LockState::of(cell.load().lock())
        };
        word(self, state).unwrap_or(LockState::Unlocked)
    }

    fn owner(&self) -> Option<Owner> {
        let _call = crate::sys::hooks::observe();
        word(self, WordCell::owner)?
    }

    fn monitor_id(&self) -> Option<MonitorId> {
        let _call = crate::sys::hooks::observe();
        word(self, WordCell::fat_monitor_id)?
    }
}

/// [`Site::with_word`], for a function that has a result.
#[inline(always)]
fn word<R>(site: &(impl Site + ?Sized), use_word: impl FnOnce(&WordCell) -> R) -> Option<R> {
    let (mut use_word, mut result) = (Some(use_word), None);
    // Only an argument can have the attribute. Without it, a notify with no waiter is a call.
    site.with_word(&mut std::convert::identity(
        #[inline(always)]
        |cell: &WordCell| {
            if let Some(use_word) = use_word.take() {
                result = Some(use_word(cell));
            }
        },
    ));
    result
}

/// Returns the thread that is to wait, unless it has an interrupt. Ownership is checked first, so a thread that
/// does not hold the lock keeps its interrupt, and fails later.
#[inline(always)]
fn begin_to_wait(
    site: &(impl Site + ?Sized),
    me: &'static Record,
    is_interruptible: bool,
) -> Result<Thread, WaitError> {
    let thread = me.thread().for_a_wait();
    // In a user's model the look is a call, and so is never stale: an earlier block may have used up the
    // interrupt's signal, whose edge such a model leaves out.
    let _look = is_interruptible.then(sys::hooks::brief);
    if is_interruptible && thread.has_interrupt() && site.is_held_by(me) && thread.take_interrupt()
    {
        sys::hooks::note("is interrupted before its wait");
        return Err(WaitError::Interrupted);
    }
    Ok(thread)
}

/// Joins a wait set, and exits every level. Successors are woken when the caller drops the wake-up. A wait
/// that has timed out already, and has the lock again, needs no ticket.
#[inline(always)]
fn release_to_wait(
    site: &(impl Site + ?Sized),
    me: &'static Record,
    thread: Thread,
    wait: Wait,
    condition: Option<&Condition>,
) -> Result<Option<(Ticket<'static>, Wakeup)>, WaitError> {
    let has_hook = thread.has_monitor_hook() && site.is_held_by(me);
    let hook_timer = if has_hook { HookTimer::begin(&thread, true) } else { None };
    let is_thin_once = |cell: &WordCell| match cell.load().lock() {
        LockBits::Inline(lock) => lock.holder() == Some(me.id) && lock.depth() == 1,
        _ => false,
    };
    if wait.is_immediate && condition.is_none() && word(site, is_thin_once) == Some(true) {
        return exit_and_enter(site, me, thread, wait.presence, hook_timer);
    }
    let join = |cell: &WordCell| {
        let mut bound = condition.map(|it| it.bind(cell, me)).transpose()?;
        let mut monitor = loop {
            let seen = cell.load();
            if let Some(fat) = cell.owned_monitor(seen, me)?.or_else(|| cell.lock_fat(seen, me)) {
                break fat;
            }
        };
        let set = match &mut bound {
            Some(bound) => bound.set_to_join(&mut monitor),
            None => monitor.own_set_to_join(),
        };
        Ok(Ticket::to_wait(monitor, set, me, thread, wait))
    };
    let (ticket, wakeup) = word(site, join).ok_or(NotOwner)?.map_err(Misuse::report)?;
    Ok(Some((ticket.timed_by(hook_timer), wakeup)))
}

/// A wait with no time, on a lock that is held once and is not fat. It is an exit and an enter, and so leaves
/// the lock thin. It returns a ticket only if another thread has entered in between, and stays.
#[inline(always)]
fn exit_and_enter(
    site: &(impl Site + ?Sized),
    me: &'static Record,
    thread: Thread,
    presence: Presence,
    hook_timer: Option<Box<HookTimer>>,
) -> Result<Option<(Ticket<'static>, Wakeup)>, WaitError> {
    let _pinned = me.pin();
    thread.set_activity(State::TimedWaiting);
    thread.set_activity(State::Runnable);
    if sys::without_unwinding(|| site.exit(me).map(|()| site.try_enter(me).is_some()))? {
        return Ok(None);
    }
    let queued = sys::without_unwinding(|| {
        let entered = site.enter_by_spinning(me, presence);
        if entered { None } else { site.enter_or_queue(me, thread, presence) }
    });
    Ok(queued.map(|it| (it.after_a_wait().timed_by(hook_timer), Wakeup::default())))
}
