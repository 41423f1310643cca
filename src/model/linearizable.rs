//! Checking a class from a list of its operations.

use std::fmt::Debug;

/// Checks that a class is linearizable in every small scenario of `operations`, and returns how many there were. It needs
/// jmm's own search, and does not exist when loom is the checker.
///
/// `new` makes an object, and `call` carries out one operation on it. The scenarios have up to two threads of two calls or
/// three of one, with up to one call before and one after. Each is searched completely, the smallest first.
/// [`Linearizability`] has the settings, and [the manual](crate::manual::linearizability) has the rules.
///
/// ```ignore
/// jmm::model::linearizable(&[Push(1), Push(2), Pop], Stack::new, |stack, op| match op {
///     Push(item) => { stack.push(item); None }
///     Pop => stack.pop(),
/// });
/// ```
///
/// # Panics
/// If no order of an execution's calls on one thread gives their results, with each call after those that had ended
/// when it began. Also if a call hangs where it would not on one thread, and as [`check`](super::check) does. It first
/// prints the scenario and the steps.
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

/// A check of [`linearizable`], with settings.
#[derive(Debug)]
#[must_use = "a builder runs nothing until `check`"]
pub struct Linearizability<Op, R>(
    #[cfg(engine = "search")] jmm_model::Linearizability<Op, R>,
    #[cfg(not(engine = "search"))] std::marker::PhantomData<(Op, R)>,
);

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
        Self(jmm_model::Linearizability::new(operations, new, call))
    }

    /// A sequential model to compare with, in place of the class itself. `call` returns `None` if the call would block.
    pub fn specification<M: Send + 'static>(
        self,
        new: impl Fn() -> M + Send + Sync + 'static,
        call: impl Fn(&mut M, Op) -> Option<R> + Send + Sync + 'static,
    ) -> Self {
        Self(self.0.specification(new, call))
    }

    /// Each pair allows up to so many threads, of up to so many calls each. The default is `[(2, 2), (3, 1)]`.
    pub fn sizes(self, sizes: &[(usize, usize)]) -> Self {
        Self(self.0.sizes(sizes))
    }

    /// The most calls before the threads start. The default is 1.
    pub fn before(self, calls: usize) -> Self {
        Self(self.0.before(calls))
    }

    /// The most calls after the threads have ended. The default is 1.
    pub fn after(self, calls: usize) -> Self {
        Self(self.0.after(calls))
    }

    /// Keeps only the scenarios that `allows` accepts, with their threads in some order. It gets the calls before the
    /// threads, those of each thread, and those after. Limits add up.
    pub fn limit(self, allows: impl Fn(&[Op], &[Vec<Op>], &[Op]) -> bool + 'static) -> Self {
        Self(self.0.limit(allows))
    }

    /// Asks only that each thread's calls keep their order, and not that a call follows those that have ended elsewhere.
    /// This is for a class that publishes with `lazySet`.
    pub fn sequential_consistency(self) -> Self {
        Self(self.0.sequential_consistency())
    }

    /// Sets [`Settings::loop_limit`](super::Settings::loop_limit) for the calls. A class that spins is checked sooner with
    /// a lower one.
    pub fn loop_limit(self, rounds: u32) -> Self {
        Self(self.0.loop_limit(rounds))
    }

    /// As [`Builder::preemptions`](super::Builder::preemptions), for each search.
    pub fn preemptions(self, bound: Option<u32>) -> Self {
        Self(self.0.preemptions(bound))
    }

    /// As [`Builder::cores`](super::Builder::cores), for each search.
    pub fn cores(self, count: usize) -> Self {
        Self(self.0.cores(count))
    }

    /// As [`linearizable`].
    ///
    /// # Panics
    /// Also if the settings leave no scenario with two threads, or allow one with over 64 calls.
    pub fn check(&self) -> usize {
        self.0.check()
    }

    /// Runs only the execution that a failure has named, as for a debugger.
    ///
    /// # Panics
    /// As `check` did. Also if `failure` does not fit these operations or this class.
    pub fn replay(&self, failure: &str) {
        self.0.replay(failure);
    }
}
