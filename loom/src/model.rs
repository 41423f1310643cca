//! Running a model, and its settings.

use std::env;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

#[doc(inline)]
pub use jmm_model::Timeouts;
use jmm_model::{Options, Rules, machine, number_in_environment};

/// Runs `body` once for each of its distinct executions, with the settings of [`Builder::new`].
///
/// # Panics
/// With a trace, if an execution panics, deadlocks, has a data race, uses freed memory or leaks.
pub fn model<F: Fn() + Sync + Send + 'static>(body: F) {
    Builder::new().check(body);
}

/// Runs the one execution that `schedule`, from a failure's report, describes.
pub fn replay<F: Fn() + Sync + Send + 'static>(schedule: &str, body: F) {
    Builder::new().replay(schedule, body);
}

/// A model's settings. If one of them keeps a run from trying every execution, the run says so in one line.
#[derive(Debug)]
#[non_exhaustive]
pub struct Builder {
    /// How many times an execution may switch away from a thread that could go on. From `LOOM_MAX_PREEMPTIONS`.
    pub preemption_bound: Option<usize>,
    /// Stops the search after this many executions. From `LOOM_MAX_PERMUTATIONS`.
    pub max_permutations: Option<usize>,
    /// Stops the search after this long. From `LOOM_MAX_DURATION`, in seconds.
    pub max_duration: Option<Duration>,
    /// If true, the search tries only one schedule up to each execution's call of [`explore`](crate::explore).
    pub expect_explicit_explore: bool,
    /// How many executions run at once, each on an OS thread. From `JMM_CORES`, or else 1. With more than one, the
    /// model must not keep state in a static of std's types, since those executions would share it.
    pub cores: usize,
    /// When a timed wait may time out. By default it may at any moment.
    pub timeouts: Timeouts,
    /// Does nothing: there is no limit on threads.
    pub max_threads: usize,
    /// A loop that ends by itself within this many rounds is checked in every round. A longer one is taken to be
    /// waiting for another thread, and other threads are tried in only a few of its rounds. From `LOOM_MAX_BRANCHES`.
    ///
    /// With a [`preemption_bound`](Self::preemption_bound), a value below 1,000 counts as 1,000. With none, a value
    /// below 10,000 counts as 10,000.
    pub max_branches: usize,
    /// Does nothing: a failure's report has a schedule for [`replay`]. From `LOOM_CHECKPOINT_FILE`.
    pub checkpoint_file: Option<PathBuf>,
    /// Does nothing. From `LOOM_CHECKPOINT_INTERVAL`.
    pub checkpoint_interval: usize,
    /// Does nothing: a trace always has source lines. From `LOOM_LOCATION`.
    pub location: bool,
    /// Does nothing: a failure always has a trace. From `LOOM_LOG`.
    pub log: bool,
}

impl Builder {
    /// The defaults, as the environment changes them.
    ///
    /// # Panics
    /// If a variable that should be a number is not one.
    pub fn new() -> Self {
        Self {
            preemption_bound: number_in_environment("LOOM_MAX_PREEMPTIONS"),
            max_permutations: number_in_environment("LOOM_MAX_PERMUTATIONS"),
            max_duration: number_in_environment("LOOM_MAX_DURATION").map(Duration::from_secs),
            expect_explicit_explore: false,
            cores: number_in_environment("JMM_CORES").map_or(1, NonZero::<usize>::get),
            timeouts: Rules::default().timeouts,
            max_threads: crate::MAX_THREADS,
            max_branches: number_in_environment("LOOM_MAX_BRANCHES").unwrap_or(1_000),
            checkpoint_file: env::var_os("LOOM_CHECKPOINT_FILE").map(PathBuf::from),
            checkpoint_interval: number_in_environment("LOOM_CHECKPOINT_INTERVAL")
                .unwrap_or(20_000),
            location: env::var_os("LOOM_LOCATION").is_some(),
            log: env::var_os("LOOM_LOG").is_some(),
        }
    }

    /// Sets the field of this name, which does nothing.
    pub fn checkpoint_file(&mut self, file: &str) -> &mut Self {
        self.checkpoint_file = Some(PathBuf::from(file));
        self
    }

    /// As [`model()`], with these settings.
    pub fn check<F: Fn() + Sync + Send + 'static>(&self, body: F) {
        jmm_model::check(&self.options(), self.configured(body));
    }

    /// As [`replay`], for a failure that was found with these settings.
    pub fn replay<F: Fn() + Sync + Send + 'static>(&self, schedule: &str, body: F) {
        jmm_model::replay(&self.options(), schedule, self.configured(body));
    }

    fn options(&self) -> Options {
        Options {
            preemptions: self.preemption_bound.map(|bound| bound.try_into().unwrap_or(u32::MAX)),
            cores: NonZero::new(self.cores).expect("jmm: `cores` must be at least 1"),
            most_executions: self.max_permutations,
            most_time: self.max_duration,
            replay: "loom::model::replay",
            ..Options::default()
        }
    }

    fn configured<F: Fn() + Sync + Send>(&self, body: F) -> impl Fn() + Sync + Send + use<F> {
        let Self { timeouts, max_branches, expect_explicit_explore, .. } = *self;
        move || {
            let mut rules = Rules { timeouts, ..machine::rules() };
            // A bound asks for a quick run. This is still as much as loom does with a loop.
            if machine::is_bounded() {
                rules.timeouts_in_a_row = 1;
                rules.loop_limit = 1_000;
            }
            rules.loop_limit =
                rules.loop_limit.max(max_branches.try_into().unwrap_or(u32::MAX - 1));
            machine::configure(rules);
            if expect_explicit_explore {
                crate::stop_exploring();
            }
            body();
        }
    }
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}
