//! Ways to run a model with no shortcut, with which our tests compare the search.

/// Which schedules to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// One for each distinct execution.
    #[default]
    Search,
    /// The search, but it tries every thread that is awake at every step, and not only those that reverse a race. It
    /// finishes programs that are too large for the reference.
    SleepSets,
    /// Every thread that can run at every step, and every write that an access may see. Each thread
    /// queues for a lock that is held, and each join reads whether its thread is alive. A thread that
    /// has paused more than `pauses` times sees no stale value, and goes on from a pause only when no
    /// other can run.
    Reference { pauses: u32 },
    /// Random schedules from among those of the reference.
    Sample { pauses: u32, seed: u64 },
}

#[cfg(engine = "search")]
impl Method {
    /// `None` for the search, which does not unroll loops.
    pub(crate) fn pauses(self) -> Option<u32> {
        match self {
            Self::Search | Self::SleepSets => None,
            Self::Reference { pauses } | Self::Sample { pauses, .. } => Some(pauses),
        }
    }
}

/// How a `survey` has ended.
#[derive(Debug)]
pub struct Survey {
    /// Whether it has run every execution, and none has failed.
    pub is_complete: bool,
    pub failure: Option<String>,
    /// After [`Method::Sample`]: about how many executions the reference would take.
    pub estimate: f64,
}
