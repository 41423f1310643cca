//! The hooks for calls on a lock.
//!
//! Whoever gets a lock takes its [`Baton`], so the engine tries each order of owners, and orders each
//! one's memory before the next's. An enter that blocks and an exit commute with each other, unless
//! the model looks at who is queued: each release wakes every queued thread. Any call that can give up,
//! or that holds a place in the queue, commutes with no other on the lock.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

use super::blocked;
use super::frame::{Call, Caller, Frame, Kind, LockState, Purpose, ToCaller, Visit, Waiter};
use super::frame::{brief, calls, hooked, innermost};
use super::releases::{self, Releases};
use crate::basics::{Line, Object};
use crate::engine::{Baton, Coin, Point};
use crate::execution::{Here, Row};
use crate::machine::{Born, Home, Late, blocking, here, looping, trace};

/// Gives up every level, and returns how many there were.
fn release(here: &Here, lock: &Rc<LockState>) -> u64 {
    let depth: u64 = lock.owner.take().map_or(0, |owner| owner.depth);
    lock.releases.note(here);
    lock.baton.release(here);
    looping::change(here, lock.object);
    let queued = |frame: &Rc<Frame>| {
        let is_here = frame.visit().is_some_and(|visit| Rc::ptr_eq(&visit.lock, lock));
        frame.caller.clone().filter(|caller| is_here && caller.is_queued())
    };
    let asleep = calls(here).asleep.borrow();
    let queued: Vec<Rc<dyn Caller>> =
        asleep.values().flat_map(|it| &it.frame).filter_map(queued).collect();
    drop(asleep);
    for caller in &queued {
        caller.wake();
    }
    depth
}

/// The end of a context, which gives up all its locks in one step.
pub fn release_all(me: &impl ToCaller) -> Call {
    let Some(here) = &hooked() else { return Call::OFF };
    let me: Rc<dyn Caller> = me.to_caller();
    let mut held: Vec<Rc<LockState>> =
        calls(here).locks.borrow().iter().filter_map(Weak::upgrade).collect();
    held.retain(|lock| lock.is_owned_by(&*me));
    let call = if held.is_empty() { Call::OFF } else { brief() };
    for lock in &held {
        drop(begin(here, lock, Kind::Other, Rc::clone(&me), None, |here, frame, _| {
            frame.note(here, "ends, and so unlocks");
            release(here, lock);
        }));
    }
    call
}

/// What a condition has in a model. Calls on it do not commute, even under different locks, since
/// one of them may then panic.
pub struct WaitSet(Late<SetState>);

struct SetState {
    object: Object,
    point: Point,
}

impl Born for SetState {
    type Seed = ();

    fn born((): ()) -> Self {
        let object = here().execution.new_object();
        Self { object, point: Point::new(object) }
    }
}

impl WaitSet {
    #[allow(clippy::new_without_default, reason = "as the real one")]
    pub const fn new() -> Self {
        Self(Late::later(()))
    }
}

/// Asks each waiter of `set` but the last whether it is the one.
fn choose_waiter(here: &Here, lock: &LockState, set: Option<&WaitSet>) -> Option<u64> {
    lock.waiters.borrow_mut().retain(|waiter| !waiter.caller.is_queued());
    let mut asked = lock.waiters.borrow().clone();
    asked.retain(|waiter| waiter.condition == set.map(|set| set.0.object));
    let (last, others) = asked.split_last()?;
    let chosen = others.iter().find(|waiter| !waiter.coin.is_heads(here)).unwrap_or(last);
    Some(chosen.caller.id())
}

/// What a header has in a model, beside its word.
pub struct Lock(Late<Handle>);

/// A clone stands for the same lock.
#[derive(Clone)]
struct Handle {
    home: Home,
    state: Rc<LockState>,
}

impl Born for Handle {
    type Seed = ();

    fn born((): ()) -> Self {
        let here = here();
        let object = here.execution.new_object();
        let state = Rc::new(LockState {
            object,
            owner: RefCell::new(None),
            baton: Baton::new(object),
            queue: Point::new(here.execution.new_object()),
            wait_set: Point::new(here.execution.new_object()),
            releases: Releases::default(),
            waiters: RefCell::default(),
        });
        calls(&here).locks.borrow_mut().push(Rc::downgrade(&state));
        Self { home: Home::of(&here), state }
    }
}

/// What a ticket has in a model.
pub struct Ticket(Option<Rc<Frame>>, Home);

crate::basics::shared_by_threads!(Lock, Ticket, WaitSet);

/// A call that may or may not get the lock, and asks the shipped code which.
pub struct Attempt<Holds: Fn() -> bool>(Call, Holds);

impl<Holds: Fn() -> bool> Drop for Attempt<Holds> {
    fn drop(&mut self) {
        if let Some((frame, here)) =
            self.0.frame.as_ref().and_then(|frame| Some((frame, hooked()?)))
        {
            if (self.1)() {
                return served();
            }
            frame.note(&here, "fails to lock");
            if let Some(Visit { lock, .. }) = frame.visit() {
                lock.baton.find_taken(&here);
                lock.releases.find_held();
            }
        }
    }
}

impl Clone for Lock {
    fn clone(&self) -> Self {
        self.share()
    }
}

impl Lock {
    #[allow(clippy::new_without_default, reason = "as the real one")]
    pub const fn new() -> Self {
        Self(Late::later(()))
    }

    /// Another handle on the same lock.
    pub fn share(&self) -> Self {
        let handle = &*self.0;
        // Each call on a guard starts here, and goes on to use its thread's record.
        handle.home.check_if_live();
        Self(Late::now(handle.clone()))
    }

    fn state(&self, here: &Here) -> &Rc<LockState> {
        let handle = &*self.0;
        handle.home.check_in(here);
        &handle.state
    }

    fn call(
        &self,
        kind: Kind,
        me: &impl ToCaller,
        prepare: impl FnOnce(&Here, &Frame, &Visit),
    ) -> Call {
        hooked().map_or(Call::OFF, |here| {
            begin(&here, self.state(&here), kind, me.to_caller(), None, prepare)
        })
    }

    pub fn enter(&self, me: &impl ToCaller) -> Call {
        self.call(Kind::Enter, me, nest)
    }

    /// Before an enter that never blocks: whether it is to fail, on a [stale view](super::releases).
    pub fn misses_release(&self) -> bool {
        let Some(here) = &releases::trying() else { return false };
        let lock = self.state(here);
        let misses = lock.releases.is_missed(here);
        if misses {
            trace::push(here, trace::row(here, releases::MISSED, Some(lock.object)));
        }
        misses
    }

    /// An enter that may return without the lock. `holds` says whether the caller has it.
    pub fn attempt<Holds: Fn() -> bool>(&self, me: &impl ToCaller, holds: Holds) -> Attempt<Holds> {
        // One attempt may be made of several.
        let is_part = with_visit(|here, _, visit| {
            visit.kind == Kind::Attempt && Rc::ptr_eq(&visit.lock, self.state(here))
        });
        Attempt(
            if is_part == Some(true) { Call::OFF } else { self.call(Kind::Attempt, me, nest) },
            holds,
        )
    }

    /// The baton goes first, because the shipped exit may run a waker, which may switch threads.
    pub fn exit(&self, me: &impl ToCaller) -> Call {
        // Dropping a guard has no line, so it goes by that of its lock.
        let is_guard = hooked().is_some_and(|here| !here.thread.is_line_new.get());
        self.call(Kind::Other, me, |here, frame, Visit { lock, .. }| {
            let mut owner = lock.owner.borrow_mut();
            let is_me = |holder: Option<u32>| frame.caller.iter().any(|me| me.holder() == holder);
            let Some(held) = owner.as_mut().filter(|it| is_me(it.caller.holder())) else { return };
            held.depth -= 1;
            let (is_last, line) = (held.depth == 0, if is_guard { held.line } else { frame.line });
            drop(owner);
            trace::push(here, Row { line, ..trace::row(here, "unlock", Some(lock.object)) });
            if is_last {
                release(here, lock);
            }
        })
    }

    pub fn wait(&self, me: &impl ToCaller, is_interruptible: bool, set: Option<&WaitSet>) -> Call {
        self.call(Kind::Wait, me, |here, frame, visit| {
            visit.is_interruptible.set(is_interruptible);
            release_to_wait(here, frame, visit, set);
        })
    }

    pub fn begin_wait(&self, me: &impl ToCaller, set: Option<&WaitSet>) -> Call {
        self.call(Kind::WaitTicket, me, |here, frame, visit| {
            release_to_wait(here, frame, visit, set)
        })
    }

    pub fn begin_wait_uninterruptibly(&self, me: &impl ToCaller, set: Option<&WaitSet>) -> Call {
        self.call(Kind::WaitTicket, me, |here, frame, visit| {
            visit.is_interruptible.set(false);
            release_to_wait(here, frame, visit, set);
        })
    }

    pub fn notify(&self, me: &impl ToCaller, only_one: bool, set: Option<&WaitSet>) -> Call {
        // Under loom, looking at a coin is a scheduling point, so it comes before the step.
        let choose = |here: &Here| {
            let lock = self.state(here);
            (only_one && lock.is_owned_by(&*me.to_caller()))
                .then(|| choose_waiter(here, lock, set))?
        };
        let early = hooked().filter(|_| cfg!(engine = "loom")).and_then(|here| choose(&here));
        self.call(Kind::Other, me, |here, frame, visit| {
            visit.lock.wait_set.read(here);
            set.inspect(|set| set.0.point.write(here));
            visit.chosen.set(if cfg!(engine = "loom") { early } else { choose(here) });
            frame.note(here, if only_one { "notify" } else { "notify_all" });
        })
    }
}

fn begin(
    here: &Here,
    lock: &Rc<LockState>,
    kind: Kind,
    me: Rc<dyn Caller>,
    line: Option<Line>,
    prepare: impl FnOnce(&Here, &Frame, &Visit),
) -> Call {
    let is_owner = lock.is_owned_by(&*me);
    let visit = Visit {
        lock: Rc::clone(lock),
        // A wait by a thread that does not own the lock fails at once.
        kind: if kind == Kind::Wait && !is_owner { Kind::Other } else { kind },
        depth: Cell::new(1),
        resumed: Cell::new(None),
        coin: Cell::new(None),
        chosen: Cell::new(None),
        spurious: OnceCell::new(),
        is_interruptible: Cell::new(true),
    };
    let frame = Frame::new(here, Purpose::Lock(visit), Some(me));
    let frame = Rc::new(Frame { line: line.or(frame.line), ..frame });
    // If nobody can tell, the search need not have the thread queue.
    let skips_queue = cfg!(engine = "search")
        && (kind, is_owner) == (Kind::Enter, false)
        && !here.execution.facts.is_observed
        && !here.is_panicking();
    let begin = |wants: Option<&Baton>| Call::begin(here, Rc::clone(&frame), lock.object, wants);
    let call = if skips_queue {
        let call = blocked::listed(here, Some(&frame), false, || begin(Some(&lock.baton)));
        blocking::raise_if_failed(here);
        call
    } else {
        begin(None)
    };
    if let Some(visit) = frame.visit() {
        visit.touch_queue(here);
        prepare(here, &frame, visit);
    }
    call
}

fn nest(here: &Here, frame: &Frame, visit: &Visit) {
    if frame.caller.iter().any(|me| visit.lock.is_owned_by(&**me)) {
        if let Some(owner) = &mut *visit.lock.owner.borrow_mut() {
            owner.depth += 1;
        }
        frame.note(here, "lock again");
    }
}

fn release_to_wait(here: &Here, frame: &Frame, visit: &Visit, set: Option<&WaitSet>) {
    set.inspect(|set| set.0.point.write(here));
    let Some(me) = frame.caller.as_ref().filter(|me| visit.lock.is_owned_by(&***me)) else {
        return;
    };
    if here.rules().notify_any {
        let coin = Rc::new(Coin::new());
        visit.coin.set(Some(Rc::clone(&coin)));
        visit.lock.waiters.borrow_mut().push(Waiter {
            caller: Rc::clone(me),
            coin,
            condition: set.map(|set| set.0.object),
        });
    }
    frame.note(here, "wait on");
    visit.depth.set(release(here, &visit.lock));
}

impl Ticket {
    /// For a ticket that the call in progress makes.
    #[allow(clippy::new_without_default, reason = "as the real one")]
    pub fn new() -> Self {
        Self(hooked().and_then(|here| innermost(&here)), Home::new())
    }

    /// A call on the ticket, unless the call that made it, or another on it, is still in progress.
    pub fn call(&self) -> Call {
        self.1.check();
        let Some((first, here)) = self.0.as_deref().zip(hooked()) else { return Call::OFF };
        let Some((made, me)) = first.visit().zip(first.caller.clone()) else { return Call::OFF };
        let is_mine = |_: &Here, frame: &Frame, visit: &Visit| {
            Rc::ptr_eq(&visit.lock, &made.lock) && frame.caller.iter().any(|it| it.id() == me.id())
        };
        if with_visit(is_mine) == Some(true) {
            return Call::OFF;
        }
        let kind = if made.is_wait() { Kind::WaitTicket } else { Kind::Attempt };
        begin(&here, &made.lock, kind, me, first.line, |_, _, visit| {
            visit.depth.set(made.depth.get());
            visit.is_interruptible.set(made.is_interruptible.get());
            visit.spurious.get_or_init(|| Rc::clone(made.spurious.get_or_init(Rc::default)));
        })
    }

    /// Whether its wait was ended for no reason, and not by its timeout.
    pub fn woke_spuriously(&self) -> bool {
        let made = self.0.as_deref().and_then(Frame::visit);
        made.and_then(|made| made.spurious.get()).is_some_and(|spurious| spurious.get())
    }
}

fn with_visit<R>(body: impl FnOnce(&Here, &Frame, &Visit) -> R) -> Option<R> {
    let here = hooked()?;
    let frame = innermost(&here)?;
    Some(body(&here, &frame, frame.visit()?))
}

/// The call in progress has got its lock.
pub fn served() {
    with_visit(|here, frame, visit| visit.acquire(here, frame));
}

/// The id of the thread that the `notify` in progress is to pick, if the engine has chosen one.
pub fn chosen_waiter() -> Option<u64> {
    with_visit(|_, _, visit| visit.chosen.take())?
}
