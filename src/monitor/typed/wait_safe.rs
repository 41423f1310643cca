//! Which values may be waited on.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use super::Monitor;
use crate::counter::{DoubleAdder, LongAccumulator, LongAdder, PaddedCounter};
use crate::final_field::Published;
use crate::thread::{JoinHandle, State, Thread};
use crate::volatile::{Volatile, VolatileArc, VolatilePtr};

/// A type that a [`Monitor`] may hold while a thread waits on the guard of [`lock`](Monitor::lock).
/// The guard of [`lock_mut`](Monitor::lock_mut) needs none of this.
///
/// A waiting thread keeps its `&T` while another thread takes the lock and gets its own. `Send`
/// does not promise that this is safe, so waiting needs this trait. You should not have to
/// implement it by hand:
///
/// | Your data | Write |
/// |---|---|
/// | `Copy` values | `Cell<T>`, or a tuple or array of them |
/// | any ordinary struct or collection | `RefCell<T>` |
/// | numbers, strings, times, `&T`, `Arc<T>`, atomics, and jmm's cells, counters and threads | the type itself |
/// | anything else that is `Sync` | [`Synced<T>`] |
/// | a struct with fields of these kinds | [`wait_safe!`](crate::wait_safe) |
///
/// ```
/// use std::{cell::RefCell, collections::VecDeque};
///
/// let queue = jmm::Monitor::new(RefCell::new(VecDeque::from([1])));
/// queue.lock().wait_while(|queue| queue.borrow().is_empty())?;
/// # Ok::<(), jmm::Interrupted>(())
/// ```
///
/// A type that is only `Send` cannot be waited on:
///
/// ```compile_fail,E0277
/// let (_sender, receiver) = std::sync::mpsc::channel::<u8>();
/// jmm::Monitor::new(receiver).lock().wait();
/// ```
///
/// # Safety
/// It must be sound for several threads to hold a `&Self`, and whatever they derived from it,
/// provided that they take turns, and each turn happens-before the next.
#[diagnostic::on_unimplemented(
    message = "a monitor that holds `{Self}` cannot be waited on",
    note = "the guard of `lock_mut()` can wait on a `RefCell` of anything",
    note = "otherwise hold it as `RefCell<{Self}>` or `Cell<{Self}>` to change it, or as `jmm::Synced<{Self}>` if it is `Sync`",
    note = "for your own struct of such fields, write `jmm::wait_safe!(Name {{ field, other_field }});`"
)]
pub unsafe trait WaitSafe {}

// SAFETY: a `Cell` lends no reference to its value, which only moves from thread to thread.
unsafe impl<T: ?Sized + Send> WaitSafe for Cell<T> {}

// SAFETY: the turns order the accesses to the borrow count. A shared borrow that outlives a turn
// is covered by `Sync`, and an exclusive one keeps every other thread out.
unsafe impl<T: ?Sized + Send + Sync> WaitSafe for RefCell<T> {}

// SAFETY: a slice gives nothing but references to its elements.
unsafe impl<T: WaitSafe> WaitSafe for [T] {}

// SAFETY: as for a slice.
unsafe impl<T: WaitSafe, const N: usize> WaitSafe for [T; N] {}

// SAFETY: through a shared reference, as for a slice.
unsafe impl<T: WaitSafe> WaitSafe for Vec<T> {}

// SAFETY: through a shared reference, as for a slice.
unsafe impl<T: WaitSafe> WaitSafe for VecDeque<T> {}

// SAFETY: through a shared reference, a box gives nothing but a reference to its value.
unsafe impl<T: ?Sized + WaitSafe> WaitSafe for Box<T> {}

// SAFETY: an option gives nothing but a reference to its value.
unsafe impl<T: WaitSafe> WaitSafe for Option<T> {}

crate::sys::impl_for_model_cell!(WaitSafe);

/// Implements the trait for types that are `Sync`, and only where they are.
macro_rules! when_sync {
    (for $generics:tt $first:ty, $($rest:ty),+) => {
        when_sync!(for $generics $first);
        when_sync!(for $generics $($rest),+);
    };
    (for[$($generics:tt)*] $type:ty) => {
        // SAFETY: `Sync` allows sharing even without turns.
        unsafe impl<$($generics)*> WaitSafe for $type where Self: Sync {}
    };
    ($($type:ty),+) => { when_sync!(for[] $($type),+); };
}
when_sync!((), bool, char, f32, f64, str, String, Duration, Instant, SystemTime, Path, PathBuf);
when_sync!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
when_sync!(Thread, State, PaddedCounter, LongAdder, DoubleAdder, LongAccumulator);
when_sync!(for[T: ?Sized] &T, Arc<T>, Weak<T>, PhantomData<T>, Synced<T>, Monitor<T>);
when_sync!(for[T] Volatile<T>, VolatilePtr<T>, VolatileArc<T>, Published<T>, JoinHandle<T>);
crate::sys::for_std_atomics!(when_sync);

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        // SAFETY: a tuple gives nothing but references to its fields.
        unsafe impl<$first: WaitSafe, $($rest: WaitSafe),*> WaitSafe for ($first, $($rest,)*) {}
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L);

/// Makes any `Sync` value [`WaitSafe`].
///
/// ```
/// use jmm::{Monitor, Synced};
///
/// let names = Monitor::new(Synced(std::collections::BTreeSet::from(["shared"])));
/// names.lock().wait_while(|names| names.is_empty())?;
/// # Ok::<(), jmm::Interrupted>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Synced<T: ?Sized>(pub T);

impl<T: ?Sized> Deref for Synced<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: ?Sized> DerefMut for Synced<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
