//! One thread's share of a region.

use std::alloc::Layout;
use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;

use super::{OutOfMemory, Region, fit};
use crate::sys::Untracked;

/// An object that doesn't fit goes straight to the region if it takes at least `1 / WASTE_DIVISOR`
/// of a chunk. So a new chunk wastes less than that share of the old one.
const WASTE_DIVISOR: usize = 16;

/// One thread's allocator: it bumps a pointer through a chunk that it has carved from a
/// [`Region`]. HotSpot's thread-local allocation buffer.
///
/// ```
/// use std::alloc::Layout;
/// use jmm::raw::Header;
/// use jmm::runtime::{Buffer, Region};
///
/// let eden = Region::new(1 << 20)?;
/// let mut buffer = Buffer::new(&eden, 4096);
/// let object = buffer.alloc(Layout::new::<Header>())?.cast::<Header>();
/// // SAFETY: the memory is new, and has a header's layout.
/// unsafe { object.write(Header::new()) };
/// jmm::final_field::freeze();
/// assert_eq!(eden.used(), 4096);
/// # Ok::<(), jmm::runtime::OutOfMemory>(())
/// ```
#[doc(alias = "TLAB")]
pub struct Buffer {
    /// The chunk's first free byte, at a multiple of 8.
    cursor: NonNull<u8>,
    /// The address of the chunk's end, or zero for no chunk. It is shared so that a reset can
    /// empty the buffer of a stopped thread.
    limit: Arc<Untracked>,
    region: Region,
    chunk_size: usize,
}

// SAFETY: the cursor points into the region, which the buffer keeps alive, and is never followed.
unsafe impl Send for Buffer {}
// SAFETY: a shared buffer gives no access to the cursor.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// An empty buffer that will take `chunk_size` bytes of `region` at a time, or what is left.
    #[must_use]
    pub fn new(region: &Region, chunk_size: usize) -> Self {
        let cursor = NonNull::<u64>::dangling().cast();
        Self { cursor, limit: region.add_limit(), region: region.clone(), chunk_size }
    }

    /// As [`Region::alloc`], with no locked instruction while the chunk lasts.
    ///
    /// # Errors
    /// If neither the chunk nor the rest of the region has room.
    #[inline]
    pub fn alloc(&mut self, layout: Layout) -> Result<NonNull<u8>, OutOfMemory> {
        self.bump(layout).map_or_else(|| self.alloc_slow(layout), Ok)
    }

    #[inline(always)]
    fn bump(&mut self, layout: Layout) -> Option<NonNull<u8>> {
        let cursor = self.cursor.addr().get();
        let taken = fit(layout, cursor, self.limit.get() as usize)?;
        // SAFETY: both addresses lie from the cursor to the limit. The cursor is not zero, so
        // neither is the limit, which therefore ends the cursor's chunk.
        let (start, end) =
            unsafe { (self.cursor.add(taken.start - cursor), self.cursor.add(taken.end - cursor)) };
        self.cursor = end;
        Some(start)
    }

    #[cold]
    #[inline(never)]
    fn alloc_slow(&mut self, layout: Layout) -> Result<NonNull<u8>, OutOfMemory> {
        if layout.size().max(layout.align()) >= self.chunk_size / WASTE_DIVISOR {
            return self.region.alloc(layout);
        }
        let chunk = self.region.carve(layout, self.chunk_size)?;
        self.cursor = chunk.cast();
        self.limit.set((chunk.addr().get() + chunk.len()) as u64);
        Ok(self.bump(layout).expect("the chunk was carved to fit"))
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.region.remove_limit(&self.limit);
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer")
            .field("region", &self.region)
            .field("chunk_size", &self.chunk_size)
            .finish_non_exhaustive()
    }
}
