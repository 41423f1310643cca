//! An atomic `Option<Arc<T>>` in one word, whose readers write nothing shared.
//!
//! A reader [announces](crate::announce) the object's address and the variable's, and then uses the
//! object with no reference of its own. A write keeps the variable's old reference until each such
//! reader has left, or has been given a reference (`payment.rs`).

mod payment;
mod protected;
mod word;

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;

pub(crate) use protected::Protected;
use word::Word;

use crate::announce::{self, Audience, Block, Checked, Slot};
use crate::sys::Ordering::{Relaxed, SeqCst};
use crate::sys::{AtomicU64, Exclusive, const_fn};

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
        Audience::if_already_marked(
            seen.audience().bits(),
            0,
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
        slot.set_variable(self.address());
        let stands =
            block.announce(slot, seen.address(), audience, self, [seen.0, joined.0]).is_ok();
        // A reader that has been paid keeps the object, which this variable held during the call.
        // So a read never drops one.
        if !stands && !payment::withdraw(slot) {
            return None;
        }
        // SAFETY: the word's object is an `Arc`'s. The announcement stands, or has been paid a reference.
        Some(unsafe { Protected::new(seen.object()?, stands.then_some(slot)) })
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
            match self.replace_bits(seen.0, next.0) {
                Ok(()) => break,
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

    #[inline(always)]
    fn current(&self) -> Word {
        Word(self.load_bits())
    }

    /// A reader may announce an address that has since passed to an object of another type. Only
    /// writers of the same variable pay it, so that what it gets is a `T`.
    #[inline(always)]
    fn address(&self) -> u64 {
        ptr::from_ref(self).addr() as u64
    }
}

impl<T> Checked for PackedArc<T> {
    #[inline(always)]
    fn load_bits(&self) -> u64 {
        self.word.load(SeqCst)
    }

    #[inline(always)]
    fn replace_bits(&self, seen: u64, next: u64) -> Result<(), u64> {
        // Relaxed: a failure is followed by another try or a load, or takes the edge of a payment.
        self.word.compare_exchange(seen, next, SeqCst, Relaxed).map(drop)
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
