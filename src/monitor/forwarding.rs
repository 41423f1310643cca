//! Moving an object while several collector threads may try to.

use super::word::{LockBits, Word};
use super::{DoesNotFit, Header};
use crate::sys::Ordering::{Acquire, Release};
use crate::sys::{self, Snooze};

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
#[cfg_attr(
    engine = "loom",
    allow(clippy::large_enum_variant, reason = "only a model's header is large")
)]
pub enum Forward {
    /// This thread won. Here is the object's header, with its lock, hash, age and collector bits.
    Won(Header),
    /// Another thread has moved the object to this address.
    Lost(usize),
}

/// How a claim to copy an object came out. See [`Header::claim`], which has an example.
#[derive(Debug)]
#[must_use = "the winner must copy the object and publish its address"]
pub enum Claim<'a> {
    /// This thread won, and the others wait for it.
    Won(Claimed<'a>),
    /// Another thread has copied the object to this address, with its header.
    Lost(usize),
}

/// The right to copy one object. Dropping it leaves the object where it is, with its header as it
/// was, and lets another thread claim it. See [`Header::claim`], which has an example.
#[derive(Debug)]
#[must_use = "dropping this gives up the claim"]
pub struct Claimed<'a> {
    old: &'a Header,
    /// What the old header holds while it is claimed.
    claimed: Word,
    /// What it becomes when this is dropped: at first, what it was.
    word: Word,
}

impl Claimed<'_> {
    /// Gives the object's header to `install`, which must write it into the copy, and only then
    /// leaves `address` in the old one. So all that this thread has done, `install` included,
    /// happens-before any call that learns the address.
    ///
    /// # Errors
    /// If `address` is not a multiple of four. Then the claim is given up.
    pub fn publish(
        mut self,
        address: usize,
        install: impl FnOnce(Header),
    ) -> Result<(), DoesNotFit> {
        // From here on the lock lives in the new header, even if `install` panics.
        let word = std::mem::replace(&mut self.word, forwarding_word(address)?);
        install(self.old.successor(word));
        Ok(())
    }
}

impl Drop for Claimed<'_> {
    fn drop(&mut self) {
        if !sys::abandoned() {
            // Release: pairs with the load of each thread that learns the address, or claims next.
            self.old.replace_word(self.claimed, self.word, Release);
        }
    }
}

fn forwarding_word(address: usize) -> Result<Word, DoesNotFit> {
    let value = address as u64;
    let word = value.is_multiple_of(4).then(|| Word::FRESH.with_lock(LockBits::Forwarded(value)));
    word.ok_or(DoesNotFit { rule: ADDRESS_RULE, value })
}

/// A collector with one thread needs none of these: a header moves like any Rust value.
impl Header {
    /// The header for the object's new copy, which takes the lock over.
    fn successor(&self, word: Word) -> Self {
        let mut new = Self::from_word(word);
        new.cell.hooks = self.cell.hooks.share();
        new
    }

    fn replace_word(&self, seen: Word, new: Word, order: sys::Ordering) -> bool {
        self.cell.change_fields(order, || self.cell.replace_ungated(seen, new, order))
    }

    /// Claims the right to copy this object. Of several collector threads exactly one wins, copies
    /// the object and [publishes](Claimed::publish) its new address. The others wait for that here,
    /// and may then read all of the copy, its header too. The winner must claim no other object
    /// meanwhile, or two threads could wait for each other.
    ///
    /// ```
    /// use jmm::raw::{Claim, Context, Header};
    ///
    /// let (old, cx) = (Header::new(), Context::new());
    /// old.enter(&cx);
    /// let mut copy = Box::new(Header::new());
    /// let address = (&raw const *copy).addr();
    /// // SAFETY: no other thread has the header.
    /// let Claim::Won(claimed) = (unsafe { old.claim() }) else { unreachable!() };
    /// claimed.publish(address, |header| *copy = header)?;
    /// assert_eq!(old.forwarded(), Some(address));
    /// assert!(copy.is_held_by(&cx));
    /// # Ok::<(), jmm::raw::DoesNotFit>(())
    /// ```
    ///
    /// # Safety
    /// Every other call on this header must happen-before this one, or after the claim has been
    /// published or dropped, as when the world is stopped. The exceptions are `claim`,
    /// [`forward`](Self::forward), [`forwarded`](Self::forwarded) and [`to_bits`](Self::to_bits).
    /// Tickets do not borrow the header, and may be in use.
    pub unsafe fn claim(&self) -> Claim<'_> {
        // Acquire: pairs with the release of a claim that was dropped since the load.
        match self.replace_unless_forwarded(Word::claimed, Acquire) {
            Ok(word) => Claim::Won(Claimed { old: self, claimed: word.claimed(), word }),
            Err(address) => Claim::Lost(address),
        }
    }

    /// [`claim`](Self::claim) and publish in one step that never waits for another `forward`, for a
    /// collector whose threads each make a copy first and throw it away if they lose. What the
    /// winner did before this call happens-before any call that learns the address.
    ///
    /// The winner gets the header only from this call, so **the copy has no header yet when the
    /// losers learn its address**. Use `claim` if a loser may read the copy's header, as for its age.
    /// [`Forward`] has an example.
    ///
    /// # Errors
    /// If `address` is not a multiple of four.
    ///
    /// # Safety
    /// As for [`claim`](Self::claim).
    pub unsafe fn forward(&self, address: usize) -> Result<Forward, DoesNotFit> {
        let forwarding = forwarding_word(address)?;
        // Release: pairs with the load of each thread that learns the address.
        Ok(match self.replace_unless_forwarded(|_| forwarding, Release) {
            Ok(word) => Forward::Won(self.successor(word)),
            Err(address) => Forward::Lost(address),
        })
    }

    /// Returns the old word, or else the object's new address once it has one.
    fn replace_unless_forwarded(
        &self,
        new: impl Fn(Word) -> Word,
        order: sys::Ordering,
    ) -> Result<Word, usize> {
        let mut snooze = Snooze::new();
        loop {
            let seen = self.cell.load_fields();
            match seen.lock() {
                LockBits::Forwarded(address) => return Err(address as usize),
                _ if seen == seen.claimed() => snooze.snooze(),
                _ if self.replace_word(seen, new(seen), order) => return Ok(seen),
                _ => {}
            }
        }
    }

    /// Where the object has moved to. `None` if it has not, or is still being copied.
    #[inline]
    #[must_use]
    pub fn forwarded(&self) -> Option<usize> {
        match self.cell.load_fields().lock() {
            LockBits::Forwarded(address) => Some(address as usize),
            _ => None,
        }
    }
}
