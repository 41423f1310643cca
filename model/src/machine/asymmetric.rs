//! The asymmetric fence. Each engine plays it by happens-before edges between a light fence and a heavy
//! one. `SeqCst` fences in their place would order too much, and hide races.

use super::looping;
use super::{configure, here, live, rules};
use crate::basics::{Object, Rules};
use crate::engine;
use crate::execution::Here;

pub fn prepare() -> bool {
    prepared() == Some(true)
}

pub fn prepared() -> Option<bool> {
    Some(rules().heavy_fence)
}

pub fn prepare_in_background() -> bool {
    prepare()
}

pub fn forgo() -> bool {
    // Any step may look at this setting.
    if let Some(here) = &outside_calls() {
        super::state::step_on_everything(here);
    }
    let was_ready = rules().heavy_fence;
    configure(Rules { heavy_fence: false, ..rules() });
    was_ready
}

/// Inside a call, a fence orders only hidden memory.
fn outside_calls() -> Option<Here> {
    live().filter(|here| here.thread.one_step_depth.get() == 0)
}

fn run(fence: fn(&Here)) {
    if let Some(here) = outside_calls() {
        looping::begin(&here, Object::FENCE);
        looping::step_if_due(&here, || fence(&here));
    }
}

pub fn light() {
    run(engine::light_fence);
}

pub fn heavy() {
    here().execution.heavy_fences.update(|count| count + 1);
    run(engine::heavy_fence);
}

pub fn issued() -> u64 {
    here().execution.heavy_fences.get()
}
