//! The first step of each enter and wait, for the callers that finish it in a safe region or await it.

use std::pin::{Pin, pin};
use std::task::{self, Waker};
use std::time::Duration;

use super::Ticket;
use crate::monitor::{Lock, WaitError, WaitOutcome};
use crate::sys::Deadline;
use crate::thread::Interrupted;
use crate::thread::blocking::{BlockResult, InSafeRegion};
use crate::thread::context::Context;
use crate::thread::signal::has_fired;

/// An enter or a wait that has begun. It no longer uses the header.
pub(crate) struct Call<'cx>(Step<'cx>);

enum Step<'cx> {
    Over(BlockResult),
    Queued(Ticket<'cx>),
}

impl<'cx> Call<'cx> {
    #[inline]
    pub(crate) fn enter(lock: &(impl Lock + 'cx), cx: &'cx mut Context) -> Option<Self> {
        lock.begin_enter(cx).map(|ticket| Self(Step::Queued(ticket.into_inner())))
    }

    /// A call whose time is up already makes no ticket, and so does not inflate the lock.
    #[inline]
    pub(crate) fn enter_interruptibly(
        lock: &(impl Lock + 'cx),
        cx: &'cx mut Context,
        is_time_up: impl FnOnce() -> bool,
    ) -> Self {
        Self(if cx.interrupted() {
            Step::Over(Err(Interrupted))
        } else if lock.try_enter(cx) {
            Step::Over(Ok(true))
        } else if is_time_up() {
            Step::Over(Ok(false))
        } else {
            let queued = lock.begin_enter(cx).map(|ticket| ticket.into_inner().interruptible());
            queued.map_or(Step::Over(Ok(true)), Step::Queued)
        })
    }

    pub(crate) fn wait(
        lock: &(impl Lock + 'cx),
        cx: &'cx mut Context,
        deadline: Deadline,
        is_interruptible: bool,
    ) -> Result<Self, WaitError> {
        let begin = |me| lock.site().begin_wait(me, deadline, is_interruptible, lock.condition());
        let queued = cx.with_record(begin)?.map(|ticket| lock.lend(ticket));
        Ok(Self(queued.map_or(Step::Over(Ok(false)), Step::Queued)))
    }

    #[inline]
    pub(crate) fn block_in(
        self,
        deadline: impl FnOnce() -> Deadline,
        region: InSafeRegion<'_>,
    ) -> BlockResult {
        match self.0 {
            Step::Over(result) => result,
            Step::Queued(mut ticket) => ticket.block_in(deadline(), region),
        }
    }

    pub(crate) async fn until(self, timer: Option<impl Future>) -> BlockResult {
        match self.0 {
            Step::Over(result) => result,
            Step::Queued(mut ticket) => ticket.until(timer).await,
        }
    }
}

/// Whether `timer` completes at its first poll, as a timeout of zero does.
fn is_up(timer: Pin<&mut Option<impl Future>>) -> bool {
    has_fired(timer, &mut task::Context::from_waker(Waker::noop()))
}

pub(crate) async fn await_enter_interruptibly(
    lock: impl Lock,
    cx: &mut Context,
    timer: Option<impl Future>,
) -> BlockResult {
    let mut timer = pin!(timer);
    let call = Call::enter_interruptibly(&lock, cx, || is_up(timer.as_mut()));
    call.until(timer.as_pin_mut()).await
}

pub(crate) async fn await_wait(
    lock: impl Lock,
    cx: &mut Context,
    timer: Option<impl Future>,
    is_interruptible: bool,
) -> Result<WaitOutcome, WaitError> {
    let mut timer = pin!(timer);
    let is_time_up = is_up(timer.as_mut());
    let deadline = Deadline::after(is_time_up.then_some(Duration::ZERO));
    let call = Call::wait(&lock, cx, deadline, is_interruptible)?;
    let rest = timer.as_pin_mut().map(|timer| async move {
        if !is_time_up {
            timer.await;
        }
    });
    Ok(WaitOutcome::of(call.until(rest).await)?)
}
