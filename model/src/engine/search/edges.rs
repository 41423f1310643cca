//! Happens-before that comes from no variable: locks, snapshots and fences.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::atomic::Ordering;

use super::step::{Wake, park, step, wake};
use super::{Machine, with};
use crate::basics::{Object, VectorClock, entry};
use crate::execution::{Execution, Here};
use crate::heap::Stamp;
use crate::search::{StepIndex, Touch};

/// As [`with`], once the thread knows all that shuttle's own primitives have told it.
#[inline(always)]
pub(super) fn with_memory<R>(here: &Here, body: impl FnOnce(&mut Machine, usize) -> R) -> R {
    with(|machine| {
        machine.catch_up(here.index());
        let result = body(machine, here.index());
        machine.stamp(here.index());
        result
    })
}

pub(crate) fn fence(here: &Here, order: Ordering) {
    with_memory(here, |machine, me| machine.memory.fence(me, order));
}

/// Puts the caller's later `SeqCst` events after those that any thread had before its own call of this. It gives no
/// happens-before.
pub(crate) fn order_in_time(here: &Here) {
    with_memory(here, |machine, me| machine.memory.order_foreign(me));
}

/// A moment in one thread, of which any thread can later ask whether it is in its past.
#[derive(Clone)]
pub(crate) struct Moment {
    thread: usize,
    /// That of the thread's next event.
    time: u32,
}

impl Moment {
    pub(crate) fn of(Stamp { thread, time, .. }: Stamp) -> Self {
        Self { thread, time }
    }

    pub(crate) fn now(here: &Here) -> Self {
        Self { thread: here.index(), time: known_time(here, here.index()) + 1 }
    }

    /// Just before the caller's last event, or `known` if that is later. `known` is the caller's own.
    pub(crate) fn before_last_event(here: &Here, known: Option<&Self>) -> Self {
        let time = known_time(here, here.index()).max(known.map_or(0, |known| known.time));
        Self { thread: here.index(), time }
    }

    pub(crate) fn is_past(&self, here: &Here) -> bool {
        self.thread == here.index() || known_time(here, self.thread) >= self.time
    }
}

/// The time of the last event of `thread` that happens-before the caller.
#[inline]
fn known_time(here: &Here, thread: usize) -> u32 {
    with(|machine| {
        machine.catch_up(here.index());
        machine.memory.clock(here.index()).get(thread)
    })
}

/// All that one thread had done at one moment.
pub(crate) struct Snapshot(VectorClock);

impl Snapshot {
    pub(crate) fn take(here: &Here) -> Self {
        Self(with_memory(here, |machine, me| machine.memory.release(me)))
    }

    pub(crate) fn acquire(&self, here: &Here) {
        with_memory(here, |machine, me| machine.memory.acquire(me, &self.0));
    }
}

/// Orders the building of a value before each use of it.
pub(crate) struct CreationEdge(Snapshot);

impl CreationEdge {
    pub(crate) fn release(here: &Here) -> Self {
        Self(Snapshot::take(here))
    }

    pub(crate) fn acquire(&self, here: &Here) {
        with_memory(here, |machine, me| machine.memory.learn(me, &self.0.0));
    }
}

/// A [`Snapshot`] that is taken later. Whoever acquires it would otherwise have waited for it, so
/// the two do not race.
pub(crate) struct DeferredSnapshot(OnceCell<(Snapshot, StepIndex)>);

impl DeferredSnapshot {
    pub(crate) fn new() -> Self {
        Self(OnceCell::new())
    }

    pub(crate) fn take(&self, here: &Here) {
        self.0.get_or_init(|| (Snapshot::take(here), super::step_index()));
    }

    /// Acquires it if it has been taken, for a caller that might have gone on without it.
    pub(crate) fn acquire_only(&self, here: &Here) {
        if let Some((snapshot, _)) = self.0.get() {
            snapshot.acquire(here);
        }
    }

    /// The same for a caller that would have waited, to which the step that took it is a cause. Returns
    /// whether it has been taken.
    pub(crate) fn acquire_if_taken(&self, here: &Here) -> bool {
        let Some((snapshot, step)) = self.0.get() else { return false };
        snapshot.acquire(here);
        with(|machine| {
            if let Some(search) = &mut machine.search {
                search.add_cause(here.index(), *step);
            }
        });
        true
    }
}

/// The order of a lock's holders, with no blocking. Each holder happens-before the next, and the search
/// tries each order of them. Both calls are part of the step just taken.
pub(crate) struct LockEdges {
    object: Object,
    released: RefCell<VectorClock>,
    /// What its holder's last release fence had released when it took this.
    fenced: RefCell<VectorClock>,
}

impl LockEdges {
    pub(crate) fn new(object: Object) -> Self {
        Self { object, released: RefCell::default(), fenced: RefCell::default() }
    }

    pub(super) fn object(&self) -> Object {
        self.object
    }

    pub(crate) fn take(&self, here: &Here) {
        with_memory(here, |machine, me| {
            *entry(&mut machine.locked, self.object.index()) = true;
            machine.touch(self.object, Touch::Acquire);
            machine.memory.acquire(me, &self.released.borrow());
            self.fenced.borrow_mut().clone_from(machine.memory.fenced(me));
        });
    }

    /// As a relaxed read of the write by which it was taken.
    pub(crate) fn find_taken(&self, here: &Here) {
        with_memory(here, |machine, me| machine.memory.acquire_at_fence(me, &self.fenced.borrow()));
    }

    pub(crate) fn release(&self, here: &Here) {
        with_memory(here, |machine, me| {
            *entry(&mut machine.locked, self.object.index()) = false;
            machine.touch(self.object, Touch::Release);
            self.released.replace(machine.memory.release(me));
        });
    }
}

pub(crate) struct Mutex {
    edges: LockEdges,
    is_held: Cell<bool>,
    /// Always empty under the search, which runs no thread that would block.
    waiters: RefCell<Vec<usize>>,
}

impl Mutex {
    pub(crate) fn new(object: Object) -> Self {
        Self {
            edges: LockEdges::new(object),
            is_held: Cell::new(false),
            waiters: RefCell::default(),
        }
    }

    pub(crate) fn lock(&self, here: &Here) {
        step(here, Some(&self.edges));
        while self.is_held.replace(true) {
            with(|machine| machine.touch(self.edges.object, Touch::Read));
            self.waiters.borrow_mut().push(here.index());
            here.thread.is_woken.set(false);
            park(here, Some(&self.edges));
        }
        self.edges.take(here);
    }

    pub(crate) fn unlock(&self, here: &Here) {
        self.is_held.set(false);
        self.edges.release(here);
        for waiter in self.waiters.take() {
            wake(here, waiter, Wake::LockIsFree);
        }
    }
}

/// The asymmetric fence. Each thread has a clock for it. A light fence acquires and releases its own
/// thread's, and a heavy fence does that to each in turn. So a light and a heavy fence are ordered one way
/// or the other, and two light fences are not.
pub(super) struct FenceEdges {
    /// Each thread's clock, from its first light fence on.
    by_thread: Vec<Option<VectorClock>>,
    /// What heavy fences have released so far. A thread's clock starts as this.
    initial: VectorClock,
    /// What a first light fence and each heavy one conflict on.
    initial_object: Object,
}

impl FenceEdges {
    pub(super) fn new(execution: &Execution) -> Self {
        Self {
            by_thread: Vec::new(),
            initial: VectorClock::default(),
            initial_object: execution.new_object(),
        }
    }
}

impl Machine {
    /// Has `me` acquire the fence clock of `owner`, and release to it.
    fn fence_with(&mut self, me: usize, owner: usize, released: &VectorClock) {
        let Some(clock) = &mut self.fence_edges.by_thread[owner] else { return };
        self.memory.acquire(me, clock);
        clock.join(released);
        self.touch(self.tasks[owner].fence_object, Touch::Write);
    }
}

pub(crate) fn light_fence(here: &Here) {
    step(here, None);
    with_memory(here, |machine, me| {
        let edges = &mut machine.fence_edges;
        if entry(&mut edges.by_thread, me).is_none() {
            edges.by_thread[me] = Some(edges.initial.clone());
            machine.touch(machine.fence_edges.initial_object, Touch::Read);
        }
        let released = machine.memory.release(me);
        machine.fence_with(me, me, &released);
    });
}

pub(crate) fn heavy_fence(here: &Here) {
    step(here, None);
    let (released, owners): (VectorClock, Vec<usize>) = with_memory(here, |machine, me| {
        let released = machine.memory.release(me);
        machine.fence_edges.initial.join(&released);
        machine.touch(machine.fence_edges.initial_object, Touch::Write);
        let clocks = &machine.fence_edges.by_thread;
        let owners = (0..clocks.len()).filter(|&owner| owner != me && clocks[owner].is_some());
        (released, owners.collect())
    });
    for owner in owners {
        step(here, None);
        with_memory(here, |machine, me| machine.fence_with(me, owner, &released));
    }
}
