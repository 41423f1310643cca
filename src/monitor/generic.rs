//! The lock calls as a trait, for code that works with headers and tables alike.

use std::time::Duration;

use super::condition::Condition;
use super::fat::Notify;
use super::site::Site;
use super::ticket::Ticket;
use super::{
    EnterTicket, LockState, MonitorId, NotOwner, Owner, WaitError, WaitOutcome, WaitTicket,
};
use crate::sys::Deadline;
use crate::thread::Interrupted;
use crate::thread::context::Context;

/// What differs between the kinds of [`Lock`].
pub(super) trait Sealed {
    fn site(&self) -> &dyn Site;

    /// What its waits and notifications use in place of the monitor's own wait set.
    #[inline(always)]
    fn condition(&self) -> Option<&Condition> {
        None
    }

    /// Prepares a ticket for the caller, who may drop it. A table must then remove an idle entry.
    #[inline]
    fn lend<'cx>(&self, ticket: Ticket<'cx>) -> Ticket<'cx>
    where
        Self: 'cx,
    {
        ticket
    }

    /// Takes an unserved ticket out, and deflates the lock if that leaves it idle.
    fn cancel(&self, ticket: Ticket<'_>);
}

/// One object's monitor: a [`Header`](super::Header), one [that can move](super::Movable), or a key
/// [of a table](super::MonitorTable::at).
///
/// Each call is the header's call of the same name. The trait can be used as `dyn Lock`, and cannot
/// be implemented outside this crate.
///
/// ```
/// use jmm::raw::{Context, Header, Lock, MonitorTable, NotOwner};
///
/// fn wake_everyone(lock: &impl Lock, cx: &Context) -> Result<(), NotOwner> {
///     lock.enter(cx);
///     lock.notify_all(cx)?;
///     lock.exit(cx)
/// }
///
/// let cx = Context::new();
/// wake_everyone(&Header::new(), &cx)?;
/// wake_everyone(&MonitorTable::new().at("key"), &cx)?;
/// # Ok::<(), NotOwner>(())
/// ```
#[allow(private_bounds, reason = "that seals it")]
#[allow(clippy::missing_errors_doc, reason = "the header's calls list them")]
pub trait Lock: Sealed {
    /// Takes the lock, blocking until it is free.
    #[inline(always)]
    #[track_caller]
    fn enter(&self, cx: &Context) {
        crate::sys::note_caller();
        cx.with_record(|me| self.site().enter(me));
    }

    /// Takes the lock unless another thread holds it or is being handed it.
    #[inline]
    #[must_use = "the lock may not be held"]
    #[track_caller]
    fn try_enter(&self, cx: &Context) -> bool {
        crate::sys::note_caller();
        cx.with_record(|me| self.site().try_enter(me).is_some())
    }

    /// Takes the lock unless the thread is interrupted or the timeout passes first.
    #[inline]
    #[track_caller]
    fn enter_interruptibly(
        &self,
        cx: &Context,
        timeout: Option<Duration>,
    ) -> Result<bool, Interrupted> {
        crate::sys::note_caller();
        cx.with_record(|me| self.site().enter_interruptibly(me, cx.thread(), timeout))
    }

    /// Returns `None` with the lock held, or a ticket for it.
    #[inline]
    #[must_use = "if there is a ticket, the lock is not held yet"]
    #[track_caller]
    fn begin_enter<'cx>(&self, cx: &'cx mut Context) -> Option<EnterTicket<'cx>>
    where
        Self: 'cx,
    {
        crate::sys::note_caller();
        Some(EnterTicket::new(self.lend(cx.with_record(|me| self.site().begin_enter(me))?)))
    }

    /// Gives up a ticket from [`begin_enter`](Self::begin_enter).
    fn cancel_enter(&self, ticket: EnterTicket<'_>) {
        self.cancel(ticket.into_inner());
    }

    /// Releases one level of the lock.
    #[inline(always)]
    #[track_caller]
    fn exit(&self, cx: &Context) -> Result<(), NotOwner> {
        crate::sys::note_caller();
        cx.with_record(|me| self.site().exit(me))
    }

    /// As [`exit`](Self::exit), but hands the lock to the thread that has been queued longest.
    #[track_caller]
    fn exit_fair(&self, cx: &Context) -> Result<(), NotOwner> {
        crate::sys::note_caller();
        let mut result: Result<(), NotOwner> = Ok(());
        cx.with_record(|me| self.site().exit_fairly(me, &mut || result = self.site().exit(me)));
        result
    }

    /// Whether `cx` holds the lock.
    #[must_use]
    fn is_held_by(&self, cx: &Context) -> bool {
        cx.with_record(|me| self.site().is_held_by(me))
    }

    /// Releases the lock until the thread is notified or interrupted, or the timeout has passed.
    #[track_caller]
    fn wait(&self, cx: &Context, timeout: Option<Duration>) -> Result<WaitOutcome, WaitError> {
        crate::sys::note_caller();
        cx.with_record(|me| self.site().wait(me, Deadline::after(timeout), true, self.condition()))
    }

    /// As [`wait`](Self::wait), but it ignores interrupts.
    #[track_caller]
    fn wait_uninterruptibly(
        &self,
        cx: &Context,
        timeout: Option<Duration>,
    ) -> Result<WaitOutcome, NotOwner> {
        crate::sys::note_caller();
        let wait = |me| self.site().wait(me, Deadline::after(timeout), false, self.condition());
        // Such a wait fails for no other reason.
        cx.with_record(wait).map_err(|_| NotOwner)
    }

    /// Joins the wait set and releases the lock.
    #[track_caller]
    fn begin_wait<'cx>(&self, cx: &'cx mut Context) -> Result<WaitTicket<'cx>, WaitError>
    where
        Self: 'cx,
    {
        crate::sys::note_caller();
        begin_untimed_wait(self, cx, true)
    }

    /// As [`begin_wait`](Self::begin_wait), but the wait ignores interrupts, and so never fails.
    #[track_caller]
    fn begin_wait_uninterruptibly<'cx>(
        &self,
        cx: &'cx mut Context,
    ) -> Result<WaitTicket<'cx>, NotOwner>
    where
        Self: 'cx,
    {
        crate::sys::note_caller();
        begin_untimed_wait(self, cx, false).map_err(|_| NotOwner)
    }

    /// Gives up a ticket from [`begin_wait`](Self::begin_wait). The lock stays released.
    fn cancel_wait(&self, ticket: WaitTicket<'_>) {
        self.cancel(ticket.into_inner());
    }

    /// Picks the thread that has waited longest, if any.
    #[track_caller]
    fn notify(&self, cx: &Context) -> Result<(), NotOwner> {
        crate::sys::note_caller();
        cx.with_record(|me| self.site().notify(me, Notify::One, self.condition())).map(drop)
    }

    /// Picks every thread that is waiting.
    #[track_caller]
    fn notify_all(&self, cx: &Context) -> Result<(), NotOwner> {
        crate::sys::note_caller();
        cx.with_record(|me| self.site().notify(me, Notify::All, self.condition())).map(drop)
    }

    /// Picks at most `count` threads, oldest first, and returns how many.
    #[track_caller]
    fn notify_up_to(&self, cx: &Context, count: usize) -> Result<usize, NotOwner> {
        crate::sys::note_caller();
        cx.with_record(|me| self.site().notify(me, Notify::up_to(count), self.condition()))
    }

    /// How the lock is represented at the moment.
    #[must_use]
    fn state(&self) -> LockState {
        self.site().state()
    }

    /// Who holds the lock at the moment, and how deep.
    #[must_use]
    fn owner(&self) -> Option<Owner> {
        self.site().owner()
    }

    /// What a thread dump calls this monitor, while it is fat.
    #[must_use]
    fn monitor_id(&self) -> Option<MonitorId> {
        self.site().monitor_id()
    }
}

fn begin_untimed_wait<'cx>(
    lock: &(impl Lock + ?Sized + 'cx),
    cx: &'cx mut Context,
    is_interruptible: bool,
) -> Result<WaitTicket<'cx>, WaitError> {
    let begin =
        |me| lock.site().begin_wait(me, Deadline::NEVER, is_interruptible, lock.condition());
    let ticket = cx.with_record(begin)?.expect("only a wait of no time has no ticket");
    Ok(WaitTicket::new(lock.lend(ticket)))
}

impl<L: Lock + ?Sized> Lock for &L {}

impl<L: Lock + ?Sized> Sealed for &L {
    #[inline(always)]
    fn site(&self) -> &dyn Site {
        L::site(self)
    }

    #[inline(always)]
    fn condition(&self) -> Option<&Condition> {
        L::condition(self)
    }

    fn lend<'cx>(&self, ticket: Ticket<'cx>) -> Ticket<'cx>
    where
        Self: 'cx,
    {
        L::lend(self, ticket)
    }

    fn cancel(&self, ticket: Ticket<'_>) {
        L::cancel(self, ticket);
    }
}

impl Condition {
    /// `lock`, with this condition in place of its own wait set. The result has every call of a
    /// [`Lock`], so it also gives tickets for tasks, and goes to a
    /// [`Mutator`](crate::runtime::Mutator). A ticket does not refer to the condition.
    ///
    /// ```
    /// use jmm::raw::{Context, Header, Lock};
    /// use jmm::sync::Condition;
    ///
    /// let (header, ready) = (Header::new(), Condition::new());
    /// let (mut waiter, notifier) = (Context::new(), Context::new());
    /// header.enter(&waiter);
    /// let ticket = ready.on(&header).begin_wait(&mut waiter)?;
    ///
    /// header.enter(&notifier);
    /// ready.on(&header).notify(&notifier)?;
    /// header.exit(&notifier)?;
    /// assert!(!ticket.block(None)?.timed_out());
    /// # Ok::<(), jmm::raw::WaitError>(())
    /// ```
    #[inline]
    pub fn on<L: Lock>(&self, lock: L) -> ConditionLock<'_, L> {
        ConditionLock(self, lock)
    }
}

/// A [`Lock`] whose waits and notifications use a [`Condition`]. [`Condition::on`] has an example.
#[derive(Clone, Copy, Debug)]
pub struct ConditionLock<'a, L>(&'a Condition, L);

impl<L: Lock> Lock for ConditionLock<'_, L> {}

impl<L: Lock> Sealed for ConditionLock<'_, L> {
    #[inline(always)]
    fn site(&self) -> &dyn Site {
        self.1.site()
    }

    #[inline(always)]
    fn condition(&self) -> Option<&Condition> {
        Some(self.0)
    }

    fn lend<'cx>(&self, ticket: Ticket<'cx>) -> Ticket<'cx>
    where
        Self: 'cx,
    {
        self.1.lend(ticket)
    }

    fn cancel(&self, ticket: Ticket<'_>) {
        self.1.cancel(ticket);
    }
}
