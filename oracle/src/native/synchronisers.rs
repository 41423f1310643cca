//! `Semaphore`, `CountDownLatch` and `CyclicBarrier`.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use jmm::sync::{BarrierError, CountDownLatch, CyclicBarrier, Permit, Semaphore};

use crate::script::{Deed, LATCH_COUNT, Meeting, PERMITS, Timeout};
use crate::view::Answer;

thread_local! {
    /// What the action does, if this thread is the last to arrive.
    static DEED: Cell<Option<(Arc<Synchronisers>, Deed)>> = const { Cell::new(None) };
}

pub struct Synchronisers {
    pub semaphore: Semaphore,
    latch: CountDownLatch,
    barrier: CyclicBarrier,
}

impl Synchronisers {
    pub fn new(parties: usize) -> Arc<Self> {
        Arc::new(Self {
            semaphore: Semaphore::new(PERMITS),
            latch: CountDownLatch::new(LATCH_COUNT),
            barrier: CyclicBarrier::with_action(parties, act as fn()),
        })
    }

    pub fn call(self: &Arc<Self>, call: Meeting) -> Result<Answer, Answer> {
        let Self { semaphore, latch, barrier } = &**self;
        let keep = |permit: Option<Permit<'_>>| Answer::Bool(permit.map(Permit::forget).is_some());
        Ok(match call {
            Meeting::Acquire(count, timeout) => keep(match (count, timeout.duration()) {
                (1, None) => Some(semaphore.acquire()?),
                (1, Some(timeout)) => semaphore.try_acquire_for(timeout)?,
                (_, None) => Some(semaphore.acquire_many(count)?),
                (_, Some(timeout)) => semaphore.try_acquire_many_for(count, timeout)?,
            }),
            Meeting::AcquireUninterruptibly(count) => {
                semaphore.acquire_uninterruptibly(count).forget();
                Answer::Ok
            }
            Meeting::TryAcquire(1) => keep(semaphore.try_acquire()),
            Meeting::TryAcquire(count) => keep(semaphore.try_acquire_many(count)),
            Meeting::Release(count) => {
                semaphore.release(count);
                Answer::Ok
            }
            Meeting::AvailablePermits => Answer::Number(semaphore.available_permits()),
            Meeting::DrainPermits => Answer::Number(semaphore.drain_permits()),
            Meeting::QueueLength => Answer::Number(semaphore.queue_length()),
            Meeting::CountDown => {
                latch.count_down();
                Answer::Ok
            }
            Meeting::Count => Answer::Number(latch.count()),
            Meeting::AwaitLatch(timeout) => Answer::Bool(match timeout.duration() {
                Some(timeout) => latch.wait_timeout(timeout)?,
                None => latch.wait().map(|()| true)?,
            }),
            Meeting::AwaitBarrier(timeout, deed) => self.await_barrier(timeout, deed),
            Meeting::Reset => {
                barrier.reset();
                Answer::Ok
            }
            Meeting::IsBroken => Answer::Bool(barrier.is_broken()),
            Meeting::NumberWaiting => Answer::Number(barrier.number_waiting()),
        })
    }

    fn await_barrier(self: &Arc<Self>, timeout: Timeout, deed: Deed) -> Answer {
        DEED.set(Some((Arc::clone(self), deed)));
        let wait = || match timeout.duration() {
            Some(timeout) => self.barrier.wait_timeout(timeout),
            None => self.barrier.wait(),
        };
        match panic::catch_unwind(AssertUnwindSafe(wait)) {
            Ok(Ok(index)) => Answer::Number(index),
            Ok(Err(BarrierError::Broken)) => Answer::Broken,
            Ok(Err(BarrierError::Interrupted)) => Answer::Interrupted,
            Ok(Err(BarrierError::TimedOut)) => Answer::TimedOut,
            Err(payload) if payload.is::<Deed>() => Answer::ActionFailed,
            Err(payload) => panic::resume_unwind(payload),
        }
    }
}

fn act() {
    let (all, deed) = DEED.take().expect("each party sets it");
    if deed.takes_permit {
        all.semaphore.acquire_uninterruptibly(1).forget();
    }
    if deed.resets {
        all.barrier.reset();
    }
    if deed.fails {
        panic::resume_unwind(Box::new(deed));
    }
}
