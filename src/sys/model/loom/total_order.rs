//! The one order of `SeqCst` accesses and fences, which here is the order in which they run.
//!
//! loom orders such fences among themselves. This adds what they mean to an access of the
//! fence's own thread. It leaves out accesses that a third thread orders with the fence, so there
//! a model may show an outcome that Rust forbids. It never hides one.

use std::cell::Cell;

use loom::MAX_THREADS;

use super::identity::thread_slot;
use crate::sys::Ordering::{self, SeqCst};

std::thread_local! {
    /// Counts fences. It is never reset: a fence of an earlier execution precedes every write.
    static CLOCK: Cell<u64> = const { Cell::new(0) };
    /// The clock just after each thread's last fence.
    static FENCED: [Cell<u64>; MAX_THREADS] = const { [const { Cell::new(0) }; MAX_THREADS] };
}

pub(crate) fn fence(order: Ordering) {
    loom::sync::atomic::fence(order);
    if order == SeqCst {
        CLOCK.set(CLOCK.get() + 1);
        FENCED.with(|fenced| fenced[thread_slot()].set(CLOCK.get()));
    }
}

/// When, by whom and how a write was made.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stamp {
    time: u64,
    writer: usize,
    seq_cst: bool,
}

impl Stamp {
    /// A word's first value, which precedes everything.
    pub(super) const FIRST: Self = Self { time: 0, writer: 0, seq_cst: true };

    pub(super) fn now(writer: usize, order: Ordering) -> Self {
        Self { time: CLOCK.get(), writer, seq_cst: order == SeqCst }
    }

    /// Whether a load that `reader` makes now must see this write, or a newer one.
    pub(super) fn precedes_load(self, reader: usize, order: Ordering) -> bool {
        let fenced_since = |thread: usize| FENCED.with(|fenced| fenced[thread].get() > self.time);
        if order == SeqCst {
            self.seq_cst || fenced_since(self.writer)
        } else {
            self.seq_cst && fenced_since(reader)
        }
    }
}
