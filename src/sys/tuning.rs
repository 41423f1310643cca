//! The thresholds that decide which path a lock takes.

use std::num::NonZero;
use std::time::Duration;

/// The thresholds that decide which path a lock takes.
///
/// They are constants in a real build. A model changes them to reach in three steps what would
/// otherwise take thousands. Every combination is correct.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// The length of a period, in enters by CAS. After each, a thread considers opening its gate.
    pub review_period: u32,
    /// Periods that a new thread lets pass before it opens its gate.
    pub first_reviews: u32,
    /// Returns by one thread that bias a word. More than 8 counts as 8.
    pub bias_streak: u8,
    /// The same, for a word that threads have shared.
    pub shared_bias_streak: u8,
    /// A shared word counts one return in two to this power.
    pub shared_odds_log2: u32,
    /// The largest thread id that goes into a header. At most 65,535.
    pub max_thin_id: u32,
    /// Threads keep the ids up to this one for life, and busy threads three times as many. Others
    /// have an id only while they hold a lock.
    pub kept_ids: u32,
    /// How long running threads may go on taking a lock ahead of its oldest ticket, in a short queue.
    pub turn: Duration,
    /// How long a lock is at first kept for a ticket whose holder is elsewhere, while others want it.
    pub grace: Duration,
    /// An adder's tree of cells branches two to this power ways. At most 3; with 0 all threads meet.
    pub lane_bits: u32,
    /// A thread with no cell of its own in a `LongAdder` asks for one once in this many adds.
    pub adder_sample_period: NonZero<u32>,
    /// Reads with a fence, after which a thread moves what it is reading to a tier with fewer.
    pub promotion_period: u32,
    /// One in this many of a thread's writes forgets which threads have been reading.
    pub writes_per_clearing: u32,
    /// At most this many threads keep a block for their announcements.
    pub kept_blocks: u32,
    /// Whether thread records and fat monitors are reused.
    pub recycle: bool,
    /// Whether, if so, a thread keeps a fat monitor that it has freed for its next inflation.
    pub spare_slots: bool,
    /// Whether the owner of a gate takes its visit lock in place of the `busy` handshake. That
    /// shrinks a model enough to finish, and leaves the handshake to the gate's own models.
    #[cfg_attr(not(model), allow(dead_code, reason = "only a model reads it"))]
    pub gate_stand_in: bool,
}

impl Tuning {
    pub(crate) const REAL: Self = Self {
        // A heavy fence beside a running thread costs about what 4,096 biased locks save.
        review_period: 4096,
        // The first gate to open registers the process for the heavy fence, which takes milliseconds.
        first_reviews: 3,
        bias_streak: 8,
        shared_bias_streak: 8,
        shared_odds_log2: 11,
        max_thin_id: u16::MAX as u32,
        kept_ids: 1 << 14,
        turn: Duration::from_micros(500),
        grace: Duration::from_millis(1),
        lane_bits: 3,
        // A prime, so that a loop over several adders comes to ask each of them.
        adder_sample_period: NonZero::new(1021).unwrap(),
        // Primes too.
        promotion_period: 16_381,
        writes_per_clearing: 61,
        kept_blocks: u32::MAX,
        recycle: true,
        spare_slots: true,
        gate_stand_in: false,
    };
}
