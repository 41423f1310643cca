//! The search, as a scheduler for shuttle.
//!
//! shuttle shows a scheduler only the tasks that can run, and classing a [foreign](super::foreign)
//! step takes more than that. So shuttle's first task is a *director*, which starts the model's main
//! thread and is run after each such step. As it can always run, deadlocks are its to report.

use std::cell::RefCell;
use std::fmt::Write;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Arc;

use shuttle::scheduler::{Scheduler, Task, TaskId};
use shuttle::{Config, FailurePersistence, MaxSteps, Runner};
use shuttle_engine::runtime::execution::ExecutionState;

use super::{Machine, with};
use crate::basics::Object;
use crate::execution::{Facts, Turn};
use crate::search::{Fault, Schedule, Search, Threads};
use crate::spin::Site;
use crate::{panics, report};

pub(crate) type Body = Arc<dyn Fn() + Send + Sync>;

const DIRECTOR: usize = 0;

/// What lasts from one execution to the next.
struct Driver {
    /// The machine has it during an execution.
    search: Option<Box<Search>>,
    facts: Facts,
    distinct: usize,
    /// Set if an execution has shown a new fact.
    new_facts: Option<Facts>,
    failure: Option<String>,
    progress: Box<dyn FnMut(usize) + Send>,
    run: Run,
}

impl Driver {
    /// An execution in which threads have not queued must end before any looks at them.
    fn goes_on(&mut self) -> bool {
        if self.run.has_main && !self.facts.is_observed {
            let execution = with(|machine| Rc::clone(&machine.execution));
            let is_observed: bool = execution.facts.borrow().is_observed;
            self.new_facts = is_observed.then(|| execution.facts_at_end());
        }
        self.failure.is_none() && self.new_facts.is_none()
    }
}

/// The scheduler's view of one execution.
#[derive(Default)]
struct Run {
    /// The thread that ran last, and whether it stopped to yield. `None` before the first.
    last: Option<(usize, bool)>,
    has_main: bool,
    /// The threads that shuttle's own yield has got held.
    held: Threads,
    /// No thread will run again. The text says why, if the director can't tell.
    ending: Option<Option<String>>,
}

std::thread_local!(static DRIVER: RefCell<Option<Driver>> = const { RefCell::new(None) });

fn with_driver<R>(body: impl FnOnce(&mut Driver) -> R) -> R {
    DRIVER.with_borrow_mut(|driver| body(driver.as_mut().expect("a search is running")))
}

/// Runs each distinct execution, or only that of `schedule`, and returns how many there were.
/// It stops early if one shows more than `facts`.
pub(crate) fn explore(
    body: &Body,
    facts: Facts,
    schedule: Option<&str>,
    progress: Box<dyn FnMut(usize) + Send>,
) -> Result<usize, Facts> {
    let search: Search = schedule.map_or_else(Search::default, |text| {
        let schedule = text.parse::<Schedule>();
        Search::only(schedule.expect("jmm: this is not a schedule from the report of a failure"))
    });
    let (search, run) = (Some(Box::new(search)), Run::default());
    DRIVER.set(Some(Driver {
        search,
        facts,
        distinct: 0,
        new_facts: None,
        failure: None,
        progress,
        run,
    }));
    panics::bypass_shuttles_hook();

    let mut config = Config::new();
    (config.failure_persistence, config.max_steps) = (FailurePersistence::None, MaxSteps::None);
    // The search tries every order of shuttle's own atomics, though none that is weak.
    config.silence_warnings = true;
    let body: Body = Arc::clone(body);
    let runner = Runner::new(Adapter, config);
    let result = panic::catch_unwind(AssertUnwindSafe(|| runner.run(move || direct(&body))));
    let failure: Option<String> = with_driver(|driver| driver.failure.take());
    if let Some(payload) = result.err().or(failure.map(|failure| Box::new(failure) as _)) {
        print_report();
        panic::resume_unwind(payload);
    }
    with_driver(|driver| driver.new_facts.take().map_or(Ok(driver.distinct), Err))
}

fn print_report() {
    let (execution, search) =
        with(|machine| (Rc::clone(&machine.execution), machine.search.take()));
    let Some(mut search) = search else { return };
    let (schedule, steps) = search.summary();
    let mut schedule: String = schedule.to_string();
    let facts: Facts = with_driver(|driver| driver.facts.clone());
    schedule += if facts.is_observed { "/o" } else { "" };
    schedule += if facts.reads_clock { "/c" } else { "" };
    facts.counted.iter().for_each(|site| _ = write!(schedule, "/l{:x}", site.0));
    let replay = format!("to run just this again, call jmm::model::replay(\"{schedule}\", ...)");
    report::print(&execution, Some(&steps), &replay);
}

/// The director's task.
fn direct(body: &Body) {
    let (search, facts) = with_driver(|driver| (driver.search.take(), driver.facts.clone()));
    Machine::begin(search, facts);
    let body: Body = Arc::clone(body);
    _ = shuttle::thread::Builder::new().name("main".to_owned()).spawn(move || {
        super::here();
        body();
    });
    with(|machine| _ = machine.task(0));
    with_driver(|driver| driver.run.has_main = true);

    let failure: Option<String> = loop {
        shuttle_engine::runtime::thread::switch();
        let (last, ending) = with_driver(|driver| (driver.run.last, driver.run.ending.take()));
        if let Some(failure) = ending {
            break failure.or_else(standstill);
        }
        with(|machine| last.map(|(thread, _)| machine.class_step(thread)));
    };
    let Some(failure) = failure else { return };
    with(|machine| machine.execution.note_failure(failure.clone(), None));
    // Either way shuttle leaks the other tasks. But if it is only stopped, it lets one go on unwinding.
    if std::thread::panicking() {
        panic::resume_unwind(Box::new(failure));
    }
    with_driver(|driver| driver.failure = Some(failure));
    shuttle_engine::runtime::thread::switch();
}

/// What has gone wrong when no thread can run, if anything.
fn standstill() -> Option<String> {
    let blocked: Vec<String> = ExecutionState::with(|state| {
        let tasks = (DIRECTOR + 1..).map_while(|id| state.try_get(TaskId::from(id)));
        tasks.filter(|it| !it.finished() && !it.is_detached()).map(Task::display_name).collect()
    });
    let execution = with(|machine| Rc::clone(&machine.execution));
    let cause = || report::cause_of_standstill(&execution);
    let in_shuttle = || format!("deadlock: these threads are blocked: {blocked:?}");
    (!blocked.is_empty() || execution.has_failed.get()).then(|| cause().unwrap_or_else(in_shuttle))
}

impl Machine {
    fn class_step(&mut self, thread: usize) {
        if ExecutionState::with(|state| state.get(self.task_id(thread)).finished()) {
            self.end_thread(thread);
            self.execution.spins.borrow_mut().end_thread(thread);
        } else {
            self.catch_up(thread);
        }
    }

    fn is_enabled(&self, thread: usize) -> bool {
        let task = &self.tasks[thread];
        let is_held = |lock: Object| self.held.get(lock.index()) == Some(&true);
        (!task.is_parked || self.execution.threads.borrow()[thread].is_woken.get())
            && !task.wants.is_some_and(is_held)
    }

    /// For a thread that has stopped at one of shuttle's own scheduling points: whether it runs on
    /// in the same step, by the [rules for loops](crate::spin).
    fn runs_on(&mut self, thread: usize, is_yield: bool, run: &mut Run) -> bool {
        let execution = Rc::clone(&self.execution);
        let (mut spins, foreign) = (execution.spins.borrow_mut(), &mut self.tasks[thread].foreign);
        if !is_yield {
            // Such an operation has no line, so it is known by its place in the round.
            foreign.in_round += 1;
            let patience: u32 = execution.rules.get().timeouts_in_a_row;
            foreign.is_unclassed =
                spins.begin(thread, Site(foreign.in_round), Object::FOREIGN, patience).is_merged;
            return foreign.is_unclassed;
        }
        foreign.in_round = 0;
        let Some(turns) = spins.pause(thread, false) else { return true };
        execution.thread(thread).is_woken.set(false);
        execution.thread(thread).turn.set(Some(Turn::Spin(turns)));
        self.set_parked(thread, true);
        run.held.push(thread);
        false
    }

    /// The next thread to run, or else why there is none.
    fn pick(&mut self, runnable: &Threads, run: &mut Run) -> Result<usize, Option<String>> {
        if let Some((thread, is_yield)) = run.last
            && runnable.contains(&thread)
            && !self.tasks[thread].is_in_jmm
            && self.runs_on(thread, is_yield, run)
        {
            return Ok(thread);
        }
        let mut enabled: Threads =
            runnable.iter().copied().filter(|&it| self.is_enabled(it)).collect();
        let is_idle: bool = enabled.is_empty();
        if is_idle {
            enabled.push(self.execution.next_turn().ok_or(None)?);
        }
        let search: &mut Search = self.search.as_mut().expect("the search is running");
        let thread: usize = search.pick(&enabled);
        if is_idle {
            search.follow_everything(thread);
        }
        search.fault.map_or(Ok(()), |fault| Err(Some(describe(fault))))?;

        let is_first: bool = search.last_step(thread).is_none();
        if run.held.contains(&thread) {
            run.held.retain(|held| *held != thread);
            self.set_parked(thread, false);
            self.execution.thread(thread).turn.set(None);
            if !self.execution.spins.borrow_mut().resume(thread, is_idle) {
                let name: String = self.execution.thread(thread).label();
                return Err(Some(format!("livelock: {name} keeps calling shuttle's `yield_now`")));
            }
        } else {
            self.tasks[thread].foreign.is_unclassed = !is_first && !self.tasks[thread].is_in_jmm;
        }
        Ok(thread)
    }
}

fn describe(fault: Fault) -> String {
    match fault {
        Fault::NotDeterministic => {
            "jmm: the model did something else on the same schedule. It must \
            depend on no real clock, random number, address, hash order or earlier execution"
                .to_owned()
        }
        Fault::TooLong(limit) => format!(
            "jmm: one execution took over {limit} steps. A loop that waits for another thread must \
             call `jmm::thread::yield_now` or `jmm::hint::spin_loop`"
        ),
    }
}

struct Adapter;

impl Scheduler for Adapter {
    fn new_execution(&mut self) -> Option<shuttle::scheduler::Schedule> {
        with_driver(|driver| {
            if driver.failure.is_some() || driver.new_facts.is_some() {
                return None;
            } else if std::mem::take(&mut driver.run).has_main {
                let (search, facts) = with(|it| (it.search.take(), it.execution.facts_at_end()));
                let search: &mut Search = driver.search.insert(search?);
                driver.distinct += usize::from(search.end_execution());
                if let Some(fault) = search.fault {
                    panic!("{}", describe(fault));
                }
                (driver.progress)(driver.distinct);
                driver.new_facts = (facts != driver.facts).then_some(facts);
                (driver.new_facts.is_none() && search.advance()).then_some(())?;
            }
            Some(shuttle::scheduler::Schedule::new(0))
        })
    }

    fn next_task(
        &mut self,
        tasks: &[&Task],
        current: Option<TaskId>,
        is_yield: bool,
    ) -> Option<TaskId> {
        let next = |run: &mut Run, machine: &mut Machine| {
            // shuttle also offers a task that is blocked in its `park`, to wake it for no reason.
            let runnable = tasks.iter().filter(|task| task.runnable());
            let runnable: Threads =
                runnable.filter_map(|it| usize::from(it.id()).checked_sub(1)).collect();
            if let Some(thread) = current.and_then(|current| usize::from(current).checked_sub(1)) {
                run.last = Some((thread, is_yield));
                if machine.tasks[thread].foreign.is_unclassed || !runnable.contains(&thread) {
                    return None;
                }
            }
            machine.pick(&runnable, run).map_err(|why| run.ending = Some(why)).ok()
        };
        with_driver(Driver::goes_on).then_some(())?;
        let thread: Option<usize> = with_driver(|driver| {
            // After the director, shuttle ends any detached tasks that are left.
            let is_directed: bool = driver.run.has_main && usize::from(tasks[0].id()) == DIRECTOR;
            is_directed.then(|| with(|machine| next(&mut driver.run, machine)))?
        });
        Some(thread.map_or(tasks[0].id(), |thread| TaskId::from(thread + 1)))
    }

    fn next_u64(&mut self) -> u64 {
        panic!(
            "jmm: the search cannot try every random number. Use one of shuttle's own schedulers"
        )
    }
}
