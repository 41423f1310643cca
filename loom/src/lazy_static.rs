//! What [`lazy_static!`](crate::lazy_static!) is made of.

use std::marker::PhantomData;

use jmm_model::primitives::{drop_at_end, per_execution_value};

use crate::sync::OnceLock;
#[doc(no_inline)]
pub use crate::thread::{AccessError, panicking, yield_now};

/// A static that each execution makes at its first use.
// Some crates build one by hand, so it has loom's fields and no others.
pub struct Lazy<T> {
    #[doc(hidden)]
    pub init: fn() -> T,
    #[doc(hidden)]
    pub _p: PhantomData<fn(T)>,
}

impl<T: 'static> Lazy<T> {
    /// The value, which must not be used after this execution. Making it happens-before this returns.
    #[track_caller]
    pub fn get(&'static self) -> &'static T {
        // SAFETY: it lasts until all the execution's threads have ended.
        unsafe { per_execution_value(self, OnceLock::new).as_ref() }.get_or_init(|| {
            let value = (self.init)();
            // Only now, so that any static that it has used outlasts it.
            drop_at_end::<OnceLock<T>>(self);
            value
        })
    }
}

crate::opaque_debug!(Lazy<T>);
