//! Fat monitors: what a header points to while threads queue for it or wait on it.
//!
//! A monitor lives in a slot of a pool. A thread that has read a slot's index from a header may
//! find the slot serving another object by the time it gets there. So it reads the header again
//! after locking the slot or, without the lock, between loading the state and swapping it.

mod locked;
mod queues;
mod snapshot;
mod state;

pub(super) use locked::{Locked, Notify, Served, Wakeup};
pub(super) use queues::Key;
pub use snapshot::MonitorId;
pub(crate) use snapshot::{MonitorSnapshot, snapshot};
use state::{Holder, State, StateCell};

use super::NotOwner;
use super::cell::WordCell;
use super::word::{Lock, MAX_SLOTS, SlotIndex, Word};
use crate::sys::Ordering::AcqRel;
use crate::sys::{Mutex, Pool, Untracked, global};
use crate::thread::record::{Record, RecordId};

pub(super) struct Monitors {
    slots: Pool<Slot>,
    pub(super) deflations: Untracked,
    pub(super) inflations: Untracked,
}

global! {
    pub(super) static MONITORS: Monitors = Monitors {
        slots: Pool::new(MAX_SLOTS, Slot::new),
        deflations: Untracked::new(0),
        inflations: Untracked::new(0),
    };
}

/// Aligned so that no two monitors share a cache line.
#[repr(C, align(64))]
pub(super) struct Slot {
    state: StateCell,
    index: SlotIndex,
    inner: Mutex<locked::Inner>,
}

impl Slot {
    fn new(index: u32) -> Self {
        Self {
            state: StateCell::new(),
            index: SlotIndex(index),
            inner: Mutex::new(locked::Inner::default()),
        }
    }

    #[inline]
    fn at(index: SlotIndex) -> &'static Self {
        MONITORS.slots.get(index.0)
    }

    /// For a ticket, which keeps the slot serving its object.
    pub(super) fn lock(&'static self) -> Locked {
        Locked::new(self)
    }

    /// A hint for a spinning ticket.
    pub(super) fn looks_unowned(&self) -> bool {
        !matches!(self.state.load().holder(), Holder::Owner(_))
    }
}

/// Locks the monitor that `header` named. `None` if it no longer does.
pub(super) fn lock(header: &WordCell, index: SlotIndex) -> Option<Locked> {
    Some(Slot::at(index).lock()).filter(|_| header.names(index))
}

/// A monitor deflates only when nobody owns it, so a header that has moved on was not held by `me`.
pub(super) fn lock_as_owner(
    header: &WordCell,
    index: SlotIndex,
    me: RecordId,
) -> Result<Locked, NotOwner> {
    lock(header, index).filter(|monitor| monitor.holder() == Holder::Owner(me)).ok_or(NotOwner)
}

/// Replaces the light lock in `seen` by a fat one that `owner` holds `depth` deep.
/// `None` if the word has changed.
#[cold]
pub(super) fn inflate(
    header: &WordCell,
    seen: Word,
    owner: RecordId,
    depth: u8,
    me: &Record,
) -> Option<Locked> {
    let index =
        SlotIndex(MONITORS.slots.acquire().expect("jmm: over 2^25 monitors are fat at once"));
    let mut monitor = Slot::at(index).lock();
    // Release: pairs with `WordCell::load`. Acquire: this may be an enter, by a thread whose id
    // does not fit in the word, and then pairs with the last exit.
    if header.replace(seen, seen.with_lock(Lock::Fat(index)), AcqRel, me) {
        // Until this, the state is `Reserved`, which sends the owner to the lock that we hold.
        monitor.bind(owner, depth.into());
        Some(monitor)
    } else {
        monitor.vacate();
        None
    }
}

/// Takes the monitor if it is free, ahead of any queue. It may fail for no reason.
#[inline(always)]
pub(super) fn barge(header: &WordCell, index: SlotIndex, me: RecordId) -> bool {
    let slot = MONITORS.slots.peek(index.0);
    slot.is_some_and(|Slot { state, .. }| take_if_free(header, index, state, state.load(), me))
}

#[inline(always)]
fn take_if_free(
    header: &WordCell,
    index: SlotIndex,
    state: &StateCell,
    seen: State,
    me: RecordId,
) -> bool {
    seen.is_free() && header.names(index) && state.take(seen, Holder::Free, Holder::Owner(me))
}

/// Releases the monitor if `me` owns it and has nothing else to do. It may fail for no reason.
#[inline(always)]
pub(super) fn let_go(header: &WordCell, index: SlotIndex, me: RecordId) -> bool {
    MONITORS.slots.peek(index.0).is_some_and(|Slot { state, .. }| {
        let seen = state.load();
        seen.may_let_go(me) && header.names(index) && state.let_go(seen, me)
    })
}

/// Takes the monitor if it is free or `me` owns it, ahead of any queue. `None` to start again.
pub(super) fn try_enter(header: &WordCell, index: SlotIndex, me: RecordId) -> Option<bool> {
    let state = &Slot::at(index).state;
    let seen = state.load();
    match seen.holder() {
        Holder::Free => take_if_free(header, index, state, seen, me).then_some(true),
        Holder::Owner(owner) if owner != me => header.names(index).then_some(false),
        Holder::Owner(_) | Holder::Reserved => {
            let mut monitor = lock(header, index)?;
            match monitor.holder() {
                Holder::Free => None,
                holder if holder == Holder::Owner(me) => {
                    monitor.nest();
                    Some(true)
                }
                _ => Some(false),
            }
        }
    }
}

/// The header that names `index` has died.
pub(super) fn orphan(index: SlotIndex) {
    Slot::at(index).lock().orphan();
}
