//! The settings of one execution of a model, public as `jmm::model`.

use std::num::NonZero;

use super::Tuning;

/// When a call that has a timeout gives up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timeouts {
    /// At any moment at which it is blocked, however long the timeout.
    #[default]
    AnyTime,
    /// Only when no thread can run, and then the earliest first. Sleeps count as timeouts.
    WhenIdle,
    /// Only if the deadline has passed when the call blocks. So a notification that is missing behind
    /// a timed wait shows as a deadlock. Sleeps still end, and move the clock.
    Never,
}

/// What the model's machine does.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// When timeouts fire. Default [`Timeouts::AnyTime`].
    pub timeouts: Timeouts,
    /// How often a thread may time out or sleep at one line before each further round lets another
    /// thread move first, so that a polling loop ends. Default 3.
    pub timeouts_in_a_row: u32,
    /// Whether `notify` may pick any waiter, as Java allows. Default false: it picks the oldest, as
    /// jmm does.
    pub notify_any: bool,
    /// Whether two plain accesses to a variable, one of them a write, fail the model unless one
    /// happens-before the other. Only loom can tell. Default false.
    pub data_races: bool,
    /// Whether the checker may switch threads at each access inside a lock or a thread, as jmm's
    /// own models need. [`timeouts`](Self::timeouts) and [`notify_any`](Self::notify_any) then do
    /// nothing, and a deadlock has no report. Default false: each call is one step.
    pub step_by_step: bool,
    /// The lock's thresholds. The default is the real ones without reuse, since step by step
    /// reusing a record orders two threads by accident.
    pub tuning: Tuning,
    /// Whether the machine has a heavy fence. Default true.
    pub heavy_fence: bool,
    /// Whether every span that a heuristic measures has elapsed, so that a queued thread asks
    /// for a hand-off at its first loss. Default false.
    pub time_flies: bool,
    /// Attempts in each spin. Default 0.
    pub spins: u32,
    /// How many calls of `wait` or `park` return for no reason, as Java allows, unless they are woken
    /// first. That can rescue a thread whose wake-up was lost, so check with 0 as well. Step by
    /// step it is the next sleeps inside jmm that do, which no caller sees. Default 0.
    pub spurious_wakeups: u32,
    /// How many of the next weak compare-and-swaps fail for no reason. Default 0.
    pub weak_cas_failures: u32,
    /// How many cores an adder sees. Default 1, with which it makes no cell after a collision:
    /// making one orders two threads by accident.
    pub cores: NonZero<usize>,
    /// Whether a `VolatileArc` made from now on runs the protocol that ships, which takes several
    /// steps and orders a load before later accesses. Default false: each call is one step, with
    /// only a volatile's edges.
    pub shipped_volatile_arc: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            timeouts: Timeouts::AnyTime,
            timeouts_in_a_row: 3,
            notify_any: false,
            data_races: false,
            step_by_step: false,
            tuning: Tuning { recycle: false, broadcast_crowd: u32::MAX, ..Tuning::REAL },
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

/// Changes the settings for the rest of this execution.
///
/// # Panics
/// If it changes [`step_by_step`](Settings::step_by_step) after a lock or a thread has been made.
pub fn configure(change: impl FnOnce(&mut Settings)) {
    #[cfg(model)]
    super::controls::configure(change);
    #[cfg(not(model))]
    unimplemented!("only rustdoc builds this without a checker: {:p}", &change);
}
