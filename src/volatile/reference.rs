//! A volatile reference that counts its referent.

use std::sync::Arc;
use std::{fmt, ptr};

use crate::sys::{AtomicArc, const_fn};

/// A Java `volatile` reference field, or an `AtomicReference`. `None` is null.
///
/// Every access is volatile: it falls in the same order as those of a [`Volatile`](super::Volatile),
/// and a write happens-before each later read. No access takes a lock or allocates, and none costs
/// more for the number of threads that the process has or had. A thread waits for others only if
/// 255 are in the middle of loading this variable at once, or 3 where addresses exceed 48 bits.
///
/// A call that races with others may hold extra references to an object until it returns, and so
/// may be the one to drop it. Dropping the variable drops its reference, so a long chain of objects
/// drops recursively.
///
/// ```
/// use std::sync::Arc;
///
/// use jmm::VolatileArc;
///
/// static NAME: VolatileArc<String> = VolatileArc::null();
///
/// let first = Arc::new("first".to_owned());
/// assert!(NAME.compare_exchange(None, Some(first.clone())).is_ok());
///
/// // As with Java's `==`, an equal object is not the same object.
/// let equal = Arc::new("first".to_owned());
/// assert!(NAME.compare_exchange(Some(&equal), None).is_err());
/// assert!(NAME.compare_exchange(Some(&first), None).is_ok());
/// ```
///
/// Threads share the referent, so the cell can be shared only if that can:
///
/// ```compile_fail,E0277
/// static SHARED: jmm::VolatileArc<std::cell::Cell<i32>> = jmm::VolatileArc::null();
/// ```
///
/// Nor can it be lent out as a variable of shorter-lived objects:
///
/// ```compile_fail
/// use jmm::VolatileArc;
///
/// fn shorten<'a>(cell: &'a VolatileArc<&'static str>) -> &'a VolatileArc<&'a str> {
///     cell
/// }
/// ```
#[doc(alias = "AtomicReference")]
pub struct VolatileArc<T>(AtomicArc<T>);

impl<T> VolatileArc<T> {
    const_fn! {
        /// A variable that holds null.
        #[must_use]
        pub fn null() -> Self {
            Self(AtomicArc::null())
        }
    }

    /// A variable that holds `value`.
    #[must_use]
    pub fn new(value: Option<Arc<T>>) -> Self {
        Self(AtomicArc::new(value))
    }

    /// The last reference written.
    #[must_use]
    pub fn into_inner(self) -> Option<Arc<T>> {
        self.0.into_inner()
    }

    /// A volatile read.
    #[inline]
    #[must_use]
    #[doc(alias = "get")]
    #[track_caller]
    pub fn load(&self) -> Option<Arc<T>> {
        crate::sys::note_caller();
        self.0.load()
    }

    /// A volatile write. It drops the reference that it replaces.
    #[inline]
    #[doc(alias = "set")]
    #[track_caller]
    pub fn store(&self, value: Option<Arc<T>>) {
        crate::sys::note_caller();
        self.0.store(value);
    }

    /// Writes `value` and returns the old reference, as one volatile read and write.
    #[inline]
    #[doc(alias = "getAndSet")]
    #[track_caller]
    pub fn swap(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        crate::sys::note_caller();
        self.0.swap(value)
    }

    /// Writes `new` if the variable refers to the very object `current`, and returns the old
    /// reference, as one volatile read and write.
    ///
    /// # Errors
    /// The reference that was found, if it is another. The access was then a volatile read, and
    /// `new` is dropped.
    #[inline]
    #[doc(alias("compareAndSet", "compareAndExchange"))]
    #[track_caller]
    pub fn compare_exchange(
        &self,
        current: Option<&Arc<T>>,
        new: Option<Arc<T>>,
    ) -> Result<Option<Arc<T>>, Option<Arc<T>>> {
        crate::sys::note_caller();
        let identity = |value: Option<&Arc<T>>| value.map_or(ptr::null(), Arc::as_ptr);
        let found = self.0.compare_and_swap(current, new);
        if identity(found.as_ref()) == identity(current) { Ok(found) } else { Err(found) }
    }

    /// Replaces the reference with `update` of it, as one volatile read and write, and returns the
    /// old reference.
    ///
    /// `update` runs again whenever another thread has changed the reference meanwhile.
    ///
    /// ```
    /// use std::sync::Arc;
    ///
    /// let listeners = jmm::VolatileArc::from(Arc::new(vec!["log"]));
    /// listeners.update(|old| Some(Arc::new([&old?[..], &["audit"]].concat())));
    /// assert_eq!(*listeners.load().unwrap(), ["log", "audit"]);
    /// ```
    #[doc(alias("getAndUpdate", "getAndAccumulate", "rcu"))]
    #[track_caller]
    pub fn update(
        &self,
        mut update: impl FnMut(Option<&Arc<T>>) -> Option<Arc<T>>,
    ) -> Option<Arc<T>> {
        let mut seen: Option<Arc<T>> = self.load();
        loop {
            match self.compare_exchange(seen.as_ref(), update(seen.as_ref())) {
                Ok(old) => return old,
                Err(found) => seen = found,
            }
        }
    }
}

/// Null.
impl<T> Default for VolatileArc<T> {
    fn default() -> Self {
        Self::null()
    }
}

impl<T> From<Arc<T>> for VolatileArc<T> {
    fn from(value: Arc<T>) -> Self {
        Self::new(Some(value))
    }
}

impl<T: fmt::Debug> fmt::Debug for VolatileArc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VolatileArc").field(&self.load()).finish()
    }
}
