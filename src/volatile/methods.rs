//! The accesses, written once for every kind of variable.
//!
//! Each macro goes inside an `impl` whose type has `fn place(&self)`.

/// The accesses that every variable has.
macro_rules! common_methods {
    ($value:ty) => {
        /// A volatile read. Every earlier volatile write to this variable happens-before it.
        #[inline]
        #[must_use]
        #[doc(alias = "getVolatile")]
        #[track_caller]
        pub fn load(&self) -> $value {
            self.load_with($crate::volatile::ReadMode::Volatile)
        }

        /// [`load`](Self::load), in the given mode.
        #[inline]
        #[must_use]
        #[doc(alias("get", "getOpaque", "getAcquire"))]
        #[track_caller]
        pub fn load_with(&self, mode: $crate::volatile::ReadMode) -> $value {
            self.place().plain_if(mode == $crate::volatile::ReadMode::Plain).load(mode.ordering())
        }

        /// A plain read of a reference to an object with final fields.
        ///
        /// What was written before the object's [`freeze`](crate::final_field::freeze) is seen by
        /// each access *whose address is computed from the result*. Nothing else is ordered, so
        /// on Arm it needs no barrier. Don't compare the result with another pointer and then
        /// follow it: the compiler may follow the other one.
        #[inline]
        #[must_use]
        #[doc(alias = "consume")]
        #[track_caller]
        pub fn load_dependent(&self) -> $value {
            self.place().load_consume()
        }

        /// A volatile write. It happens-before every later volatile read of this variable.
        #[inline]
        #[doc(alias = "setVolatile")]
        #[track_caller]
        pub fn store(&self, value: $value) {
            // Java has a write synchronise with all later reads, even those that see a newer
            // write. A swap carries the earlier writes' release along; a store would drop it.
            self.place().store_by_swap(value, $crate::sys::Ordering::SeqCst);
        }

        /// [`store`](Self::store), in the given mode.
        #[inline]
        #[doc(alias("set", "setOpaque", "setRelease"))]
        #[track_caller]
        pub fn store_with(&self, value: $value, mode: $crate::volatile::WriteMode) {
            match mode.ordering() {
                $crate::sys::Ordering::SeqCst => self.store(value),
                weaker => self
                    .place()
                    .plain_if(mode == $crate::volatile::WriteMode::Plain)
                    .store(value, weaker),
            }
        }

        /// Writes `value` and returns the old value, as one volatile read and write.
        #[inline]
        #[doc(alias = "getAndSet")]
        #[track_caller]
        pub fn swap(&self, value: $value) -> $value {
            self.swap_with(value, $crate::volatile::UpdateMode::Volatile)
        }

        /// [`swap`](Self::swap), in the given mode.
        #[inline]
        #[doc(alias("getAndSetAcquire", "getAndSetRelease"))]
        #[track_caller]
        pub fn swap_with(&self, value: $value, mode: $crate::volatile::UpdateMode) -> $value {
            self.place().swap(value, mode.ordering())
        }

        /// Writes `new` if the variable holds `current`, as one volatile read and write.
        ///
        /// It compares bits: a NaN matches itself, and `0.0` does not match `-0.0`.
        ///
        /// # Errors
        /// The value that was found, if it is not `current`. The access was then a volatile read.
        #[inline]
        #[doc(alias("compareAndSet", "compareAndExchange"))]
        #[track_caller]
        pub fn compare_exchange(&self, current: $value, new: $value) -> Result<$value, $value> {
            self.compare_exchange_with(current, new, $crate::volatile::UpdateMode::Volatile)
        }

        /// [`compare_exchange`](Self::compare_exchange), in the given mode.
        ///
        /// # Errors
        /// The value that was found, if it is not `current`.
        #[inline]
        #[doc(alias("compareAndExchangeAcquire", "compareAndExchangeRelease"))]
        #[track_caller]
        pub fn compare_exchange_with(
            &self,
            current: $value,
            new: $value,
            mode: $crate::volatile::UpdateMode,
        ) -> Result<$value, $value> {
            let order = mode.ordering();
            let failure = $crate::volatile::mode::read_half(order);
            self.place().compare_exchange(current, new, order, failure)
        }

        /// A [`compare_exchange`](Self::compare_exchange) that may fail for no reason, for loops.
        ///
        /// # Errors
        /// The value that was found, which may be `current`.
        #[inline]
        #[doc(alias = "weakCompareAndSet")]
        #[track_caller]
        pub fn compare_exchange_weak(
            &self,
            current: $value,
            new: $value,
        ) -> Result<$value, $value> {
            self.compare_exchange_weak_with(current, new, $crate::volatile::WeakMode::Volatile)
        }

        /// [`compare_exchange_weak`](Self::compare_exchange_weak), in the given mode.
        ///
        /// # Errors
        /// The value that was found, which may be `current`.
        #[inline]
        #[doc(alias = "weakCompareAndSetPlain")]
        #[doc(alias("weakCompareAndSetAcquire", "weakCompareAndSetRelease"))]
        #[track_caller]
        pub fn compare_exchange_weak_with(
            &self,
            current: $value,
            new: $value,
            mode: $crate::volatile::WeakMode,
        ) -> Result<$value, $value> {
            let order = mode.ordering();
            let failure = $crate::volatile::mode::read_half(order);
            self.place().compare_exchange_weak(current, new, order, failure)
        }

        /// Replaces the value with `update` of it, unless that gives `None`, and returns the old
        /// value. The replacement is one volatile read and write.
        ///
        /// `update` runs again whenever another thread has changed the value meanwhile.
        ///
        /// ```
        /// let permits = jmm::Volatile::new(1_u32);
        /// assert_eq!(permits.fetch_update(|left| left.checked_sub(1)), Ok(1));
        /// assert_eq!(permits.fetch_update(|left| left.checked_sub(1)), Err(0));
        /// ```
        ///
        /// # Errors
        /// The value for which `update` gave `None`. The access was then a volatile read.
        #[inline]
        #[doc(alias("getAndUpdate", "getAndAccumulate"))]
        #[track_caller]
        pub fn fetch_update(
            &self,
            mut update: impl FnMut($value) -> Option<$value>,
        ) -> Result<$value, $value> {
            let mut seen = self.load();
            while let Some(new) = update(seen) {
                match self.compare_exchange(seen, new) {
                    Ok(old) => return Ok(old),
                    Err(found) => seen = found,
                }
            }
            Err(seen)
        }
    };
}
pub(super) use common_methods;

/// `access`. `$modify` does an arithmetic or bitwise update, or gives `None` if the type lacks it.
macro_rules! access_method {
    ($value:ty, $modify:expr $(, where $($bound:tt)*)?) => {
        /// Does what the `VarHandle` method `mode` does. `operands` are that method's values, in
        /// its order: for a compare-and-set, the expected value and then the new one.
        ///
        /// # Errors
        /// [`Unsupported`](crate::volatile::AccessError::Unsupported) where Java has no such mode
        /// for the type, and [`WrongOperands`](crate::volatile::AccessError::WrongOperands).
        #[inline]
        #[doc(alias = "VarHandle")]
        #[track_caller]
        pub fn access(
            &self,
            mode: $crate::volatile::AccessMode,
            operands: &[$value],
        ) -> Result<$crate::volatile::Returned<$value>, $crate::volatile::AccessError>
        $(where $($bound)*)?
        {
            use $crate::volatile::access_mode::Operation;
            use $crate::volatile::{AccessError, Returned};
            Ok(match (mode.operation(), operands) {
                (Operation::Load(mode), []) => Returned::Value(self.load_with(mode)),
                (Operation::Store(mode), &[value]) => {
                    self.store_with(value, mode);
                    Returned::Void
                }
                (Operation::CompareAndSet, &[current, new]) => {
                    Returned::Success(self.compare_exchange(current, new).is_ok())
                }
                (Operation::CompareAndExchange(mode), &[current, new]) => {
                    let (Ok(found) | Err(found)) = self.compare_exchange_with(current, new, mode);
                    Returned::Value(found)
                }
                (Operation::WeakCompareAndSet(mode), &[current, new]) => {
                    Returned::Success(self.compare_exchange_weak_with(current, new, mode).is_ok())
                }
                (Operation::Swap(mode), &[value]) => Returned::Value(self.swap_with(value, mode)),
                (Operation::Modify(operator, strength), &[operand]) => {
                    let old = $modify(&self.place(), operator, operand, strength.ordering());
                    Returned::Value(old.ok_or(AccessError::Unsupported(mode))?)
                }
                _ => return Err(AccessError::WrongOperands(mode)),
            })
        }
    };
}
pub(super) use access_method;

/// One arithmetic or bitwise update, as a volatile method and its twin with a mode.
macro_rules! update_methods {
    ($name:ident, $with:ident, $operator:ident, $bound:ident, $java:literal, $summary:literal) => {
        #[doc = $summary]
        /// Returns the old value. It is one volatile read and write.
        #[inline]
        #[doc(alias = $java)]
        #[track_caller]
        pub fn $name(&self, operand: T) -> T
        where
            T: $crate::volatile::$bound,
        {
            self.$with(operand, $crate::volatile::UpdateMode::Volatile)
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), "), in the given mode.")]
        #[inline]
        #[track_caller]
        pub fn $with(&self, operand: T, mode: $crate::volatile::UpdateMode) -> T
        where
            T: $crate::volatile::$bound,
        {
            let operator = $crate::sys::Operator::$operator;
            $crate::volatile::primitive::modify(&self.place(), operator, operand, mode.ordering())
                .expect("the trait bound admits only types with this operator")
        }
    };
}
pub(super) use update_methods;

/// The arithmetic updates that `VarHandle` lacks, which therefore have no twin with a mode.
macro_rules! derived_methods {
    () => {
        /// Subtracts `operand`. Integers wrap. Returns the old value. It is one volatile read and
        /// write.
        #[inline]
        #[doc(alias = "getAndDecrement")]
        #[track_caller]
        pub fn fetch_sub(&self, operand: T) -> T
        where
            T: $crate::volatile::Numeric,
        {
            self.fetch_add(operand.negated())
        }

        /// Keeps the lesser of the value and `operand`, and returns the old value. It is one
        /// volatile read and write, even if the value stays.
        ///
        /// Floats follow Java's `Math.min`: a NaN wins, and `-0.0` is less than `0.0`.
        #[inline]
        #[track_caller]
        pub fn fetch_min(&self, operand: T) -> T
        where
            T: $crate::volatile::Numeric,
        {
            let (Ok(old) | Err(old)) = self.fetch_update(|value| Some(value.lesser(operand)));
            old
        }

        /// Keeps the greater of the value and `operand`, and returns the old value. It is one
        /// volatile read and write, even if the value stays.
        ///
        /// Floats follow Java's `Math.max`: a NaN wins, and `0.0` is greater than `-0.0`.
        #[inline]
        #[track_caller]
        pub fn fetch_max(&self, operand: T) -> T
        where
            T: $crate::volatile::Numeric,
        {
            let (Ok(old) | Err(old)) = self.fetch_update(|value| Some(value.greater(operand)));
            old
        }
    };
}
pub(super) use derived_methods;

/// Every access of a variable that holds a `T`.
macro_rules! value_methods {
    () => {
        $crate::volatile::methods::common_methods!(T);
        $crate::volatile::methods::update_methods! {
            fetch_add, fetch_add_with, Add, Numeric, "getAndAdd", "Adds `operand`. Integers wrap."
        }
        $crate::volatile::methods::derived_methods!();
        $crate::volatile::methods::update_methods! {
            fetch_or, fetch_or_with, Or, Bitwise, "getAndBitwiseOr", "Sets the bits of `operand`."
        }
        $crate::volatile::methods::update_methods! {
            fetch_and, fetch_and_with, And, Bitwise, "getAndBitwiseAnd",
            "Keeps only the bits of `operand`."
        }
        $crate::volatile::methods::update_methods! {
            fetch_xor, fetch_xor_with, Xor, Bitwise, "getAndBitwiseXor",
            "Flips the bits of `operand`."
        }
        $crate::volatile::methods::access_method! {
            T, $crate::volatile::primitive::modify, where T: $crate::volatile::Primitive
        }
    };
}
pub(super) use value_methods;

/// Every access of a variable that holds a `*mut T`. As in Java, a reference has no arithmetic.
macro_rules! pointer_methods {
    () => {
        $crate::volatile::methods::common_methods!(*mut T);
        $crate::volatile::methods::access_method!(*mut T, |_, _, _, _| None);
    };
}
pub(super) use pointer_methods;
