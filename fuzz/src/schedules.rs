//! A crowd of threads, whose program and schedule both come from the input.

use std::collections::BTreeSet;

use arbitrary::Unstructured;
use loom_tests::crowd::{Path, Plan};

use crate::scheduler;

/// The plan has a fixed share of the input, so that a change to it does not shift the schedule.
const PLAN_BYTES: usize = 320;

/// Returns the paths that the lock took.
pub fn run(input: &[u8]) -> BTreeSet<Path> {
    let (plan, schedule) = input.split_at(PLAN_BYTES.min(input.len() / 2));
    let bytes = &mut Unstructured::new(plan);
    let plan = bytes.int_in_range(2..=6).and_then(|threads| Plan::read(bytes, threads));
    let plan = plan.expect("missing bytes count as zeroes");
    scheduler::run(schedule, move || plan.run())
}
