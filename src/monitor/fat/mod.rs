//! Fat monitors: what a header points to while threads queue for it or wait on it.
//!
//! Monitors live in a pool. Each has an atomic state (`state.rs`), by which running
//! threads enter and exit, and a mutex for all else (`locked.rs`). "The monitor's lock" and "locking"
//! a monitor always mean that mutex, and not the Java lock, which is "entered" or "owned".
//!
//! To *deflate* a monitor that has no ticket, a thread that holds its lock writes "unlocked" into
//! the header, advances the state's generation and gives the monitor back. Three things can race with that:
//!
//! - **Queueing.** A ticket is made under the same lock, after reading the header again. So it
//!   comes first and prevents the deflation, or its thread finds the header changed and starts over.
//! - **Entering.** The deflating thread owns the monitor, or first takes it from `Free` to `Reserved`
//!   by CAS. If an enter wins that race, `slow_exit` is set already, so the winner's exit deflates.
//! - **A stale index.** Monitors are reused and never deallocated, so a thread that has read an index
//!   may find the monitor serving another object. It reads the header again after locking the monitor or,
//!   without the lock, between its load of the state and its CAS. If the monitor is given back after that
//!   read, the new generation fails the CAS.

mod hand_off;
mod locked;
mod owners_end;
mod queues;
mod snapshot;
mod state;
mod tickets;
mod wait_sets;

pub(super) use hand_off::Refusal;
pub(super) use locked::{Locked, Wakeup};
pub(super) use queues::{Key, Presence, SetId};
pub(crate) use snapshot::{MonitorSnapshot, snapshot};
use state::{Holder, StateCell};
pub(super) use tickets::Served;
pub(super) use wait_sets::FirstSleep;
pub(crate) use wait_sets::Notify;

use super::NotOwner;
use super::cell::WordCell;
use super::outcome::Try;
use super::per_thread::PerThread;
use super::word::{LockBits, MAX_MONITORS, MonitorIndex, Word};
use crate::internal::Pool;
use crate::internal::hidden::Mutex;
use crate::sys::Ordering::AcqRel;
use crate::sys::{Untracked, global};
use crate::thread::Thread;
use crate::thread::record::{Record, RecordId};

global! {
    pub(super) static MONITORS: Pool<FatMonitor> = Pool::new(MAX_MONITORS, FatMonitor::new);
}

/// One exit in this many takes the monitor's lock, to see whether its turn is over. A successor that
/// is awake but has no core cannot ask.
const EXITS_PER_LOOK: u64 = 128;

/// Aligned so that no two monitors share a cache line.
#[repr(C, align(64))]
pub(super) struct FatMonitor {
    state: StateCell,
    /// Exits by CAS since a thread last waited or was woken. It only steers heuristics.
    exits: Untracked,
    /// Whether tasks are in the entry queue, for the same.
    has_tasks: Untracked,
    /// Zero if the monitor's own wait set is empty. Only its owners use this.
    may_have_waiters: Untracked,
    pub(super) index: MonitorIndex,
    inner: Mutex<locked::Inner>,
}

impl FatMonitor {
    fn new(index: u32) -> Self {
        Self {
            state: StateCell::new(),
            exits: Untracked::new(0),
            has_tasks: Untracked::new(0),
            may_have_waiters: Untracked::new(0),
            index: MonitorIndex(index),
            inner: Mutex::new(locked::Inner::default()),
        }
    }

    #[inline]
    fn at(index: MonitorIndex) -> &'static Self {
        MONITORS.get(index.0)
    }

    /// A hint for a ticket that has been woken.
    pub(super) fn looks_owned(&self) -> bool {
        self.state.load().holder().owner().is_some()
    }

    /// A hint for a waiter that has been woken: whether the monitor is reserved, or is free and has
    /// not been used since the last such look, wait or wake-up. `exits` starts at zero.
    pub(super) fn looks_left_alone(&self, exits: &mut u64) -> bool {
        let before = std::mem::replace(exits, self.exits.get());
        let is_unused = *exits == before || *exits == 0;
        match self.state.load().holder() {
            Holder::Free => is_unused,
            Holder::Reserved => true,
            Holder::Owner(_) => false,
        }
    }
}

/// Locks the monitor at `index`, whichever object that serves.
pub(super) fn lock_at(index: MonitorIndex) -> Locked {
    Locked::new(FatMonitor::at(index))
}

/// Locks the monitor that `header` named. `None` if it no longer does.
pub(super) fn lock(header: &WordCell, index: MonitorIndex) -> Option<Locked> {
    Some(lock_at(index)).filter(|_| header.names(index))
}

/// A monitor deflates only when nobody owns it, so a header that has moved on was not held by `me`.
pub(super) fn lock_as_owner(
    header: &WordCell,
    index: MonitorIndex,
    me: RecordId,
) -> Result<Locked, NotOwner> {
    lock(header, index).filter(|monitor| monitor.holder() == Holder::Owner(me)).ok_or(NotOwner)
}

/// Replaces the inline lock in `seen` by a fat one that `owner` holds `depth` deep.
/// `None` if the word has changed.
#[cold]
pub(super) fn inflate(
    header: &WordCell,
    seen: Word,
    owner: RecordId,
    depth: u8,
    me: &Record,
) -> Option<Locked> {
    let index = PerThread::of(me).take_spare_monitor().unwrap_or_else(|| {
        MonitorIndex(MONITORS.acquire().expect("jmm: over 2^25 monitors are fat at once"))
    });
    let mut monitor = lock_at(index);
    // Release: pairs with `WordCell::load`. Acquire: this may be an enter, by a thread whose id
    // does not fit in the word, and then pairs with the last exit.
    if header.replace(seen, seen.with_lock(LockBits::Fat(index)), AcqRel, me) {
        // Until this the state is `Reserved`, so an owner that exits or enters again meanwhile
        // fails its CAS, and waits for the monitor's lock.
        monitor.bind(owner, depth.into(), me);
        Some(monitor)
    } else {
        monitor.vacate(Some(me));
        None
    }
}

/// Enters the monitor if it is free, ahead of any queue. It may fail for no reason.
#[inline(always)]
pub(super) fn enter_by_cas(header: &WordCell, index: MonitorIndex, me: RecordId) -> bool {
    MONITORS.peek(index.0).is_some_and(|FatMonitor { state, .. }| {
        let seen = state.load();
        seen.is_free() && header.names(index) && state.enter(seen, Holder::Free, Holder::Owner(me))
    })
}

/// Exits the monitor if `me` owns it and has nothing else to do. It may fail for no reason.
#[inline(always)]
pub(super) fn exit_by_cas(header: &WordCell, index: MonitorIndex, me: RecordId) -> bool {
    MONITORS.peek(index.0).is_some_and(|FatMonitor { state, exits, .. }| {
        let seen = state.load();
        seen.may_exit_by_cas(me) && header.names(index) && {
            exits.add_alone(1);
            exits.get() % EXITS_PER_LOOK != 0 && state.exit(seen, me)
        }
    })
}

/// Whether `me` owns the monitor, with no need of its lock. It may say no for no reason.
#[inline]
pub(super) fn is_owned_by(header: &WordCell, index: MonitorIndex, me: RecordId) -> bool {
    FatMonitor::at(index).state.load().holder() == Holder::Owner(me) && header.names(index)
}

/// For the monitor's owner: false if its own wait set is empty.
#[inline]
pub(super) fn may_have_waiters(index: MonitorIndex) -> bool {
    FatMonitor::at(index).may_have_waiters.get() != 0
}

/// A hint: whether tasks are in the entry queue.
pub(super) fn has_queued_tasks(index: MonitorIndex) -> bool {
    FatMonitor::at(index).has_tasks.get() != 0
}

/// Releases the monitor if its owner has ended, and then deflates it if it is idle.
pub(super) fn release_if_ended(header: &WordCell, index: MonitorIndex) {
    if let Some(owner) = FatMonitor::at(index).state.load().holder().owner()
        && owner.record().looks_ended()
        && let Some(mut monitor) = lock(header, index)
        && monitor.release_if_ended(owner)
    {
        monitor.deflate_if_idle(header, None);
    }
}

/// Enters the monitor if it is free or `me` owns it, ahead of any queue.
pub(super) fn try_enter(header: &WordCell, index: MonitorIndex, me: RecordId) -> Try {
    let state = &FatMonitor::at(index).state;
    let seen = state.load();
    let is_running = |owner: RecordId| !owner.record().may_have_ended(|| state.load() == seen);
    match seen.holder() {
        Holder::Free if !header.names(index) => Try::Again,
        Holder::Free if state.enter(seen, Holder::Free, Holder::Owner(me)) => Try::Entered,
        Holder::Free => Try::Again,
        Holder::Owner(owner) if owner != me && is_running(owner) => {
            if header.names(index) {
                Try::Held
            } else {
                Try::Again
            }
        }
        _ => lock(header, index).map_or(Try::Again, |mut monitor| monitor.try_enter(me)),
    }
}

/// In the child of a `fork`: takes the tickets of vanished threads out of the monitor at `index`. What
/// they were given passes on, be it a notification, a wake-up or a hand-off.
pub(crate) fn remove_tickets(index: u32, has_vanished: impl Fn(&Thread) -> bool) {
    let mut monitor = lock_at(MonitorIndex(index));
    let vanished = monitor.inner.queues.iter().filter(|(_, node)| has_vanished(&node.thread));
    for key in vanished.map(|(key, _)| key).collect::<Vec<Key>>() {
        monitor.leave(key);
    }
}
