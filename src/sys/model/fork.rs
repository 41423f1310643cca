//! A model can't fork, so its locks need no telling apart, and its tables no list.

use crossbeam_utils::CachePadded;

pub(crate) use super::{Mutex as BareMutex, MutexGuard as BareGuard};

pub(crate) type StripeLock<T> = super::hidden::Mutex<T>;
pub(crate) type Stripes<T> = Box<[CachePadded<StripeLock<T>>]>;

pub(crate) struct AllStripes;

impl AllStripes {
    pub(crate) fn lock() -> Self {
        Self
    }
}
