//! The search's engine. shuttle runs the threads, and all else is ours.
//!
//! Under [`explore`] the [search](crate::search) picks each step. Under shuttle's own schedulers,
//! which *sample*, every choice is random. The [memory model](crate::memory) is the same for both.

mod driver;
mod edges;
mod foreign;
mod hangs;
mod picking;
mod plans;
mod step;
mod variable;
mod workers;

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::Rc;

pub(crate) use driver::explore;
pub(crate) use edges::*;
pub(crate) use hangs::{HangJudge, leave_livelock_to_judge, set_hang_judge};
pub(crate) use plans::{heed_loops, is_known_wait, needs_long_run, plan};
use shuttle_engine::runtime::execution::ExecutionState;
use shuttle_engine::runtime::storage::StorageKey;
use shuttle_engine::runtime::task::TaskId;
use shuttle_engine::thread_support::DestroyedLastKey;
pub(crate) use step::*;
pub(crate) use variable::Variable;
pub(crate) use workers::spawn;

use crate::basics::{Object, with_local};
use crate::execution::{Execution, Here, Thread, set_current};
use crate::facts::Facts;
use crate::loops::Scheduler;
use crate::memory::Memory;
use crate::search::Search;
use crate::{panics, report};

/// What the adapter knows of one thread.
struct Task {
    id: TaskId,
    thread: Rc<Thread>,
    has_begun: bool,
    /// It is suspended at one of jmm's scheduling points, and not at one of shuttle's own.
    is_in_jmm: bool,
    is_parked: bool,
    /// It has run on a [worker](workers), and has returned.
    is_over: bool,
    at_yield: plans::AtYield,
    /// The lock that must be free before its next step.
    wants: Option<Object>,
    /// What its light fences and all heavy ones conflict on.
    fence_object: Object,
    foreign: foreign::Foreign,
}

/// The adapter's state on one OS thread. Each execution starts it afresh, in the memory of the last.
struct Machine {
    execution: Rc<Execution>,
    is_running: bool,
    memory: Memory,
    /// By object.
    variables: Vec<variable::State>,
    /// By thread.
    tasks: Vec<Task>,
    /// By the number of shuttle's task: the thread that it runs.
    threads: Vec<Option<usize>>,
    search: Option<Box<Search>>,
    picking: picking::Picking,
    workers: workers::Workers,
    is_same_step: bool,
    /// False while the model wants its threads to run on with no switch.
    is_exploring: bool,
    has_skipped: bool,
    /// By object: whether a lock is held.
    locked: Vec<bool>,
    /// Whether shuttle's own operations may have been used.
    is_foreign: bool,
    settled: foreign::Settled,
    /// Whether any task may be parked or pending in shuttle, have its token, or be awaited.
    has_foreign_waits: bool,
    fence_edges: edges::FenceEdges,
    /// False once the scheduler has refused to give a random number.
    has_random: bool,
}

std::thread_local! {
    static MACHINE: RefCell<Option<ManuallyDrop<Machine>>> = const { RefCell::new(None) };
}

/// `body` must reach no scheduling point.
#[inline(always)]
fn with<R>(body: impl FnOnce(&mut Machine) -> R) -> R {
    with_local(&MACHINE, |machine| {
        body(machine.borrow_mut().as_mut().expect("an execution has begun"))
    })
}

impl Machine {
    /// Gives this OS thread a machine whose first execution is about to begin.
    fn install(search: Option<Box<Search>>, facts: Facts) {
        let scheduler = match search.as_ref().map(|search| search.method.pauses()) {
            None => Scheduler::Sampler,
            Some(None) => Scheduler::Search,
            Some(Some(pauses)) => Scheduler::Reference { pauses },
        };
        let (execution, last_execution) = Execution::begin(facts, scheduler);
        panics::adopt_latest(&execution);
        let machine = Self {
            fence_edges: edges::FenceEdges::new(&execution),
            execution,
            is_running: true,
            memory: Memory::default(),
            variables: Vec::new(),
            tasks: Vec::new(),
            threads: Vec::new(),
            is_foreign: search.is_none(),
            search,
            picking: picking::Picking::default(),
            workers: workers::Workers::default(),
            is_same_step: false,
            is_exploring: true,
            has_skipped: false,
            locked: Vec::new(),
            settled: Default::default(),
            has_foreign_waits: false,
            has_random: true,
        };
        let last_machine = MACHINE.replace(Some(ManuallyDrop::new(machine)));
        panics::install_hook();
        report::without_steps(|| {
            drop((last_machine.map(ManuallyDrop::into_inner), last_execution))
        });
    }

    /// Under the search.
    fn begin_next_execution() {
        let (execution, last) = with(|machine| {
            let scheduler = machine.execution.loops.borrow().scheduler();
            let (execution, last) = Execution::begin(machine.execution.facts.clone(), scheduler);
            machine.fence_edges = edges::FenceEdges::new(&execution);
            machine.execution = execution;
            machine.memory.clear();
            machine.tasks.clear();
            machine.threads.fill(None);
            machine.picking = picking::Picking::default();
            machine.locked.clear();
            machine.is_running = true;
            machine.is_exploring = true;
            machine.is_foreign = false;
            machine.has_foreign_waits = false;
            (Rc::clone(&machine.execution), last)
        });
        // An object must get the same number on the same schedule, whatever the last execution has left.
        execution.without_objects(|| report::without_steps(|| drop(last)));
    }

    /// Gives shuttle's task the next thread's index.
    fn add_task(&mut self, id: TaskId) -> usize {
        let index = self.tasks.len();
        *crate::basics::entry(&mut self.threads, id.into()) = Some(index);
        self.tasks.push(Task {
            id,
            thread: self.execution.thread(index),
            has_begun: false,
            is_in_jmm: false,
            is_parked: false,
            is_over: false,
            at_yield: plans::AtYield::Not,
            wants: None,
            fence_object: self.execution.new_object(),
            foreign: foreign::Foreign::default(),
        });
        index
    }

    /// When sampling, each task is a thread from when jmm first hears of it, or of a later one.
    fn thread_of(&mut self, id: TaskId) -> Option<usize> {
        while self.search.is_none() && self.tasks.len() <= id.into() {
            self.add_task(TaskId::from(self.tasks.len()));
        }
        *self.threads.get(usize::from(id))?
    }
}

/// shuttle drops it with its execution's statics, also after a failure.
struct ExecutionEnd;

impl ExecutionEnd {
    fn install() {
        // Any key that no other storage has. The number is "jmm" in ASCII.
        let key = StorageKey(std::ptr::from_ref(&THREAD_END).addr(), 0x6a6d6d);
        ExecutionState::with(|state| state.init_storage(key, Self));
    }
}

impl Drop for ExecutionEnd {
    fn drop(&mut self) {
        let (execution, is_search) = with(|machine| {
            machine.is_running = false;
            (Rc::clone(&machine.execution), machine.search.is_some())
        });
        // A scheduler may also just stop an execution, and then some thread could have gone on.
        let can_run = |state: &mut ExecutionState| {
            let mut tasks = (0..).map_while(|id: usize| state.try_get(TaskId::from(id)));
            tasks.any(|task| task.id() != TaskId::from(0) && task.runnable())
        };
        let has_failed = execution.panic.borrow().is_some() || !ExecutionState::with(can_run);
        if !is_search && ExecutionState::should_stop() && has_failed {
            report::print(&execution, None, "");
        }
    }
}

/// For a task that shuttle has started. It drops this after the task's other locals.
struct ThreadEnd;

static THREAD_END: DestroyedLastKey<ThreadEnd> = DestroyedLastKey::new(|| ThreadEnd);

impl Drop for ThreadEnd {
    fn drop(&mut self) {
        if let Some(here) = here() {
            here.thread.run_destructors();
            with(|machine| machine.end_foreign_thread(here.index()));
        }
    }
}

/// The calling thread, or `None` if no execution is running.
pub(crate) fn here() -> Option<Here> {
    let task = |state: &mut ExecutionState| {
        state.try_current().filter(|_| !state.in_cleanup()).map(|task| task.id())
    };
    let task = ExecutionState::try_with(task).ok()??;
    if !MACHINE.with_borrow(|machine| machine.as_ref().is_some_and(|it| it.is_running)) {
        Machine::install(None, Facts::ALL);
        ExecutionEnd::install();
    }
    let (here, has_begun) = with(|machine| {
        let thread = machine.thread_of(task)?;
        let has_begun = std::mem::replace(&mut machine.tasks[thread].has_begun, true);
        Some((Here::new(&machine.execution, thread), has_begun))
    })?;
    if !has_begun {
        _ = THREAD_END.try_with(|_| ());
        if here.index() > 0 {
            here.thread.name.replace(ExecutionState::with(|state| state.current().name()));
        }
        let is_async = foreign::is_being_polled();
        with(|machine| machine.tasks[here.index()].foreign.is_async = is_async);
    }
    Some(here)
}

/// Whether the engine will run no thread again.
pub(crate) fn has_given_up() -> bool {
    let is_over = |state: &mut ExecutionState| state.in_cleanup() || state.try_current().is_none();
    ExecutionState::try_with(is_over).unwrap_or(true)
}
