//! One scheduling step for each call on a monitor or a thread.
//!
//! The shipped code runs, but on [hidden](super::hidden) atomics and mutexes, so the checker neither
//! switches threads inside it nor takes any edge from it. Each public call instead starts with a
//! hook from this module, which returns a [`Call`]. The hook is the call's one scheduling point,
//! tells loom which other calls do not commute with it, and gives the edges that Java promises.
//!
//! A call that blocks takes one more step each time that it [resumes](sleep).
//!
//! In a [step-by-step](crate::model::Settings::step_by_step) model every hook does nothing.

mod keys;
mod lock;
mod point;
mod report;
mod scope;
mod sleep;
mod thread;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::panic::Location;
use std::rc::Rc;

pub(crate) use keys::Locks;
pub(crate) use lock::{Lock, Ticket, chosen_waiter, served};
pub(super) use point::Point;
pub(super) use report::{deadlock_report, fail, has_failed};
pub(crate) use scope::OpenScope;
pub(super) use sleep::{Sleeper, sleep};
pub(crate) use thread::{Life, SignalEdges, awaiting, heeds, pause};

use super::{checker, controls, execution};

/// A line of the user's code.
pub(super) type Line = &'static Location<'static>;

/// A language thread, which the layers above this one define.
pub(crate) trait Caller {
    /// It differs between a context and the OS thread that has made that current, which block apart.
    fn id(&self) -> u64;
    /// Whom a lock takes it for. That stays the same while it holds one, even if its id does not.
    fn holder(&self) -> Option<u32>;
    fn name(&self) -> String;
    /// Whether it is queued for a lock, and not or no longer in a wait set.
    fn is_queued(&self) -> bool;
    /// The interrupt status, read with no edge. The checker tries an interrupt on each side of it.
    fn glance_at_interrupt(&self) -> bool;
    /// Has it check again what it is blocked for.
    fn wake(&self);
}

/// What stands for a language thread in a call.
pub(crate) trait ToCaller {
    fn to_caller(&self) -> Rc<dyn Caller>;
}

/// What a call does, as far as blocking goes.
pub(crate) enum Purpose {
    /// It never blocks.
    Brief,
    Lock(lock::Visit),
    Sleep,
    Park,
    Join(Rc<dyn Caller>),
    /// Something that the checker follows step by step, of which only the report needs to know.
    Other(&'static str),
}

/// A call in progress.
struct Frame {
    purpose: Purpose,
    caller: Option<Rc<dyn Caller>>,
    line: Line,
    /// Whether it is a sleep, park or join with a timeout.
    is_timed: Cell<bool>,
}

/// The calls of one execution. Threads here are the checker's, by number.
#[derive(Default)]
struct Calls {
    /// Each thread's calls, outermost first.
    frames: RefCell<BTreeMap<usize, Vec<Rc<Frame>>>>,
    /// Where each thread last called jmm.
    lines: RefCell<BTreeMap<usize, Line>>,
    asleep: RefCell<BTreeMap<usize, sleep::Asleep>>,
    /// Threads to wake when the step is over. Under loom a wake-up passes on all that the waker has
    /// done so far, and may switch threads at the next access.
    wakes: RefCell<Vec<Rc<Sleeper>>>,
    /// Every call reads this. One that looks at the state of all locks or threads writes it.
    everything: Point,
    /// The budget of spurious wake-ups.
    budget: Point,
    open_scopes: Cell<usize>,
    time: super::time::Timers,
}

static KEY: u8 = 0;

fn calls() -> Rc<Calls> {
    execution::current().entry(&KEY, Calls::default)
}

impl Calls {
    fn innermost(&self) -> Option<Rc<Frame>> {
        self.frames.borrow().get(&checker::thread_index())?.last().cloned()
    }

    fn is_inside(&self) -> bool {
        let is_step = |frame: &Rc<Frame>| !matches!(frame.purpose, Purpose::Other(_));
        let frames = self.frames.borrow();
        frames.get(&checker::thread_index()).is_some_and(|frames| frames.iter().any(is_step))
    }

    fn deliver_wakes(&self) {
        self.wakes.take().iter().for_each(|sleeper| sleeper.deliver());
    }
}

/// Whether the hooks are in force.
fn is_on() -> bool {
    !super::abandoned() && controls::by_call()
}

/// Whether the calling thread is in the middle of a step, where the checker must not switch threads.
pub(crate) fn is_inside() -> bool {
    let calls = execution::current().existing::<Calls>(&KEY);
    calls.is_some_and(|calls| calls.is_inside())
}

/// Keep it until the shipped code has returned.
#[must_use]
pub(crate) struct Call(Option<Rc<Frame>>);

// SAFETY: a checker runs all of a model's threads on one OS thread.
unsafe impl Send for Call {}

impl Call {
    const OFF: Self = Self(None);

    /// Lets the checker switch threads, unless this call is part of another.
    fn begin(purpose: Purpose, caller: Option<Rc<dyn Caller>>, line: Option<Line>) -> Self {
        let calls = calls();
        let noted = || calls.lines.borrow().get(&checker::thread_index()).copied();
        let line = line.or_else(noted).unwrap_or(Location::caller());
        if !calls.is_inside() && !matches!(purpose, Purpose::Other(_)) {
            calls.everything.step();
        }
        let frame = Rc::new(Frame { purpose, caller, line, is_timed: Cell::new(false) });
        let mut frames = calls.frames.borrow_mut();
        frames.entry(checker::thread_index()).or_default().push(Rc::clone(&frame));
        Self(Some(frame))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let Some(frame) = self.0.take().filter(|_| !super::abandoned()) else { return };
        if let Purpose::Lock(visit) = &frame.purpose {
            visit.finish(&frame);
        }
        let calls = calls();
        calls.frames.borrow_mut().get_mut(&checker::thread_index()).and_then(Vec::pop);
        if !calls.is_inside() {
            calls.deliver_wakes();
        }
    }
}

/// Notes the user's line, for the report of a deadlock. A public call that can take a lock or block
/// does this first, or passes its caller on to one that does.
#[track_caller]
pub(crate) fn note_caller() {
    // One public call may be made of others.
    let own_source = file!().rsplit_once("sys").map_or("", |(folder, _)| folder);
    if is_on() && !Location::caller().file().starts_with(own_source) {
        calls().lines.borrow_mut().insert(checker::thread_index(), Location::caller());
    }
}

/// A call that never blocks, and whose every race is on an atomic that the checker sees.
pub(crate) fn brief() -> Call {
    if is_on() { Call::begin(Purpose::Brief, None, None) } else { Call::OFF }
}

/// A call that reads what any other call may change, such as a thread's state or a lock's.
pub(crate) fn observe() -> Call {
    let call = brief();
    if call.0.is_some() {
        calls().everything.write();
    }
    call
}

/// A look at the clock.
pub(super) fn read_clock() -> Call {
    let call = brief();
    if call.0.is_some() {
        calls().time.clock.write();
    }
    call
}
