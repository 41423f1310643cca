//! std's atomic types, over the checker's one 64-bit [`Variable`] or a [hidden](super::hidden) one.

use super::checker::{Variable, same_step};
use super::{calls, controls};
use crate::sys::{Exclusive, Ordering, SoleWriter};

/// Sixty-four bits that are accessed atomically.
pub(crate) trait Storage {
    fn new(value: u64) -> Self;
    /// The newest value. This is no access.
    fn latest(&self) -> u64;
    fn load(&self, order: Ordering) -> u64;
    fn store(&self, value: u64, order: Ordering);
    fn update(&self, order: Ordering, new: impl Fn(u64) -> u64) -> u64;
    fn compare_exchange(&self, current: u64, new: u64, orders: [Ordering; 2]) -> Result<u64, u64>;
    fn may_fail_spuriously(&self) -> bool;
}

/// Inside a [call](calls), an access is part of that call's step, and reads the newest write.
impl Storage for Variable {
    fn new(value: u64) -> Self {
        Self::new(value)
    }

    fn latest(&self) -> u64 {
        self.latest()
    }

    fn load(&self, order: Ordering) -> u64 {
        match calls::is_inside() {
            false => self.load(order),
            true if self.is_reachable() => same_step(|| self.load_newest(order)),
            // A thread dump reaches threads through hidden memory.
            true => self.latest(),
        }
    }

    fn store(&self, value: u64, order: Ordering) {
        let store = || self.store(value, order);
        if calls::is_inside() { same_step(store) } else { store() }
    }

    fn update(&self, order: Ordering, new: impl Fn(u64) -> u64) -> u64 {
        let update = || self.update(order, &new);
        if calls::is_inside() { same_step(update) } else { update() }
    }

    fn compare_exchange(&self, current: u64, new: u64, orders: [Ordering; 2]) -> Result<u64, u64> {
        if calls::is_inside() {
            return same_step(|| self.compare_exchange_newest(current, new));
        }
        self.compare_exchange(current, new, orders[0], orders[1])
    }

    fn may_fail_spuriously(&self) -> bool {
        true
    }
}

macro_rules! atomic {
    ($name:ident, $type:ty, $narrow:expr) => {
        pub(crate) struct $name<S = Variable>(S);

        #[allow(dead_code, reason = "each type gets the same methods")]
        impl<S: Storage> $name<S> {
            pub(crate) fn new(value: $type) -> Self {
                Self(S::new(value.into()))
            }

            pub(crate) fn load(&self, order: Ordering) -> $type {
                $narrow(self.0.load(order))
            }

            pub(crate) fn store(&self, value: $type, order: Ordering) {
                self.0.store(value.into(), order);
            }

            pub(crate) fn swap(&self, value: $type, order: Ordering) -> $type {
                self.modify(order, |_| value)
            }

            pub(crate) fn fetch_or(&self, bits: $type, order: Ordering) -> $type {
                self.modify(order, |old| old | bits)
            }

            pub(crate) fn fetch_and(&self, bits: $type, order: Ordering) -> $type {
                self.modify(order, |old| old & bits)
            }

            /// Any read-modify-write that cannot fail, as one step. Returns the old value.
            pub(crate) fn modify(&self, order: Ordering, new: impl Fn($type) -> $type) -> $type {
                $narrow(self.0.update(order, |old| new($narrow(old)).into()))
            }

            pub(crate) fn compare_exchange(
                &self,
                current: $type,
                new: $type,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$type, $type> {
                let result =
                    self.0.compare_exchange(current.into(), new.into(), [success, failure]);
                result.map($narrow).map_err($narrow)
            }

            pub(crate) fn compare_exchange_weak(
                &self,
                current: $type,
                new: $type,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$type, $type> {
                if self.0.may_fail_spuriously()
                    && controls::spend(|settings| &mut settings.weak_cas_failures)
                {
                    return Err(self.load(failure));
                }
                self.compare_exchange(current, new, success, failure)
            }
        }

        impl<S: Storage> std::fmt::Debug for $name<S> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.latest().fmt(formatter)
            }
        }

        impl<S: Storage> Exclusive<$type> for $name<S> {
            fn read(&mut self) -> $type {
                $narrow(self.0.latest())
            }

            fn write(&mut self, value: $type) {
                *self = Self::new(value);
            }
        }
    };
}

atomic!(AtomicBool, bool, |bits: u64| bits != 0);
atomic!(AtomicU32, u32, |bits: u64| bits as u32);
atomic!(AtomicU64, u64, |bits: u64| bits);

impl<S: Storage> AtomicU64<S> {
    #[allow(dead_code, reason = "mirrors std")]
    pub(crate) fn fetch_add(&self, amount: u64, order: Ordering) -> u64 {
        self.modify(order, |old| old.wrapping_add(amount))
    }
}

impl<S: Storage> SoleWriter for AtomicU64<S> {
    fn last_stored(&self) -> u64 {
        self.0.latest()
    }
}
