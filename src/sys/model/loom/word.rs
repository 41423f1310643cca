//! A loom atomic that explores what it should.
//!
//! | Stock loom | Here |
//! |---|---|
//! | remembers one earlier access, so a write misses its race with another thread's load | each load also writes its thread's *shadow*, and a write then writes those shadows |
//! | treats `SeqCst` accesses as acquire-release, and relates them to no fence | a load never reads behind what the [total order](super::total_order) demands |
//! | leaves racing writes unordered, so an update can read an overwritten value | a store first looks at the newest write, which orders it last |
//!
//! loom's atomic holds a write's number and not its value, so that equal values are told apart.

use std::cell::Cell;

use loom::MAX_THREADS;
use loom::sync::atomic::AtomicU64;

use super::identity::thread_slot_in;
use super::same_step;
use super::total_order::Stamp;
use crate::sys::Ordering::{self, Acquire, Relaxed, SeqCst};
use crate::sys::model::home::Home;

/// loom lets a load read any of this many newest writes.
const HISTORY: usize = 7;

#[derive(Debug)]
pub(crate) struct Word {
    home: Home,
    /// Boxed, because loom gives a thread only 32 KiB of stack. `None` in zeroed memory.
    tracked: Option<Box<Tracked>>,
}

// SAFETY: loom runs all of a model's threads on one OS thread.
unsafe impl Sync for Word {}
impl std::panic::RefUnwindSafe for Word {}

impl Word {
    pub(crate) fn new(value: u64) -> Self {
        Self { home: Home::here(), tracked: Some(Box::new(Tracked::new(value))) }
    }

    /// Skips loom's check for exclusive access, which std's `Arc` would fail.
    pub(crate) fn latest(&self) -> u64 {
        self.tracked.as_deref().map_or(0, Tracked::latest)
    }

    pub(crate) fn load(&self, order: Ordering) -> u64 {
        self.access(|word, thread| word.load(thread, order))
    }

    pub(crate) fn store(&self, value: u64, order: Ordering) {
        self.access(|word, thread| word.store(thread, value, order));
    }

    pub(crate) fn update(&self, order: Ordering, new: impl Fn(u64) -> u64) -> u64 {
        self.access(|word, thread| word.update(thread, order, new))
    }

    pub(crate) fn compare_exchange(
        &self,
        current: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        self.access(|word, thread| word.compare_exchange(thread, current, new, success, failure))
    }

    fn access<R>(&self, access: impl FnOnce(&Tracked, usize) -> R) -> R {
        let thread = thread_slot_in(self.home);
        access(self.tracked.as_deref().expect("a word with a home was made by `new`"), thread)
    }
}

#[derive(Debug)]
struct Tracked {
    /// Counts writes. The first value is write 0.
    number: AtomicU64,
    newest: Cell<u64>,
    /// The newest writes, by their number modulo the length.
    writes: [Cell<(u64, Stamp)>; HISTORY],
    shadows: [AtomicU64; MAX_THREADS],
    /// Which threads have loaded since the last write.
    readers: [Cell<bool>; MAX_THREADS],
}

impl Tracked {
    fn new(value: u64) -> Self {
        Self {
            number: AtomicU64::new(0),
            newest: Cell::new(0),
            writes: std::array::from_fn(|_| Cell::new((value, Stamp::FIRST))),
            shadows: std::array::from_fn(|_| AtomicU64::new(0)),
            readers: Default::default(),
        }
    }

    fn latest(&self) -> u64 {
        self.value(self.newest.get())
    }

    fn load(&self, thread: usize, order: Ordering) -> u64 {
        // loom has its own idea of `SeqCst`, which must not get in the way.
        let weaker = if order == SeqCst { Acquire } else { order };
        if order == SeqCst {
            self.begin_step(thread);
            if self.oldest_readable(thread, order) == self.newest.get() {
                return self.value(same_step(|| self.read_newest(weaker)));
            }
        }
        let mut number = self.number.load(weaker);
        self.readers[thread].set(true);
        same_step(|| self.shadows[thread].store(0, Relaxed));
        if number < self.oldest_readable(thread, order) {
            // loom can't take a choice back, so this execution repeats a legal one.
            number = same_step(|| self.read_newest(weaker));
        }
        self.value(number)
    }

    fn store(&self, thread: usize, value: u64, order: Ordering) {
        let number = self.read_newest(Relaxed) + 1;
        same_step(|| self.number.store(number, order));
        self.note_write(thread, value, order);
    }

    fn update(&self, thread: usize, order: Ordering, new: impl Fn(u64) -> u64) -> u64 {
        let old = self.value(self.number.fetch_add(1, order));
        self.note_write(thread, new(old), order);
        old
    }

    fn compare_exchange(
        &self,
        thread: usize,
        current: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        self.begin_step(thread);
        if self.latest() != current {
            return Err(self.value(same_step(|| self.read_newest(failure))));
        }
        same_step(|| self.number.fetch_add(1, success));
        self.note_write(thread, new, success);
        Ok(current)
    }

    /// Gives loom the chance to switch threads, for an access that must first look at the state.
    fn begin_step(&self, thread: usize) {
        self.shadows[thread].store(0, Relaxed);
    }

    /// A compare-and-swap that fails is loom's only load that cannot read an older write.
    fn read_newest(&self, order: Ordering) -> u64 {
        self.number
            .compare_exchange(u64::MAX, 0, order, order)
            .expect_err("no write has that number")
    }

    fn write(&self, number: u64) -> &Cell<(u64, Stamp)> {
        &self.writes[number as usize % HISTORY]
    }

    fn value(&self, number: u64) -> u64 {
        self.write(number).get().0
    }

    /// The number of the newest write that the total order puts before this load.
    fn oldest_readable(&self, thread: usize, order: Ordering) -> u64 {
        let mut known = (0..=self.newest.get()).rev().take(HISTORY);
        known.find(|&number| self.write(number).get().1.precedes_load(thread, order)).unwrap_or(0)
    }

    fn note_write(&self, writer: usize, value: u64, order: Ordering) {
        self.newest.set(self.newest.get() + 1);
        self.write(self.newest.get()).set((value, Stamp::now(writer, order)));
        for (thread, reader) in self.readers.iter().enumerate() {
            // The last slot may be shared, so its reader is not known to be the writer.
            if reader.replace(false) && (thread != writer || thread == MAX_THREADS - 1) {
                same_step(|| self.shadows[thread].store(0, Relaxed));
            }
        }
    }
}
