//! The rest of the header: identity hash, age, collector bits, moving and dying.

use super::lock::used_after_move;
use super::word::{Field, Lock, Word};
use super::{DoesNotFit, Header};
use crate::sys::Ordering::{Relaxed, Release};
use crate::thread::context::Context;

const AGE_RULE: &str = "an age must be at most 15";
const COLLECTOR_RULE: &str = "the collector bits must be at most 3";
const ADDRESS_RULE: &str = "a forwarding address must be a multiple of 4";

/// How a claim to move an object came out. See [`Header::forward`].
///
/// ```
/// use jmm::raw::{Context, Forward, Header};
///
/// let (old, cx) = (Header::new(), Context::new());
/// old.enter(&cx);
/// // SAFETY: no other thread has the header.
/// let (first, second) = unsafe { (old.forward(0x1000)?, old.forward(0x2000)?) };
/// let Forward::Won(new) = first else { unreachable!() };
/// assert!(new.is_held_by(&cx));
/// assert!(matches!(second, Forward::Lost(0x1000)));
/// # Ok::<(), jmm::raw::DoesNotFit>(())
/// ```
#[derive(Debug)]
#[must_use = "the winner must put the header in the new copy"]
#[cfg_attr(loom, allow(clippy::large_enum_variant, reason = "only a model's header is large"))]
pub enum Forward {
    /// This thread won. Here is the object's header, with its lock, hash, age and collector bits.
    Won(Header),
    /// Another thread has moved the object to this address.
    Lost(usize),
}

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
    pub fn identity_hash(&self, cx: &Context) -> u32 {
        match unmoved(self.cell.load()).get(Field::HASH) {
            0 => self.choose_hash(cx),
            hash => hash as u32,
        }
    }

    #[cold]
    fn choose_hash(&self, cx: &Context) -> u32 {
        let mine = cx.record().random() % Field::HASH.max + 1;
        let choose = |hash: u64| if hash == 0 { mine } else { hash };
        choose(self.update(Field::HASH, cx, choose).expect("a hash fits its field")) as u32
    }

    /// The age, from 0 to 15.
    #[inline]
    #[must_use]
    pub fn age(&self) -> u8 {
        unmoved(self.cell.load()).get(Field::AGE) as u8
    }

    /// Sets the age.
    ///
    /// # Errors
    /// If `age` is over 15.
    pub fn set_age(&self, age: u8, cx: &Context) -> Result<(), DoesNotFit> {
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
    pub fn collector_bits(&self) -> u8 {
        unmoved(self.cell.load()).get(Field::COLLECTOR) as u8
    }

    /// Replaces the collector bits by `change` of them, as one step, and returns the old ones. So of
    /// several threads that set a mark, exactly one sees it clear. `change` may run more than once.
    ///
    /// # Errors
    /// If `change` returns more than 3.
    pub fn update_collector_bits(
        &self,
        cx: &Context,
        mut change: impl FnMut(u8) -> u8,
    ) -> Result<u8, DoesNotFit> {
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

    /// Returns the old value, or as an error the new one that does not fit.
    fn update(
        &self,
        field: Field,
        cx: &Context,
        mut change: impl FnMut(u64) -> u64,
    ) -> Result<u64, u64> {
        loop {
            let seen = unmoved(self.cell.load());
            let value = change(seen.get(field));
            let new = seen.with(field, value).ok_or(value)?;
            // Relaxed: the fields order nothing, and an update continues the lock's release sequence.
            if new == seen || self.cell.replace(seen, new, Relaxed, cx.record()) {
                return Ok(seen.get(field));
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

    /// Claims the right to move this object to `address`. Of several collector threads exactly one
    /// wins, and takes the header in whatever state it is, leaving the address in its place. What
    /// the winner did before its claim happens-before any call that learns the address.
    ///
    /// A collector with one thread needs no claim: a header moves like any Rust value.
    /// [`Forward`] has an example.
    ///
    /// # Errors
    /// If `address` is not a multiple of four.
    ///
    /// # Safety
    /// Every other call on this header must happen-before this one or after it, as when the world
    /// is stopped, except for `forward`, [`forwarded`](Self::forwarded) and [`to_bits`](Self::to_bits).
    /// Tickets do not borrow the header, and may be in use.
    pub unsafe fn forward(&self, address: usize) -> Result<Forward, DoesNotFit> {
        let value = address as u64;
        if !value.is_multiple_of(4) {
            return Err(DoesNotFit { rule: ADDRESS_RULE, value });
        }
        loop {
            let seen = self.cell.load();
            if let Lock::Forwarded(address) = seen.lock() {
                return Ok(Forward::Lost(address as usize));
            }
            // Release: pairs with the load of each thread that learns the address.
            if self.cell.replace_ungated(seen, seen.with_lock(Lock::Forwarded(value)), Release) {
                return Ok(Forward::Won(Self::from_word(seen)));
            }
        }
    }

    /// Where the object has moved to, if it was [forwarded](Self::forward).
    #[inline]
    #[must_use]
    pub fn forwarded(&self) -> Option<usize> {
        match self.cell.load().lock() {
            Lock::Forwarded(address) => Some(address as usize),
            Lock::Light(_) | Lock::Fat(_) => None,
        }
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
    if matches!(word.lock(), Lock::Forwarded(_)) { used_after_move() } else { word }
}
