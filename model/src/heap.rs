//! A global allocator that lets the search see the heap. Outside an execution it passes each call on.
//!
//! Inside one it hands out rising addresses from a large *chunk*, and uses none twice. So:
//!
//! - how two addresses compare depends only on the schedule;
//! - freed memory stays as it was, and an access to it can be reported;
//! - each block has a record of who made it and when. A `const fn new` can't tell the model that it has run, so
//!   this stands in for it: a block's allocation must happen-before each access to what lies there.
//!
//! The next execution starts from the same address again. It steps over the *survivors*, which are the blocks that
//! earlier ones have not freed. Any OS thread may free those, and the last user of a chunk frees that.

#![cfg_attr(engine = "loom", allow(dead_code, reason = "only the search uses chunks"))]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use crate::basics::{Line, with_local};

const FIRST_CHUNK: usize = 4 << 20;
/// Stepping over survivors takes time. With more than this, later executions start after them all.
const MOST_SURVIVORS: usize = 256;

/// A global allocator with which a model finds more faults on the heap, and gets the same addresses' order in each execution.
///
/// In an execution of the search it never reuses an address, and it notes who has allocated and freed each block.
/// At any other time it passes each call on to `A`.
#[derive(Debug, Default)]
pub struct Allocator<A = System>(A);

impl Allocator {
    /// Over the system's allocator.
    #[must_use]
    pub const fn new() -> Self {
        Self(System)
    }
}

impl<A> Allocator<A> {
    /// Over another allocator.
    pub const fn over(other: A) -> Self {
        Self(other)
    }
}

/// It lies just before every block.
#[repr(C, align(16))]
struct Header {
    /// Null for a block from the other allocator, whose other fields mean nothing.
    chunk: *const Chunk,
    /// Of its [`Block`], for as long as it is `LIVE`.
    index: u32,
    state: AtomicU32,
}

/// Allocated in the present execution.
const LIVE: u32 = 0;
const SURVIVOR: u32 = 1;
const FREED: u32 = 2;

/// It lies at the start of its memory.
struct Chunk {
    /// Its survivors, and one for the arena while that allocates from it.
    users: AtomicUsize,
    layout: Layout,
    /// The address of that arena.
    owner: usize,
}

/// A moment in one of the model's threads.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stamp {
    pub(crate) thread: usize,
    /// That of the thread's next event. 0 happens-before everything.
    pub(crate) time: u32,
    /// Of the thread's last call.
    pub(crate) line: Option<Line>,
}

#[derive(Clone, Copy)]
pub(crate) struct Block {
    start: NonNull<u8>,
    size: usize,
    pub(crate) made: Stamp,
    pub(crate) freed: Option<Stamp>,
}

impl Block {
    fn header(&self) -> *const Header {
        header_of(self.start.as_ptr())
    }

    fn end(&self) -> usize {
        self.start.addr().get() + self.size
    }
}

#[derive(Default)]
struct Arena {
    /// Those of the present execution, each with the index of its first block. It allocates from the last.
    chunks: Vec<(NonNull<Chunk>, usize)>,
    /// Addresses in that chunk.
    start: usize,
    cursor: usize,
    end: usize,
    /// Those in that chunk after `start`, in order, and how many the cursor has passed.
    survivors: Vec<Block>,
    passed: usize,
    blocks: Vec<Block>,
}

struct Local {
    /// It is borrowed while the arena allocates for itself, which then goes to the other allocator.
    arena: RefCell<ManuallyDrop<Option<Arena>>>,
    is_active: Cell<bool>,
    now: Cell<Stamp>,
}

std::thread_local! {
    static LOCAL: Local = const {
        Local {
            arena: RefCell::new(ManuallyDrop::new(None)),
            is_active: Cell::new(false),
            now: Cell::new(Stamp { thread: 0, time: 0, line: None }),
        }
    };
}

fn with_arena<R>(body: impl FnOnce(&mut Arena, &Local) -> R) -> Option<R> {
    with_local(&LOCAL, |local| Some(body(local.arena.try_borrow_mut().ok()?.as_mut()?, local)))
}

fn header_of(block: *mut u8) -> *mut Header {
    block.cast::<Header>().wrapping_sub(1)
}

/// What the other allocator is asked for, and where the block lies in that.
fn with_header(layout: Layout) -> Option<(Layout, usize)> {
    let align = layout.align().max(align_of::<Header>());
    Some((Layout::from_size_align(layout.size().checked_add(align)?, align).ok()?, align))
}

/// `allocate` returns null, or memory of the layout that it is given.
fn allocate_elsewhere(layout: Layout, allocate: impl FnOnce(Layout) -> *mut u8) -> *mut u8 {
    let Some((outer, offset)) = with_header(layout) else { return ptr::null_mut() };
    let memory = allocate(outer);
    if memory.is_null() {
        return memory;
    }
    let block = memory.wrapping_add(offset);
    let header = Header { chunk: ptr::null(), index: 0, state: AtomicU32::new(LIVE) };
    // SAFETY: the offset is a multiple of a header's size and alignment.
    unsafe { header_of(block).write(header) };
    block
}

fn allocate_in_execution(layout: Layout) -> Option<*mut u8> {
    with_arena(|arena, local| local.is_active.get().then(|| arena.allocate(layout, local)))?
}

// SAFETY: a block from the other allocator is a part of what that has returned. One from a chunk overlaps no
// other that is in use: the cursor only rises in an execution, and steps over every survivor.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the layout has room for a header, and so is not empty.
        let allocate = |outer: Layout| unsafe { self.0.alloc(outer) };
        allocate_in_execution(layout).unwrap_or_else(|| allocate_elsewhere(layout, allocate))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let Some(block) = allocate_in_execution(layout) else {
            // SAFETY: as in `alloc`.
            return allocate_elsewhere(layout, |outer| unsafe { self.0.alloc_zeroed(outer) });
        };
        if !block.is_null() {
            // SAFETY: the block is new, and has that size.
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let header = header_of(block);
        // SAFETY: the caller's block is from here, and is in use. So it has a header, which says from where, and
        // `with_header` has accepted its layout.
        unsafe {
            if (*header).chunk.is_null() {
                let (outer, offset) = with_header(layout).unwrap_unchecked();
                self.0.dealloc(block.sub(offset), outer);
            } else {
                free_in_chunk(header);
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as in `dealloc`. The caller promises that the new size is valid.
        unsafe {
            let new_layout = Layout::from_size_align_unchecked(size, layout.align());
            if (*header_of(block)).chunk.is_null() {
                let (old, offset) = with_header(layout).unwrap_unchecked();
                let grow = |outer: Layout| self.0.realloc(block.sub(offset), old, outer.size());
                return allocate_elsewhere(new_layout, grow);
            }
            let new = self.alloc(new_layout);
            if !new.is_null() {
                new.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            new
        }
    }
}

/// # Safety
/// The header is that of a block in a chunk, which is in use.
#[inline]
unsafe fn free_in_chunk(header: *const Header) {
    // SAFETY: the block keeps its chunk until it is marked as freed, and a survivor until `release`.
    unsafe {
        let (chunk, state) = ((*header).chunk, &(*header).state);
        let is_own = with_local(&LOCAL, |local| ptr::from_ref(local).addr() == (*chunk).owner);
        // Relaxed: only the owner makes a block a survivor, and looks whether it is freed.
        if is_own && state.load(Relaxed) == LIVE {
            let index = (*header).index as usize;
            with_arena(|arena, local| arena.blocks[index].freed = Some(local.now.get()));
            state.store(FREED, Relaxed);
        // AcqRel: pairs with the owner's accesses in `end_execution`, which may then reuse the memory.
        } else if state.swap(FREED, AcqRel) == SURVIVOR {
            release(chunk);
        }
    }
}

/// # Safety
/// The caller is one of the chunk's users, and does not use it again.
unsafe fn release(chunk: *const Chunk) {
    // SAFETY: the caller's promise. AcqRel: each user's accesses come before the last one's freeing.
    unsafe {
        if (*chunk).users.fetch_sub(1, AcqRel) == 1 {
            System.dealloc(chunk.cast_mut().cast(), (*chunk).layout);
        }
    }
}

impl Arena {
    #[inline]
    fn allocate(&mut self, layout: Layout, local: &Local) -> *mut u8 {
        let Ok(index) = u32::try_from(self.blocks.len()) else { return ptr::null_mut() };
        let Some(address) = self.find_room(layout).or_else(|| self.grow(layout, local)) else {
            return ptr::null_mut();
        };
        let chunk = self.chunks[self.chunks.len() - 1].0;
        // SAFETY: the address, and room for a header before it, are in that chunk and in no block.
        let start = unsafe {
            let start = chunk.cast::<u8>().add(address - chunk.addr().get());
            let header = Header { chunk: chunk.as_ptr(), index, state: AtomicU32::new(LIVE) };
            header_of(start.as_ptr()).write(header);
            start
        };
        self.blocks.push(Block { start, size: layout.size(), made: local.now.get(), freed: None });
        start.as_ptr()
    }

    #[inline]
    fn find_room(&mut self, layout: Layout) -> Option<usize> {
        let mask = layout.align().max(align_of::<Header>()) - 1;
        loop {
            let address = self.cursor.checked_add(size_of::<Header>() + mask)? & !mask;
            let end = address.checked_add(layout.size())?;
            match self.survivors.get(self.passed) {
                Some(survivor) if survivor.header().addr() < end => {
                    self.cursor = survivor.end();
                    self.passed += 1;
                }
                _ if end <= self.end => {
                    self.cursor = end;
                    return Some(address);
                }
                _ => return None,
            }
        }
    }

    /// Each further chunk of an execution is twice the last, so that soon one is enough.
    #[cold]
    fn grow(&mut self, wanted: Layout, local: &Local) -> Option<usize> {
        let needed = wanted.size().checked_add(wanted.align())?.checked_add(4096)?;
        let last = self.chunks.last().map_or(0, |(chunk, _)| self.end - chunk.addr().get());
        let size = needed.max(last.saturating_mul(2)).max(FIRST_CHUNK);
        let layout = Layout::from_size_align(size, align_of::<Header>()).ok()?;
        // SAFETY: the layout is not empty, and fits a chunk.
        let chunk = unsafe {
            let chunk = NonNull::new(System.alloc(layout))?.cast::<Chunk>();
            let owner = ptr::from_ref(local).addr();
            chunk.write(Chunk { users: AtomicUsize::new(1), layout, owner });
            chunk
        };
        self.chunks.push((chunk, self.blocks.len()));
        self.start = chunk.addr().get() + size_of::<Chunk>();
        self.cursor = self.start;
        self.end = chunk.addr().get() + size;
        self.survivors.clear();
        self.find_room(wanted)
    }

    fn end_execution(&mut self) {
        let Some(&(chunk, first_block)) = self.chunks.last() else { return };
        // SAFETY: the arena is a user of each chunk that it lists, and has reused no header of these blocks.
        // Acquire: pairs with the swap in `free_in_chunk`.
        unsafe {
            for (index, block) in self.blocks.iter().enumerate().filter(|it| it.1.freed.is_none()) {
                let header = &*block.header();
                // Relaxed: the arena's own share keeps the chunk meanwhile.
                (*header.chunk).users.fetch_add(1, Relaxed);
                if header.state.compare_exchange(LIVE, SURVIVOR, AcqRel, Acquire).is_err() {
                    release(header.chunk);
                } else if index >= first_block {
                    self.survivors.push(*block);
                }
            }
            self.survivors.retain(|block| (*block.header()).state.load(Acquire) == SURVIVOR);
            for (earlier, _) in self.chunks.drain(..).filter(|it| it.0 != chunk) {
                release(earlier.as_ptr());
            }
        }
        self.chunks.push((chunk, 0));
        self.blocks.clear();
        self.survivors.sort_unstable_by_key(|block| block.start);
        if self.survivors.len() > MOST_SURVIVORS {
            self.start = self.survivors[self.survivors.len() - 1].end();
            self.survivors.clear();
        }
        self.cursor = self.start;
        self.passed = 0;
        // An execution that went on into another chunk would get its addresses in another order.
        if self.start - chunk.addr().get() > self.end - self.start {
            self.leave_chunk();
        }
    }

    /// Between executions.
    fn leave_chunk(&mut self) {
        if let Some((chunk, _)) = self.chunks.pop() {
            // SAFETY: the arena was a user, and now forgets all that it knows of the chunk.
            unsafe { release(chunk.as_ptr()) };
        }
        self.survivors.clear();
        self.start = 0;
        self.cursor = 0;
        self.end = 0;
    }

    fn find(&self, address: usize) -> Option<usize> {
        let mut end = self.blocks.len();
        for &(_, first) in self.chunks.iter().rev() {
            let blocks = &self.blocks[first..end];
            let count = blocks.partition_point(|block| block.start.addr().get() <= address);
            if blocks[..count].last().is_some_and(|block| address < block.end()) {
                return Some(first + count - 1);
            }
            end = first;
        }
        None
    }
}

pub(crate) fn begin_execution() {
    with_local(&LOCAL, |local| {
        local.arena.borrow_mut().get_or_insert_default().end_execution();
        local.now.take();
        local.is_active.set(true);
    });
}

/// What is allocated from here until the next execution is not the model's.
pub(crate) fn end_execution() {
    with_local(&LOCAL, |local| local.is_active.set(false));
}

/// For an OS thread that will run no more executions.
pub(crate) fn end_search() {
    end_execution();
    with_arena(|arena, _| {
        arena.end_execution();
        arena.leave_chunk();
        *arena = Arena::default();
    });
}

/// Says who makes and frees the next blocks, and returns who did.
#[inline]
pub(crate) fn set_stamp(now: Stamp) -> Stamp {
    with_local(&LOCAL, |local| local.now.replace(now))
}

/// Runs `body`, whose blocks are for a static, and so were there before any thread.
pub(crate) fn unowned<R>(body: impl FnOnce() -> R) -> R {
    let stamp = set_stamp(Stamp::default());
    let result = body();
    set_stamp(stamp);
    result
}

/// Runs `body`, whose blocks are not the model's.
pub(crate) fn outside_execution<R>(body: impl FnOnce() -> R) -> R {
    let was_active = with_local(&LOCAL, |local| local.is_active.replace(false));
    let result = body();
    with_local(&LOCAL, |local| local.is_active.set(was_active));
    result
}

/// Whether a block of the present execution has this address.
pub(crate) fn contains(address: usize) -> bool {
    with_arena(|arena, _| arena.find(address)).flatten().is_some()
}

/// Whether the program's global allocator is an [`Allocator`]. For the search's OS thread, in an execution.
pub(crate) fn is_installed() -> bool {
    with_arena(|arena, _| !arena.chunks.is_empty()) == Some(true)
}

/// Remembers in which block a value lay when it was last used.
#[derive(Default)]
pub(crate) struct BlockCache {
    /// Where the value lay.
    address: Cell<usize>,
    /// The index of the block that has that address.
    index: Cell<Option<u32>>,
}

impl BlockCache {
    /// The block that `self` lies in, if that is from the present execution.
    #[inline]
    pub(crate) fn block(&self) -> Option<Block> {
        let address = ptr::from_ref(self).addr();
        with_arena(|arena, _| {
            if self.address.get() != address {
                self.address.set(address);
                self.index.set(arena.find(address).map(|index| index as u32));
            }
            arena.blocks.get(self.index.get()? as usize).copied()
        })?
    }
}
