//! The types that have arithmetic or bitwise updates, and how each update is done.

use bytemuck::NoUninit;

use crate::sys::Ordering::{self, Relaxed};
use crate::sys::{Operator, Place};

mod sealed {
    pub enum Kind<T> {
        Boolean,
        Integer,
        /// With its addition, which no processor does atomically.
        Float(fn(T, T) -> T),
    }

    pub trait Sealed: Sized {
        const KIND: Kind<Self>;
    }

    /// Java's unary minus, `Math.min` and `Math.max`.
    pub trait Arithmetic {
        fn negated(self) -> Self;
        fn lesser(self, other: Self) -> Self;
        fn greater(self, other: Self) -> Self;
    }
}
use sealed::{Arithmetic, Kind, Sealed};

/// `bool`, the integers and the floats: the types whose `access` knows which modes they have.
///
/// Java's `char` is `u16`.
///
/// ```
/// use jmm::Volatile;
/// use jmm::volatile::{AccessMode, Primitive};
///
/// fn can_add<T: Primitive>(value: T) -> bool {
///     Volatile::new(value).access(AccessMode::GetAndAdd, &[value]).is_ok()
/// }
/// assert!(can_add(1_u16) && can_add(1.0) && !can_add(true));
/// ```
pub trait Primitive: NoUninit + Sealed {}

/// The integers and the floats, which have `fetch_add`, `fetch_sub`, `fetch_min` and `fetch_max`.
///
/// ```
/// assert_eq!(jmm::Volatile::new(1.5).fetch_add(1.0), 1.5);
/// ```
/// ```compile_fail,E0277
/// jmm::Volatile::new(true).fetch_add(true);
/// ```
pub trait Numeric: Primitive + Arithmetic {}

/// `bool` and the integers, which have `fetch_or`, `fetch_and` and `fetch_xor`.
///
/// ```
/// assert!(jmm::Volatile::new(true).fetch_xor(true));
/// ```
/// ```compile_fail,E0277
/// jmm::Volatile::new(1.0_f32).fetch_or(2.0);
/// ```
pub trait Bitwise: Primitive {}

macro_rules! primitives {
    ($($type:ty),* => $kind:expr, $traits:tt) => {$(
        impl Sealed for $type {
            const KIND: Kind<Self> = $kind;
        }
        primitives!($type: $traits);
    )*};
    ($type:ty: [$($trait:ident),*]) => {
        $(impl $trait for $type {})*
    };
}

primitives!(bool => Kind::Boolean, [Primitive, Bitwise]);
primitives!(i8, i16, i32, i64, isize => Kind::Integer, [Primitive, Numeric, Bitwise]);
primitives!(u8, u16, u32, u64, usize => Kind::Integer, [Primitive, Numeric, Bitwise]);
primitives!(f32, f64 => Kind::Float(|a, b| a + b), [Primitive, Numeric]);

macro_rules! integer_arithmetic {
    ($($type:ty),*) => {$(
        impl Arithmetic for $type {
            #[inline]
            fn negated(self) -> Self {
                self.wrapping_neg()
            }

            #[inline]
            fn lesser(self, other: Self) -> Self {
                self.min(other)
            }

            #[inline]
            fn greater(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}
integer_arithmetic!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

// Rust's own `min` and `max` ignore a NaN, and may return either zero.
macro_rules! float_arithmetic {
    ($($type:ty),*) => {$(
        impl Arithmetic for $type {
            #[inline]
            fn negated(self) -> Self {
                -self
            }

            #[inline]
            fn lesser(self, other: Self) -> Self {
                let keep = self.is_nan() || !other.is_nan() && self.total_cmp(&other).is_le();
                if keep { self } else { other }
            }

            #[inline]
            fn greater(self, other: Self) -> Self {
                let keep = self.is_nan() || !other.is_nan() && self.total_cmp(&other).is_ge();
                if keep { self } else { other }
            }
        }
    )*};
}
float_arithmetic!(f32, f64);

/// Updates `place` and returns its old value, or `None` if the type lacks `operator`.
#[inline]
pub(super) fn modify<T: Primitive>(
    place: &Place<'_, T>,
    operator: Operator,
    operand: T,
    order: Ordering,
) -> Option<T> {
    match (T::KIND, operator) {
        (Kind::Integer, _) | (Kind::Boolean, Operator::And | Operator::Or | Operator::Xor) => {
            // SAFETY: any bits are an integer, and a bitwise operator on 0 and 1 gives 0 or 1.
            Some(unsafe { place.modify(operator, operand, order) })
        }
        (Kind::Float(add), Operator::Add) => {
            // Relaxed: only a guess, and pairs with nothing. The exchange that succeeds is the access.
            let mut guess = place.load(Relaxed);
            loop {
                match place.compare_exchange_weak(guess, add(guess, operand), order, Relaxed) {
                    Ok(old) => return Some(old),
                    Err(found) => guess = found,
                }
            }
        }
        (Kind::Boolean | Kind::Float(_), _) => None,
    }
}
