//! Checking a model. This module exists only under `--cfg loom` or `--cfg shuttle`.
//!
//! [`check`] runs a closure once for each way in which its threads can interleave, and in which
//! memory can be stale. [The manual](crate::manual::model_checking) has examples.

#[cfg(any(engine = "search", doc))]
mod linearizable;

use std::num::NonZero;
use std::panic::Location;

#[cfg(model)]
use jmm_model::{Options, Rules, machine};

#[cfg(model)]
#[doc(hidden)]
pub use crate::announce::section::sections;
#[cfg(model)]
use crate::sys::settings::settings;
pub use crate::sys::settings::{Settings, Timeouts};
#[doc(hidden)]
pub use crate::sys::tuning::Tuning;
#[cfg(model)]
pub use jmm_model::Allocator;
#[cfg(engine = "search")]
#[doc(hidden)]
pub use jmm_model::{Method, Survey};
#[cfg(any(engine = "search", doc))]
pub use linearizable::{Linearizability, linearizable};

/// Runs every distinct execution of `body`, and returns how many there were.
///
/// This is jmm's own search, which has no limit on threads. It has no bound either, unless `LOOM_MAX_PREEMPTIONS` sets
/// one: see [`Builder`]. With only the feature `loom` it is loom with no bound, which repeats many executions and counts each.
///
/// A loop that gives up within 10,000 rounds is followed to its end. A longer one is taken for a wait: see
/// [`Settings::loop_limit`].
///
/// Every ten seconds it prints how far it has got. `body` must do the same on the same schedule.
///
/// # Panics
/// If any execution panics, deadlocks, spins for ever or has a data race that is checked. It first
/// prints the steps of that execution.
pub fn check(body: impl Fn() + Send + Sync + 'static) -> usize {
    Builder::new().check(body)
}

/// A [`check`] with a bound, or on several cores. Neither has any effect when loom is the checker.
///
/// ```ignore
/// jmm::model::Builder::new().preemptions(Some(2)).cores(8).check(|| { /* ... */ });
/// ```
#[derive(Clone, Debug)]
#[must_use = "a builder runs nothing until `check`"]
pub struct Builder(#[cfg(model)] Options);

impl Builder {
    /// With the bound of `LOOM_MAX_PREEMPTIONS` and the cores of `JMM_CORES`, if those are set.
    pub fn new() -> Self {
        Self(Options::from_environment())
    }

    /// Runs only the executions that have a schedule with at most so many switches away from a thread that could
    /// go on, and has not just yielded. It runs all of those, and says in one line that it was bounded.
    pub fn preemptions(mut self, bound: Option<u32>) -> Self {
        self.0.preemptions = bound;
        self
    }

    /// Runs so many executions at once, each on an OS thread. The verdict is the same, but if several executions
    /// fail, any of them may be reported. The body must keep nothing of an execution in a static of std's.
    ///
    /// # Panics
    /// If `count` is zero.
    pub fn cores(mut self, count: usize) -> Self {
        self.0.cores = NonZero::new(count).expect("jmm: a search needs at least one core");
        self
    }

    /// As [`check`].
    pub fn check(&self, body: impl Fn() + Send + Sync + 'static) -> usize {
        jmm_model::check(&self.0, body)
    }

    /// For comparing the search with other methods. It stops after `limit` executions, and returns a failure.
    #[cfg(engine = "search")]
    #[doc(hidden)]
    pub fn survey(
        &self,
        method: Method,
        limit: usize,
        body: impl Fn() + Send + Sync + 'static,
    ) -> Survey {
        jmm_model::survey(&Options { method, most_executions: Some(limit), ..self.0.clone() }, body)
    }
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

/// Runs only the execution of `body` that a failure of [`check`] has named, as for a debugger.
///
/// # Panics
/// As `check` did. Also if loom is the checker, or if `body` does not fit `schedule`.
pub fn replay(schedule: &str, body: impl Fn() + Send + Sync + 'static) {
    jmm_model::replay(&Options::default(), schedule, body);
}

/// A plain field. Two accesses, one of them a write, fail the model with both their lines unless one
/// happens-before the other.
pub struct Cell<T>(crate::sys::Fresh<std::cell::Cell<T>>, #[cfg(model)] machine::Accesses);

// SAFETY: the value only moves from thread to thread, and an access is whole: it can be made only on
// the OS thread that runs all of a model's threads, and has no scheduling point.
unsafe impl<T: Send> Sync for Cell<T> {}

impl<T> Cell<T> {
    /// A field that holds `value`.
    #[must_use]
    pub const fn new(value: T) -> Self {
        Self(crate::sys::Fresh::new(std::cell::Cell::new(value)), machine::Accesses::new())
    }

    /// A plain read.
    #[track_caller]
    pub fn get(&self) -> T
    where
        T: Copy,
    {
        self.1.access(Location::caller(), false, "get");
        self.0.get()
    }

    /// A plain write.
    #[track_caller]
    pub fn set(&self, value: T) {
        self.replace(value);
    }

    /// A plain write that returns the old value.
    #[track_caller]
    pub fn replace(&self, value: T) -> T {
        self.1.access(Location::caller(), true, "set");
        self.0.replace(value)
    }
}

impl<T: Default> Default for Cell<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> std::fmt::Debug for Cell<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cell").finish_non_exhaustive()
    }
}

/// Changes the settings for the rest of this execution. Each starts from the defaults, so call this
/// inside the model, before it spawns threads.
///
/// # Panics
/// If it changes [`step_by_step`](Settings::step_by_step) after a lock or a thread has been made.
pub fn configure(change: impl FnOnce(&mut Settings)) {
    // The machine changes these three itself.
    let Rules { heavy_fence, spurious_wakeups, weak_cas_failures, .. } = machine::rules();
    let mut new = Settings { heavy_fence, spurious_wakeups, weak_cas_failures, ..settings() };
    change(&mut new);
    machine::configure(Rules {
        timeouts: match new.timeouts {
            Timeouts::AnyTime => jmm_model::Timeouts::AnyTime,
            Timeouts::WhenIdle => jmm_model::Timeouts::WhenIdle,
            Timeouts::Never => jmm_model::Timeouts::Never,
        },
        timeouts_in_a_row: new.timeouts_in_a_row,
        loop_limit: new.loop_limit,
        notify_any: new.notify_any,
        data_races: new.data_races,
        note_races: new.note_races,
        c11: new.c11,
        step_by_step: new.step_by_step,
        heavy_fence: new.heavy_fence,
        spurious_wakeups: new.spurious_wakeups,
        weak_cas_failures: new.weak_cas_failures,
    });
    machine::with_settings(|settings: &std::cell::Cell<Settings>| settings.set(new));
}

/// Whether this execution has had a race that `note_races` notes.
#[doc(hidden)]
#[must_use]
pub fn has_raced() -> bool {
    machine::has_raced()
}

/// For litmus tests, under shuttle: a number below `count`. The search tries each.
#[cfg(engine = "search")]
#[doc(hidden)]
#[must_use]
pub fn choose(count: usize) -> usize {
    machine::choose(count)
}
