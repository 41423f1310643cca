//! `VarHandle`'s 31 access modes, as data.

use super::{ReadMode, UpdateMode, WeakMode, WriteMode};
use crate::sys::Operator;

/// What an access mode does, and how strongly.
#[derive(Clone, Copy)]
pub(super) enum Operation {
    Load(ReadMode),
    Store(WriteMode),
    CompareAndSet,
    CompareAndExchange(UpdateMode),
    WeakCompareAndSet(WeakMode),
    Swap(UpdateMode),
    Modify(Operator, UpdateMode),
}

macro_rules! access_modes {
    ($($variant:ident $name:literal => $operation:expr,)*) => {
        /// One of `VarHandle`'s access methods, chosen at run time. Java's `VarHandle.AccessMode`.
        ///
        /// ```
        /// use jmm::Volatile;
        /// use jmm::volatile::{AccessMode, Returned};
        ///
        /// let field = Volatile::new(40);
        /// let mode = AccessMode::from_method_name("getAndAddRelease").unwrap();
        /// assert_eq!(field.access(mode, &[2]), Ok(Returned::Value(40)));
        /// assert_eq!(field.access(AccessMode::CompareAndSet, &[42, 0]), Ok(Returned::Success(true)));
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum AccessMode {
            $(#[doc = concat!("Java's `", $name, "`.")] $variant,)*
        }

        impl AccessMode {
            /// Every mode, in the order of Java's enum, so that an ordinal is an index.
            pub const ALL: [Self; 31] = [$(Self::$variant),*];

            /// The name of the `VarHandle` method.
            #[must_use]
            #[doc(alias = "methodName")]
            pub const fn method_name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The mode of the `VarHandle` method called `name`, if there is one.
            #[must_use]
            #[doc(alias = "valueFromMethodName")]
            pub fn from_method_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            #[inline]
            pub(super) const fn operation(self) -> Operation {
                use Operation::*;
                match self {
                    $(Self::$variant => $operation,)*
                }
            }
        }
    };
}

access_modes! {
    Get "get" => Load(ReadMode::Plain),
    Set "set" => Store(WriteMode::Plain),
    GetVolatile "getVolatile" => Load(ReadMode::Volatile),
    SetVolatile "setVolatile" => Store(WriteMode::Volatile),
    GetAcquire "getAcquire" => Load(ReadMode::Acquire),
    SetRelease "setRelease" => Store(WriteMode::Release),
    GetOpaque "getOpaque" => Load(ReadMode::Opaque),
    SetOpaque "setOpaque" => Store(WriteMode::Opaque),
    CompareAndSet "compareAndSet" => CompareAndSet,
    CompareAndExchange "compareAndExchange" => CompareAndExchange(UpdateMode::Volatile),
    CompareAndExchangeAcquire "compareAndExchangeAcquire" => CompareAndExchange(UpdateMode::Acquire),
    CompareAndExchangeRelease "compareAndExchangeRelease" => CompareAndExchange(UpdateMode::Release),
    WeakCompareAndSetPlain "weakCompareAndSetPlain" => WeakCompareAndSet(WeakMode::Plain),
    WeakCompareAndSet "weakCompareAndSet" => WeakCompareAndSet(WeakMode::Volatile),
    WeakCompareAndSetAcquire "weakCompareAndSetAcquire" => WeakCompareAndSet(WeakMode::Acquire),
    WeakCompareAndSetRelease "weakCompareAndSetRelease" => WeakCompareAndSet(WeakMode::Release),
    GetAndSet "getAndSet" => Swap(UpdateMode::Volatile),
    GetAndSetAcquire "getAndSetAcquire" => Swap(UpdateMode::Acquire),
    GetAndSetRelease "getAndSetRelease" => Swap(UpdateMode::Release),
    GetAndAdd "getAndAdd" => Modify(Operator::Add, UpdateMode::Volatile),
    GetAndAddAcquire "getAndAddAcquire" => Modify(Operator::Add, UpdateMode::Acquire),
    GetAndAddRelease "getAndAddRelease" => Modify(Operator::Add, UpdateMode::Release),
    GetAndBitwiseOr "getAndBitwiseOr" => Modify(Operator::Or, UpdateMode::Volatile),
    GetAndBitwiseOrRelease "getAndBitwiseOrRelease" => Modify(Operator::Or, UpdateMode::Release),
    GetAndBitwiseOrAcquire "getAndBitwiseOrAcquire" => Modify(Operator::Or, UpdateMode::Acquire),
    GetAndBitwiseAnd "getAndBitwiseAnd" => Modify(Operator::And, UpdateMode::Volatile),
    GetAndBitwiseAndRelease "getAndBitwiseAndRelease" => Modify(Operator::And, UpdateMode::Release),
    GetAndBitwiseAndAcquire "getAndBitwiseAndAcquire" => Modify(Operator::And, UpdateMode::Acquire),
    GetAndBitwiseXor "getAndBitwiseXor" => Modify(Operator::Xor, UpdateMode::Volatile),
    GetAndBitwiseXorRelease "getAndBitwiseXorRelease" => Modify(Operator::Xor, UpdateMode::Release),
    GetAndBitwiseXorAcquire "getAndBitwiseXorAcquire" => Modify(Operator::Xor, UpdateMode::Acquire),
}

impl AccessMode {
    /// How many values the mode takes: none to read, the expected and the new value to compare
    /// and set, and otherwise one.
    #[must_use]
    #[inline]
    pub const fn operands(self) -> usize {
        match self.operation() {
            Operation::Load(_) => 0,
            Operation::Store(_) | Operation::Swap(_) | Operation::Modify(..) => 1,
            Operation::CompareAndSet
            | Operation::CompareAndExchange(_)
            | Operation::WeakCompareAndSet(_) => 2,
        }
    }
}

/// What the Java method behind an [`AccessMode`] returns.
///
/// ```
/// use jmm::Volatile;
/// use jmm::volatile::{AccessMode, Returned};
///
/// assert_eq!(Volatile::new(0).access(AccessMode::SetOpaque, &[1]), Ok(Returned::Void));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Returned<T> {
    /// Nothing, from a write.
    Void,
    /// The value that the access found.
    Value(T),
    /// Whether a `compareAndSet` or `weakCompareAndSet…` wrote.
    Success(bool),
}
