//! Building, freezing and publishing a value, in safe code.

use alloc::boxed::Box;
use core::marker::PhantomData;
use core::{fmt, mem, ptr};

use crate::sys::Ordering::{Acquire, Release};
use crate::sys::{AtomicPtr, const_fn};

/// A plain Java field that refers to an object whose fields are all final: null at first, then
/// set by whichever thread gets there first.
///
/// A reader sees either nothing or the whole value, since building it happens-before each read
/// that finds it. Nobody ever blocks. The value is dropped with the cell.
///
/// ```
/// use jmm::Published;
///
/// static SQUARES: Published<Vec<u32>> = Published::new();
///
/// let squares = || SQUARES.get_or_publish(|| (0..10).map(|n| n * n).collect());
/// let other = std::thread::spawn(squares);
/// assert_eq!(squares()[9], 81);
/// assert!(std::ptr::eq(squares(), other.join().unwrap()));
/// ```
///
/// `this` cannot escape early, because the cell takes the finished value and no borrow of it can
/// outlive that move:
///
/// ```compile_fail,E0505
/// let cell = jmm::Published::new();
/// let value = vec![1];
/// let escaped = &value;
/// cell.publish(value).unwrap();
/// assert_eq!(escaped[0], 1);
/// ```
///
/// Nor can the value be changed afterwards, or shared if it has unsynchronised insides:
///
/// ```compile_fail,E0596
/// jmm::Published::new().get_or_publish(|| vec![1]).push(2);
/// ```
/// ```compile_fail,E0277
/// static SHARED: jmm::Published<std::cell::Cell<i32>> = jmm::Published::new();
/// ```
///
/// One thread may build the value and another drop it, so sharing needs `Send` too:
///
/// ```compile_fail,E0277
/// static SHARED: jmm::Published<std::sync::MutexGuard<'static, i32>> = jmm::Published::new();
/// ```
#[doc(alias = "final")]
pub struct Published<T> {
    /// Null, or a `Box` that stays until the cell is exclusively borrowed.
    pointer: AtomicPtr<T>,
    owns: PhantomData<Box<T>>,
}

// SAFETY: any thread with a reference can put a `T` in, which another will drop, and borrow it.
unsafe impl<T: Send + Sync> Sync for Published<T> {}

impl<T> Published<T> {
    const_fn! {
        /// A cell with nothing in it.
        #[must_use]
        pub fn new() -> Self {
            Self { pointer: AtomicPtr::new(ptr::null_mut()), owns: PhantomData }
        }
    }

    /// The value, if this thread can see one yet. It is not a volatile read.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn get(&self) -> Option<&T> {
        crate::sys::note_caller();
        // Acquire: pairs with the freeze in `install`. A dependent load would do on every
        // processor, but Rust's model has none, and safe code must not rest on that.
        let pointer = self.pointer.place().traced().load(Acquire);
        // SAFETY: the box was filled before the freeze, and stays while `self` is borrowed.
        unsafe { pointer.as_ref() }
    }

    /// Freezes `value` and publishes it.
    ///
    /// # Errors
    /// Gives `value` back if another was published first.
    #[track_caller]
    pub fn publish(&self, value: T) -> Result<&T, T> {
        match self.install(value) {
            (winner, None) => Ok(winner),
            (_, Some(loser)) => Err(loser),
        }
    }

    /// The value, built and published now if there is none.
    ///
    /// Threads that race may each run `build`. All get the same value, and the others are dropped.
    #[inline]
    #[track_caller]
    pub fn get_or_publish(&self, build: impl FnOnce() -> T) -> &T {
        if let Some(value) = self.get() { value } else { self.install(build()).0 }
    }

    /// The value, if one was published.
    #[must_use]
    pub fn into_inner(mut self) -> Option<T> {
        self.take().map(|value| *value)
    }

    /// Returns the published value, and `value` if that is another.
    #[cold]
    #[track_caller]
    fn install(&self, value: T) -> (&T, Option<T>) {
        crate::sys::note_caller();
        let mine = Box::into_raw(Box::new(value));
        // Release: this is the freeze, and pairs with `get`. ThreadSanitizer would not see a fence.
        // Acquire: pairs with the winner's freeze.
        match self.pointer.place().traced().compare_exchange(
            ptr::null_mut(),
            mine,
            Release,
            Acquire,
        ) {
            // SAFETY: the cell now owns the box, which stays while `self` is borrowed.
            Ok(_) => (unsafe { &*mine }, None),
            // SAFETY: the winner's box is as in `get`, and no other thread has seen this one.
            Err(winner) => unsafe { (&*winner, Some(*Box::from_raw(mine))) },
        }
    }

    fn take(&mut self) -> Option<Box<T>> {
        let pointer = mem::replace(self.pointer.get_mut(), ptr::null_mut());
        // SAFETY: the pointer came from `Box::into_raw`, and the cell no longer has it.
        (!pointer.is_null()).then(|| unsafe { Box::from_raw(pointer) })
    }
}

impl<T> Drop for Published<T> {
    fn drop(&mut self) {
        self.take();
    }
}

impl<T> Default for Published<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for Published<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Published").field(&self.get()).finish()
    }
}
