//! Asking loom what it answers only by panicking.

use std::cell::Cell;
use std::panic::{self, UnwindSafe};
use std::sync::Once;

std::thread_local!(static PROBING: Cell<bool> = const { Cell::new(false) });

/// `None` if `question` panics. That panic is not printed, since it would pass for a failure, or
/// bury the report of a real one. All others go to the hook that was there before.
pub(super) fn probe<R>(question: impl FnOnce() -> R + UnwindSafe) -> Option<R> {
    static HOOK: Once = Once::new();
    // A panicking thread may not change the hook.
    if !HOOK.is_completed() && !std::thread::panicking() {
        HOOK.call_once(|| {
            let print = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                if !PROBING.get() {
                    print(panic);
                }
            }));
        });
    }
    let outer = PROBING.replace(true);
    let answer = panic::catch_unwind(question).ok();
    PROBING.set(outer);
    answer
}
