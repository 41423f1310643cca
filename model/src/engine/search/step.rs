//! Scheduling points, blocking and choices.

use shuttle_engine::runtime::execution::ExecutionState;
use shuttle_engine::runtime::task::TaskId;

use super::{LockEdges, Machine, has_given_up, with};
use crate::basics::Object;
use crate::execution::Here;
use crate::panics::probe;
use crate::search::Touch;

/// After this many yields in a row in which no other thread ran, a scheduler is taken to be unfair.
const QUIET_YIELDS: usize = 64;

/// Ends the thread's step, and returns when it is picked for another.
pub(super) fn switch(here: &Here) {
    let thread = here.index();
    leave(thread);
    let must_unwind = with(|machine| {
        machine.resume(thread);
        machine.picking.hang.is_some()
    });
    if must_unwind {
        super::hangs::unwind();
    }
}

#[inline]
pub(super) fn leave(thread: usize) {
    let must_switch = with(|machine| {
        machine.catch_up(thread);
        machine.tasks[thread].is_in_jmm = true;
        machine.must_switch(thread)
    });
    if must_switch {
        shuttle_engine::runtime::thread::switch();
    }
}

/// A scheduling point. The search runs the next step only when `wants` is free.
#[inline]
pub(super) fn step(here: &Here, wants: Option<&LockEdges>) {
    let switches = with(|machine| {
        let is_held = wants.is_some_and(|lock| machine.is_locked(lock.object()));
        let runs_on = !machine.is_exploring && !is_held;
        if runs_on && let Some(search) = &mut machine.search {
            search.note_may_vary();
        }
        let switches = !machine.is_same_step && !runs_on;
        machine.set_wants(here.index(), wants.filter(|_| switches));
        switches
    });
    if switches {
        switch(here);
    }
}

/// Says whether the search is to try other threads, and stale values, from here on.
pub(crate) fn set_exploring(is_exploring: bool) {
    with(|machine| {
        machine.has_skipped |= !is_exploring;
        machine.is_exploring = is_exploring;
    });
}

/// Runs `body` with no scheduling point.
pub(crate) fn same_step<R>(body: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            with(|machine| machine.is_same_step = self.0);
        }
    }
    let _restore = Restore(with(|machine| std::mem::replace(&mut machine.is_same_step, true)));
    body()
}

/// The search's number for the step in progress.
pub(crate) fn step_index() -> usize {
    with(|machine| machine.search.as_ref().map_or(0, |search| search.step()))
}

impl Machine {
    #[inline]
    pub(super) fn touch(&mut self, object: Object, touch: Touch) {
        let Some(search) = &mut self.search else { return };
        if object == Object::EVERYTHING {
            // A step that writes it conflicts with every other, so a read need not be recorded.
            if touch != Touch::Read {
                search.touch_everything();
            }
        } else if matches!(touch, Touch::Acquire | Touch::Release)
            && self.execution.facts.is_bounded
        {
            // With a bound, it matters whether a thread has had to queue.
            search.touch(object, Touch::Write);
        } else {
            search.touch(object, touch);
        }
    }

    /// With a bound a thread tries the lock, and blocks in a step of its own.
    fn set_wants(&mut self, thread: usize, lock: Option<&LockEdges>) {
        self.tasks[thread].wants =
            lock.map(LockEdges::object).filter(|_| !self.execution.facts.is_bounded);
    }

    #[inline]
    pub(super) fn resume(&mut self, thread: usize) {
        let task = &mut self.tasks[thread];
        task.is_in_jmm = false;
        let was_blocked_on_lock = task.wants.take().is_some();
        let Some(search) = &mut self.search else { return task.foreign.note_own_switch() };
        if was_blocked_on_lock {
            search.note_blocked_on_lock();
        }
        if !self.is_foreign {
            self.execution.running.set(thread);
            super::set_current(Some(Here::of(&self.execution, &task.thread)));
        }
    }

    pub(super) fn wake(&mut self, thread: usize, why: Wake<'_>) {
        let is_first = !self.tasks[thread].thread.is_woken.replace(true);
        let ends_wait = is_first && self.tasks[thread].is_parked;
        if ends_wait && let Wake::CauseThenLock(lock) = why {
            self.set_wants(thread, Some(lock));
        }
        let Some(search) = &mut self.search else {
            if ends_wait {
                ExecutionState::with(|state| state.get_mut(self.tasks[thread].id).unblock());
            }
            return;
        };
        if ends_wait && !matches!(why, Wake::LockIsFree) {
            search.add_cause(thread, search.step());
            if matches!(why, Wake::OneOfSeveral) {
                search.try_all_instead();
            }
        }
    }

    pub(super) fn set_parked(&mut self, thread: usize, is_parked: bool) {
        self.tasks[thread].is_parked = is_parked;
    }
}

/// What the step in progress touches depends on what it finds, as when it is a whole call.
pub(crate) fn note_may_vary(_here: &Here) {
    with(|machine| {
        if let Some(search) = &mut machine.search {
            search.note_may_vary();
        }
    });
}

/// Stands for some hidden state. The search tries both orders of a step that writes it and any other
/// that reads or writes it, but only one order of two that read it. No memory is ordered.
pub(crate) struct ConflictPoint(Object);

impl ConflictPoint {
    pub(crate) fn new(object: Object) -> Self {
        Self(object)
    }

    /// Starts a step, which reads the point, once `wants` is free.
    pub(crate) fn step(&self, here: &Here, wants: Option<&LockEdges>) {
        step(here, wants);
        self.read(here);
    }

    #[inline]
    pub(crate) fn read(&self, _here: &Here) {
        with(|machine| machine.touch(self.0, Touch::Read));
    }

    pub(crate) fn write(&self, _here: &Here) {
        with(|machine| machine.touch(self.0, Touch::Write));
    }

    /// A read that conflicts with others of its kind if `is_ordered`.
    pub(crate) fn read_in_order(&self, here: &Here, is_ordered: bool) {
        if is_ordered { self.write(here) } else { self.read(here) }
    }

    pub(crate) fn read_for_search(&self, here: &Here) {
        self.read(here);
    }

    /// A write that only the search needs, as it leaves out more orders than loom does.
    pub(crate) fn write_for_search(&self, here: &Here) {
        self.write(here);
    }
}

/// A scheduling point that only the search needs.
pub(crate) fn step_for_search(here: &Here) {
    step(here, None);
}

/// Blocks until the thread is woken, and under the search until `wants` is free too.
pub(crate) fn park(here: &Here, wants: Option<&LockEdges>) {
    let is_search = with(|machine| {
        machine.set_parked(here.index(), true);
        machine.set_wants(here.index(), wants);
        machine.search.is_some()
    });
    while !here.thread.is_woken.get() {
        if !is_search {
            ExecutionState::with(|state| state.current_mut().block(false));
        }
        switch(here);
    }
    with(|machine| machine.set_parked(here.index(), false));
}

/// Blocks until the thread is woken, or until no other can run and it has the next
/// [turn](crate::execution::Execution::next_turn). Returns true for the latter.
pub(crate) fn park_until_idle(here: &Here) -> bool {
    let is_turn = await_idleness(here);
    if is_turn {
        // Time has passed, after which a volatile read sees each volatile write so far.
        with(|machine| machine.memory.order_after_all(here.index()));
    }
    is_turn
}

fn await_idleness(here: &Here) -> bool {
    if with(|machine| machine.search.is_some()) {
        with(|machine| machine.set_parked(here.index(), true));
        switch(here);
        with(|machine| machine.set_parked(here.index(), false));
        return !here.thread.is_woken.get();
    }
    // shuttle takes it for a deadlock if no task is runnable, so this one stays so.
    let is_busy = |task: usize| {
        let thread = here.execution.thread(task);
        thread.turn.get().is_none() || thread.is_woken.get()
    };
    let mut quiet = 0;
    while !here.thread.is_woken.get() {
        let is_idle = ExecutionState::with(|state| {
            let mut tasks = (0..).map_while(|id: usize| state.try_get(TaskId::from(id)));
            !tasks.any(|task| task.runnable() && is_busy(task.id().into()))
        });
        if (is_idle || quiet >= QUIET_YIELDS) && here.execution.next_turn() == Some(here.index()) {
            return true;
        }
        let before = ExecutionState::context_switches();
        yield_to_scheduler(here);
        quiet = if ExecutionState::context_switches() == before + 1 { quiet + 1 } else { 0 };
    }
    false
}

/// For a wait that may end for no reason: lets other threads run first.
pub(crate) fn park_spuriously(here: &Here) {
    step(here, None);
}

/// Why a thread is woken.
#[derive(Clone, Copy)]
pub(crate) enum Wake<'a> {
    /// What it waits for has happened.
    Cause,
    /// The same, but a step that does not race with this one could have woken it too.
    OneOfSeveral,
    /// The same, and now it needs this lock.
    CauseThenLock(&'a LockEdges),
    /// The lock that it is queued for is free. Taking that orders it well enough.
    LockIsFree,
}

pub(crate) fn wake(_here: &Here, thread: usize, why: Wake<'_>) {
    with(|machine| machine.wake(thread, why));
}

/// Fails the model with `cause`, unless it has failed already. The calling thread is not unwound,
/// and never runs again.
pub(crate) fn halt(cause: String) -> ! {
    let has_task = ExecutionState::try_with(|state| state.try_current().is_some());
    assert!(has_task == Ok(true), "jmm: a destructor has blocked after the model had ended");
    // Under the search the controller reports the failure.
    if !has_given_up() && with(|machine| machine.search.is_none()) {
        shuttle::thread::spawn(move || std::panic::resume_unwind(Box::new(cause)));
    }
    // shuttle must now say which threads can run.
    with(Machine::note_foreign);
    loop {
        ExecutionState::with(|state| state.current_mut().block(false));
        shuttle_engine::runtime::thread::switch();
    }
}

/// At a yield. A scheduler that samples by priority must be told, or the thread would run on.
pub(crate) fn yield_to_scheduler(here: &Here) {
    if with(|machine| machine.search.is_none()) {
        ExecutionState::request_yield();
        switch(here);
    }
}

impl Machine {
    /// A number that a replay gives again. `None` under a scheduler that has none, as `check_dfs`.
    pub(super) fn random(&mut self) -> Option<usize> {
        if !self.has_random {
            return None;
        }
        let number = probe(ExecutionState::next_u64);
        self.has_random = number.is_some();
        // The top 31 bits fit a `usize` on any target.
        number.map(|number| (number >> 33) as usize)
    }
}

/// A number below `count`. The search tries each, but in a run takes the last.
pub(crate) fn choose(here: &Here, count: usize) -> usize {
    with(|machine| {
        let Some(search) = &mut machine.search else {
            return machine.random().map_or(0, |number| number % count);
        };
        if here.thread.is_merged.get() || !machine.is_exploring {
            count - 1
        } else {
            search.choose(count)
        }
    })
}

/// Whether to inject a fault, while the budget lasts.
pub(crate) fn injects_fault(here: &Here) -> bool {
    choose(here, 2) == 0
}

/// How many steps to let pass before a timeout that may fire at any time. `None` to wait until no
/// thread can run: if it always fired at once, a sampled timeout would nearly always beat a thread
/// that has some way to go.
pub(crate) fn steps_before_timeout() -> Option<usize> {
    // The search tries the timeout at each step by itself.
    let random = with(|machine| if machine.search.is_none() { machine.random() } else { None });
    let Some(number) = random else { return Some(0) };
    // A quarter fire at once, a quarter after 1, 2, 4, ... or 64 steps, and half when no thread can run.
    match number % 4 {
        0 => Some(0),
        1 => Some(1 << (number / 4 % 7)),
        _ => None,
    }
}

/// A choice between two outcomes. Under loom another thread must toss it.
pub(crate) struct Coin;

impl Coin {
    pub(crate) fn new() -> Self {
        Self
    }

    pub(crate) fn toss(&self) {}

    pub(crate) fn is_heads(&self, here: &Here) -> bool {
        choose(here, 2) == 1
    }
}
