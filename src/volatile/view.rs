//! Volatile accesses to memory that a runtime owns.

use core::fmt;
use core::marker::PhantomData;
use core::ptr::NonNull;

use bytemuck::NoUninit;

use super::methods::{pointer_methods, value_methods};
use super::{AccessError, Volatile, VolatilePtr};
use crate::sys::{Place, PtrPlace};

/// A field or an array element in a runtime's own heap, with every access of a [`Volatile`].
/// Java's `VarHandle`, bound to one variable.
///
/// It is only an address, so make one for each access.
///
/// ```
/// use jmm::volatile::{AccessError, View};
///
/// let mut array = [0_i32; 4];
/// let elements: *mut [i32] = &raw mut array;
/// // SAFETY: `array` outlives the views, and is reached only through them meanwhile.
/// let (last, beyond) = unsafe { (View::element(elements, 3), View::element(elements, 4)) };
/// last?.fetch_add(5);
/// assert_eq!(beyond.unwrap_err(), AccessError::OutOfBounds { index: 4, length: 4 });
/// assert_eq!(array, [0, 0, 0, 5]);
/// # Ok::<(), AccessError>(())
/// ```
///
/// # Under a model checker
///
/// Accesses through views are checked, and also reach the memory itself. loom demands that making
/// a variable happens-before each use, so jmm makes 64 at the execution's first call. Make that call
/// before spawning threads, and view any further variable before sharing it. Memory that changes
/// other than through a view counts as a new variable.
pub struct View<'a, T> {
    address: NonNull<T>,
    memory: PhantomData<&'a Volatile<T>>,
}

/// A [`View`] of a field or an array element that holds a pointer.
///
/// ```
/// use jmm::volatile::{AccessError, PtrView};
///
/// struct Node {
///     next: *mut Node,
/// }
/// let node = &raw mut *Box::leak(Box::new(Node { next: std::ptr::null_mut() }));
/// // SAFETY: the node is never freed, and its field is reached only through views.
/// let next = unsafe { PtrView::at(&raw mut (*node).next) }?;
/// assert!(next.swap(node).is_null());
/// # Ok::<(), AccessError>(())
/// ```
pub struct PtrView<'a, T> {
    address: NonNull<*mut T>,
    memory: PhantomData<&'a VolatilePtr<T>>,
}

// SAFETY: a view stands for a shared reference to a `Volatile<T>`, which is `Sync` if `T: Send`.
unsafe impl<T: Send> Send for View<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for View<'_, T> {}
// SAFETY: a view stands for a shared reference to a `VolatilePtr<T>`, which is always `Sync`.
unsafe impl<T> Send for PtrView<'_, T> {}
// SAFETY: as above.
unsafe impl<T> Sync for PtrView<'_, T> {}

macro_rules! view {
    ($view:ident<T $(: $bound:ident)?>, $value:ty, $place:ident, $methods:ident) => {
        impl<T $(: $bound)?> $view<'_, T> {
            /// A view of the variable at `address`.
            ///
            /// # Errors
            /// [`Null`](AccessError::Null), or [`Misaligned`](AccessError::Misaligned) unless the
            /// address is a multiple of the value's *size*.
            ///
            /// # Safety
            /// Unless that is so, for as long as the view is used:
            /// - the memory holds a valid value, may be read and written, and does not move;
            /// - every access that races with the view's is atomic, and covers exactly the same
            ///   bytes as the same type. Another view of this variable is such an access.
            #[inline]
            pub unsafe fn at(address: *mut $value) -> Result<Self, AccessError> {
                let address = NonNull::new(address).ok_or(AccessError::Null)?;
                let size = size_of::<$value>();
                if !address.addr().get().is_multiple_of(size) {
                    return Err(AccessError::Misaligned { address: address.addr().get(), size });
                }
                let view = Self { address, memory: PhantomData };
                // A model checker learns of the variable here.
                view.place();
                Ok(view)
            }

            /// A view of element `index` of `array`.
            ///
            /// # Errors
            /// [`OutOfBounds`](AccessError::OutOfBounds), and those of [`at`](Self::at).
            ///
            /// # Safety
            /// What [`at`](Self::at) asks, of that element if there is one.
            #[inline]
            #[doc(alias = "arrayElementVarHandle")]
            pub unsafe fn element(array: *mut [$value], index: usize) -> Result<Self, AccessError> {
                if array.is_null() {
                    return Err(AccessError::Null);
                }
                if index >= array.len() {
                    return Err(AccessError::OutOfBounds { index, length: array.len() });
                }
                // SAFETY: the caller's promise.
                unsafe { Self::at(array.cast::<$value>().wrapping_add(index)) }
            }

            $methods!();

            #[inline]
            #[track_caller]
            fn place(&self) -> $place<'_, T> {
                crate::sys::note_caller();
                // SAFETY: `at` checked the alignment, and its caller promised the rest.
                unsafe { $place::at(self.address) }.traced()
            }
        }

        impl<T> Clone for $view<'_, T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $view<'_, T> {}

        impl<T> fmt::Debug for $view<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($view)).field(&self.address).finish()
            }
        }
    };
}

view!(View<T: NoUninit>, T, Place, value_methods);
view!(PtrView<T>, *mut T, PtrPlace, pointer_methods);
