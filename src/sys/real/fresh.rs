//! A field that a model's execution gets a copy of, if it lies in a static.

use std::ops::{Deref, DerefMut};

/// Here it is just the value.
#[derive(Debug, Default)]
#[repr(transparent)]
pub(crate) struct Fresh<T: ?Sized>(T);

impl<T> Fresh<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(value)
    }

    pub(crate) fn into_inner(self) -> T {
        self.0
    }
}

impl<T: ?Sized> Deref for Fresh<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: ?Sized> DerefMut for Fresh<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
