//! Memory barriers: the four of the JSR-133 cookbook, `VarHandle`'s fences, and an asymmetric pair.
//!
//! A barrier orders the calling thread's accesses to volatile cells, in any mode. It takes a
//! barrier, or an ordered access, in *both* threads to make a happens-before edge.
//!
//! ```
//! use jmm::volatile::{ReadMode, WriteMode};
//! use jmm::{Volatile, barrier};
//!
//! let (data, ready) = (Volatile::new(0), Volatile::new(false));
//! std::thread::scope(|scope| {
//!     scope.spawn(|| {
//!         data.store_with(42, WriteMode::Plain);
//!         barrier::store_store();
//!         ready.store_with(true, WriteMode::Opaque);
//!     });
//!     if ready.load_with(ReadMode::Opaque) {
//!         barrier::load_load();
//!         assert_eq!(data.load_with(ReadMode::Plain), 42);
//!     }
//! });
//! ```

use crate::sys::Ordering::{AcqRel, Acquire, Release, SeqCst};
use crate::sys::fence;
#[cfg(feature = "std")]
use crate::sys::{AtomicU64, Ordering::Relaxed, Snooze, asymmetric, global};

#[cfg(feature = "std")]
global! {
    /// Counts the calls of [`heavy`] that are under way, and has `RETIRING` during [`retire_heavy`].
    /// So that one excludes the others, which do not wait for each other.
    static FENCING: AtomicU64 = AtomicU64::new(0);
}

#[cfg(feature = "std")]
const RETIRING: u64 = 1 << 63;

/// Keeps earlier loads before later loads. Java's `VarHandle.loadLoadFence`.
#[inline]
#[doc(alias("LoadLoad", "loadLoadFence"))]
#[track_caller]
pub fn load_load() {
    crate::sys::note_caller();
    // Acquire: pairs with a writer's `store_store` or release.
    fence(Acquire);
}

/// Keeps earlier loads before later stores.
#[inline]
#[doc(alias = "LoadStore")]
#[track_caller]
pub fn load_store() {
    crate::sys::note_caller();
    // AcqRel: pairs with itself. In Rust's model neither half alone forbids load buffering.
    fence(AcqRel);
}

/// Keeps earlier stores before later stores. Java's `VarHandle.storeStoreFence`.
#[inline]
#[doc(alias("StoreStore", "storeStoreFence"))]
#[track_caller]
pub fn store_store() {
    crate::sys::note_caller();
    // Release: pairs with a reader's `load_load` or acquire.
    fence(Release);
}

/// Keeps earlier stores before later loads. It is the only one of the four that x86 pays for.
#[inline]
#[doc(alias = "StoreLoad")]
#[track_caller]
pub fn store_load() {
    crate::sys::note_caller();
    fence(SeqCst);
}

/// Makes earlier loads acquire loads. Java's `VarHandle.acquireFence`.
#[inline]
#[doc(alias("acquireFence", "loadFence"))]
#[track_caller]
pub fn acquire() {
    crate::sys::note_caller();
    // Acquire: pairs with a writer's release.
    fence(Acquire);
}

/// Makes later stores release stores. Java's `VarHandle.releaseFence`.
#[inline]
#[doc(alias("releaseFence", "storeFence"))]
#[track_caller]
pub fn release() {
    crate::sys::note_caller();
    // Release: pairs with a reader's acquire.
    fence(Release);
}

/// Keeps all earlier accesses before all later ones. Java's `VarHandle.fullFence`.
#[inline]
#[doc(alias = "fullFence")]
#[track_caller]
pub fn full() {
    crate::sys::note_caller();
    fence(SeqCst);
}

/// The frequent side of an asymmetric pair: a [`full`] barrier as seen by a thread that calls
/// [`heavy`]. Two light barriers promise nothing to each other.
///
/// Once [`prepare_heavy`] has returned true it is a test of a flag and no barrier instruction.
/// Until then, after `jmm::disable_bias`, and without the `std` feature, it is a full barrier.
///
/// ```
/// use jmm::volatile::{ReadMode, WriteMode};
/// use jmm::{Volatile, barrier};
///
/// let (running, stop) = (Volatile::new(false), Volatile::new(false));
/// std::thread::scope(|scope| {
///     let mutator = scope.spawn(|| {
///         running.store_with(true, WriteMode::Opaque);
///         barrier::light();
///         stop.load_with(ReadMode::Opaque)
///     });
///     stop.store_with(true, WriteMode::Opaque);
///     barrier::heavy();
///     let saw_running = running.load_with(ReadMode::Opaque);
///     assert!(mutator.join().unwrap() || saw_running);
/// });
/// ```
#[inline]
pub fn light() {
    #[cfg(feature = "std")]
    {
        // The fence comes before the test. A thread that still finds the heavy fence in use has
        // then passed its light fence before the last heavy one, which `retire_heavy` issues.
        asymmetric::light();
        if asymmetric::prepared() == Some(true) {
            return;
        }
        crate::sys::unlikely();
    }
    full();
}

/// The rare side of an asymmetric pair: a [`full`] barrier that also pairs with [`light`].
///
/// It calls [`prepare_heavy`]. If that is true it makes a system call, which interrupts every
/// running thread of the process. If the system refuses a call that it once granted, the process
/// aborts, since other threads have already relied on it.
#[doc(alias("membarrier", "FlushProcessWriteBuffers"))]
pub fn heavy() {
    // For a `light` that ran as a full barrier.
    full();
    #[cfg(feature = "std")]
    {
        // This may allocate, and so wait for a fork, which may be waiting for `FENCING`.
        asymmetric::prepare();
        while_fencing(1, || {
            if asymmetric::prepared() == Some(true) {
                asymmetric::heavy();
            }
        });
    }
}

/// Runs `body` with `amount` added to `FENCING`, at a time when no other thread is retiring the fence.
#[cfg(feature = "std")]
fn while_fencing(amount: u64, body: impl FnOnce()) {
    let (mut seen, mut snooze): (u64, Snooze) = (0, Snooze::new());
    // Acquire: pairs with the release below.
    while let Err(found) = FENCING.compare_exchange(seen, seen + amount, Acquire, Relaxed) {
        seen = found & !RETIRING;
        if found & RETIRING != 0 {
            snooze.snooze();
        }
    }
    body();
    // Release: pairs with the acquires here and in `retire_heavy`.
    FENCING.fetch_add(amount.wrapping_neg(), Release);
}

/// In the child of a `fork`: forgets the fences that vanished threads were issuing.
#[cfg(feature = "std")]
pub(crate) fn forget_other_threads() {
    // Relaxed: the child has one thread.
    FENCING.store(0, Relaxed);
}

/// Makes both [`light`] and [`heavy`] plain full barriers for good, while other threads use them.
///
/// One last heavy fence pairs with every light barrier that was not a full one. A later `heavy`
/// issues none, but `FENCING` orders it after that last one, and so after those light barriers.
#[cfg(feature = "std")]
pub(crate) fn retire_heavy() {
    while_fencing(RETIRING, || {
        let mut snooze = Snooze::new();
        // Acquire: pairs with the release in `while_fencing`.
        while FENCING.load(Acquire) != RETIRING {
            snooze.snooze();
        }
        if asymmetric::forgo() {
            asymmetric::heavy();
        }
    });
}

/// Asks the system for its process-wide barrier, and returns whether [`light`] is now cheap.
///
/// The first call can take milliseconds. The pair is correct without it, and whatever it returns.
pub fn prepare_heavy() -> bool {
    #[cfg(feature = "std")]
    return asymmetric::prepare();
    #[cfg(not(feature = "std"))]
    false
}

#[cfg(all(test, feature = "std", not(model)))]
mod tests {
    #[test]
    fn heavy_fence_does_not_wait_for_another() {
        let (done, is_done) = std::sync::mpsc::channel();
        super::while_fencing(1, || {
            std::thread::spawn(move || {
                super::heavy();
                done.send(())
            });
            assert_eq!(is_done.recv_timeout(std::time::Duration::from_secs(100)), Ok(()));
        });
    }
}
