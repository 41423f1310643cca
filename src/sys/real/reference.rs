//! An atomic `Option<Arc<T>>`.

use super::AtomicU64;
pub(crate) use crate::sys::packed_arc::PackedArc as AtomicArc;

/// Lets a model checker run another user of `word` here, before a step that it cannot see.
#[inline(always)]
pub(crate) fn allow_preemption(_word: &AtomicU64) {}
