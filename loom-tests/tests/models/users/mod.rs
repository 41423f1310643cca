//! Programs as a user writes them, with no harness and no set-up. Under loom they use `loom::model`,
//! with its limit of 1,000 branches, and under shuttle `jmm::model::check`.

mod classes;
mod counts;
mod edges;
mod executor;
mod failures;
#[cfg(shuttle)]
mod foreign;
mod freedoms;
mod limits;
mod loops;
mod read_write;
mod reports;
mod right;
#[cfg(shuttle)]
mod search;
mod stale;
mod time;
mod trace;
mod wrong;

/// The code of `docs/model-checking.md`.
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

/// Runs `here` on this thread and `there` on a scoped one.
fn beside<A, B: Send>(here: impl FnOnce() -> A, there: impl FnOnce() -> B + Send) -> (A, B) {
    jmm::thread::scope(|scope| {
        let other = scope.spawn(there);
        (here(), other.join().unwrap())
    })
}

/// Calls its function when dropped, as Java's `finally` does.
struct Finally<F: Fn()>(F);

impl<F: Fn()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// All that the calling test prints when it runs `body`, which must fail it, in another process.
fn printed_by(body: impl FnOnce()) -> String {
    const CHILD: &str = "JMM_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        body();
        std::process::exit(0);
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.env(CHILD, "1").args(["--exact", std::thread::current().name().unwrap()]);
    let output = child.env("RUST_BACKTRACE", "0").output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(101), "not an ordinary failure:\n{printed}");
    printed
}

/// Fails unless `report` has `text`, where each `@n` stands for the caller's file and its line
/// `first + n`. Any run of spaces matches another.
#[track_caller]
fn assert_has(report: &str, first: u32, text: &str) {
    let file = std::panic::Location::caller().file();
    let word = |word: &str| match word.strip_prefix('@') {
        Some(line) => format!("{file}:{}", first + line.parse::<u32>().unwrap()),
        None => word.to_owned(),
    };
    let wanted = Vec::from_iter(text.split(' ').map(word)).join(" ");
    let words = Vec::from_iter(report.split_whitespace()).join(" ");
    assert!(words.contains(&wanted), "no {wanted:?} in:\n{report}");
}
