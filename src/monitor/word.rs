//! The header's bits, as pure functions. No other file masks or shifts a header.
//!
//! ```text
//!  63      33 32  29 28       27 26 25 24    21   20   19     4 3     0
//! |   hash   |  age |  collector | 0 b |  streak | shared | owner | depth |   light; b: biased
//! |   hash   |  age |  collector | 1 0 |          slot index              |   fat
//! |     address, bits 63..27     | 1 1 |      address, bits 26..2         |   forwarded
//! ```

use std::num::NonZeroU32;

use crate::thread::gate::CLOSED;
use crate::thread::record::RecordId;

/// Where each field of a [`Header`](crate::raw::Header) lies, for code that a JIT compiler emits.
///
/// Read the header with one aligned 64-bit load, and take a field as `word >> SHIFT & MAX`. The
/// fields mean nothing while the tag is [`TAG_FORWARDED`](layout::TAG_FORWARDED). Write a header
/// only through its methods.
///
/// ```
/// use jmm::raw::{Context, Header, layout};
///
/// let header = Header::new();
/// let hash = header.identity_hash(&Context::new());
/// assert_eq!(header.to_bits() >> layout::HASH_SHIFT & layout::HASH_MAX, u64::from(hash));
/// ```
pub mod layout {
    /// The lowest bit of the identity hash, which is zero until it is first asked for.
    pub const HASH_SHIFT: u32 = 33;
    /// The largest identity hash.
    pub const HASH_MAX: u64 = (1 << 31) - 1;
    /// The lowest bit of the age.
    pub const AGE_SHIFT: u32 = 29;
    /// The largest age.
    pub const AGE_MAX: u64 = 15;
    /// The lower of the two collector bits.
    pub const COLLECTOR_SHIFT: u32 = 27;
    /// Both collector bits.
    pub const COLLECTOR_MAX: u64 = 3;
    /// The lowest bit of the tag.
    pub const TAG_SHIFT: u32 = 25;
    /// The largest tag.
    pub const TAG_MAX: u64 = 3;
    /// The tag of an unlocked or thin lock.
    pub const TAG_THIN: u64 = 0;
    /// The tag of a biased lock, held or not.
    pub const TAG_BIASED: u64 = 1;
    /// The tag of a fat lock.
    pub const TAG_FAT: u64 = 2;
    /// The tag of a header whose object has moved.
    pub const TAG_FORWARDED: u64 = 3;
    /// The bits that belong to the lock, tag included. Those below the tag are private.
    pub const LOCK_MASK: u64 = (1 << 27) - 1;
}

use layout::*;

const OWNER_SHIFT: u32 = 4;
const OWNER: u32 = (u16::MAX as u32) << OWNER_SHIFT;
const SHARED: u32 = 1 << 20;
const STREAK_SHIFT: u32 = 21;
const BIASED: u32 = (TAG_BIASED as u32) << TAG_SHIFT;
const FAT: u32 = (TAG_FAT as u32) << TAG_SHIFT;
const BELOW_TAG: u64 = (1 << TAG_SHIFT) - 1;

/// The deepest that a light lock goes.
pub(super) const MAX_DEPTH: u8 = 15;
const MAX_STREAK: u8 = 15;
/// How many fat monitors headers can tell apart.
pub(super) const MAX_SLOTS: u32 = 1 << TAG_SHIFT;

/// The index of a fat monitor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SlotIndex(pub(super) u32);

/// A record id that fits in a header. Zero is nobody.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ThinId(u16);

impl ThinId {
    #[inline]
    pub(super) fn of(id: RecordId, max: u32) -> Option<Self> {
        (id.0.get() <= max.min(u16::MAX.into())).then_some(Self(id.0.get() as u16))
    }

    #[inline]
    pub(super) fn id(self) -> Option<RecordId> {
        NonZeroU32::new(self.0.into()).map(RecordId)
    }

    /// The key that this thread opens its gate with: its id, in place. Nobody's is [`CLOSED`].
    #[inline(always)]
    pub(super) fn gate_key(self) -> u32 {
        u32::from(self.0) << OWNER_SHIFT
    }
}

/// A lock that lies wholly in the header. It stays packed: a struct of its fields made a thin enter
/// three times as long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Light(u32);

impl Light {
    pub(super) const DEFLATED: Self = Self(SHARED);

    /// A thin lock that `owner` holds once.
    #[inline(always)]
    pub(super) fn held_by(owner: ThinId, shared: bool) -> Self {
        Self(owner.gate_key() | if shared { SHARED } else { 0 } | 1)
    }

    /// A free lock.
    #[inline(always)]
    pub(super) fn biased_to(owner: ThinId) -> Self {
        Self(owner.gate_key() | BIASED)
    }

    /// Who holds it or, at depth zero, held it last.
    #[inline(always)]
    pub(super) fn owner(self) -> ThinId {
        ThinId((self.0 >> OWNER_SHIFT) as u16)
    }

    #[inline(always)]
    pub(super) fn depth(self) -> u8 {
        self.0 as u8 & MAX_DEPTH
    }

    /// How often the owner has come back to it. Zero when biased.
    #[inline(always)]
    pub(super) fn streak(self) -> u8 {
        (self.0 >> STREAK_SHIFT) as u8 & MAX_STREAK
    }

    /// Threads have met here, so the owner exits by compare-and-swap. Never so when biased.
    #[inline(always)]
    pub(super) fn is_shared(self) -> bool {
        self.0 & SHARED != 0
    }

    #[inline(always)]
    pub(super) fn is_biased(self) -> bool {
        self.0 & BIASED != 0
    }

    #[inline(always)]
    pub(super) fn holder(self) -> Option<RecordId> {
        self.owner().id().filter(|_| self.depth() > 0)
    }

    /// The thread that may write this word with a plain store. All others must visit its gate.
    #[inline]
    pub(super) fn gatekeeper(self) -> Option<RecordId> {
        self.owner().id().filter(|_| self.is_biased() || (self.depth() > 0 && !self.is_shared()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lock {
    Light(Light),
    Fat(SlotIndex),
    /// The object has moved to this address, a multiple of four.
    Forwarded(u64),
}

impl Lock {
    #[inline]
    const fn bits(self) -> u64 {
        match self {
            Self::Light(light) => light.0 as u64,
            Self::Fat(index) => TAG_FAT << TAG_SHIFT | index.0 as u64,
            Self::Forwarded(address) => {
                address & !LOCK_MASK | TAG_FORWARDED << TAG_SHIFT | address >> 2 & BELOW_TAG
            }
        }
    }

    /// What to add to a word to change its lock from `self` to `new` and leave the rest.
    pub(super) fn distance_to(self, new: Self) -> u64 {
        new.bits().wrapping_sub(self.bits())
    }
}

/// A field that stays in place in every lock state.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    shift: u32,
    pub(super) max: u64,
}

impl Field {
    pub(super) const HASH: Self = Self { shift: HASH_SHIFT, max: HASH_MAX };
    pub(super) const AGE: Self = Self { shift: AGE_SHIFT, max: AGE_MAX };
    pub(super) const COLLECTOR: Self = Self { shift: COLLECTOR_SHIFT, max: COLLECTOR_MAX };
}

/// The value of a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Word(pub(super) u64);

impl Word {
    pub(super) const FRESH: Self = Self(0);

    #[inline(always)]
    pub(super) fn lock(self) -> Lock {
        if self.0 as u32 & FAT == 0 {
            Lock::Light(Light((self.0 & LOCK_MASK) as u32))
        } else if self.0 >> TAG_SHIFT & TAG_MAX == TAG_FAT {
            Lock::Fat(SlotIndex((self.0 & BELOW_TAG) as u32))
        } else {
            Lock::Forwarded(self.0 & !LOCK_MASK | (self.0 & BELOW_TAG) << 2)
        }
    }

    /// Whether this is the lock, which is not a forwarding address.
    #[inline(always)]
    pub(super) fn has(self, lock: Lock) -> bool {
        self.0 & LOCK_MASK == lock.bits()
    }

    /// The lock, if it is free and has no gatekeeper. One test, where [`lock`](Self::lock) takes three.
    #[inline(always)]
    pub(super) fn unlocked(self) -> Option<Light> {
        const TAKEN: u64 = TAG_MAX << TAG_SHIFT | MAX_DEPTH as u64;
        (self.0 & TAKEN == 0).then_some(Light((self.0 & BELOW_TAG) as u32))
    }

    /// A forwarding address takes the whole word. Any other lock leaves the fields as they are.
    #[inline]
    pub(super) fn with_lock(self, lock: Lock) -> Self {
        let kept = if matches!(lock, Lock::Forwarded(_)) { 0 } else { self.0 & !LOCK_MASK };
        Self(kept | lock.bits())
    }

    #[inline]
    pub(super) fn get(self, field: Field) -> u64 {
        self.0 >> field.shift & field.max
    }

    /// `None` if the value does not fit.
    pub(super) fn with(self, field: Field, value: u64) -> Option<Self> {
        (value <= field.max)
            .then(|| Self(self.0 & !(field.max << field.shift) | value << field.shift))
    }

    /// For a light lock that has room.
    #[inline(always)]
    pub(super) fn deeper(self) -> Self {
        Self(self.0 + 1)
    }

    /// For a light lock that is held.
    #[inline(always)]
    pub(super) fn shallower(self) -> Self {
        Self(self.0 - 1)
    }

    /// For a thin lock whose streak has room: counts one more return by its owner.
    #[inline(always)]
    pub(super) fn with_longer_streak(self) -> Self {
        Self(self.0 + (1 << STREAK_SHIFT))
    }
}

/// The fast paths' tests. A locked instruction waits for every test before it, so each of these is
/// two instructions deep. That costs the depths from 9 up, which take a slower path.
impl Word {
    /// Whether the bits in `mask` are those of `lock`, or of `lock` up to seven levels deeper.
    #[inline(always)]
    fn is_near(self, lock: u32, mask: u32) -> bool {
        (self.0 as u32).wrapping_sub(lock) & (mask | OWNER | FAT | 8) == 0
    }

    /// One level deeper, if the word is biased to the thread with this gate key. A closed gate's
    /// key names nobody, and no word is biased to nobody.
    #[inline(always)]
    pub(super) fn entered_with(self, key: u32) -> Option<Self> {
        self.is_near(key + BIASED, BIASED).then(|| self.deeper())
    }

    /// One level less, if the thread with this gate key holds the word and is its gatekeeper.
    #[inline(always)]
    pub(super) fn exited_with(self, key: u32) -> Option<Self> {
        self.is_near(key + 1, SHARED).then(|| self.shallower())
    }

    /// Whether `id` holds a light lock here. False may only mean that it is deep.
    #[inline(always)]
    pub(super) fn is_plainly_held_by(self, id: ThinId) -> bool {
        self.is_near(id.gate_key() + 1, 0)
    }

    /// Held once by the thread with this gate key, if that gate is open, and the word is unlocked,
    /// not shared, and was not last held by that thread.
    #[inline(always)]
    pub(super) fn claimed_with(self, key: u32) -> Option<Self> {
        let bits = self.0 as u32;
        if bits & (FAT | BIASED | SHARED | u32::from(MAX_DEPTH)) != 0
            || key == CLOSED
            || bits & OWNER == key
        {
            return None;
        }
        Some(Self((self.0 & !LOCK_MASK) + u64::from(key + 1)))
    }
}
