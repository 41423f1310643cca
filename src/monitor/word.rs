//! The header's bits, as pure functions. No other file masks or shifts a header.
//!
//! ```text
//!  63  33 32 29 28       27 26 25 24    22    21        20     19    4 3     0
//! | hash | age | collector | 0 b | streak | shared | contended | owner | depth |  inline; b: biased
//! | hash | age | collector | 1 0 |               monitor index                 |  fat
//! |  address, bits 63..27  | 1 1 |             address, bits 26..2             |  forwarded
//! ```
//!
//! At depth zero the lock is free, and `owner` is the thread that held it last. `streak`, `shared`
//! and `contended` serve the policy in `bias.rs`.

use std::hint::select_unpredictable;
use std::num::NonZeroU32;

use crate::thread::gate::{Opening, Pass};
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
const CONTENDED: u32 = 1 << 20;
const SHARED: u32 = 1 << 21;
const STREAK_SHIFT: u32 = 22;
const STREAK: u32 = (MAX_STREAK as u32) << STREAK_SHIFT;
const BIASED: u32 = (TAG_BIASED as u32) << TAG_SHIFT;
const FAT: u32 = (TAG_FAT as u32) << TAG_SHIFT;
const BELOW_TAG: u64 = (1 << TAG_SHIFT) - 1;

/// The deepest that an inline lock goes.
pub(super) const MAX_DEPTH: u8 = 15;
pub(super) const MAX_STREAK: u8 = 7;
/// How many fat monitors headers can tell apart.
pub(super) const MAX_MONITORS: u32 = 1 << TAG_SHIFT;

/// The index of a fat monitor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct MonitorIndex(pub(super) u32);

/// A record id that fits in a header. Zero is nobody.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ThinId(u16);

impl ThinId {
    #[inline]
    pub(super) fn of(id: RecordId, max: u32) -> Option<Self> {
        (id.0.get() <= max.min(u16::MAX.into())).then_some(Self(id.0.get() as u16))
    }

    pub(super) fn is_nobody(self) -> bool {
        self.0 == 0
    }

    #[inline]
    fn id(self) -> Option<RecordId> {
        NonZeroU32::new(self.0.into()).map(RecordId)
    }

    #[inline(always)]
    fn in_place(self) -> u32 {
        u32::from(self.0) << OWNER_SHIFT
    }

    /// The lock bits of the shallowest word on which this thread may make `pass`: a free word that
    /// is biased to it, or one that it holds once. See [`Word::fits`].
    #[inline(always)]
    pub(super) fn key(self, pass: Pass) -> u32 {
        self.in_place() + if pass == Pass::Enter { BIASED } else { 1 }
    }
}

/// A lock that lies wholly in the header: unlocked, thin or biased. It stays packed, since a struct
/// of its fields makes a thin enter three times as long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct InlineLock(u32);

impl InlineLock {
    pub(super) const DEFLATED: Self = Self(SHARED | CONTENDED);

    /// A free lock.
    #[inline(always)]
    pub(super) fn biased_to(owner: ThinId) -> Self {
        Self(owner.in_place() | BIASED)
    }

    /// This free lock, thin and held once by `owner`, whose streak starts afresh.
    #[inline(always)]
    pub(super) fn with_new_owner(self, owner: ThinId) -> Self {
        Self(self.0 & (SHARED | CONTENDED) | owner.in_place() | 1)
    }

    /// As [`with_new_owner`](Self::with_new_owner), and marked shared.
    #[inline(always)]
    pub(super) fn shared_with_new_owner(self, owner: ThinId) -> Self {
        Self(self.0 | SHARED).with_new_owner(owner)
    }

    /// No longer marked contended.
    pub(super) fn uncontended(self) -> Self {
        Self(self.0 & !CONTENDED)
    }

    /// For a lock whose depth has room.
    #[inline(always)]
    pub(super) fn deeper(self) -> Self {
        Self(self.0 + 1)
    }

    /// For a thin lock whose streak has room.
    #[inline(always)]
    pub(super) fn with_longer_streak(self) -> Self {
        Self(self.0 + (1 << STREAK_SHIFT))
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
        ((self.0 & STREAK) >> STREAK_SHIFT) as u8
    }

    /// Threads have competed for it, so it is slow to bias. Never so when biased.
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

    /// The thread that may write this word with a plain store, if there is one, and how far its
    /// gate may stay open while another thread changes the word.
    #[inline]
    pub(super) fn gatekeeper(self) -> Option<(RecordId, Opening)> {
        let at_most = match self.depth() {
            0 if self.is_biased() => Opening::Exits,
            1.. if self.0 & CONTENDED == 0 => Opening::Closed,
            _ => return None,
        };
        Some((self.owner().id()?, at_most))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LockBits {
    Inline(InlineLock),
    Fat(MonitorIndex),
    /// The object has moved to this address, a multiple of four.
    Forwarded(u64),
}

impl LockBits {
    #[inline]
    const fn bits(self) -> u64 {
        match self {
            Self::Inline(lock) => lock.0 as u64,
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
pub(crate) struct Word(pub(super) u64);

impl Word {
    pub(super) const FRESH: Self = Self(0);

    #[inline(always)]
    pub(super) fn lock(self) -> LockBits {
        if self.0 as u32 & FAT == 0 {
            LockBits::Inline(InlineLock((self.0 & LOCK_MASK) as u32))
        } else if self.0 >> TAG_SHIFT & TAG_MAX == TAG_FAT {
            LockBits::Fat(MonitorIndex((self.0 & BELOW_TAG) as u32))
        } else {
            LockBits::Forwarded(self.0 & !LOCK_MASK | (self.0 & BELOW_TAG) << 2)
        }
    }

    /// Whether this is the lock, which is not a forwarding address.
    #[inline(always)]
    pub(super) fn has(self, lock: LockBits) -> bool {
        self.0 & LOCK_MASK == lock.bits()
    }

    /// The lock, if it is free and has no gatekeeper. One test, where [`lock`](Self::lock) takes three.
    #[inline(always)]
    pub(super) fn unlocked(self) -> Option<InlineLock> {
        const TAKEN: u64 = TAG_MAX << TAG_SHIFT | MAX_DEPTH as u64;
        (self.0 & TAKEN == 0).then_some(InlineLock((self.0 & BELOW_TAG) as u32))
    }

    /// A forwarding address takes the whole word. Any other lock leaves the fields as they are.
    #[inline]
    pub(super) fn with_lock(self, lock: LockBits) -> Self {
        let kept = if matches!(lock, LockBits::Forwarded(_)) { 0 } else { self.0 & !LOCK_MASK };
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

    /// This word while a collector copies its object: biased to nobody, which no lock ever is.
    pub(super) fn claimed(self) -> Self {
        self.with_lock(LockBits::Inline(InlineLock::biased_to(ThinId(0))))
    }

    /// For an inline lock whose depth has room.
    #[inline(always)]
    pub(super) fn deeper(self) -> Self {
        Self(self.0.wrapping_add(1))
    }

    /// For an inline lock that is held.
    #[inline(always)]
    pub(super) fn shallower(self) -> Self {
        Self(self.0 - 1)
    }
}

/// The fast paths' arithmetic. A locked instruction waits for every test before it, so each test is
/// two instructions deep. For that they cover only eight depths, and deeper locks take a slower path.
impl Word {
    /// The bits that must be zero in the difference between a word and the key for `pass`. The 8 is
    /// the depth's top bit, which is set if the depth is below the key's, or eight or more above it.
    pub(crate) const fn key_mask(pass: Pass) -> u32 {
        OWNER | FAT | 8 | if matches!(pass, Pass::Enter) { BIASED } else { CONTENDED }
    }

    /// Whether the thread with this [key](ThinId::key) may make `pass` by a plain store. It may enter
    /// a word that is biased to it, and exit one that it holds and that is not contended. Subtracting
    /// the key tests the owner and the range of the depth at once.
    #[inline(always)]
    pub(super) fn fits(self, pass: Pass, key: u32) -> bool {
        (self.0 as u32).wrapping_sub(key) & Self::key_mask(pass) == 0
    }

    /// Whether `id` holds an inline lock here. False may only mean that it is deep.
    #[inline(always)]
    pub(super) fn is_shallowly_held_by(self, id: ThinId) -> bool {
        (self.0 as u32).wrapping_sub(id.key(Pass::Exit)) & (OWNER | FAT | 8) == 0
    }

    /// For an [`unlocked`](Self::unlocked) word: what it is once the thread whose key to enter is `key` has
    /// entered and exited it, with no streak.
    #[inline(always)]
    pub(super) fn after_use(self, key: u32) -> Self {
        Self((self.0 & !u64::from(OWNER | STREAK)) + u64::from(key) - u64::from(BIASED))
    }

    /// As [`after_use`](Self::after_use), for a word whose streak has room. A return by the last owner lengthens
    /// the streak of a word that is not shared, and a new owner ends it. No branch chooses between those, since
    /// among threads that share objects the last owner is anybody's guess.
    #[inline(always)]
    pub(super) fn after_counted_use(self, key: u32) -> Self {
        let is_shared = self.0 as u32 & SHARED != 0;
        let returned = select_unpredictable(is_shared, self.0, self.0 + (1 << STREAK_SHIFT));
        let is_return = (self.0 as u32).wrapping_sub(key) & OWNER == 0;
        select_unpredictable(is_return, Self(returned), self.after_use(key))
    }
}

/// What undoes one enter: a word that the thread may exit to by a plain store, for as long as the header is that
/// word one level deeper. A guard keeps it, so that the store need not wait for a load of the header.
#[derive(Clone, Copy)]
pub(super) struct Undo(u64);

impl Undo {
    /// For an enter that knows no such word. One level deeper is a fresh header, which nobody holds.
    pub(super) const NONE: Self = Self(u64::MAX);

    /// For a thread that has entered the word `before`, which is biased to it.
    #[inline(always)]
    pub(super) fn of_biased(before: Word) -> Self {
        Self(before.0)
    }

    /// For a thread that has made the header `free` one level deeper. A contended word must be exited by
    /// CAS, so this leaves that mark out, and then does not fit.
    #[inline(always)]
    pub(super) fn of_thin(free: Word) -> Self {
        Self(free.0 & !u64::from(CONTENDED))
    }

    #[inline(always)]
    pub(super) fn fits(self, seen: Word) -> bool {
        seen == self.word().deeper()
    }

    #[inline(always)]
    pub(super) fn word(self) -> Word {
        Word(self.0)
    }
}
