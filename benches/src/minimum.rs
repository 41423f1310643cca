//! Hand-written peers that have the instructions of a fast path and nothing else.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, compiler_fence};

use crossbeam_utils::CachePadded;

use crate::locks::{Count, Lock};
use crate::workloads::counters::Counter;

const NAME: &str = "minimum";

/// The owner's side of a bias that can be revoked without a safepoint. At each end it sets a busy
/// flag, compares the word with its thread's key, stores the word and clears the flag.
///
/// It has no recursion, hash, count of held locks or revocation, and panics where it would need one.
#[derive(Default)]
pub struct Biased {
    /// Zero, or the owner's key with `HELD` or without.
    word: AtomicU64,
    count: Count,
}

// SAFETY: only the first thread to lock it ever reaches the count. Any other panics in `claim`.
unsafe impl Sync for Biased {}

const HELD: u64 = 1;
/// A key that no word matches. A revoking thread would close the gate by storing this.
const CLOSED: u64 = !HELD;

thread_local! {
    static BUSY: AtomicBool = const { AtomicBool::new(false) };
    static KEY: AtomicU64 = const { AtomicU64::new(CLOSED) };
}

impl Biased {
    /// Changes the held bit from `from` to `to`, if the word is this thread's.
    #[inline(always)]
    fn step(&self, from: u64, to: u64) -> bool {
        BUSY.with(|busy| busy.store(true, Relaxed));
        compiler_fence(SeqCst);
        let key = KEY.with(|key| key.load(Relaxed));
        let mine = self.word.load(Acquire) == key + from;
        if mine {
            self.word.store(key + to, Release);
        }
        BUSY.with(|busy| busy.store(false, Release));
        mine
    }

    #[cold]
    fn claim(&self) {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(2);
        KEY.with(|key| {
            if key.load(Relaxed) == CLOSED {
                key.store(NEXT_KEY.fetch_add(2, Relaxed), Relaxed);
            }
            let claimed = self.word.compare_exchange(0, key.load(Relaxed) + HELD, Acquire, Relaxed);
            claimed.expect("one thread uses this lock, one level deep");
        });
    }
}

impl Lock for Biased {
    const NAME: &str = NAME;
    type Local = ();

    #[inline(always)]
    fn with<R>(&self, (): &(), body: impl FnOnce(&Count) -> R) -> R {
        if !self.step(0, HELD) {
            self.claim();
        }
        let result = body(&self.count);
        assert!(self.step(HELD, 0));
        result
    }
}

/// An adder for two threads. Each finds its own cell by a thread-local index, and adds to it with
/// a load and a store.
#[derive(Default)]
pub struct Cells([CachePadded<AtomicI64>; 2]);

thread_local! {
    static INDEX: Cell<usize> = const { Cell::new(usize::MAX) };
}

impl Cells {
    #[cold]
    fn assign(&self, thread: usize) -> &CachePadded<AtomicI64> {
        INDEX.set(thread);
        &self.0[thread]
    }
}

impl Counter for Cells {
    const NAME: &str = NAME;

    fn zero() -> Self {
        Self::default()
    }

    #[inline(always)]
    fn increment(&self, thread: usize) {
        let cell = self.0.get(INDEX.get()).unwrap_or_else(|| self.assign(thread));
        cell.store(cell.load(Relaxed) + 1, Relaxed);
    }

    fn total(&self) -> i64 {
        self.0.iter().map(|cell| cell.load(Relaxed)).sum()
    }
}
