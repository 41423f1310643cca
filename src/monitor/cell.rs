//! The header's atomic, and the rules on who may write it how.
//!
//! 1. The word's gatekeeper may write it with a plain store, inside its own gate.
//! 2. Every other write is a read-modify-write. If the word has a gatekeeper, any other thread
//!    makes that inside a visit to its gate.
//! 3. The word comes to name a fat monitor, and stops naming it, only under that monitor's lock.

use super::word::{Light, Lock, SlotIndex, Word};
use crate::sys::Ordering::{self, Acquire, Relaxed, Release};
use crate::sys::{AtomicU64, Exclusive, const_fn};
use crate::thread::record::{Record, RecordId};

#[repr(transparent)]
pub(super) struct WordCell(AtomicU64);

impl WordCell {
    const_fn! {
        pub(super) fn new(word: Word) -> Self {
            Self(AtomicU64::new(word.0))
        }
    }

    #[inline]
    pub(super) fn load(&self) -> Word {
        // Acquire: pairs with the release in `inflate`, so that a fat monitor's state is never
        // read as it was for an earlier object, and with that in `Header::forward`.
        Word(self.0.load(Acquire))
    }

    #[inline]
    pub(super) fn names(&self, index: SlotIndex) -> bool {
        self.load().has(Lock::Fat(index))
    }

    /// Enters a word that is biased to `me`, with no locked instruction. Otherwise returns the word.
    #[inline(always)]
    pub(super) fn enter_gated(&self, me: &Record) -> Result<(), Word> {
        // Relaxed: whoever comes next is `me`, or is ordered by a visit to its gate.
        self.store_gated(me, Word::entered_with, 1, Relaxed)
    }

    /// Exits a word whose gatekeeper is `me`, with no locked instruction. Otherwise returns the word.
    #[inline(always)]
    pub(super) fn exit_gated(&self, me: &Record) -> Result<(), Word> {
        // Release: pairs with the acquire in the next enter, which for a thin lock makes no visit.
        self.store_gated(me, Word::exited_with, -1, Release)
    }

    #[inline(always)]
    fn store_gated(
        &self,
        me: &Record,
        next: impl FnOnce(Word, u32) -> Option<Word>,
        levels: i64,
        order: Ordering,
    ) -> Result<(), Word> {
        // A word that fits the key was last written by `me` or in a visit. That visit came before
        // the gate opened, or has closed it.
        let seen = self.load();
        match next(seen, me.gate.key()) {
            Some(next) if me.gate.pass(levels, || self.0.store(next.0, order)) => Ok(()),
            _ => Err(seen),
        }
    }

    /// Changes the word from `seen` to `new`, by rule 2. Fails if it is no longer `seen`.
    #[inline]
    pub(super) fn replace(&self, seen: Word, new: Word, order: Ordering, me: &Record) -> bool {
        if let Lock::Light(light) = seen.lock()
            && let Some(keeper) = light.gatekeeper().filter(|&keeper| keeper != me.id)
        {
            return self.replace_as_visitor(keeper, seen, new, order, me);
        }
        self.replace_ungated(seen, new, order)
    }

    #[inline(never)]
    fn replace_as_visitor(
        &self,
        keeper: RecordId,
        seen: Word,
        new: Word,
        order: Ordering,
        me: &Record,
    ) -> bool {
        let is_biased = |word: Word| matches!(word.lock(), Lock::Light(light) if light.is_biased());
        let replaced = keeper.record().gate.visit(|| self.replace_ungated(seen, new, order));
        if replaced && is_biased(seen) && !is_biased(new) {
            me.revocations.add_alone(1);
        }
        replaced
    }

    /// For a caller who knows that no other thread is about to store to the word.
    #[inline]
    pub(super) fn replace_ungated(&self, seen: Word, new: Word, order: Ordering) -> bool {
        // Relaxed: every caller loads the word again after a failure.
        self.0.compare_exchange(seen.0, new.0, order, Relaxed).is_ok()
    }

    /// Makes a word that names `index` unlocked. The caller holds that monitor's lock.
    pub(super) fn deflate(&self, index: SlotIndex) {
        // Release: pairs with the acquire in the next enter.
        self.0.fetch_add(Lock::Fat(index).distance_to(Lock::Light(Light::DEFLATED)), Release);
    }

    #[inline]
    pub(super) fn read(&mut self) -> Word {
        Word(self.0.read())
    }

    #[inline]
    pub(super) fn write(&mut self, word: Word) {
        self.0.write(word.0);
    }
}
