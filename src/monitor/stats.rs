//! Counts of what the slow paths have done.

use super::fat::MONITORS;
use crate::sys::asymmetric;
use crate::thread::record::Record;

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
    /// Process-wide fences, for any purpose. One revokes all of a thread's biases.
    pub heavy_fences: u64,
}

/// What the process's locks have done so far. Only slow paths count, so this costs a lock nothing.
///
/// The fields are read one by one, and are exact once other threads are quiet.
///
/// ```
/// let monitor = jmm::Monitor::new(());
/// let before = jmm::stats().inflations;
/// monitor.lock().wait_timeout(std::time::Duration::ZERO)?;
/// assert!(jmm::stats().inflations > before);
/// # Ok::<(), jmm::Interrupted>(())
/// ```
#[must_use]
pub fn stats() -> Stats {
    let (deflations, inflations) = (MONITORS.deflations.get(), MONITORS.inflations.get());
    Stats {
        live_monitors: inflations.saturating_sub(deflations),
        inflations,
        deflations,
        revocations: Record::all().map(|record| record.revocations.get()).sum(),
        heavy_fences: asymmetric::issued(),
    }
}
