//! The user's class or sequential model, with its operations and results as numbers.

use std::fmt::Debug;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{heap, report};

/// How a call has ended.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Outcome {
    /// With the result that has this number.
    Returns(usize),
    Blocks,
}

/// One object, on which it makes the call with the given number.
pub(super) type Instance = Arc<dyn Fn(usize) -> Outcome + Send + Sync>;

/// Makes an object.
pub(super) type Subject = Arc<dyn Fn() -> Instance + Send + Sync>;

/// Each distinct result so far.
pub(super) struct Results<R>(Mutex<Vec<R>>);

impl<R> Default for Results<R> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

/// A panic in the user's code fails the check, whose report still needs the value.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<R: PartialEq> Results<R> {
    fn number_of(&self, result: R) -> usize {
        let mut known = lock(&self.0);
        // No other thread of the model may run while the lock is held.
        if let Some(number) = report::without_steps(|| known.iter().position(|it| *it == result)) {
            drop(known);
            return number;
        }
        heap::outside_execution(|| known.push(result));
        known.len() - 1
    }
}

/// [`Results`] of any type.
pub(super) trait ShowsResults: Send + Sync {
    fn show(&self, number: usize) -> String;
}

impl<R: Debug + Send> ShowsResults for Results<R> {
    fn show(&self, number: usize) -> String {
        report::without_steps(|| text_of(&lock(&self.0)[number]))
    }
}

/// On one line, with nothing that a terminal would act on.
pub(super) fn text_of(value: &impl Debug) -> String {
    let mut text = String::new();
    for letter in format!("{value:?}").chars() {
        match letter {
            '"' | '\'' | '\\' => text.push(letter),
            _ => text.extend(letter.escape_debug()),
        }
    }
    text
}

/// `call` returns `None` for a call that would block.
pub(super) fn of<T, Op, R>(
    operations: &Arc<[Op]>,
    results: &Arc<Results<R>>,
    new: impl Fn() -> T + Send + Sync + 'static,
    call: impl Fn(&T, Op) -> Option<R> + Send + Sync + 'static,
) -> Subject
where
    T: Send + Sync + 'static,
    Op: Clone + Send + Sync + 'static,
    R: PartialEq + Send + 'static,
{
    let (operations, results) = (Arc::clone(operations), Arc::clone(results));
    let call = Arc::new(move |object: &T, number: usize| {
        let result = call(object, operations[number].clone());
        result.map_or(Outcome::Blocks, |result| Outcome::Returns(results.number_of(result)))
    });
    Arc::new(move || {
        let (object, call) = (new(), Arc::clone(&call));
        Arc::new(move |number: usize| call(&object, number))
    })
}

/// The same for a sequential model, whose lock only one thread ever takes.
pub(super) fn of_model<M, Op, R>(
    operations: &Arc<[Op]>,
    results: &Arc<Results<R>>,
    new: impl Fn() -> M + Send + Sync + 'static,
    call: impl Fn(&mut M, Op) -> Option<R> + Send + Sync + 'static,
) -> Subject
where
    M: Send + 'static,
    Op: Clone + Send + Sync + 'static,
    R: PartialEq + Send + 'static,
{
    of(operations, results, move || Mutex::new(new()), move |model, op| call(&mut lock(model), op))
}
