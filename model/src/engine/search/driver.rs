//! The search, as a scheduler for shuttle.
//!
//! shuttle's first task is a *controller*. It starts each execution of the model, and is run again when no thread can be,
//! so deadlocks are its to report. It is also run after each [foreign](super::foreign) step, since shuttle shows a
//! scheduler only the tasks that can run, and classing such a step takes more than that.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use shuttle::scheduler::{Scheduler, Task, TaskId};
use shuttle::{Config, FailurePersistence, MaxSteps, Runner};
use shuttle_engine::runtime::execution::ExecutionState;
use shuttle_engine::runtime::thread::switch;

use super::picking::{Standstill, describe};
use super::{ExecutionEnd, MACHINE, Machine, hangs, set_current, with, workers};
use crate::execution::Here;
use crate::search::Search;
use crate::team::{Ending, Team};
use crate::{heap, panics, report};

pub(super) const CONTROLLER: usize = 0;

/// shuttle keeps a list of all its decisions, so one of its executions serves for no more than this many.
const BATCH: usize = 1_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// shuttle is to start an execution, or has not yet run the controller in it.
    Starting,
    Controlling,
    /// The controller has left, and so do the workers.
    Leaving {
        has_more: bool,
    },
    /// The same, but some tasks can never end, so shuttle is stopped.
    Stopping {
        has_more: bool,
    },
    Failed,
}

std::thread_local! {
    static PHASE: Cell<Phase> = const { Cell::new(Phase::Starting) };
    /// Why shuttle has been stopped.
    static FAILURE: Cell<Option<Box<dyn Any + Send>>> = const { Cell::new(None) };
}

/// Does one core's part of the search.
pub(crate) fn explore(team: &Arc<Team>, core: usize) {
    let mut search = match &team.schedule {
        Some(text) => {
            let schedule =
                text.parse().expect("jmm: this is not a schedule from the report of a failure");
            Search::only(schedule, team.facts.is_bounded)
        }
        None => Search::new(team.options.method, team.options.preemptions),
    };
    if core > 0 && !team.find_work(&mut search) {
        return;
    }
    panics::bypass_shuttles_hook();
    Machine::install(Some(Box::new(search)), team.facts.clone());

    let mut config = Config::new();
    config.failure_persistence = FailurePersistence::None;
    config.max_steps = MaxSteps::None;
    // The search tries every order of shuttle's own atomics, though none that is weak.
    config.silence_warnings = true;
    let (runner, shared) = (Runner::new(Adapter, config), Arc::clone(team));
    let result =
        panic::catch_unwind(AssertUnwindSafe(|| runner.run(move || control(&shared, core))));
    set_current(None);
    heap::end_execution();

    let failure = result.err().or(FAILURE.take());
    let has_passed = failure.is_none();
    let (execution, search) =
        with(|machine| (Rc::clone(&machine.execution), machine.search.take()));
    if let Some(facts) = execution.new_facts() {
        team.end(Ending::NewFacts(facts));
    } else if let Some((payload, mut search)) = failure.zip(search)
        && team.end(Ending::Failure(payload))
    {
        let (schedule, steps) = search.summary();
        let (call, schedule) = (team.options.replay, format!("{schedule}{}", team.facts));
        let replay = match hangs::judge_of(&execution) {
            Some(judge) => judge.begin_report(&execution, &schedule),
            None => format!("to run just this again, call {call}(\"{schedule}\", ...)"),
        };
        report::print(&execution, Some(&steps), &replay);
    }
    drop(execution);
    if has_passed {
        // Its destructors need another to be the last, and an empty one has none.
        Machine::begin_next_execution();
        crate::execution::drop_last();
    }
    // It holds nothing of the user's, but for the jobs of threads that have never begun, and those are not dropped.
    drop(MACHINE.take().map(std::mem::ManuallyDrop::into_inner));
    heap::end_search();
}

/// The controller's task.
fn control(team: &Team, core: usize) {
    ExecutionEnd::install();
    with(|machine| {
        machine.workers = workers::Workers::default();
        machine.threads = vec![None];
    });
    PHASE.set(Phase::Controlling);
    for _ in 0..BATCH {
        if let Some(failure) = run_execution(team) {
            return fail(failure);
        }
        if with(|machine| machine.execution.has_new_facts()) {
            return fail("jmm: the search starts again".to_owned());
        }
        let (has_more, is_foreign) = with(|machine| {
            // Relaxed: it is read after this thread has been joined.
            if machine.has_skipped {
                team.has_skipped.store(true, Relaxed);
            }
            let search = machine.search.as_mut().expect("the search is running");
            (team.advance(core, search), machine.is_foreign)
        });
        if is_foreign && hangs::has_hung() {
            PHASE.set(Phase::Stopping { has_more });
            return switch();
        }
        if !has_more || is_foreign {
            return PHASE.set(Phase::Leaving { has_more });
        }
    }
    PHASE.set(Phase::Leaving { has_more: true });
}

/// Returns what has gone wrong, if anything. A thread's panic does not come back here.
fn run_execution(team: &Team) -> Option<String> {
    Machine::begin_next_execution();
    heap::begin_execution();
    let body = Arc::clone(&team.body);
    workers::start(Some("main".to_owned()), 0, Box::new(move || body()));
    let execution = with(|machine| Rc::clone(&machine.execution));
    loop {
        if let Some(failure) = run_threads() {
            return Some(failure);
        }
        if execution.at_end.borrow().is_empty() || hangs::has_hung() {
            break;
        }
        drop_statics();
    }
    if let Some(find_leak) = execution.find_leak.get()
        && !hangs::has_hung()
        && let Some(leak) = find_leak(&execution)
    {
        return Some(leak);
    }

    heap::end_execution();
    with(|machine| {
        let search = machine.search.as_mut().expect("the search is running");
        if search.end_execution() {
            team.count_distinct();
        }
        search.fault.map(describe)
    })
}

/// Lets the threads run until none can.
fn run_threads() -> Option<String> {
    loop {
        switch();
        let (last, standstill) =
            with(|machine| (machine.picking.last, machine.picking.standstill.take()));
        match standstill {
            Some(Standstill::Failure(failure)) => return Some(failure),
            Some(Standstill::NoThreadCanRun) => {
                let livelock = with(|machine| machine.picking.hang.take());
                let hang = livelock.or_else(deadlock)?;
                return hangs::judge(hang);
            }
            None => {}
        }
        if let Some(thread) = last {
            let execution = with(|machine| Rc::clone(&machine.execution));
            if let Some(notice) = execution.at_foreign_stop.get() {
                notice(&Here::of(&execution, &execution.thread(thread)));
            }
            with(|machine| machine.class_step(thread));
        }
    }
}

/// Starts a thread that follows all others, and drops this execution's statics, the last first.
fn drop_statics() {
    let drop_all = || {
        let execution = with(|machine| Rc::clone(&machine.execution));
        let next = || execution.at_end.borrow_mut().pop();
        while let Some(drop_static) = next() {
            std::mem::ManuallyDrop::into_inner(drop_static)();
        }
    };
    let thread = workers::start(Some("the end of the statics".to_owned()), 0, Box::new(drop_all));
    with(|machine| {
        for other in 0..thread {
            let released = machine.memory.release(other);
            machine.memory.acquire(thread, &released);
        }
        machine.search.as_mut().expect("the search is running").follow_everything(thread);
    });
}

/// What has gone wrong when no thread can run, if anything.
fn deadlock() -> Option<String> {
    let (execution, blocked) = with(|machine| {
        let mut blocked = Vec::new();
        for task in machine.tasks.iter().filter(|task| !task.is_over) {
            ExecutionState::with(|state| {
                let own = state.get(task.id);
                if !own.finished() && !own.is_detached() {
                    blocked.push(
                        task.thread.name.borrow().clone().unwrap_or_else(|| task.thread.label()),
                    );
                }
            });
        }
        (Rc::clone(&machine.execution), blocked)
    });
    if blocked.is_empty() && !execution.has_failed.get() {
        return None;
    }
    let cause = report::cause_of_standstill(&execution);
    Some(cause.unwrap_or_else(|| format!("deadlock: these threads are blocked: {blocked:?}")))
}

fn fail(failure: String) {
    with(|machine| machine.execution.note_failure(failure.clone(), None));
    stop(Box::new(failure));
}

/// Ends the search with a failure. If that unwound into shuttle, it would print lines of its own.
pub(super) fn stop(failure: Box<dyn Any + Send>) {
    PHASE.set(Phase::Failed);
    set_current(None);
    // Either way shuttle leaks the other tasks. But if it is only stopped, it lets one go on unwinding.
    if std::thread::panicking() {
        panic::resume_unwind(failure);
    }
    FAILURE.set(Some(failure));
    switch();
}

struct Adapter;

impl Scheduler for Adapter {
    fn new_execution(&mut self) -> Option<shuttle::scheduler::Schedule> {
        let has_more = match PHASE.replace(Phase::Starting) {
            Phase::Starting => true,
            Phase::Leaving { has_more } | Phase::Stopping { has_more } => has_more,
            Phase::Controlling | Phase::Failed => false,
        };
        has_more.then(|| shuttle::scheduler::Schedule::new(0))
    }

    fn next_task(
        &mut self,
        tasks: &[&Task],
        current: Option<TaskId>,
        is_yield: bool,
    ) -> Option<TaskId> {
        match PHASE.get() {
            Phase::Starting => Some(TaskId::from(CONTROLLER)),
            Phase::Controlling => Some(with(|machine| machine.next_task(tasks, current, is_yield))),
            // After these, shuttle ends any detached tasks that are left.
            Phase::Leaving { .. } => with(|machine| {
                let is_ours =
                    |id: &TaskId| usize::from(*id) == CONTROLLER || machine.workers.contains(*id);
                tasks.iter().map(|task| task.id()).find(is_ours)
            }),
            Phase::Stopping { .. } | Phase::Failed => None,
        }
    }

    fn next_u64(&mut self) -> u64 {
        panic!(
            "jmm: the search cannot try every random number. Use one of shuttle's own schedulers"
        )
    }
}
