//! How a thread blocks, and how that ends in a failure.
//!
//! A failure must be one ordinary panic out of one thread, after which no other runs. But a thread
//! that is unwinding already cannot panic again, and its destructors may block for ever, as may a
//! scope that has caught a panic. Such a thread halts, and the engine raises the failure for it.

use std::panic;
use std::rc::Rc;

use super::{live, owners};
use crate::engine::{self, LockEdges};
use crate::execution::{Blocker, Here, Turn};
use crate::report;

/// Runs `block`, during which a report lists the thread.
pub(crate) fn listed<R>(
    here: &Here,
    blocker: Rc<dyn Blocker>,
    is_timed: bool,
    block: impl FnOnce() -> R,
) -> R {
    here.thread.blocked.replace(Some((blocker, is_timed)));
    let result = block();
    here.thread.blocked.take();
    result
}

/// Blocks until the thread is woken, or no other can run and this is the least turn. Returns true
/// for the latter.
pub(crate) fn wait_for_turn(here: &Here, turn: Turn) -> bool {
    here.thread.turn.set(Some(turn));
    let is_turn = engine::park_until_idle(here);
    here.thread.turn.set(None);
    raise_if_failed(here);
    is_turn
}

/// Blocks until the thread is woken. The search also waits until `wants` is free.
pub(crate) fn park(here: &Here, wants: Option<&LockEdges>) {
    if !here.is_panicking() {
        engine::park(here, wants);
        raise_if_failed(here);
    } else if wait_for_turn(here, Turn::Panic) {
        give_up(here);
    }
}

/// Fails the execution from inside one of jmm's calls, which is left half done.
pub(crate) fn fail(here: &Here, message: String) -> ! {
    here.execution.has_failed.set(true);
    here.execution.note_failure(message, Some(here.index()));
    if here.is_panicking() {
        give_up(here);
    }
    raise(here)
}

/// A thread that is woken in an execution that has failed must not go on.
pub(crate) fn raise_if_failed(here: &Here) {
    if here.execution.has_failed.get() && !here.is_panicking() {
        raise(here);
    }
}

fn raise(here: &Here) -> ! {
    // Some thread is unwinding, and std does not say whether this one is too.
    if std::thread::panicking() {
        give_up(here);
    }
    panic::resume_unwind(Box::new(cause(here)))
}

/// For a thread that can neither go on nor unwind.
pub(crate) fn give_up(here: &Here) -> ! {
    here.execution.has_failed.set(true);
    engine::halt(cause(here))
}

/// For a destructor that has no way to go on after the model has failed, and must not panic again.
pub(crate) fn halt_if_failed() {
    if std::thread::panicking()
        && !report::is_without_steps()
        && let Some(here) = engine::here()
    {
        give_up(&here);
    }
}

fn cause(here: &Here) -> String {
    let cause = report::cause_of_standstill(&here.execution);
    cause.unwrap_or_else(|| "jmm: the model has failed".to_owned())
}

/// The calling thread, for a call that is about to block. There is no return if the model has failed.
pub(crate) fn about_to_block() -> Here {
    if let Some(here) = live() {
        owners::notice_drops(&here);
        return here;
    }
    let here = Here::last();
    if !here.is_panicking() && !engine::has_given_up() {
        raise(&here);
    }
    give_up(&here)
}
