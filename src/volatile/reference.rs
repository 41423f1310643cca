//! A volatile reference that counts its referent.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;
use std::{fmt, ptr};

#[cfg(not(model))]
use super::packed_arc::PackedArc as AtomicArc;
use super::packed_arc::Protected;
#[cfg(model)]
use super::stand_in::AtomicArc;
use crate::sys::const_fn;

/// A Java `volatile` reference field, or an `AtomicReference`. `None` is null.
///
/// Every access is volatile: it falls in the same order as those of a [`Volatile`](super::Volatile),
/// and a write happens-before each later read.
///
/// [`read`](Self::read) writes only to the calling thread's own memory, so readers do not slow each
/// other, and while writes are rare it has no fence. No access takes a lock. A write looks at the
/// threads that have read the variable of late, and may issue a [heavy fence](crate::barrier::heavy)
/// after thousands of reads.
///
/// A write that races with reads may hold extra references to an object until it returns, and so
/// may be the one to drop it. A linked list drops its nodes with [`drop_chain`](Self::drop_chain).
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

    /// Drops the reference, and in a loop each object that this frees, by following `next`. It stops at
    /// one that has another owner. The variable is left null.
    ///
    /// Call it in the destructor of a list's node. Otherwise a chain drops recursively, as one of
    /// `Arc`s does, and some tens of thousands of nodes overflow the stack. The variable can't do this
    /// unasked: a field's object may borrow from a later field, so its drop must not be put off.
    ///
    /// ```
    /// use std::sync::Arc;
    ///
    /// struct Node {
    ///     next: jmm::VolatileArc<Node>,
    /// }
    ///
    /// impl Drop for Node {
    ///     fn drop(&mut self) {
    ///         self.next.drop_chain(|node| &mut node.next);
    ///     }
    /// }
    ///
    /// let link = |next, _| Some(Arc::new(Node { next: jmm::VolatileArc::new(next) }));
    /// drop((0..1_000_000).fold(None, link));
    /// ```
    pub fn drop_chain(&mut self, mut next: impl FnMut(&mut T) -> &mut Self) {
        let mut link = std::mem::take(self);
        while let Some(mut node) = link.into_inner().and_then(Arc::into_inner) {
            link = std::mem::take(next(&mut node));
        }
    }

    /// A volatile read that borrows the object. It is the fastest way to read.
    ///
    /// The guard holds up no write. The object lives until its last guard or reference goes.
    ///
    /// ```
    /// let name = jmm::VolatileArc::from(std::sync::Arc::new("old"));
    /// let seen = name.read().unwrap();
    /// name.store(None);
    /// assert_eq!(*seen, "old");
    /// ```
    #[inline(always)]
    #[must_use]
    #[track_caller]
    pub fn read(&self) -> Option<ArcGuard<'_, T>> {
        crate::sys::note_caller();
        Some(ArcGuard(self.0.read()?, PhantomData))
    }

    /// A volatile read that clones the reference.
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
        let mut seen = self.load();
        loop {
            match self.compare_exchange(seen.as_ref(), update(seen.as_ref())) {
                Ok(old) => {
                    // Rust would leak a result that is ready when a parameter's destructor panics.
                    drop(update);
                    return old;
                }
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

/// An object that was [read](VolatileArc::read) from a [`VolatileArc`], and lives as long as this.
///
/// A thread may hold any number. Past six at once, each costs what a [`load`](VolatileArc::load) does.
///
/// ```
/// use std::sync::Arc;
///
/// let limit = jmm::VolatileArc::from(Arc::new(10));
/// let kept: Option<Arc<u32>> = limit.read().filter(|it| **it > 5).map(jmm::ArcGuard::into_arc);
/// assert_eq!(kept.as_deref(), Some(&10));
/// ```
///
/// It stays on the thread that made it:
///
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<jmm::ArcGuard<'static, ()>>();
/// ```
///
/// Nor can it outlive the variable:
///
/// ```compile_fail,E0505
/// let variable = jmm::VolatileArc::from(std::sync::Arc::new(1));
/// let _guard = variable.read();
/// drop(variable);
/// ```
pub struct ArcGuard<'a, T>(Protected<T>, PhantomData<&'a VolatileArc<T>>);

// SAFETY: a shared guard gives only `&T`.
unsafe impl<T: Sync> Sync for ArcGuard<'_, T> {}

impl<T> ArcGuard<'_, T> {
    /// A reference to the object, which borrows nothing and can go to another thread.
    #[inline]
    #[must_use]
    pub fn into_arc(guard: Self) -> Arc<T> {
        guard.0.to_arc()
    }
}

/// With this, the guard's borrow of the variable lasts until it is dropped.
impl<T> Drop for ArcGuard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        #[cfg(model)]
        crate::sys::step_before_drop();
    }
}

impl<T> Deref for ArcGuard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.0.get()
    }
}

impl<T: fmt::Debug> fmt::Debug for ArcGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}
