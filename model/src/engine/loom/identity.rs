//! Which execution and which thread is running, and when each ends. loom has no call for any of that.

use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use loom::MAX_THREADS;

use super::{fence, graph, plans, step, variable};
use crate::execution::{self, Execution, Here};
use crate::facts::Facts;
use crate::loops::Scheduler;
use crate::panics::{self, probe};
use crate::report;

const LATE_DESTRUCTOR: &str = "a destructor of a `loom::thread_local!` has used jmm. loom runs those \
    after a join has returned, and in a random order. Use `jmm::thread_local!`, or the search: \
    `jmm::model::check` under `--cfg shuttle`.";

/// Catches the two numbers that a loom `ThreadId` hashes: its execution's, then its own.
#[derive(Clone, Copy, Default)]
struct Numbers {
    execution: usize,
    thread: usize,
}

impl Hasher for Numbers {
    fn write_usize(&mut self, number: usize) {
        *self = Self { execution: self.thread, thread: number };
    }

    fn write(&mut self, _bytes: &[u8]) {
        unreachable!("this version of loom hashes a ThreadId in a way that jmm does not know");
    }

    fn finish(&self) -> u64 {
        0
    }
}

std::thread_local! {
    /// loom's number for the last execution.
    static EXECUTION: Cell<usize> = const { Cell::new(0) };
    /// Set by `check`, which starts again when it learns more.
    pub(super) static GIVEN_FACTS: RefCell<Option<Facts>> = const { RefCell::new(None) };
}

/// The thread's index. loom drops it at the thread's end, or when it gives an execution up.
struct Sentinel(usize);

loom::thread_local! {
    static SENTINEL: Sentinel = Sentinel::new();
    // loom destroys all of a thread's locals before it runs the first destructor. Each thread has
    // used just the one of these with its own index, so that is the one which it then finds destroyed.
    static KEY_0: () = ();
    static KEY_1: () = ();
    static KEY_2: () = ();
    static KEY_3: () = ();
    static KEY_4: () = ();
}

static THREAD_KEYS: [&loom::thread::LocalKey<()>; MAX_THREADS] =
    [&KEY_0, &KEY_1, &KEY_2, &KEY_3, &KEY_4];

impl Sentinel {
    fn new() -> Self {
        // This panics once the thread's destructors have started. Such a thread gets a spare index.
        let Some(handle) = probe(loom::thread::current) else {
            let execution = execution::last().unwrap_or_else(begin);
            let index = execution.threads.borrow().len().max(MAX_THREADS);
            execution.thread(index).has_ended.set(true);
            execution.advise(LATE_DESTRUCTOR);
            return Self(index);
        };
        let mut numbers = Numbers::default();
        handle.id().hash(&mut numbers);
        let is_known = EXECUTION.replace(numbers.execution) == numbers.execution;
        let execution = execution::last().filter(|_| is_known).unwrap_or_else(begin);
        THREAD_KEYS[numbers.thread].with(|()| ());
        if let Some(name) = handle.name() {
            execution.thread(numbers.thread).name.replace(Some(name.to_owned()));
        }
        step::adopt(numbers.thread, handle);
        Self(numbers.thread)
    }
}

impl Drop for Sentinel {
    fn drop(&mut self) {
        let Some(execution) = execution::last() else { return };
        if !has_given_up() {
            end_thread(&Here::new(&execution, self.0));
        } else if std::thread::panicking() {
            report::print(&execution, None, "");
        }
    }
}

fn begin() -> Rc<Execution> {
    let given = GIVEN_FACTS.with_borrow(Clone::clone);
    let scheduler = Scheduler::Loom { starts_again: given.is_some() };
    // With no new start, only a fact that leaves the number of loom's steps as it is can be used.
    let is_observed = || execution::last().is_some_and(|last| last.learned.borrow().is_observed);
    let facts = given.unwrap_or_else(|| Facts { is_observed: is_observed(), ..Facts::default() });
    let (execution, last) = Execution::begin(facts, scheduler);
    panics::install_hook();
    report::without_steps(|| drop(last));
    step::begin();
    plans::begin();
    graph::with(|graph| *graph = Default::default());
    fence::begin();
    variable::make_spares();
    execution
}

/// The calling thread, or `None` if loom has given up.
pub(crate) fn here() -> Option<Here> {
    if std::thread::panicking() && has_given_up() {
        return None;
    }
    if let Ok(index) = SENTINEL.try_with(|sentinel| sentinel.0) {
        return Some(Here::new(&execution::last()?, index));
    }
    let index = THREAD_KEYS.iter().position(|key| key.try_with(|()| ()).is_err())?;
    let here = Here::new(&execution::last()?, index);
    if !step::is_ending(index) {
        // loom runs a thread's destructors in a random order, and every execution must have the same.
        here.execution.advise(LATE_DESTRUCTOR);
        end_thread(&here);
    }
    Some(here)
}

/// Runs the thread's destructors, unless they are running.
pub(super) fn end_thread(here: &Here) {
    if !step::set_ending(here.index(), true) {
        here.thread.run_destructors();
        here.execution.loops.borrow_mut().end_thread(here.index());
        plans::heed_loops(here);
        step::set_ending(here.index(), false);
    }
}

/// Whether loom will run no thread again. Each call into it then panics, and a second panic out of
/// a destructor would abort the process.
pub(crate) fn has_given_up() -> bool {
    loom::thread_local!(static ANY: () = ());
    probe(|| ANY.try_with(|()| ())).is_none()
}
