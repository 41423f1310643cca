//! A loom atomic that explores what it should.
//!
//! | Stock loom | Here |
//! |---|---|
//! | remembers one earlier access, so a write misses its race with another thread's load | each load also writes its thread's *shadow*, and a write then writes those shadows |
//! | treats `SeqCst` accesses as acquire-release, and relates them to no fence | a load reads an older write only if the [graph](super::graph) allows it |
//! | leaves racing writes unordered, so an update can read an overwritten value | a store first looks at the newest write, which orders it last |
//! | has a CAS that fails read the newest write | it is a load, and may read an older one |
//!
//! loom's atomic holds a write's number and not its value, so that equal values are told apart.

use std::cell::{Cell, RefCell};
use std::panic::Location;
use std::rc::Rc;

use loom::MAX_THREADS;
use loom::sync::atomic::AtomicU64;

use super::causality::Moment;
use super::fence::{self, Released};
use super::graph::{self, Action};
use super::identity::thread_slot_in;
use super::races::PlainAccesses;
use super::step::{Token, note_activity, same_step};
use crate::sys::Ordering::{self, Acquire, Relaxed, SeqCst};
use crate::sys::model::home::Home;

/// loom lets a load read any of this many newest writes.
const HISTORY: usize = 7;

/// Sixty-four bits that threads access atomically.
pub(crate) struct Variable {
    home: Home,
    /// Boxed, because loom gives a thread only 32 KiB of stack. `None` in zeroed memory.
    tracked: Option<Box<Tracked>>,
}

// SAFETY: loom runs all of a model's threads on one OS thread.
unsafe impl Sync for Variable {}
// SAFETY: as above, and a variable that has left its execution refuses every access.
unsafe impl Send for Variable {}
impl std::panic::RefUnwindSafe for Variable {}
impl std::panic::UnwindSafe for Variable {}

impl Variable {
    pub(crate) fn new(value: u64) -> Self {
        Self::over(value, AtomicU64::new(0), Rc::new(Moment::now()))
    }

    fn over(value: u64, number: AtomicU64, made: Rc<Moment>) -> Self {
        Self { home: Home::here(), tracked: Some(Box::new(Tracked::new(value, number, made))) }
    }

    /// Whether making the variable happens-before the caller, as loom demands of each access.
    pub(crate) fn is_reachable(&self) -> bool {
        self.access(|variable, _| variable.made.is_past())
    }

    /// Skips loom's check for exclusive access, which std's `Arc` would fail.
    pub(crate) fn latest(&self) -> u64 {
        self.tracked.as_deref().map_or(0, Tracked::latest)
    }

    pub(crate) fn load(&self, order: Ordering) -> u64 {
        self.access(|variable, thread| variable.load(thread, order))
    }

    /// A load that never reads an older write.
    pub(crate) fn load_newest(&self, order: Ordering) -> u64 {
        self.access(|variable, thread| {
            variable.shadows[thread].touch();
            variable.finish_with_newest(thread, order)
        })
    }

    pub(crate) fn store(&self, value: u64, order: Ordering) {
        self.access(|variable, thread| variable.store(thread, value, order));
    }

    pub(crate) fn update(&self, order: Ordering, new: impl Fn(u64) -> u64) -> u64 {
        self.access(|variable, thread| variable.update(thread, order, new))
    }

    pub(crate) fn compare_exchange(
        &self,
        current: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        self.access(|variable, thread| {
            variable.compare_exchange(thread, (current, new), (success, failure), true)
        })
    }

    /// A `SeqCst` compare-and-swap that never reads an older write.
    pub(crate) fn compare_exchange_newest(&self, current: u64, new: u64) -> Result<u64, u64> {
        self.access(|variable, thread| {
            variable.compare_exchange(thread, (current, new), (SeqCst, SeqCst), false)
        })
    }

    /// Panics if a plain access from `caller` races with an earlier one.
    pub(crate) fn check_plain_access(&self, write: bool, caller: &'static Location<'static>) {
        self.access(|variable, thread| variable.plain.check(thread, write, caller));
    }

    fn access<R>(&self, access: impl FnOnce(&Tracked, usize) -> R) -> R {
        let thread = thread_slot_in(self.home);
        note_activity();
        access(self.tracked.as_deref().expect("a variable with a home was made by `new`"), thread)
    }
}

/// Atomics made at an execution's first call into jmm, for variables that are first met later.
pub(crate) struct Spares {
    atomics: RefCell<Vec<AtomicU64>>,
    made: Rc<Moment>,
}

impl Spares {
    const COUNT: usize = 64;

    pub(crate) fn new() -> Self {
        let atomics = (0..Self::COUNT).map(|_| AtomicU64::new(0)).collect();
        Self { atomics: RefCell::new(atomics), made: Rc::new(Moment::now()) }
    }

    /// A variable that holds 0. If no spare will do, it is made now.
    pub(crate) fn take(&self) -> Variable {
        match self.atomics.borrow_mut().pop().filter(|_| self.made.is_past()) {
            Some(atomic) => Variable::over(0, atomic, Rc::clone(&self.made)),
            None => Variable::new(0),
        }
    }
}

struct Tracked {
    id: usize,
    /// Counts writes. The first value is write 0.
    number: AtomicU64,
    made: Rc<Moment>,
    /// Every write, by its number.
    writes: RefCell<Vec<Write>>,
    shadows: [Token; MAX_THREADS],
    /// Which threads have loaded since the last write.
    readers: [Cell<bool>; MAX_THREADS],
    plain: PlainAccesses,
}

struct Write {
    value: u64,
    seq_cst: bool,
    released: Released,
}

impl Tracked {
    fn new(value: u64, number: AtomicU64, made: Rc<Moment>) -> Self {
        Self {
            id: graph::with(graph::Graph::new_variable),
            made,
            number,
            writes: RefCell::new(vec![Write {
                value,
                seq_cst: true,
                released: Released::default(),
            }]),
            shadows: Default::default(),
            readers: Default::default(),
            plain: PlainAccesses::default(),
        }
    }

    fn newest(&self) -> u64 {
        self.writes.borrow().len() as u64 - 1
    }

    fn value(&self, number: u64) -> u64 {
        self.writes.borrow()[number as usize].value
    }

    fn latest(&self) -> u64 {
        self.value(self.newest())
    }

    fn load(&self, thread: usize, order: Ordering) -> u64 {
        if order == SeqCst {
            self.shadows[thread].touch();
            let after_seq_cst = self.writes.borrow().last().is_some_and(|write| write.seq_cst);
            if after_seq_cst && !self.needs_stale_read(thread, order) {
                return self.finish_with_newest(thread, order);
            }
        }
        // loom can't take a choice back, so after an illegal one this execution repeats another.
        self.read_any(thread, order, |_| true)
            .unwrap_or_else(|| self.finish_with_newest(thread, order))
    }

    fn store(&self, thread: usize, value: u64, order: Ordering) {
        let (moment, released) = (Moment::now(), fence::released_by_write(thread, order));
        let number = self.look_at_newest(Relaxed) + 1;
        same_step(|| self.number.store(number, order));
        self.note_write(thread, moment, value, order, released);
    }

    fn update(&self, thread: usize, order: Ordering, new: impl Fn(u64) -> u64) -> u64 {
        let (moment, released) = (Moment::now(), fence::released_by_write(thread, order));
        self.number.fetch_add(1, order);
        let old = self.latest();
        self.note_update(thread, moment, new(old), order, released);
        old
    }

    fn compare_exchange(
        &self,
        thread: usize,
        (current, new): (u64, u64),
        (success, failure): (Ordering, Ordering),
        may_be_stale: bool,
    ) -> Result<u64, u64> {
        let (moment, released) = (Moment::now(), fence::released_by_write(thread, success));
        self.shadows[thread].touch();
        let mut older = (0..self.newest()).rev().take(HISTORY - 1);
        if may_be_stale
            && older.any(|number| self.value(number) != current)
            && self.needs_stale_read(thread, failure)
            && let Some(found) = self.read_any(thread, failure, |value| value != current)
        {
            return Err(found);
        }
        if self.latest() != current {
            return Err(self.finish_with_newest(thread, failure));
        }
        same_step(|| self.number.fetch_add(1, success));
        self.note_update(thread, moment, new, success, released);
        Ok(current)
    }

    /// Whether reading an older write is legal, and gives something that no other schedule does.
    fn needs_stale_read(&self, thread: usize, order: Ordering) -> bool {
        let Some(number) = self.newest().checked_sub(1) else { return false };
        graph::with(|graph| {
            graph.must_run_after_newest_write(thread, self.id)
                && graph.allows(thread, Action::Read { variable: self.id, number }, order == SeqCst)
        })
    }

    /// Reads the write that loom chooses. `None` if that is illegal, or its value is not `wanted`.
    fn read_any(
        &self,
        thread: usize,
        order: Ordering,
        wanted: impl Fn(u64) -> bool,
    ) -> Option<u64> {
        let number = self.number.load(without_seq_cst(order));
        self.readers[thread].set(true);
        same_step(|| self.shadows[thread].touch());
        let read = Action::Read { variable: self.id, number };
        let legal = number == self.newest()
            || graph::with(|graph| graph.allows(thread, read, order == SeqCst));
        (legal && wanted(self.value(number))).then(|| self.note_read(thread, number, order))
    }

    /// Reads the newest write, as part of the step just taken.
    fn finish_with_newest(&self, thread: usize, order: Ordering) -> u64 {
        let number = same_step(|| self.look_at_newest(without_seq_cst(order)));
        self.note_read(thread, number, order)
    }

    /// A CAS that fails is loom's only load that cannot read an older write.
    fn look_at_newest(&self, order: Ordering) -> u64 {
        self.number
            .compare_exchange(u64::MAX, 0, order, order)
            .expect_err("no write has that number")
    }

    fn note_read(&self, thread: usize, number: u64, order: Ordering) -> u64 {
        let read = Action::Read { variable: self.id, number };
        graph::with(|graph| graph.add(thread, Moment::now(), read, order == SeqCst));
        fence::note_read(thread, order, &self.writes.borrow()[number as usize].released);
        self.value(number)
    }

    /// An update reads the newest write, and continues its release sequence.
    fn note_update(
        &self,
        thread: usize,
        moment: Moment,
        value: u64,
        order: Ordering,
        mut released: Released,
    ) {
        if let Some(read) = self.writes.borrow().last() {
            fence::note_read(thread, order, &read.released);
            released.merge(&read.released);
        }
        self.note_write(thread, moment, value, order, released);
    }

    fn note_write(
        &self,
        writer: usize,
        moment: Moment,
        value: u64,
        order: Ordering,
        released: Released,
    ) {
        self.writes.borrow_mut().push(Write { value, seq_cst: order == SeqCst, released });
        let write = Action::Write { variable: self.id, number: self.newest() };
        graph::with(|graph| graph.add(writer, moment, write, order == SeqCst));
        for (thread, reader) in self.readers.iter().enumerate() {
            // The last slot may be shared, so its reader is not known to be the writer.
            if reader.replace(false) && (thread != writer || thread == MAX_THREADS - 1) {
                same_step(|| self.shadows[thread].touch());
            }
        }
    }
}

/// loom has its own idea of a `SeqCst` load, which must not get in the way.
fn without_seq_cst(order: Ordering) -> Ordering {
    if order == SeqCst { Acquire } else { order }
}
