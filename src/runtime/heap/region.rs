//! The memory that all threads allocate from.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;

use super::{GRAIN, OutOfMemory, fit};
use crate::internal::hidden::Mutex;
use crate::sys::Ordering::Relaxed;
use crate::sys::{self, AtomicU64, Untracked};

/// A block of memory that threads allocate from without a lock, and that is freed all at once.
///
/// A clone is another handle to the same block, which lives until the last handle and the last
/// [`Buffer`](super::Buffer) are gone. It runs no destructors.
///
/// ```
/// use std::alloc::Layout;
/// use jmm::runtime::Region;
///
/// let region = Region::new(1 << 20)?;
/// let object = region.alloc(Layout::new::<[u64; 4]>())?;
/// assert!(region.contains(object.as_ptr()));
/// assert_eq!(region.used(), 32);
/// // SAFETY: no other thread has the region, and `object` is not used again.
/// unsafe { region.reset() };
/// assert_eq!(region.used(), 0);
/// # Ok::<(), jmm::runtime::OutOfMemory>(())
/// ```
#[derive(Clone)]
pub struct Region(Arc<Block>);

struct Block {
    base: NonNull<u8>,
    layout: Layout,
    /// Bytes handed out, a multiple of [`GRAIN`]. All accesses are relaxed: ranges that it gives
    /// out do not overlap, except across a reset, whose caller orders them.
    used: AtomicU64,
    /// Where each buffer's chunk ends, under the address of that number.
    limits: Mutex<BTreeMap<usize, Arc<Untracked>>>,
}

// SAFETY: the block owns its memory and never accesses it, and any thread may free it.
unsafe impl Send for Block {}
// SAFETY: as above. `base` is only read, and the other fields are `Sync`.
unsafe impl Sync for Block {}

impl Region {
    /// Takes `capacity` bytes, rounded up to a positive multiple of 8, from the global allocator.
    ///
    /// # Errors
    /// If the allocator has no such block.
    pub fn new(capacity: usize) -> Result<Self, OutOfMemory> {
        let layout = Layout::from_size_align(capacity.max(1), GRAIN).map_err(|_| OutOfMemory)?;
        let layout = layout.pad_to_align();
        // SAFETY: the size is not zero.
        let base = NonNull::new(unsafe { alloc::alloc(layout) }).ok_or(OutOfMemory)?;
        let (used, limits) = (AtomicU64::new(0), Mutex::new(BTreeMap::new()));
        Ok(Self(Arc::new(Block { base, layout, used, limits })))
    }

    /// Allocates by one compare-and-swap. A [`Buffer`](super::Buffer) does it with none.
    ///
    /// The memory is uninitialised, aligned to 8 at least, and the caller's alone until the region
    /// is reset or freed. Write the object's header, length and default values, and then
    /// [`freeze`](crate::final_field::freeze), since the program may publish it by a race.
    ///
    /// # Errors
    /// If the rest of the region is too small.
    pub fn alloc(&self, layout: Layout) -> Result<NonNull<u8>, OutOfMemory> {
        self.carve(layout, 0).map(NonNull::cast)
    }

    /// The region's size in bytes.
    #[must_use]
    pub fn capacity(&self) -> usize {
        self.0.layout.size()
    }

    /// The bytes handed out since the last reset, with all of each buffer's chunk.
    #[must_use]
    pub fn used(&self) -> usize {
        self.0.used.load(Relaxed) as usize
    }

    /// Whether `pointer` points into the region.
    #[inline]
    #[must_use]
    pub fn contains<T: ?Sized>(&self, pointer: *const T) -> bool {
        pointer.addr().wrapping_sub(self.0.base.addr().get()) < self.0.layout.size()
    }

    /// Frees every allocation and empties every buffer, so that each carves a new chunk when next
    /// used. A collector calls it once it has copied the live objects out.
    ///
    /// # Safety
    /// Every allocation from this region or its buffers must happen-before this call or after it,
    /// as when the world is stopped. Memory from before must not be used afterwards.
    pub unsafe fn reset(&self) {
        for limit in self.0.limits.lock().values() {
            limit.set(0);
        }
        self.0.used.store(0, Relaxed);
    }

    /// Takes room for `layout`, and more after it, up to `wanted` bytes in all.
    pub(super) fn carve(
        &self,
        layout: Layout,
        wanted: usize,
    ) -> Result<NonNull<[u8]>, OutOfMemory> {
        let base = self.0.base.addr().get();
        let limit = base + self.capacity();
        let mut used = self.0.used.load(Relaxed);
        loop {
            let needed = fit(layout, base + used as usize, limit).ok_or(OutOfMemory)?;
            let end = needed.start.saturating_add(wanted & !(GRAIN - 1)).clamp(needed.end, limit);
            match self.0.used.compare_exchange_weak(used, (end - base) as u64, Relaxed, Relaxed) {
                Ok(_) => {
                    // SAFETY: `fit` has kept the address inside the block, or just at its end.
                    let start = unsafe { self.0.base.add(needed.start - base) };
                    return Ok(NonNull::slice_from_raw_parts(start, end - needed.start));
                }
                Err(newer) => used = newer,
            }
        }
    }

    /// A limit for a new buffer, which each reset sets to zero.
    pub(super) fn add_limit(&self) -> Arc<Untracked> {
        let limit = Arc::new(Untracked::new(0));
        self.0.limits.lock().insert(Arc::as_ptr(&limit).addr(), Arc::clone(&limit));
        limit
    }

    pub(super) fn remove_limit(&self, limit: &Arc<Untracked>) {
        if !sys::abandoned() {
            self.0.limits.lock().remove(&Arc::as_ptr(limit).addr());
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.base.as_ptr(), self.layout) };
    }
}

impl fmt::Debug for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Region")
            .field("used", &self.used())
            .field("capacity", &self.capacity())
            .finish()
    }
}
