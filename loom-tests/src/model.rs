//! Running a model, and judging its outcomes.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::io::Write;
use std::sync::{Arc, Mutex};

#[cfg(loom)]
pub use loom::thread;
#[cfg(shuttle)]
pub use shuttle::thread;

/// Names a file that gets one tab-separated line for each model that passes under loom.
const LOG: &str = "JMM_MODEL_LOG";

/// How to run one model.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    threads: usize,
    bound: Option<usize>,
    also_by_call: bool,
}

impl Model {
    /// An unbounded model in which `threads` threads race, the main one included if it takes part.
    pub fn threads(threads: usize) -> Self {
        Self { threads, bound: None, also_by_call: true }
    }

    /// Limits loom to this many preemptions. The run is then not exhaustive.
    pub fn bound(self, preemptions: usize) -> Self {
        Self { bound: Some(preemptions), ..self }
    }

    /// For a model of what goes on inside a call, which a user's model does not vary, or one too long to run twice.
    pub fn only_step_by_step(self) -> Self {
        Self { also_by_call: false, ..self }
    }

    /// Runs `body`, which returns its outcome. Under loom the outcomes must be exactly `expected`.
    /// shuttle samples, and shows no weak behaviour, so there they must be among `expected`.
    ///
    /// It runs step by step, and then with one step for each call, as a user's model does. That
    /// must lose no outcome and no edge.
    #[track_caller]
    pub fn expect<O: Ord + Debug + Send + 'static>(
        self,
        expected: impl IntoIterator<Item = O>,
        body: impl Fn() -> O + Send + Sync + 'static,
    ) {
        let expected: BTreeSet<O> = expected.into_iter().collect();
        let body = Arc::new(body);
        let again = Arc::clone(&body);
        let (seen, executions) = self.outcomes(move || body());
        assert_found("outcomes", &seen, &expected);
        if self.also_by_call {
            assert_found("outcomes by call", &self.tally(false, move || again()).0, &expected);
        }
        if cfg!(loom) {
            self.log(executions);
        }
    }

    /// Every outcome of `body` that the checker finds step by step, and how many executions that took.
    pub fn outcomes<O: Ord + Send + 'static>(
        self,
        body: impl Fn() -> O + Send + Sync + 'static,
    ) -> (BTreeSet<O>, usize) {
        self.tally(true, body)
    }

    fn tally<O: Ord + Send + 'static>(
        self,
        step_by_step: bool,
        body: impl Fn() -> O + Send + Sync + 'static,
    ) -> (BTreeSet<O>, usize) {
        let tally = Arc::new(Mutex::new((BTreeSet::new(), 0)));
        let shared = Arc::clone(&tally);
        self.explore(move || {
            jmm::model::configure(|settings| settings.step_by_step = step_by_step);
            let outcome = body();
            let mut tally = shared.lock().expect("no panic while tallying");
            tally.0.insert(outcome);
            tally.1 += 1;
        });
        std::mem::take(&mut *tally.lock().expect("no panic while tallying"))
    }

    #[cfg(loom)]
    fn explore(self, body: impl Fn() + Send + Sync + 'static) {
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound = self.bound;
        builder.max_branches = 10_000;
        // loom reports a run that these cut off as a success, and reads them from the environment.
        builder.max_duration = None;
        builder.max_permutations = None;
        builder.check(body);
    }

    /// On a failure shuttle prints the schedule, for `shuttle::replay`.
    #[cfg(shuttle)]
    fn explore(self, body: impl Fn() + Send + Sync + 'static) {
        use shuttle::scheduler::{PctScheduler, RandomScheduler};
        use shuttle::{Config, Runner};
        const SEED: u64 = 17;
        const SCHEDULES: usize = 200;
        const PCT_DEPTH: usize = 4;

        let body = Arc::new(body);
        let again = Arc::clone(&body);
        Runner::new(RandomScheduler::new_from_seed(SEED, SCHEDULES), Config::new())
            .run(move || body());
        Runner::new(PctScheduler::new_from_seed(SEED, PCT_DEPTH, SCHEDULES), Config::new())
            .run(move || again());
    }

    fn log(self, executions: usize) {
        let Some(path) = std::env::var_os(LOG) else { return };
        let test = std::thread::current();
        let name = test.name().expect("the test harness names its threads");
        let bound = self.bound.map_or("none".to_owned(), |bound| bound.to_string());
        let line = format!("{name}\t{}\t{bound}\t{executions}\n", self.threads);
        let file = std::fs::File::options().create(true).append(true).open(path);
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .expect("the model log is writable");
    }
}

/// Fails unless loom has found exactly `expected`, or shuttle nothing else.
#[track_caller]
pub fn assert_found<T: Ord + Debug>(what: &str, found: &BTreeSet<T>, expected: &BTreeSet<T>) {
    let right = if cfg!(loom) { found == expected } else { found.is_subset(expected) };
    assert!(right, "found the {what} {found:?}, expected {expected:?}");
}
