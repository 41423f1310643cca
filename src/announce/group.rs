//! The memory of the table's blocks, which grows by a group at a time and never shrinks.
//!
//! Groups come from the system's allocator and not the global one, which may itself be reading.

use std::alloc::{Layout, handle_alloc_error};
use std::ptr;

use super::{Block, SLOTS, Slot, empty_block, repeat};
use crate::sys::Ordering::{Acquire, Release};
use crate::sys::{AtomicPtr, AtomicU64, Untracked, global, heap};

/// Blocks in a group.
pub(super) const WIDTH: usize = if cfg!(model) { 2 } else { 64 };
/// Enough for a million threads, but in WebAssembly, whose memory is taken whether it is used or not.
pub(super) const GROUPS: usize = if cfg!(any(model, target_family = "wasm")) { 3 } else { 1 << 14 };

struct Group {
    blocks: [Block; WIDTH],
    /// By block, for dumps: its owner's thread id.
    owners: [Untracked; WIDTH],
}

struct Groups {
    first: Group,
    /// Each is null, or owns a group.
    later: [AtomicPtr<Group>; GROUPS - 1],
}

global! {
    static ALL: Groups = Groups {
        first: Group {
            blocks: repeat![empty_block!(); WIDTH],
            owners: repeat![Untracked::new(0); WIDTH],
        },
        later: repeat![AtomicPtr::new(ptr::null_mut()); GROUPS - 1],
    };
}

crate::sys::const_fn! {
    pub(super) fn prepare() {
        ALL.prepare();
    }
}

#[inline]
pub(super) fn block(index: usize) -> &'static Block {
    &group(index / WIDTH).blocks[index % WIDTH]
}

pub(super) fn owner(index: usize) -> &'static Untracked {
    &group(index / WIDTH).owners[index % WIDTH]
}

#[inline]
fn group(number: usize) -> &'static Group {
    let Some(later) = number.checked_sub(1) else { return &ALL.first };
    let place = &ALL.later[later];
    // Acquire: pairs with the release in `grow`.
    // SAFETY: the group was filled before that release, and is never freed.
    unsafe { place.place().load(Acquire).as_ref() }.unwrap_or_else(|| grow(place))
}

/// Puts a new group in `place`, and returns it, or the one that another thread has put there first.
#[cold]
fn grow(place: &'static AtomicPtr<Group>) -> &'static Group {
    // SAFETY: a group's size is not zero.
    let mine: *mut Group = unsafe { heap::alloc(Layout::new::<Group>()) }.cast();
    if mine.is_null() {
        handle_alloc_error(Layout::new::<Group>());
    }
    // A block at a time, since a thread's stack may have no room for a group.
    for index in 0..WIDTH {
        let block = empty_block!();
        // SAFETY: the memory is new, and laid out for a group.
        unsafe {
            (&raw mut (*mine).blocks[index]).write(block);
            (&raw mut (*mine).owners[index]).write(Untracked::new(0));
        }
    }
    // Release: pairs with `group`. Acquire: pairs with the winner's release.
    match place.place().compare_exchange(ptr::null_mut(), mine, Release, Acquire) {
        // SAFETY: `place` now owns the group, which is never freed.
        Ok(_) => unsafe { &*mine },
        // SAFETY: no other thread has seen this group, and the winner's is as in `group`.
        Err(winner) => unsafe {
            free(mine);
            &*winner
        },
    }
}

/// # Safety
/// `group` was filled by [`grow`], and nothing uses it again.
unsafe fn free(group: *mut Group) {
    // SAFETY: the caller's promise.
    unsafe {
        group.drop_in_place();
        heap::dealloc(group.cast(), Layout::new::<Group>());
    }
}

/// Only a model drops a static, once its execution is over.
impl Drop for Groups {
    fn drop(&mut self) {
        for group in self.later.iter_mut().map(|place| *place.get_mut()) {
            if !group.is_null() {
                // SAFETY: the place owns the group, and is not used again.
                unsafe { free(group) };
            }
        }
    }
}
