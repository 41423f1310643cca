//! jmm-loom, as a loom user sees it.

extern crate jmm_loom as loom;

mod arcs;
mod atomics;
mod failures;
mod futures;
mod lifetimes;
mod locks;
mod memory;
mod reports;
mod settings;
mod signals;
mod statics;
mod threads;
mod unwinding;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use loom::model::Builder;

/// Whatever the environment says.
fn unbounded() -> Builder {
    let mut builder = Builder::new();
    builder.preemption_bound = None;
    builder.max_permutations = None;
    builder.max_duration = None;
    builder
}

/// Each value that `body` returns in some execution, in order.
fn outcomes<T: Ord + Send + 'static>(body: impl Fn() -> T + Send + Sync + 'static) -> Vec<T> {
    outcomes_with(&unbounded(), body)
}

fn outcomes_with<T: Ord + Send + 'static>(
    builder: &Builder,
    body: impl Fn() -> T + Send + Sync + 'static,
) -> Vec<T> {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let shared = Arc::clone(&seen);
    builder.check(move || {
        let outcome = body();
        shared.lock().unwrap().insert(outcome);
    });
    std::mem::take(&mut *seen.lock().unwrap()).into_iter().collect()
}

fn passes(body: impl Fn() + Send + Sync + 'static) {
    assert_eq!(outcomes(body), [()]);
}

/// Returns the whole message.
#[track_caller]
fn fails(expected: &str, body: impl Fn() + Send + Sync + 'static) -> String {
    let payload = catch_unwind(AssertUnwindSafe(|| unbounded().check(body)));
    let payload = payload.expect_err("the model has passed");
    let text = payload.downcast_ref::<&str>().map(|text| text.to_string());
    let message = text.or_else(|| payload.downcast_ref::<String>().cloned()).unwrap();
    assert!(message.contains(expected), "{expected:?} is not in {message:?}");
    message
}

/// Runs `first` on a new thread and `second` on this one.
fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    loom::thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (first.join().unwrap(), second)
    })
}

/// Plain memory that threads may share, so that a missing edge is a data race.
#[derive(Default)]
struct Plain(loom::cell::Cell<u32>);

// SAFETY: the model checks each access.
unsafe impl Sync for Plain {}

impl Plain {
    #[track_caller]
    fn get(&self) -> u32 {
        self.0.get()
    }

    #[track_caller]
    fn set(&self, value: u32) {
        self.0.set(value);
    }
}

/// Drops `guard` in a panic, and catches that.
fn panic_with<T>(guard: T) {
    let unwind = move || {
        let _guard = guard;
        panic!("on purpose");
    };
    catch_unwind(AssertUnwindSafe(unwind)).unwrap_err();
}
