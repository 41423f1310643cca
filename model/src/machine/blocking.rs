//! How a thread blocks, how a loop that spins is held, and how either ends in a failure.
//!
//! A failure must be one ordinary panic out of one thread, after which no other runs. But a thread
//! that is unwinding already cannot panic again, and its destructors may block for ever, as may a
//! scope that has caught a panic. Such a thread halts, and the engine raises the failure for it.

use std::panic;
use std::time::Duration;

use super::{live, owners};
use crate::basics::{Object, Rules};
use crate::engine::{self, Baton, Wake};
use crate::execution::{Here, Turn};
use crate::report;
use crate::spin::{self, Effect, Pace, Site};

/// Before each operation on `object` that is not hidden inside a call.
pub(crate) fn begin(here: &Here, object: Object) -> Pace {
    let is_inside: bool = here.thread.depth.get() > 0;
    if !is_inside {
        owners::notice_drops(here);
    }
    let (site, Rules { timeouts_in_a_row, .. }) = (Site::of(here.thread.line.get()), here.rules());
    let pace: Pace =
        here.execution.spins.borrow_mut().begin(here.index(), site, object, timeouts_in_a_row);
    if !is_inside {
        here.thread.is_merged.set(pace.is_merged);
        if !pace.is_merged {
            here.execution.alone.set(None);
        }
    }
    pace
}

/// Runs `operation`, which has a scheduling point unless it is part of a call or of a merged round.
pub(crate) fn paced<R>(here: &Here, operation: impl FnOnce() -> R) -> R {
    let has_step: bool = here.thread.depth.get() == 0 && !here.thread.is_merged.get();
    if !has_step {
        return engine::same_step(operation);
    }
    owners::notice_drops(here);
    operation()
}

/// The operation in progress has changed `object`.
pub(crate) fn change(here: &Here, object: Object, effect: Effect) {
    let patience: u32 = here.rules().timeouts_in_a_row;
    let freed = here.execution.spins.borrow_mut().change(here.index(), object, effect, patience);
    freed.into_iter().for_each(|held| engine::wake(here, held, Wake::Cause));
}

/// Ends a round of a loop, and holds the thread if that has been getting nowhere. Returns whether it did.
pub(crate) fn pause(here: &Here, is_endless: bool) -> bool {
    let Some(turns) = here.execution.spins.borrow_mut().pause(here.index(), is_endless) else {
        return false;
    };
    here.thread.is_woken.set(false);
    let is_turn: bool = wait_for_turn(here, Turn::Spin(turns));
    let mut spins = here.execution.spins.borrow_mut();
    let (goes_on, reads_clock) =
        (spins.resume(here.index(), is_turn), spins.has_read(here.index(), Object::CLOCK));
    drop(spins);
    if !goes_on {
        fail(here, livelock(here));
    } else if is_turn && reads_clock {
        // Time passes while all threads spin.
        here.execution.now.update(|now| now + Duration::from_micros(1 << (turns * 3 / 2)));
    }
    true
}

fn livelock(here: &Here) -> String {
    let place = here.thread.line.get().map(|line| format!(" at {line}")).unwrap_or_default();
    let mut message = format!("livelock: {} never leaves its loop{place}", here.thread.label());
    if let Some(blocked) = report::blocked_threads(&here.execution) {
        message += &format!(", and{}", &blocked[blocked.find('\n').unwrap_or(0)..]);
    }
    if cfg!(loom) {
        message += &format!(
            "\nloom can follow a loop that locks or writes for only {} rounds. The search goes much \
             further: run `jmm::model::check` under `--cfg shuttle`",
            spin::ROUNDS
        );
    }
    message
}

/// Blocks until the thread is woken, or no other can run and this is the least turn. Returns true
/// for the latter.
pub(crate) fn wait_for_turn(here: &Here, turn: Turn) -> bool {
    here.thread.turn.set(Some(turn));
    let is_turn: bool = engine::park_until_idle(here);
    here.thread.turn.set(None);
    here.execution.alone.set(is_turn.then_some(here.index()));
    raise_if_failed(here);
    is_turn
}

/// Blocks until the thread is woken. The search also waits until `wants` is free.
pub(crate) fn park(here: &Here, wants: Option<&Baton>) {
    if !here.is_panicking(&here.thread) {
        engine::park(here, wants);
        raise_if_failed(here);
    } else if wait_for_turn(here, Turn::Panic) {
        give_up(here);
    }
}

/// Fails the execution from inside one of jmm's calls, which is left half done.
pub(crate) fn fail(here: &Here, message: String) -> ! {
    if here.is_panicking(&here.thread) {
        give_up(here);
    }
    here.execution.has_failed.set(true);
    here.execution.note_failure(message, Some(here.index()));
    raise(here)
}

/// A thread that is woken in an execution that has failed must not go on.
pub(crate) fn raise_if_failed(here: &Here) {
    if here.execution.has_failed.get() && !here.is_panicking(&here.thread) {
        raise(here);
    }
}

fn raise(here: &Here) -> ! {
    panic::resume_unwind(Box::new(cause(here)))
}

/// For a thread that can neither go on nor unwind.
pub(crate) fn give_up(here: &Here) -> ! {
    here.execution.has_failed.set(true);
    engine::halt(cause(here))
}

fn cause(here: &Here) -> String {
    let cause: Option<String> = report::cause_of_standstill(&here.execution);
    cause.unwrap_or_else(|| "jmm: the model has failed".to_owned())
}

/// The calling thread, for a call that is about to block. There is no return if the model has failed.
pub(crate) fn about_to_block() -> Here {
    live().inspect(owners::notice_drops).unwrap_or_else(|| {
        let here = Here::last();
        if !here.is_panicking(&here.thread) && !engine::has_given_up() {
            raise(&here);
        }
        give_up(&here)
    })
}
