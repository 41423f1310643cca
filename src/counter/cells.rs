//! A map from small keys to padded cells, which only grows, and takes no lock.
//!
//! It is an eight-way tree. A search walks down by the digits of its key until it meets the key's
//! node, or an empty branch, where that node would go. No cell ever moves.
//!
//! Nodes come from the system's allocator and not the global one, which may itself be counting with
//! this map, perhaps under a lock.

use std::alloc::Layout;
use std::ptr;

use crossbeam_utils::CachePadded;

use crate::sys::Ordering::{Acquire, Release};
use crate::sys::{AtomicPtr, AtomicU64, const_fn, heap, tuning};

/// Each branch is null, or owns a node that stays until the map is dropped.
pub(super) struct Cells([AtomicPtr<Node>; 8]);

struct Node {
    key: usize,
    below: Cells,
    /// Apart from the fields above, which other threads read on their way down.
    cell: CachePadded<AtomicU64>,
}

impl Cells {
    const_fn! {
        pub(super) fn new() -> Self {
            const NULL: *mut Node = ptr::null_mut();
            Self([
                AtomicPtr::new(NULL), AtomicPtr::new(NULL), AtomicPtr::new(NULL),
                AtomicPtr::new(NULL), AtomicPtr::new(NULL), AtomicPtr::new(NULL),
                AtomicPtr::new(NULL), AtomicPtr::new(NULL),
            ])
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, key: usize) -> Option<&AtomicU64> {
        self.find(key, follow)
    }

    /// The cell for `key`, which starts as `first` if it is new. `None` if memory has run out.
    #[cold]
    pub(super) fn get_or_insert(&self, key: usize, first: u64) -> Option<&AtomicU64> {
        self.find(key, |branch| follow(branch).or_else(|| grow(branch, key, first)))
    }

    pub(super) fn fold<A>(&self, start: A, step: &impl Fn(A, &AtomicU64) -> A) -> A {
        let nodes = self.0.iter().filter_map(follow);
        nodes.fold(start, |so_far, node| node.below.fold(step(so_far, &node.cell), step))
    }

    #[inline(always)]
    fn find<'a>(
        &'a self,
        key: usize,
        follow: impl Fn(&'a AtomicPtr<Node>) -> Option<&'a Node>,
    ) -> Option<&'a AtomicU64> {
        let bits = tuning().lane_bits;
        let branch = |cells: &'a Self, digits: usize| &cells.0[digits % (1 << bits)];
        let (mut node, mut digits) = (follow(branch(self, key))?, key);
        while node.key != key {
            digits >>= bits;
            node = follow(branch(&node.below, digits))?;
        }
        Some(&node.cell)
    }
}

impl Drop for Cells {
    fn drop(&mut self) {
        let nodes = self.0.iter_mut().map(|branch| *branch.get_mut());
        for node in nodes.filter(|node| !node.is_null()) {
            // SAFETY: a branch owns its node, and is not used again.
            unsafe { free(node) };
        }
    }
}

#[inline(always)]
fn follow(branch: &AtomicPtr<Node>) -> Option<&Node> {
    // Acquire: pairs with the release in `grow`.
    // SAFETY: the node was filled before that release, and stays while the branch is borrowed.
    unsafe { branch.place().load(Acquire).as_ref() }
}

/// Hangs a new node on an empty branch, and returns it, or the one that another thread hung first.
fn grow(branch: &AtomicPtr<Node>, key: usize, first: u64) -> Option<&Node> {
    // SAFETY: a node's size is not zero.
    let mine: *mut Node = unsafe { heap::alloc(Layout::new::<Node>()) }.cast();
    if mine.is_null() {
        return None;
    }
    // SAFETY: the memory is new, and laid out for a node.
    unsafe { mine.write(Node { key, below: Cells::new(), cell: AtomicU64::new(first).into() }) };
    // Release: pairs with `follow`. Acquire: pairs with the winner's release.
    match branch.place().compare_exchange(ptr::null_mut(), mine, Release, Acquire) {
        // SAFETY: the branch now owns the node, which stays while the branch is borrowed.
        Ok(_) => Some(unsafe { &*mine }),
        // SAFETY: no other thread has seen this node, and the winner's is as in `follow`.
        Err(winner) => unsafe {
            free(mine);
            Some(&*winner)
        },
    }
}

/// # Safety
/// `node` was made by [`grow`], and nothing uses it again.
unsafe fn free(node: *mut Node) {
    // SAFETY: the caller's promise.
    unsafe {
        node.drop_in_place();
        heap::dealloc(node.cast(), Layout::new::<Node>());
    }
}
