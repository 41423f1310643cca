//! Sleep, park and join. Each is one check, which a blocking call and a future share.

use std::time::Duration;

use super::{Interrupted, State, Thread};
use crate::sys::Deadline;

/// A reason for a thread to stop running. Its check is told whether time is up.
pub(super) struct Pause<'a, Check> {
    me: &'a Thread,
    check: Check,
}

pub(super) fn sleep(me: &Thread) -> Pause<'_, impl FnMut(bool) -> Option<Result<(), Interrupted>>> {
    let check = |timed_out: bool| {
        if me.take_interrupt() { Some(Err(Interrupted)) } else { timed_out.then_some(Ok(())) }
    };
    Pause { me, check }
}

pub(super) fn park(me: &Thread) -> Pause<'_, impl FnMut(bool) -> Option<()>> {
    let check =
        |timed_out: bool| (me.take_permit() || me.is_interrupted() || timed_out).then_some(());
    Pause { me, check }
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
    let registration = target.joiners().register(me);
    let check = move |timed_out: bool| {
        let _registered = &registration;
        if !target.is_alive() {
            Some(Ok(true))
        } else if me.take_interrupt() {
            Some(Err(Interrupted))
        } else {
            timed_out.then_some(Ok(false))
        }
    };
    Pause { me, check }
}

impl<R, Check: FnMut(bool) -> Option<R>> Pause<'_, Check> {
    pub(super) fn block(self, timeout: Option<Duration>) -> R {
        let deadline = Deadline::after(timeout);
        let _shown = self.me.show(State::waiting_until(deadline));
        self.me.signal().block_on(deadline, self.check)
    }

    pub(super) async fn forever(self) -> R {
        let _shown = self.me.show(State::Waiting);
        self.me.signal().await_on(std::future::pending::<()>(), self.check).await
    }

    pub(super) async fn until(self, timer: impl Future) -> R {
        let _shown = self.me.show(State::TimedWaiting);
        self.me.signal().await_on(timer, self.check).await
    }
}
