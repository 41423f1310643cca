//! The runtime kit: tasks, class initialisation, safepoints, the collector's calls and dumps.

mod class_init;
mod collector;
mod dump;
mod finalization;
mod heap;
mod safepoint;
mod tasks;

use std::sync::Arc;

use loom_tests::thread;

/// Runs `here` on this thread and `there` on another, and returns both results.
fn race<S: Send + Sync + 'static, A, B: Send + 'static>(
    shared: &Arc<S>,
    here: impl FnOnce(&S) -> A,
    there: impl FnOnce(&S) -> B + Send + 'static,
) -> (A, B) {
    let theirs = Arc::clone(shared);
    let other = thread::spawn(move || there(&theirs));
    (here(shared), other.join().unwrap())
}
