//! The only code that knows std's atomics, loom, shuttle or the operating system.
//!
//! `real` and `model` export the same names, so every layer above is compiled unchanged for a
//! model checker. The other files here are shared by both.

#[cfg(all(model, loom, shuttle))]
compile_error!("build jmm with `--cfg loom` or with `--cfg shuttle`, not both");
#[cfg(all(model, not(feature = "std")))]
compile_error!("model checking needs jmm's `std` feature");
#[cfg(all(feature = "std", not(target_has_atomic = "64")))]
compile_error!("jmm's `std` feature needs 64-bit atomics: set `default-features = false`");

#[cfg(model)]
mod model;
#[cfg(not(model))]
mod real;

#[cfg(all(feature = "std", any(model, doc)))]
pub(crate) mod settings;
#[cfg(feature = "std")]
pub(crate) mod tuning;
#[cfg(feature = "std")]
mod untracked;

pub use core::sync::atomic::Ordering;

#[cfg(model)]
pub use model::*;
#[cfg(not(model))]
pub use real::*;
#[cfg(model)]
pub(crate) use untracked::UntrackedMutex;
#[cfg(feature = "std")]
pub(crate) use {
    tuning::Tuning,
    untracked::{PolledByte, Untracked},
};

/// Whether a destructor that tells other threads of this one's end must do nothing, since they are
/// gone and may have left locks held. A thread-local may own a value that has such a destructor.
#[cfg(feature = "std")]
pub(crate) fn others_are_gone() -> bool {
    #[cfg(model)]
    return abandoned();
    #[cfg(not(model))]
    others_were_killed()
}

/// Has the compiler move the calling branch out of the straight path.
#[cfg(feature = "std")]
#[cold]
#[inline]
pub(crate) fn unlikely() {}

/// Returns `condition`, and has the compiler keep the path on which it holds straight.
#[cfg(feature = "std")]
#[inline(always)]
pub(crate) fn likely(condition: bool) -> bool {
    if condition {
        true
    } else {
        unlikely();
        false
    }
}

/// Access to an atomic through `&mut`. A model's atomic cannot lend its value, so `get_mut` is out.
#[cfg(feature = "std")]
pub(crate) trait Exclusive<T> {
    fn read(&mut self) -> T;
    fn write(&mut self, value: T);
}

/// Reading an atomic whose every store happens-before the read, so a model has nothing to explore.
#[cfg(feature = "std")]
pub(crate) trait SoleWriter {
    fn last_stored(&self) -> u64;
}

/// Runs its closure when it is dropped, unless a model has given up the execution.
#[cfg(feature = "std")]
pub(crate) struct OnDrop<F: Fn()>(pub(crate) F);

#[cfg(feature = "std")]
impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        if !abandoned() {
            self.0();
        }
    }
}

/// std's `try_update` with `SeqCst`, which a model's atomics lack.
#[cfg(feature = "std")]
#[inline]
pub(crate) fn update(word: &AtomicU64, change: impl Fn(u64) -> Option<u64>) -> Result<u64, u64> {
    let mut old = word.load(Ordering::SeqCst);
    loop {
        match word.compare_exchange(
            old,
            change(old).ok_or(old)?,
            Ordering::SeqCst,
            Ordering::SeqCst,
        ) {
            Ok(_) => return Ok(old),
            Err(found) => old = found,
        }
    }
}

/// Implements an unsafe marker trait for the checkers' cells, as it is for std's.
#[cfg(feature = "std")]
macro_rules! impl_for_model_cell {
    ($marker:ident) => {
        // SAFETY: the caller's argument for `std::cell::Cell` holds for each copy of it.
        #[cfg(model)]
        unsafe impl<T: Send> $marker for $crate::model::Cell<T> {}
        // SAFETY: as above.
        #[cfg(engine = "search")]
        unsafe impl<T: Send> $marker for jmm_model::primitives::cell::Cell<T> {}
        // SAFETY: every access to the contents takes `unsafe`, and the model checks it.
        #[cfg(engine = "search")]
        unsafe impl<T: Send> $marker for jmm_model::primitives::cell::UnsafeCell<T> {}
        // SAFETY: as for the other `Cell`s.
        #[cfg(engine = "loom")]
        unsafe impl<T: Send> $marker for jmm_model::loom::cell::Cell<T> {}
        // SAFETY: every access to the contents takes `unsafe`, and loom checks it.
        #[cfg(engine = "loom")]
        unsafe impl<T: Send> $marker for jmm_model::loom::cell::UnsafeCell<T> {}
    };
}
#[cfg(feature = "std")]
pub(crate) use impl_for_model_cell;

/// Calls a macro with std's atomic types, which a user's own structs may hold.
#[cfg(feature = "std")]
macro_rules! for_std_atomics {
    ($each:ident) => {
        const _: () = {
            use core::sync::atomic::*;
            $each!(AtomicBool, AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize);
            $each!(AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize);
    $each!(for[T] AtomicPtr<T>);
        };
    };
}
#[cfg(feature = "std")]
pub(crate) use for_std_atomics;
