//! std's atomic types, over a [`Variable`] or a [hidden](super::hidden) one.

use std::sync::atomic::Ordering;

use super::looping;
use super::variable::Variable;
use super::{LazyInit, by_call, here, live, spend, trace};
use crate::basics::Effect;
use crate::engine;
use crate::execution::Row;

/// Sixty-four bits that are accessed atomically.
#[allow(private_interfaces, reason = "only this package implements it")]
pub trait Storage {
    fn new(value: u64) -> Self;
    /// The newest value. This is no access.
    fn latest(&self) -> u64;
    /// Returns the value that it finds.
    fn apply(&self, effect: Effect<'_>, order: Ordering) -> u64;
    fn may_fail_spuriously(&self) -> bool;
}

#[allow(private_interfaces, reason = "as for the trait")]
impl Storage for Variable {
    /// By call, a dump reaches a thread's flags through hidden memory.
    fn new(value: u64) -> Self {
        if by_call(&here()) { Self::reachable(value) } else { Self::new(value) }
    }

    fn latest(&self) -> u64 {
        self.latest()
    }

    fn apply(&self, effect: Effect<'_>, order: Ordering) -> u64 {
        let found = self.access(effect, order);
        if let Some(here) = &live() {
            super::owners::after_operation(here);
        }
        found.value
    }

    fn may_fail_spuriously(&self) -> bool {
        true
    }
}

/// Whether the next weak compare-and-swap fails for no reason, which is a choice while the budget lasts.
pub(crate) fn fails_spuriously() -> bool {
    let Some(here) = &live() else { return false };
    here.rules().weak_cas_failures > 0
        && engine::injects_fault(here)
        && spend(here, |rules| &mut rules.weak_cas_failures)
}

/// A number below `count`, of which the search tries each.
pub fn choose(count: usize) -> usize {
    engine::choose(&here(), count)
}

pub fn fence(order: Ordering) {
    fence_as("barrier", mode(order), order);
}

/// With the words for its row of the trace.
pub(crate) fn fence_as(call: &'static str, mode: &'static str, order: Ordering) {
    let Some(here) = live() else { return };
    looping::step_if_due(&here, || engine::fence(&here, order));
    if here.thread.is_line_new.replace(false) {
        trace::push(&here, Row { mode, ..trace::row(&here, call, None) });
    }
}

/// Java's name for an ordering. Volatile goes without saying.
pub(super) fn mode(order: Ordering) -> &'static str {
    match order {
        Ordering::Relaxed => "opaque",
        Ordering::Acquire => "acquire",
        Ordering::Release => "release",
        Ordering::AcqRel => "acquire and release",
        _ => "",
    }
}

macro_rules! atomic {
    ($name:ident, $type:ty, $narrow:expr) => {
        pub struct $name<S = Variable>(S);

        impl<S: Storage> LazyInit for $name<S> {
            type Args = $type;

            fn init(value: $type) -> Self {
                Self(S::new(value.into()))
            }
        }

        impl<S: Storage> $name<S> {
            /// The newest value. This is no access.
            pub fn latest(&self) -> $type {
                $narrow(self.0.latest())
            }

            pub fn load(&self, order: Ordering) -> $type {
                $narrow(self.0.apply(Effect::Load, order))
            }

            pub fn store(&self, value: $type, order: Ordering) {
                self.0.apply(Effect::Store(value.into()), order);
            }

            pub fn swap(&self, value: $type, order: Ordering) -> $type {
                self.modify(order, |_| value)
            }

            pub fn fetch_or(&self, bits: $type, order: Ordering) -> $type {
                self.modify(order, |old| old | bits)
            }

            pub fn fetch_and(&self, bits: $type, order: Ordering) -> $type {
                self.modify(order, |old| old & bits)
            }

            fn modify(&self, order: Ordering, new: impl Fn($type) -> $type) -> $type {
                $narrow(self.0.apply(Effect::Update(&|old| new($narrow(old)).into()), order))
            }

            pub fn compare_exchange(
                &self,
                current: $type,
                new: $type,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$type, $type> {
                let effect = Effect::Exchange { current: current.into(), new: new.into(), failure };
                let found = $narrow(self.0.apply(effect, success));
                if found == current { Ok(found) } else { Err(found) }
            }

            pub fn compare_exchange_weak(
                &self,
                current: $type,
                new: $type,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$type, $type> {
                if self.0.may_fail_spuriously() && fails_spuriously() {
                    return Err(self.load(failure));
                }
                self.compare_exchange(current, new, success, failure)
            }
        }

        impl<S: Storage> std::fmt::Debug for $name<S> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.latest().fmt(formatter)
            }
        }
    };
}

atomic!(AtomicBool, bool, |bits: u64| bits != 0);
atomic!(AtomicU32, u32, |bits: u64| bits as u32);
atomic!(AtomicU64, u64, |bits: u64| bits);

impl<S: Storage> AtomicU64<S> {
    pub fn fetch_add(&self, amount: u64, order: Ordering) -> u64 {
        self.modify(order, |old| old.wrapping_add(amount))
    }
}

impl<S: Storage> AtomicU32<S> {
    pub fn fetch_add(&self, amount: u32, order: Ordering) -> u32 {
        self.modify(order, |old| old.wrapping_add(amount))
    }
}
