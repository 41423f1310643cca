//! An atomic `Option<Arc<T>>` in one word, whose cost does not depend on the number of threads.
//!
//! The difficulty is in `load`: between reading the pointer and adding to the `Arc`'s strong count,
//! a writer could replace the object and free it. So the word also counts *borrowers*, the loads
//! that are in that window. This is known as split reference counting.
//!
//! 1. A load borrows with a CAS that adds one to the word's count. It then takes a strong reference
//!    of its own, and gives the borrow back.
//! 2. A write *pays* for the borrowers: it adds one strong reference for each, and only then
//!    replaces the word, count and all, with a CAS.
//! 3. A load gives its borrow back by taking one from the word's count, if the word has its object
//!    and a count above zero. Otherwise it has been paid for, and drops one strong reference.
//!
//! So for each object, borrowers = the word's count + references paid and not yet dropped. While
//! there is a borrower, either the word still owns a reference or a paid one exists, and the object
//! lives. If an object is replaced and stored again, a load that was paid for may take another's
//! borrow from the count. That one then drops the paid reference, and the equation still holds.

use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

use super::Ordering::SeqCst;
use super::{AtomicU64, Exclusive, Snooze, allow_preemption, const_fn, tuning};

/// Every access is sequentially consistent.
pub(crate) struct PackedArc<T> {
    /// A [`Word`], which owns one strong reference unless it is null.
    word: AtomicU64,
    /// For the auto traits, and to be invariant in `T`.
    owns: PhantomData<std::sync::Mutex<Arc<T>>>,
}

impl<T> PackedArc<T> {
    const_fn! {
        pub(crate) fn null() -> Self {
            Self { word: AtomicU64::new(0), owns: PhantomData }
        }
    }

    pub(crate) fn new(value: Option<Arc<T>>) -> Self {
        let word: Word = Word::of(value.as_ref());
        std::mem::forget(value);
        Self { word: AtomicU64::new(word.0), owns: PhantomData }
    }

    pub(crate) fn into_inner(mut self) -> Option<Arc<T>> {
        let word: Word = Word(self.word.read());
        self.word.write(0);
        // SAFETY: the word owned a reference, and is now null.
        unsafe { word.into_arc() }
    }

    #[inline]
    pub(crate) fn load(&self) -> Option<Arc<T>> {
        let borrowed: Word = self.borrow()?;
        // SAFETY: the borrow keeps the object alive.
        unsafe { self.add_reference(borrowed) };
        // Threads that lose their core while they borrow would otherwise fill the count.
        if borrowed.borrowers() > borrowed.max_borrowers() / 2 {
            // SAFETY: this thread has a reference. The word keeps its own, as the object stays.
            unsafe { self.replace(borrowed.unborrowed(), borrowed.unborrowed()) };
        }
        // SAFETY: this thread has borrowed, and has a reference of its own, which it returns.
        unsafe {
            self.give_back(borrowed);
            borrowed.into_arc()
        }
    }

    #[inline]
    pub(crate) fn store(&self, value: Option<Arc<T>>) {
        self.swap(value);
    }

    #[inline]
    pub(crate) fn swap(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        let new: Word = Word::of(value.as_ref());
        let mut seen: Word = self.read();
        let old: Word = loop {
            if seen.borrowers() > 0 {
                break self.swap_borrowed(new);
            } else if self.compare_and_set(&mut seen, new) {
                break seen;
            }
        };
        std::mem::forget(value);
        // SAFETY: the word owned a reference to `old`, and now owns that of `value`.
        unsafe { old.into_arc() }
    }

    /// Stores `new` if the cell points to `current`. Returns what it held, either way.
    #[inline]
    pub(crate) fn compare_and_swap(
        &self,
        current: Option<&Arc<T>>,
        new: Option<Arc<T>>,
    ) -> Option<Arc<T>> {
        let expected: Word = Word::of(current);
        // SAFETY: `current` keeps the object alive. On success the references change hands below.
        while !unsafe { self.replace(expected, Word::of(new.as_ref())) } {
            let found: Option<Arc<T>> = self.load();
            if Word::of(found.as_ref()) != expected {
                return found;
            }
        }
        std::mem::forget(new);
        // SAFETY: the word owned a reference to `expected`, and now owns that of `new`.
        unsafe { expected.into_arc() }
    }

    /// Writes `new`, and returns the old word. The caller sees to the references that they own.
    #[cold]
    fn swap_borrowed(&self, new: Word) -> Word {
        loop {
            // Only a thread that has a reference can pay for the borrowers.
            let held: Option<Arc<T>> = self.load();
            let old: Word = Word::of(held.as_ref());
            // SAFETY: `held` keeps the object alive. If this succeeds, the word's reference is
            // left, so dropping `held` runs no destructor that could panic.
            if unsafe { self.replace(old, new) } {
                return old;
            }
        }
    }

    /// Counts the caller as a borrower, unless the word is null, and returns the new word.
    #[inline]
    fn borrow(&self) -> Option<Word> {
        let (mut seen, mut snooze): (Word, Snooze) = (self.read(), Snooze::new());
        while seen != Word::NULL {
            if seen.borrowers() == seen.max_borrowers() {
                snooze.snooze();
                seen = self.read();
                continue;
            }
            let borrowed: Word = seen.one_more();
            if self.compare_and_set(&mut seen, borrowed) {
                return Some(borrowed);
            }
        }
        None
    }

    /// # Safety
    /// `borrowed` came from [`borrow`](Self::borrow), and is given back once.
    #[inline]
    unsafe fn give_back(&self, borrowed: Word) {
        let mut seen: Word = borrowed;
        while seen.unborrowed() == borrowed.unborrowed() && seen.borrowers() > 0 {
            let returned: Word = seen.one_less();
            if self.compare_and_set(&mut seen, returned) {
                return;
            }
        }
        // SAFETY: the word counts no borrower of this object, so all have been paid for.
        unsafe { Self::drop_reference(borrowed) };
    }

    /// If the word has the object `current`, pays for its borrowers and writes `new`.
    ///
    /// # Safety
    /// `current` is null, or the caller has a reference to it. On success the word's reference is
    /// the caller's, who must give the word one to `new`.
    #[inline]
    unsafe fn replace(&self, current: Word, new: Word) -> bool {
        // Payments carry over from one attempt to the next, so that a retry is quick.
        let (mut seen, mut paid): (Word, u64) = (self.read(), 0);
        let replaced: bool = loop {
            if seen.unborrowed() != current {
                break false;
            }
            while paid < seen.borrowers() {
                // SAFETY: null has no borrowers, so the caller has a reference.
                unsafe { self.add_reference(current) };
                paid += 1;
            }
            if self.compare_and_set(&mut seen, new) {
                paid -= seen.borrowers();
                break true;
            }
        };
        // SAFETY: these were added above, and no borrower was left to drop them.
        (0..paid).for_each(|_| unsafe { Self::drop_reference(current) });
        replaced
    }

    #[inline]
    fn read(&self) -> Word {
        Word(self.word.load(SeqCst))
    }

    /// A failure leaves what it found in `seen`.
    #[inline]
    fn compare_and_set(&self, seen: &mut Word, new: Word) -> bool {
        let result: Result<u64, u64> = self.word.compare_exchange(seen.0, new.0, SeqCst, SeqCst);
        result.map_err(|found| *seen = Word(found)).is_ok()
    }

    /// # Safety
    /// The object is alive.
    #[inline]
    unsafe fn add_reference(&self, object: Word) {
        // A checker can't see an `Arc`'s count. The worst case has each increment late, as here,
        // and each decrement early, as it is with no such call.
        allow_preemption(&self.word);
        // SAFETY: the caller's promise.
        unsafe { Arc::<T>::increment_strong_count(object.pointer()) };
    }

    /// # Safety
    /// The caller owns a reference to the object, and gives it up.
    #[cold]
    unsafe fn drop_reference(object: Word) {
        // SAFETY: the caller's promise.
        unsafe { Arc::<T>::decrement_strong_count(object.pointer()) };
    }
}

impl<T> Drop for PackedArc<T> {
    fn drop(&mut self) {
        // SAFETY: the word owns a reference, and is not used again.
        drop(unsafe { Word(self.word.read()).into_arc::<T>() });
    }
}

/// An object's address and a count of its borrowers.
///
/// The count lies in bits 48 to 55, above the addresses that systems usually give out and below the
/// byte where Arm keeps tags. An address that uses those bits is marked by bit 0, and its count
/// lies in bits 1 and 2, which the alignment of an `Arc`'s own counts leaves clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Word(u64);

impl Word {
    const NULL: Self = Self(0);
    const HIGH_COUNT: u64 = 0xFF << 48;
    const LOW_COUNT: u64 = 0b110;
    const COUNT_IS_LOW: u64 = 1;

    #[inline]
    fn of<T>(object: Option<&Arc<T>>) -> Self {
        object.map_or(Self::NULL, |object| Self::at(Arc::as_ptr(object).expose_provenance() as u64))
    }

    #[inline]
    fn at(address: u64) -> Self {
        if address & (Self::HIGH_COUNT | Self::COUNT_IS_LOW) == 0 {
            return Self(address);
        }
        assert!(address.is_multiple_of(8), "jmm: this `Arc`'s address has no bits to spare");
        Self(address | Self::COUNT_IS_LOW)
    }

    #[inline]
    fn address(self) -> u64 {
        self.unborrowed().0 & !Self::COUNT_IS_LOW
    }

    #[inline]
    fn pointer<T>(self) -> *const T {
        ptr::with_exposed_provenance(self.address() as usize)
    }

    /// # Safety
    /// The word is null, or the caller owns a reference to its `T`, and gives it up.
    #[inline]
    unsafe fn into_arc<T>(self) -> Option<Arc<T>> {
        // SAFETY: the caller's promise.
        (self != Self::NULL).then(|| unsafe { Arc::from_raw(self.pointer()) })
    }

    #[inline]
    fn count_mask(self) -> u64 {
        if self.0 & Self::COUNT_IS_LOW == 0 { Self::HIGH_COUNT } else { Self::LOW_COUNT }
    }

    #[inline]
    fn count_shift(self) -> u32 {
        self.count_mask().trailing_zeros()
    }

    #[inline]
    fn borrowers(self) -> u64 {
        (self.0 & self.count_mask()) >> self.count_shift()
    }

    #[inline]
    fn max_borrowers(self) -> u64 {
        (self.count_mask() >> self.count_shift()).min(tuning().max_arc_borrowers.get().into())
    }

    #[inline]
    fn one_more(self) -> Self {
        Self(self.0 + (1 << self.count_shift()))
    }

    #[inline]
    fn one_less(self) -> Self {
        Self(self.0 - (1 << self.count_shift()))
    }

    #[inline]
    fn unborrowed(self) -> Self {
        Self(self.0 & !self.count_mask())
    }
}

#[cfg(all(test, not(any(loom, shuttle))))]
mod tests {
    use super::Word;

    #[test]
    fn any_address_survives_a_full_count() {
        for (address, room) in [
            (0xFFFF_FFFC, 255),           // 32 bits
            (0x0000_7FFF_FFFF_FFF8, 255), // 47 bits
            (0xB400_007F_FFFF_FFF8, 255), // tagged
            (0x00FF_FFFF_FFFF_FFF8, 3),   // five levels of page tables
            (0xFFFF_FD7F_FFFF_FFF8, 3),   // the upper half
        ] {
            let mut word = Word::at(address);
            assert_eq!((word.borrowers(), word.max_borrowers()), (0, room));
            for count in 1..=room {
                assert_eq!(word.one_more().one_less(), word);
                word = word.one_more();
                assert_eq!((word.address(), word.borrowers()), (address, count));
                assert_eq!(word.unborrowed(), Word::at(address));
            }
        }
    }
}
