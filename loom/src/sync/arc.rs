//! Shared ownership.
//!
//! std's `Arc` owns the value, and a `Count` tells the model what it does. Each change goes to the count first, which
//! may let other threads run, and then to std's with no step in between. So the two always agree.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc as StdArc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::{fmt, ptr};

use jmm_model::primitives::{Count, note_caller};

use super::Weak;

pub(super) const STRONG: bool = true;
pub(super) const WEAK: bool = false;

/// As [`std::sync::Arc`]. The model fails if one is leaked.
pub struct Arc<T: ?Sized> {
    real: ManuallyDrop<StdArc<T>>,
    count: Count,
}

impl<T> Arc<T> {
    /// The first owner of `value`.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self::from_std(StdArc::new(value))
    }

    /// As [`new`](Self::new), pinned.
    #[track_caller]
    pub fn pin(value: T) -> Pin<Self> {
        // SAFETY: the value stays where it is until it is dropped, unless an unpinned `Arc` moves it.
        unsafe { Pin::new_unchecked(Self::new(value)) }
    }

    /// The value, if this is its only owner.
    #[track_caller]
    pub fn try_unwrap(this: Self) -> Result<T, Self> {
        note_caller();
        if !this.count.try_take() {
            return Err(this);
        }
        let (real, count) = this.into_parts();
        StdArc::try_unwrap(real).map_err(|real| Self::from_parts(real, count))
    }

    /// Gives up this owner, and returns the value if it was the last.
    #[track_caller]
    pub fn into_inner(this: Self) -> Option<T> {
        note_caller();
        let (real, count) = this.into_parts();
        count.will_look();
        count.drop_strong(|| StdArc::into_inner(real))
    }
}

impl<T: Clone> Arc<T> {
    /// The value, to change. It is cloned first if it has another owner.
    #[track_caller]
    pub fn make_mut(this: &mut Self) -> &mut T {
        note_caller();
        if this.count.try_take() && StdArc::strong_count(&this.real) == 1 {
            // This moves the value away from any weak pointers, which keep the old count.
            this.count = first_count(StdArc::make_mut(&mut this.real));
        } else {
            *this = Self::new(T::clone(this));
        }
        StdArc::get_mut(&mut this.real).expect("it has no other pointer")
    }

    /// The value if this is its only owner, or else a clone.
    #[track_caller]
    pub fn unwrap_or_clone(this: Self) -> T {
        Self::try_unwrap(this).unwrap_or_else(|shared| T::clone(&shared))
    }
}

fn first_count<T: ?Sized>(value: &T) -> Count {
    Count::new(ptr::from_ref(value).addr())
}

impl<T: ?Sized> Arc<T> {
    /// Takes over one of std's. That is the way to an `Arc<dyn Trait>`, since only std's can be coerced.
    ///
    /// # Panics
    /// If there is another pointer to its value.
    #[track_caller]
    pub fn from_std(mut real: StdArc<T>) -> Self {
        note_caller();
        let value = StdArc::get_mut(&mut real).expect("Arc provided to `from_std` is not unique");
        let count = first_count(value);
        Self::from_parts(real, count)
    }

    pub(super) fn from_parts(real: StdArc<T>, count: Count) -> Self {
        Self { real: ManuallyDrop::new(real), count }
    }

    fn into_parts(self) -> (StdArc<T>, Count) {
        let mut this = ManuallyDrop::new(self);
        // SAFETY: `this` is not used or dropped afterwards.
        (unsafe { ManuallyDrop::take(&mut this.real) }, this.count)
    }

    /// A pointer that does not keep the value alive.
    #[track_caller]
    pub fn downgrade(this: &Self) -> Weak<T> {
        note_caller();
        this.count.add(WEAK);
        Weak::from_parts(StdArc::downgrade(&this.real), this.count)
    }

    /// How many owners there are. It may be stale, and orders nothing.
    #[track_caller]
    pub fn strong_count(this: &Self) -> usize {
        note_caller();
        this.count.look(Relaxed).map_or(StdArc::strong_count(&this.real), |(strong, _)| strong)
    }

    /// How many [`Weak`] pointers there are. It may be stale, and orders nothing.
    #[track_caller]
    pub fn weak_count(this: &Self) -> usize {
        note_caller();
        this.count.look(Relaxed).map_or(StdArc::weak_count(&this.real), |(_, weak)| weak)
    }

    /// The value, if this thread sees that there is no other pointer to it. The other pointers' drops then
    /// happen-before this returns.
    #[track_caller]
    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        note_caller();
        let looks_unique = this.count.look(Acquire).is_none_or(|counts| counts == (1, 0));
        StdArc::get_mut(&mut this.real).filter(|_| looks_unique)
    }

    /// Whether both own the same value.
    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        StdArc::ptr_eq(&this.real, &other.real)
    }

    /// Where the value is.
    pub fn as_ptr(this: &Self) -> *const T {
        StdArc::as_ptr(&this.real)
    }

    /// A pointer that is an owner, until [`from_raw`](Self::from_raw) takes it back.
    pub fn into_raw(this: Self) -> *const T {
        StdArc::into_raw(this.into_parts().0)
    }

    /// Undoes [`into_raw`](Self::into_raw).
    ///
    /// # Safety
    /// As for std's.
    #[track_caller]
    pub unsafe fn from_raw(pointer: *const T) -> Self {
        note_caller();
        // SAFETY: the caller's promise.
        unsafe { Self::from_raw_unnoted(pointer) }
    }

    /// Adds an owner to a pointer from [`into_raw`](Self::into_raw).
    ///
    /// # Safety
    /// As for std's.
    #[track_caller]
    pub unsafe fn increment_strong_count(pointer: *const T) {
        note_caller();
        // SAFETY: the caller's promise.
        unsafe { Self::increment_unnoted(pointer) }
    }

    /// Drops an owner of a pointer from [`into_raw`](Self::into_raw).
    ///
    /// # Safety
    /// As for std's.
    #[track_caller]
    pub unsafe fn decrement_strong_count(pointer: *const T) {
        // SAFETY: the caller's promise.
        drop(unsafe { Self::from_raw(pointer) });
    }

    /// [`from_raw`](Self::from_raw), for a caller whose line is not the user's.
    pub(crate) unsafe fn from_raw_unnoted(pointer: *const T) -> Self {
        let count = Count::at(pointer.addr(), STRONG);
        // SAFETY: the caller's promise.
        Self::from_parts(unsafe { StdArc::from_raw(pointer) }, count)
    }

    /// [`increment_strong_count`](Self::increment_strong_count), for a caller whose line is not the user's.
    pub(crate) unsafe fn increment_unnoted(pointer: *const T) {
        Count::at(pointer.addr(), STRONG).add(STRONG);
        // SAFETY: the caller's promise.
        unsafe { StdArc::increment_strong_count(pointer) };
    }
}

impl<T: ?Sized> Clone for Arc<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        note_caller();
        self.count.add(STRONG);
        Self::from_parts(StdArc::clone(&self.real), self.count)
    }
}

impl<T: ?Sized> Drop for Arc<T> {
    fn drop(&mut self) {
        // SAFETY: nothing uses it afterwards.
        let real = unsafe { ManuallyDrop::take(&mut self.real) };
        self.count.drop_strong(|| drop(real));
    }
}

impl<T: ?Sized> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.real
    }
}

impl<T: ?Sized> AsRef<T> for Arc<T> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T: ?Sized> Borrow<T> for Arc<T> {
    fn borrow(&self) -> &T {
        self
    }
}

impl<T: Default> Default for Arc<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

/// Conversions that std's has.
macro_rules! from {
    ($([$($generics:tt)*] $source:ty => $value:ty),*) => {$(
        impl<$($generics)*> From<$source> for Arc<$value> {
            #[track_caller]
            fn from(source: $source) -> Self {
                Self::from_std(StdArc::from(source))
            }
        }
    )*};
}
from!([T] T => T, [T: ?Sized] Box<T> => T, [T] Vec<T> => [T], [T: Clone] &[T] => [T], [] String => str, [] &str => str);

impl<T> FromIterator<T> for Arc<[T]> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::from_std(items.into_iter().collect())
    }
}

impl<T: ?Sized + PartialEq> PartialEq for Arc<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: ?Sized + Eq> Eq for Arc<T> {}

impl<T: ?Sized + PartialOrd> PartialOrd for Arc<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        T::partial_cmp(self, other)
    }
}

impl<T: ?Sized + Ord> Ord for Arc<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        T::cmp(self, other)
    }
}

impl<T: ?Sized + Hash> Hash for Arc<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        T::hash(self, state);
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Arc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: ?Sized + fmt::Display> fmt::Display for Arc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: ?Sized> fmt::Pointer for Arc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Pointer::fmt(&*self.real, f)
    }
}
