//! The header's atomic, and the rules on who may write it how.
//!
//! 1. A word's *gatekeeper* is the thread that it is biased to, or that holds it thin while it is
//!    not marked contended. The gatekeeper may write it with a plain store, in a pass of its gate.
//! 2. Every other write is a read-modify-write. If the word has a gatekeeper, any other thread
//!    makes that inside a visit to its gate.
//! 3. The word comes to name a fat monitor, and stops naming it, only under that monitor's lock.

use super::stats::{self, Event};
use super::word::{InlineLock, LockBits, MonitorIndex, Undo, Word};
use crate::sys::Ordering::{self, Acquire, Relaxed, Release};
use crate::sys::hidden::AtomicU64;
use crate::sys::{self, Exclusive, const_fn, hooks};
use crate::thread::gate::{Opening, Pass};
use crate::thread::record::{Record, RecordId};

/// The other fields are empty in a real build.
#[repr(C)]
pub(super) struct WordCell {
    word: AtomicU64,
    pub(super) hooks: hooks::Lock,
    fields: hooks::Fields,
}

impl WordCell {
    const_fn! {
        pub(super) fn new(word: Word) -> Self {
            Self { word: AtomicU64::new(word.0), hooks: hooks::Lock::new(), fields: hooks::Fields::new() }
        }
    }

    /// As [`load`](Self::load), for a caller that wants the hash, the age, the collector bits or a
    /// forwarding address. It is a step of its own in a user's model.
    #[inline]
    pub(super) fn load_fields(&self) -> Word {
        Word(self.fields.read(|| self.load().0))
    }

    /// Runs `change`, which returns whether it has changed one of those, with the ordering `order`.
    #[inline]
    pub(super) fn change_fields(&self, order: Ordering, change: impl FnOnce() -> bool) -> bool {
        self.fields.change(order, || self.load().0, change)
    }

    #[inline]
    pub(super) fn load(&self) -> Word {
        // Acquire: pairs with the release in `inflate`, so that a fat monitor's state is never
        // read as it was for an earlier object, and with those that forward a header.
        Word(self.word.load(Acquire))
    }

    #[inline]
    pub(super) fn names(&self, index: MonitorIndex) -> bool {
        self.load().has(LockBits::Fat(index))
    }

    /// Enters `seen` with no locked instruction, if it is biased to `me`, whose key to enter is `key`.
    ///
    /// Here and in the exits, reading the word before the pass is safe. Another thread changes such a word only
    /// in a visit, and that visit either came before the gate opened or has closed it for this pass.
    #[inline(always)]
    pub(super) fn enter_by_store(&self, seen: Word, key: u32, me: &Record) -> bool {
        // Relaxed: whoever comes next is `me`, or is ordered by a visit to its gate.
        let store = || self.word.store(seen.deeper().0, Relaxed);
        sys::likely(seen.fits(Pass::Enter, key)) && me.gate.pass(Pass::Enter, store)
    }

    /// Exits `seen` with no locked instruction, if `me` is its gatekeeper.
    #[inline(always)]
    pub(super) fn exit_by_store(&self, seen: Word, me: &Record) -> bool {
        sys::likely(seen.fits(Pass::Exit, me.gate.key(Pass::Exit)))
            && self.store_exit(seen.shallower(), me)
    }

    /// As [`exit_by_store`](Self::exit_by_store), for a holder that has kept what undoes its enter.
    #[inline(always)]
    pub(super) fn exit_by_undo(&self, seen: Word, undo: Undo, me: &Record) -> bool {
        sys::likely(undo.fits(seen)) && self.store_exit(undo.word(), me)
    }

    #[inline(always)]
    fn store_exit(&self, next: Word, me: &Record) -> bool {
        // Release: pairs with the acquire in the next enter. No visit orders the two: a thin lock is
        // entered without one, and a visit for a free word does not wait for exits.
        me.gate.pass(Pass::Exit, || self.word.store(next.0, Release))
    }

    /// Changes the word from `seen` to `new`, by rule 2. Fails if it is no longer `seen`.
    #[inline]
    pub(super) fn replace(&self, seen: Word, new: Word, order: Ordering, me: &Record) -> bool {
        if let LockBits::Inline(lock) = seen.lock()
            && let Some(gatekeeper) = lock.gatekeeper().filter(|&(id, _)| id != me.id)
        {
            return self.replace_as_visitor(gatekeeper, seen, new, order, me);
        }
        self.replace_ungated(seen, new, order)
    }

    #[inline(never)]
    fn replace_as_visitor(
        &self,
        (gatekeeper, at_most): (RecordId, Opening),
        seen: Word,
        new: Word,
        order: Ordering,
        me: &Record,
    ) -> bool {
        let is_biased = |word: Word| matches!(word.lock(), LockBits::Inline(it) if it.is_biased());
        let gate = &gatekeeper.record().gate;
        let replaced = gate.visit(at_most, || self.replace_ungated(seen, new, order));
        if replaced && is_biased(seen) && !is_biased(new) {
            stats::count(Event::Revocation, Some(me));
        }
        replaced
    }

    /// One CAS, for a caller who knows that no other thread is about to store to the word.
    #[inline]
    pub(super) fn replace_ungated(&self, seen: Word, new: Word, order: Ordering) -> bool {
        // Relaxed: every caller loads the word again after a failure.
        self.word.compare_exchange(seen.0, new.0, order, Relaxed).is_ok()
    }

    /// Makes a word that names `index` unlocked. The caller holds that monitor's lock.
    pub(super) fn deflate(&self, index: MonitorIndex) {
        let change = LockBits::Fat(index).distance_to(LockBits::Inline(InlineLock::DEFLATED));
        // An addition, so that a racing change of the hash, age or collector bits is kept.
        // Release: pairs with the acquire in the next enter.
        self.word.fetch_add(change, Release);
    }

    #[inline]
    pub(super) fn read(&mut self) -> Word {
        Word(self.word.read())
    }

    #[inline]
    pub(super) fn write(&mut self, word: Word) {
        self.word.write(word.0);
        self.fields = hooks::Fields::new();
    }
}
