//! What each thread announces: that it is in a [section](super::section), and what it is reading.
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
//! Nothing here allocates or takes a lock, since an allocator or a destructor may call it.

mod audience;
mod table;

pub(crate) use audience::Audience;
pub(crate) use table::{blocks, claim, forget_other_threads, mine, prepare, with_lent_block};
pub(crate) use table::{set_thread_id, thread_id, threads_reading};

use super::Ordering::{Acquire, Release, SeqCst};
use super::{AtomicU64, SoleWriter, Untracked, tuning};
use crate::barrier;

const SLOTS: usize = if cfg!(model) { 2 } else { 7 };

/// One thread's announcements. An ordinary read uses only its first cache line.
#[repr(C, align(128))]
pub(crate) struct Block {
    /// One while the thread is in a section.
    pub(super) in_section: AtomicU64,
    /// The bits that stand for this block in an [`Audience`].
    marks: Untracked,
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
        self.slots.iter().find(|slot| Subject(slot.subject.last_stored()).names(name))
    }

    /// For its own thread: announces `name` in `slot`, with the fence that `audience` asks for. The
    /// caller then reads the word again, with `SeqCst`.
    #[inline(always)]
    pub(crate) fn announce(&self, slot: &Slot, name: u64, audience: Audience) {
        if audience.enters_lightly() {
            slot.announce_unfenced(name, audience);
            barrier::light();
        } else {
            super::unlikely();
            self.fenced_reads.add_alone(1);
            slot.subject.swap(Subject::new(name, audience).0, SeqCst);
        }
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

/// The *name* of what is being read, and whether the reader will leave with a light fence.
///
/// An object's name is its address, which is a multiple of four, and a lock's is one more than such a
/// multiple.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Subject(u64);

impl Subject {
    const LEAVES_LIGHTLY: u64 = 0b10;

    #[inline(always)]
    fn new(name: u64, audience: Audience) -> Self {
        Self(name | if audience.leaves_lightly() { Self::LEAVES_LIGHTLY } else { 0 })
    }

    /// `name` must not be zero.
    #[inline(always)]
    pub(crate) fn names(self, name: u64) -> bool {
        self.0 & !Self::LEAVES_LIGHTLY == name
    }

    #[inline(always)]
    pub(crate) fn leaves_lightly(self) -> bool {
        self.0 & Self::LEAVES_LIGHTLY != 0
    }
}

/// A place for one announcement. Other threads use only `subject`, `detail`, `notice` and `is_mine`.
pub(crate) struct Slot {
    /// A [`Subject`], or zero. Every store is a release, so a writer that finds an announcement gone
    /// comes after that read.
    subject: AtomicU64,
    /// A second word, whose meaning depends on the subject.
    detail: AtomicU64,
    /// The one word that writers change. `packed_arc.rs` says how.
    pub(super) notice: AtomicU64,
    /// One if the thread has ended, and kept its block for a guard that a later destructor may drop.
    has_ended: Untracked,
}

impl Slot {
    #[inline]
    pub(crate) fn is_mine(&self) -> bool {
        mine().is_some_and(|mine| mine.slots.as_ptr_range().contains(&std::ptr::from_ref(self)))
    }

    #[inline(always)]
    fn is_free(&self) -> bool {
        self.subject.last_stored() == 0
    }

    #[inline(always)]
    pub(crate) fn subject(&self) -> Subject {
        Subject(self.subject.load(SeqCst))
    }

    /// That of the subject which the caller has just read, or of a later one.
    #[inline]
    pub(crate) fn detail(&self) -> u64 {
        // Acquire: pairs with `set_detail`, so a later one shows that the earlier read is over.
        self.detail.load(Acquire)
    }

    #[inline(always)]
    pub(crate) fn own_detail(&self) -> u64 {
        self.detail.last_stored()
    }

    #[inline(always)]
    pub(crate) fn set_detail(&self, detail: u64) {
        // Release: pairs with the acquire in `detail`.
        self.detail.store(detail, Release);
    }

    /// For a caller that goes on to update the word, which orders this before the next write.
    #[inline(always)]
    pub(crate) fn announce_unfenced(&self, name: u64, audience: Audience) {
        // Release: pairs with the load in `subject`.
        self.subject.store(Subject::new(name, audience).0, Release);
    }

    /// Ends the announcement with the fence that it has promised. It then runs `check`, whose `SeqCst`
    /// load finds whether a writer needs to know.
    #[inline(always)]
    pub(crate) fn leave<R>(&self, check: impl FnOnce() -> R) -> R {
        if !Subject(self.subject.last_stored()).leaves_lightly() {
            super::unlikely();
            return self.withdraw(check);
        }
        // Release: pairs with the load in `subject`.
        self.subject.store(0, Release);
        barrier::light();
        self.finish(check)
    }

    /// As [`leave`](Self::leave), but always with a full fence.
    #[inline(always)]
    pub(crate) fn withdraw<R>(&self, check: impl FnOnce() -> R) -> R {
        self.subject.swap(0, SeqCst);
        self.finish(check)
    }

    #[inline(always)]
    fn finish<R>(&self, check: impl FnOnce() -> R) -> R {
        let result = check();
        if self.has_ended.get() != 0 {
            table::release_if_idle();
        }
        result
    }
}
