//! A small number for each OS thread that counts.
//!
//! No two running threads have the same seat, and all that a thread did in its seat happens-before
//! the next thread gets it. Seats are not record ids, which a runtime's tasks would spread far apart.

use crate::sys::{Pool, const_fn, global, local_cell, thread_end_hook};

global! {
    static SEATS: Pool<()> = Pool::new(1 << 30, |_| ());
}

local_cell! {
    static MINE: Seat = Seat::NONE;
}

thread_end_hook!(fn keep_until_end(Seat) => vacate);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Seat(pub(super) u32);

impl Seat {
    const NONE: Self = Self(u32::MAX);

    /// The calling thread's seat, or one that is never given out.
    #[inline(always)]
    pub(super) fn peek() -> Self {
        MINE.get()
    }

    /// Runs `body` with the calling thread's seat.
    pub(super) fn with(body: impl FnOnce(Self)) {
        if Self::peek() != Self::NONE {
            return body(Self::peek());
        }
        let take = || Self(SEATS.acquire().expect("jmm: over 2^30 threads are counting at once"));
        let kept = keep_until_end(take);
        let seat = kept.unwrap_or_else(take);
        MINE.set(seat);
        body(seat);
        // A thread-local destructor that runs after the hook only borrows a seat.
        if kept.is_none() {
            vacate(seat);
        }
    }

    const_fn! {
        /// Under a model checker, builds this execution's seats now.
        pub(super) fn prepare() {
            SEATS.prepare();
        }
    }
}

fn vacate(seat: Seat) {
    MINE.set(Seat::NONE);
    SEATS.release(seat.0);
}
