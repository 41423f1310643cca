//! Carrying out the [rules for loops](crate::loops) for the calling thread.

use std::time::Duration;

use super::{blocking, owners};
use crate::basics::{Found, Line, Object, describe_line};
use crate::engine;
use crate::execution::{Here, Turn};
use crate::loops::{Loops, Next, Pause, StepMode};
use crate::report;

/// Runs `body`, and then has the engine act on what that has found.
#[inline]
fn with_loops<R>(here: &Here, body: impl FnOnce(&mut Loops, usize) -> R) -> R {
    let mut loops = here.execution.loops.borrow_mut();
    let result = body(&mut loops, here.index());
    let has_findings = loops.run_result.is_some() || !loops.woken.is_empty();
    drop(loops);
    if has_findings {
        engine::heed_loops(here);
    }
    result
}

/// Before each operation on `object` that is not hidden inside a call.
pub(crate) fn begin(here: &Here, object: Object) -> StepMode {
    let is_inside = here.thread.one_step_depth.get() > 0;
    if !is_inside {
        owners::notice_drops(here);
        let rank = here.execution.loops.borrow_mut().stands_aside(here.index());
        if let Some(idle_rounds) = rank {
            stand_aside(here, idle_rounds);
        }
    }
    let mode = with_loops(here, |loops, me| loops.begin(me, here.thread.line.get(), object));
    if !is_inside {
        here.thread.is_merged.set(mode.is_merged);
    }
    mode
}

/// Lets each held thread have a turn in the middle of this one's.
fn stand_aside(here: &Here, idle_rounds: u32) {
    let Turn::Spin { at, reads_clock, .. } = here.execution.turn_of(here.index()) else { return };
    here.thread.is_woken.set(false);
    blocking::wait_for_turn(here, Turn::Spin { at, reads_clock, idle_rounds });
}

/// For an access to plain memory. It is no step, but it tells one round from another.
pub(crate) fn note_plain_access(here: &Here, line: Option<Line>) {
    with_loops(here, |loops, me| loops.begin(me, line, Object::PLAIN));
}

/// Runs `operation`, which has a scheduling point unless it is part of a call or of a run.
#[inline]
pub(crate) fn step_if_due<R>(here: &Here, operation: impl FnOnce() -> R) -> R {
    let has_step = here.thread.one_step_depth.get() == 0 && !here.thread.is_merged.get();
    if !has_step {
        return engine::same_step(operation);
    }
    owners::notice_drops(here);
    operation()
}

/// The operation in progress is an access, which has had this result.
pub(crate) fn note_found(here: &Here, found: Found) {
    here.execution.loops.borrow_mut().note_found(here.index(), found);
}

/// The operation in progress has changed `object`.
pub(crate) fn change(here: &Here, object: Object) {
    with_loops(here, |loops, me| loops.note_change(me, object));
}

/// Ends a round. The thread is not held if `is_over` by then.
pub(crate) fn pause(here: &Here, pause: Pause, is_over: impl Fn() -> bool) {
    let (rules, line) = (&here.rules(), here.thread.line.get());
    let mut next = with_loops(here, |loops, me| loops.pause(me, line, pause, rules));
    loop {
        next = match next {
            Next::GoOn => break,
            Next::Plan => {
                here.thread.is_merged.set(false);
                let plan = engine::plan(here);
                with_loops(here, |loops, me| loops.follow(me, plan, rules))
            }
            Next::EndBriefRun => {
                let is_enough = engine::is_known_wait(here);
                with_loops(here, |loops, me| loops.end_brief_run(me, is_enough, rules))
            }
            Next::EndShortRun => {
                let goes_on = engine::needs_long_run(here);
                with_loops(here, |loops, me| loops.end_short_run(me, goes_on, rules))
            }
            Next::Hold => {
                hold(here, is_over());
                break;
            }
        };
    }
    here.thread.is_merged.set(here.execution.loops.borrow().is_merged(here.index()));
}

/// Blocks until a change wakes the thread, or until it has a turn.
fn hold(here: &Here, is_over: bool) {
    let turn = here.execution.prepare_to_hold(&here.thread, || engine::choose(here, 2) == 1);
    here.thread.is_merged.set(false);
    let is_turn = !is_over && blocking::wait_for_turn(here, turn);
    if !with_loops(here, |loops, me| loops.resume(me, is_turn, &here.rules())) {
        fail_as_livelock(here);
    }
    if is_turn && let Some(time) = turn.deadline() {
        pass_time_until(here, time);
    }
}

/// At a yield.
pub(crate) fn let_time_pass(here: &Here) {
    let time = || here.execution.loops.borrow().time_at_yield(here.index(), &here.rules());
    if time().is_none() {
        return;
    }
    super::clock::step_to_write(here);
    let may_take_small_time_steps =
        here.execution.loops.borrow().may_take_small_time_steps(here.index());
    if may_take_small_time_steps && engine::choose(here, 2) == 1 {
        here.execution.loops.borrow_mut().start_small_time_steps(here.index());
        engine::note_may_vary(here);
    }
    pass_time_until(here, here.execution.now.get() + time().unwrap_or_default());
}

fn pass_time_until(here: &Here, time: Duration) {
    here.execution.pass_time_until(here.index(), time);
    engine::heed_loops(here);
}

/// For a thread whose timeout has just fired because no other could run.
pub(crate) fn note_idle_timeout(here: &Here) {
    with_loops(here, Loops::note_idle_timeout);
    let (loops, rules) = (here.execution.loops.borrow(), here.rules());
    // A timeout that is yet to fire for the first time may end the others' loops.
    let is_to_come = |it: &std::rc::Rc<crate::execution::Thread>| {
        matches!(it.turn.get(), Some(Turn::Timeout { .. })) && loops.idle_rounds(it.index) < 2
    };
    if loops.is_stuck(here.index(), &rules)
        && !here.execution.threads.borrow().iter().any(is_to_come)
    {
        drop(loops);
        fail_as_livelock(here);
    }
}

fn fail_as_livelock(here: &Here) -> ! {
    let at_line = describe_line(" at ", here.thread.line.get());
    let mut message = format!("livelock: {} never leaves its loop{at_line}", here.thread.label());
    if let Some(blocked) = report::blocked_threads(&here.execution) {
        let without_heading = &blocked[blocked.find('\n').unwrap_or(0)..];
        message += &format!(", and{without_heading}");
    }
    if cfg!(engine = "loom") {
        message += "\nloom can follow a loop that locks or writes for only 128 rounds. The search \
            goes much further: run `jmm::model::check` under `--cfg shuttle`";
    }
    #[cfg(engine = "search")]
    engine::leave_livelock_to_judge(here, &message);
    blocking::fail(here, message)
}
