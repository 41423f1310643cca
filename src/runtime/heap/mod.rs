//! Bump allocation: a shared region, and the buffers that threads carve from it.
//!
//! Nothing here reads or writes the memory that it hands out, and it hands out only raw pointers.

mod buffer;
mod region;

use std::alloc::Layout;
use std::error::Error;
use std::fmt;
use std::ops::Range;

pub use buffer::Buffer;
pub use region::Region;

/// Every allocation's address and size are multiples of this, which suits a header.
const GRAIN: usize = 8;

/// The addresses that `layout` takes at or after `cursor`, a multiple of [`GRAIN`], if they end by
/// `limit`.
#[inline(always)]
fn fit(layout: Layout, cursor: usize, limit: usize) -> Option<Range<usize>> {
    let mask = layout.align() - 1;
    let start = if layout.align() <= GRAIN { cursor } else { cursor.checked_add(mask)? & !mask };
    // A layout's size is at most `isize::MAX`, so rounding it can't overflow.
    let end = start.checked_add((layout.size() + (GRAIN - 1)) & !(GRAIN - 1))?;
    (end <= limit).then_some(start..end)
}

/// There is no room for an allocation. Nothing was changed, so collect garbage and try again.
///
/// ```
/// use std::alloc::Layout;
/// use jmm::runtime::{OutOfMemory, Region};
///
/// assert_eq!(Region::new(64)?.alloc(Layout::new::<[u8; 65]>()), Err(OutOfMemory));
/// # Ok::<(), OutOfMemory>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "OutOfMemoryError")]
pub struct OutOfMemory;

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("there is no room for the allocation")
    }
}

impl Error for OutOfMemory {}
