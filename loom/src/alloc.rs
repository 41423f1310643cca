//! Memory that must be freed by the end of its execution.

#[doc(no_inline)]
pub use std::alloc::Layout;

#[doc(inline)]
pub use jmm_model::Allocator;
use jmm_model::primitives::{Tracked, note_caller};

#[cfg(not(feature = "own-allocator"))]
#[global_allocator]
static ALLOCATOR: Allocator = Allocator::new();

/// As [`std::alloc::alloc`]. The model fails unless [`dealloc`] frees it.
///
/// # Safety
/// As for std's.
#[track_caller]
pub unsafe fn alloc(layout: Layout) -> *mut u8 {
    note_caller();
    // SAFETY: the caller's promise.
    track(unsafe { std::alloc::alloc(layout) })
}

/// As [`std::alloc::alloc_zeroed`]. The model fails unless [`dealloc`] frees it.
///
/// # Safety
/// As for std's.
#[track_caller]
pub unsafe fn alloc_zeroed(layout: Layout) -> *mut u8 {
    note_caller();
    // SAFETY: the caller's promise.
    track(unsafe { std::alloc::alloc_zeroed(layout) })
}

fn track(memory: *mut u8) -> *mut u8 {
    if !memory.is_null() {
        Tracked::note_allocation(memory.addr());
    }
    memory
}

/// As [`std::alloc::dealloc`], for memory from this module.
///
/// # Safety
/// As for std's.
#[track_caller]
pub unsafe fn dealloc(memory: *mut u8, layout: Layout) {
    note_caller();
    Tracked::note_deallocation(memory.addr());
    // SAFETY: the caller's promise.
    unsafe { std::alloc::dealloc(memory, layout) }
}

/// A value that fails the model if it is leaked.
#[derive(Debug)]
pub struct Track<T> {
    value: T,
    _entry: Entry,
}

#[derive(Debug)]
struct Entry(Tracked);

impl Drop for Entry {
    fn drop(&mut self) {
        self.0.release();
    }
}

impl<T> Track<T> {
    /// Begins to track `value`.
    #[track_caller]
    pub fn new(value: T) -> Self {
        note_caller();
        Self { value, _entry: Entry(Tracked::new("Allocation")) }
    }

    /// The value.
    pub fn get_ref(&self) -> &T {
        &self.value
    }

    /// The value, to change.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.value
    }

    /// Ends the tracking.
    pub fn into_inner(self) -> T {
        self.value
    }
}
