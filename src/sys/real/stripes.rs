//! The locks of a table's stripes.
//!
//! They are on a fast path, so they open no section. Every table is listed
//! instead, and a thread that is about to fork takes all their locks.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::sync::{BareGuard, BareMutex};

pub(crate) type StripeLock<T> = BareMutex<T>;
pub(crate) type StripeGuard<'a, T> = BareGuard<'a, T>;

/// By the address of each table's stripes.
static TABLES: BareMutex<BTreeMap<usize, Listed>> = BareMutex::new(BTreeMap::new());

struct Listed {
    first: *const (),
    length: usize,
    lock_all: unsafe fn(&Self) -> Box<dyn Guards>,
}

// SAFETY: the pointer is used only to take and release the locks, never to reach what they guard.
unsafe impl Send for Listed {}

trait Guards {}
impl<T> Guards for T {}

/// An `Arc` that is never cloned: unlike a `Box`, it can move while the list points into it.
pub(crate) struct Stripes<T>(Arc<[CachePadded<StripeLock<T>>]>);

impl<T> FromIterator<CachePadded<StripeLock<T>>> for Stripes<T> {
    fn from_iter<I: IntoIterator<Item = CachePadded<StripeLock<T>>>>(locks: I) -> Self {
        let locks: Arc<[_]> = locks.into_iter().collect();
        let (first, length) = (locks.as_ptr().cast::<()>(), locks.len());
        TABLES.lock().insert(first.addr(), Listed { first, length, lock_all: lock_all::<T> });
        Self(locks)
    }
}

impl<T> Deref for Stripes<T> {
    type Target = [CachePadded<StripeLock<T>>];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> Drop for Stripes<T> {
    fn drop(&mut self) {
        TABLES.lock().remove(&self.0.as_ptr().addr());
    }
}

/// # Safety
/// `table` lists a `Stripes<T>`, and stays listed until the result is dropped.
unsafe fn lock_all<T>(table: &Listed) -> Box<dyn Guards> {
    // SAFETY: stripes are taken off the list before they are freed.
    let locks: &[CachePadded<StripeLock<T>>] =
        unsafe { std::slice::from_raw_parts(table.first.cast(), table.length) };
    let guards: Vec<BareGuard<'_, T>> = locks.iter().map(|stripe| stripe.lock()).collect();
    // SAFETY: only the lifetime changes, and the guards are only dropped, while the locks exist.
    unsafe { std::mem::transmute::<Box<dyn Guards + '_>, Box<dyn Guards>>(Box::new(guards)) }
}

/// Every stripe of every table, locked. The fields drop in order, so the list is released last.
pub(crate) struct AllStripes {
    _stripes: Vec<Box<dyn Guards>>,
    _tables: BareGuard<'static, BTreeMap<usize, Listed>>,
}

impl AllStripes {
    pub(crate) fn lock() -> Self {
        let tables = TABLES.lock();
        // SAFETY: each entry has the function for its own type, and the list stays locked.
        let stripes = tables.values().map(|table| unsafe { (table.lock_all)(table) }).collect();
        Self { _stripes: stripes, _tables: tables }
    }
}
