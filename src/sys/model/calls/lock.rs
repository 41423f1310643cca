//! The hooks for calls on a lock.
//!
//! Whoever gets a lock takes its [`Baton`], so loom tries each order of owners, and orders each
//! one's memory before the next's. An enter that blocks and an exit commute with each other: the
//! order of the queue does not matter, because each release wakes every queued thread. Any call that
//! can give up, or that holds a place in the queue, commutes with no other on the lock.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use super::{Call, Caller, Frame, Line, Point, Purpose, ToCaller, calls, is_on};
use crate::sys::model::checker::{Baton, Coin, Snapshot, same_step};
use crate::sys::model::controls;
use crate::sys::model::home::Home;

pub(super) struct Owner {
    pub(super) holder: Option<u32>,
    pub(super) name: String,
    pub(super) line: Line,
    depth: u64,
}

/// A thread in the wait set, of which a `notify` may ask whether it is the one.
struct Waiter {
    caller: Rc<dyn Caller>,
    coin: Rc<Coin>,
}

/// One lock. It outlives the header for as long as a ticket or a moved header has it.
#[derive(Default)]
pub(super) struct State {
    pub(super) owner: RefCell<Option<Owner>>,
    baton: Baton,
    /// Who owns the lock, and who is queued.
    queue: Point,
    /// A notification reads this, and a waiter that may leave without one writes it.
    wait_set: Point,
    waiters: RefCell<Vec<Waiter>>,
    /// The rest of the header.
    fields: Point,
    published: RefCell<Vec<Snapshot>>,
}

impl State {
    fn is_owned_by(&self, caller: &dyn Caller) -> bool {
        self.owner.borrow().as_ref().is_some_and(|owner| owner.holder == caller.holder())
    }

    /// Gives up every level, and returns how many there were.
    fn release(self: &Rc<Self>) -> u64 {
        let depth = self.owner.take().map_or(0, |owner| owner.depth);
        self.baton.release();
        let is_queued = |frame: &Rc<Frame>| {
            let caller = frame.caller.clone().filter(|caller| caller.is_queued());
            caller.filter(|_| frame.visit().is_some_and(|visit| Rc::ptr_eq(&visit.lock, self)))
        };
        let calls = calls();
        let frames: Vec<_> =
            calls.asleep.borrow().values().flat_map(|it| it.frame.clone()).collect();
        frames.iter().filter_map(is_queued).for_each(|caller| caller.wake());
        depth
    }

    /// Asks each waiter but the last whether it is the one.
    fn choose_waiter(&self) -> Option<u64> {
        self.waiters.borrow_mut().retain(|waiter| !waiter.caller.is_queued());
        let asked: Vec<_> =
            self.waiters.borrow().iter().map(|it| (it.caller.id(), Rc::clone(&it.coin))).collect();
        let (last, others) = asked.split_last()?;
        Some(others.iter().find(|(_, coin)| !coin.is_heads()).unwrap_or(last).0)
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

/// One call's part in a lock.
pub(crate) struct Visit {
    pub(super) lock: Rc<State>,
    pub(super) kind: Kind,
    /// How many levels it has on getting the lock.
    depth: Cell<u64>,
    /// Set from a resumption until the points have been touched for it. True for the wait set too.
    resumed: Cell<Option<bool>>,
    coin: Cell<Option<Rc<Coin>>>,
    chosen: Cell<Option<u64>>,
    /// Whether a wait has ended for no reason. The calls on one ticket share it.
    pub(super) spurious: RefCell<Rc<Cell<bool>>>,
    pub(super) is_interruptible: Cell<bool>,
}

impl Frame {
    pub(super) fn visit(&self) -> Option<&Visit> {
        if let Purpose::Lock(visit) = &self.purpose { Some(visit) } else { None }
    }
}

impl Visit {
    pub(super) fn is_wait(&self) -> bool {
        matches!(self.kind, Kind::Wait | Kind::WaitTicket)
    }

    fn acquire(&self, frame: &Frame) {
        let Some(caller) = frame.caller.as_deref() else { return };
        if !self.lock.is_owned_by(caller) {
            self.lock.baton.take();
            let (id, name, line, depth) =
                (caller.id(), caller.name(), frame.line, self.depth.get());
            self.lock.owner.replace(Some(Owner { holder: caller.holder(), name, line, depth }));
            self.lock.waiters.borrow_mut().retain(|waiter| waiter.caller.id() != id);
        }
    }

    fn touch_queue(&self) {
        match self.kind {
            Kind::Enter | Kind::Wait | Kind::Other => self.lock.queue.read(),
            Kind::Attempt | Kind::WaitTicket => self.lock.queue.write(),
        }
    }

    /// The call has woken. `early` says that it may leave the wait set with no notification.
    pub(super) fn resume(&self, early: bool) {
        self.resumed.set(Some(early));
    }

    /// Ends a step that began by resuming. This follows the taking of the baton: loom would not try
    /// the owners in the other order if a point had already put this step after the last owner's.
    pub(super) fn end_step(&self) {
        if let Some(early) = self.resumed.take() {
            self.touch_queue();
            if early && self.is_wait() {
                self.lock.wait_set.write();
            }
            calls().everything.read();
        }
    }

    /// A scheduling point. It follows the release and its wake-ups, so that no notifier must see it.
    pub(super) fn toss_coin(&self) {
        if let Some(coin) = self.coin.take() {
            coin.toss();
        }
    }

    pub(super) fn finish(&self, frame: &Frame) {
        if matches!(self.kind, Kind::Enter | Kind::Wait) {
            self.acquire(frame);
        }
        self.end_step();
        if let Some(coin) = self.coin.take() {
            same_step(|| coin.toss());
        }
    }
}

/// What a header has in a model, beside its word. A clone stands for the same lock.
#[derive(Clone)]
pub(crate) struct Lock {
    home: Home,
    /// Empty in zeroed memory.
    state: OnceCell<Rc<State>>,
}

/// What a ticket has in a model.
pub(crate) struct Ticket(Option<Rc<Frame>>, Home);

super::super::shared_by_threads!(Lock, Ticket);

/// A call that may or may not get the lock, and asks the shipped code which.
pub(crate) struct Attempt<Holds: Fn() -> bool>(Call, Holds);

impl<Holds: Fn() -> bool> Drop for Attempt<Holds> {
    fn drop(&mut self) {
        if self.0.0.is_some() && is_on() && (self.1)() {
            served();
        }
    }
}

impl Lock {
    pub(crate) fn new() -> Self {
        Self { home: Home::here(), state: OnceCell::new() }
    }

    /// Another handle on the same lock.
    pub(crate) fn share(&self) -> Self {
        // Each call on a guard starts here, and goes on to use its thread's record.
        if !crate::sys::abandoned() {
            self.home.check_pointers();
        }
        if is_on() {
            self.state();
        }
        self.clone()
    }

    fn state(&self) -> &Rc<State> {
        self.home.check_now();
        self.state.get_or_init(Rc::default)
    }

    fn call(
        &self,
        kind: Kind,
        me: &impl ToCaller,
        prepare: impl FnOnce(&Visit, &Rc<dyn Caller>),
    ) -> Call {
        if is_on() { begin(self.state(), kind, me.to_caller(), None, prepare) } else { Call::OFF }
    }

    pub(crate) fn enter(&self, me: &impl ToCaller) -> Call {
        self.call(Kind::Enter, me, nest)
    }

    /// An enter that may return without the lock. `holds` says whether the caller has it.
    pub(crate) fn attempt<Holds: Fn() -> bool>(
        &self,
        me: &impl ToCaller,
        holds: Holds,
    ) -> Attempt<Holds> {
        // One attempt may be made of several.
        let is_mine =
            |visit: &Visit| visit.kind == Kind::Attempt && Rc::ptr_eq(&visit.lock, self.state());
        let is_part = with_visit(|visit, _| is_mine(visit)) == Some(true);
        Attempt(if is_part { Call::OFF } else { self.call(Kind::Attempt, me, nest) }, holds)
    }

    /// The baton goes first, because the shipped exit may run a waker, which may switch threads.
    pub(crate) fn exit(&self, me: &impl ToCaller) -> Call {
        self.call(Kind::Other, me, |Visit { lock, .. }, me| {
            let left = lock.owner.borrow_mut().as_mut().filter(|it| it.holder == me.holder()).map(
                |owner| {
                    owner.depth -= 1;
                    owner.depth
                },
            );
            if left == Some(0) {
                lock.release();
            }
        })
    }

    pub(crate) fn wait(&self, me: &impl ToCaller, is_interruptible: bool) -> Call {
        self.call(Kind::Wait, me, |visit, me| {
            visit.is_interruptible.set(is_interruptible);
            release_to_wait(visit, me);
        })
    }

    pub(crate) fn begin_wait(&self, me: &impl ToCaller) -> Call {
        self.call(Kind::WaitTicket, me, release_to_wait)
    }

    pub(crate) fn notify(&self, me: &impl ToCaller, only_one: bool) -> Call {
        // Looking at a coin is a scheduling point, so it comes before the step.
        let chooses = only_one && is_on() && self.state().is_owned_by(&*me.to_caller());
        let chosen = chooses.then(|| self.state().choose_waiter()).flatten();
        self.call(Kind::Other, me, |visit, _| {
            visit.lock.wait_set.read();
            visit.chosen.set(chosen);
        })
    }

    /// A call that reads the header's other fields.
    pub(crate) fn read_fields(&self) -> Call {
        self.on_fields(|lock| lock.fields.read())
    }

    /// A call that may write them.
    pub(crate) fn write_fields(&self) -> Call {
        self.on_fields(|lock| lock.fields.write())
    }

    /// A call that writes them, and happens-before each later [`acquire_fields`](Self::acquire_fields).
    pub(crate) fn publish_fields(&self) -> Call {
        self.on_fields(|lock| {
            lock.fields.write();
            lock.published.borrow_mut().push(same_step(Snapshot::take));
        })
    }

    pub(crate) fn acquire_fields(&self) -> Call {
        self.on_fields(|lock| {
            lock.fields.read();
            same_step(|| lock.published.borrow().iter().for_each(Snapshot::acquire));
        })
    }

    fn on_fields(&self, touch: impl FnOnce(&State)) -> Call {
        let call = super::brief();
        if call.0.is_some() {
            touch(self.state());
        }
        call
    }
}

fn begin(
    lock: &Rc<State>,
    kind: Kind,
    me: Rc<dyn Caller>,
    line: Option<Line>,
    prepare: impl FnOnce(&Visit, &Rc<dyn Caller>),
) -> Call {
    // A wait by a thread that does not own the lock fails at once.
    let kind = if kind == Kind::Wait && !lock.is_owned_by(&*me) { Kind::Other } else { kind };
    let visit = Visit {
        lock: Rc::clone(lock),
        kind,
        depth: Cell::new(1),
        resumed: Cell::new(None),
        coin: Cell::new(None),
        chosen: Cell::new(None),
        spurious: RefCell::default(),
        is_interruptible: Cell::new(true),
    };
    let call = Call::begin(Purpose::Lock(visit), Some(Rc::clone(&me)), line);
    if let Some(visit) = call.0.as_deref().and_then(Frame::visit) {
        visit.touch_queue();
        prepare(visit, &me);
    }
    call
}

fn nest(visit: &Visit, me: &Rc<dyn Caller>) {
    if let Some(owner) =
        visit.lock.owner.borrow_mut().as_mut().filter(|it| it.holder == me.holder())
    {
        owner.depth += 1;
    }
}

fn release_to_wait(visit: &Visit, me: &Rc<dyn Caller>) {
    // A wait that finds an interrupt keeps the lock.
    if !visit.lock.is_owned_by(&**me) || (visit.is_interruptible.get() && me.glance_at_interrupt())
    {
        return;
    }
    if controls::settings().notify_any {
        let coin = Rc::new(Coin::new());
        visit.coin.set(Some(Rc::clone(&coin)));
        visit.lock.waiters.borrow_mut().push(Waiter { caller: Rc::clone(me), coin });
    }
    visit.depth.set(visit.lock.release());
}

impl Ticket {
    /// For a ticket that the call in progress makes.
    pub(crate) fn new() -> Self {
        Self(if is_on() { calls().innermost() } else { None }, Home::of_pointers())
    }

    /// A call on the ticket, unless the call that made it, or another on it, is still in progress.
    pub(crate) fn call(&self) -> Call {
        self.1.check_pointers();
        let Some(first) = self.0.as_deref().filter(|_| is_on()) else { return Call::OFF };
        let (Some(made), Some(me)) = (first.visit(), first.caller.clone()) else {
            return Call::OFF;
        };
        let is_mine = |visit: &Visit, frame: &Frame| {
            Rc::ptr_eq(&visit.lock, &made.lock) && frame.caller.iter().any(|it| it.id() == me.id())
        };
        if with_visit(is_mine) == Some(true) {
            return Call::OFF;
        }
        let kind = if made.is_wait() { Kind::WaitTicket } else { Kind::Attempt };
        begin(&made.lock, kind, me, Some(first.line), |visit, _| {
            visit.depth.set(made.depth.get());
            visit.spurious.replace(made.spurious.borrow().clone());
        })
    }

    /// Whether its wait was ended for no reason, and not by its timeout.
    pub(crate) fn woke_spuriously(&self) -> bool {
        self.0.as_deref().and_then(Frame::visit).is_some_and(|made| made.spurious.borrow().get())
    }
}

fn with_visit<R>(body: impl FnOnce(&Visit, &Frame) -> R) -> Option<R> {
    let frame = is_on().then(|| calls().innermost())??;
    Some(body(frame.visit()?, &frame))
}

/// The call in progress has got its lock.
pub(crate) fn served() {
    with_visit(Visit::acquire);
}

/// The id of the thread that the `notify` in progress is to pick, if the checker has chosen one.
pub(crate) fn chosen_waiter() -> Option<u64> {
    with_visit(|visit, _| visit.chosen.take())?
}
