//! Which execution and which thread is running. loom has no call for either.

use std::cell::Cell;
use std::hash::{Hash, Hasher};

use loom::MAX_THREADS;

use crate::sys::model::home::Home;
use crate::sys::model::probe::probe;

/// Tells one execution from the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Execution(usize);

/// Catches the two numbers that a loom `ThreadId` hashes: its execution's, then its own.
#[derive(Clone, Copy, Default)]
struct Identity {
    execution: usize,
    thread: usize,
}

impl Hasher for Identity {
    fn write_usize(&mut self, number: usize) {
        *self = Self { execution: self.thread, thread: number };
    }

    fn write(&mut self, _bytes: &[u8]) {
        unreachable!("this version of loom hashes a ThreadId in a way that jmm does not know");
    }

    fn finish(&self) -> u64 {
        0
    }
}

std::thread_local! {
    static STRANGERS: Cell<usize> = const { Cell::new(MAX_THREADS) };
    /// Set from the moment that an execution is found dead until one is found alive.
    static DEAD: Cell<bool> = const { Cell::new(false) };
}

loom::thread_local! {
    // `current` panics once the thread's destructors have started.
    static IDENTITY: Option<Identity> = probe(|| {
        let mut identity = Identity::default();
        loom::thread::current().id().hash(&mut identity);
        DEAD.set(false);
        identity
    });
    // loom destroys all of a thread's locals before it runs the first destructor. This one is
    // first used after that.
    static LATE_INDEX: Cell<usize> = Cell::new(STRANGERS.replace(STRANGERS.get() + 1));
}

fn identity() -> Option<Identity> {
    IDENTITY.try_with(|identity| *identity).ok().flatten()
}

/// `None` inside a thread-local destructor, which belongs to the execution last seen.
pub(crate) fn execution() -> Option<Execution> {
    identity().map(|identity| Execution(identity.execution))
}

/// Declares a function that runs its argument, which must not reach a scheduling point, on a value
/// that starts as the default in each execution.
macro_rules! per_execution {
    ($vis:vis fn $name:ident() -> $type:ty) => {
        $vis fn $name<R>(body: impl FnOnce(&mut $type) -> R) -> R {
            use std::cell::RefCell;

            use $crate::sys::model::checker::{Execution, execution};
            std::thread_local!(static STATE: RefCell<(Execution, $type)> = RefCell::default());
            let now = execution();
            STATE.with_borrow_mut(|(known, state)| {
                if let Some(now) = now.filter(|now| now != known) {
                    (*known, *state) = (now, <$type>::default());
                }
                body(state)
            })
        }
    };
}
pub(super) use per_execution;

/// The thread's number. Inside a thread-local destructor it is lost, and a new one from
/// `MAX_THREADS` up stands in for it until it is recalled.
pub(crate) fn thread_index() -> usize {
    identity().map_or_else(|| LATE_INDEX.with(Cell::get), |identity| identity.thread)
}

/// The calling thread's index in a table of `MAX_THREADS`. A thread whose number is lost, in a
/// thread-local destructor, shares the last.
pub(super) fn thread_slot() -> usize {
    thread_index().min(MAX_THREADS - 1)
}

/// [`thread_slot`], for an access to something that was made in `home`.
pub(super) fn thread_slot_in(home: Home) -> usize {
    let Some(identity) = identity() else { return thread_slot() };
    home.check(Execution(identity.execution));
    identity.thread
}

pub(crate) fn recall_thread_index(index: usize) {
    LATE_INDEX.with(|late| late.set(index));
}

/// Whether a thread-local first used now will have its destructor run.
pub(crate) fn runs_new_destructors() -> bool {
    identity().is_some()
}

/// Whether loom has given up this execution. After it reports a deadlock, each call into it
/// panics, and a second panic out of a destructor would abort the test process.
pub(crate) fn abandoned() -> bool {
    if !std::thread::panicking() {
        return false;
    }
    if !DEAD.get() {
        DEAD.set(probe(identity).is_none());
    }
    DEAD.get()
}
