//! std's atomic types, over the checker's one 64-bit [`Variable`].

use super::checker::Variable;
use super::controls;
use crate::sys::{Exclusive, Ordering, SoleWriter};

macro_rules! atomic {
    ($name:ident, $type:ty, $narrow:expr) => {
        pub(crate) struct $name(Variable);

        #[allow(dead_code, reason = "each type gets the same methods")]
        impl $name {
            pub(crate) fn new(value: $type) -> Self {
                Self(Variable::new(value.into()))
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
                let result = self.0.compare_exchange(current.into(), new.into(), success, failure);
                result.map($narrow).map_err($narrow)
            }

            pub(crate) fn compare_exchange_weak(
                &self,
                current: $type,
                new: $type,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$type, $type> {
                if controls::spend(|settings| &mut settings.weak_cas_failures) {
                    return Err(self.load(failure));
                }
                self.compare_exchange(current, new, success, failure)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.latest().fmt(formatter)
            }
        }

        impl Exclusive<$type> for $name {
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

impl AtomicU64 {
    #[allow(dead_code, reason = "mirrors std")]
    pub(crate) fn fetch_add(&self, amount: u64, order: Ordering) -> u64 {
        self.modify(order, |old| old.wrapping_add(amount))
    }
}

impl SoleWriter for AtomicU64 {
    fn last_stored(&self) -> u64 {
        self.0.latest()
    }
}
