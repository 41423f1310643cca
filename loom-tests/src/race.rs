//! Running threads over one shared value.

use std::sync::Arc;

use crate::thread::{self, JoinHandle};

/// Runs `body` on a new thread. std's `Arc` orders nothing that a checker sees.
pub fn beside<S: Send + Sync + 'static, R: Send + 'static>(
    shared: &Arc<S>,
    body: impl FnOnce(&S) -> R + Send + 'static,
) -> JoinHandle<R> {
    let shared = Arc::clone(shared);
    thread::spawn(move || body(&shared))
}

/// Runs `here` on this thread and `there` on a new one, and returns both results.
pub fn race<S: Send + Sync + 'static, A, B: Send + 'static>(
    shared: S,
    here: impl FnOnce(&S) -> A,
    there: impl FnOnce(&S) -> B + Send + 'static,
) -> (A, B) {
    let shared = Arc::new(shared);
    let other = beside(&shared, there);
    (here(&shared), other.join().expect("a checker stops at the first panic"))
}
