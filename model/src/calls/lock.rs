//! The hooks for calls on a lock.
//!
//! Whoever gets a lock takes its [`LockEdges`], so the engine tries each order of owners, and orders each
//! one's memory before the next's. An enter that blocks and an exit commute with each other, unless
//! the model looks at who is queued: each release wakes every queued thread. Any call that can give up,
//! or that holds a place in the queue, commutes with no other on the lock.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

use super::blocked;
use super::frame::{Call, Caller, Frame, Purpose, ToCaller, calls, hooked, innermost};
use super::general::brief;
use super::lock_state::{Kind, LockCall, LockState, Waiter};
use super::releases::{self, Releases};
use crate::basics::{Line, Object};
use crate::engine::{Coin, ConflictPoint, LockEdges};
use crate::execution::{Here, Row};
use crate::machine::{Home, Lazy, LazyInit, blocking, here, looping, trace};

/// Gives up every level, and returns how many there were.
fn release(here: &Here, lock: &Rc<LockState>) -> u64 {
    let depth = lock.owner.take().map_or(0, |owner| owner.depth);
    lock.releases.note(here);
    lock.edges.release(here);
    looping::change(here, lock.object);
    for caller in queued_for(here, lock) {
        caller.wake();
    }
    depth
}

/// The callers that are blocked in the queue of `lock`.
fn queued_for(here: &Here, lock: &Rc<LockState>) -> Vec<Rc<dyn Caller>> {
    let mut queued = Vec::new();
    for blocked in calls(here).blocked.borrow().values() {
        if let Some(frame) = &blocked.frame
            && let Some(lock_call) = frame.lock_call()
            && let Some(caller) = &frame.caller
            && Rc::ptr_eq(&lock_call.lock, lock)
            && caller.is_queued()
        {
            queued.push(Rc::clone(caller));
        }
    }
    queued
}

/// The end of a context, which gives up all its locks in one step.
pub fn release_all(me: &impl ToCaller) -> Call {
    let Some(here) = &hooked() else { return Call::OFF };
    let me = me.to_caller();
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
pub struct WaitSet(Lazy<SetState>);

struct SetState {
    object: Object,
    point: ConflictPoint,
}

impl LazyInit for SetState {
    type Args = ();

    fn init((): ()) -> Self {
        let object = here().execution.new_object();
        Self { object, point: ConflictPoint::new(object) }
    }
}

impl WaitSet {
    #[allow(clippy::new_without_default, reason = "as the real one")]
    pub const fn new() -> Self {
        Self(Lazy::later(()))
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
pub struct Lock(Lazy<Handle>);

/// A clone stands for the same lock.
#[derive(Clone)]
struct Handle {
    home: Home,
    state: Rc<LockState>,
}

impl LazyInit for Handle {
    type Args = ();

    fn init((): ()) -> Self {
        let here = here();
        let object = here.execution.new_object();
        let state = Rc::new(LockState {
            object,
            owner: RefCell::new(None),
            edges: LockEdges::new(object),
            queue: ConflictPoint::new(here.execution.new_object()),
            wait_set: ConflictPoint::new(here.execution.new_object()),
            releases: Releases::default(),
            waiters: RefCell::default(),
        });
        calls(&here).locks.borrow_mut().push(Rc::downgrade(&state));
        Self { home: Home::of(&here), state }
    }
}

/// What a ticket has in a model.
pub struct Ticket {
    /// The call that made it.
    maker: Option<Rc<Frame>>,
    home: Home,
}

crate::basics::shared_by_threads!(Lock, Ticket, WaitSet);

/// A call that may or may not get the lock, and asks the shipped code which.
pub struct Attempt<Holds: Fn() -> bool> {
    call: Call,
    holds: Holds,
}

impl<Holds: Fn() -> bool> Drop for Attempt<Holds> {
    fn drop(&mut self) {
        let Some(frame) = &self.call.frame else { return };
        let Some(here) = &hooked() else { return };
        if (self.holds)() {
            return served();
        }
        frame.note(here, "fails to lock");
        if let Some(LockCall { lock, .. }) = frame.lock_call() {
            lock.edges.find_taken(here);
            lock.releases.find_held();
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
        Self(Lazy::later(()))
    }

    /// Another handle on the same lock.
    pub fn share(&self) -> Self {
        let handle = &*self.0;
        // Each call on a guard starts here, and goes on to use its thread's record.
        handle.home.check_if_live();
        Self(Lazy::now(handle.clone()))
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
        prepare: impl FnOnce(&Here, &Frame, &LockCall),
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
        let is_part = with_lock_call(|here, _, lock_call| {
            lock_call.kind == Kind::Attempt && Rc::ptr_eq(&lock_call.lock, self.state(here))
        });
        let call =
            if is_part == Some(true) { Call::OFF } else { self.call(Kind::Attempt, me, nest) };
        Attempt { call, holds }
    }

    /// The lock is released here first, because the shipped exit may run a waker, which may switch threads.
    pub fn exit(&self, me: &impl ToCaller) -> Call {
        // Dropping a guard has no line, so it goes by that of its lock.
        let is_guard = hooked().is_some_and(|here| !here.thread.is_line_new.get());
        self.call(Kind::Other, me, |here, frame, LockCall { lock, .. }| {
            if !frame.caller_owns(lock) {
                return;
            }
            let mut owner = lock.owner.borrow_mut();
            let Some(held) = owner.as_mut() else { return };
            held.depth -= 1;
            let is_last = held.depth == 0;
            let line = if is_guard { held.line } else { frame.line };
            drop(owner);
            trace::push(here, Row { line, ..trace::row(here, "unlock", Some(lock.object)) });
            if is_last {
                release(here, lock);
            }
        })
    }

    pub fn wait(&self, me: &impl ToCaller, is_interruptible: bool, set: Option<&WaitSet>) -> Call {
        self.call(Kind::Wait, me, |here, frame, lock_call| {
            lock_call.is_interruptible.set(is_interruptible);
            release_to_wait(here, frame, lock_call, set);
        })
    }

    pub fn begin_wait(&self, me: &impl ToCaller, set: Option<&WaitSet>) -> Call {
        self.call(Kind::WaitTicket, me, |here, frame, lock_call| {
            release_to_wait(here, frame, lock_call, set)
        })
    }

    pub fn begin_wait_uninterruptibly(&self, me: &impl ToCaller, set: Option<&WaitSet>) -> Call {
        self.call(Kind::WaitTicket, me, |here, frame, lock_call| {
            lock_call.is_interruptible.set(false);
            release_to_wait(here, frame, lock_call, set);
        })
    }

    /// For a call that only asks which lock `set` has waiters on.
    pub fn look_at(&self, me: &impl ToCaller, set: &WaitSet) -> Call {
        self.call(Kind::Other, me, |here, _, _| set.0.point.read(here))
    }

    pub fn notify(&self, me: &impl ToCaller, only_one: bool, set: Option<&WaitSet>) -> Call {
        let choose = |here: &Here| {
            let lock = self.state(here);
            if !only_one || !lock.is_owned_by(&*me.to_caller()) {
                return None;
            }
            choose_waiter(here, lock, set)
        };
        // Under loom, looking at a coin is a scheduling point, so the waiter is chosen before the step.
        // Under the search a choice is part of a step, so the waiter is chosen inside it.
        let mut chosen = None;
        if cfg!(engine = "loom")
            && let Some(here) = &hooked()
        {
            chosen = choose(here);
        }
        self.call(Kind::Other, me, |here, frame, lock_call| {
            lock_call.lock.wait_set.read(here);
            if let Some(set) = set {
                set.0.point.write(here);
            }
            if cfg!(engine = "search") {
                chosen = choose(here);
            }
            lock_call.chosen.set(chosen);
            frame.note(here, if only_one { "notify" } else { "notify_all" });
        })
    }
}

/// Starts a call on `lock`, and runs `prepare` in its first step. `line` replaces the thread's own.
fn begin(
    here: &Here,
    lock: &Rc<LockState>,
    kind: Kind,
    me: Rc<dyn Caller>,
    line: Option<Line>,
    prepare: impl FnOnce(&Here, &Frame, &LockCall),
) -> Call {
    let is_owner = lock.is_owned_by(&*me);
    let lock_call = LockCall {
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
    let frame = Frame::new(here, Purpose::Lock(lock_call), Some(me));
    let frame = Rc::new(Frame { line: line.or(frame.line), ..frame });
    // If nobody can tell, the search need not have the thread queue.
    let skips_queue = cfg!(engine = "search")
        && kind == Kind::Enter
        && !is_owner
        && !here.execution.facts.is_observed
        && !here.is_panicking();
    let begin =
        |wants: Option<&LockEdges>| Call::begin(here, Rc::clone(&frame), lock.object, wants);
    let call = if skips_queue {
        let call = blocked::listed(here, Some(&frame), false, || begin(Some(&lock.edges)));
        blocking::raise_if_failed(here);
        call
    } else {
        begin(None)
    };
    if let Some(lock_call) = frame.lock_call() {
        lock_call.touch_queue(here);
        prepare(here, &frame, lock_call);
    }
    call
}

/// Adds a level if the caller owns the lock already.
fn nest(here: &Here, frame: &Frame, lock_call: &LockCall) {
    if frame.caller_owns(&lock_call.lock) {
        if let Some(owner) = &mut *lock_call.lock.owner.borrow_mut() {
            owner.depth += 1;
        }
        frame.note(here, "lock again");
    }
}

fn release_to_wait(here: &Here, frame: &Frame, lock_call: &LockCall, set: Option<&WaitSet>) {
    if let Some(set) = set {
        set.0.point.write(here);
    }
    let Some(me) = &frame.caller else { return };
    if !lock_call.lock.is_owned_by(&**me) {
        return;
    }
    if here.rules().notify_any {
        let coin = Rc::new(Coin::new());
        lock_call.coin.set(Some(Rc::clone(&coin)));
        lock_call.lock.waiters.borrow_mut().push(Waiter {
            caller: Rc::clone(me),
            coin,
            condition: set.map(|set| set.0.object),
        });
    }
    frame.note(here, "wait on");
    lock_call.depth.set(release(here, &lock_call.lock));
}

impl Ticket {
    /// For a ticket that the call in progress makes.
    #[allow(clippy::new_without_default, reason = "as the real one")]
    pub fn new() -> Self {
        Self { maker: hooked().and_then(|here| innermost(&here)), home: Home::new() }
    }

    /// A call on the ticket, unless the call that made it, or another on it, is still in progress.
    pub fn call(&self) -> Call {
        self.home.check();
        let Some((first, here)) = self.maker.as_deref().zip(hooked()) else { return Call::OFF };
        let Some((made, me)) = first.lock_call().zip(first.caller.clone()) else {
            return Call::OFF;
        };
        let is_mine = |_: &Here, frame: &Frame, lock_call: &LockCall| {
            Rc::ptr_eq(&lock_call.lock, &made.lock)
                && frame.caller.as_ref().is_some_and(|caller| caller.id() == me.id())
        };
        if with_lock_call(is_mine) == Some(true) {
            return Call::OFF;
        }
        let kind = if made.is_wait() { Kind::WaitTicket } else { Kind::Attempt };
        begin(&here, &made.lock, kind, me, first.line, |_, _, lock_call| {
            lock_call.depth.set(made.depth.get());
            lock_call.is_interruptible.set(made.is_interruptible.get());
            lock_call.spurious.get_or_init(|| Rc::clone(made.spurious.get_or_init(Rc::default)));
        })
    }

    /// Whether its wait was ended for no reason, and not by its timeout.
    pub fn woke_spuriously(&self) -> bool {
        let made = self.maker.as_deref().and_then(Frame::lock_call);
        made.and_then(|made| made.spurious.get()).is_some_and(|spurious| spurious.get())
    }
}

/// Runs `body` if the thread's innermost call is on a lock.
fn with_lock_call<R>(body: impl FnOnce(&Here, &Frame, &LockCall) -> R) -> Option<R> {
    let here = hooked()?;
    let frame = innermost(&here)?;
    Some(body(&here, &frame, frame.lock_call()?))
}

/// The call in progress has got its lock.
pub fn served() {
    with_lock_call(|here, frame, lock_call| lock_call.acquire(here, frame));
}

/// The id of the thread that the `notify` in progress is to pick, if the engine has chosen one.
pub fn chosen_waiter() -> Option<u64> {
    with_lock_call(|_, _, lock_call| lock_call.chosen.take())?
}
