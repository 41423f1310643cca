//! The machine itself.

#[cfg(feature = "std")]
pub(crate) mod asymmetric;
mod atomic;
#[cfg(feature = "std")]
mod clock;
#[cfg(feature = "std")]
mod cores;
#[cfg(feature = "std")]
mod fresh;
#[cfg(feature = "std")]
mod futex;
#[cfg(feature = "std")]
mod gate_fence;
#[cfg(feature = "std")]
pub(crate) mod heap;
#[cfg(feature = "std")]
pub(crate) mod hooks;
#[cfg(feature = "std")]
mod process;
#[cfg(feature = "std")]
mod spin;
#[cfg(feature = "std")]
mod stripes;
#[cfg(feature = "std")]
mod sync;
#[cfg(feature = "std")]
mod thread_end;
mod value;

pub use core::hint::spin_loop;
pub(crate) use core::sync::atomic::fence;
#[cfg(feature = "std")]
pub use std::thread::LocalKey;

pub(crate) use value::Operator;

pub(crate) use self::atomic::{Atomic, AtomicPtr, Place, PtrPlace};
#[cfg(feature = "std")]
pub(crate) use {
    clock::{Deadline, nanoseconds},
    core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64},
    cores::{cores, take_thread_number, thread_number},
    fresh::Fresh,
    futex::{futex_has_lock, has_crowds},
    gate_fence::GateFence,
    process::*,
    spin::{NAP, Snooze, back_off, glance, may_spin, nap, prefetch_to_write, spin},
    stripes::{AllStripes, StripeGuard, StripeLock, Stripes},
    sync::{BareGuard, BareMutex},
    thread_end::{EndHook, Key as EndKey, others_were_killed, thread_end_hook},
};

/// What a user's model does not look into: the atomics inside a lock or a thread.
#[cfg(feature = "std")]
pub(crate) mod hidden {
    pub(crate) use core::sync::atomic::{AtomicU32, AtomicU64};

    pub(crate) use super::futex::Futex;
}

/// In a model, this notes the user's line, for reports.
#[inline(always)]
pub(crate) fn note_caller() {}

/// In a model, puts a public call's future in the trace.
#[cfg(feature = "std")]
#[inline(always)]
pub(crate) fn traced<F: Future>(_call: &str, future: F) -> F {
    future
}

#[cfg(feature = "std")]
pub(crate) mod time {
    pub use std::time::Instant;
}

/// Declares a function that is `const`, except in a model on loom, which must hear of each atomic as it is made.
macro_rules! const_fn {
    ($(#[$meta:meta])* $vis:vis fn $($rest:tt)*) => { $(#[$meta])* $vis const fn $($rest)* };
}
pub(crate) use const_fn;
