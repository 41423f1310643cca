//! What each thread announces: that it is in a [section], and what it is reading.
//!
//! A thread has one [`Block`], to which only it announces. So a reader writes no cache line that
//! another reader uses, and a writer has to look through the blocks instead.
//!
//! ```text
//! reader                                 writer
//!   slot = what it is about to read        change the word
//!   fence                                  fence
//!   if the word has changed: start over    deal with each slot that names what it replaced
//! ```
//!
//! Either the reader sees the change, or the writer sees the slot. The word also holds an
//! [`Audience`], which says which blocks the writer must look at, and which fences the two use.
//!
//! Claiming a block and entering a section use neither the global allocator nor a lock of this crate's, since an
//! allocator or a destructor may do both. Joining an audience, and a writer's fence, may allocate.

mod audience;
mod group;
pub(crate) mod section;
mod slot;
mod table;

pub(crate) use audience::Audience;
pub(crate) use slot::{Slot, Subject};
pub(crate) use table::{claim, mine, prepare, with_lent_block};
pub(crate) use table::{set_thread_id, thread_id, threads_reading};

use crate::barrier;
use crate::sys::{self, AtomicU64, Untracked, tuning};

/// An array of `$value`, whose constructor is `const` only in a real build.
macro_rules! repeat {
    ($value:expr; $length:expr) => {{
        #[cfg(not(model))]
        let array = [const { $value }; $length];
        #[cfg(model)]
        let array: [_; $length] = std::array::from_fn(|_| $value);
        array
    }};
}
use repeat;

/// A block with nothing announced. It is a macro for the same reason.
macro_rules! empty_block {
    () => {
        Block {
            in_section: AtomicU64::new(0),
            audience: Untracked::new(0),
            fenced_reads: Untracked::new(0),
            index: Untracked::new(0),
            slots: repeat![Slot::new(); SLOTS],
        }
    };
}
use empty_block;

const SLOTS: usize = if cfg!(model) { 2 } else { 7 };

/// The word of a variable or a lock, which writers change and readers check. A load or a change is `SeqCst`.
pub(crate) trait Checked {
    fn load_bits(&self) -> u64;
    /// Makes it `next` if it is still `seen`. Otherwise returns what it has found.
    fn replace_bits(&self, seen: u64, next: u64) -> Result<(), u64>;
}

/// One thread's announcements. An ordinary read uses only its first cache line.
#[repr(C, align(128))]
pub(crate) struct Block {
    /// One while the thread is in a section.
    in_section: AtomicU64,
    /// An [`Audience`] in the light tier that has this block's marks, and no others.
    audience: Untracked,
    /// Reads with a fence since the thread last promoted an audience.
    fenced_reads: Untracked,
    /// Its place in the table.
    index: Untracked,
    slots: [Slot; SLOTS],
}

impl Block {
    /// The first slot, if it is free.
    #[inline(always)]
    pub(crate) fn first_slot(&self) -> Option<&Slot> {
        self.slots.first().filter(|slot| slot.is_free())
    }

    /// A slot for a guard to keep. The last one is never offered.
    #[inline]
    pub(crate) fn free_slot(&self) -> Option<&Slot> {
        self.slots[..SLOTS - 1].iter().find(|slot| slot.is_free())
    }

    /// The slot for an announcement that ends before any other code runs, and so is always free.
    #[inline(always)]
    pub(crate) fn brief_slot(&self) -> Option<&Slot> {
        self.slots.last()
    }

    /// For its own thread: the slot in which that has announced `name`.
    #[inline]
    pub(crate) fn slot_of(&self, name: u64) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.own_subject().names(name))
    }

    /// The reader's half of the handshake, for the block's own thread. It announces `name` in `slot`, with the
    /// fences of `audience`. Then it checks that `word` is still `seen`, and makes it `next`.
    ///
    /// If the word has changed, it returns that. The announcement then stands but protects nothing, so the
    /// caller must announce again or [withdraw](Slot::withdraw).
    #[inline(always)]
    pub(crate) fn announce(
        &self,
        slot: &Slot,
        name: u64,
        audience: Audience,
        word: &impl Checked,
        [seen, next]: [u64; 2],
    ) -> Result<(), u64> {
        if next != seen {
            // The update orders the announcement before the next write, so it needs no fence.
            slot.announce_unfenced(name, audience);
            return word.replace_bits(seen, next);
        }
        if audience.enters_lightly() {
            slot.announce_lightly(name);
            barrier::light();
        } else {
            sys::unlikely();
            self.fenced_reads.add_alone(1);
            slot.announce_with_fence(name, audience);
        }
        let now = word.load_bits();
        if now == seen { Ok(()) } else { Err(now) }
    }

    /// The bits that stand for this block in an [`Audience`].
    #[inline(always)]
    fn marks(&self) -> u64 {
        self.audience.get() & Audience::MARKS
    }

    #[inline]
    fn is_reading(&self, name: u64) -> bool {
        self.slots.iter().any(|slot| slot.subject().names(name))
    }

    /// Whether the thread has fenced so often that a heavy fence would have been cheaper.
    #[inline(always)]
    fn is_due_to_promote(&self) -> bool {
        self.fenced_reads.get() >= tuning().promotion_period.into()
    }

    #[inline]
    fn is_mine(&self) -> bool {
        mine().is_some_and(|mine| std::ptr::eq(mine, self))
    }
}
