//! The monotonic clock.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// `Instant::now` panics on bare WebAssembly.
pub(super) const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

/// When a blocking call gives up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline(End);

#[derive(Clone, Copy, Debug)]
enum End {
    Untimed,
    AtOnce,
    At(Instant),
    /// A timeout too long for the clock never fires.
    TooLate,
}

impl Deadline {
    pub(crate) const NEVER: Self = Self(End::Untimed);

    #[inline]
    pub(crate) fn after(timeout: Option<Duration>) -> Self {
        Self(match timeout {
            None => End::Untimed,
            Some(Duration::ZERO) => End::AtOnce,
            Some(timeout) => Instant::now().checked_add(timeout).map_or(End::TooLate, End::At),
        })
    }

    pub(crate) fn is_timed(self) -> bool {
        !matches!(self.0, End::Untimed)
    }

    /// Whether its timeout was zero.
    pub(crate) fn is_immediate(self) -> bool {
        matches!(self.0, End::AtOnce)
    }

    pub(crate) fn has_passed(self) -> bool {
        self.remaining() == Some(Duration::ZERO)
    }

    /// The time left, or `None` for no limit.
    pub(crate) fn remaining(self) -> Option<Duration> {
        match self.0 {
            End::Untimed | End::TooLate => None,
            End::AtOnce => Some(Duration::ZERO),
            End::At(end) => Some(end.saturating_duration_since(Instant::now())),
        }
    }
}

/// The time from some fixed moment, for a heuristic. Where there is no clock, it stands still.
pub(crate) fn nanoseconds() -> u64 {
    static EPOCH: OnceLock<Instant> = OnceLock::new();
    if HAS_CLOCK { EPOCH.get_or_init(Instant::now).elapsed().as_nanos() as u64 } else { 0 }
}
