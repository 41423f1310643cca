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
use std::sync::{Arc, Mutex as StdMutex};

pub(crate) use causality::*;
pub(crate) use coroutine::halt;
pub(crate) use fence::{fence, heavy_fence, light_fence};
pub(crate) use identity::{has_given_up, here};
use loom::MAX_THREADS;
pub(crate) use plans::{heed_loops, needs_long_run, plan};
pub(crate) use spawn::Builder;
pub use spawn::JoinHandle;
pub(crate) use step::*;
pub(crate) use variable::Variable;

use crate::execution::{self, Facts, Here};

pub(crate) type Body = Arc<dyn Fn() + Send + Sync>;

/// The steps that one execution may take.
const MAX_BRANCHES: usize = 100_000;

/// The calling thread's index in a table of `MAX_THREADS`. A thread that first met jmm in a
/// thread-local destructor shares the last.
fn slot(here: &Here) -> usize {
    here.index().min(MAX_THREADS - 1)
}

/// Runs loom with no bound, and returns the number of executions. It stops early if one shows more
/// than `facts`.
pub(crate) fn explore(
    body: &Body,
    facts: Facts,
    schedule: Option<&str>,
    progress: Box<dyn FnMut(usize) + Send>,
) -> Result<usize, Facts> {
    assert!(
        schedule.is_none(),
        "jmm: only the search replays a schedule: build with `--cfg shuttle`"
    );
    let mut builder = loom::model::Builder::new();
    // loom reads these from the environment, and reports a run that they cut off as a success.
    (builder.preemption_bound, builder.max_duration, builder.max_permutations) = (None, None, None);
    (builder.checkpoint_file, builder.max_branches) =
        (None, builder.max_branches.max(MAX_BRANCHES));
    identity::GIVEN_FACTS.set(Some(facts));

    let learned = || execution::last()?.new_facts();
    let (body, state) = (Arc::clone(body), Arc::new(StdMutex::new((0, progress))));
    let counter = Arc::clone(&state);
    let run = move || {
        let (executions, progress) = &mut *counter.lock().expect("no panic while counting");
        if let Some(facts) = learned().filter(|_| *executions > 0) {
            return Some(facts);
        }
        progress(*executions);
        *executions += 1;
        None
    };
    let result = panic::catch_unwind(AssertUnwindSafe(|| {
        builder.check(move || {
            if let Some(facts) = run() {
                panic::resume_unwind(Box::new(facts));
            }
            here();
            let body: Body = Arc::clone(&body);
            coroutine::shielded(None, Box::new(move || body()));
        });
    }));
    let Err(payload) = result else {
        return learned().map_or_else(|| Ok(state.lock().expect("no panic while counting").0), Err);
    };
    match payload.downcast::<Facts>() {
        Ok(facts) => Err(*facts),
        Err(payload) => panic::resume_unwind(coroutine::explained(payload)),
    }
}
