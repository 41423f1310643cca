//! The machine as loom or shuttle plays it.
//!
//! `checker` is what differs between the two. Both run every thread of a model as a coroutine on
//! one OS thread, so std's cells and thread-locals hold whatever the checker should not see.

pub(crate) mod asymmetric;
mod atomic;
mod borrowed;
#[cfg_attr(loom, path = "loom/mod.rs")]
#[cfg_attr(shuttle, path = "shuttle.rs")]
pub(crate) mod checker;
mod clock;
pub(crate) mod controls;
mod cores;
mod fork;
mod gate_fence;
mod home;
mod place;
mod process;
mod reference;
mod sync;
mod world;

pub(crate) use atomic::{AtomicBool, AtomicU32, AtomicU64};
pub(crate) use checker::{Ghost, JoinHandle, ThreadBuilder, abandoned, fence};
pub(crate) use clock::{
    Deadline, Snooze, Stopwatch, glance, may_spin, nanoseconds, nap, prefetch_to_write, spin,
};
pub(crate) use cores::{cores, take_thread_number, thread_number};
pub(crate) use fork::*;
pub(crate) use gate_fence::GateFence;
pub(crate) use place::{Atomic, AtomicPtr, Place, PtrPlace};
pub(crate) use process::*;
pub(crate) use reference::{AtomicArc, allow_preemption};
pub(crate) use sync::{Condvar, Mutex, MutexGuard, Once};

/// Declares a function that is `const`, except under a model checker, whose types have no
/// constant constructors.
macro_rules! const_fn {
    ($function:item) => {
        $function
    };
}
pub(crate) use const_fn;
