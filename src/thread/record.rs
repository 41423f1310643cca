//! A thread as locks know it.
//!
//! A header names its owner by the id of a record. Records are reused and never freed, so any id
//! found in any header can be followed. An id whose thread ended with locks held is not reused, or
//! a later thread would own them.

use std::num::NonZeroU32;

use super::Thread;
use super::gate::{self, Gate};
use super::spinner::Spinner;
use crate::sys::{Mutex, Pool, Untracked, global};

/// How many threads can be alive at once.
const MAX_RECORDS: u32 = (1 << 30) - 16;

pub(super) struct Registry {
    records: Pool<Record>,
    pub(super) threads_made: Untracked,
}

global! {
    pub(super) static REGISTRY: Registry =
        Registry { records: Pool::new(MAX_RECORDS, Record::new), threads_made: Untracked::new(0) };
}

/// The number of a [`Record`], from 1 up and below 2³⁰. The lowest free one is handed out first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RecordId(pub(crate) NonZeroU32);

impl RecordId {
    pub(crate) fn record(self) -> &'static Record {
        REGISTRY.records.get(self.0.get() - 1)
    }
}

/// Only the record's own thread writes its `Untracked` fields.
#[repr(C)]
pub(crate) struct Record {
    pub(crate) gate: Gate,
    pub(crate) id: RecordId,
    /// With the gate's count: lock levels that the thread holds, or will when its ticket is served.
    pub(crate) levels: Untracked,
    pub(crate) unbiased_enters: Untracked,
    pub(crate) revocations: Untracked,
    /// Non-zero once the OS thread's destructors have passed the one that ends this record.
    pub(super) overdue: Untracked,
    random: Untracked,
    pub(crate) enter_spinner: Spinner,
    pub(crate) wait_spinner: Spinner,
    tenure: Mutex<Tenure>,
}

#[derive(Default)]
struct Tenure {
    thread: Option<Thread>,
    /// How many of `levels` went with objects that died locked.
    lost: u64,
    /// The thread has ended, and the record waits only for `lost` to reach `levels`.
    retired: bool,
}

impl Record {
    fn new(index: u32) -> Self {
        Self {
            gate: Gate::new(),
            id: RecordId(NonZeroU32::MIN.saturating_add(index)),
            levels: Untracked::new(0),
            unbiased_enters: Untracked::new(0),
            revocations: Untracked::new(0),
            overdue: Untracked::new(0),
            random: Untracked::new(u64::from(index) << 34),
            enter_spinner: Spinner::default(),
            wait_spinner: Spinner::default(),
            tenure: Mutex::new(Tenure::default()),
        }
    }

    pub(super) fn acquire(thread: Thread) -> &'static Self {
        let index = REGISTRY
            .records
            .acquire()
            .expect("jmm: too many threads are alive (the limit is about 2^30)");
        let record = REGISTRY.records.get(index);
        record.tenure.lock().thread = Some(thread);
        record
    }

    /// Every record that has ever been used.
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        REGISTRY.records.iter()
    }

    /// The thread that has the record, or that ended with locks held under it.
    pub(crate) fn tenant(&self) -> Option<Thread> {
        self.tenure.lock().thread.clone()
    }

    /// For the record's own thread: its handle.
    pub(crate) fn thread(&self) -> Thread {
        self.tenant().expect("a record in use has a thread")
    }

    /// For the record's own thread: whether it holds no lock that still exists.
    pub(crate) fn is_idle(&self) -> bool {
        self.tenure.lock().lost == self.all_levels()
    }

    fn all_levels(&self) -> u64 {
        self.levels.get().wrapping_add_signed(self.gate.levels())
    }

    /// For the record's own thread, which must not use it again.
    pub(super) fn retire(&self) {
        self.update_tenure(|tenure| tenure.retired = true);
    }

    /// For any thread: an object that this one held `levels` deep has died.
    pub(crate) fn lose(&self, levels: u64) {
        self.update_tenure(|tenure| tenure.lost += levels);
    }

    fn update_tenure(&self, update: impl FnOnce(&mut Tenure)) {
        let mut tenure = self.tenure.lock();
        update(&mut tenure);
        if tenure.retired && tenure.lost == self.all_levels() {
            let ended = std::mem::take(&mut *tenure);
            self.levels.add_alone(-ended.lost.cast_signed());
            self.unbiased_enters.set(0);
            self.overdue.set(0);
            drop((tenure, ended));
            REGISTRY.records.release(self.id.0.get() - 1);
        }
    }

    /// For the record's own thread: the next of its pseudo-random numbers (SplitMix64).
    pub(crate) fn random(&self) -> u64 {
        let state = self.random.get().wrapping_add(0x9E37_79B9_7F4A_7C15);
        self.random.set(state);
        let mixed = (state ^ (state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ (mixed >> 31)
    }

    /// Whether the gate may open. An overdue record must see each exit, to know when it is idle.
    pub(crate) fn may_bias(&self) -> bool {
        self.overdue.get() == 0
    }
}

crate::sys::const_fn! {
    /// Under a model checker, builds this execution's records now.
    pub(crate) fn prepare_records() {
        REGISTRY.prepare();
    }
}

/// Turns biased locking off for the rest of the process. HotSpot's `-XX:-UseBiasedLocking`.
///
/// Once this returns, nothing in this crate issues a heavy fence again, whatever other threads are
/// doing, so call it before a sandbox forbids `membarrier`. Light barriers and the edges of safe
/// regions become full barriers. Setting `JMM_NO_BIAS=1` in the environment does the same from the
/// start. A header that is biased already reads as such until another thread locks it.
///
/// ```
/// jmm::disable_bias();
/// let monitor = jmm::Monitor::new(());
/// for _ in 0..100_000 {
///     drop(monitor.lock());
/// }
/// assert_eq!(monitor.state(), jmm::LockState::Unlocked);
/// ```
#[doc(alias = "UseBiasedLocking")]
pub fn disable_bias() {
    gate::forbid_opening();
    for record in Record::all() {
        record.gate.visit(|| ());
    }
    crate::barrier::retire_heavy();
}
