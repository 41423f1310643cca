//! Starting a thread.
//!
//! loom's own join is not used: it loses an unpark of loom's that came before it, and panics on one that comes during it.

use std::io;

use super::coroutine::{shielded, switching};
use super::identity::end_thread;
use crate::execution::Here;

pub(crate) fn spawn(
    _here: &Here,
    name: Option<String>,
    stack: Option<usize>,
    job: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    let mut builder = loom::thread::Builder::new();
    if let Some(name) = name {
        builder = builder.name(name);
    }
    if let Some(stack) = stack {
        builder = builder.stack_size(stack);
    }
    let run = Box::new(move || {
        // From here on jmm knows of the thread's end.
        super::here();
        job();
        // loom would run the thread's destructors in a random order.
        if let Some(here) = &super::here() {
            end_thread(here);
        }
    });
    switching(|| builder.spawn(move || shielded(stack, run))).map(drop)
}
