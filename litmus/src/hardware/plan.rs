//! The timing and layout of one batch, drawn afresh for each.

use fastrand::Rng;

/// The most states in a batch.
pub(super) const MAX_SAMPLES: usize = 4096;
/// Meeting costs more than a sample, so a batch that meets often is short.
const MAX_MEETINGS: usize = 32;

#[derive(Clone, Copy)]
pub(crate) struct Plan {
    /// A power of two.
    pub(super) samples: usize,
    /// Samples from one meeting of the actors to the next.
    pub(super) stretch: usize,
    /// After a meeting each actor idles for up to this many steps, so that any of them may lead.
    pub(super) jitter: u32,
    /// Whether each actor first reads through the batch, so that every cache starts with a copy.
    pub(super) shared_caches: bool,
    offset: usize,
    /// Slots from one state to the next. Small states share cache lines, unless this parts them.
    spacing: usize,
    /// Odd, so that its multiples visit every state. Anything but 1 defeats the prefetcher.
    hop: usize,
}

impl Plan {
    /// A plan of at most `limit` samples, which is a power of two.
    pub(super) fn draw(random: &mut Rng, limit: usize) -> Self {
        let stretch = 1 << random.u32(0..=10);
        let samples = limit.min(stretch * MAX_MEETINGS);
        Self {
            samples,
            stretch,
            jitter: 1 << random.u32(0..=8),
            shared_caches: random.bool(),
            offset: random.usize(0..16),
            spacing: random.usize(1..=3),
            hop: if random.u8(0..4) == 0 { random.usize(0..samples) | 1 } else { 1 },
        }
    }

    /// How many slots the batch spans.
    pub(super) fn slots(&self) -> usize {
        self.offset + self.samples * self.spacing
    }

    /// Where the state of `sample` lies.
    #[inline]
    pub(super) fn slot(&self, sample: usize) -> usize {
        self.offset + ((sample * self.hop) & (self.samples - 1)) * self.spacing
    }
}
