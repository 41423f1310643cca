//! The threads that are tried at one node of the search.

use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use super::StepIndex;
use super::footprint::Footprint;

/// A thread that need not be picked. It wakes when a step conflicts with what it would touch.
#[derive(Clone)]
pub(super) struct Sleeper {
    pub(super) thread: usize,
    pub(super) footprint: Arc<Footprint>,
    /// [Under a bound](super::bound), for one whose step is a single load: the step that it was tried as.
    pub(super) load_step: Option<StepIndex>,
    /// There are new writes for that load to see. So it may be picked, but need see no older one.
    pub(super) is_dozing: bool,
}

pub(super) type Sleepers = SmallVec<[Sleeper; 2]>;

#[derive(Default)]
pub(super) struct Branches {
    pub(super) to_try: SmallVec<[usize; 4]>,
    /// Those that were asleep when the search came to the node, and then those that have been tried there.
    pub(super) asleep: Sleepers,
    /// The thread that is being tried, for as long as its choices may show it to touch more.
    pub(super) open: Option<usize>,
}

impl Branches {
    pub(super) fn covers(&self, thread: usize) -> bool {
        self.open == Some(thread)
            || self.to_try.contains(&thread)
            || self.asleep.iter().any(|sleeper| sleeper.thread == thread && !sleeper.is_dozing)
    }

    pub(super) fn add(&mut self, thread: usize) {
        if !self.covers(thread) {
            self.to_try.push(thread);
        }
    }

    /// The open thread has had all its choices, and has touched `footprint`.
    pub(super) fn close(&mut self, footprint: Footprint, load_step: Option<StepIndex>) {
        if let Some(thread) = self.open.take() {
            self.asleep.push(Sleeper {
                thread,
                footprint: Arc::new(footprint),
                load_step,
                is_dozing: false,
            });
        }
    }

    /// While another core has a thread open here, the next one must wait to have that asleep. That core
    /// comes back to this node later, and takes it then.
    pub(super) fn open_next(&mut self) -> Option<usize> {
        if self.open.is_some() {
            return None;
        }
        self.open = self.to_try.pop();
        self.open
    }
}

/// A node's branches, which several cores may have on their paths.
pub(super) enum MaybeShared {
    Own(Branches),
    Shared(Arc<Mutex<Branches>>),
}

impl MaybeShared {
    pub(super) fn with<R>(&mut self, body: impl FnOnce(&mut Branches) -> R) -> R {
        match self {
            Self::Own(branches) => body(branches),
            Self::Shared(shared) => body(&mut shared.lock().expect("no panic while it is held")),
        }
    }

    /// Returns a handle on the same branches, for another core.
    pub(super) fn share(&mut self) -> Self {
        let shared = match self {
            Self::Own(branches) => Arc::new(Mutex::new(std::mem::take(branches))),
            Self::Shared(shared) => Arc::clone(shared),
        };
        *self = Self::Shared(Arc::clone(&shared));
        Self::Shared(shared)
    }
}
