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
use std::rc::Rc;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, SeqCst};

use loom::MAX_THREADS;
use loom::sync::atomic::AtomicU64;

use super::causality::Moment;
use super::fence::{self, Released};
use super::graph::{self, Action};
use super::slot;
use super::step::{ConflictMarker, same_step, stepping};
use crate::basics::{Access, Effect, Found, Object};
use crate::execution::Here;

/// loom lets a load read any of this many newest writes.
const HISTORY: usize = 7;
/// How many variables of one execution can be [reachable](Variable::reachable) from every thread.
const SPARE_COUNT: usize = 80;

std::thread_local! {
    /// Atomics made at an execution's first call into jmm, and that moment.
    static SPARES: RefCell<(Vec<AtomicU64>, Option<Rc<Moment>>)> = RefCell::default();
}

pub(super) fn make_spares() {
    let atomics: Vec<AtomicU64> = (0..SPARE_COUNT).map(|_| AtomicU64::new(0)).collect();
    SPARES.set((atomics, Some(Rc::new(Moment::new()))));
}

pub(crate) struct Variable {
    id: usize,
    /// Counts writes. The first value is write 0.
    number: AtomicU64,
    made: Rc<Moment>,
    /// Every write, by its number.
    writes: RefCell<Vec<Write>>,
    shadows: [ConflictMarker; MAX_THREADS],
    /// Which threads have loaded since the last write.
    readers: [Cell<bool>; MAX_THREADS],
}

struct Write {
    value: u64,
    seq_cst: bool,
    released: Released,
}

/// A write that is about to be made.
struct Intent {
    /// Just before it.
    moment: Moment,
    order: Ordering,
    released: Released,
}

impl Variable {
    pub(crate) fn new(_here: &Here, _object: Object, value: u64) -> Self {
        Self::over(value, AtomicU64::new(0), Rc::new(Moment::new()))
    }

    /// For a variable that other threads may reach by a way that loom does not see. loom demands that
    /// making an atomic happens-before each use of it, so this takes one that was made early.
    pub(crate) fn reachable(here: &Here, object: Object, value: u64) -> Self {
        match SPARES.with_borrow_mut(|(atomics, made)| atomics.pop().zip(made.clone())) {
            Some((atomic, made)) if made.has_passed() => Self::over(value, atomic, made),
            _ => Self::new(here, object, value),
        }
    }

    fn over(value: u64, number: AtomicU64, made: Rc<Moment>) -> Self {
        let first = Write { value, seq_cst: true, released: Released::default() };
        Self {
            id: graph::with(graph::Graph::new_variable),
            made,
            number,
            writes: RefCell::new(vec![first]),
            shadows: Default::default(),
            readers: Default::default(),
        }
    }

    /// Whether making the variable happens-before the caller.
    pub(crate) fn is_reachable(&self, _here: &Here) -> bool {
        self.made.has_passed()
    }

    /// Skips loom's check for exclusive access, which std's `Arc` would fail.
    fn latest(&self) -> u64 {
        self.value(self.newest())
    }

    /// Only the search can tell.
    pub(crate) fn may_be_stale(&self, _here: &Here) -> bool {
        false
    }

    /// Under loom a run reads nothing stale.
    pub(crate) fn may_read_again(&self, _here: &Here, _number: u32) -> bool {
        false
    }

    /// loom has seen the same read in an earlier round.
    pub(crate) fn touch_as_read(&self) {}

    /// Also returns the newest value.
    pub(crate) fn access(&self, here: &Here, access: &Access<'_>) -> (Found, u64) {
        (self.make_access(here, access), self.latest())
    }

    fn make_access(&self, here: &Here, access: &Access<'_>) -> Found {
        let intent = || Intent {
            moment: Moment::new(),
            order: access.order,
            released: fence::released_by_write(here, access.order),
        };
        stepping(here, || match access.effect {
            Effect::Load => self.load(here, access),
            Effect::Store(value) => {
                let intent = intent();
                let number = self.look_at_newest(Relaxed) + 1;
                same_step(|| self.number.store(number, access.order));
                self.note_write(here, intent, value)
            }
            Effect::Update(change) => {
                let intent = intent();
                self.number.fetch_add(1, access.order);
                self.note_update(here, intent, change(self.latest()))
            }
            Effect::Exchange { current, new, failure } => {
                let intent = intent();
                self.shadows[slot(here)].touch(here);
                let fails = |value: u64| value != current && (access.may_be_stale)(value);
                if self.needs_stale_read(here, failure, &fails)
                    && let Some(found) = self.read_any(here, failure, &fails)
                {
                    return found;
                }
                if self.latest() != current {
                    return self.finish_with_newest(here, failure);
                }
                same_step(|| self.number.fetch_add(1, access.order));
                self.note_update(here, intent, new)
            }
        })
    }

    fn newest(&self) -> u64 {
        self.writes.borrow().len() as u64 - 1
    }

    fn value(&self, number: u64) -> u64 {
        self.writes.borrow()[number as usize].value
    }

    fn load(&self, here: &Here, &Access { order, may_be_stale, .. }: &Access<'_>) -> Found {
        if order == SeqCst || !may_be_stale(self.latest()) {
            self.shadows[slot(here)].touch(here);
            let after_seq_cst = self.writes.borrow().last().is_some_and(|write| write.seq_cst);
            if !self.has_older(may_be_stale)
                || (after_seq_cst && !self.needs_stale_read(here, order, may_be_stale))
            {
                return self.finish_with_newest(here, order);
            }
        }
        // loom can't take a choice back, so after an illegal one this execution repeats another.
        self.read_any(here, order, may_be_stale)
            .unwrap_or_else(|| self.finish_with_newest(here, order))
    }

    fn has_older(&self, wanted: &dyn Fn(u64) -> bool) -> bool {
        (0..self.newest()).rev().take(HISTORY - 1).any(|number| wanted(self.value(number)))
    }

    /// Whether reading an older write is legal, and gives something that no other schedule does.
    fn needs_stale_read(&self, here: &Here, order: Ordering, wanted: &dyn Fn(u64) -> bool) -> bool {
        self.has_older(wanted)
            && graph::with(|graph| {
                let read = Action::Read { variable: self.id, number: self.newest() - 1 };
                graph.must_run_after_newest_write(slot(here), self.id)
                    && graph.allows(slot(here), read, order == SeqCst)
            })
    }

    /// Reads the write that loom chooses. `None` if that is illegal, or its value is not `wanted`.
    fn read_any(
        &self,
        here: &Here,
        order: Ordering,
        wanted: &dyn Fn(u64) -> bool,
    ) -> Option<Found> {
        let number = self.number.load(without_seq_cst(order));
        self.readers[slot(here)].set(true);
        same_step(|| self.shadows[slot(here)].touch(here));
        let read = Action::Read { variable: self.id, number };
        let is_legal = number == self.newest()
            || graph::with(|graph| graph.allows(slot(here), read, order == SeqCst));
        if !is_legal || !wanted(self.value(number)) {
            return None;
        }
        Some(self.note_read(here, number, order))
    }

    /// Reads the newest write, as part of the step just taken.
    fn finish_with_newest(&self, here: &Here, order: Ordering) -> Found {
        let number = same_step(|| self.look_at_newest(without_seq_cst(order)));
        self.note_read(here, number, order)
    }

    /// A CAS that fails is loom's only load that cannot read an older write.
    fn look_at_newest(&self, order: Ordering) -> u64 {
        self.number
            .compare_exchange(u64::MAX, 0, order, order)
            .expect_err("no write has that number")
    }

    fn note_read(&self, here: &Here, number: u64, order: Ordering) -> Found {
        let read = Action::Read { variable: self.id, number };
        graph::with(|graph| graph.add(slot(here), Moment::new(), read, order == SeqCst));
        fence::note_read(slot(here), order, &self.writes.borrow()[number as usize].released);
        let is_stale = number < self.newest();
        Found { value: self.value(number), source: number as u32, is_stale, wrote: None }
    }

    /// An update reads the newest write, and continues its release sequence.
    fn note_update(&self, here: &Here, mut intent: Intent, value: u64) -> Found {
        if let Some(read) = self.writes.borrow().last() {
            fence::note_read(slot(here), intent.order, &read.released);
            intent.released.merge(&read.released);
        }
        self.note_write(here, intent, value)
    }

    fn note_write(
        &self,
        here: &Here,
        Intent { moment, order, released }: Intent,
        value: u64,
    ) -> Found {
        let (source, old, writer) = (self.newest() as u32, self.latest(), slot(here));
        self.writes.borrow_mut().push(Write { value, seq_cst: order == SeqCst, released });
        let write = Action::Write { variable: self.id, number: self.newest() };
        graph::with(|graph| graph.add(writer, moment, write, order == SeqCst));
        for (thread, reader) in self.readers.iter().enumerate() {
            // The last slot may be shared, so its reader is not known to be the writer.
            if reader.replace(false) && (thread != writer || thread == MAX_THREADS - 1) {
                same_step(|| self.shadows[thread].touch(here));
            }
        }
        Found { value: old, source, is_stale: false, wrote: Some((source + 1, value)) }
    }
}

/// loom has its own idea of a `SeqCst` load, which must not get in the way.
fn without_seq_cst(order: Ordering) -> Ordering {
    if order == SeqCst { Acquire } else { order }
}
