//! The tasks of shuttle's on which the search runs a model's threads.
//!
//! It is costly for shuttle to start a task or an execution. So one of its executions serves for many of the model's,
//! and a *worker* is a task that runs one thread in each. That lasts until the model uses any of shuttle's
//! own operations or thread-locals, which leave state behind.

use std::io;
use std::panic::Location;

use shuttle_engine::runtime::execution::ExecutionState;
use shuttle_engine::runtime::task::TaskId;
use shuttle_engine::runtime::task::clock::VectorClock;

use super::edges::with_memory;
use super::{Machine, here, set_current, with};
use crate::basics::Object;
use crate::execution::Here;

/// Only the part that is used takes memory.
const STACK: usize = 1 << 20;

pub(super) type Job = Box<dyn FnOnce()>;

struct Worker {
    id: TaskId,
    stack: usize,
    /// Until it begins that.
    job: Option<Job>,
}

/// Those of shuttle's present execution.
#[derive(Default)]
pub(super) struct Workers(Vec<Worker>);

impl Workers {
    pub(super) fn contains(&self, id: TaskId) -> bool {
        self.0.iter().any(|worker| worker.id == id)
    }
}

/// Starts a thread, which happens-after all that the caller has done.
pub(crate) fn spawn(
    here: &Here,
    name: Option<String>,
    stack: Option<usize>,
    job: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    if with(|machine| machine.search.is_none()) {
        let mut builder = shuttle::thread::Builder::new().stack_size(stack.unwrap_or(0).max(STACK));
        if let Some(name) = name {
            builder = builder.name(name);
        }
        let run = move || {
            // From here on jmm knows of the thread's end.
            self::here();
            job();
        };
        return builder.spawn(run).map(drop);
    }
    // This tells a round of a loop that spawns from one that does not.
    here.execution.loops.borrow_mut().begin(here.index(), here.thread.line.get(), Object::NONE);
    with(Machine::heed_loops);
    let released = with_memory(here, |machine, me| machine.memory.release(me));
    let child = start(name, stack.unwrap_or(0), Box::new(job));
    with(|machine| {
        machine.memory.acquire(child, &released);
        let search = machine.search.as_mut().expect("the search is running");
        search.add_cause(child, search.step());
    });
    Ok(())
}

/// Returns the index of a new thread, which follows no other yet.
pub(super) fn start(name: Option<String>, stack: usize, job: Job) -> usize {
    let idle = with(|machine| {
        let is_idle =
            |it: &Worker| it.stack >= stack && machine.threads[usize::from(it.id)].is_none();
        // In most executions each thread gets the worker with its own index.
        let (index, workers) = (machine.tasks.len(), &machine.workers.0);
        if workers.get(index).is_some_and(is_idle) {
            Some(index)
        } else {
            workers.iter().position(is_idle)
        }
    });
    let worker = idle.unwrap_or_else(|| spawn_worker(stack.max(STACK)));
    with(|machine| {
        machine.workers.0[worker].job = Some(job);
        let thread = machine.add_task(machine.workers.0[worker].id);
        let task = &mut machine.tasks[thread];
        task.has_begun = true;
        task.is_in_jmm = true;
        task.thread.name.replace(name);
        thread
    })
}

/// Returns the new worker's index.
fn spawn_worker(stack: usize) -> usize {
    let me = ExecutionState::me();
    let index = with(|machine| {
        // shuttle's spawn has a scheduling point.
        machine.picking.next = Some(me);
        machine.workers.0.len()
    });
    let work = Box::new(move || work(index));
    let id = ExecutionState::spawn_thread(
        work,
        stack,
        None,
        Some(VectorClock::new()),
        Location::caller(),
    );
    with(|machine| machine.workers.0.push(Worker { id, stack, job: None }));
    index
}

/// A worker that is run with no job ends.
fn work(index: usize) {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            set_current(None);
        }
    }
    let _if_it_panics = Leave;
    let take_job = |machine: &mut Machine| {
        let worker = &mut machine.workers.0[index];
        Some((worker.job.take()?, machine.threads[usize::from(worker.id)]?))
    };
    while let Some((job, thread)) = with(take_job) {
        with(|machine| machine.resume(thread));
        super::hangs::run_thread(thread, || {
            job();
            drop_shuttles_locals();
            if let Some(here) = here() {
                here.thread.run_destructors();
            }
            drop_shuttles_locals();
            with(|machine| machine.end_thread(thread));
        });
        with(|machine| machine.tasks[thread].is_over = true);
        super::step::leave(thread);
    }
}

fn drop_shuttles_locals() {
    while let Some(local) = ExecutionState::with(|state| state.current_mut().pop_local()) {
        with(Machine::note_foreign);
        drop(local);
    }
}
