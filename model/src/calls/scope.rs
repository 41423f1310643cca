//! The end of a scope of threads, none of which may run after the scope's frame has gone.
//!
//! So the scope's thread leaves only when it has joined them all, or when the engine has given up,
//! after which that neither resumes nor unwinds a thread that jmm has started. If a failure gets in
//! the way of the joins before then, the thread halts, and its frame stays.

use std::panic::{self, AssertUnwindSafe};

use crate::execution::{self, Here};
use crate::machine::{blocking, here, note_line, without_unwinding};
use crate::{engine, report};

/// `None` if no thread of the scope can run. Otherwise the scope's thread, and whether that held a
/// panic before.
pub struct ScopeEnd(Option<(Here, bool)>);

impl ScopeEnd {
    /// `has_panicked` says that the caller has just caught a panic, and will resume it.
    pub fn new(has_panicked: bool) -> Self {
        // Code that must take no step is refused a spawn.
        if report::is_without_steps() || (has_panicked && engine::has_given_up()) {
            return Self(None);
        }
        // Finding the thread would take a panic for caught for good, and forget it.
        let panic = execution::last().filter(|_| has_panicked).and_then(|last| last.panic.take());
        let here = here();
        if panic.is_some() {
            here.execution.panic.replace(panic);
        }
        let was_held = here.thread.holds_panic.get();
        here.thread.holds_panic.set(has_panicked || was_held);
        Self(Some((here, was_held)))
    }

    /// Runs `join_all`, or sees to it in another way that the scope's threads never run again.
    #[track_caller]
    pub fn join(self, join_all: impl FnOnce()) {
        let Some((here, was_held)) = &self.0 else { return };
        note_line(std::panic::Location::caller());
        // After a failure the thread's own state is unfit for a join.
        let has_joined = !here.execution.has_failed.get()
            && panic::catch_unwind(AssertUnwindSafe(|| without_unwinding(join_all))).is_ok();
        if !has_joined {
            blocking::give_up(here);
        }
        here.thread.holds_panic.set(*was_held);
    }
}
