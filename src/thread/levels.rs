//! How many lock levels a thread holds, which decides when its id may go to another thread.
//!
//! A *level* is one enter that has not been exited, so a lock that is held three deep is three.

use crate::sys::Untracked;

/// The levels that a thread has entered and not exited, other than by a pass of its gate, which
/// keeps its own count. A ticket's levels count from the moment that it is made.
///
/// Only the thread itself writes this.
#[derive(Default)]
pub(crate) struct HeldLevels {
    /// Only ever grows, so it also serves the bias and spin policies as a clock.
    enters: Untracked,
    /// All other changes, which are mostly exits. It wraps below zero.
    others: Untracked,
}

impl HeldLevels {
    /// The thread has entered a header, or has queued for it.
    #[inline(always)]
    pub(crate) fn entered(&self) {
        self.enters.add_alone(1);
    }

    /// As [`entered`](Self::entered), for an enter that [`enters`](Self::enters) should leave out.
    #[inline(always)]
    pub(crate) fn entered_uncounted(&self) {
        self.others.add_alone(1);
    }

    #[inline(always)]
    pub(crate) fn exited(&self, levels: u64) {
        self.others.add_alone(-levels.cast_signed());
    }

    /// Advances [`enters`](Self::enters), and leaves the levels as they are.
    pub(crate) fn skip_enters(&self, count: u64) {
        self.enters.add_alone(count.cast_signed());
        self.exited(count);
    }

    /// About how often [`entered`](Self::entered) has been called.
    #[inline(always)]
    pub(crate) fn enters(&self) -> u64 {
        self.enters.get()
    }

    /// All that the thread holds, given its gate's count.
    pub(super) fn total(&self, gated: i64) -> u64 {
        self.enters.get().wrapping_add(self.others.get()).wrapping_add_signed(gated)
    }

    /// Makes the [`total`](Self::total) zero, for the next thread.
    pub(super) fn reset(&self, gated: i64) {
        self.enters.set(0);
        self.others.set(gated.wrapping_neg().cast_unsigned());
    }
}
