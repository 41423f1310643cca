//! Checking that a class is linearizable (Herlihy and Wing, TOPLAS 1990), from a list of its operations.
//!
//! | File | Job |
//! |---|---|
//! | `scenario` | Which calls are made on which threads, smallest first |
//! | `subject` | The user's class or sequential model, with operations and results as numbers |
//! | `marks` | Where a call begins and ends in real time |
//! | `history` | What the calls of one execution have done, and whether one order of them explains that |
//! | `specification` | What calls give on one thread |
//! | `play` | One execution of a scenario |
//! | `table` | The scenario in the report of a failure |
//!
//! Each scenario with threads is searched twice. The first search has no marks, so it runs every execution that the memory
//! model allows, and asks for sequential consistency. The second has marks, and asks for their order too. That one alone
//! could miss a fault, since marks rule out some orders of `SeqCst` events.

mod history;
mod marks;
mod play;
mod scenario;
mod specification;
mod subject;
mod table;

use std::fmt::{self, Debug};
use std::num::NonZero;
use std::panic;
use std::sync::Arc;
use std::time::Instant;

use play::{CheckContext, Mode, Play};
use scenario::{Scenario, Sizes};
use specification::Specification;
use subject::{Results, Subject};

use crate::check::{self, PROGRESS, say};
use crate::facts::Facts;
use crate::team::Options;

/// Checks every small scenario of `operations` on objects from `new`, and returns how many there were. `call` carries
/// out one operation. See [`Linearizability`] for the settings.
///
/// # Panics
/// If no order of an execution's calls on one thread gives their results, with each call after those that had ended
/// when it began. Also for any failure of a model. It first prints the scenario and the steps.
pub fn linearizable<T, Op, R>(
    operations: &[Op],
    new: impl Fn() -> T + Send + Sync + 'static,
    call: impl Fn(&T, Op) -> R + Send + Sync + 'static,
) -> usize
where
    T: Send + Sync + 'static,
    Op: Clone + Debug + Send + Sync + 'static,
    R: PartialEq + Debug + Send + 'static,
{
    Linearizability::new(operations, new, call).check()
}

type Limit<Op> = Box<dyn Fn(&[Op], &[Vec<Op>], &[Op]) -> bool>;

/// A check of [`linearizable`], with settings.
#[must_use = "a builder runs nothing until `check`"]
pub struct Linearizability<Op, R> {
    operations: Arc<[Op]>,
    results: Arc<Results<R>>,
    class: Subject,
    model: Option<Subject>,
    limits: Vec<Limit<Op>>,
    sizes: Sizes,
    is_timed: bool,
    loop_limit: Option<u32>,
    options: Options,
}

impl<Op, R> Linearizability<Op, R>
where
    Op: Clone + Debug + Send + Sync + 'static,
    R: PartialEq + Debug + Send + 'static,
{
    /// With the arguments and the defaults of [`linearizable`].
    pub fn new<T: Send + Sync + 'static>(
        operations: &[Op],
        new: impl Fn() -> T + Send + Sync + 'static,
        call: impl Fn(&T, Op) -> R + Send + Sync + 'static,
    ) -> Self {
        let (operations, results) = (Arc::from(operations), Arc::default());
        Self {
            class: subject::of(&operations, &results, new, move |it, op| Some(call(it, op))),
            operations,
            results,
            model: None,
            limits: Vec::new(),
            sizes: Sizes::default(),
            is_timed: true,
            loop_limit: None,
            options: Options::from_environment(),
        }
    }

    /// A sequential model to compare with, in place of the class itself. `call` returns `None` if the call would block.
    pub fn specification<M: Send + 'static>(
        mut self,
        new: impl Fn() -> M + Send + Sync + 'static,
        call: impl Fn(&mut M, Op) -> Option<R> + Send + Sync + 'static,
    ) -> Self {
        self.model = Some(subject::of_model(&self.operations, &self.results, new, call));
        self
    }

    /// Each pair allows up to so many threads, of up to so many calls each. The default is `[(2, 2), (3, 1)]`.
    pub fn sizes(mut self, sizes: &[(usize, usize)]) -> Self {
        self.sizes.threads = sizes.to_vec();
        self
    }

    /// The most calls before the threads start. The default is 1.
    pub fn before(mut self, calls: usize) -> Self {
        self.sizes.before = calls;
        self
    }

    /// The most calls after the threads have ended. The default is 1.
    pub fn after(mut self, calls: usize) -> Self {
        self.sizes.after = calls;
        self
    }

    /// Keeps only the scenarios that `allows` accepts, with their threads in some order. It gets the calls before the
    /// threads, those of each thread, and those after. Limits add up.
    pub fn limit(mut self, allows: impl Fn(&[Op], &[Vec<Op>], &[Op]) -> bool + 'static) -> Self {
        self.limits.push(Box::new(allows));
        self
    }

    /// Asks only that each thread's calls keep their order, and not that a call follows those that have ended elsewhere.
    pub fn sequential_consistency(mut self) -> Self {
        self.is_timed = false;
        self
    }

    /// A loop that goes on alone for so many rounds is taken for a wait. The default is 10,000. A class that spins is
    /// checked sooner with fewer.
    pub fn loop_limit(mut self, rounds: u32) -> Self {
        self.loop_limit = Some(rounds);
        self
    }

    /// Bounds the preemptions in each search. The default is that of `LOOM_MAX_PREEMPTIONS`, or else none.
    pub fn preemptions(mut self, bound: Option<u32>) -> Self {
        self.options.preemptions = bound;
        self
    }

    /// Runs each search on so many cores. The default is that of `JMM_CORES`, or else 1.
    ///
    /// # Panics
    /// If `count` is zero.
    pub fn cores(mut self, count: usize) -> Self {
        self.options.cores = NonZero::new(count).expect("jmm: a search needs at least one core");
        self
    }

    /// As [`linearizable`].
    ///
    /// # Panics
    /// Also if the settings leave no scenario with two threads, or allow one with over 64 calls.
    pub fn check(&self) -> usize {
        let all = self.sizes.scenarios(self.operations.len());
        let total = self.sizes.count(self.operations.len());
        let specification = self.sequential();
        let (start, mut last_news) = (Instant::now(), Instant::now());
        let (mut scenarios, mut executions) = (0, 0);
        let (mut has_threads, mut gaps) = (false, None);
        let mut facts = Facts::at_first(&self.options);
        for (index, scenario) in all.enumerate() {
            if last_news.elapsed() >= PROGRESS {
                last_news = Instant::now();
                let (seconds, calls) = (start.elapsed().as_secs(), scenario.len());
                say(&format!(
                    "has done {index} of {total:.0} scenarios in {seconds} s, and is at those of {calls} calls"
                ));
            }
            let Some(scenario) = scenario.in_some_order(|it| self.allows(it)) else { continue };
            let is_timed = self.is_timed && !scenario.threads.is_empty();
            let modes: &[Mode] =
                if is_timed { &[Mode::Untimed, Mode::Timed] } else { &[Mode::Untimed] };
            for &mode in modes {
                let play = self.play(&specification, scenario.clone(), mode);
                let team = play
                    .search(&self.options, &mut facts)
                    .unwrap_or_else(|it| panic::resume_unwind(it));
                executions += team.distinct();
                gaps = team.gaps(false).or(gaps);
            }
            scenarios += 1;
            has_threads |= !scenario.threads.is_empty();
        }
        assert!(
            has_threads,
            "jmm: the operations, sizes and limits leave no scenario with two threads"
        );

        let property = if self.is_timed { "linearizable" } else { "sequentially consistent" };
        let mut limited = String::new();
        if !self.limits.is_empty() {
            limited += ", within its limits";
        }
        if let Some(rounds) = self.loop_limit {
            limited += &format!(", and a loop limit of {rounds}");
        }
        let gaps = gaps.map(|gaps| format!(". Not every execution was run: {gaps}"));
        say(&format!(
            "is {property} in {scenarios} scenarios of {} operations ({}{limited}): {executions} executions in {:.1} s{}",
            self.operations.len(),
            self.sizes,
            start.elapsed().as_secs_f64(),
            gaps.unwrap_or_default(),
        ));
        scenarios
    }

    /// Runs only the execution that a failure has named, as for a debugger.
    ///
    /// # Panics
    /// As `check` did. Also if `failure` does not fit these operations or this class.
    pub fn replay(&self, failure: &str) {
        let (scenario, mode, schedule) = play::parse(failure.trim(), self.operations.len())
            .unwrap_or_else(|| {
                panic!("jmm: {failure:?} is not from the report of a failure with these operations")
            });
        let play = self.play(&self.sequential(), scenario, mode);
        check::replay(&self.options, schedule, move || play.perform());
    }

    fn sequential(&self) -> Arc<Specification> {
        let results = Arc::<Results<R>>::clone(&self.results);
        let context = CheckContext::new(&self.operations, results, self.loop_limit);
        Arc::new(Specification::new(context, self.model.as_ref().unwrap_or(&self.class)))
    }

    fn play(
        &self,
        specification: &Arc<Specification>,
        scenario: Scenario,
        mode: Mode,
    ) -> Arc<Play> {
        match mode {
            Mode::Specification => specification.play(scenario, Arc::default()),
            _ => Play::judged(&self.class, specification, scenario, mode),
        }
    }

    fn allows(&self, scenario: &Scenario) -> bool {
        let calls = |numbers: &Vec<usize>| -> Vec<Op> {
            numbers.iter().map(|&number| self.operations[number].clone()).collect()
        };
        let threads: Vec<Vec<Op>> = scenario.threads.iter().map(calls).collect();
        let (before, after) = (calls(&scenario.before), calls(&scenario.after));
        self.limits.iter().all(|allows| allows(&before, &threads, &after))
    }
}

impl<Op: Debug, R> Debug for Linearizability<Op, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Linearizability");
        fields.field("operations", &self.operations).finish_non_exhaustive()
    }
}
