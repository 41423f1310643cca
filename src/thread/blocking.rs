//! Sleep, park and join: one check, and the three ways to wait until it gives a result.

use std::time::Duration;

use super::seat::{Awaited, Dependency, Shown};
use super::waiters::Registration;
use super::{Interrupted, State, Thread};
use crate::sys::{Deadline, hooks};

/// How a call that can block has ended: true if what it waited for came, and false if time was up.
pub(crate) type BlockResult = Result<bool, Interrupted>;

/// Runs its argument inside a safe region.
pub(crate) type InSafeRegion<'a> = &'a mut dyn FnMut(&mut dyn FnMut());

/// A reason for a thread to stop running.
pub(crate) struct BlockingCall<'a> {
    me: &'a Thread,
    cause: Cause<'a>,
    /// In a safe region, for a thread with an interrupt field: what that was before.
    field_was_set: Option<bool>,
}

enum Cause<'a> {
    Sleep,
    /// An interrupt ends it, and is not taken.
    Park,
    Join {
        target: &'a Thread,
        is_interruptible: bool,
        /// Only ever in a model.
        has_looked_new: bool,
        _registered: Registration<'a, Thread>,
    },
}

#[inline]
pub(crate) fn sleep(me: &Thread) -> BlockingCall<'_> {
    BlockingCall { me, cause: Cause::Sleep, field_was_set: None }
}

#[inline]
pub(crate) fn park(me: &Thread) -> BlockingCall<'_> {
    BlockingCall { me, cause: Cause::Park, field_was_set: None }
}

pub(crate) fn join<'a>(me: &'a Thread, target: &'a Thread) -> BlockingCall<'a> {
    any_join(me, target, true)
}

/// Blocks until `target` has ended, and never touches the interrupt flag.
pub(super) fn join_uninterruptibly(me: &Thread, target: &Thread) {
    _ = any_join(me, target, false).block(None);
}

fn any_join<'a>(me: &'a Thread, target: &'a Thread, is_interruptible: bool) -> BlockingCall<'a> {
    let has_looked_new = target.end().may_look_new() && target.life() == State::New;
    let _registered = target.joiners().register(me);
    BlockingCall {
        me,
        cause: Cause::Join { target, is_interruptible, has_looked_new, _registered },
        field_was_set: None,
    }
}

impl<'a> BlockingCall<'a> {
    /// As in Java, a permit or a thread's end counts before an interrupt, and that before a timeout.
    /// `show` is called if neither of the first has come.
    #[inline(always)]
    fn check(&self, timed_out: bool, show: impl FnOnce()) -> Option<BlockResult> {
        let mut heeds_interrupt = true;
        let has_come = match self.cause {
            Cause::Sleep => false,
            Cause::Park => self.me.take_permit(),
            Cause::Join { has_looked_new: true, .. } => true,
            // The hook does not know of a field.
            Cause::Join { target, .. } if self.me.has_interrupt_field() => !target.is_alive(),
            Cause::Join { target, is_interruptible, .. } => {
                let has_ended = target.end().settles_join(is_interruptible);
                heeds_interrupt = has_ended.is_none();
                has_ended.unwrap_or_else(|| !target.is_alive())
            }
        };
        if has_come {
            return Some(Ok(true));
        }
        show();
        if heeds_interrupt && self.finds_interrupt() {
            Some(Err(Interrupted))
        } else {
            timed_out.then_some(Ok(false))
        }
    }

    #[inline(always)]
    fn finds_interrupt(&self) -> bool {
        let me = self.me;
        match (&self.cause, self.field_was_set) {
            (Cause::Join { is_interruptible: false, .. }, _) => false,
            (_, Some(was_set)) => was_set || me.has_interrupt_hint(),
            (Cause::Sleep, None) => me.take_interrupt(),
            (Cause::Park, None) => me.is_interrupted(),
            // The wait is hidden first, or a dump would take it for one that nothing will end.
            // It goes on if the thread's other seat has taken the interrupt.
            (Cause::Join { .. }, None) => {
                me.is_interrupted() && me.seat().end_wait_if(|| me.take_interrupt())
            }
        }
    }

    /// As in Java, a sleep that an interrupt prevents never shows, and is not counted as a wait.
    #[inline(always)]
    fn refuse_sleep_if_interrupted(&self) -> Result<(), Interrupted> {
        let Cause::Sleep = self.cause else { return Ok(()) };
        let _call = hooks::brief();
        if self.finds_interrupt() { Err(Interrupted) } else { Ok(()) }
    }

    /// As in Java, a join shows, and counts as a wait, only once it has found its thread alive.
    #[inline(always)]
    fn show_unless_join(&self, is_timed: bool) -> Option<Shown<'a>> {
        match self.cause {
            Cause::Join { .. } => None,
            Cause::Sleep | Cause::Park => Some(self.show(is_timed)),
        }
    }

    #[inline(always)]
    fn show(&self, is_timed: bool) -> Shown<'a> {
        let (seat, state) = (self.me.seat(), State::waiting(is_timed));
        match self.cause {
            Cause::Sleep => seat.show(state, Awaited::Time),
            Cause::Park => seat.show(state, Awaited::Unpark),
            Cause::Join { target, is_interruptible, .. } => seat.show_dependency(
                state,
                Dependency::End { target: target.context_seat(), is_interruptible },
            ),
        }
    }

    #[inline(always)]
    pub(crate) fn block(&self, timeout: Option<Duration>) -> BlockResult {
        let _call = match self.cause {
            Cause::Sleep => hooks::sleeping(self.me),
            Cause::Park => hooks::parking(self.me, timeout.is_some()),
            Cause::Join { target, .. } => hooks::joining(self.me, timeout.is_some(), target),
        };
        self.refuse_sleep_if_interrupted()?;
        let deadline = Deadline::after(timeout);
        let mut shown = self.show_unless_join(timeout.is_some());
        let mut show = || _ = shown.get_or_insert_with(|| self.show(timeout.is_some()));
        self.me.signal().block_on(deadline, |timed_out| self.check(timed_out, &mut show))
    }

    /// Blocks inside `region`. An interrupt field is read only outside it.
    pub(crate) fn block_in(
        mut self,
        mut timeout: Option<Duration>,
        region: InSafeRegion<'_>,
    ) -> BlockResult {
        let mut result = Ok(false);
        if !self.me.has_interrupt_field() {
            region(&mut || result = self.block(timeout));
            return result;
        }
        let deadline = Deadline::after(timeout);
        loop {
            self.field_was_set = Some(self.me.has_interrupt());
            region(&mut || result = self.block(timeout));
            self.field_was_set = None;
            if result.is_ok() || self.finds_interrupt() {
                return result;
            }
            timeout = deadline.remaining().or(timeout);
        }
    }

    pub(crate) async fn until(self, timer: Option<impl Future>) -> BlockResult {
        self.refuse_sleep_if_interrupted()?;
        let is_timed = timer.is_some();
        let mut shown = self.show_unless_join(is_timed);
        let mut show = || _ = shown.get_or_insert_with(|| self.show(is_timed));
        let check = |timed_out: bool| {
            let _call = hooks::brief();
            self.check(timed_out, &mut show)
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
    me.signal().await_on(Some(async { output = Some(future.await) }), check).await;
    output.ok_or(Interrupted)
}

/// Blocks at a semaphore, latch or barrier until `check` gives a result. It is told whether time is up.
///
/// The caller is inside [`as_step`] or the like, so in a user's model each check is one step, and is not stale.
pub(crate) fn wait_for<R>(
    me: &Thread,
    awaits: Awaited,
    deadline: Deadline,
    mut check: impl FnMut(bool) -> Option<R>,
) -> R {
    let _call = hooks::awaiting(match awaits {
        Awaited::Permits => "a semaphore's permits",
        Awaited::Latch => "the opening of a latch",
        _ => "the other parties of a barrier",
    });
    // Only after the first check, so that a thread which is seen to wait has its place in the queue.
    let mut shown = None;
    me.signal().block_on(deadline, |timed_out| {
        let result = check(timed_out);
        if result.is_none() && shown.is_none() {
            shown = Some(me.seat().show(State::waiting_until(deadline), awaits));
        }
        result
    })
}

/// Runs `call` as one step of a user's model, with one more each time that it wakes, and a row in a trace.
#[inline(always)]
pub(crate) fn as_step<R>(name: &'static str, call: impl FnOnce() -> R) -> R {
    as_attempt(name, None, call)
}

/// The same, unless it has no time to wait. It then fails on a load, which may be stale only outside a step.
#[inline(always)]
pub(crate) fn as_attempt<R>(
    name: &'static str,
    timeout: Option<Duration>,
    call: impl FnOnce() -> R,
) -> R {
    let step = (timeout != Some(Duration::ZERO)).then(hooks::open);
    let result = call();
    drop(step);
    hooks::note(name);
    result
}
