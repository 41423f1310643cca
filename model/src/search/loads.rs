//! The races between accesses to variables, under a [bound](super::bound).
//!
//! There each stale access is tried, so an access that runs after a write can do all that it could have done before
//! it. Only two orders are then worth a preemption:
//!
//! - a write before a read that has run already, which could then see it;
//! - an access that must find the newest value, before a write that has run already.

use smallvec::SmallVec;

use super::StepIndex;
use super::footprint::{Footprint, Touch};
use crate::basics::{VectorClock, entry};

/// By thread: the steps that no race has been reported for yet, in order.
type Unraced = Vec<Vec<StepIndex>>;

#[derive(Default)]
struct UnracedAccesses {
    loads: Unraced,
    stores: Unraced,
}

#[derive(Default)]
pub(super) struct Variables {
    by_object: Vec<UnracedAccesses>,
    /// The indices of those that have been touched.
    touched: Vec<usize>,
}

impl Variables {
    pub(super) fn clear(&mut self) {
        for index in self.touched.drain(..) {
            let UnracedAccesses { loads, stores } = &mut self.by_object[index];
            for steps in loads.iter_mut().chain(stores) {
                steps.clear();
            }
        }
    }

    /// Adds a step, and returns the earlier ones that it races with. It follows `past` whatever it finds.
    pub(super) fn add(
        &mut self,
        step: StepIndex,
        thread: usize,
        past: &VectorClock,
        footprint: &Footprint,
    ) -> SmallVec<[StepIndex; 4]> {
        let mut races = SmallVec::new();
        for &(object, touch) in &footprint.touches {
            if !matches!(touch, Touch::Load | Touch::Store | Touch::Newest) {
                continue;
            }
            self.touched.push(object.index());
            let UnracedAccesses { loads, stores } = entry(&mut self.by_object, object.index());
            match touch {
                Touch::Load => entry(loads, thread).push(step),
                Touch::Store => {
                    take_races(loads, thread, past, &mut races);
                    entry(stores, thread).push(step);
                }
                _ => take_races(stores, thread, past, &mut races),
            }
        }
        races
    }
}

/// Moves to `races` each step of another thread than `thread` that is not in `past`.
fn take_races(
    rivals: &mut Unraced,
    thread: usize,
    past: &VectorClock,
    races: &mut SmallVec<[StepIndex; 4]>,
) {
    for (other, steps) in rivals.iter_mut().enumerate() {
        if other == thread {
            continue;
        }
        while let Some(earlier) = steps.pop_if(|earlier| past.get(other) as usize <= *earlier) {
            races.push(earlier);
        }
    }
}
