//! What the hooks know of one lock, and of one call on it.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use super::frame::{Caller, Frame, calls};
use super::releases::Releases;
use crate::basics::{Line, Object};
use crate::engine::{Coin, ConflictPoint, LockEdges};
use crate::execution::Here;
use crate::machine::looping;

pub(super) struct Owner {
    pub(super) caller: Rc<dyn Caller>,
    pub(super) line: Option<Line>,
    pub(super) depth: u64,
}

/// One lock. It outlives the header for as long as a ticket or a moved header has it.
pub(super) struct LockState {
    pub(super) object: Object,
    pub(super) owner: RefCell<Option<Owner>>,
    pub(super) edges: LockEdges,
    /// Who owns the lock, and who is queued.
    pub(super) queue: ConflictPoint,
    /// A notification reads this, and a waiter that may leave without one writes it.
    pub(super) wait_set: ConflictPoint,
    pub(super) releases: Releases,
    /// The threads in the wait set, of which a `notify` may ask whether each is the one.
    pub(super) waiters: RefCell<Vec<Waiter>>,
}

#[derive(Clone)]
pub(super) struct Waiter {
    pub(super) caller: Rc<dyn Caller>,
    /// Under `notify_any`, it says whether a `notify` picks this waiter.
    pub(super) coin: Rc<Coin>,
    /// The condition that it waits on, or `None` for the monitor's own wait set.
    pub(super) condition: Option<Object>,
}

impl LockState {
    pub(super) fn is_owned_by(&self, caller: &dyn Caller) -> bool {
        self.owner.borrow().as_ref().is_some_and(|owner| owner.caller.holder() == caller.holder())
    }
}

/// What a call does with its lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// It returns only with the lock.
    Enter,
    /// The same, after time in the wait set.
    Wait,
    /// It may return without the lock.
    Attempt,
    /// It goes on with a wait that an earlier call began.
    WaitTicket,
    /// It neither takes the lock nor blocks.
    Other,
}

/// Why a blocked call has resumed, which decides what its step conflicts with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Resumed {
    /// Only a notification or a free lock could have ended it.
    ByNotifyOrUnlock,
    /// A timeout, an interrupt or a spurious wake-up has ended it, or could have. A wait then races with each notification.
    Early,
}

/// One call on a lock.
pub(super) struct LockCall {
    pub(super) lock: Rc<LockState>,
    pub(super) kind: Kind,
    /// How many levels it has on getting the lock.
    pub(super) depth: Cell<u64>,
    /// Set when the call resumes after blocking, and cleared at the end of that step.
    pub(super) resumed: Cell<Option<Resumed>>,
    /// For a wait under `notify_any`: its [`Waiter`]'s coin, until that is tossed.
    pub(super) coin: Cell<Option<Rc<Coin>>>,
    /// For a `notify`: the id of the waiter that the engine has chosen.
    pub(super) chosen: Cell<Option<u64>>,
    /// Whether a wait has ended for no reason. The calls on one ticket share it.
    pub(super) spurious: OnceCell<Rc<Cell<bool>>>,
    pub(super) is_interruptible: Cell<bool>,
}

impl LockCall {
    pub(super) fn is_wait(&self) -> bool {
        matches!(self.kind, Kind::Wait | Kind::WaitTicket)
    }

    pub(super) fn returns_with_lock(&self) -> bool {
        matches!(self.kind, Kind::Enter | Kind::Wait)
    }

    /// Makes the caller the lock's owner, unless it is that already.
    pub(super) fn acquire(&self, here: &Here, frame: &Frame) {
        let Some(caller) = frame.caller.clone() else { return };
        if self.lock.is_owned_by(&*caller) {
            return;
        }
        self.lock.edges.take(here);
        self.lock.waiters.borrow_mut().retain(|waiter| waiter.caller.id() != caller.id());
        self.lock.owner.replace(Some(Owner { caller, line: frame.line, depth: self.depth.get() }));
        looping::change(here, self.lock.object);
        frame.note(here, if self.is_wait() { "has again" } else { "lock" });
    }

    /// A call that may return without the lock conflicts with every other call on it. The others conflict
    /// with each other only if the model looks at who is queued.
    pub(super) fn touch_queue(&self, here: &Here) {
        match self.kind {
            Kind::Attempt | Kind::WaitTicket => self.lock.queue.write(here),
            _ => self.lock.queue.read_in_order(here, here.execution.learned.borrow().is_observed),
        }
    }

    /// Records the conflicts of a step that began by resuming. Call it after taking the lock, or loom would
    /// see the two owners as ordered already, and never try the other order.
    pub(super) fn end_step(&self, here: &Here) {
        if let Some(resumed) = self.resumed.take() {
            self.touch_queue(here);
            if resumed == Resumed::Early && self.is_wait() {
                self.lock.wait_set.write(here);
            }
            calls(here).everything.read(here);
        }
    }
}
