//! Volatile variables that own their memory.

use core::{fmt, ptr};

use bytemuck::NoUninit;

use super::ReadMode;
use super::methods::{pointer_methods, value_methods};
use crate::sys::{Atomic, AtomicPtr, Place, PtrPlace, const_fn};

/// A Java `volatile` variable.
///
/// All volatile accesses fall in one order that every thread agrees on, and a write
/// happens-before each later read of the same variable. The [module](super) lists the weaker modes.
///
/// ```
/// use jmm::Volatile;
///
/// static ANSWER: Volatile<i64> = Volatile::new(0);
/// static READY: Volatile<bool> = Volatile::new(false);
///
/// std::thread::spawn(|| {
///     ANSWER.store(42);
///     READY.store(true);
/// });
/// while !READY.load() {
///     std::thread::yield_now();
/// }
/// assert_eq!(ANSWER.load(), 42);
/// ```
///
/// # Types
///
/// `T` is any [`NoUninit`] type of 1, 2, 4 or 8 bytes that is aligned to its size. The cell is as
/// large as `T`, except on 32-bit x86 outside Windows, where it is always 8 bytes.
///
/// ```
/// #[derive(Clone, Copy, Debug, PartialEq, bytemuck::NoUninit)]
/// #[repr(C, align(4))]
/// struct Point(i16, i16);
///
/// let cursor = jmm::Volatile::new(Point(0, 0));
/// assert_eq!(cursor.swap(Point(3, 4)), Point(0, 0));
/// ```
///
/// No lock ever stands in for an atomic instruction, so any other type fails to build. A large
/// one belongs in a `VolatileArc`, and a small one needs `repr(align)`.
///
/// ```compile_fail,E0080
/// let too_large = jmm::Volatile::new([0_u64; 2]);
/// ```
/// ```compile_fail,E0080
/// let underaligned = jmm::Volatile::new([0_u8; 4]);
/// ```
/// ```compile_fail,E0277
/// let has_padding = jmm::Volatile::new((0_u8, 0_u16));
/// ```
#[doc(alias("AtomicInteger", "AtomicLong", "AtomicBoolean"))]
#[repr(transparent)]
pub struct Volatile<T>(Atomic<T>);

impl<T: NoUninit> Volatile<T> {
    const_fn! {
        /// A variable that holds `value`.
        #[inline]
        #[must_use]
        pub fn new(value: T) -> Self {
            Self(Atomic::new(value))
        }
    }

    /// The value, with no atomic access: nobody else can reach it.
    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    /// The last value written.
    #[inline]
    #[must_use]
    pub fn into_inner(mut self) -> T {
        *self.get_mut()
    }

    value_methods!();

    #[inline]
    #[track_caller]
    fn place(&self) -> Place<'_, T> {
        crate::sys::note_caller();
        self.0.place().traced()
    }
}

impl<T: NoUninit + Default> Default for Volatile<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: NoUninit> From<T> for Volatile<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: NoUninit + fmt::Debug> fmt::Debug for Volatile<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Volatile").field(&self.load_with(ReadMode::Opaque)).finish()
    }
}

/// A Java `volatile` reference, for a runtime whose references are raw pointers.
///
/// It is ordered as a [`Volatile`] is, and never follows or frees the pointer.
///
/// ```
/// use jmm::VolatilePtr;
///
/// let mut object = 7;
/// let field = VolatilePtr::<i32>::default();
/// assert!(field.compare_exchange(std::ptr::null_mut(), &raw mut object).is_ok());
/// assert_eq!(field.load(), &raw mut object);
/// ```
#[repr(transparent)]
pub struct VolatilePtr<T>(AtomicPtr<T>);

impl<T> VolatilePtr<T> {
    const_fn! {
        /// A variable that holds `pointer`.
        #[inline]
        #[must_use]
        pub fn new(pointer: *mut T) -> Self {
            Self(AtomicPtr::new(pointer))
        }
    }

    /// The pointer, with no atomic access: nobody else can reach it.
    #[inline]
    pub fn get_mut(&mut self) -> &mut *mut T {
        self.0.get_mut()
    }

    /// The last pointer written.
    #[inline]
    #[must_use]
    pub fn into_inner(mut self) -> *mut T {
        *self.get_mut()
    }

    pointer_methods!();

    #[inline]
    #[track_caller]
    fn place(&self) -> PtrPlace<'_, T> {
        crate::sys::note_caller();
        self.0.place().traced()
    }
}

/// A null pointer.
impl<T> Default for VolatilePtr<T> {
    fn default() -> Self {
        Self::new(ptr::null_mut())
    }
}

impl<T> From<*mut T> for VolatilePtr<T> {
    fn from(pointer: *mut T) -> Self {
        Self::new(pointer)
    }
}

impl<T> fmt::Debug for VolatilePtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VolatilePtr").field(&self.load_with(ReadMode::Opaque)).finish()
    }
}
