//! Memory for code that may run inside the global allocator, and so must not call it.

use std::alloc::{GlobalAlloc, Layout, System};

/// # Safety
/// As for [`std::alloc::alloc`].
pub(crate) unsafe fn alloc(layout: Layout) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe { System.alloc(layout) }
}

/// # Safety
/// As for [`std::alloc::dealloc`], with a block from [`alloc`].
pub(crate) unsafe fn dealloc(block: *mut u8, layout: Layout) {
    // SAFETY: the caller's promise.
    unsafe { System.dealloc(block, layout) }
}
