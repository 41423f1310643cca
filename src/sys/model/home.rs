//! Refusing a value that the running execution did not make.
//!
//! To loom an atomic is an index into the execution's objects, so a stale one would silently mean
//! another. Under shuttle it would keep its value, and name threads and monitors that are gone.
//! A context, a guard or a ticket also points into memory that is freed with its execution.

use super::checker::{self, Execution};
use super::execution;

/// Where a value was made. Zeroed memory reads as an execution that there never is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Home {
    execution: Execution,
    /// A loom thread-local destructor made it, and cannot tell its execution.
    unknown: bool,
}

impl Home {
    pub(super) fn here() -> Self {
        let execution = checker::execution();
        Self { execution: execution.unwrap_or_default(), unknown: execution.is_none() }
    }

    /// For a value that points into the state that is in use, which even a destructor can tell.
    pub(crate) fn of_pointers() -> Self {
        Self { execution: execution::current().execution, unknown: false }
    }

    pub(super) fn check_now(self) {
        checker::execution().into_iter().for_each(|now| self.check(now));
    }

    pub(super) fn check(self, now: Execution) {
        // A second panic, from a destructor, would abort the process.
        if !self.is(now) && !super::abandoned() {
            refuse();
        }
    }

    /// For a value that points into its execution's memory. Not even a destructor may use that.
    pub(crate) fn check_pointers(self) {
        let now: Option<Execution> = if checker::abandoned() { None } else { checker::execution() };
        if now
            .or_else(|| execution::last().map(|last| last.execution))
            .is_some_and(|now| !self.is(now))
        {
            refuse();
        }
    }

    fn is(self, now: Execution) -> bool {
        self.execution == now || self.unknown
    }
}

fn refuse() -> ! {
    // The execution may have no state yet, in which to note the failure.
    if !checker::abandoned() {
        execution::current();
    }
    super::calls::fail();
    panic!(
        "jmm: this value was not made in this execution of the model. Make it inside the \
         model, with its constructor; for a static, use the checker's `lazy_static!`"
    );
}
