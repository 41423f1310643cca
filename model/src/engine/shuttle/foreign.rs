//! Code that uses shuttle's own threads, locks, channels, atomics and tasks.
//!
//! No hook announces those *foreign* operations. Each starts with a scheduling point, and most also
//! advance shuttle's vector clock for their thread: they *tick*. That tells what they order:
//!
//! | The step | Is taken for | And orders |
//! |---|---|---|
//! | makes a task | a spawn | its thread before the new one |
//! | is the first to learn a finished task's last tick | a join | that task before its thread |
//! | ticks | a lock, a channel or an atomic | what shuttle's clocks say, and volatile accesses on each side |
//! | does not, as a park or a waker; or is in an async task | anything | all earlier steps before all later ones |
//!
//! To the search, a step of the last two kinds conflicts with every other.

use std::task::Poll;

use shuttle_engine::runtime::execution::ExecutionState;
use smallvec::SmallVec;

use super::Machine;
use crate::basics::{Clock, Object};
use crate::spin::Effect;

/// What is known of one thread's foreign operations.
#[derive(Default)]
pub(super) struct Foreign {
    /// Under the search: its step began at a scheduling point of shuttle's, and is not yet classed.
    pub(super) is_unclassed: bool,
    /// When sampling: shuttle's count of scheduling points when the thread last ran jmm's code.
    switches: Option<usize>,
    pub(super) is_async: bool,
    /// shuttle's clock for it, as last seen.
    seen: SmallVec<[u32; 8]>,
    /// What it had done and learnt by each of some of its own ticks.
    snapshots: Vec<(u32, Clock)>,
    /// Once it has finished, and until it is joined.
    last_tick: Option<u32>,
    has_ended: bool,
    /// How much of [`Machine::settled`] it has learnt.
    settled: u32,
    /// How many foreign operations it has begun since its last yield.
    pub(super) in_round: u64,
}

impl Foreign {
    pub(super) fn note_own_switch(&mut self) {
        self.switches = Some(ExecutionState::context_switches());
    }
}

/// Whether the calling task is inside a poll by shuttle, which then has a new waker for `block_on`.
pub(super) fn is_being_polled() -> bool {
    let own = ExecutionState::with(|state| state.current().waker());
    shuttle::future::block_on(std::future::poll_fn(|it| {
        Poll::Ready(it.waker().data() != own.data())
    }))
}

impl Machine {
    /// Takes in what `thread` has done through shuttle since jmm last saw it.
    pub(super) fn catch_up(&mut self, thread: usize) {
        let (task, is_search) = (self.task_id(thread), self.search.is_some());
        let foreign: &mut Foreign = &mut self.task(thread).foreign;
        let has_switched: bool = if is_search {
            std::mem::take(&mut foreign.is_unclassed)
        } else {
            let now: usize = ExecutionState::context_switches();
            foreign.switches.replace(now).is_some_and(|then| then != now)
        };
        let changed: Option<SmallVec<[u32; 8]>> = ExecutionState::with(|state| {
            let clock: &[u32] = state.get_clock(task);
            (*foreign.seen != *clock).then(|| SmallVec::from_slice(clock))
        });
        let is_async: bool = foreign.is_async;

        let has_ticked: bool = changed.is_some_and(|clock| self.import(thread, clock));
        let is_unknown: bool = has_switched && !(is_search && self.is_spawn_or_join(thread));
        if is_unknown || is_async {
            self.memory.order_after_all(thread);
            if is_async || !has_ticked {
                self.settle_everything();
            }
            self.search.iter_mut().for_each(|search| search.touch_everything());
        }
        if is_unknown && is_search {
            self.search.iter_mut().for_each(|search| search.do_unknown());
            let patience: u32 = self.execution.rules.get().timeouts_in_a_row;
            let spins = &self.execution.spins;
            let freed =
                spins.borrow_mut().change(thread, Object::FOREIGN, Effect::Release, patience);
            freed.into_iter().for_each(|held| _ = self.wake(held, true));
        }
        if std::mem::replace(&mut self.tasks[thread].foreign.settled, self.settled.1)
            != self.settled.1
        {
            self.memory.acquire(thread, &self.settled.0);
        }
    }

    /// Follows shuttle's clock for `thread`, and returns whether its own entry has changed.
    fn import(&mut self, thread: usize, clock: SmallVec<[u32; 8]>) -> bool {
        let seen = std::mem::replace(&mut self.task(thread).foreign.seen, clock.clone());
        let own: usize = self.task_id(thread).into();
        let is_new = |task: usize| clock[task] > seen.get(task).copied().unwrap_or(0);
        if is_new(own) {
            self.snapshot(thread, clock[own]);
        }
        for task in (self.first_task..clock.len()).filter(|&task| task != own && is_new(task)) {
            let released: Clock = self.snapshot(task - self.first_task, clock[task]);
            self.memory.acquire(thread, &released);
        }
        is_new(own)
    }

    /// What `thread` knew at its tick number `tick`. It has run none of jmm's code since then,
    /// unless there is a snapshot.
    fn snapshot(&mut self, thread: usize, tick: u32) -> Clock {
        let index: usize = self.task(thread).foreign.snapshots.partition_point(|it| it.0 < tick);
        if index == self.tasks[thread].foreign.snapshots.len() {
            let released: Clock = self.memory.release(thread);
            self.tasks[thread].foreign.snapshots.push((tick, released));
        }
        self.tasks[thread].foreign.snapshots[index].1.clone()
    }

    fn settle_everything(&mut self) {
        for thread in 0..self.tasks.len() {
            self.settled.0.join(&self.memory.release(thread));
        }
        self.settled.1 += 1;
    }

    /// Under the search, for a step that began with a foreign operation.
    fn is_spawn_or_join(&mut self, thread: usize) -> bool {
        let child: usize = self.tasks.len();
        let is_spawn = ExecutionState::with(|state| state.try_get(self.task_id(child)).is_some());
        let seen = &self.tasks[thread].foreign.seen;
        let is_joined = |&other: &usize| {
            let last_tick: Option<u32> = self.tasks[other].foreign.last_tick;
            last_tick.is_some() && seen.get(other + self.first_task).copied() >= last_tick
        };
        let joined: Option<usize> = (0..self.tasks.len()).find(is_joined);
        let Some(search) = &mut self.search else { return false };
        if is_spawn {
            search.add_cause(child, search.step());
            self.task(child);
        } else if let Some(joined) = joined {
            search.last_step(joined).inspect(|&end| search.add_cause(thread, end));
            self.tasks[joined].foreign.last_tick = None;
        }
        is_spawn || joined.is_some()
    }

    /// Gives a thread that has run its last code a tick that only a join can pass on.
    pub(super) fn end_thread(&mut self, thread: usize) {
        self.catch_up(thread);
        let task = self.task_id(thread);
        let last_tick: u32 = ExecutionState::with(|state| {
            state.get_clock_mut(task).increment(task);
            state.get_clock(task).get(task.into())
        });
        let foreign: &mut Foreign = &mut self.task(thread).foreign;
        (foreign.last_tick, foreign.has_ended) = (Some(last_tick), true);
    }

    /// For a thread that is not running.
    pub(super) fn is_in_foreign_code(&self, thread: usize) -> bool {
        !self.tasks[thread].is_in_jmm && !self.tasks[thread].foreign.has_ended
    }
}
