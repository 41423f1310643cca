//! Final fields (JLS 17.5): an object published by a race still shows what its constructor wrote.
//!
//! Rust code uses `Published`, which is safe. A runtime calls [`freeze`] where a constructor that
//! wrote a final field ends, and reads references with
//! [`load_dependent`](crate::VolatilePtr::load_dependent).
//!
//! It also calls [`freeze`] in **every allocation**, once the header, an array's length and the default
//! values are written. Those happen-before any access to the object, however it was published
//! (JLS 17.4.5). Without the freeze, a racing reader on Arm can see what the memory held before.
//!
//! ```
//! use jmm::volatile::WriteMode;
//! use jmm::{VolatilePtr, final_field};
//!
//! let shared = VolatilePtr::<[i32; 2]>::default();
//! let mut object = [0, 0];
//! std::thread::scope(|scope| {
//!     scope.spawn(|| {
//!         object = [3, 4];
//!         final_field::freeze();
//!         shared.store_with(&raw mut object, WriteMode::Plain);
//!     });
//!     // SAFETY: the object outlives the scope, and is not written after its freeze.
//!     if let Some(seen) = unsafe { shared.load_dependent().as_ref() } {
//!         assert_eq!(*seen, [3, 4]);
//!     }
//! });
//! ```

#[cfg(feature = "alloc")]
mod published;

#[cfg(feature = "alloc")]
pub use published::Published;

use crate::sys::Ordering::Release;
use crate::sys::fence;

/// The freeze action at the end of a constructor, and of an allocation. It is no instruction on x86.
///
/// If this thread then stores a reference to the object, in any mode, a thread that reads it with
/// [`load_dependent`](crate::VolatilePtr::load_dependent) sees the final fields, and all that they
/// reach, at least as they are now. A reference stored before the freeze gives no such promise.
///
/// A reader may pass the reference on by another race. Processors keep the promise then too, but
/// Rust's model, and so loom, does only if that reader also freezes before its store.
#[inline]
#[track_caller]
pub fn freeze() {
    crate::sys::note_caller();
    // Release: pairs with the reader's dependent or acquire load of the reference.
    fence(Release);
}
