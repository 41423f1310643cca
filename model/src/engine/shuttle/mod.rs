//! shuttle: it runs the threads, and all else is ours.
//!
//! Under [`explore`] the [search](crate::search) picks each step. Under shuttle's own schedulers,
//! which *sample*, every choice is random. The [memory model](crate::memory) is the same for both.

mod driver;
mod edges;
mod foreign;
mod plans;
mod step;
mod variable;

use std::cell::RefCell;
use std::rc::Rc;

pub(crate) use driver::{Body, explore, survey};
pub(crate) use edges::*;
pub(crate) use plans::{heed_loops, needs_long_run, plan};
pub use shuttle::thread::{Builder, JoinHandle};
use shuttle_engine::runtime::execution::ExecutionState;
use shuttle_engine::runtime::storage::StorageKey;
use shuttle_engine::runtime::task::TaskId;
use shuttle_engine::thread_support::DestroyedLastKey;
pub(crate) use step::*;
pub(crate) use variable::Variable;

use crate::basics::{Clock, Object};
use crate::execution::{Execution, Facts, Here};
use crate::loops::Scheduler;
use crate::memory::Memory;
use crate::search::Search;
use crate::{panics, report};

/// What the adapter knows of one thread.
#[derive(Default)]
struct Task {
    has_begun: bool,
    /// It is suspended at one of jmm's scheduling points, and not at one of shuttle's own.
    is_in_jmm: bool,
    is_parked: bool,
    at_yield: plans::AtYield,
    /// The lock that must be free before its next step.
    wants: Option<Object>,
    /// What its light fences and all heavy ones conflict on.
    channel: Object,
    foreign: foreign::Foreign,
}

/// The adapter's state in one execution.
struct Machine {
    execution: Rc<Execution>,
    is_running: bool,
    memory: Memory,
    tasks: Vec<Task>,
    /// The number of the main thread's task.
    first_task: usize,
    search: Option<Box<Search>>,
    is_same_step: bool,
    /// By object: whether a lock is held.
    held: Vec<bool>,
    /// When sampling: what happens-before every later step, and how often that has grown.
    settled: (Clock, u32),
    /// Whether any task may be asleep in shuttle, have its token, or be awaited.
    has_foreign_waits: bool,
    channels: edges::Channels,
    /// False once the scheduler has refused to give a random number.
    has_random: bool,
}

std::thread_local! {
    static MACHINE: RefCell<Option<std::mem::ManuallyDrop<Machine>>> = const { RefCell::new(None) };
}

/// `body` must reach no scheduling point.
fn with<R>(body: impl FnOnce(&mut Machine) -> R) -> R {
    MACHINE.with_borrow_mut(|machine| body(machine.as_mut().expect("an execution has begun")))
}

impl Machine {
    /// For a task of an execution that has no machine yet.
    fn begin(search: Option<Box<Search>>, facts: Facts) {
        let is_search: bool = search.is_some();
        let scheduler = search.as_ref().map_or(Scheduler::Sampler, |search| {
            search
                .method
                .pauses()
                .map_or(Scheduler::Search, |pauses| Scheduler::Reference { pauses })
        });
        let (execution, last_execution) = Execution::begin(facts, scheduler);
        let machine = Self {
            channels: edges::Channels::new(&execution),
            execution,
            is_running: true,
            memory: Memory::default(),
            tasks: Vec::new(),
            first_task: is_search.into(),
            search,
            is_same_step: false,
            held: Vec::new(),
            settled: Default::default(),
            has_foreign_waits: false,
            has_random: true,
        };
        let last_machine = MACHINE.replace(Some(std::mem::ManuallyDrop::new(machine)));
        let key = StorageKey(std::ptr::from_ref(&THREAD_END).addr(), 0x6a6d6d);
        ExecutionState::with(|state| state.init_storage(key, ExecutionEnd));
        panics::install_hook();
        report::without_steps(|| {
            drop((last_machine.map(std::mem::ManuallyDrop::into_inner), last_execution));
        });
    }

    fn task(&mut self, thread: usize) -> &mut Task {
        while self.tasks.len() <= thread {
            let channel: Object = self.execution.new_object();
            self.execution.thread(self.tasks.len());
            self.tasks.push(Task { channel, ..Task::default() });
        }
        &mut self.tasks[thread]
    }

    fn task_id(&self, thread: usize) -> TaskId {
        TaskId::from(thread + self.first_task)
    }
}

/// shuttle drops it with the execution's statics, also after a failure.
struct ExecutionEnd;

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
        let has_failed: bool = execution.panic.borrow().is_some() || !ExecutionState::with(can_run);
        if !is_search && ExecutionState::should_stop() && has_failed {
            report::print(&execution, None, "");
        }
    }
}

/// shuttle drops it after the thread's other locals.
struct ThreadEnd;

static THREAD_END: DestroyedLastKey<ThreadEnd> = DestroyedLastKey::new(|| ThreadEnd);

impl Drop for ThreadEnd {
    fn drop(&mut self) {
        if let Some(here) = here() {
            here.thread.run_destructors();
            with(|machine| machine.end_thread(here.index()));
        }
    }
}

/// The calling thread, or `None` if no execution is running.
pub(crate) fn here() -> Option<Here> {
    let task = |state: &mut ExecutionState| {
        state.try_current().filter(|_| !state.in_cleanup()).map(|task| usize::from(task.id()))
    };
    let task: usize = ExecutionState::try_with(task).ok()??;
    let known = MACHINE.with_borrow_mut(|machine| {
        let machine = machine.as_mut().filter(|machine| machine.is_running)?;
        let thread: usize = task.checked_sub(machine.first_task)?;
        let has_begun: bool = std::mem::replace(&mut machine.task(thread).has_begun, true);
        Some((Here::new(Rc::clone(&machine.execution), thread), has_begun))
    });
    let Some((here, has_begun)) = known else {
        Machine::begin(None, Facts::ALL);
        return self::here();
    };
    if !has_begun {
        _ = THREAD_END.try_with(|_| ());
        if here.index() > 0 {
            here.thread.name.replace(ExecutionState::with(|state| state.current().name()));
        }
        let is_async: bool = foreign::is_being_polled();
        with(|machine| machine.task(here.index()).foreign.is_async = is_async);
    }
    Some(here)
}

/// Whether the engine will run no thread again.
pub(crate) fn has_given_up() -> bool {
    let is_over = |state: &mut ExecutionState| state.in_cleanup() || state.try_current().is_none();
    ExecutionState::try_with(is_over).unwrap_or(true)
}
