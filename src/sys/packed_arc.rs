//! An atomic `Option<Arc<T>>` in one word, whose readers write nothing shared.
//!
//! A reader [announces](super::announce) the object's address and the variable's, and then uses the
//! object with no reference of its own. A write keeps the variable's old reference until it has dealt
//! with each such announcement. It spins briefly for them to end, and *pays* the readers that stay:
//! it adds a strong reference, and says so in the slot's *notice*.
//!
//! ```text
//! reader, as it leaves                   writer, for a reader that stays
//!   slot = 0                               add a watcher to the notice
//!   fence                                  fence
//!   if the notice has a watcher,           read the notice, and if the slot is still the same:
//!   or is paid:                              CAS the notice to paid
//!     advance its round                    remove the watcher
//!     if it was paid: take the reference
//! ```
//!
//! A reader that misses the watcher has its empty slot seen. Any other advances the round before it
//! uses the slot again, so the CAS succeeds only while the announcement that the writer saw stands.
//! Neither thread waits for the other.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use super::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use super::announce::{self, Audience, Block, Slot, Subject};
use super::{AtomicU64, Exclusive, const_fn, glance};
use crate::barrier;

/// The parts of a notice.
const PAID: u64 = 1;
const ONE_WATCHER: u64 = 2;
const ONE_ROUND: u64 = 1 << 24;

/// A write spins for this many pauses in all, which take about as long as a heavy fence. For a
/// reader that it can pay without one, it spins an eighth as long.
const PATIENCE: u32 = 64;

/// Every call is sequentially consistent.
pub(crate) struct PackedArc<T> {
    /// A [`Word`], which owns one strong reference unless it is null.
    word: AtomicU64,
    /// For the auto traits, and to be invariant in `T`.
    owns: PhantomData<std::sync::Mutex<Arc<T>>>,
}

impl<T> PackedArc<T> {
    const_fn! {
        pub(crate) fn null() -> Self {
            announce::prepare();
            Self { word: AtomicU64::new(0), owns: PhantomData }
        }
    }

    pub(crate) fn new(value: Option<Arc<T>>) -> Self {
        announce::prepare();
        let word = Word::of(value.as_ref());
        std::mem::forget(value);
        Self { word: AtomicU64::new(word.0), owns: PhantomData }
    }

    pub(crate) fn into_inner(mut self) -> Option<Arc<T>> {
        let word = Word(self.word.read());
        self.word.write(0);
        // SAFETY: the word owned a reference, and is now null. No guard borrows the variable.
        unsafe { word.into_arc() }
    }

    /// The result must be dropped on this thread, and while `self` is still borrowed, or never.
    #[inline(always)]
    pub(crate) fn read(&self) -> Option<Protected<T>> {
        self.read_at_once(Block::first_slot).or_else(|| self.read_slowly())
    }

    #[inline]
    pub(crate) fn load(&self) -> Option<Arc<T>> {
        match self.read_at_once(Block::brief_slot) {
            Some(found) => Some(found.to_arc()),
            None => self.load_slowly(),
        }
    }

    /// A read of an object by a thread that the audience already admits, which no write disturbs.
    #[inline(always)]
    fn read_at_once(
        &self,
        choose: impl FnOnce(&'static Block) -> Option<&'static Slot>,
    ) -> Option<Protected<T>> {
        let (block, seen) = (announce::mine()?, self.current());
        if seen.0 & Word::WIDE != 0 || seen.address() == 0 {
            return None;
        }
        let slot = choose(block)?;
        seen.audience().admit(
            block,
            #[inline(always)]
            |audience| self.announce(block, slot, audience, seen, seen),
        )
    }

    #[cold]
    fn read_slowly(&self) -> Option<Protected<T>> {
        self.read_in(Block::free_slot, announce::claim)
            .unwrap_or_else(|NoSlot| self.load().map(Protected::owning))
    }

    #[cold]
    fn load_slowly(&self) -> Option<Arc<T>> {
        let load = |block: Option<&'static Block>| {
            let found = self.read_in(Block::brief_slot, || block.or_else(announce::claim));
            found.map(|found| found.as_ref().map(Protected::to_arc))
        };
        load(None)
            .or_else(|NoSlot| announce::with_lent_block(|block| load(Some(block))))
            .unwrap_or_else(|NoSlot| unreachable!("a block has a brief slot"))
    }

    /// Null needs neither a block nor a slot.
    #[inline]
    fn read_in(
        &self,
        choose: impl Fn(&'static Block) -> Option<&'static Slot>,
        block: impl Fn() -> Option<&'static Block>,
    ) -> Result<Option<Protected<T>>, NoSlot> {
        loop {
            let seen = self.current();
            if seen.address() == 0 {
                return Ok(None);
            }
            let block = block().ok_or(NoSlot)?;
            let joined = seen.with(seen.audience().joined_by(block));
            let slot = choose(block).ok_or(NoSlot)?;
            if let Some(found) = self.announce(block, slot, seen.audience(), seen, joined) {
                return Ok(Some(found));
            }
        }
    }

    /// Protects the object if the word is still `seen`, which is not null and has `audience`, and
    /// changes that to `joined`.
    #[inline(always)]
    fn announce(
        &self,
        block: &Block,
        slot: &'static Slot,
        audience: Audience,
        seen: Word,
        joined: Word,
    ) -> Option<Protected<T>> {
        slot.set_detail(self.address());
        let stands = if joined == seen {
            block.announce(slot, seen.address(), audience);
            self.current() == seen
        } else {
            slot.announce_unfenced(seen.address(), audience);
            // Relaxed: a failure reads the word again, or takes the edge of a payment.
            self.word.compare_exchange(seen.0, joined.0, SeqCst, Relaxed).is_ok()
        };
        // A reader that has been paid keeps the object, which this variable held during the call.
        // So a read never drops one.
        if !stands && !withdraw(slot) {
            return None;
        }
        Some(Protected { object: seen.object()?, slot: stands.then_some(slot), owns: PhantomData })
    }

    #[inline]
    pub(crate) fn store(&self, value: Option<Arc<T>>) {
        self.swap(value);
    }

    #[inline]
    pub(crate) fn swap(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        match self.replace_if(|_| true, value) {
            Ok(old) => old,
            Err(_) => unreachable!("any object will do"),
        }
    }

    /// Stores `new` if the cell points to `current`. Returns what it held, either way.
    #[inline]
    pub(crate) fn compare_and_swap(
        &self,
        current: Option<&Arc<T>>,
        mut new: Option<Arc<T>>,
    ) -> Option<Arc<T>> {
        let expected = Word::of(current).address();
        loop {
            new = match self.replace_if(|seen| seen.address() == expected, new) {
                Ok(old) => return old,
                Err(new) => new,
            };
            let found = self.load();
            if Word::of(found.as_ref()).address() != expected {
                // Rust would leak a result that is ready when a parameter's destructor panics.
                drop(new);
                return found;
            }
        }
    }

    /// Returns the old reference, or gives `value` back.
    #[inline]
    fn replace_if(
        &self,
        accepts: impl Fn(Word) -> bool,
        value: Option<Arc<T>>,
    ) -> Result<Option<Arc<T>>, Option<Arc<T>>> {
        let (new, mut seen) = (Word::of(value.as_ref()), self.current());
        loop {
            if !accepts(seen) {
                return Err(value);
            }
            let next = new.with(seen.stored_audience().after_write());
            // Relaxed: a failure is followed by another try, or by a load.
            match self.word.compare_exchange(seen.0, next.0, SeqCst, Relaxed) {
                Ok(_) => break,
                Err(found) => seen = Word(found),
            }
        }
        std::mem::forget(value);
        // SAFETY: the word owned a reference, and now owns that of `value`. Readers still rely on
        // the old one, so not even a panic may drop it yet.
        let old: ManuallyDrop<Option<Arc<T>>> = ManuallyDrop::new(unsafe { seen.into_arc() });
        if let Some(object) = &*old {
            seen.audience().fence();
            if seen.audience().is_reading(seen.address()) {
                self.settle(object, seen);
            }
        }
        Ok(ManuallyDrop::into_inner(old))
    }

    /// Returns once each reader of `object`, which was in the word `old`, has left or been paid.
    #[cold]
    fn settle(&self, object: &Arc<T>, old: Word) {
        let mut patience = PATIENCE;
        let mut staying = old.audience().slots().filter_map(|slot| {
            let reader = Reader { slot, subject: slot.subject(), variable: self.address() };
            if !reader.subject.names(old.address()) || reader.unpaid().is_none() {
                return None;
            }
            let has_left = !slot.is_mine()
                && glance(
                    if reader.subject.leaves_lightly() { patience } else { patience / 8 },
                    || {
                        patience -= 1;
                        slot.subject() != reader.subject
                    },
                );
            (!has_left).then_some(reader)
        });
        // In batches, which share a heavy fence and need no allocation.
        while let Some(first) = staying.next() {
            let mut batch: [Option<Reader>; 32] = [None; 32];
            let readers = std::iter::once(first).chain(&mut staying);
            for (place, reader) in batch.iter_mut().zip(readers) {
                *place = Some(reader);
            }
            let readers = || batch.iter().flatten();
            for reader in readers() {
                _ = reader.slot.notice.fetch_add(ONE_WATCHER, SeqCst);
            }
            if readers().any(|it| it.subject.leaves_lightly() && !it.slot.is_mine()) {
                barrier::heavy();
                let seen = self.current();
                let lapsing = seen.with(seen.audience().lapsing());
                // Relaxed: a hint, which may fail, and continues the last write's release sequence.
                _ = self.word.compare_exchange(seen.0, lapsing.0, Relaxed, Relaxed);
            }
            for reader in readers() {
                reader.pay(object);
            }
        }
    }

    #[inline(always)]
    fn current(&self) -> Word {
        Word(self.word.load(SeqCst))
    }

    /// A reader may announce an address that has since passed to an object of another type. Only
    /// writers of the same variable pay it, so that what it gets is a `T`.
    #[inline(always)]
    fn address(&self) -> u64 {
        ptr::from_ref(self).addr() as u64
    }
}

impl<T> Drop for PackedArc<T> {
    fn drop(&mut self) {
        // SAFETY: the word owns a reference, and is not used again. No guard borrows the variable.
        drop(unsafe { Word(self.word.read()).into_arc::<T>() });
    }
}

/// The thread has nowhere to announce a read.
struct NoSlot;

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
        let stands = || self.slot.subject() == self.subject && self.slot.detail() == self.variable;
        (notice & PAID == 0 && stands()).then_some(notice)
    }

    /// For a watcher that has fenced. Ends its watch.
    fn pay<T>(self, object: &Arc<T>) {
        let reference = Arc::clone(object);
        while let Some(notice) = self.unpaid() {
            let paid = notice - ONE_WATCHER + PAID;
            // Release: pairs with `collect`, so the reference is added before it is dropped.
            if self.slot.notice.compare_exchange(notice, paid, Release, Relaxed).is_ok() {
                return std::mem::forget(reference);
            }
        }
        // Relaxed: the end of a watch tells nobody anything.
        self.slot.notice.fetch_add(ONE_WATCHER.wrapping_neg(), Relaxed);
    }
}

/// For a reader that has just left `slot`: whether it has been paid a reference.
#[inline(always)]
fn was_paid(slot: &Slot) -> bool {
    #[cold]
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
fn withdraw(slot: &Slot) -> bool {
    slot.withdraw(|| was_paid(slot))
}

/// An object that stays alive until this is dropped.
pub(crate) struct Protected<T> {
    object: NonNull<T>,
    /// Where this thread has announced it. With `None` this owns a strong reference instead.
    slot: Option<&'static Slot>,
    owns: PhantomData<Arc<T>>,
}

impl<T> Protected<T> {
    pub(crate) fn owning(object: Arc<T>) -> Self {
        let object: NonNull<T> =
            NonNull::new(Arc::into_raw(object).cast_mut()).expect("an `Arc` is not null");
        Self { object, slot: None, owns: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> &T {
        // SAFETY: it has a reference, or the variable has, or a writer that has yet to pay it.
        unsafe { self.object.as_ref() }
    }

    #[inline]
    pub(crate) fn to_arc(&self) -> Arc<T> {
        // SAFETY: the pointer is that of an `Arc`, which is alive as in `get`.
        unsafe {
            Arc::increment_strong_count(self.object.as_ptr());
            Arc::from_raw(self.object.as_ptr())
        }
    }
}

impl<T> Drop for Protected<T> {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        unsafe fn drop_reference<T>(object: NonNull<T>) {
            // SAFETY: the caller's promise.
            unsafe { Arc::decrement_strong_count(object.as_ptr()) };
        }
        if self.slot.is_none_or(|slot| !super::abandoned() && slot.leave(|| was_paid(slot))) {
            // SAFETY: it had a reference from the start, or has been paid one.
            unsafe { drop_reference(self.object) };
        }
    }
}

/// An object's address and its [`Audience`].
///
/// The tier lies in bits that the alignment of an `Arc`'s counts leaves clear, and the marks above the
/// addresses that systems usually give out. A mark for which there is no room counts as set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Word(u64);

impl Word {
    /// Arm keeps tags in the top byte.
    const ROOM: u64 = if cfg!(target_arch = "aarch64") { 0xFF << 48 } else { Audience::MARKS };
    /// Says that the address uses that room itself.
    const WIDE: u64 = 1;
    /// An address of 32 bits may be aligned to only four.
    const SHIFT: u32 = if usize::BITS < 64 { 3 } else { 0 };

    #[inline]
    fn of<T>(object: Option<&Arc<T>>) -> Self {
        Self::at(object.map_or(0, |object| Arc::as_ptr(object).expose_provenance() as u64))
    }

    #[inline]
    fn at(address: u64) -> Self {
        let bits = address << Self::SHIFT;
        assert!(bits.is_multiple_of(8), "jmm: this `Arc`'s address has no bits to spare");
        Self(if bits & Self::ROOM == 0 { bits } else { bits | Self::WIDE })
    }

    /// The marks that are not stored.
    #[inline(always)]
    fn implied(self) -> u64 {
        Audience::MARKS & if self.0 & Self::WIDE == 0 { !Self::ROOM } else { u64::MAX }
    }

    #[inline(always)]
    fn audience(self) -> Audience {
        Audience::in_word(self.0 | self.implied())
    }

    #[inline(always)]
    fn stored_audience(self) -> Audience {
        Audience::in_word(self.0 & !self.implied())
    }

    #[inline(always)]
    fn with(self, audience: Audience) -> Self {
        let stored = Audience::BITS & !self.implied();
        Self(self.0 & !stored | audience.bits() & stored)
    }

    #[inline(always)]
    fn address(self) -> u64 {
        (self.with(Audience::in_word(0)).0 & !Self::WIDE) >> Self::SHIFT
    }

    #[inline(always)]
    fn object<T>(self) -> Option<NonNull<T>> {
        NonNull::new(ptr::with_exposed_provenance_mut(self.address() as usize))
    }

    /// # Safety
    /// The word is null, or the caller owns a reference to its `T`, and gives it up.
    #[inline]
    unsafe fn into_arc<T>(self) -> Option<Arc<T>> {
        // SAFETY: the caller's promise.
        self.object().map(|object| unsafe { Arc::from_raw(object.as_ptr()) })
    }
}

#[cfg(all(test, not(model), target_pointer_width = "64"))]
mod tests {
    use super::{Audience, Word};

    #[test]
    fn any_address_survives_any_audience_and_loses_no_mark() {
        for address in [
            0xFFFF_FFF8,           // 32 bits
            0x0000_7FFF_FFFF_FFF8, // 47 bits
            0xB400_007F_FFFF_FFF8, // tagged
            0x00FF_FFFF_FFFF_FFF8, // five levels of page tables
            0xFFFF_FD7F_FFFF_FFF8, // the upper half
        ] {
            for bits in [0, Audience::BITS, 0x0101 << 48 | 0b10, 0x8080 << 48 | 0b100] {
                let word = Word::at(address).with(Audience::in_word(bits));
                assert_eq!(word.address(), address);
                assert_eq!(word.audience().bits() & (bits | 0b110), bits);
            }
        }
    }
}
