//! The strengths that each kind of access can have, and Rust's ordering for each.
//!
//! Plain is `Relaxed`, as opaque is, because a non-atomic access that races is undefined in Rust.
//! What each ordering pairs with is up to the caller.

use crate::sys::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

/// How strongly a load is ordered.
///
/// ```
/// use jmm::{Volatile, volatile::ReadMode};
///
/// assert_eq!(Volatile::new(7).load_with(ReadMode::Acquire), 7);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReadMode {
    /// Java's `get`, or a read of an ordinary field. It is as strong as `Opaque` here.
    Plain,
    /// Java's `getOpaque`: never goes back in this variable's history, and orders nothing else.
    Opaque,
    /// Java's `getAcquire`: a release or volatile write that it reads happens-before it.
    Acquire,
    /// Java's `getVolatile`: acquires, and falls in the one order of all volatile accesses.
    Volatile,
}

impl ReadMode {
    #[inline]
    pub(super) const fn ordering(self) -> Ordering {
        match self {
            Self::Plain | Self::Opaque => Relaxed,
            Self::Acquire => Acquire,
            Self::Volatile => SeqCst,
        }
    }
}

/// How strongly a store is ordered.
///
/// ```
/// use jmm::{Volatile, volatile::WriteMode};
///
/// let ready = Volatile::new(false);
/// ready.store_with(true, WriteMode::Release);
/// assert!(ready.load());
/// ```
///
/// Java has no store that acquires, so none can be written:
///
/// ```compile_fail,E0308
/// jmm::Volatile::new(0).store_with(1, jmm::volatile::ReadMode::Acquire);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WriteMode {
    /// Java's `set`, or a write to an ordinary field. It is as strong as `Opaque` here.
    Plain,
    /// Java's `setOpaque`: other threads see it in the end, and it orders nothing else.
    Opaque,
    /// Java's `setRelease`: happens-before an acquire or volatile read that sees it.
    #[doc(alias = "lazySet")]
    Release,
    /// Java's `setVolatile`: releases, and falls in the one order of all volatile accesses.
    Volatile,
}

impl WriteMode {
    #[inline]
    pub(super) const fn ordering(self) -> Ordering {
        match self {
            Self::Plain | Self::Opaque => Relaxed,
            Self::Release => Release,
            Self::Volatile => SeqCst,
        }
    }
}

/// How strongly an atomic read-modify-write is ordered.
///
/// ```
/// use jmm::{Volatile, volatile::UpdateMode};
///
/// let locked = Volatile::new(false);
/// assert!(!locked.swap_with(true, UpdateMode::Acquire));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UpdateMode {
    /// The read acquires and the write is plain.
    Acquire,
    /// The read is plain and the write releases.
    Release,
    /// The read and the write are volatile.
    Volatile,
}

impl UpdateMode {
    #[inline]
    pub(super) const fn ordering(self) -> Ordering {
        match self {
            Self::Acquire => Acquire,
            Self::Release => Release,
            Self::Volatile => SeqCst,
        }
    }
}

/// How strongly a weak compare-and-set is ordered. Only this update has a plain form in Java.
///
/// ```
/// use jmm::{Volatile, volatile::WeakMode};
///
/// let count = Volatile::new(0);
/// while count.compare_exchange_weak_with(0, 1, WeakMode::Plain).is_err() {}
/// assert_eq!(count.load(), 1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WeakMode {
    /// Atomic, and orders nothing else.
    Plain,
    /// The read acquires and the write is plain.
    Acquire,
    /// The read is plain and the write releases.
    Release,
    /// The read and the write are volatile.
    Volatile,
}

impl WeakMode {
    #[inline]
    pub(super) const fn ordering(self) -> Ordering {
        match self {
            Self::Plain => Relaxed,
            Self::Acquire => Acquire,
            Self::Release => Release,
            Self::Volatile => SeqCst,
        }
    }
}

/// The ordering of a compare-and-set that fails, and so only reads.
#[inline]
pub(super) const fn read_half(update: Ordering) -> Ordering {
    match update {
        Release => Relaxed,
        same => same,
    }
}
