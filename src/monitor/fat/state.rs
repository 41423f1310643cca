//! The one atomic of a fat monitor, which lets a running thread enter and exit without its lock.
//!
//! | Change | Needs the monitor's lock |
//! |---|---|
//! | `Free` to `Owner` | no |
//! | `Owner` to `Free`, unless `slow_exit` | no |
//! | any other, and any change of `slow_exit` or `generation` | yes |
//!
//! The generation advances each time the slot is freed, and never wraps. So a compare-and-swap
//! that succeeds acts on the same object's monitor as the load before it.

use std::num::NonZeroU32;

use crate::sys::AtomicU64;
use crate::sys::Ordering::{self, Acquire, Relaxed, Release};
use crate::thread::record::RecordId;

const SLOW_EXIT: u64 = 1 << 31;
const FREE: u32 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Holder {
    /// Anyone may take it.
    Free,
    /// Kept for the head of the entry queue. A slot that serves no object is in this state too.
    Reserved,
    Owner(RecordId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct State {
    pub(super) generation: u32,
    pub(super) holder: Holder,
    /// The owner has more to do at its exit than to let go.
    pub(super) slow_exit: bool,
}

impl State {
    #[inline]
    fn decode(bits: u64) -> Self {
        let holder = match (bits & !SLOW_EXIT) as u32 {
            FREE => Holder::Free,
            id => NonZeroU32::new(id).map_or(Holder::Reserved, |id| Holder::Owner(RecordId(id))),
        };
        Self { generation: (bits >> 32) as u32, holder, slow_exit: bits & SLOW_EXIT != 0 }
    }

    #[inline]
    fn encode(self) -> u64 {
        let holder = match self.holder {
            Holder::Free => FREE,
            Holder::Reserved => 0,
            Holder::Owner(id) => id.0.get(),
        };
        u64::from(self.generation) << 32
            | if self.slow_exit { SLOW_EXIT } else { 0 }
            | u64::from(holder)
    }
}

pub(super) struct StateCell(AtomicU64);

impl StateCell {
    pub(super) fn new() -> Self {
        Self(AtomicU64::new(
            State { generation: 0, holder: Holder::Reserved, slow_exit: false }.encode(),
        ))
    }

    #[inline]
    pub(super) fn load(&self) -> State {
        // Acquire: pairs with `publish`. Whoever sees the slot serve another object then sees
        // that its own header has stopped naming it.
        State::decode(self.0.load(Acquire))
    }

    /// For the holder of the monitor's lock, while no other thread can change the state.
    pub(super) fn publish(&self, state: State) {
        // Release: pairs with `load` and `take`.
        self.0.store(state.encode(), Release);
    }

    /// Gives the monitor, which nobody owns in `seen`, to `holder`.
    #[inline]
    pub(super) fn take(&self, seen: State, holder: Holder) -> bool {
        // Acquire: pairs with `publish` and `let_go`.
        self.change(seen, holder, Acquire)
    }

    #[inline]
    pub(super) fn let_go(&self, seen: State) -> bool {
        // Release: pairs with `take`.
        self.change(seen, Holder::Free, Release)
    }

    #[inline]
    fn change(&self, seen: State, holder: Holder, order: Ordering) -> bool {
        // Relaxed: the value that a failure reads is not used.
        self.0
            .compare_exchange(seen.encode(), State { holder, ..seen }.encode(), order, Relaxed)
            .is_ok()
    }

    /// Sets or clears `slow_exit`, and returns who held the monitor at that instant.
    pub(super) fn set_slow_exit(&self, slow: bool) -> Holder {
        // Relaxed: an update reads the newest value, and continues a release sequence.
        let old = if slow {
            self.0.fetch_or(SLOW_EXIT, Relaxed)
        } else {
            self.0.fetch_and(!SLOW_EXIT, Relaxed)
        };
        State::decode(old).holder
    }
}
