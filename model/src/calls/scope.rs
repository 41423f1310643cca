//! The end of a scope of threads, none of which may run after the scope's frame has gone.

use crate::execution::{self, Here, Turn};
use crate::machine::{blocking, here, note_line, without_unwinding};
use crate::{engine, report};

/// `None` if no thread will run again. Otherwise the scope's thread, and whether that held a panic before.
pub struct ScopeEnd(Option<(Here, bool)>);

impl ScopeEnd {
    /// `has_panicked` says that the caller has just caught a panic, and will resume it.
    pub fn new(has_panicked: bool) -> Self {
        if report::is_without_steps() || (has_panicked && engine::has_given_up()) {
            return Self(None);
        }
        // Finding the thread would take a panic for caught for good, and forget it.
        let panic = execution::last().filter(|_| has_panicked).and_then(|last| last.panic.take());
        let here: Here = here();
        if panic.is_some() {
            here.execution.panic.replace(panic);
        }
        let was_held: bool = here.thread.holds_panic.get();
        here.thread.holds_panic.set(has_panicked || was_held);
        Self(Some((here, was_held)))
    }

    /// Runs `join_all`, or sees to it in another way that the scope's threads never run again.
    #[track_caller]
    pub fn join(self, join_all: impl FnOnce()) {
        let Some((here, was_held)) = &self.0 else { return };
        note_line(std::panic::Location::caller());
        if !here.execution.has_failed.get() {
            without_unwinding(join_all);
        } else if !blocking::are_others_done(here) && !engine::has_given_up() {
            // The thread's own state is unfit for a join.
            here.thread.holds_panic.set(true);
            here.thread.is_woken.set(false);
            blocking::wait_for_turn(here, Turn::Panic);
            if !blocking::are_others_done(here) {
                blocking::give_up(here);
            }
        }
        here.thread.holds_panic.set(*was_held);
    }
}
