//! What the threads of one run share, and what they were seen to do.

use std::collections::BTreeSet;
use std::sync::Mutex;

use jmm::thread::Thread;
use jmm::{LockState, VolatileArc};

use super::machine::Machine;
use super::object::Object;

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
    pub(super) threads: Vec<VolatileArc<Thread>>,
    pub(super) contexts_made: Note<u32>,
    pub(super) paths: Mutex<BTreeSet<Path>>,
}

impl Scene {
    pub(super) fn note(&self, path: Path, reached: bool) {
        self.paths.lock().expect("no panic while noting").extend(reached.then_some(path));
    }
}

/// A value that workers note down whether or not they hold a lock. The checker does not see it.
#[derive(Default)]
pub(super) struct Note<T>(Mutex<T>);

impl<T: Copy> Note<T> {
    pub(super) fn get(&self) -> T {
        *self.0.lock().expect("no panic while noting")
    }

    pub(super) fn set(&self, value: T) {
        *self.0.lock().expect("no panic while noting") = value;
    }
}
