//! Cells that any thread may update with a CAS: one until threads collide, and then up to one for
//! each core.
//!
//! Every access to a cell is relaxed, and pairs with nothing: a counter orders no other memory, and
//! a read still sees each update that happens-before it.

use super::cells::Cells;
use crate::sys::Ordering::Relaxed;
use crate::sys::{AtomicU64, Untracked, const_fn, cores, hooks, local_cell};

local_cell! {
    /// The stripe that this thread uses, in every counter. It moves on after a collision, so the
    /// threads that are running come to rest on different stripes.
    static STRIPE: usize = 0;
}

pub(super) struct Striped {
    /// The only cell, until [`spread`](Self::spread).
    base: AtomicU64,
    stripes: Cells,
    /// Not 0 once updates go to the stripes. A hint: an update may go to any cell.
    is_spread: Untracked,
    /// What a cell holds when it is new, or has been reset.
    identity: u64,
    /// Stands for the stripes in a user's model.
    second: hooks::SecondCell,
}

impl Striped {
    const_fn! {
        pub(super) fn new(identity: u64) -> Self {
            Self {
                base: AtomicU64::new(identity),
                stripes: Cells::new(),
                is_spread: Untracked::new(0),
                identity,
                second: hooks::SecondCell::new(identity),
            }
        }
    }

    /// Replaces one cell's value with `update` of it, which may run more than once.
    #[inline]
    pub(super) fn update(&self, update: impl Fn(u64) -> u64) {
        let (_call, chosen) = self.second.begin_update();
        loop {
            let cell = chosen.unwrap_or_else(|| self.cell());
            let old = cell.load(Relaxed);
            let new = update(old);
            if new == old || cell.compare_exchange(old, new, Relaxed, Relaxed).is_ok() {
                return;
            }
            self.move_on();
        }
    }

    /// Sends later updates to the stripes. Updates of `base` slow down every thread that reads a
    /// field near it.
    pub(super) fn spread(&self) {
        if self.is_spread.get() == 0 && cores() > 1 {
            self.is_spread.set(1);
        }
    }

    /// Combines the cells' values.
    pub(super) fn fold(&self, combine: impl Fn(u64, u64) -> u64) -> u64 {
        let step = |so_far: u64, cell: &AtomicU64| combine(so_far, cell.load(Relaxed));
        let result = self.stripes.fold(self.base.load(Relaxed), &step);
        self.second.get().map_or(result, |cell| step(result, cell))
    }

    /// Combines the cells' values, and resets each cell in the step that reads it.
    pub(super) fn drain(&self, combine: impl Fn(u64, u64) -> u64) -> u64 {
        let take = |cell: &AtomicU64| cell.swap(self.identity, Relaxed);
        let step = |so_far: u64, cell: &AtomicU64| combine(so_far, take(cell));
        let result = self.stripes.fold(take(&self.base), &step);
        self.second.get().map_or(result, |cell| step(result, cell))
    }

    #[inline]
    fn cell(&self) -> &AtomicU64 {
        if self.is_spread.get() == 0 {
            return &self.base;
        }
        let stripe = STRIPE.get();
        let insert = || self.stripes.get_or_insert(stripe, self.identity);
        self.stripes.get(stripe).or_else(insert).unwrap_or(&self.base)
    }

    #[cold]
    fn move_on(&self) {
        self.spread();
        STRIPE.set((STRIPE.get() + 1) % cores());
    }
}
