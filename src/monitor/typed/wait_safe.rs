//! Which values may be waited on.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};

/// A type that a [`Monitor`](crate::Monitor) may hold while a thread waits on it.
///
/// A waiting thread keeps its `&T` while another thread takes the lock and gets its own. `Send`
/// does not promise that this is safe, so waiting needs this trait. You should not have to
/// implement it by hand:
///
/// | Your data | Write |
/// |---|---|
/// | `Copy` values | `Cell<T>`, or a tuple or array of them |
/// | any ordinary struct or collection | `RefCell<T>` |
/// | something that is `Sync` already | [`Synced<T>`] |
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
    note = "hold it as `RefCell<{Self}>` or `Cell<{Self}>` to change it, or as `jmm::Synced<{Self}>` if it is `Sync`",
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

// SAFETY: through a shared reference, a box gives nothing but a reference to its value.
unsafe impl<T: ?Sized + WaitSafe> WaitSafe for Box<T> {}

// SAFETY: an option gives nothing but a reference to its value.
unsafe impl<T: WaitSafe> WaitSafe for Option<T> {}

// SAFETY: `Sync` allows sharing even without turns.
unsafe impl<T: ?Sized + Sync> WaitSafe for Synced<T> {}

crate::sys::impl_for_model_cell!(WaitSafe);

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: the type is `Sync`.
        unsafe impl WaitSafe for $type {}
    )*};
}
plain!(
    bool,
    char,
    f32,
    f64,
    i8,
    i16,
    i32,
    i64,
    i128,
    isize,
    u8,
    u16,
    u32,
    u64,
    u128,
    usize,
    String,
    ()
);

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
/// let name = Monitor::new(Synced(std::sync::Arc::new("shared")));
/// name.lock().wait_while(|name| name.is_empty())?;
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

/// Implements [`WaitSafe`] for your struct, after checking that each of its fields is.
///
/// List every field. A generic struct lists its type parameters, which must be `Send + Sync`.
///
/// ```
/// use std::cell::{Cell, RefCell};
///
/// struct Buffer<T> {
///     items: RefCell<Vec<T>>,
///     closed: Cell<bool>,
///     capacity: usize,
/// }
/// jmm::wait_safe!(Buffer<T> { items, closed, capacity });
///
/// let buffer = Buffer { items: RefCell::new(vec![1]), closed: Cell::new(false), capacity: 8 };
/// jmm::Monitor::new(buffer).lock().wait_while(|buffer| buffer.items.borrow().is_empty())?;
/// # Ok::<(), jmm::Interrupted>(())
/// ```
///
/// A field that is not safe, or is left out, does not compile:
///
/// ```compile_fail,E0277
/// struct Inbox { messages: std::sync::mpsc::Receiver<u8> }
/// jmm::wait_safe!(Inbox { messages });
/// ```
///
/// ```compile_fail
/// struct Inbox { open: bool, messages: std::sync::mpsc::Receiver<u8> }
/// jmm::wait_safe!(Inbox { open });
/// ```
#[macro_export]
macro_rules! wait_safe {
    ($name:ident $(<$($parameter:ident),+>)? { $($field:ident),* $(,)? }) => {
        const _: () = {
            // SAFETY: `every_field` compiles only if each field is `WaitSafe`.
            unsafe impl $(<$($parameter: ::core::marker::Send + ::core::marker::Sync),+>)?
                $crate::WaitSafe for $name $(<$($parameter),+>)? {}

            #[allow(dead_code)]
            fn every_field $(<$($parameter: ::core::marker::Send + ::core::marker::Sync),+>)? (
                $name { $($field),* }: &$name $(<$($parameter),+>)?,
            ) {
                fn is_wait_safe<T: ?::core::marker::Sized + $crate::WaitSafe>(_: &T) {}
                $(is_wait_safe($field);)*
            }
        };
    };
}
