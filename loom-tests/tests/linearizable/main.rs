//! Checking a class from a list of its operations.

#![cfg(shuttle)]

mod classes;
mod hangs;
mod memory;
mod ours;
mod reports;
mod scenarios;

mod manual {
    include!(concat!(env!("OUT_DIR"), "/linearizability.rs"));
}

use std::panic::{AssertUnwindSafe, catch_unwind};

const NOT_CONSISTENT: &str = "nor even sequentially consistent";
const NOT_IN_TIME: &str = "if each call follows those that had ended";
const HANG: &str = "a call never returns";

/// Fails unless `check` does, with `expected` in its message.
#[track_caller]
fn assert_fails<R>(expected: &str, check: impl FnOnce() -> R) {
    let Err(panic) = catch_unwind(AssertUnwindSafe(check)) else { panic!("nothing was found") };
    let text = panic.downcast_ref::<&str>().copied();
    let message = text.or(panic.downcast_ref::<String>().map(String::as_str)).unwrap();
    assert!(message.contains(expected), "the failure was: {message}");
}
