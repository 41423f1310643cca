//! The gate, which lets one thread write words with plain stores and others take them away.
//!
//! ```text
//! owner, in `pass`              visitor, in `visit`
//!   busy = true                   lock visits
//!   light fence                   if open: key = CLOSED
//!   read key                               heavy fence
//!   plain store, if it fits                wait for !busy
//!   busy = false                  compare-and-swap
//! ```
//!
//! The fences pair, so either the owner reads `CLOSED` or the visitor reads `busy` and waits for
//! the store. The gate then stays closed until its owner opens it, under the same lock, so one
//! heavy fence serves for all of the thread's words.

use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::sys::Ordering::{Acquire, Relaxed, Release};
use crate::sys::{
    self, AtomicBool, AtomicU32, Ghost, Mutex, Snooze, Stopwatch, Untracked, asymmetric, global,
    tuning,
};

/// The key of a closed gate.
pub(crate) const CLOSED: u32 = 1 << 31;

/// A gate that is closed sooner than this after opening did not pay for the fence.
const WORTHWHILE: Duration = Duration::from_millis(2);
const MAX_PENALTY_LOG2: u32 = 8;

global! {
    /// Whether gates may open. Held while one does.
    static MAY_OPEN: Mutex<bool> = Mutex::new(true);
}

#[repr(C)]
pub(crate) struct Gate {
    /// Visitors write this, so it is kept off the owner's cache line. A leaf lock.
    visits: CachePadded<Mutex<Visits>>,
    /// What the owner opened the gate with, or [`CLOSED`]. Written only under `visits`.
    key: AtomicU32,
    busy: AtomicBool,
    ever_opened: Untracked,
    /// Touched at each plain store and each visit, which must all be ordered.
    ghost: Ghost,
}

struct Visits {
    open_since: Option<Stopwatch>,
    /// Reviews that have passed since the gate closed.
    reviews: u32,
    /// `None` until a visitor has closed the gate.
    penalty_log2: Option<u32>,
}

impl Visits {
    const NEW: Self = Self { open_since: None, reviews: 0, penalty_log2: None };
}

impl Gate {
    pub(super) fn new() -> Self {
        Self {
            visits: CachePadded::new(Mutex::new(Visits::NEW)),
            key: AtomicU32::new(CLOSED),
            busy: AtomicBool::new(false),
            ever_opened: Untracked::new(0),
            ghost: Ghost::new(),
        }
    }

    /// For the owner: runs `store` with the gate's key, while no visit runs. It must not store if
    /// the key is [`CLOSED`], and returns whether it did.
    #[inline(always)]
    pub(crate) fn pass(&self, store: impl FnOnce(u32) -> bool) -> bool {
        // A gate that never opened has no visitor to meet, so a model need not explore this.
        if sys::MODEL && self.ever_opened.get() == 0 {
            return false;
        }
        if tuning().gate_stand_in {
            let _visits = self.visits.lock();
            return self.store_with_key(store);
        }
        // Relaxed: the light fence keeps this before the read of the key.
        self.busy.store(true, Relaxed);
        asymmetric::light();
        let stored = self.store_with_key(store);
        // Release: pairs with the acquire in `close`.
        self.busy.store(false, Release);
        stored
    }

    #[inline(always)]
    fn store_with_key(&self, store: impl FnOnce(u32) -> bool) -> bool {
        // Relaxed: the heavy fence brings the news of a closing.
        let stored = store(self.key.load(Relaxed));
        if stored {
            self.ghost.touch();
        }
        stored
    }

    /// For the owner: a hint, since a visitor may close the gate at any time.
    #[inline]
    pub(crate) fn looks_open(&self) -> bool {
        // Relaxed: orders nothing.
        self.key.load(Relaxed) != CLOSED
    }

    /// For any other thread: runs `change` after the owner's last plain store and before its next.
    pub(crate) fn visit<R>(&self, change: impl FnOnce() -> R) -> R {
        let mut visits = self.visits.lock();
        if let Some(opened) = visits.open_since.take() {
            self.close();
            let penalty = match visits.penalty_log2 {
                Some(last) if !opened.has_run_for(WORTHWHILE) => MAX_PENALTY_LOG2.min(last + 1),
                _ => 0,
            };
            (visits.reviews, visits.penalty_log2) = (0, Some(penalty));
        }
        self.ghost.touch();
        change()
    }

    #[cold]
    fn close(&self) {
        // Relaxed: the heavy fence keeps this before the read of `busy`.
        self.key.store(CLOSED, Relaxed);
        if tuning().gate_stand_in {
            return;
        }
        asymmetric::heavy();
        let mut snooze = Snooze::new();
        // Acquire: pairs with the release in `pass`.
        while self.busy.load(Acquire) {
            snooze.snooze();
        }
    }

    /// For the owner, once in each review period: opens the gate with `key` if it has been closed
    /// for long enough. Registering for the heavy fence is slow, so that needs `may_stall`.
    #[cold]
    pub(crate) fn review(&self, key: u32, may_stall: bool) {
        let mut visits = self.visits.lock();
        visits.reviews = visits.reviews.saturating_add(1);
        let wait = visits.penalty_log2.map_or(tuning().first_reviews, |log2| 1 << log2);
        if visits.open_since.is_some() || visits.reviews <= wait {
            return;
        }
        drop(visits);
        let can_fence =
            if may_stall { asymmetric::prepare() } else { asymmetric::prepared() == Some(true) };
        if !can_fence {
            return;
        }
        let may_open = MAY_OPEN.lock();
        if *may_open {
            let mut visits = self.visits.lock();
            visits.open_since = Some(Stopwatch::start());
            self.ever_opened.set(1);
            // Relaxed: only the owner reads the key.
            self.key.store(key, Relaxed);
        }
    }

    /// For the owner, when it ends: closes the gate, which takes no fence, and forgets its history.
    pub(super) fn reset(&self) {
        let mut visits = self.visits.lock();
        if visits.open_since.is_some() {
            // Relaxed: the record's next owner takes it from a pool, under a lock.
            self.key.store(CLOSED, Relaxed);
        }
        *visits = Visits::NEW;
    }
}

/// Keeps every gate that is closed from opening again.
pub(super) fn forbid_opening() {
    asymmetric::forgo();
    *MAY_OPEN.lock() = false;
}
