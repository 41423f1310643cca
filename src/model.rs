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
pub use crate::sys::section::sections;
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

/// A [`check`] with a bound, or on several cores. The engine on loom heeds neither.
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

/// When a call that has a timeout gives up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timeouts {
    /// At any moment at which it is blocked, however long the timeout.
    #[default]
    AnyTime,
    /// Only when no thread can run, and then the earliest first. Sleeps count as timeouts.
    WhenIdle,
    /// Only if the timeout is zero. So a notification that is missing behind a timed wait
    /// shows as a deadlock. Sleeps still end, and move the clock.
    Never,
}

/// What the model's machine does.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// When timeouts fire. Default [`Timeouts::AnyTime`].
    pub timeouts: Timeouts,
    /// In how many rounds of a wait other threads are tried, before it runs on alone. A loop that ends by
    /// itself has them tried in every round. Default 3.
    pub timeouts_in_a_row: u32,
    /// For how many rounds the search runs a loop alone, to see whether it ends by itself. One that does not is
    /// a wait, and after ten times as many with no other thread to run, a livelock. Default 10,000.
    pub loop_limit: u32,
    /// Whether `notify` may pick any waiter, as Java allows. Default false: it picks the oldest, as
    /// jmm does.
    pub notify_any: bool,
    /// Whether two plain accesses to a variable, one of them a write, fail the model unless one
    /// happens-before the other. Default false.
    pub data_races: bool,
    /// For C's litmus tests: a plain access races with any other, and only `has_raced` says so.
    #[doc(hidden)]
    pub note_races: bool,
    /// For the same, under shuttle: as in C11, a later store of the releasing thread continues a
    /// release sequence, and fences do not synchronise through a plain access.
    #[doc(hidden)]
    pub c11: bool,
    /// Whether the checker may switch threads at each access inside a lock or a thread, as jmm's
    /// own models need. [`timeouts`](Self::timeouts) and [`notify_any`](Self::notify_any) then do
    /// nothing, and a deadlock has no report. Default false: each call is one step.
    pub step_by_step: bool,
    /// The lock's thresholds. The default is the real ones without reuse, since step by step
    /// reusing a record orders two threads by accident.
    #[doc(hidden)]
    pub tuning: Tuning,
    /// Whether the machine has a heavy fence. Default true.
    pub heavy_fence: bool,
    /// Whether every span that a heuristic measures has elapsed, so that each exit hands the lock
    /// to a queued thread. Default false.
    pub time_flies: bool,
    /// Attempts in each spin. Default 0.
    pub spins: u32,
    /// How many calls of `wait` or `park` may return for no reason, as Java allows. Step by step it
    /// is the next sleeps inside jmm that do, which no caller sees. Default 0.
    pub spurious_wakeups: u32,
    /// How many weak compare-and-swaps may fail for no reason. Under loom, the next that many do. Default 0.
    pub weak_cas_failures: u32,
    /// How many cores an adder sees. Default 1, with which it makes no cell after a collision:
    /// making one orders two threads by accident.
    pub cores: NonZero<usize>,
    /// Whether a `VolatileArc` made from now on runs the protocol that ships, which takes several
    /// steps and orders a read before later writes. Default false: each call is one step, with
    /// only a volatile's edges.
    pub shipped_volatile_arc: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            timeouts: Timeouts::AnyTime,
            timeouts_in_a_row: 3,
            loop_limit: 10_000,
            notify_any: false,
            data_races: false,
            note_races: false,
            c11: false,
            step_by_step: false,
            tuning: Tuning { recycle: false, grace: std::time::Duration::ZERO, ..Tuning::REAL },
            heavy_fence: true,
            time_flies: false,
            spins: 0,
            spurious_wakeups: 0,
            weak_cas_failures: 0,
            cores: NonZero::<usize>::MIN,
            shipped_volatile_arc: false,
        }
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
        ..machine::rules()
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

/// As last configured.
#[inline]
pub(crate) fn settings() -> Settings {
    machine::with_settings(std::cell::Cell::get)
}
