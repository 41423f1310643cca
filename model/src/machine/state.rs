//! Finding the running execution, and refusing a value that another one made.

use crate::basics::Rules;
use crate::execution::{self, Here};
use crate::{engine, report};

pub(super) const NOT_OF_THIS_THREAD: &str = "jmm: a model's value has been used on a thread that is not \
    the model's. Start threads with `jmm::thread` or `loom::thread`, and not with std's. Under \
    `--cfg loom` or `--cfg shuttle`, use jmm only inside a model, such as that of `jmm::model::check`";
pub(super) const NOT_OF_THIS_EXECUTION: &str = "jmm: this value was not made in this execution of the \
    model. Make it inside the model, or as a plain `static`, or with the checker's `lazy_static!`";

/// The calling thread, unless the execution has failed in such a way that it must take no more steps.
#[inline(always)]
pub(crate) fn live() -> Option<Here> {
    execution::current().or_else(ask_engine)
}

#[inline(never)]
fn ask_engine() -> Option<Here> {
    if report::is_without_steps() {
        return None;
    }
    engine::here().filter(|here| !(here.execution.has_failed.get() && std::thread::panicking()))
}

/// The calling thread. After a failure, it is the one that ran last.
#[inline(always)]
pub(crate) fn here() -> Here {
    live().unwrap_or_else(Here::last)
}

/// Whether the model has failed or ended, so that destructors must do nothing.
pub fn abandoned() -> bool {
    live().is_none()
}

/// Whether the search has a bound on preemptions.
pub fn is_bounded() -> bool {
    here().execution.facts.is_bounded
}

pub fn rules() -> Rules {
    here().rules()
}

pub fn configure(rules: Rules) {
    let execution = here().execution;
    assert!(
        rules.step_by_step == execution.rules.get().step_by_step || !execution.is_mode_fixed.get(),
        "jmm: set `step_by_step` before the execution makes its first lock or thread"
    );
    execution.rules.set(rules);
}

/// Whether each call is one step. That cannot change once it has been asked.
#[inline]
pub(crate) fn by_call(here: &Here) -> bool {
    here.execution.is_mode_fixed.set(true);
    !here.rules().step_by_step
}

/// Takes one from a budget of injected faults, if any is left.
pub(crate) fn spend(here: &Here, budget: fn(&mut Rules) -> &mut u32) -> bool {
    if *budget(&mut here.rules()) == 0 {
        return false;
    }
    // Which thread gets it depends on their order.
    if live().is_some() {
        step_on_everything(here);
    }
    let mut rules = here.rules();
    let left = budget(&mut rules);
    let is_spent = *left > 0;
    *left = left.saturating_sub(1);
    here.execution.rules.set(rules);
    is_spent
}

/// Starts a step that the search tries before and after each step of every other thread.
pub(crate) fn step_on_everything(here: &Here) {
    super::looping::step_if_due(here, || engine::step_for_search(here));
    engine::ConflictPoint::new(crate::basics::Object::EVERYTHING).write_for_search(here);
}

/// A failure is reported by a panic, which must get out. A guard that it meets on the way may not
/// hold its lock, so destructors then do nothing.
pub fn without_unwinding<R>(body: impl FnOnce() -> R) -> R {
    struct Fail;
    impl Drop for Fail {
        fn drop(&mut self) {
            if let Some(last) = execution::last() {
                last.has_failed.set(true);
            }
        }
    }
    let fail = Fail;
    let result = body();
    std::mem::forget(fail);
    result
}

/// The execution that made a value. Zeroed memory reads as one that there never is.
///
/// Objects are numbered within an execution, so a stale one would silently mean another. A context,
/// a guard or a ticket also points into memory that is freed with its execution.
#[derive(Clone, Copy, Debug)]
pub struct Home(u64);

impl Home {
    #[allow(clippy::new_without_default, reason = "as the real one")]
    pub fn new() -> Self {
        Self::of(&here())
    }

    pub(crate) fn of(here: &Here) -> Self {
        Self(here.execution.id)
    }

    /// For a value that points into its execution's memory. Not even a destructor may use that.
    pub fn check(self) {
        self.check_in(&here());
    }

    /// For any other. A second panic, from a destructor, would abort the process.
    #[inline]
    pub(crate) fn check_if_live(self) {
        if let Some(here) = live() {
            self.check_in(&here);
        }
    }

    /// For an access to memory. One from another OS thread would go unchecked, and be a true data race.
    pub(crate) fn check_access(self, here: Option<&Here>) {
        match here {
            Some(here) => self.check_in(here),
            None => assert!(
                execution::last().is_some_and(|last| last.shares_os_thread_with(self.0)),
                "{NOT_OF_THIS_THREAD}"
            ),
        }
    }

    pub(crate) fn is_of(self, here: &Here) -> bool {
        self.0 == here.execution.id
    }

    #[inline]
    pub(crate) fn check_in(self, here: &Here) {
        if !self.is_of(here) {
            refuse(here);
        }
    }
}

#[cold]
fn refuse(here: &Here) -> ! {
    here.execution.has_failed.set(true);
    panic!("{NOT_OF_THIS_EXECUTION}")
}
