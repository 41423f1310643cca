//! Starting a thread, and its name in reports.

use std::io;
use std::mem::ManuallyDrop;

use super::{here, live, owners, trace};
pub use crate::engine::JoinHandle;
use crate::{engine, report};

/// As [`std::thread::Builder`].
pub struct ThreadBuilder(engine::Builder);

impl ThreadBuilder {
    #[allow(clippy::new_without_default, reason = "as std's")]
    pub fn new() -> Self {
        Self(engine::Builder::new())
    }

    pub fn name(self, name: String) -> Self {
        Self(self.0.name(name))
    }

    pub fn stack_size(self, bytes: usize) -> Self {
        Self(self.0.stack_size(bytes))
    }

    pub fn spawn<T: Send + 'static>(
        self,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<JoinHandle<T>> {
        if report::is_without_steps() {
            return Err(io::Error::other("this destructor runs after its execution has ended"));
        }
        if let Some(here) = live() {
            owners::notice_drops(&here);
            trace::push(&here, trace::row(&here, "spawn", None));
        }
        // If the model fails before the thread starts, the body may borrow from a stack that is gone.
        let body = ManuallyDrop::new(body);
        self.0.spawn(move || {
            // From here on jmm knows of the thread's end.
            here();
            ManuallyDrop::into_inner(body)()
        })
    }
}

/// The engine's name for the calling thread. The first is "main".
pub fn thread_name() -> Option<String> {
    here().thread.name.borrow().clone()
}

/// The calling thread goes by the name of `caller` from now on.
pub fn name_thread(caller: &impl crate::calls::ToCaller) {
    let name: String = report::without_steps(|| caller.to_caller().name());
    here().thread.name.replace(Some(name));
}
