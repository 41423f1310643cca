//! What a scope of threads needs from a model, so that none of them runs after its frame has gone.

use std::cell::Cell;
use std::rc::Rc;

use super::{Calls, calls};
use crate::sys::model::checker;

/// While one exists, a cycle of locks is left for the checker to find, when no thread can run.
pub(crate) struct OpenScope {
    calls: Rc<Calls>,
    has_checker_given_up: Cell<bool>,
}

impl OpenScope {
    pub(crate) fn new() -> Self {
        let calls: Rc<Calls> = calls();
        calls.open_scopes.set(calls.open_scopes.get() + 1);
        Self { calls, has_checker_given_up: Cell::new(false) }
    }

    /// Keep the result while the scope's body runs. Only during a panic can a checker be asked
    /// whether it has given up.
    pub(crate) fn watch(&self) -> impl Drop {
        struct Watch<'a>(&'a Cell<bool>);
        impl Drop for Watch<'_> {
            fn drop(&mut self) {
                self.0.set(checker::abandoned());
            }
        }
        Watch(&self.has_checker_given_up)
    }

    /// If so it will run no thread again, and can't be asked to join one.
    pub(crate) fn has_checker_given_up(&self) -> bool {
        self.has_checker_given_up.get()
    }
}

impl Drop for OpenScope {
    fn drop(&mut self) {
        self.calls.open_scopes.set(self.calls.open_scopes.get() - 1);
    }
}
