//! Statics that start afresh in each execution.
//!
//! A `static` is shared by all executions, and by the OS threads of all tests. So a value that is found to be one
//! is never used where it lies. Each execution makes a copy of it as the compiler left it, and uses that.
//!
//! Such a copy is sound because a constant can't own anything. But a value can also lie in a static because a
//! `LazyLock` has put it there, so the address alone does not tell. Therefore each value starts with a tag, and
//! the program's data is searched for tags before `main`.

use std::ops::{Deref, DerefMut};

/// A value that is copied for each execution if it is a static.
#[repr(C)]
pub struct Fresh<T: ?Sized> {
    /// Under loom no constructor is `const`, and its stacks are small.
    #[cfg(engine = "search")]
    tag: Tag,
    value: T,
}

#[cfg(engine = "search")]
#[repr(C, align(8))]
struct Tag {
    magic: u64,
    /// Of the whole [`Fresh`].
    size: u64,
    /// It tells the types apart, in case a value of another has been put in a static's place.
    /// It is `None` in zeroed memory, which must be a valid value for the model to refuse it.
    name: Option<fn() -> &'static str>,
}

/// Any number that other data is unlikely to have.
#[cfg(engine = "search")]
const MAGIC: u64 = 0x9c1d_6a6d_6d53_74e7;

impl<T> Fresh<T> {
    pub const fn new(value: T) -> Self {
        Self {
            #[cfg(engine = "search")]
            tag: Tag {
                magic: MAGIC,
                size: size_of::<Self>() as u64,
                name: Some(std::any::type_name::<T>),
            },
            value,
        }
    }

    /// For the model's own state, whose copy must outlast the user's values: their destructors may use it.
    #[inline]
    pub(super) fn get_lasting(&self) -> &T {
        #[cfg(engine = "search")]
        if let Some(copy) = statics::copy_of(self, true) {
            // SAFETY: as in `deref`.
            return unsafe { &(*copy).value };
        }
        &self.value
    }

    pub fn into_inner(self) -> T {
        self.value
    }
}

impl<T: Default> Default for Fresh<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for Fresh<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: ?Sized> Deref for Fresh<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        #[cfg(engine = "search")]
        if let Some(copy) = statics::copy_of(self, false) {
            // SAFETY: it stands for `self`. Nothing that a model makes may be used after its execution.
            return unsafe { &(*copy).value };
        }
        &self.value
    }
}

impl<T: ?Sized> DerefMut for Fresh<T> {
    fn deref_mut(&mut self) -> &mut T {
        #[cfg(engine = "search")]
        if let Some(copy) = statics::copy_of(self, false) {
            // SAFETY: as in `deref`, and the copy is reached only through `self`.
            return unsafe { &mut (*copy).value };
        }
        &mut self.value
    }
}

#[cfg(engine = "search")]
mod statics;
