//! Code that uses shuttle's own threads, locks, channels, atomics and tasks.
//!
//! No hook announces those *foreign* operations. Each starts with a scheduling point, and most also
//! advance shuttle's vector clock for their thread: they *tick*. To the search, a step that starts with one
//! conflicts with every other, unless it is a spawn or a join. So does each step of an async task.
//!
//! Foreign operations are `SeqCst`. For happens-before, shuttle's clocks have the edges of its spawns, joins,
//! locks, channels and atomics. The search adds those that they lack, by watching the tasks:
//!
//! | It sees | And orders |
//! |---|---|
//! | a task leave its `park`, or get the token for its next | the thread that did that before the return of the park |
//! | a task that was pending become runnable | the thread that did that before the task's next poll |
//! | the handle of an async task dropped after the task's end, as an `await` does | the task before that thread |
//!
//! Under shuttle's own schedulers jmm does not see each step. There an operation that does not tick, and
//! each step of an async task, orders all earlier steps before all later ones.

use std::task::Poll;

use shuttle_engine::runtime::execution::ExecutionState;
use shuttle_engine::runtime::task::{Task, TaskId};
use smallvec::SmallVec;

use super::Machine;
use crate::basics::{Object, VectorClock};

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
    snapshots: Vec<(u32, VectorClock)>,
    /// Once it has finished, and until it is joined.
    last_tick: Option<u32>,
    has_ended: bool,
    /// The version of [`Settled`] that it has learnt.
    settled: u32,
    /// It is blocked in shuttle's `park`, or is pending.
    is_parked_or_pending: bool,
    /// While it has the token of shuttle's `unpark`: what the thread that gave it had done.
    token: Option<VectorClock>,
    /// It is an async task that has ended, and its handle has not been dropped.
    is_awaitable: bool,
}

/// What a step's first foreign operation has turned out to be.
#[derive(PartialEq, Eq)]
enum Operation {
    /// Its causes order it well enough, and it conflicts with nothing.
    SpawnOrJoin,
    Unknown,
}

/// When sampling: what happens-before every later step.
#[derive(Default)]
pub(super) struct Settled {
    clock: VectorClock,
    /// How often that has grown.
    version: u32,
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

/// Whether the task is blocked in shuttle's `park`, or is a pending future.
fn is_parked_or_pending(task: &Task) -> bool {
    task.sleeping() || task.can_spuriously_wakeup()
}

/// Whether the task's next `park` would return at once. shuttle has no call for that, so this parks it,
/// and puts everything back.
fn has_token(task: &mut Task) -> bool {
    if task.finished() || task.can_spuriously_wakeup() {
        return false;
    }
    let (was_blocked, was_sleeping) = (task.blocked(), task.sleeping());
    task.unblock();
    let has_token = !task.park();
    // That has either used the token up or blocked the task.
    if has_token {
        task.unpark()
    } else {
        task.unblock()
    }
    if was_blocked {
        task.block(false);
    } else if was_sleeping {
        task.sleep();
    }
    has_token
}

impl Machine {
    /// Takes in what `thread` has done through shuttle since jmm last saw it.
    #[inline]
    pub(super) fn catch_up(&mut self, thread: usize) {
        if self.is_foreign {
            self.catch_up_with_shuttle(thread);
        }
    }

    /// For the controller, after a step that shuttle has ended.
    pub(super) fn class_step(&mut self, thread: usize) {
        let (has_finished, is_parked) = ExecutionState::with(|state| {
            let task = state.get(self.tasks[thread].id);
            (task.finished(), is_parked_or_pending(task))
        });
        self.has_foreign_waits |= is_parked;
        if has_finished {
            self.end_foreign_thread(thread);
        } else {
            self.catch_up(thread);
        }
    }

    fn catch_up_with_shuttle(&mut self, thread: usize) {
        let (task, is_search) = (self.tasks[thread].id, self.search.is_some());
        let foreign = &mut self.tasks[thread].foreign;
        let has_switched = if is_search {
            std::mem::take(&mut foreign.is_unclassed)
        } else {
            let now = ExecutionState::context_switches();
            foreign.switches.replace(now).is_some_and(|then| then != now)
        };
        let changed: Option<SmallVec<[u32; 8]>> = ExecutionState::with(|state| {
            let clock: &[u32] = state.get_clock(task);
            (*foreign.seen != *clock).then(|| SmallVec::from_slice(clock))
        });
        let is_async = foreign.is_async;

        let has_ticked = changed.is_some_and(|clock| self.import(thread, clock));
        if !is_search {
            return self.catch_up_blindly(thread, has_switched, has_ticked);
        }
        let is_unknown = has_switched && self.follow_spawn_or_join(thread) == Operation::Unknown;
        if is_unknown {
            self.memory.order_foreign(thread);
            self.execution.loops.borrow_mut().note_change(thread, Object::FOREIGN);
            self.heed_loops();
        }
        self.has_foreign_waits |= is_unknown;
        if self.has_foreign_waits {
            self.watch_tasks(thread, is_unknown);
        }
        let search = self.search.as_mut().expect("the search is running");
        if is_unknown || is_async {
            search.touch_everything();
        }
        if is_unknown {
            // It may keep another thread from running, and a race with a step that never runs is not seen.
            search.try_all_instead();
        }
    }

    /// When sampling.
    fn catch_up_blindly(&mut self, thread: usize, has_switched: bool, has_ticked: bool) {
        let is_async = self.tasks[thread].foreign.is_async;
        if has_switched || is_async {
            self.memory.order_after_all(thread);
        }
        if is_async || (has_switched && !has_ticked) {
            self.settle_everything();
        }
        let learnt =
            std::mem::replace(&mut self.tasks[thread].foreign.settled, self.settled.version);
        if learnt != self.settled.version {
            self.memory.acquire(thread, &self.settled.clock);
        }
    }

    /// Adds the edges of the table above, for what `thread` has just done.
    fn watch_tasks(&mut self, thread: usize, may_have_unparked: bool) {
        for other in 0..self.tasks.len() {
            let (id, foreign) = (self.tasks[other].id, &mut self.tasks[other].foreign);
            ExecutionState::with(|state| {
                let task = state.get_mut(id);
                if foreign.is_awaitable && task.is_detached() {
                    foreign.is_awaitable = false;
                    let ended = self.memory.release(other);
                    self.memory.acquire(thread, &ended);
                }
                let was_parked = std::mem::replace(
                    &mut foreign.is_parked_or_pending,
                    is_parked_or_pending(task),
                );
                if was_parked && !foreign.is_parked_or_pending && other != thread {
                    let released = self.memory.release(thread);
                    self.memory.acquire(other, &released);
                }
                match &foreign.token {
                    None if may_have_unparked && has_token(task) => {
                        foreign.token = Some(self.memory.release(thread));
                    }
                    Some(released) if other == thread && !has_token(task) => {
                        self.memory.acquire(thread, released);
                        foreign.token = None;
                    }
                    _ => {}
                }
            });
        }
    }

    /// Follows shuttle's clock for `thread`, and returns whether its own entry has changed.
    fn import(&mut self, thread: usize, clock: SmallVec<[u32; 8]>) -> bool {
        let seen = std::mem::replace(&mut self.tasks[thread].foreign.seen, clock.clone());
        let own = usize::from(self.tasks[thread].id);
        let is_new = |task: usize| clock[task] > seen.get(task).copied().unwrap_or(0);
        if is_new(own) {
            self.snapshot(thread, clock[own]);
        }
        for task in (0..clock.len()).filter(|&task| task != own && is_new(task)) {
            let Some(other) = self.thread_of(TaskId::from(task)) else { continue };
            let released = self.snapshot(other, clock[task]);
            self.memory.acquire(thread, &released);
        }
        is_new(own)
    }

    /// What `thread` knew at its tick number `tick`. It has run none of jmm's code since then,
    /// unless there is a snapshot.
    fn snapshot(&mut self, thread: usize, tick: u32) -> VectorClock {
        let index = self.tasks[thread].foreign.snapshots.partition_point(|&(at, _)| at < tick);
        if index == self.tasks[thread].foreign.snapshots.len() {
            let released = self.memory.release(thread);
            self.tasks[thread].foreign.snapshots.push((tick, released));
        }
        self.tasks[thread].foreign.snapshots[index].1.clone()
    }

    fn settle_everything(&mut self) {
        for thread in 0..self.tasks.len() {
            self.settled.clock.join(&self.memory.release(thread));
        }
        self.settled.version += 1;
    }

    /// Under the search, for a step that began with a foreign operation. If that was a spawn, this adds the
    /// child, and makes the step its cause. If it was a join, the other thread's end becomes a cause.
    fn follow_spawn_or_join(&mut self, thread: usize) -> Operation {
        let next_task = TaskId::from(self.threads.len());
        if ExecutionState::with(|state| state.try_get(next_task).is_some()) {
            let child = self.add_task(next_task);
            let search = self.search.as_mut().expect("the search is running");
            search.add_cause(child, search.step());
            return Operation::SpawnOrJoin;
        }

        let Some(joined) = self.newly_joined_by(thread) else { return Operation::Unknown };
        let search = self.search.as_mut().expect("the search is running");
        if let Some(end) = search.last_step(joined) {
            search.add_cause(thread, end);
        }
        self.tasks[joined].foreign.last_tick = None;
        // With a bound it matters whether a join has blocked, and so it counts as any other operation.
        if self.execution.facts.is_bounded { Operation::Unknown } else { Operation::SpawnOrJoin }
    }

    /// A finished thread whose last tick `thread` has seen, which only a join passes on.
    fn newly_joined_by(&self, thread: usize) -> Option<usize> {
        let seen = &self.tasks[thread].foreign.seen;
        self.tasks.iter().position(|other| {
            let Some(last_tick) = other.foreign.last_tick else { return false };
            seen.get(usize::from(other.id)).is_some_and(|&tick| tick >= last_tick)
        })
    }

    /// For a thread that has run its last code.
    pub(super) fn end_thread(&mut self, thread: usize) {
        self.catch_up(thread);
        self.execution.loops.borrow_mut().end_thread(thread);
        self.heed_loops();
        self.tasks[thread].foreign.has_ended = true;
    }

    /// The same for one that shuttle has started. It gets a tick that only a join can pass on.
    pub(super) fn end_foreign_thread(&mut self, thread: usize) {
        self.end_thread(thread);
        let task = self.tasks[thread].id;
        let (last_tick, is_detached) = ExecutionState::with(|state| {
            state.get_clock_mut(task).increment(task);
            (state.get_clock(task).get(task.into()), state.get(task).is_detached())
        });
        let foreign = &mut self.tasks[thread].foreign;
        foreign.last_tick = Some(last_tick);
        foreign.is_awaitable = foreign.is_async && !is_detached;
        self.has_foreign_waits |= foreign.is_awaitable;
    }

    /// For a thread that is not running.
    pub(super) fn is_in_foreign_code(&self, thread: usize) -> bool {
        !self.tasks[thread].is_in_jmm && !self.tasks[thread].foreign.has_ended
    }
}
