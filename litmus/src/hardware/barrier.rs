//! The barrier between batches.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Condvar, Mutex, PoisonError};

use super::lock;
use super::pace::spin_until;

/// It spins briefly, so that actors leave together, and then sleeps, so that a thread that has
/// lost its core can have this one.
pub(super) struct Barrier {
    threads: usize,
    spins: bool,
    crossings: AtomicU64,
    waiting: Mutex<Waiting>,
    opened: Condvar,
}

#[derive(Default)]
struct Waiting {
    arrived: usize,
    asleep: usize,
    abandoned: bool,
}

impl Barrier {
    pub(super) fn new(threads: usize, spins: bool) -> Self {
        let (crossings, waiting, opened) = Default::default();
        Self { threads, spins, crossings, waiting, opened }
    }

    /// Blocks until every thread has arrived. Returns false if the run was abandoned first.
    pub(super) fn cross(&self) -> bool {
        let before = self.crossings();
        let is_open = || self.crossings() != before;
        if self.arrive() || (self.spins && spin_until(is_open)) {
            return true;
        }
        let mut waiting = lock(&self.waiting);
        waiting.asleep += 1;
        let woken = self.opened.wait_while(waiting, |waiting| !is_open() && !waiting.abandoned);
        woken.unwrap_or_else(PoisonError::into_inner).asleep -= 1;
        is_open()
    }

    /// Returns whether the caller came last, and so opened the barrier.
    fn arrive(&self) -> bool {
        let mut waiting = lock(&self.waiting);
        waiting.arrived += 1;
        if waiting.arrived < self.threads || waiting.abandoned {
            return false;
        }
        waiting.arrived = 0;
        self.crossings.fetch_add(1, SeqCst);
        if waiting.asleep > 0 {
            self.opened.notify_all();
        }
        true
    }

    /// How often the barrier has opened.
    pub(super) fn crossings(&self) -> u64 {
        self.crossings.load(SeqCst)
    }

    /// Sends away every thread that is waiting or arrives later.
    pub(super) fn abandon(&self) {
        lock(&self.waiting).abandoned = true;
        self.opened.notify_all();
    }
}
