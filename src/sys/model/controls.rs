//! The settings of one execution, public as `jmm::model`.

use std::num::NonZero;

use super::world;
pub use crate::sys::tuning::Tuning;

/// What the model's machine does.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The lock's thresholds. The default is the real ones without reuse, since reusing a record
    /// orders two threads by accident and would hide a race between them.
    pub tuning: Tuning,
    /// Whether the machine has a heavy fence. Default true.
    pub heavy_fence: bool,
    /// Whether every span that a heuristic measures has elapsed, so that a queued thread asks
    /// for a hand-off at its first loss. Default false.
    pub time_flies: bool,
    /// Attempts in each spin. Default 0.
    pub spins: u32,
    /// How many of the next sleeps on a condition variable end for no reason. Default 0.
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
pub fn configure(change: impl FnOnce(&mut Settings)) {
    let world = world::current();
    let mut settings = world.settings.get();
    change(&mut settings);
    world.settings.set(settings);
}

pub(super) fn settings() -> Settings {
    world::current().settings.get()
}

/// Takes one from a budget of injected faults, if any is left.
pub(super) fn spend(budget: fn(&mut Settings) -> &mut u32) -> bool {
    let mut spent = false;
    configure(|settings| {
        let left = budget(settings);
        spent = *left > 0;
        *left = left.saturating_sub(1);
    });
    spent
}
