//! Refusing an atomic that the running execution did not make.
//!
//! To loom an atomic is an index into the execution's objects, so a stale one would silently mean
//! another. Under shuttle it would keep its value, and name threads and monitors that are gone.

use super::checker::{self, Execution};

/// Where an atomic was made. Zeroed memory reads as an execution that there never is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Home {
    execution: Execution,
    /// A loom thread-local destructor made it, and cannot tell its execution.
    unknown: bool,
}

impl Home {
    pub(super) fn here() -> Self {
        let execution = checker::execution();
        Self { execution: execution.unwrap_or_default(), unknown: execution.is_none() }
    }

    pub(super) fn check_now(self) {
        checker::execution().into_iter().for_each(|now| self.check(now));
    }

    pub(super) fn check(self, now: Execution) {
        // A second panic, from a destructor, would abort the process.
        assert!(
            self.execution == now || self.unknown || std::thread::panicking(),
            "jmm: this value was not made in this execution of the model. Make it inside the \
             model, with its constructor; for a static, use the checker's `lazy_static!`"
        );
    }
}
