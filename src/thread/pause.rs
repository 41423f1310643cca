//! Sleep, park and join. Each is one check, which a blocking call and a future share.

use std::time::Duration;

use super::seat::{Awaited, Event, Shown};
use super::{Interrupted, State, Thread};
use crate::sys::{Deadline, hooks};

/// A reason for a thread to stop running. Its check is told whether time is up.
pub(super) struct Pause<'a, Check> {
    me: &'a Thread,
    cause: Cause<'a>,
    check: Check,
}

#[derive(Clone, Copy)]
enum Cause<'a> {
    Sleep,
    Park,
    Join { target: &'a Thread, is_interruptible: bool },
}

pub(super) fn sleep(me: &Thread) -> Pause<'_, impl FnMut(bool) -> Option<Result<(), Interrupted>>> {
    let check = |timed_out: bool| {
        if me.take_interrupt() { Some(Err(Interrupted)) } else { timed_out.then_some(Ok(())) }
    };
    Pause { me, cause: Cause::Sleep, check }
}

pub(super) fn park(me: &Thread) -> Pause<'_, impl FnMut(bool) -> Option<()>> {
    let check =
        |timed_out: bool| (me.take_permit() || me.is_interrupted() || timed_out).then_some(());
    Pause { me, cause: Cause::Park, check }
}

/// Java's `parkNanos` returns before it looks at the permit if its timeout is zero.
pub(super) fn park_for(me: &Thread, timeout: Option<Duration>) {
    if timeout != Some(Duration::ZERO) {
        park(me).block(timeout);
    }
}

/// The result is whether `target` has ended. As in Java, an end counts before an interrupt.
pub(super) fn join<'a>(
    me: &'a Thread,
    target: &'a Thread,
) -> Pause<'a, impl FnMut(bool) -> Option<Result<bool, Interrupted>>> {
    any_join(me, target, true)
}

/// Blocks until `target` has ended, and never touches the interrupt flag.
pub(super) fn join_uninterruptibly(me: &Thread, target: &Thread) {
    _ = any_join(me, target, false).block(None);
}

fn any_join<'a>(
    me: &'a Thread,
    target: &'a Thread,
    is_interruptible: bool,
) -> Pause<'a, impl FnMut(bool) -> Option<Result<bool, Interrupted>>> {
    let registration = target.joiners().register(me);
    let check = move |timed_out: bool| {
        let _registered = &registration;
        if let Some(ended) = target.end().settles_join() {
            return ended.then_some(Ok(true));
        }
        if !target.is_alive() {
            Some(Ok(true))
        } else if is_interruptible
            && me.is_interrupted()
            && me.seat().end_wait_if(|| me.take_interrupt())
        {
            // The wait is hidden first, or a dump would take it for one that nothing will end.
            // It goes on if the thread's other seat has taken the interrupt.
            Some(Err(Interrupted))
        } else {
            timed_out.then_some(Ok(false))
        }
    };
    Pause { me, cause: Cause::Join { target, is_interruptible }, check }
}

impl<'a, R, Check: FnMut(bool) -> Option<R>> Pause<'a, Check> {
    fn show(&self, state: State) -> Shown<'a> {
        let seat = self.me.seat();
        match self.cause {
            Cause::Sleep => seat.show(state, Awaited::Time),
            Cause::Park => seat.show(state, Awaited::Unpark),
            Cause::Join { target, is_interruptible } => seat
                .show_event(state, Event::End { target: target.context_seat(), is_interruptible }),
        }
    }

    pub(super) fn block(self, timeout: Option<Duration>) -> R {
        let _call = match self.cause {
            Cause::Sleep => hooks::sleeping(self.me),
            Cause::Park => hooks::parking(self.me, timeout.is_some()),
            Cause::Join { target, .. } => hooks::joining(self.me, timeout.is_some(), target),
        };
        let deadline = Deadline::after(timeout);
        let _shown = self.show(State::waiting_until(deadline));
        self.me.signal().block_on(deadline, self.check)
    }

    pub(super) async fn forever(self) -> R {
        self.poll_until(State::Waiting, std::future::pending::<()>()).await
    }

    pub(super) async fn until(self, timer: impl Future) -> R {
        self.poll_until(State::TimedWaiting, timer).await
    }

    async fn poll_until(mut self, state: State, timer: impl Future) -> R {
        let _shown = self.show(state);
        let check = |timed_out: bool| {
            let _call = hooks::brief();
            (self.check)(timed_out)
        };
        self.me.signal().await_on(timer, check).await
    }
}

/// Awaits `future` unless the thread is interrupted first. A result counts before an interrupt that
/// comes during the wait.
pub(super) async fn interruptible<F: Future>(
    me: &Thread,
    future: F,
) -> Result<F::Output, Interrupted> {
    let take_interrupt = || {
        let _call = hooks::brief();
        me.take_interrupt()
    };
    if take_interrupt() {
        return Err(Interrupted);
    }
    let mut output: Option<F::Output> = None;
    let check = |is_ready: bool| (is_ready || take_interrupt()).then_some(());
    me.signal().await_on(async { output = Some(future.await) }, check).await;
    output.ok_or(Interrupted)
}

/// Blocks at a semaphore, latch or barrier until `check` gives a result. It is told whether time is up.
///
/// The caller is inside [`as_step`] or the like, so in a user's model each check is one step, and is not stale.
pub(crate) fn wait_for<R>(
    me: &Thread,
    awaits: Awaited,
    deadline: Deadline,
    check: impl FnMut(bool) -> Option<R>,
) -> R {
    let _call = hooks::awaiting(match awaits {
        Awaited::Permits => "a semaphore's permits",
        Awaited::Latch => "the opening of a latch",
        _ => "the other parties of a barrier",
    });
    let _shown = me.seat().show(State::waiting_until(deadline), awaits);
    me.signal().block_on(deadline, check)
}

/// Runs `call` as one step of a user's model, with one more each time that it wakes, and a row in a trace.
#[inline(always)]
pub(crate) fn as_step<R>(name: &'static str, call: impl FnOnce() -> R) -> R {
    let step: hooks::Call = hooks::brief();
    let result: R = call();
    drop(step);
    hooks::note(name);
    result
}
