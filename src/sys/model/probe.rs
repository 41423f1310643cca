//! Asking a checker what it answers only by panicking, and adding to its panic at a deadlock.

use std::cell::Cell;
use std::panic::{self, UnwindSafe};
use std::sync::Once;

std::thread_local!(static PROBING: Cell<bool> = const { Cell::new(false) });

/// How loom's message and shuttle's start.
const DEADLOCKS: [&str; 2] = ["deadlock; threads", "deadlock! blocked tasks"];

pub(super) fn is_deadlock(message: &str) -> bool {
    DEADLOCKS.iter().any(|start| message.starts_with(start))
}

/// Every panic but a probe's goes to the hook that was there before.
pub(super) fn install_hook() {
    static HOOK: Once = Once::new();
    // A panicking thread may not change the hook.
    if !HOOK.is_completed() && !std::thread::panicking() {
        HOOK.call_once(|| {
            let print = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                if PROBING.get() {
                    return;
                }
                print(panic);
                if panic.payload_as_str().is_some_and(is_deadlock) {
                    super::calls::deadlock_report().inspect(|report| eprintln!("{report}"));
                }
            }));
        });
    }
}

/// `None` if `question` panics. That panic is not printed, since it would pass for a failure, or
/// bury the report of a real one.
pub(super) fn probe<R>(question: impl FnOnce() -> R + UnwindSafe) -> Option<R> {
    install_hook();
    let outer = PROBING.replace(true);
    let answer = panic::catch_unwind(question).ok();
    PROBING.set(outer);
    answer
}
