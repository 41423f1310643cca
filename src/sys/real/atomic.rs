//! Atomics of any small type, and of pointers.
//!
//! An `Atomic` owns memory. A `Place` is memory that someone else owns, and has the accesses.

use core::mem::transmute_copy;
use core::panic::RefUnwindSafe;
use core::ptr::NonNull;
use core::sync::atomic::{self as core_atomic, AtomicU8, AtomicU16, AtomicU32};

use bytemuck::NoUninit;
use crossbeam_utils::atomic::AtomicConsume;

use super::value::{Operator, assert_lock_free};
use crate::sys::Ordering;

/// 32-bit x86 aligns a `u64` to 4 bytes, and an atomic one needs 8.
#[cfg_attr(all(target_arch = "x86", not(windows)), repr(align(8)))]
#[repr(C)]
pub(crate) struct Atomic<T>(atomic::Atomic<T>);

impl<T> RefUnwindSafe for Atomic<T> {}

impl<T: NoUninit> Atomic<T> {
    #[inline]
    pub(crate) const fn new(value: T) -> Self {
        const { assert_lock_free::<T>() };
        const { assert!(align_of::<Self>() >= size_of::<T>(), "this target misaligns the type") };
        Self(atomic::Atomic::new(value))
    }

    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    #[inline]
    pub(crate) fn place(&self) -> Place<'_, T> {
        Place(&self.0)
    }
}

/// Always aligned to the size of `T`, which has passed [`assert_lock_free`].
pub(crate) struct Place<'a, T>(&'a atomic::Atomic<T>);

/// Runs `$body` with `$cell` as the place, seen as the unsigned atomic of its size.
macro_rules! as_integer {
    ($place:expr, |$cell:ident| $body:expr) => {
        match size_of::<T>() {
            1 => as_integer!($place, AtomicU8, $cell, $body),
            2 => as_integer!($place, AtomicU16, $cell, $body),
            4 => as_integer!($place, AtomicU32, $cell, $body),
            #[cfg(target_has_atomic = "64")]
            8 => as_integer!($place, core_atomic::AtomicU64, $cell, $body),
            _ => unreachable!("the type is lock-free"),
        }
    };
    ($place:expr, $atomic:ty, $cell:ident, $body:expr) => {{
        let $cell = &*core::ptr::from_ref($place.0).cast::<$atomic>();
        $body
    }};
}

/// # Safety
/// The types have one size, and the bits are a valid `B`.
#[inline(always)]
unsafe fn cast<A, B>(value: A) -> B {
    // SAFETY: the caller's promise.
    unsafe { transmute_copy(&value) }
}

/// Makes an access through `atomic`, unless it refuses the type: it judges alignment by the type
/// and not by the address, so on 32-bit x86 it turns down every 64-bit primitive.
macro_rules! access {
    ($place:ident.$method:ident($($value:ident),*; $($order:ident),*), |$old:ident| $convert:expr) => {
        if const { atomic::Atomic::<T>::is_lock_free() } {
            $place.0.$method($($value,)* $($order),*)
        } else {
            // SAFETY: the place is aligned to its size, `T` has no uninitialised bytes, and
            // whatever is read was written as a `T`.
            unsafe {
                as_integer!($place, |cell| {
                    let $old = cell.$method($(cast($value),)* $($order),*);
                    $convert
                })
            }
        }
    };
}

impl<T: NoUninit> Place<'_, T> {
    /// # Safety
    /// `address` is aligned to the size of `T`. While the place lives it holds a `T`, may be
    /// written, and races only with atomic accesses of the same extent.
    #[inline]
    pub(crate) unsafe fn at(address: NonNull<T>) -> Self {
        const { assert_lock_free::<T>() };
        // SAFETY: `atomic::Atomic<T>` is a transparent `T`. The rest is the caller's promise.
        Self(unsafe { address.cast().as_ref() })
    }

    /// In a model, the accesses are the user's own, and go into a trace.
    #[inline(always)]
    pub(crate) const fn traced(self) -> Self {
        self
    }

    /// In a model, a plain access can race.
    #[inline(always)]
    pub(crate) const fn plain_if(self, _is_plain: bool) -> Self {
        self
    }

    /// A swap whose result is not used.
    #[inline]
    pub(crate) fn store_by_swap(&self, value: T, order: Ordering) {
        self.swap(value, order);
    }

    #[inline]
    pub(crate) fn load(&self, order: Ordering) -> T {
        access!(self.load(; order), |old| cast(old))
    }

    /// A load that orders only the accesses whose address is computed from its result.
    #[inline]
    pub(crate) fn load_consume(&self) -> T {
        // SAFETY: the place is aligned to its size, and what is read was written as a `T`.
        unsafe { as_integer!(self, |cell| cast(cell.load_consume())) }
    }

    #[inline]
    pub(crate) fn store(&self, value: T, order: Ordering) {
        access!(self.store(value; order), |nothing| nothing);
    }

    #[inline]
    pub(crate) fn swap(&self, value: T, order: Ordering) -> T {
        access!(self.swap(value; order), |old| cast(old))
    }

    #[inline]
    pub(crate) fn compare_exchange(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        access!(self.compare_exchange(current, new; success, failure), |old| {
            old.map(|old| cast(old)).map_err(|old| cast(old))
        })
    }

    #[inline]
    pub(crate) fn compare_exchange_weak(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        access!(self.compare_exchange_weak(current, new; success, failure), |old| {
            old.map(|old| cast(old)).map_err(|old| cast(old))
        })
    }

    /// Applies `operator` to the bits, and returns the old value.
    ///
    /// # Safety
    /// On the bits of any two values of `T`, `operator` gives a valid `T`.
    #[inline]
    pub(crate) unsafe fn modify(&self, operator: Operator, operand: T, order: Ordering) -> T {
        // SAFETY: the place is aligned to its size, and by the caller's promise holds only `T`s.
        unsafe {
            as_integer!(self, |cell| cast(match operator {
                Operator::Add => cell.fetch_add(cast(operand), order),
                Operator::And => cell.fetch_and(cast(operand), order),
                Operator::Or => cell.fetch_or(cast(operand), order),
                Operator::Xor => cell.fetch_xor(cast(operand), order),
            }))
        }
    }
}

#[repr(transparent)]
pub(crate) struct AtomicPtr<T>(core_atomic::AtomicPtr<T>);

impl<T> AtomicPtr<T> {
    #[inline]
    pub(crate) const fn new(pointer: *mut T) -> Self {
        Self(core_atomic::AtomicPtr::new(pointer))
    }

    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut *mut T {
        self.0.get_mut()
    }

    #[inline]
    pub(crate) fn place(&self) -> PtrPlace<'_, T> {
        PtrPlace(&self.0)
    }
}

/// Has the accesses of a [`Place`], as std's own methods.
pub(crate) struct PtrPlace<'a, T>(&'a core_atomic::AtomicPtr<T>);

impl<T> PtrPlace<'_, T> {
    /// # Safety
    /// As for [`Place::at`].
    #[inline]
    pub(crate) unsafe fn at(address: NonNull<*mut T>) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { core_atomic::AtomicPtr::from_ptr(address.as_ptr()) })
    }

    #[inline(always)]
    pub(crate) const fn traced(self) -> Self {
        self
    }

    #[inline(always)]
    pub(crate) const fn plain_if(self, _is_plain: bool) -> Self {
        self
    }

    #[inline]
    pub(crate) fn store_by_swap(&self, value: *mut T, order: Ordering) {
        self.swap(value, order);
    }

    #[inline]
    pub(crate) fn load_consume(&self) -> *mut T {
        self.0.load_consume()
    }
}

impl<T> core::ops::Deref for PtrPlace<'_, T> {
    type Target = core_atomic::AtomicPtr<T>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.0
    }
}
