//! The one atomic of a fat monitor, which lets a running thread enter and exit without its lock.
//!
//! | Change | Needs the monitor's lock |
//! |---|---|
//! | `Free` to `Owner` | no |
//! | `Owner` to `Free`, unless `slow_exit` | no |
//! | any other, and any change of `slow_exit` or `generation` | yes |
//!
//! The generation advances each time the monitor is given back, and never wraps. So a compare-and-swap
//! (CAS) that succeeds acts on the same object's monitor as the load before it.

use std::num::NonZeroU32;

use crate::sys::Ordering::{self, Acquire, Relaxed, Release};
use crate::sys::SoleWriter;
use crate::sys::hidden::AtomicU64;
use crate::thread::record::RecordId;

const SLOW_EXIT: u64 = 1 << 31;
const HOLDER: u64 = SLOW_EXIT - 1;
const FREE: u32 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::monitor) enum Holder {
    /// Anyone may enter it.
    Free,
    /// Kept for one ticket, the heir. A monitor that serves no object is in this state too.
    Reserved,
    Owner(RecordId),
}

impl Holder {
    pub(super) fn owner(self) -> Option<RecordId> {
        if let Self::Owner(id) = self { Some(id) } else { None }
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        u64::from(match self {
            Self::Free => FREE,
            Self::Reserved => 0,
            Self::Owner(id) => id.0.get(),
        })
    }
}

/// A generation, a [`Holder`] and the flag `slow_exit`: the owner has more to do at its exit than
/// to free the monitor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::monitor) struct State(u64);

impl State {
    pub(super) fn new(generation: u32, holder: Holder, slow_exit: bool) -> Self {
        Self(u64::from(generation) << 32 | if slow_exit { SLOW_EXIT } else { 0 } | holder.bits())
    }

    pub(super) fn holder(self) -> Holder {
        match (self.0 & HOLDER) as u32 {
            FREE => Holder::Free,
            id => NonZeroU32::new(id).map_or(Holder::Reserved, |id| Holder::Owner(RecordId(id))),
        }
    }

    #[inline(always)]
    pub(super) fn is_free(self) -> bool {
        self.0 & u64::from(FREE) != 0
    }

    pub(super) fn slow_exit(self) -> bool {
        self.0 & SLOW_EXIT != 0
    }

    /// Whether `me` owns the monitor, and `slow_exit` is clear.
    #[inline(always)]
    pub(super) fn may_exit_by_cas(self, me: RecordId) -> bool {
        self.0 as u32 == me.0.get()
    }
}

pub(super) struct StateCell(AtomicU64);

impl StateCell {
    pub(super) fn new() -> Self {
        Self(AtomicU64::new(State::new(0, Holder::Reserved, false).0))
    }

    #[inline]
    pub(super) fn load(&self) -> State {
        // Acquire: pairs with `store`. Whoever sees the monitor serve another object then sees
        // that its own header has stopped naming it.
        State(self.0.load(Acquire))
    }

    /// For assertions under the monitor's lock. A model checker sees no step.
    pub(super) fn last_stored(&self) -> State {
        State(self.0.last_stored())
    }

    /// For the holder of the monitor's lock, while no other thread can change the state.
    pub(super) fn store(&self, state: State) {
        // Release: pairs with `load` and `enter`.
        self.0.store(state.0, Release);
    }

    /// Passes the monitor from `from`, which holds it in `seen` and is no owner, to `to`.
    #[inline(always)]
    pub(super) fn enter(&self, seen: State, from: Holder, to: Holder) -> bool {
        // Acquire: pairs with `store` and `exit`.
        self.change(seen, from, to, Acquire)
    }

    #[inline(always)]
    pub(super) fn exit(&self, seen: State, me: RecordId) -> bool {
        // Release: pairs with `enter`.
        self.change(seen, Holder::Owner(me), Holder::Free, Release)
    }

    #[inline(always)]
    fn change(&self, seen: State, from: Holder, to: Holder, order: Ordering) -> bool {
        let new = seen.0 ^ (from.bits() ^ to.bits());
        // Relaxed: the value that a failure reads is not used.
        self.0.compare_exchange(seen.0, new, order, Relaxed).is_ok()
    }

    /// Sets or clears `slow_exit`, and returns who held the monitor at that instant.
    pub(super) fn set_slow_exit(&self, slow: bool) -> Holder {
        // Relaxed: an update reads the newest value, and continues a release sequence.
        let old = if slow {
            self.0.fetch_or(SLOW_EXIT, Relaxed)
        } else {
            self.0.fetch_and(!SLOW_EXIT, Relaxed)
        };
        State(old).holder()
    }
}
