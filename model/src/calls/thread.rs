//! The hooks for calls on a thread. Its interrupt status, its permit and whether it is alive are
//! atomics that the engine sees, and give their own edges.

use std::cell::RefCell;
use std::rc::Rc;

use super::frame::{Call, Frame, Purpose, ToCaller, calls, hooked, innermost};
use super::general::brief;
use super::lock_state::Kind;
use crate::basics::Object;
use crate::engine::{DeferredSnapshot, Snapshot, same_step};
use crate::execution::Here;
use crate::facts::Facts;
use crate::machine::looping;

pub fn sleeping(me: &impl ToCaller) -> Call {
    begin_blocking_call(me, true, "sleep", || Purpose::Sleep)
}

/// A sleep that nothing can interrupt.
#[cfg(engine = "search")]
pub(crate) fn uninterruptible_sleep() -> Call {
    let Some(here) = &crate::machine::live() else { return Call::OFF };
    Call::begin(here, Rc::new(Frame::new(here, Purpose::Sleep, None)), Object::NONE, None)
}

pub fn parking(me: &impl ToCaller, is_timed: bool) -> Call {
    begin_blocking_call(me, is_timed, "park", || Purpose::Park)
}

pub fn joining(me: &impl ToCaller, is_timed: bool, target: &impl ToCaller) -> Call {
    begin_blocking_call(me, is_timed, "join", || Purpose::Join(target.to_caller()))
}

fn begin_blocking_call(
    me: &impl ToCaller,
    is_timed: bool,
    name: &'static str,
    purpose: impl FnOnce() -> Purpose,
) -> Call {
    let Some(here) = &hooked() else { return Call::OFF };
    let frame = Rc::new(Frame::new(here, purpose(), Some(me.to_caller())));
    frame.is_timed.set(is_timed);
    let call = Call::begin(here, Rc::clone(&frame), Object::NONE, None);
    frame.note(here, name);
    call
}

/// Whether an interrupt, or else an unpark, is to wake the caller with the id `target`. Under loom a
/// wake-up is an edge, so a thread that would only go back to sleep is left alone.
pub fn heeds(target: u64, is_interrupt: bool) -> bool {
    let Some(here) = &hooked() else { return true };
    if is_interrupt && cfg!(engine = "search") {
        here.execution.learned.borrow_mut().interrupted |= Facts::interrupt_bit(target);
    }
    let Some(frame) = blocked_call_of(here, target) else { return true };
    match &frame.purpose {
        Purpose::Park => true,
        _ if !is_interrupt => false,
        Purpose::Lock(lock_call) if lock_call.is_wait() && lock_call.is_interruptible.get() => {
            // Had it come before a notification, the waiter could have left the wait set first.
            lock_call.lock.wait_set.write_for_search(here);
            !frame.is_caller_queued()
        }
        Purpose::Lock(lock_call) => lock_call.kind == Kind::Attempt,
        Purpose::Brief | Purpose::Sleep | Purpose::Join(_) | Purpose::Other(_) => true,
    }
}

/// The call in which the caller with this id is blocked.
fn blocked_call_of(here: &Here, id: u64) -> Option<Rc<Frame>> {
    for blocked in calls(here).blocked.borrow().values() {
        if let Some(frame) = &blocked.frame
            && let Some(caller) = &frame.caller
            && caller.id() == id
        {
            return Some(Rc::clone(frame));
        }
    }
    None
}

/// A thread's end, for joins that nothing else can end.
///
/// Such a join returns the same whether it starts before or after the end, and only an observer could
/// tell which it did. So it takes its edge from here, and does not read the atomic, around which the
/// engine would try both orders.
pub struct Life {
    end: Option<DeferredSnapshot>,
    was_made_new: bool,
}

crate::basics::shared_by_threads!(Life, SignalEdges);

/// Has a lazy value made now. One that is made inside a call makes the search repeat a few executions.
pub fn use_now(value: &impl std::ops::Deref) {
    _ = &**value;
}

impl Life {
    /// For a thread that is not `alive` yet a join returns at once, so it races with the start.
    pub fn new(is_alive: bool) -> Self {
        let mut end = None;
        if let Some(here) = &hooked()
            && is_alive
            && (cfg!(engine = "loom") || !here.execution.facts.is_observed)
        {
            end = Some(looping::step_if_due(here, DeferredSnapshot::new));
        }
        Self { end, was_made_new: !is_alive }
    }

    /// Whether a join is to look first if the thread is still new. That may be stale, as no read inside a call is.
    pub fn may_look_new(&self) -> bool {
        self.was_made_new && cfg!(engine = "search") && hooked().is_some()
    }

    /// Keep the result until the thread is marked as ended.
    pub fn end(&self) -> impl Drop {
        struct Ending<'a>(&'a Life, #[allow(dead_code, reason = "it is dropped last")] Call);
        impl Drop for Ending<'_> {
            fn drop(&mut self) {
                if let Some(here) = &hooked() {
                    if let Some(end) = &self.0.end {
                        end.take(here);
                    }
                    looping::change(here, Object::EVERYTHING);
                }
            }
        }
        Ending(self, brief())
    }

    /// Whether the thread has ended, for the join in progress. `None` if that must read the atomic.
    pub fn settles_join(&self, is_interruptible: bool) -> Option<bool> {
        let end = self.end.as_ref()?;
        let here = hooked()?;
        let frame = innermost(&here)?;
        let is_untimed = matches!(frame.purpose, Purpose::Join(_)) && !frame.is_timed.get();
        let caller = frame.caller.as_ref()?;
        if !is_untimed {
            return None;
        }
        if is_interruptible {
            let may_be_interrupted = if cfg!(engine = "loom") {
                caller.glance_at_interrupt()
            } else {
                here.execution.facts.interrupts(caller.id())
            };
            if may_be_interrupted {
                return None;
            }
        }
        Some(same_step(|| end.acquire_if_taken(&here)))
    }
}

/// The edge from raising a signal to finding it raised, which its hidden mutex does not give. A call
/// has edges of its own, but code that the engine follows step by step relies on this one.
#[derive(Default)]
pub struct SignalEdges(RefCell<Vec<Snapshot>>);

impl SignalEdges {
    pub fn release(&self) {
        if let Some(here) = hooked()
            && here.thread.one_step_depth.get() == 0
        {
            let snapshot = Snapshot::take(&here);
            self.0.borrow_mut().push(snapshot);
        }
    }

    pub fn acquire(&self) {
        let snapshots = self.0.take();
        let Some(here) = &hooked() else { return };
        if is_followed(here) {
            for snapshot in &snapshots {
                snapshot.acquire(here);
            }
        }
        super::sleep::pass_by(here);
    }
}

/// Whether the thread is in code that the engine follows step by step, and not in a sleep, park or join.
fn is_followed(here: &Here) -> bool {
    here.thread.one_step_depth.get() == 0
        && innermost(here).is_none_or(|it| matches!(it.purpose, Purpose::Other(_)))
}
