//! Statics and thread-locals that last for one execution.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::Rc;

use super::{Once, checker, controls, execution};
use crate::sys::Tuning;

/// A value for the whole execution. Declare one with [`global!`].
pub(crate) struct Global<T>(pub(crate) fn() -> T);

impl<T: 'static> Global<T> {
    /// Builds this execution's value now. Building it happens-before every use, so a constructor
    /// calls this to get it done before threads are spawned, where that edge hides nothing.
    pub(crate) fn prepare(&self) {
        let _: &T = self;
    }
}

impl<T: 'static> Deref for Global<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let once = Rc::as_ptr(&execution::current().entry(self, Once::<T>::new));
        // SAFETY: the execution's state keeps the value until the next execution starts. As with the
        // checkers' own `lazy_static`, nothing that a model makes may be used after its execution.
        unsafe { &*once }.get_or_init(self.0)
    }
}

/// Declares a static that a model checker builds anew for each execution.
macro_rules! global {
    ($(#[$meta:meta])* $vis:vis static $name:ident: $type:ty = $value:expr;) => {
        $(#[$meta])* $vis static $name: $crate::sys::Global<$type> = $crate::sys::Global(|| $value);
    };
}
pub(crate) use global;

/// A thread-local `Cell`. The checkers' own are unusable inside thread-local destructors.
pub(crate) struct LocalCell<T>(pub(crate) T);

impl<T: Copy + 'static> LocalCell<T> {
    fn with<R>(&'static self, use_value: impl FnOnce(&mut T) -> R) -> R {
        type Values<T> = RefCell<BTreeMap<usize, T>>;
        let values = execution::current().entry::<Values<T>>(self, Values::default);
        use_value(values.borrow_mut().entry(checker::thread_index()).or_insert(self.0))
    }

    pub(crate) fn get(&'static self) -> T {
        self.with(|value| *value)
    }

    pub(crate) fn set(&'static self, new: T) {
        self.with(|value| *value = new);
    }
}

// SAFETY: the field is only ever copied, as each thread's first value.
unsafe impl<T> Sync for LocalCell<T> {}

/// Declares a thread-local `Cell` of a `Copy` value, with `get` and `set`, which works inside
/// thread-local destructors too.
macro_rules! local_cell {
    ($(#[$meta:meta])* static $name:ident: $type:ty = $value:expr;) => {
        $(#[$meta])* static $name: $crate::sys::LocalCell<$type> = $crate::sys::LocalCell($value);
    };
}
pub(crate) use local_cell;

/// Hands a value to a function when its thread ends.
pub(crate) struct EndHook<T> {
    thread: usize,
    pub(crate) value: OnceCell<T>,
    run: fn(T),
}

impl<T> EndHook<T> {
    pub(crate) fn new(run: fn(T)) -> Self {
        Self { thread: checker::thread_index(), value: OnceCell::new(), run }
    }
}

impl<T> Drop for EndHook<T> {
    fn drop(&mut self) {
        if let Some(value) = self.value.take().filter(|_| !super::abandoned()) {
            checker::recall_thread_index(self.thread);
            (self.run)(value);
        }
    }
}

/// Declares a function that gives the calling thread one value, made on first use, which goes to
/// `$hook` when the thread ends. The function returns `None` if it is too late for that.
macro_rules! thread_end_hook {
    (fn $name:ident($type:ty) => $hook:path) => {
        fn $name(make: impl FnOnce() -> $type) -> Option<$type> {
            use $crate::sys::model::{EndHook, checker};
            checker::local!(static HOOK: EndHook<$type> = EndHook::new($hook));
            if !checker::runs_new_destructors() {
                return None;
            }
            HOOK.try_with(|hook| hook.value.get_or_init(make).clone()).ok()
        }
    };
}
pub(crate) use thread_end_hook;

/// A checker's threads are told apart by number.
pub(crate) fn os_thread_name() -> Option<String> {
    None
}

pub(crate) fn yield_now() {
    checker::yield_now();
}

pub(crate) fn abort_with(message: &str) -> ! {
    panic!("{message}")
}

pub(crate) fn tuning() -> Tuning {
    let settings = controls::settings();
    let broadcast_crowd =
        if settings.step_by_step { settings.tuning.broadcast_crowd } else { u32::MAX };
    Tuning { broadcast_crowd, ..settings.tuning }
}

/// One stripe, since a randomly seeded hash would pick among more differently in each execution.
pub(crate) fn stripes() -> usize {
    1
}

/// A checker reports a deadlock or an endless loop by a panic, which must get out. A guard that it
/// meets on the way may not hold its lock, so destructors then do nothing.
pub(crate) fn without_unwinding<R>(body: impl FnOnce() -> R) -> R {
    struct Fail;
    impl Drop for Fail {
        fn drop(&mut self) {
            super::calls::fail();
        }
    }
    let fail = Fail;
    let result: R = body();
    std::mem::forget(fail);
    result
}
