//! The hooks for calls that are on no one lock or thread.

use std::rc::Rc;

use super::frame::{Call, Frame, Purpose, calls, hooked};
use crate::basics::Object;
use crate::engine;
use crate::machine::{by_call, live, looping, step_on_everything};

/// A call that never blocks, and whose every race is on an atomic that the engine sees.
pub fn brief() -> Call {
    hooked().map_or(Call::OFF, |here| Call::brief_on(&here, Object::LABELS))
}

/// A call on a semaphore, a latch or a barrier.
///
/// It acts on its own word, on the caller's interrupt flag, and on the clock. So it is one step, unless an interrupt,
/// an observer or a look at the clock could come in between. Under loom it is always one step,
/// since the switches would cost too much.
pub fn open() -> Call {
    let Some(here) = &hooked() else { return Call::OFF };
    let facts = &here.execution.facts;
    let may_be_split = facts.interrupted != 0 || facts.is_observed || facts.reads_clock;
    if cfg!(engine = "search") && may_be_split {
        return Call::OFF;
    }
    Call::brief_on(here, Object::NONE)
}

/// A call that reads what any other call may change, such as a thread's state or a lock's.
pub fn observe() -> Call {
    let Some(here) = &live() else { return Call::OFF };
    if !by_call(here) {
        looping::begin(here, Object::EVERYTHING);
        step_on_everything(here);
        let frame = Rc::new(Frame::new(here, Purpose::Other("a look"), None));
        return Call::begin(here, frame, Object::NONE, None);
    }
    here.execution.learned.borrow_mut().is_observed = true;
    let call = Call::brief_on(here, Object::EVERYTHING);
    calls(here).everything.write(here);
    looping::change(here, Object::LABELS);
    call
}

/// A scheduling point just before a thread's state goes back to `Runnable`, so that another can still see it waiting.
pub fn stop_showing() {
    if let Some(here) = &hooked()
        && here.execution.facts.is_observed
    {
        looping::step_if_due(here, || engine::step_for_search(here));
    }
}

/// A look at the clock.
pub(crate) fn read_clock() -> Call {
    let Some(here) = &live() else { return Call::OFF };
    here.execution.learned.borrow_mut().reads_clock = true;
    let call = Call::brief_on(here, Object::CLOCK);
    if cfg!(engine = "loom") {
        calls(here).clock.write(here)
    } else {
        calls(here).clock.read(here)
    }
    call
}

/// Only says, for a deadlock's report, what the caller waits for if it blocks.
pub fn awaiting(what: &'static str) -> Call {
    let Some(here) = &hooked() else { return Call::OFF };
    Call::begin(here, Rc::new(Frame::new(here, Purpose::Other(what), None)), Object::NONE, None)
}
