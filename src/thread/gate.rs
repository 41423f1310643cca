//! The gate, which lets one thread write words with plain stores and others take them away.
//!
//! ```text
//! owner, in `pass`              visitor, in `visit`
//!   busy = true                   lock visits
//!   light fence                   if open: open = false
//!   if open: plain store                   heavy fence
//!   busy = false                           wait for !busy
//!                                 compare-and-swap
//! ```
//!
//! The fences pair, so either the owner finds the gate closed or the visitor reads `busy` and waits
//! for the store. The gate then stays closed until its owner opens it, under the same lock, so one
//! heavy fence serves for all of the thread's words.

use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::sys::Ordering::{Acquire, Relaxed, Release};
use crate::sys::{
    AtomicBool, AtomicU64, Ghost, Mutex, Snooze, SoleWriter, Stopwatch, Untracked, asymmetric,
    global, tuning,
};

/// The lowest bit of [`Gate::pulse`].
const BUSY: u64 = 1;

/// The key of a gate that its owner knows to be closed.
pub(crate) const CLOSED: u32 = 0;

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
    /// [`BUSY`], and above it the lock levels that plain stores have added, net. The biased path is
    /// bound by its stores, and this way counting takes none. Only the owner writes it.
    pulse: AtomicU64,
    /// What the owner opened the gate with, until it finds it closed. Only the owner uses it.
    key: Untracked,
    /// Written only under `visits`.
    open: AtomicBool,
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
            pulse: AtomicU64::new(0),
            key: Untracked::new(CLOSED.into()),
            open: AtomicBool::new(false),
            ghost: Ghost::new(),
        }
    }

    /// For the owner: the key that it opened the gate with, or [`CLOSED`]. A visitor may have closed
    /// it since.
    #[inline(always)]
    pub(crate) fn key(&self) -> u32 {
        self.key.get() as u32
    }

    /// For the owner: runs `store`, which adds `levels`, if no visit has run since the gate opened.
    /// Then what the owner read from its words before this call is still there.
    #[inline(always)]
    pub(crate) fn pass(&self, levels: i64, store: impl FnOnce()) -> bool {
        let _stand_in = tuning().gate_stand_in.then(|| self.visits.lock());
        let idle = self.pulse.last_stored();
        // Relaxed: the light fence keeps this before the read of `open`.
        self.pulse.store(idle + BUSY, Relaxed);
        if !tuning().gate_stand_in {
            asymmetric::light();
        }
        // Relaxed: the heavy fence brings the news of a closing.
        let open = self.open.load(Relaxed);
        let pulse = if open {
            store();
            self.ghost.touch();
            idle.wrapping_add_signed(levels << 1)
        } else {
            self.forget_key();
            idle
        };
        // Release: pairs with the acquire in `close`.
        self.pulse.store(pulse, Release);
        open
    }

    #[cold]
    #[inline(always)]
    fn forget_key(&self) {
        self.key.set(CLOSED.into());
    }

    /// The sum of the `levels` of all passes. For the owner, or after it has ended.
    pub(super) fn levels(&self) -> i64 {
        self.pulse.last_stored().cast_signed() >> 1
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
        // Relaxed: the heavy fence keeps this before the read of the pulse.
        self.open.store(false, Relaxed);
        if tuning().gate_stand_in {
            return;
        }
        asymmetric::heavy();
        let mut snooze = Snooze::new();
        // Acquire: pairs with the release in `pass`.
        while self.pulse.load(Acquire) & BUSY != 0 {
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
            self.key.set(key.into());
            // Relaxed: only the owner reads it.
            self.open.store(true, Relaxed);
        }
    }

    /// For the owner, when it ends: closes the gate, which takes no fence, and forgets its history.
    pub(super) fn reset(&self) {
        let mut visits = self.visits.lock();
        if visits.open_since.is_some() {
            // Relaxed: the record's next owner takes it from a pool, under a lock.
            self.open.store(false, Relaxed);
        }
        self.forget_key();
        *visits = Visits::NEW;
    }
}

/// Keeps every gate that is closed from opening again.
pub(super) fn forbid_opening() {
    *MAY_OPEN.lock() = false;
}
