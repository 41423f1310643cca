//! As [`std::sync::atomic`]. A load may give any value that Rust's memory model allows.

use std::marker::PhantomData;
#[doc(no_inline)]
pub use std::sync::atomic::Ordering;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::{fmt, ptr};

use jmm_model::primitives::{self, Word, note_caller};

/// As [`std::sync::atomic::fence`].
#[track_caller]
pub fn fence(order: Ordering) {
    note_caller();
    primitives::fence(order);
}

/// As [`yield_now`](crate::thread::yield_now).
#[track_caller]
pub fn spin_loop_hint() {
    crate::thread::yield_now();
}

/// A value as a [`Word`] holds it, with zeros above its own bits.
trait Bits: Copy {
    fn to_word(self) -> u64;
    fn from_word(bits: u64) -> Self;
}

impl Bits for bool {
    fn to_word(self) -> u64 {
        self.into()
    }

    fn from_word(bits: u64) -> Self {
        bits != 0
    }
}

impl<T> Bits for *mut T {
    fn to_word(self) -> u64 {
        self.expose_provenance() as u64
    }

    fn from_word(bits: u64) -> Self {
        ptr::with_exposed_provenance_mut(bits as usize)
    }
}

#[track_caller]
fn modify<V: Bits>(word: &Word, call: &'static str, order: Ordering, change: impl Fn(V) -> V) -> V {
    note_caller();
    V::from_word(word.update::<V>(call, order, &|old| change(V::from_word(old)).to_word()))
}

#[track_caller]
fn exchange<V: Bits>(
    word: &Word,
    values: [V; 2],
    orders: [Ordering; 2],
    is_weak: bool,
) -> Result<V, V> {
    note_caller();
    let result = word.compare_exchange::<V>(values.map(V::to_word), orders, is_weak);
    result.map(V::from_word).map_err(V::from_word)
}

/// What every atomic has.
macro_rules! atomic {
    ($name:ident $(<$target:ident>)?, $value:ty) => {
        impl $(<$target>)? $name $(<$target>)? {
            /// As std's.
            #[track_caller]
            pub fn load(&self, order: Ordering) -> $value {
                note_caller();
                Bits::from_word(self.0.load::<$value>(order))
            }

            /// As std's.
            #[track_caller]
            pub fn store(&self, value: $value, order: Ordering) {
                note_caller();
                self.0.store::<$value>(value.to_word(), order);
            }

            /// As std's.
            #[track_caller]
            pub fn swap(&self, value: $value, order: Ordering) -> $value {
                modify(&self.0, "swap", order, |_| value)
            }

            /// As std's.
            #[track_caller]
            pub fn compare_exchange(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                exchange(&self.0, [current, new], [success, failure], false)
            }

            /// As std's, except that it fails only if the value that it reads differs.
            #[track_caller]
            pub fn compare_exchange_weak(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                exchange(&self.0, [current, new], [success, failure], true)
            }

            /// As std's.
            #[track_caller]
            pub fn compare_and_swap(&self, current: $value, new: $value, order: Ordering) -> $value {
                let failure = match order {
                    Release => Relaxed,
                    AcqRel => Acquire,
                    other => other,
                };
                let (Ok(old) | Err(old)) = self.compare_exchange(current, new, order, failure);
                old
            }

            /// As std's.
            #[track_caller]
            pub fn try_update(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                mut change: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let mut seen = self.load(fetch_order);
                loop {
                    let new = change(seen).ok_or(seen)?;
                    match self.compare_exchange_weak(seen, new, set_order, fetch_order) {
                        Ok(old) => return Ok(old),
                        Err(other) => seen = other,
                    }
                }
            }

            /// As std's.
            #[track_caller]
            pub fn fetch_update<F: FnMut($value) -> Option<$value>>(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                change: F,
            ) -> Result<$value, $value> {
                self.try_update(set_order, fetch_order, change)
            }

            /// As std's.
            #[track_caller]
            pub fn update(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                mut change: impl FnMut($value) -> $value,
            ) -> $value {
                let (Ok(old) | Err(old)) = self.try_update(set_order, fetch_order, |old| Some(change(old)));
                old
            }

            /// In place of std's `get_mut`. The model fails if another access races with it.
            #[track_caller]
            pub fn with_mut<R>(&mut self, change: impl FnOnce(&mut $value) -> R) -> R {
                let mut value = self.read_plainly();
                let result = change(&mut value);
                note_caller();
                self.0.write_plainly(value.to_word());
                result
            }

            /// A read that is not atomic. The model fails if a write races with it.
            ///
            /// # Safety
            /// This one is always safe to call. It is `unsafe` because the read that it stands for is.
            #[track_caller]
            pub unsafe fn unsync_load(&self) -> $value {
                self.read_plainly()
            }

            /// As std's.
            #[track_caller]
            pub fn into_inner(self) -> $value {
                self.read_plainly()
            }

            #[track_caller]
            fn read_plainly(&self) -> $value {
                note_caller();
                Bits::from_word(self.0.read_plainly())
            }
        }

        impl $(<$target>)? Default for $name $(<$target>)? {
            fn default() -> Self {
                Self::new(Bits::from_word(0))
            }
        }

        impl $(<$target>)? From<$value> for $name $(<$target>)? {
            fn from(value: $value) -> Self {
                Self::new(value)
            }
        }

        /// Shows the last value that was written. The model does not count that as an access.
        impl $(<$target>)? fmt::Debug for $name $(<$target>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                <$value>::from_word(self.0.latest()).fmt(f)
            }
        }
    };
}

/// Methods that combine the old value with an operand.
macro_rules! fetch {
    ($value:ty: $($method:ident = $combine:expr),*) => {$(
        /// As std's.
        #[track_caller]
        pub fn $method(&self, operand: $value, order: Ordering) -> $value {
            let combine: fn($value, $value) -> $value = $combine;
            modify(&self.0, stringify!($method), order, |old| combine(old, operand))
        }
    )*};
}

macro_rules! fetch_bitwise {
    ($value:ty) => {
        fetch!($value: fetch_and = |a, b| a & b, fetch_nand = |a, b| !(a & b));
        fetch!($value: fetch_or = |a, b| a | b, fetch_xor = |a, b| a ^ b);
    };
}

macro_rules! integers {
    ($($name:ident($value:ty as $unsigned:ty)),* $(,)?) => {$(
        #[doc = concat!("As [`std::sync::atomic::", stringify!($name), "`], but for its size.")]
        pub struct $name(Word);

        impl $name {
            /// One that holds `value`.
            pub const fn new(value: $value) -> Self {
                Self(Word::new(value as $unsigned as u64))
            }

            fetch_bitwise!($value);
            fetch!($value: fetch_add = <$value>::wrapping_add, fetch_sub = <$value>::wrapping_sub);
            fetch!($value: fetch_max = Ord::max, fetch_min = Ord::min);
        }

        impl Bits for $value {
            fn to_word(self) -> u64 {
                self as $unsigned as u64
            }

            fn from_word(bits: u64) -> Self {
                bits as Self
            }
        }

        atomic!($name, $value);
    )*};
}

integers! {
    AtomicU8(u8 as u8),
    AtomicU16(u16 as u16),
    AtomicU32(u32 as u32),
    AtomicU64(u64 as u64),
    AtomicUsize(usize as usize),
    AtomicI8(i8 as u8),
    AtomicI16(i16 as u16),
    AtomicI32(i32 as u32),
    AtomicI64(i64 as u64),
    AtomicIsize(isize as usize),
}

/// As [`std::sync::atomic::AtomicBool`], but for its size.
pub struct AtomicBool(Word);

impl AtomicBool {
    /// One that holds `value`.
    pub const fn new(value: bool) -> Self {
        Self(Word::new(value as u64))
    }

    fetch_bitwise!(bool);

    /// As std's.
    #[track_caller]
    pub fn fetch_not(&self, order: Ordering) -> bool {
        modify(&self.0, "fetch_not", order, |old: bool| !old)
    }
}

atomic!(AtomicBool, bool);

/// As [`std::sync::atomic::AtomicPtr`], but for its size.
pub struct AtomicPtr<T>(Word, PhantomData<fn(T) -> T>);

impl<T> AtomicPtr<T> {
    /// One that holds `pointer`.
    pub const fn new(pointer: *mut T) -> Self {
        Self(Word::of_pointer(pointer.cast()), PhantomData)
    }
}

atomic!(AtomicPtr<T>, *mut T);
