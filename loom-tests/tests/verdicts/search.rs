//! What the tests of the search's verdicts share.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use jmm::model::check;
use jmm::thread;

/// Runs `there` on a new thread, and `here` on this one.
pub fn beside<A, B: Send>(here: impl FnOnce() -> A, there: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let other = scope.spawn(there);
        (here(), other.join().unwrap())
    })
}

/// What `body` returns, over all its executions.
pub fn outcomes<T: Ord + Send + 'static>(body: impl Fn() -> T + Send + Sync + 'static) -> Vec<T> {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let record = Arc::clone(&seen);
    check(move || {
        let outcome = body();
        record.lock().unwrap().insert(outcome);
    });
    std::mem::take(&mut *seen.lock().unwrap()).into_iter().collect()
}

#[track_caller]
pub fn assert_fails(cause: &str, body: impl Fn() + Send + Sync + 'static) {
    let run = std::panic::AssertUnwindSafe(|| check(body));
    let payload = std::panic::catch_unwind(run).expect_err("the model has passed");
    let message = payload.downcast_ref::<String>().map(String::as_str);
    let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap();
    assert!(message.contains(cause), "{message}");
}
