//! How a write deals with the readers of the object that it has replaced.
//!
//! It spins briefly for their announcements to end, and *pays* the readers that stay: it adds a strong
//! reference, and says so in the slot's *notice*.
//!
//! ```text
//! reader, as it leaves                   writer, for a reader that stays
//!   slot = 0                               add a payer to the notice
//!   fence                                  fence
//!   if the notice has a payer,             read the notice, and if the slot is still the same:
//!   or is paid:                              CAS the notice to paid
//!     advance its round                    remove the payer
//!     if it was paid: take the reference
//! ```
//!
//! A reader that misses the payer has its empty slot seen. Any other advances the round before it
//! uses the slot again, so the CAS succeeds only while the announcement that the writer saw stands.
//! Neither thread waits for the other.

use std::sync::Arc;

use super::PackedArc;
use super::word::Word;
use crate::announce::{Slot, Subject};
use crate::barrier;
use crate::sys::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use crate::sys::{AtomicU64, glance};

/// The parts of a notice.
const PAID: u64 = 1;
const ONE_PAYER: u64 = 2;
const ONE_ROUND: u64 = 1 << 24;

/// A write spins for this many pauses in all, which take about as long as a heavy fence. For a
/// reader that it can pay without one, it spins an eighth as long.
const PAUSES_BEFORE_PAYING: u32 = 64;

/// How many readers share a heavy fence. They are kept on the stack.
const BATCH: usize = 32;

impl<T> PackedArc<T> {
    /// Returns once each reader of `object`, which was in the word `old`, has left or been paid.
    #[cold]
    pub(super) fn settle(&self, object: &Arc<T>, old: Word) {
        let mut pauses_left = PAUSES_BEFORE_PAYING;
        let (mut batch, mut count) = ([None; BATCH], 0);
        for slot in old.audience().slots() {
            let reader = Reader { slot, subject: slot.subject(), variable: self.address() };
            let is_owed = reader.subject.names(old.address()) && reader.unpaid().is_some();
            if is_owed && !reader.leaves_soon(&mut pauses_left) {
                batch[count] = Some(reader);
                count += 1;
            }
            if count == BATCH {
                self.pay_all(&batch, object);
                count = 0;
            }
        }
        self.pay_all(&batch[..count], object);
    }

    fn pay_all(&self, batch: &[Option<Reader>], object: &Arc<T>) {
        let readers = || batch.iter().flatten();
        for reader in readers() {
            _ = reader.slot.notice.fetch_add(ONE_PAYER, SeqCst);
        }
        if readers().any(|it| it.subject.leaves_lightly() && !it.slot.is_mine()) {
            barrier::heavy();
            let seen = self.current();
            let fenced_until_write = seen.with(seen.audience().fenced_until_write());
            // Relaxed: a hint, which may fail, and continues the last write's release sequence.
            _ = self.word.compare_exchange(seen.0, fenced_until_write.0, Relaxed, Relaxed);
        }
        for reader in readers() {
            reader.pay(object);
        }
    }
}

/// An announcement, as a writer has seen it.
#[derive(Clone, Copy)]
struct Reader {
    slot: &'static Slot,
    subject: Subject,
    variable: u64,
}

impl Reader {
    /// The slot's notice, if the announcement stands and has not been paid.
    fn unpaid(self) -> Option<u64> {
        // Acquire: pairs with `collect`, so the slot is no older than the round.
        let notice = self.slot.notice.load(Acquire);
        let stands =
            || self.slot.subject() == self.subject && self.slot.variable() == self.variable;
        (notice & PAID == 0 && stands()).then_some(notice)
    }

    /// Spins for the announcement to end, and takes the pauses out of `pauses_left`.
    fn leaves_soon(self, pauses_left: &mut u32) -> bool {
        let pauses = if self.subject.leaves_lightly() { *pauses_left } else { *pauses_left / 8 };
        let has_left = || {
            *pauses_left -= 1;
            self.slot.subject() != self.subject
        };
        !self.slot.is_mine() && glance(pauses, has_left)
    }

    /// For a payer that has fenced. Removes it from the notice.
    fn pay<T>(self, object: &Arc<T>) {
        let reference = Arc::clone(object);
        while let Some(notice) = self.unpaid() {
            let paid = notice - ONE_PAYER + PAID;
            // Release: pairs with `collect`, so the reference is added before it is dropped.
            if self.slot.notice.compare_exchange(notice, paid, Release, Relaxed).is_ok() {
                return std::mem::forget(reference);
            }
        }
        // Relaxed: a payer's leaving tells nobody anything.
        self.slot.notice.fetch_add(ONE_PAYER.wrapping_neg(), Relaxed);
    }
}

/// For a reader that has just left `slot`: whether it has been paid a reference.
#[inline(always)]
pub(super) fn was_paid(slot: &Slot) -> bool {
    #[cold]
    #[inline(never)]
    fn collect(notice: &AtomicU64) -> bool {
        // AcqRel: pairs with `Reader::pay` and `Reader::unpaid`.
        let is_paid = notice.fetch_add(ONE_ROUND, AcqRel) & PAID != 0;
        if is_paid {
            // Relaxed: it continues that release.
            notice.fetch_and(!PAID, Relaxed);
        }
        is_paid
    }
    !slot.notice.load(SeqCst).is_multiple_of(ONE_ROUND) && collect(&slot.notice)
}

#[cold]
pub(super) fn withdraw(slot: &Slot) -> bool {
    slot.withdraw(|| was_paid(slot))
}
