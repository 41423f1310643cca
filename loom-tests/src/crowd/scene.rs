//! What the threads of one run share, and what they were seen to do.

use std::collections::BTreeSet;
use std::sync::Mutex;

use jmm::LockState;
use jmm::thread::Thread;

use super::machine::Machine;
use super::object::Object;
use crate::Data;

/// Something that a run was seen to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Path {
    Held(LockState),
    Revocation,
    HeavyFence,
    HandOff,
    MonitorReuse,
    IdReuse,
    Notified,
    TimedOut,
    Interrupted,
    Cancelled,
}

/// What the threads of one run share.
pub(super) struct Scene {
    pub(super) machine: Machine,
    pub(super) objects: Vec<Object>,
    /// Each worker's present thread.
    pub(super) threads: Mutex<Vec<Option<Thread>>>,
    pub(super) contexts_made: Data<u32>,
    pub(super) paths: Mutex<BTreeSet<Path>>,
}

impl Scene {
    pub(super) fn note(&self, path: Path, reached: bool) {
        self.paths.lock().expect("no panic while noting").extend(reached.then_some(path));
    }
}
