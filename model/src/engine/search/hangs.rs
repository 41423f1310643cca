//! Executions that may rightly hang, such as one in which a thread takes from a queue that stays empty.
//!
//! A model that can tell sets a [`HangJudge`]. If that accepts a hang, each thread that is left is
//! unwound, with no steps, and the search goes on. shuttle's own types can't be left in that way. So in an execution
//! that has used them the stacks are freed, but nothing on them is dropped.

use std::cell::OnceCell;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use super::with;
use crate::execution::{Execution, Here, set_current};
use crate::panics::probe;
use crate::report;

pub(crate) trait HangJudge {
    /// What is wrong with an execution in which no thread can go on, if anything. `hang` says who awaits what.
    fn judge_hang(&self, execution: &Execution, hang: &str) -> Option<String>;

    /// Drops what it has kept for the threads that have been unwound.
    fn clear(&self);

    /// Prints what goes before the trace of a failure. Returns the line that says how to run `schedule` again.
    fn begin_report(&self, execution: &Execution, schedule: &str) -> String;
}

fn judge_cell(execution: &Execution) -> &OnceCell<Rc<dyn HangJudge>> {
    static KEY: u8 = 0;
    execution.statics.get_or_insert(&KEY, OnceCell::new)
}

pub(crate) fn set_hang_judge(here: &Here, judge: Rc<dyn HangJudge>) {
    judge_cell(&here.execution).get_or_init(|| judge);
}

pub(super) fn judge_of(execution: &Execution) -> Option<Rc<dyn HangJudge>> {
    judge_cell(execution).get().cloned()
}

/// For a thread that has spun for too long while no other could run. It returns only if there is no judge.
pub(crate) fn leave_livelock_to_judge(here: &Here, livelock: &str) {
    if judge_of(&here.execution).is_some() && !std::thread::panicking() {
        with(|machine| machine.picking.hang = Some(livelock.to_owned()));
        super::step::switch(here);
    }
}

/// Whether this execution has ended in a hang that was accepted.
pub(super) fn has_hung() -> bool {
    with(|machine| machine.picking.hang.is_some())
}

/// For the controller, when threads are left that cannot go on. Returns the failure, if that is one.
pub(super) fn judge(hang: String) -> Option<String> {
    let execution = with(|machine| Rc::clone(&machine.execution));
    let has_failed = execution.has_failed.get() || execution.panic.borrow().is_some();
    let Some(judge) = judge_of(&execution).filter(|_| !has_failed) else { return Some(hang) };
    if let Some(failure) = judge.judge_hang(&execution, &hang) {
        return Some(failure);
    }

    with(|machine| {
        let search = machine.search.as_mut().expect("the search is running");
        for task in &mut machine.tasks {
            if let Some(lock) = task.wants.take() {
                search.note_endless_wait(lock);
            }
        }
        machine.picking.hang = Some(hang);
    });
    report::without_steps(|| unwind_blocked(&execution, &*judge));
    std::thread::panicking().then(|| {
        "jmm: this execution rightly hangs, but a destructor has blocked while its threads were \
         unwound, so the search cannot go on"
            .to_owned()
    })
}

fn unwind_blocked(execution: &Execution, judge: &dyn HangJudge) {
    // The youngest goes first, since it may borrow from an older one.
    for thread in (0..with(|machine| machine.tasks.len())).rev() {
        let (is_foreign, task) = with(|machine| {
            let task = &machine.tasks[thread];
            (machine.is_foreign, (!task.is_over).then_some(task.id))
        });
        if is_foreign {
            return;
        }
        if task.is_some() {
            with(|machine| machine.picking.next = task);
            shuttle_engine::runtime::thread::switch();
        }
    }
    if with(|machine| machine.is_foreign) {
        return;
    }
    // Calls have been left half done, so a destructor may well object.
    probe(|| judge.clear());
    let next = || execution.at_end.borrow_mut().pop();
    while let Some(drop_static) = next() {
        probe(ManuallyDrop::into_inner(drop_static));
    }
}

#[cold]
pub(super) fn unwind() -> ! {
    // Resuming has made it the current thread, which could take steps.
    set_current(None);
    panic::resume_unwind(Box::new("jmm: this thread could never have gone on"))
}

/// Runs all that `thread` does. A panic fails the model, unless it is the unwinding after an accepted hang.
pub(super) fn run_thread(thread: usize, life: impl FnOnce()) {
    let Err(payload) = panic::catch_unwind(AssertUnwindSafe(life)) else { return };
    if !has_hung() {
        return super::driver::stop(payload);
    }
    let thread = with(|machine| Rc::clone(&machine.tasks[thread].thread));
    // A destructor that panics must not keep the others from running.
    while probe(|| thread.run_destructors()).is_none() {}
    thread.blocked.take();
}
