//! Finalizers (JLS 12.6): when one may run, and what it sees.

use std::fmt;

use crate::sys::Ordering::{Acquire, Relaxed, Release};
use crate::sys::{AtomicU32, const_fn, hooks};

const CONSTRUCTED: u32 = 1;
const CLAIMED: u32 = 2;

/// What a runtime keeps for each object that has a finalizer. Four zero bytes are a fresh one.
///
/// It makes the end of the constructor happen-before the finalizer, however the collector found
/// the object, and lets the finalizer run once at most, even if it revives the object.
///
/// ```
/// let finalization = jmm::runtime::Finalization::new();
/// assert!(!finalization.claim());
/// finalization.end_constructor();
/// assert!(finalization.claim());
/// assert!(!finalization.claim());
/// ```
#[repr(transparent)]
#[doc(alias = "finalize")]
pub struct Finalization(AtomicU32);

impl Finalization {
    const_fn! {
        /// The state of an object that has just been allocated.
        #[must_use]
        pub fn new() -> Self {
            Self(AtomicU32::new(0))
        }
    }

    /// Makes the object finalizable. Call it when `Object`'s constructor returns, and again when
    /// the outermost one ends, normally or not. It happens-before a later [`claim`](Self::claim).
    #[inline]
    #[track_caller]
    pub fn end_constructor(&self) {
        crate::sys::note_caller();
        // Release: pairs with the acquire in `claim`.
        self.0.fetch_or(CONSTRUCTED, Release);
        hooks::note("end_constructor");
    }

    /// Whether the caller is to run the finalizer: true once, and only for a constructed object.
    #[inline]
    #[must_use = "only the caller that gets true may run the finalizer"]
    #[track_caller]
    pub fn claim(&self) -> bool {
        crate::sys::note_caller();
        // Acquire: pairs with the release in `end_constructor`. Relaxed: a loser runs nothing.
        let is_claimed =
            self.0.compare_exchange(CONSTRUCTED, CONSTRUCTED | CLAIMED, Acquire, Relaxed).is_ok();
        hooks::note_result("claim", is_claimed)
    }
}

impl Default for Finalization {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Finalization {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Finalization").finish_non_exhaustive()
    }
}

/// Keeps `object` reachable up to this point. Java's `Reference.reachabilityFence`.
///
/// Whatever owns the object, such as a handle or a root, can't be dropped before this call:
///
/// ```compile_fail,E0505
/// let root = Box::new(7);
/// let object = &*root;
/// drop(root);
/// jmm::runtime::reachability_fence(object);
/// ```
///
/// For a collector that scans native stacks, the address also goes through
/// [`black_box`](std::hint::black_box), which keeps it in a register or on the stack until here.
///
/// ```
/// struct File { descriptor: i32 }
///
/// let file = Box::new(File { descriptor: 3 });
/// let descriptor = file.descriptor;
/// assert_eq!(descriptor, 3); // A finalizer must not close it during this use.
/// jmm::runtime::reachability_fence(&*file);
/// ```
#[inline]
#[doc(alias("reachabilityFence", "KeepAlive"))]
pub fn reachability_fence<T: ?Sized>(object: &T) {
    std::hint::black_box(object);
}
