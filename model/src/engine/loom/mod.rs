//! loom, with its faults worked around. Its search and its clocks are its own, so it is a second
//! opinion on those in [the search](crate::search).

mod causality;
mod coroutine;
mod fence;
mod graph;
mod identity;
mod plans;
mod spawn;
mod step;
mod variable;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

pub(crate) use causality::*;
pub(crate) use coroutine::halt;
pub(crate) use fence::{fence, heavy_fence, light_fence};
pub(crate) use identity::{has_given_up, here};
use loom::MAX_THREADS;
pub(crate) use plans::{heed_loops, is_known_wait, needs_long_run, plan};
pub(crate) use spawn::spawn;
pub(crate) use step::*;
pub(crate) use variable::Variable;

use crate::execution::{self, Here};
use crate::facts::Facts;
use crate::team::{Ending, Team};

/// The steps that one execution may take.
const MAX_BRANCHES: usize = 100_000;

/// The calling thread's index in a table of `MAX_THREADS`. A thread that first met jmm in a
/// thread-local destructor shares the last.
fn slot(here: &Here) -> usize {
    here.index().min(MAX_THREADS - 1)
}

/// Runs loom with no bound. It stops early if an execution shows a new fact.
pub(crate) fn explore(team: &Arc<Team>, _core: usize) {
    assert!(
        team.schedule.is_none(),
        "jmm: only the search replays a schedule: build with `--cfg shuttle`"
    );
    let mut builder = loom::model::Builder::new();
    // loom reads these from the environment, and reports a run that they cut off as a success.
    builder.preemption_bound = None;
    builder.max_duration = None;
    builder.max_permutations = None;
    builder.checkpoint_file = None;
    builder.max_branches = builder.max_branches.max(MAX_BRANCHES);
    identity::GIVEN_FACTS.set(Some(team.facts.clone()));

    let learned = || execution::last()?.new_facts();
    let shared = Arc::clone(team);
    let result = panic::catch_unwind(AssertUnwindSafe(|| {
        builder.check(move || {
            if let Some(facts) = learned() {
                panic::resume_unwind(Box::new(facts));
            }
            shared.count_distinct();
            here();
            let body = Arc::clone(&shared.body);
            coroutine::shielded(None, Box::new(move || body()));
        });
    }));
    let ending = match result.map_err(|payload| payload.downcast::<Facts>()) {
        Ok(()) => learned().map(Ending::NewFacts),
        Err(Ok(facts)) => Some(Ending::NewFacts(*facts)),
        Err(Err(payload)) => Some(Ending::Failure(coroutine::explained(payload))),
    };
    if let Some(ending) = ending {
        team.end(ending);
    }
}
