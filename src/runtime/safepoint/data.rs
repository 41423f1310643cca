//! The runtime's own data for one member, such as its roots and its allocation buffer.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::MemberHandle;
use super::protocol::{Membership, Shared};
use crate::sys::Ghost;

/// A value that belongs to its member while that runs, and otherwise to a stop or a handshake.
/// The safepoint protocol is its lock.
pub(super) struct Data<T> {
    value: UnsafeCell<T>,
    ghost: Ghost,
}

// SAFETY: as with a mutex, the value passes from thread to thread. `Attached` sees to it that only
// a `Sync` value is shared.
unsafe impl<T: Send> Sync for Data<T> {}
impl<T: RefUnwindSafe> RefUnwindSafe for Data<T> {}

impl<T> Data<T> {
    /// Under loom, fails unless each call happens-before or after every other.
    #[inline(always)]
    pub(super) fn exclusive(&self) -> *mut T {
        self.ghost.touch();
        self.value.get()
    }

    #[inline(always)]
    pub(super) fn shared(&self) -> *const T {
        self.value.get()
    }
}

/// What a `Mutator` and a `SafeRegion` both are.
#[repr(C)]
pub(super) struct Attached<T> {
    /// First, so that the member has left the world before its data is dropped. Compiled code
    /// counts on that too.
    pub(super) membership: Membership,
    pub(super) data: Arc<Data<T>>,
    /// `&Mutator<T>` lends `&T`, so it is `Sync` only if `T` is.
    lends: PhantomData<T>,
}

impl<T> Attached<T> {
    pub(super) fn handle(&self) -> MemberHandle<T> {
        MemberHandle::new(self.membership.target())
    }
}

impl<T: Send + 'static> Attached<T> {
    pub(super) fn new(world: &Arc<Shared>, value: T) -> Self {
        let data = Arc::new(Data { value: UnsafeCell::new(value), ghost: Ghost::new() });
        let membership = Membership::new(world, Arc::<Data<T>>::clone(&data));
        Self { membership, data, lends: PhantomData }
    }
}
