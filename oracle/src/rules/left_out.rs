//! The steps that no script takes, and why.

use super::{Blocked, Doing, OnInterrupt, Permit, Thread, World};
use crate::script::{Action, Index, Kind, Meeting, READ, Step, Timeout, WRITE};

impl World {
    pub(super) fn leaves_out(&self, Step { thread: me, action, .. }: Step) -> bool {
        let Thread { permit, interrupted, .. } = self.threads[me];
        match action {
            // It would block, and so take several steps.
            Action::Relock(monitor) if !self.is_open_to(me, monitor) => true,
            // It is free to return or not, so no driver could tell when it had settled.
            Action::Park(timeout) => {
                permit == Permit::Maybe && !interrupted && timeout != Timeout::Short
            }
            // Java leaves these locks held for ever, and jmm releases them.
            Action::End => self.kind != Kind::Monitors && self.holds_from(me, 0),
            _ => match self.kind {
                Kind::Monitors => self.may_deadlock(me, action),
                Kind::Conditions => {
                    self.may_deadlock(me, action) || self.is_unspecified(me, action)
                }
                Kind::ReadWrite => {
                    self.differs_by_design(me, action) || self.is_unspecified(me, action)
                }
                Kind::Synchronisers => {
                    self.is_action_running() && self.is_unclear_during_action(action)
                }
            },
        }
    }

    fn holds_from(&self, me: Index, first: Index) -> bool {
        (first..self.depths.len()).any(|monitor| self.holds(me, monitor))
    }

    /// Scripts take monitors in order, unless an interrupt could end the deadlock.
    fn may_deadlock(&self, me: Index, action: Action) -> bool {
        match action {
            Action::Enter(monitor) => !self.holds(me, monitor) && self.holds_from(me, monitor),
            Action::Wait(set, _) | Action::WaitUninterruptibly(set) => {
                let monitor: Index = self.kind.monitor_of(set);
                self.holds(me, monitor) && self.holds_from(me, monitor + 1)
            }
            _ => false,
        }
    }

    /// Where `Condition` promises nothing. In both cases jmm does what `Object.wait` does.
    fn is_unspecified(&self, me: Index, action: Action) -> bool {
        match action {
            // Which of two errors it reports.
            Action::Wait(set, _) => {
                self.threads[me].interrupted && !self.holds(me, self.kind.monitor_of(set))
            }
            // Whether a wait that has timed out or been interrupted, and is queued for its lock, takes
            // one more interrupt or leaves it pending.
            Action::Interrupt(target) => matches!(
                self.threads[target].doing,
                Doing::Entering { on_interrupt: OnInterrupt::FailsWithTheLock, .. }
            ),
            _ => false,
        }
    }

    /// While a thread is blocked in the barrier's action.
    fn is_unclear_during_action(&self, action: Action) -> bool {
        let is_held_up =
            !self.blocked_where(|it| matches!(it, Blocked::BehindAction(_))).is_empty();
        match action {
            // Java waits for the action, and jmm does not.
            Action::Meet(Meeting::IsBroken | Meeting::NumberWaiting) => true,
            // Once the action has ended, these calls would race with each other, or for permits. And
            // only a long timeout shows that a thread has gone on from waiting for the action to arriving.
            Action::Meet(Meeting::AwaitBarrier(timeout, deed)) => {
                is_held_up || timeout != Timeout::Long || deed.takes_permit
            }
            Action::Meet(Meeting::Reset) => is_held_up,
            // Whether a party that can no longer time out still shows a timed wait.
            Action::Interrupt(target) => {
                let Thread { doing, timed, .. } = self.threads[target];
                timed && matches!(doing, Doing::Meeting(Blocked::AtBarrier { .. }))
            }
            _ => false,
        }
    }

    /// Where `RwLock` is documented to differ from `ReentrantReadWriteLock`.
    fn differs_by_design(&self, me: Index, action: Action) -> bool {
        use Action::{Downgrade, Enter, EnterInterruptibly, Exit, Relock, TryEnter};
        match action {
            // These need a guard.
            Exit(monitor) => !self.holds(me, monitor),
            Downgrade => !self.holds(me, WRITE),
            // Both fail for the interrupt before they look at the lock.
            EnterInterruptibly(..) if self.threads[me].interrupted => false,
            // Inside the write lock Java grants either lock, and jmm refuses.
            Enter(_) | TryEnter(_) | EnterInterruptibly(..) | Relock(_)
                if self.holds(me, WRITE) =>
            {
                true
            }
            // Inside a read lock Java waits for the write lock in vain, and jmm refuses.
            Enter(WRITE) | EnterInterruptibly(WRITE, Timeout::None | Timeout::Long) => {
                self.holds(me, READ)
            }
            _ => false,
        }
    }
}
