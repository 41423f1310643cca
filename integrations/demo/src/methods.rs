//! The bank's methods, each under its Java original. The program reaches them only through
//! [`Methods`], so their bodies can come from Rust or from a compiler.

use jmm::final_field;

use crate::thread::{JavaThread, Root};

/// A method may overwrite this local. The others are its caller's.
pub const SCRATCH: Root = Root::Local(0);

/// Each method may be a safepoint.
pub trait Methods: Sync {
    /// ```java
    /// synchronized (from) { synchronized (to) {
    ///     from.value -= amount; new Object(amount); to.value += amount;
    /// } }
    /// ```
    fn transfer(&self, thread: &mut JavaThread, from: Root, to: Root, amount: i64);

    /// `for (; times > 0; times--) synchronized (tally) { tally.value++; }`, which polls in its loop.
    fn count(&self, thread: &mut JavaThread, tally: Root, times: i64);

    /// `board.link = new Object(value)`, where the value is final and the store is a race.
    fn publish(&self, thread: &mut JavaThread, board: Root, value: i64);

    /// `return board.link.value`, with no lock.
    fn read_published(&self, thread: &mut JavaThread, board: Root) -> i64;

    /// `return object.hashCode()`.
    fn hash(&self, thread: &mut JavaThread, object: Root) -> u32;

    /// `synchronized (bell) { bell.notify(); }`
    fn ring(&self, thread: &mut JavaThread, bell: Root);

    /// `synchronized (bell) { bell.wait(); }`. It returns false for an `InterruptedException`.
    fn await_ring(&self, thread: &mut JavaThread, bell: Root) -> bool;
}

pub struct InRust;

impl Methods for InRust {
    fn transfer(&self, thread: &mut JavaThread, from: Root, to: Root, amount: i64) {
        thread.synchronized(from, |thread| {
            thread.synchronized(to, |thread| {
                thread.get(from).add(-amount);
                thread.alloc(SCRATCH, amount);
                thread.get(to).add(amount);
            });
        });
    }

    fn count(&self, thread: &mut JavaThread, tally: Root, times: i64) {
        for _ in 0..times {
            thread.synchronized(tally, |thread| thread.get(tally).add(1));
            thread.mutator.poll();
        }
    }

    fn publish(&self, thread: &mut JavaThread, board: Root, value: i64) {
        thread.alloc(SCRATCH, value);
        final_field::freeze();
        thread.set_link(board, SCRATCH);
    }

    fn read_published(&self, thread: &mut JavaThread, board: Root) -> i64 {
        thread.link(board).expect("something is published").value()
    }

    fn hash(&self, thread: &mut JavaThread, object: Root) -> u32 {
        thread.get(object).header.identity_hash(&thread.cx)
    }

    fn ring(&self, thread: &mut JavaThread, bell: Root) {
        thread.synchronized(bell, |thread| thread.notify(bell));
    }

    fn await_ring(&self, thread: &mut JavaThread, bell: Root) -> bool {
        thread.synchronized(bell, |thread| thread.wait(bell, None).is_ok())
    }
}
