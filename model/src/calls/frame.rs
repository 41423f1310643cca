//! The calls that are in progress, and what each knows.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use smallvec::SmallVec;

use super::releases::Releases;
use crate::basics::{Line, Object};
use crate::engine::{self, Baton, Coin, Point, Wake};
use crate::execution::{Here, Row};
use crate::machine::{by_call, live, looping, owners, step_on_everything, trace};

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

pub(super) struct Owner {
    pub(super) caller: Rc<dyn Caller>,
    pub(super) line: Option<Line>,
    pub(super) depth: u64,
}

/// One lock. It outlives the header for as long as a ticket or a moved header has it.
pub(super) struct LockState {
    pub(super) object: Object,
    pub(super) owner: RefCell<Option<Owner>>,
    pub(super) baton: Baton,
    /// Who owns the lock, and who is queued.
    pub(super) queue: Point,
    /// A notification reads this, and a waiter that may leave without one writes it.
    pub(super) wait_set: Point,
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
    InTurn,
    /// A timeout, an interrupt or a spurious wake-up has ended it, or could have. A wait then races with each notification.
    Early,
}

/// One call's part in a lock.
pub(super) struct Visit {
    pub(super) lock: Rc<LockState>,
    pub(super) kind: Kind,
    /// How many levels it has on getting the lock.
    pub(super) depth: Cell<u64>,
    /// Set when the call resumes after blocking, and cleared at the end of that step.
    pub(super) resumed: Cell<Option<Resumed>>,
    pub(super) coin: Cell<Option<Rc<Coin>>>,
    pub(super) chosen: Cell<Option<u64>>,
    /// Whether a wait has ended for no reason. The calls on one ticket share it.
    pub(super) spurious: OnceCell<Rc<Cell<bool>>>,
    pub(super) is_interruptible: Cell<bool>,
}

impl Visit {
    pub(super) fn is_wait(&self) -> bool {
        matches!(self.kind, Kind::Wait | Kind::WaitTicket)
    }

    pub(super) fn returns_with_lock(&self) -> bool {
        matches!(self.kind, Kind::Enter | Kind::Wait)
    }

    pub(super) fn acquire(&self, here: &Here, frame: &Frame) {
        let Some(caller) = frame.caller.clone().filter(|it| !self.lock.is_owned_by(&**it)) else {
            return;
        };
        self.lock.baton.take(here);
        self.lock.waiters.borrow_mut().retain(|waiter| waiter.caller.id() != caller.id());
        self.lock.owner.replace(Some(Owner { caller, line: frame.line, depth: self.depth.get() }));
        looping::change(here, self.lock.object);
        frame.note(here, if self.is_wait() { "has again" } else { "lock" });
    }

    pub(super) fn touch_queue(&self, here: &Here) {
        match self.kind {
            Kind::Attempt | Kind::WaitTicket => self.lock.queue.write(here),
            _ => self.lock.queue.read_in_order(here, here.execution.learned.borrow().is_observed),
        }
    }

    /// Records the conflicts of a step that began by resuming. Call it after taking the baton, or loom would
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

/// What a call does, as far as blocking goes.
pub(super) enum Purpose {
    /// It never blocks.
    Brief,
    Lock(Visit),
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

    pub(super) fn visit(&self) -> Option<&Visit> {
        if let Purpose::Lock(visit) = &self.purpose { Some(visit) } else { None }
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
        let object = self.visit().map(|visit| visit.lock.object);
        trace::push(here, Row { line: self.line, ..trace::row(here, call, object) });
    }
}

/// A thread that is blocked in a call.
#[derive(Clone)]
pub(super) struct Asleep {
    pub(super) frame: Option<Rc<Frame>>,
    /// It waits only for its lock to be free.
    pub(super) is_queued: bool,
}

/// The calls of one execution. Threads here are the engine's, by index.
pub(super) struct Calls {
    pub(super) asleep: RefCell<BTreeMap<usize, Asleep>>,
    /// Threads to wake when the step is over. Under loom a wake-up passes on all that the waker has
    /// done so far, and may switch threads at the next access.
    pub(super) wakes: RefCell<Vec<usize>>,
    /// Every call reads this. One that looks at the state of all locks or threads writes it.
    pub(super) everything: Point,
    /// Orders timeouts with `Instant::now`. Under loom a timeout reads it and `now` writes it, so that only
    /// a program which asks the time pays for their order. Under the search `now` reads it.
    pub(super) clock: Point,
    /// The budget of spurious wake-ups.
    pub(super) budget: Point,
    /// Every lock that has been used.
    pub(super) locks: RefCell<Vec<Weak<LockState>>>,
}

pub(super) fn calls(here: &Here) -> &Calls {
    here.execution.calls.get(|| Calls {
        asleep: RefCell::default(),
        wakes: RefCell::default(),
        everything: Point::new(Object::EVERYTHING),
        clock: Point::new(Object::CLOCK),
        budget: Point::new(Object::NONE),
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

pub(super) fn deliver_wakes(here: &Here) {
    let Calls { wakes, asleep, .. } = calls(here);
    if wakes.borrow().is_empty() {
        return;
    }
    for thread in wakes.take() {
        let Some(Asleep { frame, is_queued }) = asleep.borrow().get(&thread).cloned() else {
            continue;
        };
        let visit =
            frame.as_deref().and_then(Frame::visit).filter(|visit| visit.returns_with_lock());
        let is_notified =
            || frame.iter().flat_map(|it| &it.caller).any(|caller| caller.is_queued());
        let why = match visit {
            Some(_) if is_queued => Wake::LockIsFree,
            Some(visit) if is_notified() => Wake::CauseThenLock(&visit.lock.baton),
            // The hooks for a lock make an interrupt race with whatever else ends the call.
            _ if frame.as_deref().and_then(Frame::visit).is_some() => Wake::Cause,
            _ if may_be_interrupted(here, frame.as_deref()) => Wake::OneOfSeveral,
            _ => Wake::Cause,
        };
        engine::wake(here, thread, why);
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

/// Keep it until the shipped code has returned.
#[must_use]
pub struct Call {
    pub(super) frame: Option<Rc<Frame>>,
}

// SAFETY: an engine runs all of a model's threads on one OS thread.
unsafe impl Send for Call {}

impl Call {
    pub(super) const OFF: Self = Self { frame: None };

    /// Lets the engine switch threads, unless this call is part of another. The search also waits
    /// until `wants` is free.
    pub(super) fn begin(
        here: &Here,
        frame: Rc<Frame>,
        object: Object,
        wants: Option<&Baton>,
    ) -> Self {
        let depth = here.thread.depth.get();
        here.thread.is_line_new.set(false);
        if !matches!(frame.purpose, Purpose::Other(_)) {
            looping::begin(here, object);
            if depth == 0 {
                looping::paced(here, || calls(here).everything.step(here, wants));
            }
        }
        if frame.is_one_step() {
            here.thread.depth.set(depth + 1);
            // Taking a free lock is the same whoever has held it.
            if wants.is_none() {
                engine::note_call(here);
            }
        }
        here.thread.calls_open.update(|calls| calls + 1);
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
        if let Some(visit) = frame.visit() {
            if visit.returns_with_lock() {
                visit.acquire(here, &frame);
            }
            visit.end_step(here);
            if let Some(coin) = visit.coin.take() {
                engine::same_step(|| coin.toss());
            }
        } else if frame.has_blocked.get() {
            frame.note(here, "wakes");
        }
        frames(here).borrow_mut().pop();
        here.thread.depth.update(|depth| depth - u32::from(frame.is_one_step()));
        here.thread.calls_open.update(|calls| calls - 1);
        if here.thread.depth.get() == 0 {
            deliver_wakes(here);
            if !matches!(frame.purpose, Purpose::Brief) {
                looping::change(here, Object::EVERYTHING);
            }
            owners::after_operation(here);
        }
    }
}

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
    let is_plain = |here: &Here| {
        let facts = &here.execution.facts;
        cfg!(engine = "loom")
            || (facts.interrupted == 0 && !facts.is_observed && !facts.reads_clock)
    };
    hooked().filter(is_plain).map_or(Call::OFF, |here| Call::brief_on(&here, Object::NONE))
}

/// A call that reads what any other call may change, such as a thread's state or a lock's.
pub fn observe() -> Call {
    let Some(here) = &live() else { return Call::OFF };
    if !by_call(here) {
        looping::begin(here, Object::EVERYTHING);
        step_on_everything(here);
        return Call::begin(
            here,
            Rc::new(Frame::new(here, Purpose::Other("a look"), None)),
            Object::NONE,
            None,
        );
    }
    here.execution.learned.borrow_mut().is_observed = true;
    let call = Call::brief_on(here, Object::EVERYTHING);
    calls(here).everything.write(here);
    looping::change(here, Object::LABELS);
    call
}

/// A scheduling point just before a thread's state goes back to `Runnable`, so that another can still see it waiting.
pub fn stop_showing() {
    if let Some(here) = &hooked().filter(|here| here.execution.facts.is_observed) {
        looping::paced(here, || engine::step_for_search(here));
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
