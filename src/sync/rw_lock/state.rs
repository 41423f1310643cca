//! The word that says who may take a read-write lock. Nothing here reads or writes memory.

use crate::announce::Audience;

/// Flags of a [`State`].
pub(super) type Flags = u64;

pub(super) const NO_FLAGS: Flags = 0;

/// A writer has the lock.
pub(super) const HELD: Flags = 1;
/// A writer is scanning for readers, or has done so, and none has entered since it began.
pub(super) const SCANNING: Flags = 1 << 4;
/// That writer will scan again, so a reader that can wait leaves it a moment to do so. Otherwise a
/// writer beside busy readers would always have to queue.
pub(super) const WILL_RETRY: Flags = 1 << 11;
const SCAN: Flags = SCANNING | WILL_RETRY;
/// A reader with no slot has entered since the last write.
pub(super) const COUNTED: Flags = 1 << 10;
/// The light tier has ended, but no heavy fence has yet made its readers' announcements visible.
pub(super) const UNFENCED: Flags = 1 << 8;
/// The tier has been made strict for a writer that sleeps. Earlier readers may still leave with a light
/// fence, and this makes them add a full one. So no later writer needs a heavy fence for them.
pub(super) const FENCE_ON_LEAVING: Flags = 1 << 7;

/// A writer is queued, and new readers wait behind it.
pub(super) const WANTED: Flags = 1 << 3;
/// Readers are queued, so the end of a write must let them in.
pub(super) const READERS_QUEUED: Flags = 1 << 5;
/// The first queued writer sleeps, so the last holder to leave must wake it.
pub(super) const ASLEEP: Flags = 1 << 6;
/// That writer has been overtaken often enough, so other writers wait behind it.
pub(super) const RESERVED: Flags = 1 << 9;
/// The flags that speak for the queue. They change only under its lock.
const OF_QUEUE: Flags = WANTED | READERS_QUEUED | ASLEEP | RESERVED;

/// These bits number the scans, so that one which has ended can't pass for a later one.
const SCAN_NUMBER: u64 = (1 << 48) - ONE_SCAN;
const ONE_SCAN: u64 = 1 << 12;

/// The flags above, the number of the last scan, and an [`Audience`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct State(pub(super) u64);

impl State {
    /// Whether any of `flags` is set.
    #[inline(always)]
    pub(super) fn has(self, flags: Flags) -> bool {
        self.0 & flags != 0
    }

    #[inline(always)]
    pub(super) fn audience(self) -> Audience {
        Audience::in_word(self.0)
    }

    #[inline(always)]
    fn with_audience(self, audience: Audience) -> Self {
        Self(self.0 & !Audience::BITS | audience.bits())
    }

    pub(super) fn with_queue_flags(self, flags: Flags) -> Self {
        Self(self.0 & !OF_QUEUE | flags)
    }

    /// If not, no reader can get in without changing this.
    #[inline(always)]
    pub(super) fn may_have_readers(self) -> bool {
        self.has(Audience::MARKS | COUNTED)
    }

    /// Whether a thread has gone to sleep for a section that a new reader would have to wait for too.
    pub(super) fn has_outlasted_a_spin(self) -> bool {
        self.has(READERS_QUEUED) || (self.has(WANTED) && self.has(ASLEEP))
    }

    /// After a reader has entered by a slot, and has made `audience` of the old one.
    pub(super) fn announced(self, audience: Audience) -> Self {
        let ended = if audience.leaves_lightly() { SCAN | FENCE_ON_LEAVING } else { SCAN };
        Self(self.0 & !ended).with_audience(audience)
    }

    /// After readers have entered by the count.
    pub(super) fn counted(self) -> Self {
        Self(self.0 & !SCAN | COUNTED)
    }

    /// With a scan in progress: the present one, or else the next, which gets `flags` too.
    #[inline(always)]
    pub(super) fn scanning(self, flags: Flags) -> Self {
        if self.has(SCANNING) {
            return self;
        }
        let number = self.0.wrapping_add(ONE_SCAN) & SCAN_NUMBER;
        let scanning = Self(self.0 & !SCAN_NUMBER | number | SCANNING | flags);
        if self.audience().enters_lightly() {
            Self(scanning.0 | UNFENCED).with_audience(self.audience().fenced())
        } else {
            scanning
        }
    }

    /// As [`scanning`](Self::scanning), for a writer that will sleep if it finds a reader.
    pub(super) fn scanning_before_sleep(self) -> Self {
        let fence_on_leaving = if self.audience().leaves_lightly() { FENCE_ON_LEAVING } else { 0 };
        Self(self.scanning(NO_FLAGS).0 | fence_on_leaving).with_audience(self.audience().strict())
    }

    /// Whether the scan that was in progress in `earlier` still is.
    #[inline(always)]
    pub(super) fn continues_scan(self, earlier: Self) -> bool {
        self.has(SCANNING) && self.0 & SCAN_NUMBER == earlier.0 & SCAN_NUMBER
    }

    /// After a heavy fence that followed the state `earlier`. A later scan may need another.
    pub(super) fn fenced_since(self, earlier: Self) -> Self {
        if self.0 & SCAN_NUMBER == earlier.0 & SCAN_NUMBER {
            Self(self.0 & !UNFENCED)
        } else {
            self
        }
    }

    /// After a writer has found no reader.
    #[inline(always)]
    pub(super) fn held(self) -> Self {
        Self(self.0 & !(SCAN | COUNTED | FENCE_ON_LEAVING) | HELD)
    }

    /// After a write, which leaves `audience`. If it needed no heavy fence, the light tier goes on.
    #[inline(always)]
    pub(super) fn released(self, audience: Audience) -> Self {
        let stays_light = self.has(UNFENCED) || self.audience().enters_lightly();
        let audience = if stays_light { audience.light() } else { audience };
        Self(self.0 & !(HELD | UNFENCED)).with_audience(audience)
    }
}
