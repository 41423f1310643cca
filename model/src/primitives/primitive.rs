//! What the primitives that block have in common: hidden state, one step for each call, and a list of blocked threads.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use super::drops;
use crate::basics::Object;
use crate::calls::{self, WakeFlag};
use crate::engine::{self, ConflictPoint, DeferredSnapshot, Wake};
use crate::execution::{Blocker, Here};
use crate::heap::BlockCache;
use crate::machine::races::{self, AccessHistory, Kind};
use crate::machine::{
    Deadline, Home, Lazy, LazyInit, blocking, here, live, looping, owners, trace,
};

pub(super) struct Primitive<S: PrimitiveState>(Lazy<Handle<S>>);

/// A call has a share of its own, since another thread may drop the primitive meanwhile.
struct Handle<S> {
    shared: Rc<Shared<S>>,
    accesses: AccessHistory,
    block_cache: BlockCache,
}

/// The state behind a [`Primitive`].
pub(super) trait PrimitiveState: 'static {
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
    /// Each blocked thread. One with a timeout is woken through a flag.
    blocked: RefCell<Vec<(usize, Option<Rc<WakeFlag>>)>>,
}

// SAFETY: only the OS thread on which the state is made reaches it, and that runs one of the model's threads at a time.
unsafe impl<S: PrimitiveState> Send for Primitive<S> {}
// SAFETY: as above.
unsafe impl<S: PrimitiveState> Sync for Primitive<S> {}
impl<S: PrimitiveState> std::panic::UnwindSafe for Primitive<S> {}

impl<S: PrimitiveState> LazyInit for Handle<S> {
    type Args = ();

    fn init((): ()) -> Self {
        let here = here();
        let object = here.execution.new_object();
        let state = S::new(&here, object);
        let shared =
            Rc::new(Shared { home: Home::of(&here), object, state, blocked: RefCell::default() });
        Self { shared, accesses: AccessHistory::default(), block_cache: BlockCache::default() }
    }
}

impl<S: PrimitiveState> Blocker for Shared<S> {
    fn awaited(&self) -> String {
        self.state.awaited()
    }
}

impl<S: PrimitiveState> Primitive<S> {
    pub(super) const fn new() -> Self {
        Self(Lazy::later(()))
    }

    /// This is no step.
    pub(super) fn state(&self) -> &S {
        &self.0.shared.state
    }

    /// Runs a call, unless the model has failed or ended.
    pub(super) fn call<R>(&self, body: impl FnOnce(&PrimitiveCall<'_, S>) -> R) -> Option<R> {
        let here = live()?;
        let shared = Rc::clone(&self.0.shared);
        shared.home.check_in(&here);
        if S::IS_USERS {
            races::check_block(&here, &self.0.block_cache, Kind::AtomicWrite);
            let access =
                races::RecordedAccess::begin(&here, here.thread.line.get(), Kind::AtomicWrite);
            self.0.accesses.check(&here, access, true);
        }
        looping::begin(&here, shared.object);
        let call = PrimitiveCall { here, shared, primitive: self };
        let result = body(&call);
        owners::after_operation(&call.here);
        Some(result)
    }
}

impl<S: PrimitiveState> Drop for Primitive<S> {
    fn drop(&mut self) {
        let Some(here) = &live() else { return };
        if let Ok(Handle { shared, accesses, .. }) = self.0.get_mut()
            && shared.home.is_of(here)
        {
            drops::check(here, accesses, false);
        }
        self.0.mark_dropped(here);
    }
}

/// A call in progress.
pub(super) struct PrimitiveCall<'a, S: PrimitiveState> {
    pub(super) here: Here,
    pub(super) shared: Rc<Shared<S>>,
    primitive: &'a Primitive<S>,
}

impl<S: PrimitiveState> std::ops::Deref for PrimitiveCall<'_, S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.shared.state
    }
}

impl<S: PrimitiveState> PrimitiveCall<'_, S> {
    pub(super) fn step(&self) {
        looping::step_if_due(&self.here, || engine::step_for_search(&self.here));
        self.resume();
    }

    /// After other threads may have run, one of which may have dropped the primitive.
    pub(super) fn resume(&self) {
        _ = &*self.primitive.0;
    }

    /// Runs `body` with no scheduling point, even for an access.
    pub(super) fn in_same_step<R>(&self, body: impl FnOnce() -> R) -> R {
        self.here.thread.one_step_depth.update(|depth| depth + 1);
        let result = body();
        self.here.thread.one_step_depth.update(|depth| depth - 1);
        result
    }

    /// The step conflicts with those that write.
    pub(super) fn read(&self) {
        ConflictPoint::new(self.shared.object).read(&self.here);
    }

    /// The step conflicts with those that read or write.
    pub(super) fn write(&self) {
        ConflictPoint::new(self.shared.object).write(&self.here);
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
        for (thread, wake_flag) in
            self.shared.blocked.borrow_mut().extract_if(.., |it| is_wanted(it.0))
        {
            match wake_flag {
                Some(wake_flag) => wake_flag.notify(&self.here),
                None => engine::wake(&self.here, thread, Wake::Cause),
            }
        }
    }

    /// Blocks until the thread is woken, and starts a step. Returns false if `deadline` has come first.
    fn block(&self, deadline: Deadline) -> bool {
        let (here, me) = (&self.here, self.here.index());
        let wake_flag = deadline.end.map(|_| Rc::new(WakeFlag::default()));
        self.shared.blocked.borrow_mut().push((me, wake_flag.clone()));
        let has_timed_out = match &wake_flag {
            Some(wake_flag) => calls::sleep(wake_flag, deadline),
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
        let snapshot = DeferredSnapshot::new();
        snapshot.take(&self.here);
        Edge(snapshot)
    }

    /// For a call that has got on only because of `edge`, and would have blocked without it.
    pub(super) fn follow(&self, edge: &Edge) {
        if self.here.execution.facts.is_observed || self.here.thread.is_merged.get() {
            return self.acquire(edge);
        }
        edge.0.acquire_if_taken(&self.here);
    }

    /// For a call that might have got on without `edge`.
    pub(super) fn acquire(&self, edge: &Edge) {
        edge.0.acquire_only(&self.here);
    }
}

/// All that a thread had done at one step.
pub(super) struct Edge(DeferredSnapshot);
