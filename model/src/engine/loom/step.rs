//! Scheduling points and blocking that have no other effect on loom.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::atomic::Ordering::Relaxed;

use loom::MAX_THREADS;
use loom::sync::atomic::AtomicBool;
use loom::sync::{Condvar, Notify};

use super::coroutine::switching;
use super::graph::{self, Action};
use super::{LockEdges, Moment, slot};
use crate::basics::{Object, entry};
use crate::execution::{Here, Turn};
use crate::panics::probe;

/// After this many yields in a row in which no thread did anything in jmm, none can run. loom runs
/// another if it can, but first any that has yielded less.
const QUIET_YIELDS: usize = MAX_THREADS;

/// What the adapter knows of one thread.
#[derive(Default)]
struct Task {
    /// `None` for a thread that first met jmm in a thread-local destructor.
    handle: Option<loom::thread::Thread>,
    is_parked: bool,
    /// It is at a scheduling point of jmm's, from which it can go on.
    is_stepping: bool,
    /// It is in one of jmm's waits, from which it may be woken.
    is_blocked: bool,
    /// It waits for all others to block, and is parked until any has taken a step.
    stands_aside: bool,
    is_ending: bool,
}

std::thread_local! {
    static TASKS: RefCell<Vec<Task>> = const { RefCell::new(Vec::new()) };
    /// Counts what threads do in jmm.
    static ACTIVITY: Cell<u64> = const { Cell::new(0) };
    static IS_NESTED: Cell<bool> = const { Cell::new(false) };
}

fn with_task<R>(thread: usize, body: impl FnOnce(&mut Task) -> R) -> R {
    TASKS.with_borrow_mut(|tasks| body(entry(tasks, thread)))
}

pub(super) fn begin() {
    TASKS.take();
    IS_NESTED.set(false);
}

pub(super) fn adopt(thread: usize, handle: loom::thread::Thread) {
    with_task(thread, |task| task.handle = Some(handle));
    ACTIVITY.set(ACTIVITY.get() + 1);
}

pub(super) fn is_ending(thread: usize) -> bool {
    with_task(thread, |task| task.is_ending)
}

pub(super) fn set_ending(thread: usize, is_ending: bool) -> bool {
    with_task(thread, |task| std::mem::replace(&mut task.is_ending, is_ending))
}

fn unpark(task: &mut Task) {
    task.stands_aside = false;
    if std::mem::take(&mut task.is_parked)
        && let Some(handle) = &task.handle
    {
        handle.unpark();
    }
}

fn note_activity() {
    ACTIVITY.set(ACTIVITY.get() + 1);
    TASKS.with_borrow_mut(|tasks| {
        for task in tasks {
            if task.stands_aside {
                unpark(task);
            }
        }
    });
}

/// Runs `body`, which may switch threads but does not block.
pub(super) fn stepping<R>(here: &Here, body: impl FnOnce() -> R) -> R {
    if IS_NESTED.get() {
        return body();
    }
    ACTIVITY.set(ACTIVITY.get() + 1);
    let outer = with_task(here.index(), |task| std::mem::replace(&mut task.is_stepping, true));
    let result = switching(body);
    with_task(here.index(), |task| task.is_stepping = outer);
    note_activity();
    result
}

/// Touching a marker is a scheduling point, and loom tries both orders of two threads' touches. It
/// orders no memory, and any thread may be the first to use it.
#[derive(Default)]
pub(super) struct ConflictMarker(OnceCell<Condvar>);

impl ConflictMarker {
    /// An operation that is merged has touched the same in an earlier round.
    pub(super) fn touch(&self, here: &Here) {
        if !here.thread.is_merged.get() {
            stepping(here, || self.0.get_or_init(Condvar::new).notify_one());
        }
    }
}

/// Runs `body` as part of the step before it: loom tries no other thread in between.
pub(crate) fn same_step<R>(body: impl FnOnce() -> R) -> R {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            IS_NESTED.set(false);
        }
    }
    if IS_NESTED.replace(true) {
        return body();
    }
    let _leave = Leave;
    // This panics if the user's code has stopped exploring already.
    let stopped = probe(loom::stop_exploring).is_some();
    let result = body();
    if stopped {
        loom::explore();
    }
    result
}

pub(super) fn is_in_same_step() -> bool {
    IS_NESTED.get()
}

/// Only the search numbers its steps.
pub(crate) fn step_index() -> usize {
    0
}

/// Stands for some hidden state. loom tries both orders of a step that writes it and any other
/// that reads or writes it, but only one order of two that read it. No memory is ordered.
pub(crate) struct ConflictPoint([ConflictMarker; MAX_THREADS]);

impl ConflictPoint {
    pub(crate) fn new(_object: Object) -> Self {
        Self(Default::default())
    }

    /// Starts a step, which reads the point.
    pub(crate) fn step(&self, here: &Here, _wants: Option<&LockEdges>) {
        self.0[slot(here)].touch(here);
    }

    pub(crate) fn read(&self, here: &Here) {
        self.read_in_order(here, false);
    }

    pub(crate) fn write(&self, here: &Here) {
        same_step(|| {
            for marker in &self.0 {
                marker.touch(here);
            }
        });
    }

    /// A read that conflicts with others of its kind if `is_ordered`.
    pub(crate) fn read_in_order(&self, here: &Here, is_ordered: bool) {
        same_step(|| self.0[if is_ordered { 0 } else { slot(here) }].touch(here));
    }

    pub(crate) fn read_for_search(&self, _here: &Here) {}

    pub(crate) fn write_for_search(&self, _here: &Here) {}
}

pub(crate) fn step_for_search(_here: &Here) {}

/// Returns whether jmm has ended the park, and not an unpark by the user's own code.
fn park_once(here: &Here) -> bool {
    if with_task(here.index(), |task| task.handle.is_none()) {
        loom::thread::yield_now();
        return true;
    }
    with_task(here.index(), |task| task.is_parked = true);
    loom::thread::park();
    !with_task(here.index(), |task| std::mem::take(&mut task.is_parked))
}

/// Runs `wait`, in which the thread may be woken.
fn waiting<R>(here: &Here, wait: impl FnOnce() -> R) -> R {
    ACTIVITY.set(ACTIVITY.get() + 1);
    with_task(here.index(), |task| task.is_blocked = true);
    let result = switching(wait);
    with_task(here.index(), |task| task.is_blocked = false);
    note_activity();
    result
}

fn unpark_self(here: &Here) {
    with_task(here.index(), |task| {
        if let Some(handle) = &task.handle {
            handle.unpark();
        }
    });
}

/// Blocks until the thread is woken. The wake-up happens-before the return.
pub(crate) fn park(here: &Here, _wants: Option<&LockEdges>) {
    let mut has_users_unpark = false;
    waiting(here, || {
        while !here.thread.is_woken.get() {
            if !park_once(here) {
                has_users_unpark = true;
            }
        }
    });
    // An unpark by the user's own code is not meant for this call, and is put back.
    if has_users_unpark {
        unpark_self(here);
    }
}

/// Blocks until the thread is woken, or until no other can run and it has the next
/// [turn](crate::execution::Execution::next_turn). Returns true for the latter.
///
/// loom takes it for a deadlock if all threads block, so this one yields until it finds nothing
/// happening. If it is run while another thread is known to be able to, it parks: loom would otherwise
/// try two such threads in turn for ever.
pub(crate) fn park_until_idle(here: &Here) -> bool {
    let can_run = |(thread, task): (usize, &Task)| {
        task.is_stepping || (task.is_blocked && here.execution.thread(thread).is_woken.get())
    };
    // A spinner that has its turn too soon loses nothing.
    let is_spinner = matches!(here.thread.turn.get(), Some(Turn::Spin { .. }));
    let needed = if is_spinner { 1 } else { QUIET_YIELDS };
    let mut quiet = 0;
    waiting(here, || {
        while !here.thread.is_woken.get()
            && (quiet < needed || here.execution.next_turn() != Some(here.index()))
        {
            let before = ACTIVITY.get();
            loom::thread::yield_now();
            quiet = if ACTIVITY.get() == before { quiet + 1 } else { 0 };
            if !here.thread.is_woken.get()
                && TASKS.with_borrow(|it| it.iter().enumerate().any(can_run))
            {
                with_task(here.index(), |task| task.stands_aside = true);
                park_once(here);
                quiet = 0;
            }
        }
        // A thread that no other could replace stays marked as yielding, and loom would never try it
        // first in its next race. An unpark clears the mark, and the second is for the park.
        unpark_self(here);
        unpark_self(here);
        if with_task(here.index(), |task| task.handle.is_some()) {
            loom::thread::park();
        }
    });
    let is_turn = !here.thread.is_woken.get();
    if is_turn && matches!(here.thread.turn.get(), Some(Turn::Timeout { .. })) {
        // Time has passed, after which a volatile read sees each volatile write so far.
        let moment = Moment::new();
        graph::with(|graph| graph.add(slot(here), moment, Action::AfterAll, true));
    }
    is_turn
}

/// Either returns at once, or blocks until the thread is woken. loom tries both.
///
/// Its only choice for one thread is whether a `Notify` wakes for no reason. Doing so yields, which
/// loses the thread's own unpark.
pub(crate) fn park_spuriously(here: &Here) {
    let notify = Notify::new();
    notify.notify();
    waiting(here, || {
        unpark_self(here);
        notify.wait();
        if !here.thread.is_woken.get() {
            park_once(here);
        }
    });
}

/// Why a thread is woken. Only the search cares.
#[derive(Clone, Copy)]
pub(crate) enum Wake<'a> {
    Cause,
    OneOfSeveral,
    CauseThenLock(#[allow(dead_code)] &'a LockEdges),
    LockIsFree,
}

pub(crate) fn wake(here: &Here, thread: usize, _why: Wake<'_>) {
    here.execution.thread(thread).is_woken.set(true);
    with_task(thread, unpark);
}

/// loom's own yield would rule out schedules, and stale reads after it.
pub(crate) fn yield_to_scheduler(_here: &Here) {}

/// loom has no call for a choice, so it is the first that is taken.
pub(crate) fn choose(_here: &Here, _count: usize) -> usize {
    0
}

/// Whether to inject a fault, while the budget lasts.
pub(crate) fn injects_fault(_here: &Here) -> bool {
    true
}

/// Only the search cares that a step is a whole call.
pub(crate) fn note_may_vary(_here: &Here) {}

/// loom tries a timeout at each step by itself.
pub(crate) fn steps_before_timeout() -> Option<usize> {
    Some(0)
}

/// A choice between two outcomes, of which loom tries both.
///
/// A toss is a store to an atomic that does not happen-before the thread that looks at it, which may
/// so read either value. A look that has read the store rules the older value out, so each look has
/// an atomic of its own, until there is only the last.
pub(crate) struct Coin {
    tosses: [AtomicBool; 4],
    looks: Cell<usize>,
}

impl Coin {
    /// This must happen-before [`is_heads`](Self::is_heads).
    pub(crate) fn new() -> Self {
        Self { tosses: Default::default(), looks: Cell::new(0) }
    }

    /// This must not. It is a scheduling point.
    pub(crate) fn toss(&self) {
        switching(|| self.tosses[0].store(true, Relaxed));
        same_step(|| {
            for toss in &self.tosses[1..] {
                toss.store(true, Relaxed);
            }
        });
    }

    /// A scheduling point.
    pub(crate) fn is_heads(&self, _here: &Here) -> bool {
        let look = self.looks.replace(self.looks.get() + 1);
        switching(|| self.tosses[look.min(self.tosses.len() - 1)].load(Relaxed))
    }
}
