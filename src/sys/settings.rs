//! The settings of a model. Users reach them through `jmm::model::configure`.

use std::num::NonZero;

use super::tuning::Tuning;

/// When a call that has a timeout gives up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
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
    #[doc(hidden)]
    pub time_flies: bool,
    /// Attempts in each spin. Default 0.
    #[doc(hidden)]
    pub spins: u32,
    /// How many calls of `wait` or `park` may return for no reason, as Java allows. Step by step it
    /// is the next sleeps inside jmm that do, which no caller sees. Default 0.
    pub spurious_wakeups: u32,
    /// How many weak compare-and-swaps may fail for no reason. Under loom, the next that many do. Default 0.
    pub weak_cas_failures: u32,
    /// How many cores an adder sees. Default 1, with which it makes no cell after a collision:
    /// making one orders two threads by accident.
    #[doc(hidden)]
    pub cores: NonZero<usize>,
    /// Whether a `VolatileArc` made from now on runs the protocol that ships, which takes several
    /// steps and orders a read before later writes. Default false: each call is one step, with
    /// only a volatile's edges.
    #[doc(hidden)]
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

/// As last configured.
#[cfg(model)]
#[inline]
pub(crate) fn settings() -> Settings {
    jmm_model::machine::with_settings(std::cell::Cell::get)
}
