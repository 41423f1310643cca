//! Items that are found by index, reused, and never freed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Once;
use super::hidden::Mutex;
use crate::sys::{Untracked, const_fn, tuning};

/// The first chunk's length, as a power of two. Each later chunk is twice the one before.
const FIRST_CHUNK_LOG2: u32 = 3;
const CHUNKS: usize = 30;

/// An item of a [`Pool`] is built from its index.
type Build<T> = fn(u32) -> T;

/// Items that are found by index, reused, and never freed, so a stale index is always safe to follow.
pub(crate) struct Pool<T> {
    chunks: [Once<Box<[T]>>; CHUNKS],
    build: Build<T>,
    limit: u32,
    /// How many indices have ever been asked for.
    issued: Untracked,
    /// Lowest first, so that one burst does not leave later users with large indices.
    free: Mutex<BinaryHeap<Reverse<u32>>>,
}

impl<T> Pool<T> {
    /// A pool of at most `limit` items.
    #[cfg(not(model))]
    pub(crate) const fn new(limit: u32, build: Build<T>) -> Self {
        Self::with_no_chunk(limit, build)
    }

    /// Building a chunk later would order its builder before its users, and could hide a race.
    #[cfg(model)]
    pub(crate) fn new(limit: u32, build: Build<T>) -> Self {
        let pool = Self::with_no_chunk(limit, build);
        pool.chunks[0].set_unshared(pool.build_chunk(0));
        pool
    }

    const_fn! {
        fn with_no_chunk(limit: u32, build: Build<T>) -> Self {
            Self {
                chunks: [const { Once::new() }; CHUNKS],
                build,
                limit,
                issued: Untracked::new(0),
                free: Mutex::new(BinaryHeap::new()),
            }
        }
    }

    /// Takes an index that nobody else has, or `None` at the limit.
    /// Its last [`release`](Self::release) happens-before this returns.
    pub(crate) fn acquire(&self) -> Option<u32> {
        if tuning().recycle
            && let Some(Reverse(index)) = self.free.lock().pop()
        {
            return Some(index);
        }
        u32::try_from(self.issued.add(1)).ok().filter(|&index| index < self.limit)
    }

    pub(crate) fn release(&self, index: u32) {
        if tuning().recycle {
            self.free.lock().push(Reverse(index));
        }
    }

    #[inline]
    pub(crate) fn get(&self, index: u32) -> &T {
        self.peek(index).unwrap_or_else(|| self.get_or_build(index))
    }

    #[cold]
    fn get_or_build(&self, index: u32) -> &T {
        let (chunk, offset) = locate(index);
        &self.chunks[chunk as usize].get_or_init(|| self.build_chunk(chunk))[offset]
    }

    /// As [`get`](Self::get) with no call in it, if the item is known to be built.
    #[inline(always)]
    pub(crate) fn peek(&self, index: u32) -> Option<&T> {
        // The lowest indices are the busiest, and a logarithm is slow on some processors.
        if index < 1 << FIRST_CHUNK_LOG2 {
            return self.chunks[0].get()?.get(index as usize);
        }
        let (chunk, offset) = locate(index);
        self.chunks.get(chunk as usize)?.get()?.get(offset)
    }

    /// Every item that has ever been handed out, by rising index.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        let issued = self.issued.get().min(self.limit.into()) as u32;
        (0..issued).map(|index| self.get(index))
    }

    #[cold]
    fn build_chunk(&self, chunk: u32) -> Box<[T]> {
        let length: u32 = 1 << (FIRST_CHUNK_LOG2 + chunk);
        let first = length - (1 << FIRST_CHUNK_LOG2);
        (first..self.limit.min(first + length)).map(self.build).collect()
    }
}

/// An item's chunk, and its place there.
#[inline(always)]
fn locate(index: u32) -> (u32, usize) {
    let position = index + (1 << FIRST_CHUNK_LOG2);
    let magnitude = position.ilog2();
    (magnitude - FIRST_CHUNK_LOG2, (position - (1 << magnitude)) as usize)
}
