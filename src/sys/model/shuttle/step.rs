//! Scheduling points, blocking and choices under shuttle, which has no edges to keep.

use std::cell::Cell;
use std::task::{Poll, Waker};
use std::time::Duration;

use shuttle::current::context_switches;
use shuttle::rand::{Rng, thread_rng};

use crate::sys::model::probe::probe;

std::thread_local! {
    static IS_SAME_STEP: Cell<bool> = const { Cell::new(false) };
    /// How many of shuttle's scheduling points were only a thread biding its time.
    static IDLE_YIELDS: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn switch() {
    if !IS_SAME_STEP.get() {
        // shuttle has no time, so this is a scheduling point and no more.
        shuttle::thread::sleep(Duration::ZERO);
    }
}

/// Runs `body` with no scheduling point.
pub(crate) fn same_step<R>(body: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_SAME_STEP.set(self.0);
        }
    }
    let _restore = Restore(IS_SAME_STEP.replace(true));
    body()
}

/// Touching it is a scheduling point.
#[derive(Default)]
pub(crate) struct Token;

impl Token {
    pub(crate) fn touch(&self) {
        switch();
    }
}

#[derive(Default)]
pub(crate) struct Baton;

impl Baton {
    pub(crate) fn take(&self) {}

    pub(crate) fn release(&self) {}
}

pub(crate) struct Snapshot;

impl Snapshot {
    pub(crate) fn take() -> Self {
        Self
    }

    pub(crate) fn acquire(&self) {}
}

pub(crate) struct Promise(Cell<bool>);

impl Promise {
    pub(crate) fn new() -> Self {
        Self(Cell::new(false))
    }

    pub(crate) fn keep(&self) {
        self.0.set(true);
    }

    pub(crate) fn acquire_if_kept(&self) -> bool {
        self.0.get()
    }
}

/// Blocks one thread until another wakes it. Only a waker does that with no scheduling point.
pub(crate) struct Parker(Cell<Option<Waker>>);

impl Parker {
    pub(crate) fn new() -> Self {
        Self(Cell::new(None))
    }

    pub(crate) fn park_while(&self, asleep: impl Fn() -> bool) {
        shuttle::future::block_on(std::future::poll_fn(|task| {
            self.0.set(Some(task.waker().clone()));
            if asleep() { Poll::Pending } else { Poll::Ready(()) }
        }));
    }

    pub(crate) fn wake(&self) {
        self.0.take().into_iter().for_each(Waker::wake);
    }
}

/// A number that a replay gives again. `None` under a scheduler that has none, as the exhaustive one.
fn random() -> Option<u32> {
    probe(|| thread_rng().r#gen())
}

/// A choice between two outcomes.
pub(crate) struct Coin(Cell<bool>);

impl Coin {
    pub(crate) fn new() -> Self {
        Self(Cell::new(false))
    }

    pub(crate) fn toss(&self) {
        switch();
        self.0.set(true);
    }

    pub(crate) fn is_heads(&self) -> bool {
        random().map_or(self.0.get(), |bits| bits % 2 == 0)
    }
}

/// After this many yields in a row in which no other thread ran, none can. A random scheduler passes
/// over one that could with a chance of a half each time.
pub(crate) const QUIET_YIELDS: usize = 32;

/// Yields, and returns whether another thread has got on meanwhile.
pub(crate) fn yield_to_others() -> bool {
    let work = || context_switches().wrapping_sub(IDLE_YIELDS.get());
    let before = work();
    IDLE_YIELDS.set(IDLE_YIELDS.get() + 1);
    shuttle::thread::yield_now();
    work() != before
}

/// How often, at most, to yield before a timeout that may fire at any time. With no patience it
/// would nearly always beat a thread that has some way to go. The limit is for threads that spin.
pub(crate) fn patience() -> usize {
    const LIMIT: usize = 1024;
    match random() {
        Some(bits) if bits % 4 == 1 => 1 << (bits / 4 % 7),
        Some(bits) if bits % 4 > 1 => LIMIT,
        _ => 0,
    }
}
