//! Initialisation that runs once, on whichever thread comes first.

use std::mem;
use std::ops::Deref;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use jmm_model::machine::Fresh;
use jmm_model::primitives::{self, note_caller};

/// As [`std::sync::OnceLock`].
pub struct OnceLock<T> {
    raw: primitives::Once,
    /// No other thread of the model runs while this is being set, so std's `OnceLock` never blocks.
    value: Fresh<std::sync::OnceLock<T>>,
}

/// Lets another thread try, if the initialiser unwinds.
struct Attempt<'a>(&'a primitives::Once);

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        self.0.finish(false);
    }
}

impl<T> OnceLock<T> {
    /// An empty one.
    pub const fn new() -> Self {
        Self { raw: primitives::Once::new(), value: Fresh::new(std::sync::OnceLock::new()) }
    }

    /// The value, if this thread sees one. It does not block.
    #[track_caller]
    pub fn get(&self) -> Option<&T> {
        note_caller();
        if self.raw.is_done() { self.value.get() } else { None }
    }

    /// The value, which `init` makes if no other thread has begun to. That happens-before this returns.
    #[track_caller]
    pub fn get_or_init<F: FnOnce() -> T>(&self, init: F) -> &T {
        note_caller();
        if self.raw.begin() {
            let attempt = Attempt(&self.raw);
            // After a failure, each caller is told to begin.
            if self.value.get().is_none() {
                _ = self.value.set(init());
            }
            mem::forget(attempt);
            note_caller();
            self.raw.finish(true);
        }
        self.value.get().expect("an initialisation that has ended has left its value")
    }

    /// Puts `value` in, or gives it back if another has come first.
    #[track_caller]
    pub fn set(&self, value: T) -> Result<(), T> {
        let mut value = Some(value);
        self.get_or_init(|| value.take().expect("this runs once"));
        value.map_or(Ok(()), Err)
    }

    /// The value, to change.
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.value.get_mut()
    }

    /// Takes the value out, and leaves it empty.
    pub fn take(&mut self) -> Option<T> {
        mem::take(self).into_inner()
    }

    /// Takes the value out.
    pub fn into_inner(self) -> Option<T> {
        self.value.into_inner().into_inner()
    }
}

impl<T> Default for OnceLock<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> From<T> for OnceLock<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        let lock = Self::new();
        lock.get_or_init(|| value);
        lock
    }
}

/// As [`std::sync::Once`].
pub struct Once {
    done: OnceLock<()>,
    /// Relaxed, since all of an execution's threads run on one OS thread.
    has_begun: Fresh<AtomicBool>,
}

impl Once {
    /// One that has not run.
    #[allow(clippy::new_without_default, reason = "as std's")]
    pub const fn new() -> Self {
        Self { done: OnceLock::new(), has_begun: Fresh::new(AtomicBool::new(false)) }
    }

    /// Runs `body` if this is the first call. That run happens-before each call returns.
    ///
    /// # Panics
    /// If the first call's `body` has panicked.
    #[track_caller]
    pub fn call_once<F: FnOnce()>(&self, body: F) {
        self.done.get_or_init(|| {
            assert!(!self.has_begun.swap(true, Relaxed), "this `Once` has been poisoned");
            body();
        });
    }

    /// Whether this thread sees that a call has run to its end.
    #[track_caller]
    pub fn is_completed(&self) -> bool {
        self.done.get().is_some()
    }
}

/// As [`std::sync::LazyLock`].
pub struct LazyLock<T, F = fn() -> T> {
    value: OnceLock<T>,
    init: Fresh<Mutex<Option<F>>>,
}

impl<T, F: FnOnce() -> T> LazyLock<T, F> {
    /// One whose value `init` makes at the first use.
    pub const fn new(init: F) -> Self {
        Self { value: OnceLock::new(), init: Fresh::new(Mutex::new(Some(init))) }
    }

    /// The value.
    ///
    /// # Panics
    /// If making it has panicked before.
    #[track_caller]
    pub fn force(this: &Self) -> &T {
        this.value.get_or_init(|| {
            let init = this.init.lock().expect("no panic while it is held").take();
            init.expect("this `LazyLock` has been poisoned")()
        })
    }
}

impl<T, F: FnOnce() -> T> Deref for LazyLock<T, F> {
    type Target = T;

    #[track_caller]
    fn deref(&self) -> &T {
        Self::force(self)
    }
}

impl<T: Default> Default for LazyLock<T> {
    fn default() -> Self {
        Self::new(T::default)
    }
}

crate::opaque_debug!(OnceLock<T>, Once, LazyLock<T, F>);
