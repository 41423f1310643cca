//! The runtime kit: tasks, class initialisation, safepoints, the collector's calls and dumps.

mod blocking;
#[cfg(shuttle)]
mod cancels;
mod class_init;
mod collector;
mod dump;
mod finalization;
mod handshakes;
mod heap;
mod interrupt_field;
mod safepoint;
mod shared;
#[cfg(shuttle)]
mod shared_mutator;
mod stops;
mod tasks;

use std::sync::Arc;

use loom_tests::beside;

/// As [`loom_tests::race`], for a value that the model goes on using.
fn race<S: Send + Sync + 'static, A, B: Send + 'static>(
    shared: &Arc<S>,
    here: impl FnOnce(&S) -> A,
    there: impl FnOnce(&S) -> B + Send + 'static,
) -> (A, B) {
    let other = beside(shared, there);
    (here(shared), other.join().unwrap())
}
