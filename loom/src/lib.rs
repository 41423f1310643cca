//! loom's API on jmm's model checker. A crate that has loom tests changes one line, and keeps its sources:
//!
//! ```toml
//! loom = { package = "jmm-loom", git = "..." }
//! ```
//!
//! [`model()`] runs a closure once for each distinct execution that Rust's memory model allows.
//!
//! ```
//! # use jmm_loom as loom;
//! use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
//!
//! static HITS: AtomicUsize = AtomicUsize::new(0);
//!
//! loom::model(|| {
//!     let other = loom::thread::spawn(|| HITS.fetch_add(1, Relaxed));
//!     HITS.fetch_add(1, Relaxed);
//!     other.join().unwrap();
//!     assert_eq!(HITS.load(Relaxed), 2);
//! });
//! ```
//!
//! Each type here behaves as std's of the same name, and works only inside a model. A `static` starts afresh in each
//! execution. Keep nothing for a later execution that an earlier one has made, or has borrowed from a `static`.
//! `docs/loom.md` in jmm's manual says what is added to loom, and what differs.

pub mod alloc;
#[cfg(feature = "futures")]
pub mod future;
pub mod lazy_static;
pub mod model;
pub mod sync;
pub mod thread;

#[doc(inline)]
pub use jmm_model::{Linearizability, linearizable};
use jmm_model::{machine, primitives};

#[doc(inline)]
pub use crate::model::model;

/// Plain memory, on which a data race fails the model.
pub mod cell {
    #[doc(inline)]
    pub use jmm_model::primitives::cell::{Cell, ConstPtr, MutPtr, UnsafeCell};
}

/// As [`std::hint`].
pub mod hint {
    /// As [`yield_now`](crate::thread::yield_now).
    #[track_caller]
    pub fn spin_loop() {
        crate::thread::yield_now();
    }

    /// Fails the model.
    ///
    /// # Safety
    /// This one is always safe to call. It is `unsafe` because std's is.
    #[track_caller]
    pub unsafe fn unreachable_unchecked() -> ! {
        unreachable!("`unreachable_unchecked` was reached")
    }
}

/// loom's limit, for code that sizes a table by it. A model may have more threads here.
pub const MAX_THREADS: usize = 5;

/// Returns a number below `count`. The model is run once with each of them.
///
/// # Panics
/// If `count` is 0.
#[track_caller]
pub fn choose(count: usize) -> usize {
    assert!(count > 0, "jmm: there is no number below 0 to choose");
    primitives::note_caller();
    // With exploring off the machine takes its last choice, and 0 is what a user expects.
    count - 1 - machine::choose(count)
}

/// Undoes [`stop_exploring`], or begins to explore under [`expect_explicit_explore`](model::Builder::expect_explicit_explore).
pub fn explore() {
    primitives::explore();
}

/// From here to the next [`explore`], the search tries no other order of threads, and no stale value.
pub fn stop_exploring() {
    primitives::stop_exploring();
}

/// As [`stop_exploring`], for all the rest of this execution.
pub fn skip_branch() {
    primitives::skip_rest();
}

/// As [`std::thread_local!`], with a value for each of the model's threads.
#[macro_export]
macro_rules! thread_local {
    ($($(#[$meta:meta])* $vis:vis static $name:ident: $type:ty = $first:expr);* $(;)?) => {$(
        $(#[$meta])*
        $vis static $name: $crate::thread::LocalKey<$type> = $crate::thread::LocalKey(|| $first);
    )*};
}

/// Declares statics that each execution makes at their first use, and drops at its end.
#[macro_export]
macro_rules! lazy_static {
    ($($(#[$meta:meta])* $vis:vis static ref $name:ident: $type:ty = $first:expr;)*) => {$(
        #[allow(non_camel_case_types, dead_code, missing_copy_implementations, missing_debug_implementations)]
        $(#[$meta])*
        $vis struct $name {
            _private: (),
        }

        #[doc(hidden)]
        #[allow(non_upper_case_globals)]
        $vis static $name: $name = $name { _private: () };

        impl ::core::ops::Deref for $name {
            type Target = $type;

            #[track_caller]
            fn deref(&self) -> &$type {
                static __LAZY: $crate::lazy_static::Lazy<$type> =
                    $crate::lazy_static::Lazy { init: || $first, _p: ::core::marker::PhantomData };
                __LAZY.get()
            }
        }
    )*};
}

/// `Debug` for types whose contents can't be shown without taking a step.
macro_rules! opaque_debug {
    ($($name:ident $(<$($parameter:tt),*>)?),*) => {$(
        impl $(<$($parameter),*>)? std::fmt::Debug for $name $(<$($parameter),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}
use opaque_debug;
