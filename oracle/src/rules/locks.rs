//! The rules of locks and their wait sets.

use super::{Doing, OnInterrupt, World};
use crate::script::{Index, Kind, READ, Timeout, WRITE};
use crate::view::Answer;

impl World {
    pub(super) fn holds(&self, thread: Index, monitor: Index) -> bool {
        self.depths[monitor][thread] > 0
    }

    pub(super) fn is_free(&self, monitor: Index) -> bool {
        self.depths[monitor].iter().all(|&depth| depth == 0)
    }

    /// Whether `me` would get the lock at once.
    pub(super) fn is_open_to(&self, me: Index, monitor: Index) -> bool {
        self.holds(me, monitor)
            || match self.kind {
                Kind::Monitors | Kind::Conditions | Kind::Synchronisers => self.is_free(monitor),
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

    /// Whether `thread` is blocked, and can return, get in or become the next writer.
    pub(super) fn can_go_on(&self, thread: Index) -> bool {
        match self.threads[thread].doing {
            Doing::Meeting(blocked) => self.may_stop_meeting(thread, blocked),
            Doing::Entering { monitor: WRITE, .. } if self.kind == Kind::ReadWrite => {
                let is_next = self.is_free(WRITE) && self.next_writer.is_none();
                (is_next || self.is_open_to(thread, WRITE)) && !self.is_behind_a_reader(thread)
            }
            Doing::Entering { monitor, .. } => self.is_open_to(thread, monitor),
            _ => false,
        }
    }

    /// No writer passes a reader that had queued before it came.
    fn is_behind_a_reader(&self, writer: Index) -> bool {
        let is_older =
            |reader: Index| self.threads[reader].queued_in < self.threads[writer].queued_in;
        self.queued_readers().into_iter().any(is_older)
    }

    pub(super) fn queued_readers(&self) -> Vec<Index> {
        self.threads_where(|doing| matches!(doing, Doing::Entering { monitor: READ, .. }))
    }

    pub(super) fn go_on(&mut self, thread: Index) {
        if let Doing::Meeting(blocked) = self.threads[thread].doing {
            self.threads[thread].doing = self.stop_meeting(thread, blocked);
            return;
        }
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
