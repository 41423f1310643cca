//! Programs as a user writes them: jmm and the checker's plain entry point, with no harness and no
//! set-up. Each has loom's default limit of 1,000 branches.

#[cfg(loom)]
mod counts;
#[cfg(loom)]
mod edges;
mod executor;
mod freedoms;
mod limits;
mod reports;
mod right;
mod time;
mod wrong;

/// The code of `docs/model-checking.md`.
#[cfg(loom)]
mod manual {
    include!(concat!(env!("OUT_DIR"), "/manual.rs"));
}

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

#[cfg(loom)]
use loom::{lazy_static, model, sync, thread};
#[cfg(shuttle)]
use shuttle::{lazy_static, sync, thread};

#[cfg(shuttle)]
fn model(body: impl Fn() + Send + Sync + 'static) {
    jmm::model::check(body);
}

/// shuttle's own entry point, with a fixed seed.
#[cfg(shuttle)]
fn sample(body: impl Fn() + Send + Sync + 'static) {
    const SEED: u64 = 17;
    let scheduler = shuttle::scheduler::RandomScheduler::new_from_seed(SEED, 300);
    shuttle::Runner::new(scheduler, shuttle::Config::new()).run(body);
}

/// What `body` returns, over all its executions.
fn outcomes<T: Ord + Send + 'static>(body: fn() -> T) -> Vec<T> {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let record = seen.clone();
    model(move || {
        let outcome = body();
        record.lock().unwrap().insert(outcome);
    });
    std::mem::take(&mut *seen.lock().unwrap()).into_iter().collect()
}

/// Spawns a thread with its own reference to `shared`.
fn spawn<S: Send + Sync + 'static>(shared: &Arc<S>, body: fn(&S)) -> thread::JoinHandle<()> {
    let shared = Arc::clone(shared);
    thread::spawn(move || body(&shared))
}
