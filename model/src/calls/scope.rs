//! The end of a scope of threads, none of which may run after the scope's frame has gone.
//!
//! So the scope's thread leaves only when it has joined them all, or when the engine has given up,
//! after which that neither resumes nor unwinds a thread that jmm has started. If a failure gets in
//! the way of the joins before then, the thread halts, and its frame stays.

use std::panic::{self, AssertUnwindSafe};

use crate::execution::{self, Here};
use crate::machine::{blocking, here, note_line, without_unwinding};
use crate::{engine, report};

/// `None` if no thread of the scope can run. Otherwise the scope's thread, and whether that had
/// caught a panic before the scope.
pub struct ScopeEnd(Option<(Here, bool)>);

impl ScopeEnd {
    /// `has_panicked` says that the caller has just caught a panic, and will resume it.
    pub fn new(has_panicked: bool) -> Self {
        // Code that must take no step is refused a spawn.
        if report::is_without_steps() || (has_panicked && engine::has_given_up()) {
            return Self(None);
        }
        // Finding the thread forgets a panic that is no longer unwinding. This one is to be resumed, so it
        // is set aside meanwhile.
        let panic = execution::last().filter(|_| has_panicked).and_then(|last| last.panic.take());
        let here = here();
        if panic.is_some() {
            here.execution.panic.replace(panic);
        }
        let had_caught = here.thread.has_caught_panic.get();
        here.thread.has_caught_panic.set(has_panicked || had_caught);
        Self(Some((here, had_caught)))
    }

    /// Runs `join_all`, or sees to it in another way that the scope's threads never run again.
    #[track_caller]
    pub fn join(self, join_all: impl FnOnce()) {
        let Some((here, had_caught)) = &self.0 else { return };
        note_line(std::panic::Location::caller());
        // After a failure the thread's own state is unfit for a join.
        let has_joined = !here.execution.has_failed.get()
            && panic::catch_unwind(AssertUnwindSafe(|| without_unwinding(join_all))).is_ok();
        if !has_joined {
            blocking::give_up(here);
        }
        here.thread.has_caught_panic.set(*had_caught);
    }
}
