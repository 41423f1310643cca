//! What a read returns.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use super::payment::was_paid;
use crate::announce::Slot;
use crate::sys;

/// An object that stays alive until this is dropped.
pub(crate) struct Protected<T> {
    object: NonNull<T>,
    /// Where this thread has announced it. With `None` this owns a strong reference instead.
    slot: Option<&'static Slot>,
    owns: PhantomData<Arc<T>>,
}

impl<T> Protected<T> {
    /// # Safety
    /// `object` is that of an `Arc`. This thread's announcement in `slot` protects it, and passes to the
    /// result. With no slot, the caller gives up a strong reference instead.
    #[inline(always)]
    pub(super) unsafe fn new(object: NonNull<T>, slot: Option<&'static Slot>) -> Self {
        Self { object, slot, owns: PhantomData }
    }

    pub(crate) fn owning(object: Arc<T>) -> Self {
        let object: NonNull<T> =
            NonNull::new(Arc::into_raw(object).cast_mut()).expect("an `Arc` is not null");
        Self { object, slot: None, owns: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> &T {
        // SAFETY: it has a reference, or the variable has, or a writer that has yet to pay it.
        unsafe { self.object.as_ref() }
    }

    #[inline]
    pub(crate) fn to_arc(&self) -> Arc<T> {
        // SAFETY: the pointer is that of an `Arc`, which is alive as in `get`.
        unsafe {
            Arc::increment_strong_count(self.object.as_ptr());
            Arc::from_raw(self.object.as_ptr())
        }
    }
}

impl<T> Drop for Protected<T> {
    #[inline(always)]
    fn drop(&mut self) {
        /// # Safety
        ///
        /// The caller owns a strong reference to `object`, and gives it up.
        #[cold]
        #[inline(never)]
        unsafe fn drop_reference<T>(object: NonNull<T>) {
            // SAFETY: the caller's promise.
            unsafe { Arc::decrement_strong_count(object.as_ptr()) };
        }
        if self.slot.is_none_or(|slot| !sys::abandoned() && slot.leave(|| was_paid(slot))) {
            // SAFETY: it had a reference from the start, or has been paid one.
            unsafe { drop_reference(self.object) };
        }
    }
}
