//! Starting a thread, and taking its result.

use std::io;
use std::sync::{Arc, Mutex};

use super::coroutine::{shielded, switching};
use super::identity::end_thread;

pub(crate) struct Builder {
    builder: loom::thread::Builder,
    stack_size: Option<usize>,
}

impl Builder {
    pub(crate) fn new() -> Self {
        Self { builder: loom::thread::Builder::new(), stack_size: None }
    }

    pub(crate) fn name(self, name: String) -> Self {
        Self { builder: self.builder.name(name), ..self }
    }

    pub(crate) fn stack_size(self, size: usize) -> Self {
        Self { builder: self.builder.stack_size(size), stack_size: Some(size) }
    }

    pub(crate) fn spawn<T: Send + 'static>(
        self,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<JoinHandle<T>> {
        let result: Arc<Mutex<Option<T>>> = Arc::default();
        let slot = Arc::clone(&result);
        let run = Box::new(move || {
            let value: T = body();
            *slot.lock().expect("no panic while it is held") = Some(value);
            drop(slot);
            // loom would run the thread's destructors in a random order.
            super::here().iter().for_each(end_thread);
        });
        switching(|| self.builder.spawn(move || shielded(self.stack_size, run)))?;
        Ok(JoinHandle(result))
    }
}

/// loom's own join is not used: it loses an unpark of loom's that came before it, and panics on
/// one that comes during it.
pub struct JoinHandle<T>(Arc<Mutex<Option<T>>>);

impl<T> JoinHandle<T> {
    /// The caller has seen the thread end already, which gives the edge. A panic in a thread fails
    /// the model, so this is never an error.
    pub fn join(self) -> std::thread::Result<T> {
        let result: Option<T> = self.0.lock().expect("no panic while it is held").take();
        Ok(result.expect("a thread that has ended has left its result"))
    }
}
