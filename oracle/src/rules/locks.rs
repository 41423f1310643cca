//! The rules of locks and their wait sets.

use super::{Doing, OnInterrupt, World};
use crate::script::{Index, Kind, READ, Timeout, WRITE};
use crate::view::Answer;

impl World {
    pub(super) fn holds(&self, thread: Index, monitor: Index) -> bool {
        self.depths[monitor][thread] > 0
    }

    fn is_free(&self, monitor: Index) -> bool {
        self.depths[monitor].iter().all(|&depth| depth == 0)
    }

    /// Whether `me` would get the lock at once.
    pub(super) fn is_open_to(&self, me: Index, monitor: Index) -> bool {
        self.holds(me, monitor)
            || match self.kind {
                Kind::Monitors | Kind::Conditions => self.is_free(monitor),
                Kind::ReadWrite => {
                    self.is_free(WRITE)
                        && self.next_writer.is_none_or(|writer| writer == me)
                        && (monitor == READ || self.is_free(READ))
                }
            }
    }

    /// Queues `me`. If the lock is open to it, it gets in when the world settles.
    pub(super) fn enter(
        &mut self,
        me: Index,
        monitor: Index,
        timeout: Timeout,
        on_interrupt: OnInterrupt,
    ) -> Doing {
        let can_fail: bool = on_interrupt == OnInterrupt::FailsAtOnce;
        let answer: Answer = if can_fail { Answer::Bool(true) } else { Answer::Ok };
        self.block(me, timeout, Doing::Entering { monitor, depth: 1, answer, on_interrupt })
    }

    /// Whether `thread` is queued, and can get in or become the next writer.
    pub(super) fn can_go_on(&self, thread: Index) -> bool {
        let Doing::Entering { monitor, .. } = self.threads[thread].doing else { return false };
        self.is_open_to(thread, monitor)
            || (self.kind == Kind::ReadWrite && self.is_free(WRITE) && self.next_writer.is_none())
    }

    pub(super) fn go_on(&mut self, thread: Index) {
        let Doing::Entering { monitor, depth, answer, on_interrupt } = self.threads[thread].doing
        else {
            unreachable!("only a queued thread goes on");
        };
        if !self.is_open_to(thread, monitor) {
            self.next_writer = Some(thread);
            return;
        }
        self.next_writer.take_if(|writer| *writer == thread);
        self.depths[monitor][thread] += depth;
        let fails: bool =
            on_interrupt == OnInterrupt::FailsWithTheLock && self.threads[thread].interrupted;
        self.threads[thread].doing = if fails { self.fail(thread) } else { Doing::Idle(answer) };
    }

    pub(super) fn wait(
        &mut self,
        me: Index,
        set: Index,
        timeout: Timeout,
        interruptible: bool,
    ) -> Doing {
        let monitor: Index = self.kind.monitor_of(set);
        let depth: u32 = std::mem::take(&mut self.depths[monitor][me]);
        match timeout {
            Timeout::Short => self.reenter(set, depth, false),
            _ => self.block(me, timeout, Doing::Waiting { set, depth, interruptible }),
        }
    }

    pub fn waiters(&self, on: Index) -> Vec<Index> {
        self.threads_where(|doing| matches!(doing, Doing::Waiting { set, .. } if set == on))
    }

    /// An object's notify picks any waiter, and a condition's the one that has waited longest.
    pub(super) fn may_be_notified(&self, set: Index) -> Vec<Index> {
        let waiters: Vec<Index> = self.waiters(set);
        match self.kind {
            Kind::Monitors => waiters,
            _ => Vec::from_iter(waiters.into_iter().min_by_key(|&it| self.threads[it].step)),
        }
    }

    pub(super) fn notify(&mut self, waiter: Index) {
        if let Doing::Waiting { set, depth, .. } = self.threads[waiter].doing {
            self.threads[waiter].doing = self.reenter(set, depth, true);
        }
    }

    /// What a thread does on leaving a wait set. `Object.wait` does not say whether it was notified.
    pub(super) fn reenter(&self, set: Index, depth: u32, notified: bool) -> Doing {
        Doing::Entering {
            monitor: self.kind.monitor_of(set),
            depth,
            answer: if self.kind == Kind::Monitors { Answer::Ok } else { Answer::Bool(notified) },
            on_interrupt: if notified {
                OnInterrupt::StaysPending
            } else {
                OnInterrupt::FailsWithTheLock
            },
        }
    }
}
