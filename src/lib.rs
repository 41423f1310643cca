//! The Java Memory Model, for language runtimes and for ports of Java code.
//!
//! jmm has Java's `volatile`, `synchronized`, `wait` and `notify`, final fields and thread rules,
//! with Java's semantics. A monitor is one 64-bit word. It is reentrant, and a thread that keeps
//! coming back to it locks with no atomic read-modify-write.
//!
//! ```
//! use std::cell::RefCell;
//! use jmm::{Monitor, thread};
//!
//! static TICKETS: Monitor<RefCell<u32>> = Monitor::new(RefCell::new(0));
//!
//! let buyer = thread::spawn(|| {
//!     let mut left = TICKETS.lock_mut();                 // synchronized (TICKETS) {
//!     left.wait_while(|left| *left == 0)?;               //     while (left == 0) wait();
//!     Ok::<_, jmm::Interrupted>(*left)                   // }
//! });
//!
//! let mut left = TICKETS.lock_mut();
//! *left = 2;
//! left.notify_all();
//! drop(left);
//! assert_eq!(buyer.join().unwrap(), Ok(2));
//! ```
//!
//! # Porting Java code
//!
//! | Java | Here |
//! |---|---|
//! | `synchronized`, `wait`, `notify` | [`Monitor`], and its guards [`MonitorGuardMut`] and [`MonitorGuard`] |
//! | `Condition`, `ReadWriteLock`, `Semaphore`, `CountDownLatch`, `CyclicBarrier` | [`sync`] |
//! | a `volatile` primitive, `AtomicInteger`, `AtomicLong` | [`Volatile`] |
//! | a `volatile` reference, `AtomicReference` | [`VolatileArc`] |
//! | an object with `final` fields, published by a race | [`Published`] |
//! | `Thread`, interrupts, `LockSupport` | [`thread`] |
//! | `LongAdder`, `DoubleAdder`, `LongAccumulator` | [`LongAdder`], [`DoubleAdder`], [`LongAccumulator`] |
//! | `@Contended` | [`PaddedCounter`] |
//!
//! These know the calling OS thread, however it was started, and need no set-up.
//!
//! # Writing a runtime
//!
//! | For | Use |
//! |---|---|
//! | `monitorenter` and `monitorexit`, on OS threads or async tasks | [`raw`] |
//! | Fields in your own heap, `VarHandle` and `Unsafe` | [`volatile`], [`barrier`], [`final_field`] |
//! | Class initialisation, safepoints, allocation and thread dumps | [`runtime`] |
//!
//! Here a lock has no guard, the caller says which language thread it is, and an object may move
//! while it is locked or waited on.
//!
//! # Biased locking
//!
//! To take a lock away from the thread that it is biased to, another thread has the system run a
//! barrier on every core: `membarrier` on Linux, `FlushProcessWriteBuffers` on Windows. Where there
//! is no such call, locks never bias, and reads of an `RwLock` or a `VolatileArc` are slower. [`disable_bias`] turns it off, as a
//! process must before it enters a sandbox that forbids the call. [`stats`] counts what it costs.
//!
//! # Model checking
//!
//! Under `--cfg shuttle` or `--cfg loom`, `jmm::model::check` runs your code on each schedule, with most of
//! jmm's calls simplified to one step. It prints the steps of a failure. `jmm::model::linearizable` checks a class from a list of its operations.
//!
//! # Features
//!
//! | Feature | Gives |
//! |---|---|
//! | none, and `no_std` | [`barrier`], [`volatile`] without `VolatileArc`, [`final_field::freeze`], [`PaddedCounter`] |
//! | `alloc` | [`Published`] |
//! | `std`, the default | everything |
//! | `search` | jmm's own checker, under `--cfg loom` or `--cfg shuttle`. Without a `cfg`, nothing |
//! | `shuttle` | the same, under `--cfg shuttle` only |
//! | `loom` | loom as the checker, under `--cfg loom`. Constructors are not `const` there |
//!
//! `std` and [`PaddedCounter`] need a target with 64-bit atomics.
//!
//! # The manual
//!
//! The [`manual`] has the rest. Start with [`manual::java`] or [`manual::runtimes`].

#![cfg_attr(not(feature = "std"), no_std)]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "alloc")]
extern crate alloc;

#[cfg(feature = "std")]
mod announce;
pub mod barrier;
#[cfg(target_has_atomic = "64")]
mod counter;
pub mod final_field;
#[cfg(feature = "std")]
mod internal;
#[cfg(all(any(doc, doctest), feature = "std"))]
#[cfg_attr(docsrs, doc(auto_cfg = false))]
pub mod manual;
#[cfg(all(feature = "std", any(model, doc)))]
#[cfg_attr(docsrs, doc(auto_cfg = false), doc(cfg(any(loom, shuttle))))]
pub mod model;
#[cfg(feature = "std")]
mod monitor;
#[cfg(feature = "std")]
pub mod raw;
#[cfg(feature = "std")]
pub mod runtime;
#[cfg(feature = "std")]
pub mod sync;
mod sys;
#[cfg(feature = "std")]
pub mod thread;
pub mod volatile;

#[cfg(target_has_atomic = "64")]
pub use counter::PaddedCounter;
#[cfg(feature = "alloc")]
pub use final_field::Published;
pub use volatile::{Volatile, VolatilePtr};
#[cfg(feature = "std")]
pub use {
    counter::{DoubleAdder, LongAccumulator, LongAdder},
    monitor::{
        LockState, Monitor, MonitorGuard, MonitorGuardMut, Stats, Synced, WaitOutcome, WaitSafe,
        disable_bias, stats,
    },
    thread::Interrupted,
    volatile::{ArcGuard, VolatileArc},
};

#[cfg(all(feature = "std", not(model)))]
#[doc(no_inline)]
pub use std::thread_local;

pub mod hint {
    //! A hint that works in a model too.
    //!
    //! In a real build [`spin_loop`] is std's. In a model it ends a round of a loop, as
    //! `thread::yield_now` does, where std's would leave the loop to spin for ever.
    #[doc(alias = "onSpinWait")]
    pub use crate::sys::spin_loop;
}

#[cfg(feature = "std")]
pub mod time {
    //! A clock that works in a model too.
    //!
    //! In a real build [`Instant`] is std's. Under `--cfg loom` or `--cfg shuttle` it reads a clock
    //! that moves when a timeout fires or a sleep ends, so a loop that waits for a deadline ends.
    pub use crate::sys::time::Instant;
}
