//! Running a model, and judging its outcomes.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::io::Write;
use std::sync::{Arc, Mutex};

#[cfg(loom)]
pub use loom::thread;
#[cfg(shuttle)]
pub use shuttle::thread;

/// Names a file that gets one tab-separated line for each model that passes step by step.
const LOG: &str = "JMM_MODEL_LOG";

/// How to run one model. None has a bound.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    threads: usize,
    step_by_step: bool,
    by_call: bool,
}

impl Model {
    /// A model in which `threads` threads race, the main one included if it takes part.
    pub fn threads(threads: usize) -> Self {
        Self { threads, step_by_step: true, by_call: true }
    }

    /// For a model that loom does not finish step by step. It still runs it by call.
    pub fn beyond_loom(self) -> Self {
        Self { step_by_step: cfg!(shuttle), ..self }
    }

    /// For a model of what goes on inside a call, which a user's model does not vary.
    pub fn only_step_by_step(self) -> Self {
        Self { by_call: false, ..self }
    }

    /// Whether it runs step by step under this checker.
    pub fn is_step_by_step(self) -> bool {
        self.step_by_step
    }

    /// Runs `body`, whose results must be exactly `expected`.
    ///
    /// It runs step by step, and then with one step for each call, as a user's model does. That
    /// must lose no outcome and no edge.
    #[track_caller]
    pub fn expect<O: Ord + Debug + Send + 'static>(
        self,
        expected: impl IntoIterator<Item = O>,
        body: impl Fn() -> O + Send + Sync + 'static,
    ) {
        assert!(self.step_by_step || self.by_call, "this model needs `#[cfg(shuttle)]`");
        let expected: BTreeSet<O> = expected.into_iter().collect();
        let body = Arc::new(body);
        if self.step_by_step {
            let body = Arc::clone(&body);
            assert_eq!(self.outcomes(move || body()), expected, "the outcomes step by step");
        }
        if self.by_call {
            assert_eq!(tally(false, move || body()).0, expected, "the outcomes by call");
        }
    }

    /// Every outcome of `body`, step by step.
    pub fn outcomes<O: Ord + Send + 'static>(
        self,
        body: impl Fn() -> O + Send + Sync + 'static,
    ) -> BTreeSet<O> {
        let (outcomes, executions) = tally(true, body);
        self.log(executions);
        outcomes
    }

    fn log(self, executions: usize) {
        let Some(path) = std::env::var_os(LOG) else { return };
        let test = std::thread::current();
        let name = test.name().expect("the test harness names its threads");
        let checker: &str = if cfg!(loom) { "loom" } else { "search" };
        let line = format!("{name}\t{}\t{checker}\t{executions}\n", self.threads);
        let file = std::fs::File::options().create(true).append(true).open(path);
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .expect("the model log is writable");
    }
}

/// Every result of `body`, and the number of executions.
pub fn tally<O: Ord + Send + 'static>(
    step_by_step: bool,
    body: impl Fn() -> O + Send + Sync + 'static,
) -> (BTreeSet<O>, usize) {
    let outcomes = Arc::new(Mutex::new(BTreeSet::new()));
    let shared = Arc::clone(&outcomes);
    let executions: usize = jmm::model::Builder::new().preemptions(None).check(move || {
        jmm::model::configure(|settings| settings.step_by_step = step_by_step);
        let outcome: O = body();
        shared.lock().expect("no panic while tallying").insert(outcome);
    });
    (std::mem::take(&mut *outcomes.lock().expect("no panic while tallying")), executions)
}
