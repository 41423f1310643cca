//! What a thread does when the ordinary rounds of its [loop](crate::loops) are used up.
//!
//! loom can't go back to the start of a run. So when a run shows that a loop ends, its line is noted with
//! the rounds that it took, and `check` starts again. `loom::model` can't do even that, and keeps the run.

use std::cell::RefCell;

use super::step::{Wake, wake};
use crate::basics::{Line, entry};
use crate::execution::Here;
use crate::loops::{Grant, Plan};

/// No line is granted more pauses.
const MOST_PAUSES: u32 = 128;

/// What one thread has been given since its last run.
#[derive(Clone, Copy, Default)]
struct Given {
    line: Option<Line>,
    /// For its line.
    pauses: Option<u32>,
    /// To see what other threads had changed.
    rounds: u32,
}

std::thread_local!(static GIVEN: RefCell<Vec<Given>> = const { RefCell::new(Vec::new()) });

pub(super) fn begin() {
    GIVEN.take();
}

pub(crate) fn plan(here: &Here) -> Plan {
    let (line, mut loops) = (here.thread.line.get(), here.execution.loops.borrow_mut());
    let counted = &here.execution.facts.counted;
    let counted = counted.iter().find(|(known, _)| *known == line).map(|&(_, pauses)| pauses);
    GIVEN.with_borrow_mut(|given| {
        let given = entry(given, here.index());
        if given.line != line {
            *given = Given { line, ..Given::default() };
        }
        if given.pauses.is_none()
            && let Some(pauses) = counted
        {
            given.pauses = Some(pauses);
            return Plan::Grant(Grant { pauses, goal: None });
        }
        // A run that ended because of another thread would pass for a loop that ends by itself.
        if loops.has_more_to_see(here.index()) {
            given.rounds += 1;
            if given.rounds > here.rules().timeouts_in_a_row {
                given.rounds = 0;
                return Plan::Hold;
            }
            loops.look_afresh(here.index());
            return Plan::Grant(Grant { pauses: 0, goal: None });
        }
        if loops.is_in_writing_wait(here.index()) { Plan::Hold } else { Plan::Run }
    })
}

pub(crate) fn needs_long_run(_here: &Here) -> bool {
    false
}

/// Acts on what the rules for loops have found.
pub(crate) fn heed_loops(here: &Here) {
    let mut loops = here.execution.loops.borrow_mut();
    let (run_result, woken) = (loops.run_result.take(), std::mem::take(&mut loops.woken));
    drop(loops);
    if let Some(run_result) = run_result {
        end_run(here, run_result.thread, run_result.plan);
    }
    for thread in woken {
        wake(here, thread, Wake::Cause);
    }
}

/// The run of `thread` should have had `plan`.
fn end_run(here: &Here, thread: usize, plan: Plan) {
    let given = GIVEN.with_borrow_mut(|given| std::mem::take(entry(given, thread)));
    // A run that ends at once after the line's grant has only seen another thread's work. To grant more for
    // that would have no end.
    if let Plan::Grant(Grant { pauses, .. }) = plan
        && (pauses > 0 || given.pauses.is_none())
    {
        let pauses = (given.pauses.map_or(0, |it| it + 1) + pauses).min(MOST_PAUSES);
        here.execution.learned.borrow_mut().count(given.line, pauses);
    }
}

/// Only the search has brief runs.
pub(crate) fn is_known_wait(_here: &Here) -> bool {
    false
}
