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
//! `inside` is part of the thread's [announcements](super). Nothing here allocates, since
//! an allocator may use an adder. A model's locks open no section, so the protocol has a model of its own.

#![cfg_attr(model, allow(dead_code, reason = "a model's locks open no section"))]

use std::marker::PhantomData;

use crossbeam_utils::CachePadded;

use super::table;
use crate::barrier;
use crate::sys::Ordering::{Acquire, Relaxed, Release};
use crate::sys::{self, AtomicBool, AtomicU64, BareGuard, BareMutex, Snooze, SoleWriter};
use crate::sys::{global, local_cell};

struct Sections {
    closed: CachePadded<AtomicBool>,
    /// How many threads that have no block to announce in are in a section.
    unannounced: CachePadded<AtomicU64>,
}

global! {
    static SECTIONS: Sections = Sections {
        closed: CachePadded::new(AtomicBool::new(false)),
        unannounced: CachePadded::new(AtomicU64::new(0)),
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
        let depth = DEPTH.get();
        if depth > 0 {
            DEPTH.set(depth + 1);
            return Some(Self(PhantomData));
        }
        // Relaxed: the light fence keeps each before the read of `closed`.
        match table::claim() {
            Some(block) => block.in_section.store(1, Relaxed),
            None => _ = SECTIONS.unannounced.fetch_add(1, Relaxed),
        }
        DEPTH.set(1);
        let section = Self(PhantomData);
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
    #[cfg(not(model))]
    let _section = Section::enter();
    body()
}

impl Drop for Section {
    #[inline]
    fn drop(&mut self) {
        if sys::abandoned() {
            return;
        }
        let depth = DEPTH.get() - 1;
        DEPTH.set(depth);
        // Release: each pairs with the acquire in `Closed::new`.
        match table::mine() {
            _ if depth > 0 => {}
            Some(block) if block.in_section.last_stored() == 1 => {
                block.in_section.store(0, Release);
            }
            _ => _ = SECTIONS.unannounced.fetch_add(u64::MAX, Release),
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
        let announced = table::blocks().map(|block| &block.in_section);
        for count in announced.chain([&*SECTIONS.unannounced]) {
            // Acquire: pairs with the release when a `Section` is dropped.
            while count.load(Acquire) != 0 {
                snooze.snooze();
            }
        }
        closed
    }

    /// Forgets what the other threads had announced. Some were about to find sections closed.
    pub(crate) fn in_child(&self) {
        // Relaxed: the child has one thread.
        SECTIONS.unannounced.store(0, Relaxed);
        table::forget_other_threads();
        barrier::forget_other_threads();
    }
}

impl Drop for Closed {
    fn drop(&mut self) {
        if !sys::abandoned() {
            DEPTH.set(0);
            // Release: pairs with the acquire in `try_enter`.
            SECTIONS.closed.store(false, Release);
        }
    }
}

/// For the model of this protocol: builds its state, and returns a function that runs a closure in a
/// section.
#[cfg(model)]
#[doc(hidden)]
pub fn sections() -> fn(&mut dyn FnMut()) {
    table::prepare();
    SECTIONS.prepare();
    FORKING.prepare();
    |body| {
        let _section = Section::enter();
        body();
    }
}
