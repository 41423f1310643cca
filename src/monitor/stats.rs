//! Counts of what the slow paths have done.

use super::per_thread::PerThread;
use crate::sys::{Untracked, asymmetric, const_fn, global};
use crate::thread::record::Record;

/// Threads with ids up to this count for themselves. Any others share one set of counts, so that
/// adding them up does not get slower after a burst of threads.
const OWN_COUNTS: u32 = 1024;

global! {
    static SHARED: Counts = [const { Untracked::new(0) }; 3];
}

#[derive(Clone, Copy)]
pub(super) enum Event {
    Inflation,
    Deflation,
    Revocation,
}

/// One number for each [`Event`].
type Counts = [Untracked; 3];

const_fn! {
    /// Under a model checker, builds this execution's counts now.
    pub(super) fn prepare() {
        SHARED.prepare();
    }
}

/// `me` is the calling thread, if it is known.
pub(super) fn count(event: Event, me: Option<&Record>) {
    match me.filter(|me| me.id.index() < OWN_COUNTS) {
        Some(me) => PerThread::of(me).counts[event as usize].add_alone(1),
        None => _ = SHARED[event as usize].add(1),
    }
}

fn total(event: Event) -> u64 {
    let own = Record::all().take(OWN_COUNTS as usize).map(|record| &PerThread::of(record).counts);
    own.chain([&*SHARED]).map(|counts| counts[event as usize].get()).sum()
}

/// What the process's locks have done so far. See [`stats`].
///
/// ```
/// let jmm::Stats { live_monitors, inflations, .. } = jmm::stats();
/// assert!(live_monitors <= inflations);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Stats {
    /// Fat monitors in use now.
    pub live_monitors: u64,
    /// Times that a lock became fat.
    pub inflations: u64,
    /// Times that a fat monitor was given back.
    pub deflations: u64,
    /// Times that a lock's bias was taken away by another thread.
    pub revocations: u64,
    /// Process-wide fences, for any purpose. One serves to revoke any number of a thread's biases.
    pub heavy_fences: u64,
}

/// What the process's locks have done so far. Only slow paths count, so this costs a lock nothing.
///
/// The fields are read one by one, and are exact once other threads are quiet.
///
/// ```
/// let monitor = jmm::Monitor::new(());
/// let before = jmm::stats().inflations;
/// monitor.lock().wait_timeout(std::time::Duration::from_nanos(1))?;
/// assert!(jmm::stats().inflations > before);
/// # Ok::<(), jmm::Interrupted>(())
/// ```
#[must_use]
pub fn stats() -> Stats {
    let _call = crate::sys::hooks::observe();
    let (deflations, inflations) = (total(Event::Deflation), total(Event::Inflation));
    Stats {
        live_monitors: inflations.saturating_sub(deflations),
        inflations,
        deflations,
        revocations: total(Event::Revocation),
        heavy_fences: asymmetric::issued(),
    }
}
