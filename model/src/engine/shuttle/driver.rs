//! The search, as a scheduler for shuttle.
//!
//! shuttle shows a scheduler only the tasks that can run, and classing a [foreign](super::foreign)
//! step takes more than that. So shuttle's first task is a *director*, which starts the model's main
//! thread and is run after each such step. As it can always run, deadlocks are its to report.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Arc;

use shuttle::scheduler::{Scheduler, Task, TaskId};
use shuttle::{Config, FailurePersistence, MaxSteps, Runner};
use shuttle_engine::runtime::execution::ExecutionState;

use super::plans::AtYield;
use super::{Machine, with};
use crate::basics::Object;
use crate::execution::{Facts, Here};
use crate::search::{Fault, Schedule, Search, Threads};
use crate::{Method, Survey};
use crate::{panics, report};

pub(crate) type Body = Arc<dyn Fn() + Send + Sync>;

const DIRECTOR: usize = 0;

/// What lasts from one execution to the next.
struct Driver {
    /// The machine has it during an execution.
    search: Option<Box<Search>>,
    facts: Facts,
    distinct: usize,
    executions_left: usize,
    /// Set if an execution has shown a new fact.
    new_facts: Option<Facts>,
    failure: Option<String>,
    progress: Box<dyn FnMut(usize) + Send>,
    run: Run,
}

/// The scheduler's view of one execution.
#[derive(Default)]
struct Run {
    /// The thread that ran last, and whether it stopped to yield. `None` before the first.
    last: Option<(usize, bool)>,
    has_main: bool,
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
    explore_by(search, body, facts, progress, usize::MAX)
}

/// As [`explore`], by any method. It also stops after `limit` executions, repeats included.
pub(crate) fn survey(
    body: &Body,
    facts: Facts,
    method: Method,
    limit: usize,
) -> Result<Survey, Facts> {
    let facts = if method == Method::Search { facts } else { Facts::ALL };
    let explore = || explore_by(Search::new(method), body, facts, Box::new(|_| {}), limit);
    let failure = match panic::catch_unwind(AssertUnwindSafe(explore)) {
        Ok(result) => result.map(|_| None)?,
        Err(payload) => {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            Some(text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic").to_owned())
        }
    };
    Ok(with_driver(|driver| Survey {
        is_complete: failure.is_none() && driver.executions_left > 0,
        failure,
        estimate: driver.search.as_deref().map_or(0.0, Search::estimate),
    }))
}

fn explore_by(
    search: Search,
    body: &Body,
    facts: Facts,
    progress: Box<dyn FnMut(usize) + Send>,
    executions_left: usize,
) -> Result<usize, Facts> {
    let (search, run) = (Some(Box::new(search)), Run::default());
    DRIVER.set(Some(Driver {
        search,
        facts,
        distinct: 0,
        executions_left,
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
    if let Some(facts) = with_driver(|driver| driver.new_facts.take()) {
        return Err(facts);
    }
    if let Some(payload) = result.err().or(failure.map(|failure| Box::new(failure) as _)) {
        print_report();
        panic::resume_unwind(payload);
    }
    Ok(with_driver(|driver| driver.distinct))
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
    schedule += if facts.has_tries { "/t" } else { "" };
    schedule += if facts.has_destructors { "/d" } else { "" };
    if facts.interrupted != 0 {
        schedule += &format!("/i{:x}", facts.interrupted);
    }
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
        if let Some((thread, _)) = last {
            let execution = with(|machine| Rc::clone(&machine.execution));
            if let Some(notice) = execution.at_foreign_stop.get() {
                notice(&Here { thread: execution.thread(thread), execution });
            }
            with(|machine| machine.class_step(thread));
        }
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
        let (has_finished, is_asleep) = ExecutionState::with(|state| {
            let task = state.get(self.task_id(thread));
            (task.finished(), task.sleeping() || task.can_spuriously_wakeup())
        });
        self.has_foreign_waits |= is_asleep;
        if has_finished {
            self.end_thread(thread);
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

    /// The next thread to run, or else why there is none.
    fn pick(&mut self, runnable: &Threads, run: &Run) -> Result<usize, Option<String>> {
        if let Some((thread, is_yield)) = run.last
            && runnable.contains(&thread)
            && !self.tasks[thread].is_in_jmm
            && self.runs_on(thread, is_yield)
        {
            return Ok(thread);
        }
        loop {
            let (thread, is_turn) = self.pick_anew(runnable, run)?;
            let was_at_yield = self.tasks[thread].at_yield != AtYield::Not;
            if self.leave_yield(thread, is_turn)? {
                let has_run = self.search.as_ref().is_some_and(|it| it.last_step(thread).is_some());
                let task = &mut self.tasks[thread];
                task.foreign.is_unclassed =
                    has_run && !task.is_in_jmm && (task.foreign.is_async || !was_at_yield);
                return Ok(thread);
            }
        }
    }

    /// Ends the step that is running. Also returns whether the next thread has a turn, as none can run.
    fn pick_anew(
        &mut self,
        runnable: &Threads,
        run: &Run,
    ) -> Result<(usize, bool), Option<String>> {
        let mut enabled: Threads =
            runnable.iter().copied().filter(|&it| self.is_enabled(it)).collect();
        let is_idle = enabled.is_empty();
        if is_idle {
            enabled.push(self.execution.next_turn().ok_or(None)?);
        }
        let search = self.search.as_mut().expect("the search is running");
        if let Some((last, _)) = run.last {
            let mut loops = self.execution.loops.borrow_mut();
            search.note_round(loops.is_repeating(last), loops.take_news(last));
        }
        let thread = search.pick(&enabled);
        if is_idle {
            search.follow_everything(thread);
        }
        search.fault.map_or(Ok((thread, is_idle)), |fault| Err(Some(describe(fault))))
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
                let search = with(|machine| machine.search.take());
                let search: &mut Search = driver.search.insert(search?);
                driver.distinct += usize::from(search.end_execution());
                if let Some(fault) = search.fault {
                    panic!("{}", describe(fault));
                }
                (driver.progress)(driver.distinct);
                search.advance().then_some(())?;
                driver.executions_left -= 1;
                (driver.executions_left > 0).then_some(())?;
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
                let task = &machine.tasks[thread];
                let is_watched = !task.is_in_jmm
                    && (machine.has_foreign_waits
                        || machine.execution.at_foreign_stop.get().is_some());
                if task.foreign.is_unclassed || is_watched || !runnable.contains(&thread) {
                    return None;
                }
            }
            machine.pick(&runnable, run).map_err(|why| run.ending = Some(why)).ok()
        };
        with_driver(|driver| driver.failure.is_none()).then_some(())?;
        let thread: Option<usize> = with_driver(|driver| {
            // An execution that has taken a shortcut on a false assumption may fail for that reason.
            if driver.run.has_main && driver.new_facts.is_none() {
                driver.new_facts = with(|machine| machine.execution.new_facts());
            }
            if driver.new_facts.is_some() {
                driver.run.ending = Some(Some("jmm: the search starts again".to_owned()));
                return None;
            }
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
