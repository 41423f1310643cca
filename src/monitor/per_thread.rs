//! What the slow paths remember for each thread, so that threads which share no lock share no memory.

use crossbeam_utils::CachePadded;

use super::gate_history::GateHistory;
use super::spin::SpinHistory;
use super::word::MonitorIndex;
use crate::internal::{Pool, UntrackedMutex};
use crate::sys::{Untracked, const_fn, global, tuning};
use crate::thread::record::Record;

global! {
    /// Indexed as the records are.
    static ALL: Pool<CachePadded<PerThread>> = Pool::new(u32::MAX, PerThread::new);
}

/// It goes with a [`Record`], from thread to thread. Only the record's own thread writes it.
#[derive(Default)]
pub(super) struct PerThread {
    pub(super) gate: UntrackedMutex<GateHistory>,
    /// Its count of enters when it last made a ticket.
    pub(super) last_ticket: Untracked,
    pub(super) spins: SpinHistory,
    /// Its share of the statistics.
    pub(super) counts: [Untracked; 3],
    /// One more than the index of a vacant fat monitor, or zero.
    spare_monitor: Untracked,
    random_seed: Untracked,
}

impl PerThread {
    fn new(index: u32) -> CachePadded<Self> {
        Self { random_seed: Untracked::new(index.into()), ..Self::default() }.into()
    }

    const_fn! {
        /// Under a model checker, builds this execution's entries now.
        pub(super) fn prepare() {
            ALL.prepare();
        }
    }

    #[inline]
    pub(super) fn of(me: &Record) -> &'static Self {
        ALL.get(me.id.index())
    }

    pub(super) fn take_spare_monitor(&self) -> Option<MonitorIndex> {
        let index = (self.spare_monitor.get() as u32).checked_sub(1)?;
        self.spare_monitor.set(0);
        Some(MonitorIndex(index))
    }

    /// Keeps a vacant monitor for the thread's next inflation. Returns false if it has one already.
    pub(super) fn offer_spare_monitor(&self, index: MonitorIndex) -> bool {
        let has_room = tuning().recycle && tuning().spare_slots && self.spare_monitor.get() == 0;
        if has_room {
            self.spare_monitor.set(u64::from(index.0) + 1);
        }
        has_room
    }

    /// A pseudo-random number from 1 to `max`.
    pub(super) fn random(&self, max: u64) -> u64 {
        let mut generator = fastrand::Rng::with_seed(self.random_seed.get());
        let number = generator.u64(1..=max);
        self.random_seed.set(generator.get_seed());
        number
    }
}
