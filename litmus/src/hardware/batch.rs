//! The states of a batch. This is all of the runner that is compiled for each type of state.

use std::hint::black_box;
use std::ops::Range;
use std::sync::Arc;

use super::plan::Plan;
use crate::builder::Program;

/// A program, whatever the type of its state.
pub(crate) trait Runnable: Send + Sync {
    fn batch(self: Arc<Self>) -> Box<dyn Batch>;
}

pub(crate) trait Batch: Send + Sync {
    fn build(&mut self, plan: &Plan);

    /// Drops the states.
    fn clear(&mut self, plan: &Plan);

    /// Brings the states into the caller's cache.
    fn touch(&self, plan: &Plan);

    /// Runs an actor, or the final check if one follows them, on some of the states.
    /// `values` has room for what it returns in the whole batch.
    fn observe(&self, plan: &Plan, observer: usize, samples: Range<usize>, values: &mut [i64]);
}

struct States<S> {
    program: Arc<Program<S>>,
    slots: Vec<Option<S>>,
}

impl<S: Send + Sync + 'static> Runnable for Program<S> {
    fn batch(self: Arc<Self>) -> Box<dyn Batch> {
        Box::new(States { program: self, slots: Vec::new() })
    }
}

impl<S: Send + Sync> Batch for States<S> {
    fn build(&mut self, plan: &Plan) {
        self.slots.resize_with(self.slots.len().max(plan.slots()), || None);
        for sample in 0..plan.samples {
            self.slots[plan.slot(sample)] = Some((self.program.state)());
        }
    }

    fn clear(&mut self, plan: &Plan) {
        if std::mem::needs_drop::<S>() {
            (0..plan.samples).for_each(|sample| self.slots[plan.slot(sample)] = None);
        }
    }

    fn touch(&self, plan: &Plan) {
        for sample in 0..plan.samples {
            black_box(self.slots[plan.slot(sample)].is_some());
        }
    }

    fn observe(&self, plan: &Plan, observer: usize, samples: Range<usize>, values: &mut [i64]) {
        let Some(observer) = self.program.observers().nth(observer) else { return };
        for sample in samples {
            let state = self.slots[plan.slot(sample)].as_ref().expect("the batch was built");
            (observer.run)(state, &mut values[sample * observer.width..][..observer.width]);
        }
    }
}
