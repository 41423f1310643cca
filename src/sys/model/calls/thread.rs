//! The hooks for calls on a thread. Its interrupt status, its permit and whether it is alive are
//! atomics that the checker sees, and give their own edges.

use std::cell::RefCell;

use super::lock::Kind;
use super::{Call, Purpose, ToCaller, calls, is_on};
use crate::sys::model::checker::{Promise, Snapshot, same_step};

impl Purpose {
    pub(crate) fn join(target: &impl ToCaller) -> Self {
        Self::Join(target.to_caller())
    }
}

/// A sleep, a park or a join.
pub(crate) fn pause(me: &impl ToCaller, is_timed: bool, purpose: Purpose) -> Call {
    let call = if is_on() { Call::begin(purpose, Some(me.to_caller()), None) } else { Call::OFF };
    call.0.iter().for_each(|frame| frame.is_timed.set(is_timed));
    call
}

/// Only says, for a deadlock's report, what the caller waits for if it blocks.
pub(crate) fn awaiting(what: &'static str) -> Call {
    if is_on() { Call::begin(Purpose::Other(what), None, None) } else { Call::OFF }
}

/// Whether an interrupt, or else an unpark, is to wake `target`. Under loom a wake-up is an edge,
/// so a thread that would only go back to sleep is left alone.
pub(crate) fn heeds(target: &impl ToCaller, interrupt: bool) -> bool {
    if !is_on() {
        return true;
    }
    let (calls, target) = (calls(), target.to_caller());
    let asleep = calls.asleep.borrow();
    let mut frames = asleep.values().filter_map(|asleep| asleep.frame.as_deref());
    let frame = frames.find(|frame| frame.caller.as_ref().is_some_and(|it| it.id() == target.id()));
    frame.is_none_or(|frame| match &frame.purpose {
        Purpose::Park => true,
        Purpose::Lock(visit) if visit.is_wait() => {
            interrupt && visit.is_interruptible.get() && !target.is_queued()
        }
        Purpose::Lock(visit) => interrupt && visit.kind == Kind::Attempt,
        _ => interrupt,
    })
}

/// A thread's end, for joins that nothing else can end.
///
/// Such a join returns the same whether it starts before or after the end. So it takes its edge from
/// here, and does not read the atomic, around which loom would try both orders.
pub(crate) struct Life(Option<Promise>);

super::super::shared_by_threads!(Life, SignalEdges);

impl Life {
    /// For a thread that is not `alive` yet a join returns at once, so it races with the start.
    pub(crate) fn new(alive: bool) -> Self {
        let make = || if super::is_inside() { same_step(Promise::new) } else { Promise::new() };
        Self((alive && is_on()).then(make))
    }

    pub(crate) fn end(&self) -> Call {
        let call = super::brief();
        self.0.iter().filter(|_| call.0.is_some()).for_each(Promise::keep);
        call
    }

    /// Whether the thread has ended, for the join in progress. `None` if that must read the atomic.
    pub(crate) fn settles_join(&self) -> Option<bool> {
        let (promise, frame) = (self.0.as_ref()?, calls().innermost()?);
        let is_untimed = matches!(frame.purpose, Purpose::Join(_)) && !frame.is_timed.get();
        let settles = is_untimed && !frame.caller.as_ref()?.glance_at_interrupt();
        settles.then(|| same_step(|| promise.acquire_if_kept()))
    }
}

/// The edge from raising a signal to finding it raised, which its hidden mutex does not give. A call
/// has edges of its own, but code that the checker follows step by step relies on this one.
#[derive(Default)]
pub(crate) struct SignalEdges(RefCell<Vec<Snapshot>>);

impl SignalEdges {
    pub(crate) fn release(&self) {
        if is_on() && !super::is_inside() {
            let snapshot = Snapshot::take();
            self.0.borrow_mut().push(snapshot);
        }
    }

    pub(crate) fn acquire(&self) {
        self.0.take().iter().filter(|_| !super::is_inside()).for_each(Snapshot::acquire);
    }
}
