//! What the primitives that block have in common: hidden state, one step for each call, and a list of blocked threads.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use super::drops;
use crate::basics::Object;
use crate::calls::{self, Sleeper};
use crate::engine::{self, Point, Promise, Wake};
use crate::execution::{Blocker, Here};
use crate::heap::Whereabouts;
use crate::machine::races::{self, History, Kind};
use crate::machine::{Born, Deadline, Home, Late, blocking, here, live, looping, owners, trace};

pub(super) struct Gate<S: Hidden>(Late<Handle<S>>);

/// A call has a share of its own, since another thread may drop the primitive meanwhile.
struct Handle<S> {
    shared: Rc<Shared<S>>,
    accesses: History,
    whereabouts: Whereabouts,
}

/// The state behind a [`Gate`].
pub(super) trait Hidden: 'static {
    /// Whether users say when it is made and dropped, so that each call must come between the two.
    const IS_USERS: bool = true;

    fn new(here: &Here, object: Object) -> Self;

    /// What a thread that is blocked here awaits.
    fn awaited(&self) -> String;
}

pub(super) struct Shared<S> {
    home: Home,
    pub(super) object: Object,
    pub(super) state: S,
    /// Each blocked thread. One with a timeout has a sleeper.
    blocked: RefCell<Vec<(usize, Option<Rc<Sleeper>>)>>,
}

// SAFETY: only the OS thread on which the state is born reaches it, and that runs one of the model's threads at a time.
unsafe impl<S: Hidden> Send for Gate<S> {}
// SAFETY: as above.
unsafe impl<S: Hidden> Sync for Gate<S> {}
impl<S: Hidden> std::panic::UnwindSafe for Gate<S> {}

impl<S: Hidden> Born for Handle<S> {
    type Seed = ();

    fn born((): ()) -> Self {
        let here = here();
        let object = here.execution.new_object();
        let state = S::new(&here, object);
        let shared =
            Rc::new(Shared { home: Home::of(&here), object, state, blocked: RefCell::default() });
        Self { shared, accesses: History::default(), whereabouts: Whereabouts::default() }
    }
}

impl<S: Hidden> Blocker for Shared<S> {
    fn awaited(&self) -> String {
        self.state.awaited()
    }
}

impl<S: Hidden> Gate<S> {
    pub(super) const fn new() -> Self {
        Self(Late::later(()))
    }

    /// This is no step.
    pub(super) fn state(&self) -> &S {
        &self.0.shared.state
    }

    /// Runs a call, unless the model has failed or ended.
    pub(super) fn call<R>(&self, body: impl FnOnce(&Call<'_, S>) -> R) -> Option<R> {
        let here = live()?;
        let shared = Rc::clone(&self.0.shared);
        shared.home.check_in(&here);
        if S::IS_USERS {
            races::check_block(&here, &self.0.whereabouts, Kind::AtomicWrite);
            let access = races::Access::begin(&here, here.thread.line.get(), Kind::AtomicWrite);
            self.0.accesses.check(&here, access, true);
        }
        looping::begin(&here, shared.object);
        let call = Call { here, shared, gate: self };
        let result = body(&call);
        owners::after_operation(&call.here);
        Some(result)
    }
}

impl<S: Hidden> Drop for Gate<S> {
    fn drop(&mut self) {
        let Some(here) = &live() else { return };
        if let Ok(Handle { shared, accesses, .. }) = self.0.get_mut()
            && shared.home.is_of(here)
        {
            drops::check(here, accesses, false);
        }
        self.0.bury(here);
    }
}

/// A call in progress.
pub(super) struct Call<'a, S: Hidden> {
    pub(super) here: Here,
    pub(super) shared: Rc<Shared<S>>,
    gate: &'a Gate<S>,
}

impl<S: Hidden> std::ops::Deref for Call<'_, S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.shared.state
    }
}

impl<S: Hidden> Call<'_, S> {
    pub(super) fn step(&self) {
        looping::paced(&self.here, || engine::step_for_search(&self.here));
        self.resume();
    }

    /// After other threads may have run, one of which may have dropped the primitive.
    pub(super) fn resume(&self) {
        _ = &*self.gate.0;
    }

    /// Runs `body` with no scheduling point, even for an access.
    pub(super) fn in_same_step<R>(&self, body: impl FnOnce() -> R) -> R {
        self.here.thread.depth.update(|depth| depth + 1);
        let result = body();
        self.here.thread.depth.update(|depth| depth - 1);
        result
    }

    /// The step conflicts with those that write.
    pub(super) fn read(&self) {
        Point::new(self.shared.object).read(&self.here);
    }

    /// The step conflicts with those that read or write.
    pub(super) fn write(&self) {
        Point::new(self.shared.object).write(&self.here);
    }

    pub(super) fn touch_nothing(&self) {}

    /// Adds a row to the trace.
    pub(super) fn note(&self, call: &'static str) {
        trace::push(&self.here, trace::row(&self.here, call, Some(self.shared.object)));
    }

    /// The same, for a call that has changed the state.
    pub(super) fn note_change(&self, call: &'static str) {
        self.note(call);
        looping::change(&self.here, self.shared.object);
    }

    pub(super) fn listed<R>(&self, block: impl FnOnce() -> R) -> R {
        blocking::listed(&self.here, Rc::<Shared<S>>::clone(&self.shared), false, block)
    }

    pub(super) fn wake_all(&self) {
        self.wake(|_| true);
    }

    pub(super) fn wake(&self, is_wanted: impl Fn(usize) -> bool) {
        for (thread, sleeper) in
            self.shared.blocked.borrow_mut().extract_if(.., |it| is_wanted(it.0))
        {
            match sleeper {
                Some(sleeper) => sleeper.notify(&self.here),
                None => engine::wake(&self.here, thread, Wake::Cause),
            }
        }
    }

    /// Blocks until the thread is woken, and starts a step. Returns false if `deadline` has come first.
    fn block(&self, deadline: Deadline) -> bool {
        let (here, me) = (&self.here, self.here.index());
        let sleeper = deadline.end.map(|_| Rc::new(Sleeper::default()));
        self.shared.blocked.borrow_mut().push((me, sleeper.clone()));
        let has_timed_out = match &sleeper {
            Some(sleeper) => calls::sleep(sleeper, deadline),
            None => {
                owners::notice_drops(here);
                here.thread.is_woken.set(false);
                here.thread.is_merged.set(false);
                self.listed(|| blocking::park(here, None));
                false
            }
        };
        self.shared.blocked.borrow_mut().retain(|it| it.0 != me);
        self.resume();
        !has_timed_out
    }

    /// In the step just taken, and again after each wake-up: touches the state, and asks `is_ready`.
    /// Returns false if the deadline has come first.
    pub(super) fn retry(
        &self,
        touch: fn(&Self),
        deadline: Deadline,
        is_ready: impl Fn() -> bool,
    ) -> bool {
        let mut has_time = true;
        loop {
            touch(self);
            if is_ready() || !has_time {
                return is_ready();
            }
            has_time = self.block(deadline);
        }
    }

    /// Starts a step once `is_ready`, which no other thread can make false again. Returns false if the timeout
    /// has come first. The caller then [follows](Self::follow) whatever has made it ready.
    ///
    /// It gives the same whether it has had to block or not. So it need not conflict with what it awaits, unless it
    /// can time out or it matters who blocks.
    pub(super) fn await_ready(
        &self,
        timeout: Option<Duration>,
        is_ready: impl Fn() -> bool,
    ) -> bool {
        let deadline = Deadline::after(timeout);
        if deadline.end.is_some() || self.here.execution.facts.is_observed {
            self.step();
            return self.retry(Self::write, deadline, is_ready);
        }
        if is_ready() {
            self.step();
        }
        while !is_ready() {
            self.block(Deadline::NEVER);
        }
        true
    }

    pub(super) fn edge(&self) -> Edge {
        let promise = Promise::new();
        promise.keep(&self.here);
        Edge(promise)
    }

    /// For a call that has got on only because of `edge`, and would have blocked without it.
    pub(super) fn follow(&self, edge: &Edge) {
        if self.here.execution.facts.is_observed || self.here.thread.is_merged.get() {
            return self.acquire(edge);
        }
        edge.0.acquire_if_kept(&self.here);
    }

    /// For a call that might have got on without `edge`.
    pub(super) fn acquire(&self, edge: &Edge) {
        edge.0.acquire_only(&self.here);
    }
}

/// All that a thread had done at one step.
pub(super) struct Edge(Promise);
