//! Computation of a known length.

use std::hint::black_box;
use std::sync::LazyLock;

use crate::crew;

/// The steps of [`churn`] that take about 30 ns on this machine.
pub static STEPS_IN_30_NS: LazyLock<u32> = LazyLock::new(|| steps_in_30_ns(churn));
/// The same for [`churn_wide`].
pub static WIDE_STEPS_IN_30_NS: LazyLock<u32> = LazyLock::new(|| steps_in_30_ns(churn_wide));

fn steps_in_30_ns(work: fn(u64, u32) -> u64) -> u32 {
    const STEPS: u32 = 1_000_000;
    let once = || crew::time(1, || _ = black_box(work(black_box(1), STEPS)));
    let best = (0..9).map(|_| once()).min().expect("it ran");
    (30e-9 * f64::from(STEPS) / best.as_secs_f64()).round() as u32
}

/// One step of xorshift, which a compiler cannot shorten. Zero stays zero.
#[inline(always)]
pub fn next(mut state: u64) -> u64 {
    state ^= state << 13;
    state ^= state >> 7;
    state ^ (state << 17)
}

#[inline(never)]
pub fn churn(state: u64, steps: u32) -> u64 {
    (0..steps).fold(state, |state, _| next(state))
}

/// Four chains side by side, which keep the processor's units busy where [`churn`] leaves them idle.
#[inline(never)]
pub fn churn_wide(seed: u64, steps: u32) -> u64 {
    let start = [0, 1, 2, 3].map(|lane: u64| seed.wrapping_add(lane));
    (0..steps).fold(start, |lanes, _| lanes.map(next)).into_iter().fold(0, u64::wrapping_add)
}

/// A number below `limit`, from the high bits of `state`.
#[inline(always)]
pub fn pick(state: u64, limit: usize) -> usize {
    (((state >> 32) * limit as u64) >> 32) as usize
}

/// A different start for each thread.
pub fn seed(thread: usize) -> u64 {
    (thread as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}
