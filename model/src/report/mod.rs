//! What is printed when an execution fails. Nothing here calls an engine, which may have given up.

mod trace;

use std::cell::Cell;
use std::fmt::Write;

use crate::basics::describe_line;
use crate::execution::{self, Execution};

std::thread_local!(static IS_WITHOUT_STEPS: Cell<bool> = const { Cell::new(false) });

/// Whether jmm's code is being run from outside any thread of the model, so that it must take no step.
#[inline]
pub(crate) fn is_without_steps() -> bool {
    IS_WITHOUT_STEPS.get()
}

pub(crate) fn without_steps<R>(body: impl FnOnce() -> R) -> R {
    let outer = IS_WITHOUT_STEPS.replace(true);
    let current = execution::set_current(None);
    let result = body();
    execution::set_current(current);
    IS_WITHOUT_STEPS.set(outer);
    result
}

/// Each thread that is blocked in jmm, and on what.
pub(crate) fn blocked_threads(execution: &Execution) -> Option<String> {
    let threads = execution.threads.borrow().clone();
    let mut list = String::new();
    for thread in &threads {
        let Some((blocker, is_timed)) = &*thread.blocked.borrow() else { continue };
        let ((name, line), awaited) = without_steps(|| (blocker.who(), blocker.awaited()));
        let name = name.map_or_else(|| thread.label(), |name| format!("{name:?}"));
        let at_line = describe_line(" at ", line.or(thread.line.get()));
        let timeout = if *is_timed { ", with a timeout that has not fired" } else { "" };
        _ = write!(list, "\n  {name}{at_line}\n    awaits {awaited}{timeout}");
    }
    let heading = if threads[0].has_ended.get() {
        "the main thread has ended, and these threads are left blocked"
    } else {
        "deadlock: these threads are blocked in jmm"
    };
    (!list.is_empty()).then(|| format!("{heading}{list}"))
}

/// Why no thread can run: the panic that came first, or else who is blocked.
pub(crate) fn cause_of_standstill(execution: &Execution) -> Option<String> {
    let panic = execution.panic.borrow().as_ref().map(|it| it.message.clone());
    panic.or_else(|| blocked_threads(execution))
}

/// Prints the report, once. `steps` is the order in which to show the search's steps.
pub(crate) fn print(execution: &Execution, steps: Option<&[usize]>, last_words: &str) {
    if execution.is_reported.replace(true) {
        return;
    }
    let mut report = trace::text(execution, steps);
    let panic = execution.panic.borrow().as_ref().map(|panic| panic.message.clone());
    if panic.is_none()
        && let Some(blocked) = blocked_threads(execution)
    {
        _ = writeln!(report, "{blocked}");
    }
    for (failure, advice) in &*execution.advice.borrow() {
        if panic.as_deref().unwrap_or_default().starts_with(failure) {
            _ = writeln!(report, "note: {advice}");
        }
    }
    eprintln!("\n{report}{last_words}");
}
