//! The calls that are in progress, and what each knows.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use smallvec::SmallVec;

use super::lock_state::{LockCall, LockState};
use crate::basics::{Line, Object};
use crate::engine::{self, ConflictPoint, LockEdges, Wake};
use crate::execution::{Here, Row};
use crate::machine::{by_call, live, looping, owners, trace};

/// A language thread, which jmm defines.
pub trait Caller {
    /// It differs between a context and the OS thread that has made that current, which block apart.
    fn id(&self) -> u64;
    /// Whom a lock takes it for. That stays the same while it holds one, even if its id does not.
    fn holder(&self) -> Option<u32>;
    fn name(&self) -> String;
    /// Whether it is queued for a lock, and not or no longer in a wait set.
    fn is_queued(&self) -> bool;
    /// The interrupt status, read with no edge. The engine tries an interrupt on each side of it.
    fn glance_at_interrupt(&self) -> bool;
    /// Has it check again what it is blocked for.
    fn wake(&self);
}

/// What stands for a language thread in a call.
pub trait ToCaller {
    fn to_caller(&self) -> Rc<dyn Caller>;
}

/// What a call does, as far as blocking goes.
pub(super) enum Purpose {
    /// It never blocks.
    Brief,
    Lock(LockCall),
    Sleep,
    Park,
    Join(Rc<dyn Caller>),
    /// Something that the engine follows step by step, of which only a report needs to know.
    Other(&'static str),
}

/// A call in progress.
pub(super) struct Frame {
    pub(super) purpose: Purpose,
    pub(super) caller: Option<Rc<dyn Caller>>,
    pub(super) line: Option<Line>,
    /// Whether it is a sleep, park or join with a timeout.
    pub(super) is_timed: Cell<bool>,
    pub(super) has_blocked: Cell<bool>,
}

impl Frame {
    pub(super) fn new(here: &Here, purpose: Purpose, caller: Option<Rc<dyn Caller>>) -> Self {
        Self {
            purpose,
            caller,
            line: here.thread.line.get(),
            is_timed: Cell::new(false),
            has_blocked: Cell::new(false),
        }
    }

    pub(super) fn lock_call(&self) -> Option<&LockCall> {
        if let Purpose::Lock(lock_call) = &self.purpose { Some(lock_call) } else { None }
    }

    /// Whether its caller is queued for a lock.
    pub(super) fn is_caller_queued(&self) -> bool {
        self.caller.as_ref().is_some_and(|caller| caller.is_queued())
    }

    pub(super) fn caller_owns(&self, lock: &LockState) -> bool {
        self.caller.as_deref().is_some_and(|caller| lock.is_owned_by(caller))
    }

    /// Whether it runs as one step, until it blocks.
    ///
    /// The search may switch threads inside a sleep, a park or a join, since it sees their atomics.
    /// Under loom each is one step, since those switches would cost too much.
    pub(super) fn is_one_step(&self) -> bool {
        match self.purpose {
            Purpose::Brief | Purpose::Lock(_) => true,
            Purpose::Sleep | Purpose::Park | Purpose::Join(_) => cfg!(engine = "loom"),
            Purpose::Other(_) => false,
        }
    }

    /// Adds a row to the trace.
    pub(super) fn note(&self, here: &Here, call: &'static str) {
        let object = self.lock_call().map(|lock_call| lock_call.lock.object);
        trace::push(here, Row { line: self.line, ..trace::row(here, call, object) });
    }
}

/// A thread that is blocked in a call.
#[derive(Clone)]
pub(super) struct BlockedCall {
    pub(super) frame: Option<Rc<Frame>>,
    /// It waits only for its lock to be free.
    pub(super) is_queued: bool,
}

impl BlockedCall {
    fn reason_to_wake(&self, here: &Here) -> Wake<'_> {
        if let Some(frame) = &self.frame
            && let Some(lock_call) = frame.lock_call()
        {
            if lock_call.returns_with_lock() && self.is_queued {
                return Wake::LockIsFree;
            }
            // A waiter that is queued by now has been notified.
            if lock_call.returns_with_lock() && frame.is_caller_queued() {
                return Wake::CauseThenLock(&lock_call.lock.edges);
            }
            // The hooks for a lock make an interrupt race with whatever else ends the call.
            return Wake::Cause;
        }
        if may_be_interrupted(here, self.frame.as_deref()) {
            Wake::OneOfSeveral
        } else {
            Wake::Cause
        }
    }
}

/// The calls of one execution. Threads here are the engine's, by index.
pub(super) struct Calls {
    pub(super) blocked: RefCell<BTreeMap<usize, BlockedCall>>,
    /// Threads to wake when the step is over. Under loom a wake-up passes on all that the waker has
    /// done so far, and may switch threads at the next access.
    pub(super) wakes: RefCell<Vec<usize>>,
    /// Every call reads this. One that looks at the state of all locks or threads writes it.
    pub(super) everything: ConflictPoint,
    /// Orders timeouts with `Instant::now`. Under loom a timeout reads it and `now` writes it, so that only
    /// a program which asks the time pays for their order. Under the search `now` reads it.
    pub(super) clock: ConflictPoint,
    /// The budget of spurious wake-ups.
    pub(super) budget: ConflictPoint,
    /// Every lock that has been used.
    pub(super) locks: RefCell<Vec<Weak<LockState>>>,
}

pub(super) fn calls(here: &Here) -> &Calls {
    here.execution.calls.get(|| Calls {
        blocked: RefCell::default(),
        wakes: RefCell::default(),
        everything: ConflictPoint::new(Object::EVERYTHING),
        clock: ConflictPoint::new(Object::CLOCK),
        budget: ConflictPoint::new(Object::NONE),
        locks: RefCell::default(),
    })
}

/// What one of the engine's threads has.
#[derive(Default)]
struct OwnCalls {
    frames: RefCell<SmallVec<[Rc<Frame>; 2]>>,
    /// A cache for [`caller`]: the last one with no holder, and the last with one.
    callers: [Cell<Option<Rc<dyn Caller>>>; 2],
}

/// The thread's calls, outermost first.
fn frames(here: &Here) -> &RefCell<SmallVec<[Rc<Frame>; 2]>> {
    &here.thread.calls.get(OwnCalls::default).frames
}

/// The caller with this id and holder. A thread nearly always calls as it last did, and then needs no `new` one.
pub fn caller(
    id: u64,
    holder: Option<u32>,
    new: impl FnOnce() -> Rc<dyn Caller>,
) -> Rc<dyn Caller> {
    let thread = crate::machine::here().thread;
    let last = &thread.calls.get(OwnCalls::default).callers[usize::from(holder.is_some())];
    let caller =
        last.take().filter(|it| (it.id(), it.holder()) == (id, holder)).unwrap_or_else(new);
    last.set(Some(Rc::clone(&caller)));
    caller
}

pub(super) fn innermost(here: &Here) -> Option<Rc<Frame>> {
    frames(here).borrow().last().cloned()
}

/// Wakes the threads that the step has signalled.
pub(super) fn deliver_wakes(here: &Here) {
    let Calls { wakes, blocked, .. } = calls(here);
    if wakes.borrow().is_empty() {
        return;
    }
    for thread in wakes.take() {
        let Some(blocked) = blocked.borrow().get(&thread).cloned() else { continue };
        engine::wake(here, thread, blocked.reason_to_wake(here));
    }
}

fn may_be_interrupted(here: &Here, frame: Option<&Frame>) -> bool {
    let facts = &here.execution.facts;
    let caller = frame.and_then(|frame| frame.caller.as_ref());
    caller.map_or(facts.interrupted != 0, |caller| facts.interrupts(caller.id()))
}

/// The calling thread, if the hooks are in force.
#[inline]
pub(super) fn hooked() -> Option<Here> {
    live().filter(by_call)
}

/// The guard of a call in progress. Keep it until the shipped code has returned.
#[must_use]
pub struct Call {
    pub(super) frame: Option<Rc<Frame>>,
}

// SAFETY: an engine runs all of a model's threads on one OS thread.
unsafe impl Send for Call {}

impl Call {
    /// For when the hooks are not in force. Dropping it does nothing.
    pub(super) const OFF: Self = Self { frame: None };

    /// Lets the engine switch threads, unless this call is part of another. The search also waits
    /// until `wants` is free.
    pub(super) fn begin(
        here: &Here,
        frame: Rc<Frame>,
        object: Object,
        wants: Option<&LockEdges>,
    ) -> Self {
        let depth = here.thread.one_step_depth.get();
        here.thread.is_line_new.set(false);
        if !matches!(frame.purpose, Purpose::Other(_)) {
            looping::begin(here, object);
            if depth == 0 {
                looping::step_if_due(here, || calls(here).everything.step(here, wants));
            }
        }
        if frame.is_one_step() {
            here.thread.one_step_depth.set(depth + 1);
            // Taking a free lock is the same whoever has held it.
            if wants.is_none() {
                engine::note_may_vary(here);
            }
        }
        here.thread.call_depth.update(|calls| calls + 1);
        frames(here).borrow_mut().push(Rc::clone(&frame));
        Self { frame: Some(frame) }
    }

    pub(super) fn brief_on(here: &Here, object: Object) -> Self {
        Self::begin(here, Rc::new(Frame::new(here, Purpose::Brief, None)), object, None)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let Some(frame) = self.frame.take() else { return };
        let Some(here) = &live() else { return };
        if let Some(lock_call) = frame.lock_call() {
            if lock_call.returns_with_lock() {
                lock_call.acquire(here, &frame);
            }
            lock_call.end_step(here);
            if let Some(coin) = lock_call.coin.take() {
                engine::same_step(|| coin.toss());
            }
        } else if frame.has_blocked.get() {
            frame.note(here, "wakes");
        }
        frames(here).borrow_mut().pop();
        if frame.is_one_step() {
            here.thread.one_step_depth.update(|depth| depth - 1);
        }
        here.thread.call_depth.update(|calls| calls - 1);
        if here.thread.one_step_depth.get() == 0 {
            deliver_wakes(here);
            if !matches!(frame.purpose, Purpose::Brief) {
                looping::change(here, Object::EVERYTHING);
            }
            owners::after_operation(here);
        }
    }
}
