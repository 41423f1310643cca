//! The rules of a fair `Semaphore`, a `CountDownLatch` and a `CyclicBarrier`.

use super::{DONE, Doing, World};
use crate::script::{Deed, Index, LATCH_COUNT, Meeting, PERMITS, Timeout, parties};
use crate::view::Answer;

#[derive(Clone, Copy)]
pub(super) struct Synchronisers {
    permits: usize,
    latch: usize,
    is_broken: bool,
}

impl Synchronisers {
    pub(super) const NEW: Self = Self { permits: PERMITS, latch: LATCH_COUNT, is_broken: false };
}

/// What a thread is blocked in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Blocked {
    /// It has a `deed` if it is running the barrier's action.
    ForPermits {
        count: usize,
        interruptible: bool,
        deed: Option<Deed>,
    },
    AtLatch,
    AtBarrier {
        index: usize,
    },
    /// It will make this call on the barrier once another thread's action has ended.
    BehindAction(Meeting),
}

impl World {
    /// Returns what `me` is doing afterwards.
    pub(super) fn meet(&mut self, me: Index, call: Meeting) -> Doing {
        use Meeting::*;
        let Synchronisers { permits, latch, is_broken } = self.synchronisers;
        let number = |number: usize| Doing::Idle(Answer::Number(number));
        match call {
            Acquire(..) | AwaitLatch(_) if self.threads[me].interrupted => self.fail(me),
            Acquire(count, timeout) if timeout.passes() => {
                let is_next = self.first_for_permits().is_none();
                Doing::Idle(Answer::Bool(is_next && self.take_permits(count)))
            }
            Acquire(count, timeout) => {
                let blocked = Blocked::ForPermits { count, interruptible: true, deed: None };
                self.block(me, timeout, Doing::Meeting(blocked))
            }
            AcquireUninterruptibly(count) => self.queue_uninterruptibly(me, count, None),
            TryAcquire(count) => Doing::Idle(Answer::Bool(self.take_permits(count))),
            Release(count) => {
                self.synchronisers.permits += count;
                DONE
            }
            AvailablePermits => number(permits),
            DrainPermits => number(std::mem::take(&mut self.synchronisers.permits)),
            QueueLength => number(self.queued_for_permits().len()),

            CountDown => {
                self.synchronisers.latch = latch.saturating_sub(1);
                DONE
            }
            Count => number(latch),
            AwaitLatch(timeout) if timeout.passes() => Doing::Idle(Answer::Bool(latch == 0)),
            AwaitLatch(timeout) => self.block(me, timeout, Doing::Meeting(Blocked::AtLatch)),

            AwaitBarrier(..) | Reset if self.is_action_running() => {
                self.block(me, Timeout::None, Doing::Meeting(Blocked::BehindAction(call)))
            }
            AwaitBarrier(timeout, deed) => self.arrive(me, timeout, deed),
            Reset => {
                self.break_barrier(false);
                DONE
            }
            IsBroken => Doing::Idle(Answer::Bool(is_broken)),
            NumberWaiting => number(self.parties().len()),
        }
    }

    pub(super) fn may_stop_meeting(&self, thread: Index, blocked: Blocked) -> bool {
        match blocked {
            Blocked::ForPermits { count, .. } => {
                self.first_for_permits() == Some(thread) && count <= self.synchronisers.permits
            }
            Blocked::AtLatch => self.synchronisers.latch == 0,
            Blocked::AtBarrier { .. } => false,
            Blocked::BehindAction(_) => !self.is_action_running(),
        }
    }

    /// For a thread that [may](Self::may_stop_meeting). Returns what it is doing afterwards.
    pub(super) fn stop_meeting(&mut self, thread: Index, blocked: Blocked) -> Doing {
        match blocked {
            Blocked::ForPermits { count, interruptible, deed } => {
                self.take_permits(count);
                match deed {
                    Some(deed) => self.end_action(deed),
                    None if interruptible => Doing::Idle(Answer::Bool(true)),
                    None => DONE,
                }
            }
            Blocked::AtLatch => Doing::Idle(Answer::Bool(true)),
            Blocked::AtBarrier { .. } => unreachable!("another thread ends its round"),
            Blocked::BehindAction(call) => self.meet(thread, call),
        }
    }

    pub(super) fn interrupt_meeting(&mut self, target: Index, blocked: Blocked) {
        match blocked {
            Blocked::ForPermits { interruptible: true, .. } | Blocked::AtLatch => {}
            Blocked::AtBarrier { .. } if !self.is_action_running() => self.break_barrier(true),
            _ => return,
        }
        self.threads[target].doing = self.fail(target);
    }

    pub(super) fn blocked_where(&self, wanted: impl Fn(Blocked) -> bool) -> Vec<Index> {
        self.threads_where(|doing| matches!(doing, Doing::Meeting(blocked) if wanted(blocked)))
    }

    // The semaphore.

    fn take_permits(&mut self, count: usize) -> bool {
        let left = self.synchronisers.permits.checked_sub(count);
        left.map(|left| self.synchronisers.permits = left).is_some()
    }

    fn queue_uninterruptibly(&mut self, me: Index, count: usize, deed: Option<Deed>) -> Doing {
        let blocked = Blocked::ForPermits { count, interruptible: false, deed };
        self.block(me, Timeout::None, Doing::Meeting(blocked))
    }

    fn queued_for_permits(&self) -> Vec<Index> {
        self.blocked_where(|blocked| matches!(blocked, Blocked::ForPermits { .. }))
    }

    fn first_for_permits(&self) -> Option<Index> {
        self.queued_for_permits().into_iter().min_by_key(|&thread| self.threads[thread].step)
    }

    // The barrier.

    pub(super) fn is_action_running(&self) -> bool {
        let acts = |blocked| matches!(blocked, Blocked::ForPermits { deed: Some(_), .. });
        !self.blocked_where(acts).is_empty()
    }

    fn parties(&self) -> Vec<Index> {
        self.blocked_where(|blocked| matches!(blocked, Blocked::AtBarrier { .. }))
    }

    fn arrive(&mut self, me: Index, timeout: Timeout, deed: Deed) -> Doing {
        let index = parties(self.threads.len()) - 1 - self.parties().len();
        if self.synchronisers.is_broken {
            Doing::Idle(Answer::Broken)
        } else if self.threads[me].interrupted {
            self.break_barrier(true);
            self.fail(me)
        } else if index == 0 && deed.takes_permit {
            self.queue_uninterruptibly(me, 1, Some(deed))
        } else if index == 0 {
            self.end_action(deed)
        } else if timeout.passes() {
            self.break_barrier(true);
            Doing::Idle(Answer::TimedOut)
        } else {
            self.block(me, timeout, Doing::Meeting(Blocked::AtBarrier { index }))
        }
    }

    /// Returns what the thread that has run the action is doing afterwards.
    fn end_action(&mut self, deed: Deed) -> Doing {
        if deed.resets || deed.fails {
            self.break_barrier(deed.fails);
        }
        for thread in &mut self.threads {
            if let Doing::Meeting(Blocked::AtBarrier { index }) = thread.doing {
                thread.doing = Doing::Idle(Answer::Number(index));
            }
        }
        Doing::Idle(if deed.fails { Answer::ActionFailed } else { Answer::Number(0) })
    }

    fn break_barrier(&mut self, stays_broken: bool) {
        self.synchronisers.is_broken = stays_broken;
        for party in self.parties() {
            self.threads[party].doing = Doing::Idle(Answer::Broken);
        }
    }
}
