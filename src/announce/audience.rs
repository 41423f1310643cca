//! Who may be reading a variable or a lock, and with which fences.
//!
//! | Tier | A reader fences | A writer issues the heavy fence |
//! |---|---|---|
//! | strict | as it enters, and as it leaves | never |
//! | fenced | as it enters | if a reader stays for more than a short spin |
//! | light | never | also before it looks, unless no other thread has read |
//!
//! A thread that has fenced for a period of reads promotes what it is reading by one tier. A write
//! that needed the heavy fence ends the light tier, and a reader that stayed ends the fenced one. So each
//! heavy fence has been paid for by thousands of reads, and nothing needs to count writes or read a clock.

use super::section::Section;
use super::{Block, Slot, table};
use crate::barrier;
use crate::sys::{asymmetric, local_cell, tuning};

/// A tier, and 16 *marks*, as they lie in the word that readers check.
///
/// The table's blocks come in groups of eight rows by eight columns. A reader sets the marks of its
/// row and its column, so a writer looks only where a marked row crosses a marked column. Between
/// two writes the tier only rises and marks are only added, so the word that a write replaces
/// covers every reader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Audience(u64);

const STRICT: u64 = 0;
const FENCED: u64 = 0b010;
/// Fenced, until the next write makes it strict.
const FENCED_UNTIL_WRITE: u64 = 0b100;
const LIGHT: u64 = 0b110;
const TIER: u64 = 0b110;

local_cell! {
    /// The thread's writes since one cleared an audience's marks.
    static WRITES: u32 = 0;
}

impl Audience {
    pub(crate) const MARKS: u64 = 0xFFFF << 48;
    pub(crate) const BITS: u64 = Self::MARKS | TIER;

    #[inline(always)]
    pub(crate) fn in_word(word: u64) -> Self {
        Self(word & Self::BITS)
    }

    #[inline(always)]
    pub(crate) fn bits(self) -> u64 {
        self.0
    }

    /// The marks of the block at `place` in its group.
    pub(super) fn marks_of(place: usize) -> u64 {
        (1 << (place % 8) | 0x100 << (place / 8)) << 48
    }

    #[inline(always)]
    pub(crate) fn enters_lightly(self) -> bool {
        self.0 & TIER == LIGHT
    }

    #[inline(always)]
    pub(crate) fn leaves_lightly(self) -> bool {
        self.0 & TIER != STRICT
    }

    /// Runs `announce` if the owner of `block` may announce with no change to `word`, and that has none of
    /// the flags in `blocked_by`. It gets the word's audience, with a light tier as a constant, so that the
    /// commonest read has one test of the word.
    #[inline(always)]
    pub(crate) fn if_already_marked<R>(
        word: u64,
        blocked_by: u64,
        block: &Block,
        announce: impl Fn(Self) -> Option<R>,
    ) -> Option<R> {
        let (audience, light) = (Self::in_word(word), block.audience.get());
        if word & (light | blocked_by) == light {
            return announce(audience.light());
        }
        crate::sys::unlikely();
        let is_marked = word & (block.marks() | blocked_by) == block.marks();
        if is_marked && !block.is_due_to_promote() { announce(audience) } else { None }
    }

    /// With the marks of `block`, in the same tier.
    pub(crate) fn marked_by(self, block: &Block) -> Self {
        Self(self.0 | block.marks())
    }

    /// What the calling thread, which owns `block`, makes of this before it reads. This may call
    /// the allocator, so the caller chooses its slot afterwards.
    pub(crate) fn joined_by(self, block: &Block) -> Self {
        let joined = self.marked_by(block);
        if self.enters_lightly() || !block.is_due_to_promote() {
            return joined;
        }
        block.fenced_reads.set(0);
        // Only with the fence ready, so that no write has to wait for the system to register it.
        if Section::is_entered() || !asymmetric::prepare_in_background() {
            return joined;
        }
        joined.at(if self.leaves_lightly() { LIGHT } else { FENCED })
    }

    /// For a write to leave behind. That write must still deal with each reader that `self` names.
    ///
    /// Most writes keep the marks, which saves each reader an update of the word. Now and then one
    /// clears them, so that threads which have stopped reading cost nothing.
    #[inline]
    pub(crate) fn after_write(self) -> Self {
        if self.0 == 0 {
            return self;
        }
        let writes = WRITES.get() + 1;
        let clears = writes >= tuning().writes_per_clearing;
        WRITES.set(if clears { 0 } else { writes });
        // Light becomes fenced, and fenced stays so. The other two tiers lack this bit, and become strict.
        let tier = self.0 & FENCED;
        Self(if clears { 0 } else { self.0 }).at(tier)
    }

    /// After a reader has stayed long enough to cost a writer the heavy fence.
    pub(crate) fn fenced_until_write(self) -> Self {
        if self.0 & TIER == FENCED { self.at(FENCED_UNTIL_WRITE) } else { self }
    }

    pub(crate) fn strict(self) -> Self {
        self.at(STRICT)
    }

    #[inline(always)]
    pub(crate) fn fenced(self) -> Self {
        self.at(FENCED)
    }

    #[inline(always)]
    pub(crate) fn light(self) -> Self {
        self.at(LIGHT)
    }

    #[inline(always)]
    fn at(self, tier: u64) -> Self {
        Self(self.0 & !TIER | tier)
    }

    /// For a writer that has taken this out of the word: makes each reader's announcement visible.
    #[inline]
    pub(crate) fn fence(self) {
        if self.enters_lightly() && self.has_other_threads() {
            barrier::heavy();
        }
    }

    /// Whether any thread but the caller may be reading.
    #[inline]
    pub(crate) fn has_other_threads(self) -> bool {
        self.blocks().any(|block| !block.is_mine())
    }

    /// A quick test that no other thread may be reading. It may say no for no reason.
    #[inline]
    pub(crate) fn is_only_mine(self) -> bool {
        // In one group, no two blocks have the same marks.
        table::mine().is_some_and(|mine| self.0 & Self::MARKS == mine.marks())
            && table::groups_in_use() == 1
    }

    /// Every slot in which a reader may have announced.
    #[inline]
    pub(crate) fn slots(self) -> impl Iterator<Item = &'static Slot> {
        self.blocks().flat_map(|block| &block.slots)
    }

    /// Whether any reader has announced `name`.
    #[inline]
    pub(crate) fn is_reading(self, name: u64) -> bool {
        self.readers_of(name).next().is_some()
    }

    /// The blocks in which `name` is announced.
    #[inline]
    pub(crate) fn readers_of(self, name: u64) -> impl Iterator<Item = &'static Block> {
        self.blocks().filter(move |block| block.is_reading(name))
    }

    #[inline]
    fn blocks(self) -> impl Iterator<Item = &'static Block> {
        table::blocks_at(self.places())
    }

    /// A bit for each place in a group whose row and column are both marked.
    #[inline]
    fn places(self) -> u64 {
        const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
        let rows = self.0 >> 56;
        let columns = self.0 >> 48 & 0xFF;
        // Byte n keeps bit n of the rows, which is then carried to its top and moved to its bottom.
        let kept = (rows * EACH_BYTE) & 0x8040_2010_0804_0201;
        let one_per_marked_row = (kept + 0x7F * EACH_BYTE) >> 7 & EACH_BYTE;
        // This copies the columns into the byte of each marked row.
        one_per_marked_row * columns
    }
}

#[cfg(all(test, not(model)))]
mod tests {
    use super::Audience;

    #[test]
    fn marks_select_exactly_the_places_that_they_cover() {
        for marks in (0..=0xFFFF_u64).map(|marks| marks << 48) {
            let covered = (0..64).filter(|&place| Audience::marks_of(place) & !marks == 0);
            assert_eq!(Audience(marks).places(), covered.map(|place| 1 << place).sum());
        }
    }
}
