//! A semaphore of one permit, a latch of one, and a barrier for two.

use arbitrary::Arbitrary;
use jmm::sync::{BarrierError, CountDownLatch, CyclicBarrier, Permit, Semaphore};

use super::locks::{Way, with_guard};
use super::{Body, INTERRUPTED, Length, REFUSED, done, made, success};
use crate::play::Player;

pub struct Synchronisers {
    semaphore: Semaphore,
    latch: CountDownLatch,
    barrier: CyclicBarrier,
}

impl Default for Synchronisers {
    fn default() -> Self {
        Self {
            semaphore: Semaphore::new(1),
            latch: CountDownLatch::new(1),
            barrier: CyclicBarrier::new(2),
        }
    }
}

impl Synchronisers {
    pub fn final_state(&self) -> i64 {
        self.semaphore.available_permits() as i64
    }
}

/// Of one permit, or of two.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum Acquire {
    One(Way),
    OneAgain(Way),
    Two(Way),
}

impl Acquire {
    #[track_caller]
    fn then(self, player: &Player<'_>, body: impl FnOnce(Permit<'_>) -> i64) -> i64 {
        let semaphore = &made(&player.objects.synchronisers).semaphore;
        let (count, way) = match self {
            Self::One(way) | Self::OneAgain(way) => (1, way),
            Self::Two(way) => (2, way),
        };
        let permit = match way {
            Way::Block => Ok(Some(semaphore.acquire_uninterruptibly(count))),
            Way::Try => Ok(semaphore.try_acquire_many(count)),
            Way::Interruptibly => semaphore.acquire_many(count).map(Some),
            Way::Timeout(length) => semaphore.try_acquire_many_for(count, length.duration()),
        };
        with_guard(permit, body)
    }

    #[track_caller]
    pub fn hold(self, player: &Player<'_>, body: Body<'_>) -> i64 {
        self.then(player, |_permit| body())
    }
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum SemaphoreCall {
    Take(Acquire),
    Release,
    ReleaseTwo,
    Available,
    Drain,
    QueueLength,
}

impl SemaphoreCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        let semaphore = &made(&player.objects.synchronisers).semaphore;
        match self {
            Self::Take(acquire) => acquire.then(player, |permit| 1 + done(permit.forget())),
            Self::Release => done(semaphore.release(1)),
            Self::ReleaseTwo => done(semaphore.release(2)),
            Self::Available => semaphore.available_permits() as i64,
            Self::Drain => semaphore.drain_permits() as i64,
            Self::QueueLength => semaphore.queue_length() as i64,
        }
    }
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum LatchCall {
    CountDown,
    IsOpen,
    Wait,
    WaitTimeout(Length),
}

impl LatchCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        let latch = &made(&player.objects.synchronisers).latch;
        match self {
            Self::CountDown => done(latch.count_down()),
            Self::IsOpen => (latch.count() == 0).into(),
            Self::Wait => success(latch.wait().map(|()| true)),
            Self::WaitTimeout(length) => success(latch.wait_timeout(length.duration())),
        }
    }
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum BarrierCall {
    Wait,
    WaitAgain,
    WaitTimeout(Length),
    Reset,
    IsBroken,
    NumberWaiting,
}

impl BarrierCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        let barrier = &made(&player.objects.synchronisers).barrier;
        let number = |result: Result<usize, BarrierError>| match result {
            Ok(index) => 1 + index as i64,
            Err(BarrierError::Interrupted) => INTERRUPTED,
            Err(BarrierError::TimedOut) => REFUSED,
            Err(_) => 0,
        };
        match self {
            Self::Wait | Self::WaitAgain => number(barrier.wait()),
            Self::WaitTimeout(length) => number(barrier.wait_timeout(length.duration())),
            Self::Reset => done(barrier.reset()),
            Self::IsBroken => barrier.is_broken().into(),
            Self::NumberWaiting => barrier.number_waiting() as i64,
        }
    }
}
