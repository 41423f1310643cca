//! An `int` whose accesses run in exactly the order that they are given, for `jmm-litmus`.
//!
//! A litmus file asks about its own accesses, and [`Volatile`](super::Volatile) would change some:
//! its volatile store is a swap, and Java has no mode for several of C's updates. This module is
//! not part of the public API. What each ordering pairs with is up to the caller.

#![allow(missing_docs, missing_debug_implementations, clippy::must_use_candidate)]

pub use crate::sys::Ordering;
use crate::sys::{Atomic, Operator, Place};

/// As std's `AtomicI32`. A *plain* load or store is one that a model may report as racing.
#[repr(transparent)]
pub struct Int(Atomic<i32>);

impl Int {
    #[inline]
    pub fn new(value: i32) -> Self {
        Self(Atomic::new(value))
    }

    #[inline]
    #[track_caller]
    pub fn load(&self, order: Ordering, is_plain: bool) -> i32 {
        self.place().plain_if(is_plain).load(order)
    }

    #[inline]
    #[track_caller]
    pub fn store(&self, value: i32, order: Ordering, is_plain: bool) {
        self.place().plain_if(is_plain).store(value, order);
    }

    /// Returns the old value.
    #[inline]
    #[track_caller]
    pub fn update(&self, update: Update, operand: i32, order: Ordering) -> i32 {
        let operator = match update {
            Update::Swap => return self.place().swap(operand, order),
            Update::Add => Operator::Add,
            Update::And => Operator::And,
            Update::Or => Operator::Or,
            Update::Xor => Operator::Xor,
        };
        super::primitive::modify(&self.place(), operator, operand, order)
            .expect("an integer has every operator")
    }

    /// Returns the value that it found, as an error if it did not write.
    #[inline]
    #[track_caller]
    pub fn compare_exchange(&self, current: i32, new: i32, how: Exchange) -> Result<i32, i32> {
        if how.is_weak {
            self.place().compare_exchange_weak(current, new, how.success, how.failure)
        } else {
            self.place().compare_exchange(current, new, how.success, how.failure)
        }
    }

    #[inline]
    #[track_caller]
    fn place(&self) -> Place<'_, i32> {
        crate::sys::note_caller();
        self.0.place().traced()
    }
}

/// A read-modify-write that cannot fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Swap,
    Add,
    And,
    Or,
    Xor,
}

/// The kind of a compare-exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exchange {
    pub success: Ordering,
    pub failure: Ordering,
    /// Whether it may fail although it finds the value that it expects.
    pub is_weak: bool,
}
