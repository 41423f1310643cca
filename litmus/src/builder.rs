//! Writing a test.

use std::fmt;
use std::sync::Arc;

use crate::{Options, Outcome, Test, Values, Verdict};

/// A test being written: a state of type `S`, two to four actors, and the outcomes.
///
/// Each sample builds a fresh state, runs every actor on it once, each on its own thread, and then
/// runs the final check. The outcome is all that they returned, in that order.
///
/// ```
/// use jmm::Volatile;
/// use jmm_litmus::Litmus;
///
/// let increment = |count: &Volatile<i32>| count.store(count.load() + 1);
/// Litmus::new("lost update", || Volatile::new(0))
///     .actor(increment)
///     .actor(increment)
///     .finally(|count| count.load())
///     .acceptable([2], "both increments counted")
///     .interesting([1], "one increment overwrote the other")
///     .check();
/// ```
#[must_use = "a test does nothing until `check` or `build`"]
pub struct Litmus<S> {
    name: String,
    program: Program<S>,
    outcomes: Vec<Outcome>,
    preemption_bound: Option<usize>,
}

/// The code of a test.
pub(crate) struct Program<S> {
    pub(crate) state: Box<dyn Fn() -> S + Send + Sync>,
    pub(crate) actors: Vec<Observer<S>>,
    pub(crate) finally: Option<Observer<S>>,
}

type Observe<S> = dyn Fn(&S, &mut [i64]) + Send + Sync;

/// An actor or a final check.
pub(crate) struct Observer<S> {
    pub(crate) width: usize,
    pub(crate) run: Box<Observe<S>>,
}

impl<S> Observer<S> {
    fn new<V: Values>(body: impl Fn(&S) -> V + Send + Sync + 'static) -> Self {
        Self { width: V::WIDTH, run: Box::new(move |state, out| body(state).write(out)) }
    }
}

impl<S> Program<S> {
    /// The actors and then the final check.
    pub(crate) fn observers(&self) -> impl Iterator<Item = &Observer<S>> {
        self.actors.iter().chain(&self.finally)
    }

    /// A test that lists no outcome.
    pub(crate) fn into_test(self, name: String) -> Test
    where
        S: Send + Sync + 'static,
    {
        Test {
            name,
            actors: self.actors.len(),
            widths: self.observers().map(|observer| observer.width).collect(),
            outcomes: Vec::new(),
            preemption_bound: None,
            program: Arc::new(self),
        }
    }
}

impl<S: Send + Sync + 'static> Litmus<S> {
    /// Starts a test. `state` runs on the first actor's thread, and happens-before every actor.
    pub fn new(name: impl Into<String>, state: impl Fn() -> S + Send + Sync + 'static) -> Self {
        let program = Program { state: Box::new(state), actors: Vec::new(), finally: None };
        Self { name: name.into(), program, outcomes: Vec::new(), preemption_bound: None }
    }

    /// Adds an actor, which returns what it observed.
    pub fn actor<V: Values>(mut self, actor: impl Fn(&S) -> V + Send + Sync + 'static) -> Self {
        self.program.actors.push(Observer::new(actor));
        self
    }

    /// Sets the final check, which runs after the actors and adds its values to the outcome. Every actor
    /// happens-before it.
    #[doc(alias = "arbiter")]
    pub fn finally<V: Values>(mut self, check: impl Fn(&S) -> V + Send + Sync + 'static) -> Self {
        self.program.finally = Some(Observer::new(check));
        self
    }

    /// Lists outcomes that are allowed.
    pub fn acceptable<V: Values>(
        self,
        outcomes: impl IntoIterator<Item = V>,
        meaning: &str,
    ) -> Self {
        self.list(Verdict::Acceptable, outcomes, meaning)
    }

    /// Lists outcomes that are allowed, and that the test is there to show.
    pub fn interesting<V: Values>(
        self,
        outcomes: impl IntoIterator<Item = V>,
        meaning: &str,
    ) -> Self {
        self.list(Verdict::Interesting, outcomes, meaning)
    }

    /// Lists outcomes that fail the test. An outcome that is not listed at all fails it too, but the report
    /// can't say what that one means.
    pub fn forbidden<V: Values>(
        self,
        outcomes: impl IntoIterator<Item = V>,
        meaning: &str,
    ) -> Self {
        self.list(Verdict::Forbidden, outcomes, meaning)
    }

    pub(crate) fn list<V: Values>(
        mut self,
        verdict: Verdict,
        outcomes: impl IntoIterator<Item = V>,
        meaning: &str,
    ) -> Self {
        for outcome in outcomes {
            let mut values = vec![0; V::WIDTH];
            outcome.write(&mut values);
            self.outcomes.push(Outcome { values, verdict, meaning: meaning.to_owned() });
        }
        self
    }

    /// Limits loom to this many preemptions, for a test too large to explore in full.
    pub fn preemption_bound(self, preemptions: usize) -> Self {
        Self { preemption_bound: Some(preemptions), ..self }
    }

    /// The finished test, to run with other options or to put in a list.
    ///
    /// # Panics
    /// Unless there are two to four actors, and each listed outcome is listed once and has as many
    /// values as the test returns.
    #[must_use]
    #[track_caller]
    pub fn build(self) -> Test {
        let test = Test {
            outcomes: self.outcomes,
            preemption_bound: self.preemption_bound,
            ..self.program.into_test(self.name)
        };
        test.validate();
        test
    }

    /// Runs the test with the default options and prints its report. This is the body of a `#[test]`.
    ///
    /// # Panics
    /// If the test fails, or [`build`](Self::build) refuses it.
    #[track_caller]
    pub fn check(self) {
        let report = self.build().run(Options::default());
        assert!(report.passed(), "{report}");
        println!("{report}");
    }
}

impl<S> fmt::Debug for Litmus<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Litmus").field("name", &self.name).finish_non_exhaustive()
    }
}
