//! Which of shuttle's tasks runs next, under the search.
//!
//! In a model that uses none of shuttle's own operations, a thread asks the search at each of its scheduling points, and
//! goes to shuttle only to switch. Otherwise shuttle must say which tasks can run, and so asks us.

use shuttle_engine::runtime::task::{Task, TaskId};
use smallvec::SmallVec;

use super::driver::CONTROLLER;
use super::plans::AtYield;
use super::{Machine, set_current};
use crate::basics::Object;
use crate::heap::{self, Stamp};
use crate::panic_count::panics_unwinding;
use crate::search::Fault;

/// Why no thread will run again.
pub(super) enum Standstill {
    /// All have ended, or the execution hangs. The controller finds out which.
    NoThreadCanRun,
    Failure(String),
}

#[derive(Default)]
pub(super) struct Picking {
    /// The task for shuttle's next scheduling point, if that is settled already.
    pub(super) next: Option<TaskId>,
    /// The thread that ran last.
    pub(super) last: Option<usize>,
    /// Whether that has stopped at shuttle's yield.
    is_at_yield: bool,
    pub(super) standstill: Option<Standstill>,
    /// Why the execution is known to hang. No thread is picked after that.
    pub(super) hang: Option<String>,
    /// For each panic that was unwinding at the last switch, its thread.
    pub(super) panics: Vec<usize>,
}

impl Machine {
    /// For `thread`, at a scheduling point of jmm's. Returns false if it is to go on with no switch.
    #[inline]
    pub(super) fn must_switch(&mut self, thread: usize) -> bool {
        if self.is_foreign {
            return true;
        }
        self.picking.last = Some(thread);
        self.picking.is_at_yield = false;
        let next = self.pick(|_| true);
        if next == self.tasks[thread].id {
            return false;
        }
        self.picking.next = Some(next);
        set_current(None);
        true
    }

    pub(super) fn note_foreign(&mut self) {
        self.is_foreign = true;
        set_current(None);
    }

    /// For shuttle's scheduler. `tasks` may have some that are blocked in its `park`, to wake for no reason.
    pub(super) fn next_task(
        &mut self,
        tasks: &[&Task],
        current: Option<TaskId>,
        is_yield: bool,
    ) -> TaskId {
        if let Some(next) = self.picking.next.take() {
            return next;
        }
        let can_run = |id: TaskId| tasks.iter().any(|task| task.id() == id && task.runnable());
        if let Some(thread) = current.and_then(|current| self.thread_of(current)) {
            self.note_foreign();
            self.picking.last = Some(thread);
            self.picking.is_at_yield = is_yield;
            let task = &self.tasks[thread];
            let is_watched = !task.is_in_jmm
                && (self.has_foreign_waits || self.execution.at_foreign_stop.get().is_some());
            if task.foreign.is_unclassed || is_watched || !can_run(task.id) {
                return TaskId::from(CONTROLLER);
            }
        }
        self.pick(can_run)
    }

    /// The next thread's task, or the controller's if there is none.
    fn pick(&mut self, can_run: impl Fn(TaskId) -> bool) -> TaskId {
        match self.pick_thread(can_run) {
            Ok(thread) => {
                self.stamp(thread);
                self.tasks[thread].id
            }
            Err(standstill) => {
                self.picking.standstill = Some(standstill);
                TaskId::from(CONTROLLER)
            }
        }
    }

    /// Has the heap take the next blocks for those of `thread`.
    #[inline]
    pub(super) fn stamp(&mut self, thread: usize) {
        let time = self.memory.clock(thread).get(thread) + 1;
        heap::set_stamp(Stamp { thread, time, line: self.tasks[thread].thread.line.get() });
    }

    fn pick_thread(&mut self, can_run: impl Fn(TaskId) -> bool) -> Result<usize, Standstill> {
        if self.execution.took_invalid_shortcut() {
            return Err(Standstill::Failure("jmm: the search starts again".to_owned()));
        }
        if self.picking.hang.is_some() {
            return Err(Standstill::NoThreadCanRun);
        }
        if let Some(thread) = self.picking.last
            && !self.tasks[thread].is_in_jmm
            && can_run(self.tasks[thread].id)
            && self.runs_on(thread, self.picking.is_at_yield)
        {
            return Ok(thread);
        }
        loop {
            let (thread, is_turn) = self.pick_anew(&can_run)?;
            if self.tasks[thread].is_in_jmm {
                return Ok(thread);
            }
            let was_at_yield = self.tasks[thread].at_yield != AtYield::Not;
            let goes_on = match self.leave_yield(thread, is_turn) {
                Ok(goes_on) => goes_on,
                Err(livelock) => {
                    self.picking.hang = Some(livelock);
                    return Err(Standstill::NoThreadCanRun);
                }
            };
            if goes_on {
                let has_stepped =
                    self.search.as_ref().is_some_and(|it| it.last_step(thread).is_some());
                let foreign = &mut self.tasks[thread].foreign;
                foreign.is_unclassed = has_stepped && (foreign.is_async || !was_at_yield);
                return Ok(thread);
            }
        }
    }

    /// Ends the step that is running. Also returns whether the next thread has a turn, as none can run.
    #[inline]
    fn pick_anew(&mut self, can_run: impl Fn(TaskId) -> bool) -> Result<(usize, bool), Standstill> {
        let mut enabled = SmallVec::<[usize; 8]>::new();
        for (thread, task) in self.tasks.iter().enumerate() {
            let is_blocked = (task.is_parked && !task.thread.is_woken.get())
                || task.wants.is_some_and(|lock| self.is_locked(lock));
            if !task.is_over && !is_blocked && can_run(task.id) {
                enabled.push(thread);
            }
        }
        let is_idle = enabled.is_empty();
        if is_idle {
            enabled.push(self.execution.next_turn().ok_or(Standstill::NoThreadCanRun)?);
        }

        let search = self.search.as_mut().expect("the search is running");
        let mut has_paused = false;
        if let Some(last) = self.picking.last {
            let mut loops = self.execution.loops.borrow_mut();
            search.note_round(loops.is_repeating(last), loops.take_new_change(last));
            has_paused = loops.take_pause(last);
        }
        let thread = search.pick(&enabled, has_paused, self.execution.next_object());
        if is_idle {
            search.touch_everything();
            search.follow_everything(thread);
        }
        if let Some(fault) = search.fault {
            return Err(Standstill::Failure(describe(fault)));
        }
        self.hand_over_panics(thread);
        Ok((thread, is_idle))
    }

    /// Says how many panics are not those of `next`, which is about to run.
    #[inline]
    fn hand_over_panics(&mut self, next: usize) {
        if !std::thread::panicking() && self.picking.panics.is_empty() {
            return self.execution.panics_of_others.set(Some(0));
        }
        let panics = &mut self.picking.panics;
        if let Some(last) = self.picking.last
            && last != next
        {
            // Only the last thread can have changed the count.
            panics.retain(|&owner| owner != last);
            panics.resize(panics_unwinding(), last);
        }
        let of_others = panics.iter().filter(|&&owner| owner != next).count();
        self.execution.panics_of_others.set(Some(of_others));
    }

    pub(super) fn is_locked(&self, lock: Object) -> bool {
        self.locked.get(lock.index()) == Some(&true)
    }
}

pub(super) fn describe(fault: Fault) -> String {
    match fault {
        Fault::NotDeterministic => {
            let mut message = "jmm: the model did something else on the same schedule. It must depend on no real \
                clock, random number, hash order or earlier execution"
                .to_owned();
            if !heap::is_installed() {
                message += ". If it compares addresses, make `jmm::model::Allocator` or `loom::alloc::Allocator` \
                    the test's `#[global_allocator]`";
            }
            message
        }
        Fault::TooLong(limit) => format!(
            "jmm: one execution took over {limit} steps. A loop that waits for another thread must \
             call `jmm::thread::yield_now` or `jmm::hint::spin_loop`, or with jmm-loom the same of `loom`"
        ),
    }
}
