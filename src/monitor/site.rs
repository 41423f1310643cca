//! The lock calls, written once for a word in a header and a word in a table.

use std::time::Duration;

use super::bias::Blocking;
use super::cell::WordCell;
use super::fat::{Notify, Presence, Wakeup};
use super::ticket::{Ticket, Wait};
use super::{LockState, MonitorId, NotOwner, Owner, WaitError, WaitOutcome, spin};
use crate::sys::{self, Deadline};
use crate::thread::record::Record;
use crate::thread::{Interrupted, State, Thread};

/// Where a lock's word is. In each call, `me` is the calling thread's record.
pub(super) trait Site {
    /// What makes each call one step of a user's model.
    fn hooks(&self) -> crate::sys::hooks::Lock;

    fn enter(&self, me: &'static Record);

    /// Fails only if another thread holds the lock, or is being handed it.
    fn try_enter(&self, me: &Record) -> bool;

    /// As [`try_enter`](Self::try_enter), for a call that has found the lock held.
    fn retry_enter(&self, me: &Record) -> bool;

    /// Returns `None` with the lock held, or a place in its entry queue.
    fn enter_or_queue(&self, me: &'static Record, presence: Presence) -> Option<Ticket<'static>>;

    fn exit(&self, me: &Record) -> Result<(), NotOwner>;

    /// Runs `use_word`, which must not block or wake a thread. It does nothing for a key that has no
    /// entry in its table.
    fn with_word(&self, use_word: &mut dyn FnMut(&WordCell));

    /// For a thread that found the lock held: enters after a short spin, or queues.
    #[cold]
    fn contend(&self, me: &'static Record, presence: Presence) -> Option<Ticket<'static>> {
        let blocking =
            if presence == Presence::Thread { Blocking::Allowed } else { Blocking::Forbidden };
        let entered = spin::for_lock(me, blocking, || self.retry_enter(me));
        if entered { None } else { self.enter_or_queue(me, presence) }
    }

    /// The rest of [`enter`](Self::enter), for a thread that found the lock held.
    #[cold]
    fn enter_contended(&self, me: &'static Record) {
        if let Some(mut ticket) = self.contend(me, Presence::Thread) {
            ticket.block(Deadline::NEVER);
        }
    }

    #[inline]
    fn begin_enter(&self, me: &'static Record) -> Option<Ticket<'static>> {
        let _call = self.hooks().attempt(me, || self.is_held_by(me));
        if self.try_enter(me) { None } else { self.contend(me, Presence::Away) }
    }

    /// Returns whether the lock is held. `thread` is that of `me`.
    fn enter_interruptibly(
        &self,
        me: &'static Record,
        thread: &Thread,
        timeout: Option<Duration>,
    ) -> Result<bool, Interrupted> {
        if thread.take_interrupt() {
            return Err(Interrupted);
        }
        let _call = self.hooks().attempt(me, || self.is_held_by(me));
        let entered = self.try_enter(me);
        if entered || timeout == Some(Duration::ZERO) {
            return Ok(entered);
        }
        let deadline = Deadline::after(timeout);
        self.contend(me, Presence::Thread).map_or(Ok(true), |it| it.block_interruptibly(deadline))
    }

    fn is_held_by(&self, me: &Record) -> bool {
        word(self, |cell| cell.owned_monitor(cell.load(), me).is_ok()).unwrap_or(false)
    }

    fn notify(&self, me: &Record, whom: Notify) -> Result<(), NotOwner> {
        let _call = self.hooks().notify(me, whom == Notify::One);
        let notify = |cell: &WordCell| {
            // A wait inflates, so an inline lock has no waiter.
            let monitor = cell.owned_monitor(cell.load(), me)?;
            monitor.into_iter().for_each(|mut monitor| monitor.notify(whom));
            Ok(())
        };
        word(self, notify).ok_or(NotOwner)?
    }

    /// Joins the wait set, and exits every level. Successors are woken when the wake-up is dropped.
    fn join_wait_set(
        &self,
        me: &'static Record,
        wait: Wait,
    ) -> Result<(Ticket<'static>, Wakeup), WaitError> {
        let thread = me.thread();
        if wait.is_interruptible && thread.is_interrupted() && self.is_held_by(me) {
            thread.take_interrupt();
            return Err(WaitError::Interrupted);
        }
        let join = |cell: &WordCell| loop {
            let seen = cell.load();
            if let Some(fat) = cell.owned_monitor(seen, me)?.or_else(|| cell.lock_fat(seen, me)) {
                return Ok(Ticket::to_wait(fat, me, thread, wait));
            }
        };
        word(self, join).ok_or(NotOwner)?
    }

    fn begin_wait(&self, me: &'static Record) -> Result<Ticket<'static>, WaitError> {
        let _call = self.hooks().begin_wait(me);
        let wait = Wait { state: State::Waiting, presence: Presence::Away, is_interruptible: true };
        self.join_wait_set(me, wait).map(|(ticket, _wakeup)| ticket)
    }

    fn wait(&self, me: &'static Record, deadline: Deadline) -> Result<WaitOutcome, WaitError> {
        let _call = self.hooks().wait(me, true);
        Ok(block_in_wait_set(self, me, deadline, true)?.wait_outcome()?)
    }

    fn wait_uninterruptibly(
        &self,
        me: &'static Record,
        deadline: Deadline,
    ) -> Result<WaitOutcome, NotOwner> {
        let _call = self.hooks().wait(me, false);
        // Such a wait fails for no other reason.
        let ticket = block_in_wait_set(self, me, deadline, false).map_err(|_| NotOwner)?;
        Ok(ticket.uninterrupted_outcome())
    }

    fn state(&self) -> LockState {
        let _call = crate::sys::hooks::observe();
        word(self, |cell| LockState::of(cell.load().lock())).unwrap_or(LockState::Unlocked)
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
#[inline]
fn word<R>(site: &(impl Site + ?Sized), use_word: impl FnOnce(&WordCell) -> R) -> Option<R> {
    let (mut use_word, mut result) = (Some(use_word), None);
    site.with_word(&mut |cell| result = use_word.take().map(|use_word| use_word(cell)));
    result
}

/// Returns the ticket once it has the lock again.
fn block_in_wait_set(
    site: &(impl Site + ?Sized),
    me: &'static Record,
    deadline: Deadline,
    is_interruptible: bool,
) -> Result<Ticket<'static>, WaitError> {
    let state = State::waiting_until(deadline);
    let (mut ticket, wakeup) =
        site.join_wait_set(me, Wait { state, presence: Presence::Thread, is_interruptible })?;
    // A guard whose thread unwound from here would give access to data without the lock.
    sys::without_unwinding(|| {
        drop(wakeup);
        ticket.block(deadline);
    });
    Ok(ticket)
}
