//! Running a test under loom or shuttle.

use std::sync::{Arc, Mutex};
use std::time::Instant;

#[cfg(loom)]
pub(crate) use loom::thread;
#[cfg(shuttle)]
pub(crate) use shuttle::thread;

pub(crate) use jmm::hint::spin_loop as spin_hint;

use crate::builder::{Observer, Program};
use crate::outcome::Tally;
use crate::{Options, Report, Test};

/// A program, whatever the type of its state.
pub(crate) trait Runnable: Send + Sync {
    fn execute(self: Arc<Self>) -> Vec<i64>;
}

impl<S: Send + Sync + 'static> Runnable for Program<S> {
    /// The model's main thread is the first actor. std's `Arc` is invisible to the checker, so
    /// sharing the state orders nothing.
    fn execute(self: Arc<Self>) -> Vec<i64> {
        let state = Arc::new((self.state)());
        let spawn_actor = |index: usize| {
            let (program, state) = (Arc::clone(&self), Arc::clone(&state));
            spawn(Box::new(move || observe(&program.actors[index], &state)))
        };
        let others: Vec<_> = (1..self.actors.len()).map(spawn_actor).collect();
        let mut values = observe(&self.actors[0], &state);
        for other in others {
            values.extend(other.join().expect("the checker reports an actor's panic"));
        }
        values.extend(self.finally.iter().flat_map(|check| observe(check, &state)));
        values
    }
}

/// Not generic, so that the checker's `spawn` is compiled once.
fn spawn(actor: Box<dyn FnOnce() -> Vec<i64> + Send>) -> thread::JoinHandle<Vec<i64>> {
    thread::spawn(actor)
}

fn observe<S>(observer: &Observer<S>, state: &S) -> Vec<i64> {
    let mut values = vec![0; observer.width];
    (observer.run)(state, &mut values);
    values
}

pub(crate) fn run(test: &Test, _options: Options) -> Report {
    let started = Instant::now();
    let tally = Arc::new(Mutex::new(Tally::new(&test.outcomes)));
    let (model, shared) = (test.clone(), Arc::clone(&tally));
    let caveat = explore(test, move || {
        let values = model.execute();
        shared.lock().expect("no panic while counting").count(&values);
    });
    let counts = std::mem::take(&mut *tally.lock().expect("no panic while counting")).into_rows();
    Report { name: test.name.clone(), counts, elapsed: started.elapsed(), caveat, fault: None }
}

/// Returns the report's caveat.
#[cfg(loom)]
fn explore(test: &Test, execution: impl Fn() + Send + Sync + 'static) -> Option<String> {
    // loom reads limits from the environment, and reports a run that they cut off as a success.
    let mut loom = loom::model::Builder::new();
    (loom.max_duration, loom.max_permutations) = (None, None);
    loom.preemption_bound = test.preemption_bound;
    loom.max_branches = loom.max_branches.max(10_000);
    loom.check(execution);
    test.preemption_bound.map(|bound| format!("loom tried at most {bound} preemptions"))
}

/// Returns the report's caveat.
#[cfg(shuttle)]
fn explore(_test: &Test, execution: impl Fn() + Send + Sync + 'static) -> Option<String> {
    jmm::model::Builder::new().preemptions(None).check(execution);
    None
}
