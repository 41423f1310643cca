//! A thread as locks know it.
//!
//! A header names its owner by the id of a record. Records are reused and never freed, so any id
//! found in any header can be followed.
//!
//! A record serves its thread for as long as the thread holds a lock under it or has it *pinned*,
//! and then goes back to the pool. Most threads *keep* theirs, which is one pin for life. But only
//! small ids fit in a header, so when those run short a thread pins a record for one call at a
//! time. A thread that has ended does the same, from its remaining destructors.
//!
//! A context that ends with locks held does not know which they are. It marks its record as *ended*,
//! and whoever next wants one of those locks releases it. Threads that are asleep behind one cannot,
//! so their monitors *watch* the record, and its end has them look again.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use super::Thread;
use super::gate::Gate;
use super::levels::HeldLevels;
use crate::internal::Pool;
use crate::internal::hidden::Mutex;
use crate::sys::Ordering::{Acquire, Relaxed, Release};
use crate::sys::hidden::AtomicU32;
use crate::sys::{self, Untracked, global};

/// How many threads can hold locks at once.
const MAX_RECORDS: u32 = (1 << 30) - 16;

/// None of a record's threads has ended with locks to release.
const NEVER_ENDED: u32 = 0;
/// Its present one has.
const ENDED: u32 = 1;
/// An earlier one had, and they are all released.
const RELEASED: u32 = 2;

global! {
    static RECORDS: Pool<Record> = Pool::new(MAX_RECORDS, Record::new);
}

/// The number of a [`Record`], from 1 up and below 2³⁰. The lowest free one is handed out first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RecordId(pub(crate) NonZeroU32);

impl RecordId {
    #[inline]
    pub(crate) fn record(self) -> &'static Record {
        RECORDS.get(self.index())
    }

    /// The same number, from 0 up.
    #[inline]
    pub(crate) fn index(self) -> u32 {
        self.0.get() - 1
    }
}

/// Only the record's own thread writes its `Untracked` fields.
#[repr(C)]
pub(crate) struct Record {
    pub(crate) gate: Gate,
    pub(crate) id: RecordId,
    pub(crate) levels: HeldLevels,
    /// For the policy on bias: non-zero while the thread's locks have lately come from other threads.
    pub(crate) sharing: Untracked,
    /// Non-zero while the thread keeps the record.
    kept: Untracked,
    /// How many threads the record has served.
    occupancies: Untracked,
    occupant: Mutex<Occupant>,
    /// A hint that spares most threads the lock: [`NEVER_ENDED`], [`ENDED`] or [`RELEASED`].
    end_hint: AtomicU32,
}

#[derive(Default)]
struct Occupant {
    thread: Option<Thread>,
    /// The context's thread that is current on this OS thread. Others see it as the locks' owner.
    acts_as: Option<Thread>,
    /// While this is zero, the thread does not change its count of levels.
    pins: u32,
    /// Counted levels that will never be exited: their objects died locked, or their tickets left.
    lost: u64,
    /// Any thread may release the locks that it holds.
    has_ended: bool,
    /// A `fork` has left it behind, so its locks stay held.
    has_vanished: bool,
    /// By the index of each fat monitor that watches it: what to call at its end.
    watchers: BTreeMap<u32, fn(u32)>,
}

/// How long a record remembers a monitor's request to be told of its thread's end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WatchLasts {
    /// The thread keeps the record.
    UntilThreadEnds,
    /// The request may be forgotten once the record holds no lock.
    WhileLocksAreHeld,
}

/// A record that stays its thread's until this is dropped.
pub(crate) struct Pinned(&'static Record);

impl Occupant {
    fn acting(&self) -> Option<&Thread> {
        self.acts_as.as_ref().or(self.thread.as_ref())
    }
}

impl Pinned {
    pub(crate) fn record(&self) -> &'static Record {
        self.0
    }

    /// Makes the pin last until [`retire`](Self::retire).
    pub(super) fn keep(&self) {
        self.0.kept.set(1);
    }

    /// For the record's own thread, at its end and outside any call.
    pub(super) fn retire(self, releases_locks: bool) {
        let record = std::mem::ManuallyDrop::new(self).0;
        let _call = releases_locks.then(|| sys::hooks::release_all(record));
        if record.is_kept() {
            record.gate.reset();
            record.kept.set(0);
        }
        let watchers = record.update_occupant(|occupant| {
            // Monitors take the id for this thread until their requests are answered.
            occupant.pins = if occupant.watchers.is_empty() { 0 } else { 1 };
            if releases_locks && !occupant.has_vanished && !record.holds_nothing(occupant) {
                occupant.has_ended = true;
                // Relaxed: whoever sees this takes the lock.
                record.end_hint.store(ENDED, Relaxed);
            }
            std::mem::take(&mut occupant.watchers)
        });
        if watchers.is_empty() {
            return;
        }
        let _pinned = Pinned(record);
        for (monitor_index, look_again) in watchers {
            look_again(monitor_index);
        }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if !self.0.is_kept() && !sys::abandoned() {
            self.0.update_occupant(|occupant| occupant.pins -= 1);
        }
    }
}

impl Record {
    fn new(index: u32) -> Self {
        Self {
            gate: Gate::new(),
            id: RecordId(NonZeroU32::MIN.saturating_add(index)),
            levels: HeldLevels::default(),
            sharing: Untracked::new(0),
            kept: Untracked::new(0),
            occupancies: Untracked::new(0),
            occupant: Mutex::new(Occupant::default()),
            end_hint: AtomicU32::new(NEVER_ENDED),
        }
    }

    /// The free record with the lowest id.
    pub(super) fn acquire(thread: Thread) -> Pinned {
        let index =
            RECORDS.acquire().expect("jmm: too many threads hold locks (the limit is about 2^30)");
        let record = RECORDS.get(index);
        *record.occupant.lock() = Occupant { thread: Some(thread), pins: 1, ..Occupant::default() };
        record.occupancies.add_alone(1);
        record.sharing.set(0);
        Pinned(record)
    }

    /// For a thread that once had this record and did not keep it: pins it if it still has it.
    pub(super) fn pin_if_serving(&'static self, thread_id: u64) -> Option<Pinned> {
        let mut occupant = self.occupant.lock();
        if occupant.thread.as_ref()?.id() != thread_id {
            return None;
        }
        occupant.pins += 1;
        Some(Pinned(self))
    }

    /// For a thread that holds a lock under this record, and is about to exit it.
    #[cold]
    pub(crate) fn pin(&'static self) -> Pinned {
        if !self.is_kept() {
            self.occupant.lock().pins += 1;
        }
        Pinned(self)
    }

    /// For the record's own thread. The gate of a record that is not kept stays closed, so that no
    /// exit goes by without a pin.
    #[inline(always)]
    pub(crate) fn is_kept(&self) -> bool {
        self.kept.get() != 0
    }

    /// In the child of a `fork`: takes the record out of use, unless its thread's id is in `kept`.
    /// Returns the threads that it served.
    pub(super) fn abandon_unless(&self, kept: &BTreeSet<u64>) -> Vec<Thread> {
        let mut occupant = self.occupant.lock();
        if occupant.thread.as_ref().is_none_or(|thread| kept.contains(&thread.id())) {
            return Vec::new();
        }
        occupant.has_vanished = true;
        self.gate.abandon();
        // Its thread may have entered a lock and not yet counted it. One more level covers that, and a
        // second keeps the count above zero for good, so no later thread inherits the id or the lock.
        for _ in 0..2 {
            self.levels.entered_uncounted();
        }
        occupant.thread.iter().chain(&occupant.acts_as).cloned().collect()
    }

    /// Every record that has ever been used.
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        RECORDS.iter()
    }

    /// The thread that has the record, or that ended with locks held under it.
    pub(crate) fn occupant(&self) -> Option<Thread> {
        self.occupant_with(|| ()).0
    }

    /// The [`occupant`](Self::occupant), and what `look` finds while that can't change.
    pub(crate) fn occupant_with<R>(&self, look: impl FnOnce() -> R) -> (Option<Thread>, R) {
        let occupant = self.occupant.lock();
        (occupant.acting().cloned(), look())
    }

    /// For the record's own thread, while it has it pinned.
    pub(super) fn act_as(&self, thread: Option<Thread>) {
        let _old = std::mem::replace(&mut self.occupant.lock().acts_as, thread);
    }

    /// For the record's own thread: its handle.
    pub(crate) fn thread(&self) -> Thread {
        self.occupant().expect("a record in use has a thread")
    }

    /// For the record's own thread: a number that differs for each thread that the record serves.
    pub(crate) fn occupancy(&self) -> u64 {
        self.occupancies.get()
    }

    /// For the record's own thread: whether it holds no lock that still exists.
    pub(crate) fn is_idle(&self) -> bool {
        self.holds_nothing(&self.occupant.lock())
    }

    fn holds_nothing(&self, occupant: &Occupant) -> bool {
        occupant.lost == self.levels.total(self.gate.levels())
    }

    /// For any thread that has seen the record hold a lock. If false, it was held by a thread whose end
    /// does not happen-before this call. `still_holds` looks at that lock again.
    #[inline]
    pub(crate) fn may_have_ended(&self, still_holds: impl FnOnce() -> bool) -> bool {
        // Acquire: pairs with the release in `update_occupant`.
        match self.end_hint.load(Acquire) {
            NEVER_ENDED => false,
            RELEASED => !still_holds(),
            _ => true,
        }
    }

    /// As [`may_have_ended`](Self::may_have_ended), for a caller that does not look at the lock again.
    #[inline]
    pub(crate) fn looks_ended(&self) -> bool {
        self.may_have_ended(|| true)
    }

    /// For any thread that has seen the record hold a lock `levels` deep. If its context has ended,
    /// runs `release`, which says whether it still held that lock. The end happens-before that.
    pub(crate) fn release_if_ended(&self, levels: u64, release: impl FnOnce() -> bool) -> bool {
        self.update_occupant(|occupant| {
            let is_released = occupant.has_ended && release();
            if is_released {
                occupant.lost += levels;
            }
            is_released
        })
    }

    /// For the fat monitor at `monitor_index`, which the record owns: has the end of its context call
    /// `look_again`. `None` if that has ended already.
    pub(crate) fn watch(&self, monitor_index: u32, look_again: fn(u32)) -> Option<WatchLasts> {
        let mut occupant = self.occupant.lock();
        if occupant.has_ended {
            return None;
        }
        occupant.watchers.insert(monitor_index, look_again);
        // `retire` clears this before it takes the lock.
        Some(if self.is_kept() {
            WatchLasts::UntilThreadEnds
        } else {
            WatchLasts::WhileLocksAreHeld
        })
    }

    pub(crate) fn unwatch(&self, monitor_index: u32) {
        self.occupant.lock().watchers.remove(&monitor_index);
    }

    /// For any thread: an object that this one held `levels` deep has died.
    pub(crate) fn lose(&self, levels: u64) {
        self.update_occupant(|occupant| occupant.lost += levels);
    }

    /// For the holder of a ticket that ends without the lock. A ticket has no pin, so this must be
    /// its last use of the record.
    pub(crate) fn give_back(&self, levels: u64) {
        if self.is_kept() { self.levels.exited(levels) } else { self.lose(levels) }
    }

    /// Runs `update`, and returns the record to the pool if nothing is left that needs it.
    fn update_occupant<R>(&self, update: impl FnOnce(&mut Occupant) -> R) -> R {
        let mut occupant = self.occupant.lock();
        let result = update(&mut occupant);
        if occupant.thread.is_some() && occupant.pins == 0 && self.holds_nothing(&occupant) {
            let left = std::mem::take(&mut *occupant);
            self.levels.reset(self.gate.levels());
            if left.has_ended {
                // Release: whoever sees this sees that its locks are free.
                self.end_hint.store(RELEASED, Release);
            }
            drop((occupant, left));
            RECORDS.release(self.id.index());
        }
        result
    }
}

#[cfg(model)]
impl sys::hooks::ToCaller for Record {
    fn to_caller(&self) -> std::rc::Rc<dyn sys::hooks::Caller> {
        let occupant = self.occupant.lock();
        occupant.acting().expect("a record in use has a thread").calling_as(Some(self.id.index()))
    }
}

crate::sys::const_fn! {
    /// Under a model checker, builds this execution's records now.
    pub(crate) fn prepare_records() {
        RECORDS.prepare();
        super::handle::MADE.prepare();
        super::registry::LIVE.prepare();
        super::signal::CROWDS.prepare();
    }
}
