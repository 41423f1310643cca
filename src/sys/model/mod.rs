//! The machine as loom or shuttle plays it.
//!
//! `checker` is what differs between the two. Both run every thread of a model as a coroutine on
//! one OS thread, so std's cells and thread-locals hold whatever the checker should not see.

pub(crate) mod asymmetric;
mod atomic;
mod borrowed;
pub(crate) mod calls;
#[cfg_attr(loom, path = "loom/mod.rs")]
#[cfg_attr(shuttle, path = "shuttle/mod.rs")]
pub(crate) mod checker;
mod clock;
pub(crate) mod controls;
mod cores;
mod execution;
mod fork;
mod gate_fence;
pub(crate) mod hidden;
mod home;
mod place;
mod probe;
mod process;
mod reference;
mod sync;
pub(crate) mod time;

pub(crate) use atomic::{AtomicBool, AtomicU32, AtomicU64};
pub(crate) use calls::note_caller;
pub(crate) use checker::{JoinHandle, ThreadBuilder, fence};
pub(crate) use clock::{
    Deadline, Snooze, Stopwatch, glance, may_spin, nanoseconds, nap, prefetch_to_write, spin,
};
pub(crate) use cores::{cores, take_thread_number, thread_number};
pub(crate) use fork::*;
pub(crate) use gate_fence::GateFence;
pub(crate) use home::Home;
pub(crate) use place::{Atomic, AtomicPtr, Place, PtrPlace};
pub(crate) use process::*;
pub(crate) use reference::{AtomicArc, allow_preemption};
pub(crate) use sync::{Ghost, Mutex, MutexGuard, Once};

/// Whether the execution has failed in such a way that destructors must do nothing.
pub(crate) fn abandoned() -> bool {
    checker::abandoned() || calls::has_failed()
}

/// Lets types that hold std's cells be fields of those that threads share.
macro_rules! shared_by_threads {
    ($($type:ty),*) => {$(
        // SAFETY: a checker runs all of a model's threads on one OS thread.
        unsafe impl Send for $type {}
        // SAFETY: as above.
        unsafe impl Sync for $type {}
        impl std::panic::RefUnwindSafe for $type {}
        impl std::panic::UnwindSafe for $type {}
    )*};
}
use shared_by_threads;

/// Declares a function that is `const`, except under a model checker, whose types have no
/// constant constructors.
macro_rules! const_fn {
    ($function:item) => {
        $function
    };
}
pub(crate) use const_fn;
