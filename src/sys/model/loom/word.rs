//! A loom atomic that explores what it should.
//!
//! | Stock loom | Here |
//! |---|---|
//! | remembers one earlier access, so a write misses its race with another thread's load | each load also writes its thread's *shadow*, and a write then writes those shadows |
//! | treats `SeqCst` as acquire-release | a `SeqCst` load reads the newest `SeqCst` write, or a later one |
//! | leaves racing writes unordered, so an update can read an overwritten value | a store first looks at the newest value, which orders it last |

use std::cell::Cell;

use loom::MAX_THREADS;
use loom::sync::atomic::AtomicU64;

use super::{same_step, thread_index};
use crate::sys::Ordering::{self, Acquire, Relaxed, SeqCst};

/// A compare-and-swap from this value to itself is a load of the newest value.
const UNLIKELY: u64 = 0x9E37_79B9_7F4A_7C15;

#[derive(Debug)]
pub(crate) struct Word {
    value: AtomicU64,
    shadows: [AtomicU64; MAX_THREADS],
    /// Which threads have loaded since the last write.
    readers: [Cell<bool>; MAX_THREADS],
    latest: Cell<u64>,
    history: Cell<History>,
}

/// What a `SeqCst` load may read.
#[derive(Clone, Copy, Debug)]
struct History {
    /// The newest `SeqCst` write's value, or the first value.
    floor: u64,
    /// The values of the last weaker writes since then.
    weaker: [Option<u64>; 7],
}

// SAFETY: loom runs all of a model's threads on one OS thread.
unsafe impl Sync for Word {}
impl std::panic::RefUnwindSafe for Word {}

impl Word {
    pub(crate) fn new(value: u64) -> Self {
        Self {
            value: AtomicU64::new(value),
            shadows: std::array::from_fn(|_| AtomicU64::new(0)),
            readers: Default::default(),
            latest: Cell::new(value),
            history: Cell::new(History { floor: value, weaker: [None; 7] }),
        }
    }

    /// Skips loom's check for exclusive access, which std's `Arc` would fail.
    pub(crate) fn latest(&self) -> u64 {
        self.latest.get()
    }

    pub(crate) fn load(&self, order: Ordering) -> u64 {
        if order == SeqCst {
            return self.load_seq_cst();
        }
        let value = self.value.load(order);
        self.note_read();
        value
    }

    fn load_seq_cst(&self) -> u64 {
        self.begin_step();
        if self.history.get().weaker[0].is_none() {
            return same_step(|| self.load_newest(Acquire));
        }
        // A weaker write takes no part in the total order, so this load may miss it.
        let value = self.load(Acquire);
        let history = self.history.get();
        if value == history.floor || history.weaker.contains(&Some(value)) {
            value
        } else {
            same_step(|| self.load_newest(Acquire))
        }
    }

    pub(crate) fn store(&self, value: u64, order: Ordering) {
        self.load_newest(Relaxed);
        same_step(|| self.value.store(value, order));
        self.note_write(value, order);
    }

    pub(crate) fn update(&self, order: Ordering, new: impl Fn(u64) -> u64) -> u64 {
        self.begin_step();
        let value = new(self.latest.get());
        let old = same_step(|| self.value.swap(value, order));
        self.note_write(value, order);
        old
    }

    pub(crate) fn compare_exchange(
        &self,
        current: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        let result = self.value.compare_exchange(current, new, success, failure);
        if result.is_ok() {
            self.note_write(new, success);
        }
        result
    }

    /// Gives loom the chance to switch threads, for an access that must first look at the state.
    fn begin_step(&self) {
        self.shadows[Self::my_shadow()].store(0, Relaxed);
    }

    fn load_newest(&self, order: Ordering) -> u64 {
        let (Ok(value) | Err(value)) =
            self.value.compare_exchange(UNLIKELY, UNLIKELY, order, order);
        value
    }

    /// A thread whose number is lost, in a thread-local destructor, shares the last shadow.
    fn my_shadow() -> usize {
        thread_index().min(MAX_THREADS - 1)
    }

    fn note_read(&self) {
        let thread = Self::my_shadow();
        self.readers[thread].set(true);
        same_step(|| self.shadows[thread].store(0, Relaxed));
    }

    fn note_write(&self, value: u64, order: Ordering) {
        self.latest.set(value);
        let mut history = self.history.get();
        if order == SeqCst {
            history = History { floor: value, weaker: [None; 7] };
        } else {
            history.weaker.rotate_right(1);
            history.weaker[0] = Some(value);
        }
        self.history.set(history);

        let me = thread_index();
        for (thread, reader) in self.readers.iter().enumerate() {
            if reader.replace(false) && thread != me {
                same_step(|| self.shadows[thread].store(0, Relaxed));
            }
        }
    }
}
