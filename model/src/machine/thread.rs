//! Starting a thread, and its name in reports.

use std::io;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use super::{blocking, here, live, owners, trace};
use crate::{engine, report};

/// As [`std::thread::Builder`].
#[derive(Default)]
pub struct ThreadBuilder {
    name: Option<String>,
    stack: Option<usize>,
}

impl ThreadBuilder {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn name(self, name: String) -> Self {
        Self { name: Some(name), ..self }
    }

    pub fn stack_size(self, bytes: usize) -> Self {
        Self { stack: Some(bytes), ..self }
    }

    pub fn spawn<T: Send + 'static>(
        self,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<JoinHandle<T>> {
        let Some(here) = live() else {
            blocking::halt_if_failed();
            return Err(io::Error::other("this destructor runs after its execution has ended"));
        };
        owners::notice_drops(&here);
        trace::push(&here, trace::row(&here, "spawn", None));
        let result = Arc::new(Mutex::new(None));
        // If the model fails before the thread starts, the body may borrow from a stack that is gone.
        let unstarted = ManuallyDrop::new((body, Arc::clone(&result)));
        engine::spawn(&here, self.name, self.stack, move || {
            let (body, result) = ManuallyDrop::into_inner(unstarted);
            let value = body();
            *result.lock().expect("no panic while it is held") = Some(value);
        })?;
        owners::after_operation(&here);
        Ok(JoinHandle(result))
    }
}

/// A thread's result. This waits for nothing, and gives no edge.
pub struct JoinHandle<T>(Arc<Mutex<Option<T>>>);

impl<T> JoinHandle<T> {
    /// For a caller that has seen the thread end. A panic in a thread fails the model, so this is never an error.
    pub fn join(self) -> std::thread::Result<T> {
        let result = self.0.lock().expect("no panic while it is held").take();
        Ok(result.expect("a thread that has ended has left its result"))
    }
}

/// The engine's name for the calling thread. The first is "main".
pub fn thread_name() -> Option<String> {
    here().thread.name.borrow().clone()
}

/// The calling thread goes by what `name` returns from now on.
pub fn name_thread(name: impl FnOnce() -> String) {
    let name = report::without_steps(name);
    here().thread.name.replace(Some(name));
}
