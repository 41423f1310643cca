//! A finished test.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::runner::{self, Runnable};
use crate::{Outcome, Report};

/// How long to run a test on hardware. A checker has no clock, and ignores this.
///
/// ```
/// use std::time::Duration;
///
/// let quick = jmm_litmus::Options { time: Duration::from_millis(10), ..Default::default() };
/// assert!(jmm_litmus::catalogue()[0].run(quick).passed());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// No batch of samples starts after this long. The default is half a second.
    pub time: Duration,
    /// A test that finishes no batch for this long is stuck. Time for which the whole process is
    /// suspended does not count. The default is ten seconds.
    pub patience: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { time: Duration::from_millis(500), patience: Duration::from_secs(10) }
    }
}

/// A test that is ready to run, whatever the type of its state. [`Litmus`](crate::Litmus) builds one.
///
/// ```
/// for test in jmm_litmus::catalogue() {
///     assert!((2..=4).contains(&test.actors()), "{}", test.name());
/// }
/// ```
#[derive(Clone)]
pub struct Test {
    pub(crate) name: String,
    pub(crate) actors: usize,
    /// How many values each actor returns, and then any final check.
    pub(crate) widths: Vec<usize>,
    pub(crate) outcomes: Vec<Outcome>,
    pub(crate) preemption_bound: Option<usize>,
    pub(crate) program: Arc<dyn Runnable>,
}

impl Test {
    /// The name that it was given.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many actors it has.
    #[must_use]
    pub fn actors(&self) -> usize {
        self.actors
    }

    /// The outcomes that it lists.
    #[must_use]
    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    /// The most preemptions that loom tries, if the test sets a limit.
    #[must_use]
    pub fn preemption_bound(&self) -> Option<usize> {
        self.preemption_bound
    }

    /// Runs the test on hardware, or under the checker that this crate was built for.
    ///
    /// On hardware, the tests of one process take turns, so that each has the cores to itself.
    ///
    /// # Panics
    /// Under a checker, if the test's code panics or the checker finds a deadlock or a data race.
    #[must_use = "the test may have failed"]
    pub fn run(&self, options: Options) -> Report {
        runner::run(self, options)
    }

    /// One sample, inside a model that the caller is running. Returns the outcome's values.
    #[cfg(any(loom, shuttle))]
    #[must_use]
    pub fn execute(&self) -> Vec<i64> {
        Arc::clone(&self.program).execute()
    }

    #[track_caller]
    pub(crate) fn validate(&self) {
        let Self { name, actors, .. } = self;
        assert!((2..=4).contains(actors), "test `{name}` needs two to four actors, not {actors}");
        let width: usize = self.widths.iter().sum();
        for (index, Outcome { values, .. }) in self.outcomes.iter().enumerate() {
            assert!(
                values.len() == width,
                "test `{name}` returns {width} values in all, but lists the outcome {values:?}"
            );
            let repeated = self.outcomes[..index].iter().any(|earlier| earlier.values == *values);
            assert!(!repeated, "test `{name}` lists the outcome {values:?} twice");
        }
    }
}

impl fmt::Debug for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Test").field("name", &self.name).finish_non_exhaustive()
    }
}
