//! The rest of the header: identity hash, age, collector bits and dying.

use super::lock::used_after_move;
use super::per_thread::PerThread;
use super::word::{Field, LockBits, Word};
use super::{DoesNotFit, Header};
use crate::sys::Ordering::Relaxed;
use crate::sys::{hooks, note_caller};
use crate::thread::context::Context;

const AGE_RULE: &str = "an age must be at most 15";
const COLLECTOR_RULE: &str = "the collector bits must be at most 3";

/// The fields here keep their values through every change of lock state, and order no other memory.
///
/// A change through `&self` is safe beside running threads. If another thread holds the lock thin
/// or has the bias, that may cost one heavy fence. The `_mut` forms are for a collector that has
/// stopped the world, and are plain stores.
impl Header {
    /// A number from 1 to 2³¹ − 1 that is chosen on first use, and is then the same for all threads
    /// and after every move. Java's `System.identityHashCode`. It never inflates the lock or ends a bias.
    #[inline]
    #[must_use]
    #[doc(alias = "identityHashCode", alias = "hashCode")]
    #[track_caller]
    pub fn identity_hash(&self, cx: &Context) -> u32 {
        note_caller();
        match self.read(Field::HASH, "identity_hash") {
            0 => self.choose_hash(cx),
            hash => hash as u32,
        }
    }

    #[cold]
    fn choose_hash(&self, cx: &Context) -> u32 {
        let mine = cx.with_record(|me| PerThread::of(me).random(Field::HASH.max));
        let choose = |hash: u64| if hash == 0 { mine } else { hash };
        choose(self.update(Field::HASH, cx, choose).expect("a hash fits its field")) as u32
    }

    /// The age, from 0 to 15.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn age(&self) -> u8 {
        note_caller();
        self.read(Field::AGE, "age") as u8
    }

    /// Sets the age.
    ///
    /// # Errors
    /// If `age` is over 15.
    #[track_caller]
    pub fn set_age(&self, age: u8, cx: &Context) -> Result<(), DoesNotFit> {
        note_caller();
        self.update(Field::AGE, cx, |_| age.into())
            .map(drop)
            .map_err(|value| DoesNotFit { rule: AGE_RULE, value })
    }

    /// Sets the age of an object that no other thread can reach.
    ///
    /// # Errors
    /// If `age` is over 15.
    #[inline]
    pub fn set_age_mut(&mut self, age: u8) -> Result<(), DoesNotFit> {
        self.set_mut(Field::AGE, age, AGE_RULE)
    }

    /// The two bits that are the collector's to use, for marks or colours.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn collector_bits(&self) -> u8 {
        note_caller();
        self.read(Field::COLLECTOR, "collector_bits") as u8
    }

    /// Replaces the collector bits by `change` of them, as one step, and returns the old ones. So of
    /// several threads that set a mark, exactly one sees it clear. `change` may run more than once.
    ///
    /// # Errors
    /// If `change` returns more than 3.
    #[track_caller]
    pub fn update_collector_bits(
        &self,
        cx: &Context,
        mut change: impl FnMut(u8) -> u8,
    ) -> Result<u8, DoesNotFit> {
        note_caller();
        let old = self.update(Field::COLLECTOR, cx, |bits| change(bits as u8).into());
        old.map(|bits| bits as u8).map_err(|value| DoesNotFit { rule: COLLECTOR_RULE, value })
    }

    /// Sets the collector bits of an object that no other thread can reach.
    ///
    /// # Errors
    /// If `bits` is over 3.
    #[inline]
    pub fn set_collector_bits_mut(&mut self, bits: u8) -> Result<(), DoesNotFit> {
        self.set_mut(Field::COLLECTOR, bits, COLLECTOR_RULE)
    }

    #[inline(always)]
    fn read(&self, field: Field, call: &'static str) -> u64 {
        hooks::note_result(call, unmoved(self.cell.load_fields()).get(field))
    }

    /// Returns the old value, or as an error the new one that does not fit.
    fn update(
        &self,
        field: Field,
        cx: &Context,
        mut change: impl FnMut(u64) -> u64,
    ) -> Result<u64, u64> {
        loop {
            let seen = unmoved(self.cell.load_fields());
            let value = change(seen.get(field));
            let new = seen.with(field, value).ok_or(value)?;
            // Relaxed: the fields order nothing, and an update continues the lock's release sequence.
            let replace = || cx.with_record(|me| self.cell.replace(seen, new, Relaxed, me));
            if new == seen || self.cell.change_fields(Relaxed, replace) {
                return Ok(hooks::note_result("update of the header", seen.get(field)));
            }
        }
    }

    #[inline]
    fn set_mut(&mut self, field: Field, value: u8, rule: &'static str) -> Result<(), DoesNotFit> {
        let value = value.into();
        let new = unmoved(self.cell.read()).with(field, value).ok_or(DoesNotFit { rule, value })?;
        self.cell.write(new);
        Ok(())
    }

    /// Does what dropping does, and leaves a fresh header, for a sweeper that runs no destructors.
    ///
    /// Only an object that died locked, or just after a ticket for it was dropped, has anything to
    /// give back. For any other this is a load and a store.
    #[inline]
    pub fn reclaim(&mut self) {
        *self = Self::new();
    }
}

#[inline]
fn unmoved(word: Word) -> Word {
    if matches!(word.lock(), LockBits::Forwarded(_)) { used_after_move() } else { word }
}
