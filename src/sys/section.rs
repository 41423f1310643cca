//! Keeps a `fork` from catching another thread with an internal lock held.
//!
//! Such locks are in every thread, class, world and adder, so nothing could take them all. Instead
//! each is held inside a *section*, and the forking thread closes sections and waits for the open ones.
//!
//! ```text
//! a thread, for its outermost lock       the forking thread
//!   inside = 1                             closed = true
//!   light fence                            heavy fence
//!   if closed: inside = 0, and wait        wait for each `inside` to be 0
//! ```
//!
//! Nothing here allocates or needs a destructor, since an allocator may use an adder. A model's locks
//! open no section, so the protocol has a model of its own.

#![cfg_attr(any(loom, shuttle), allow(dead_code, reason = "a model's locks open no section"))]

use std::marker::PhantomData;

use crossbeam_utils::CachePadded;

use super::Ordering::{Acquire, Relaxed, Release};
use super::{AtomicBool, AtomicU64, BareGuard, BareMutex, Snooze};
use super::{global, local_cell, take_thread_number, thread_number};
use crate::barrier;

/// Threads with higher numbers share one more count, and pay a locked instruction for it.
const OWN_COUNTS: usize = if cfg!(any(loom, shuttle)) { 2 } else { 1024 };

struct Sections {
    closed: CachePadded<AtomicBool>,
    /// By thread number: how many threads are in a section.
    inside: [CachePadded<AtomicU64>; OWN_COUNTS + 1],
}

global! {
    static SECTIONS: Sections = Sections {
        closed: CachePadded::new(AtomicBool::new(false)),
        #[cfg(not(any(loom, shuttle)))]
        inside: [const { CachePadded::new(AtomicU64::new(0)) }; OWN_COUNTS + 1],
        #[cfg(any(loom, shuttle))]
        inside: std::array::from_fn(|_| CachePadded::new(AtomicU64::new(0))),
    };
}

global! {
    /// Held while sections are closed.
    static FORKING: BareMutex<()> = BareMutex::new(());
}

local_cell! {
    /// How many [`Section`]s the thread has. Only the outermost is announced.
    static DEPTH: u32 = 0;
}

/// No other thread forks while this exists.
pub(crate) struct Section(PhantomData<*const ()>);

impl Section {
    /// Blocks while another thread forks.
    #[inline]
    pub(crate) fn enter() -> Self {
        Self::try_enter().unwrap_or_else(Self::enter_after_fork)
    }

    #[inline]
    pub(crate) fn try_enter() -> Option<Self> {
        let depth: u32 = DEPTH.get();
        DEPTH.set(depth + 1);
        let section = Self(PhantomData);
        if depth > 0 {
            return Some(section);
        }
        match thread_number() {
            // Relaxed: the light fence keeps this before the read of `closed`.
            number @ ..OWN_COUNTS => SECTIONS.inside[number].store(1, Relaxed),
            _ => announce_cold(),
        }
        barrier::light();
        // Acquire: pairs with the release when `Closed` is dropped.
        (!SECTIONS.closed.load(Acquire)).then_some(section)
    }

    #[cold]
    fn enter_after_fork() -> Self {
        loop {
            drop(FORKING.lock());
            if let Some(section) = Self::try_enter() {
                return section;
            }
        }
    }

    /// Whether the calling thread is in a section, or has closed them.
    pub(crate) fn is_entered() -> bool {
        DEPTH.get() > 0
    }
}

/// Runs `body` in a section, so that a fork comes before all of it or after. A model can't fork.
pub(crate) fn without_fork<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(not(any(loom, shuttle)))]
    let _section = Section::enter();
    body()
}

#[cold]
fn announce_cold() {
    // Relaxed: as in `try_enter`.
    SECTIONS.inside[take_thread_number().min(OWN_COUNTS)].fetch_add(1, Relaxed);
}

impl Drop for Section {
    #[inline]
    fn drop(&mut self) {
        if super::abandoned() {
            return;
        }
        let depth: u32 = DEPTH.get() - 1;
        DEPTH.set(depth);
        // Release: each pairs with the acquire in `Closed::new`.
        match thread_number() {
            _ if depth > 0 => {}
            number @ ..OWN_COUNTS => SECTIONS.inside[number].store(0, Release),
            _ => _ = SECTIONS.inside[OWN_COUNTS].fetch_add(u64::MAX, Release),
        }
    }
}

/// No other thread is in a section while this exists.
pub(crate) struct Closed {
    _forking: BareGuard<'static, ()>,
}

impl Closed {
    /// For a thread that is in no section. Its own later ones go through.
    pub(crate) fn new() -> Self {
        let closed = Self { _forking: FORKING.lock() };
        DEPTH.set(1);
        // Relaxed: the heavy fence keeps this before the reads of `inside`.
        SECTIONS.closed.store(true, Relaxed);
        barrier::heavy();
        let mut snooze = Snooze::new();
        for count in &SECTIONS.inside {
            // Acquire: pairs with the release when a `Section` is dropped.
            while count.load(Acquire) != 0 {
                snooze.snooze();
            }
        }
        closed
    }

    /// Forgets the threads that had announced themselves, and were about to find sections closed.
    pub(crate) fn in_child(&self) {
        // Relaxed: the child has one thread. Reading first leaves unused pages unwritten.
        for count in SECTIONS.inside.iter().filter(|count| count.load(Relaxed) != 0) {
            count.store(0, Relaxed);
        }
    }
}

impl Drop for Closed {
    fn drop(&mut self) {
        if !super::abandoned() {
            DEPTH.set(0);
            // Release: pairs with the acquire in `try_enter`.
            SECTIONS.closed.store(false, Release);
        }
    }
}

/// For the model of this protocol: builds its state, and returns a function that runs a closure in a
/// section.
#[cfg(any(loom, shuttle))]
#[doc(hidden)]
pub fn sections() -> fn(&mut dyn FnMut()) {
    SECTIONS.prepare();
    FORKING.prepare();
    |body| {
        let _section = Section::enter();
        body();
    }
}
