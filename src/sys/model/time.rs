//! A clock that moves only when a timeout fires or a sleep ends.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::time::Duration;

use super::calls::{self, Line, Point};
use super::{Deadline, checker, controls, execution};
use crate::sys::settings::Timeouts;

/// The timeouts of one execution.
#[derive(Default)]
pub(super) struct Timers {
    /// A timeout reads this and a look at the clock writes it, so that only a program which looks
    /// pays for their order.
    pub(super) clock: Point,
    /// The threads that wait for all others to block, with their deadlines.
    patient: RefCell<BTreeMap<usize, Duration>>,
    /// How often each thread has been able to time out at each line.
    counts: RefCell<BTreeMap<(usize, Option<Line>), u32>>,
}

impl Timers {
    pub(super) fn has_reached(&self, deadline: Deadline) -> bool {
        deadline.end().is_some_and(|end| end <= execution::current().now.get())
    }

    /// Part of the step in which a call times out.
    pub(super) fn reach(&self, deadline: Deadline) {
        self.clock.read();
        deadline.reach();
    }

    /// Lets other threads run until it is time for the caller's timeout, or it `is_woken`.
    pub(super) fn let_pass(
        &self,
        deadline: Deadline,
        timeouts: Timeouts,
        line: Option<Line>,
        is_woken: impl Fn() -> bool,
    ) {
        let me = checker::thread_index();
        let patience = if timeouts == Timeouts::AnyTime { checker::patience() } else { usize::MAX };
        // A thread that keeps coming back is in a loop, which may end only if others run. The first
        // rounds do not yield, as that would keep loom from a loop that gives up.
        let count: u32 =
            *self.counts.borrow_mut().entry((me, line)).and_modify(|n| *n += 1).or_insert(1);
        if count > controls::settings().timeouts_in_a_row && patience == 0 {
            checker::yield_now();
        }
        self.patient.borrow_mut().insert(me, deadline.end().unwrap_or(Duration::MAX));
        let mut quiet: usize = 0;
        for _ in 0..patience {
            let patient = self.patient.borrow().iter().map(|(&thread, &end)| (end, thread)).min();
            let is_next = timeouts == Timeouts::AnyTime || patient.is_some_and(|it| it.1 == me);
            if is_woken() || (quiet >= checker::QUIET_YIELDS && is_next) {
                break;
            }
            quiet = if checker::yield_to_others() { 0 } else { quiet + 1 };
        }
        self.patient.borrow_mut().remove(&me);
    }
}

/// A moment on the model's clock, with the methods of [`std::time::Instant`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(Duration);

#[allow(missing_docs, reason = "each is std's")]
impl Instant {
    #[must_use]
    pub fn now() -> Self {
        let _call = calls::read_clock();
        Self(execution::current().now.get())
    }

    #[must_use]
    pub fn elapsed(&self) -> Duration {
        Self::now() - *self
    }

    #[must_use]
    pub fn duration_since(&self, earlier: Self) -> Duration {
        self.saturating_duration_since(earlier)
    }

    #[must_use]
    pub fn saturating_duration_since(&self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }

    #[must_use]
    pub fn checked_duration_since(&self, earlier: Self) -> Option<Duration> {
        self.0.checked_sub(earlier.0)
    }

    #[must_use]
    pub fn checked_add(&self, duration: Duration) -> Option<Self> {
        self.0.checked_add(duration).map(Self)
    }

    #[must_use]
    pub fn checked_sub(&self, duration: Duration) -> Option<Self> {
        self.0.checked_sub(duration).map(Self)
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, duration: Duration) {
        self.0 += duration;
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

impl SubAssign<Duration> for Instant {
    fn sub_assign(&mut self, duration: Duration) {
        self.0 -= duration;
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.duration_since(earlier)
    }
}
