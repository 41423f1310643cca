//! What Java allows a step to do (JLS 17.1 to 17.3, and the documentation of `LockSupport`).
//!
//! A thread that is about to wake looks just like one that will not, so a driver cannot tell when
//! a step has settled without knowing where it may end. These rules say where. They leave open only
//! which waiter a notify picks and which blocked thread enters. The JVM is held to them as jmm is,
//! so a mistake here shows as a difference too.

use jmm::thread::State;

use crate::script::{Action, Index, Step, Timeout};
use crate::view::{self, Answer};

/// The threads and monitors, when nothing is moving.
#[derive(Clone)]
pub struct World {
    threads: Vec<Thread>,
    monitors: Vec<Option<Hold>>,
}

#[derive(Clone, Copy)]
struct Hold {
    owner: Index,
    depth: u32,
}

#[derive(Clone, Copy)]
struct Thread {
    /// The last step that it began.
    step: usize,
    doing: Doing,
    timed: bool,
    interrupted: bool,
    permit: Permit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Doing {
    Idle(Answer),
    /// If `interruptible`, it left a wait without a notification, and fails if its flag is set.
    Entering {
        monitor: Index,
        depth: u32,
        interruptible: bool,
    },
    Waiting {
        monitor: Index,
        depth: u32,
    },
    Parked,
    Sleeping,
    Joining(Index),
    Ended,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Permit {
    No,
    Yes,
    /// HotSpot's interrupt grants one, which makes a later park return spuriously. jmm's does not.
    Maybe,
}

const DONE: Doing = Doing::Idle(Answer::Ok);

impl World {
    pub fn new(threads: usize, monitors: usize) -> Self {
        let thread =
            Thread { step: 0, doing: DONE, timed: false, interrupted: false, permit: Permit::No };
        Self { threads: vec![thread; threads], monitors: vec![None; monitors] }
    }

    /// Every world in which `step` may settle. There is none if the step cannot be taken here.
    pub fn after(&self, step: Step) -> Vec<Self> {
        if !self.can_take(step) {
            return Vec::new();
        }
        let mut next = self.clone();
        next.threads[step.thread].step = step.number;
        next.threads[step.thread].doing = next.act(step.thread, step.action);
        match step.action {
            Action::Interrupt(target) => next.wake_interrupted(target),
            Action::Notify(monitor) if !next.was_refused(step.thread) => {
                return next
                    .fork(next.waiters(monitor), |world, waiter| world.end_wait(waiter, false));
            }
            _ => {}
        }
        next.fork(next.threads_where(|doing| next.can_enter(doing)), Self::admit)
    }

    pub fn has_idle_thread(&self) -> bool {
        self.threads.iter().any(|thread| matches!(thread.doing, Doing::Idle(_)))
    }

    pub fn was_refused(&self, thread: Index) -> bool {
        self.threads[thread].doing == Doing::Idle(Answer::NotOwner)
    }

    pub fn view(&self) -> String {
        view::of(self.threads.iter().enumerate().map(|(index, thread)| {
            let state = match thread.doing {
                Doing::Idle(answer) => {
                    let holds = (0..self.monitors.len()).map(|monitor| self.holds(index, monitor));
                    let finished = view::finished(thread.step, State::Runnable, answer, holds);
                    return (finished, thread.interrupted);
                }
                Doing::Entering { .. } => State::Blocked,
                Doing::Ended => State::Terminated,
                _ if thread.timed => State::TimedWaiting,
                _ => State::Waiting,
            };
            (view::unfinished(thread.step, state), thread.interrupted)
        }))
    }

    /// Scripts take monitors in order, since nothing could end a deadlock. They avoid the one park
    /// that is free to return or not, since no driver could tell when it had settled.
    fn can_take(&self, Step { thread: me, action, .. }: Step) -> bool {
        let Thread { doing, permit, interrupted, .. } = self.threads[me];
        let holds_from =
            |first| (first..self.monitors.len()).any(|monitor| self.holds(me, monitor));
        matches!(doing, Doing::Idle(_))
            && match action {
                Action::Enter(monitor) => self.holds(me, monitor) || !holds_from(monitor),
                Action::Wait(monitor, _) => !self.holds(me, monitor) || !holds_from(monitor + 1),
                Action::Relock(monitor) => self.holds(me, monitor) || self.is_free(monitor),
                Action::Park(timeout) => {
                    permit != Permit::Maybe || interrupted || timeout == Timeout::Short
                }
                // Java releases a thread's monitors when it ends, and a `Context` keeps them.
                Action::End => !holds_from(0),
                _ => true,
            }
    }

    /// Returns what `me` is doing afterwards.
    fn act(&mut self, me: Index, action: Action) -> Doing {
        use Action::*;
        match action {
            Exit(monitor) | Wait(monitor, _) | Notify(monitor) | NotifyAll(monitor)
                if !self.holds(me, monitor) =>
            {
                Doing::Idle(Answer::NotOwner)
            }
            Enter(monitor) if self.holds(me, monitor) => self.nest(monitor, 1),
            Enter(monitor) => Doing::Entering { monitor, depth: 1, interruptible: false },
            Exit(monitor) => self.nest(monitor, -1),
            Relock(_) | Notify(_) => DONE,
            NotifyAll(monitor) => {
                self.waiters(monitor).into_iter().for_each(|waiter| self.end_wait(waiter, false));
                DONE
            }
            Interrupt(target) => self.interrupt(target),
            Interrupted => Doing::Idle(Answer::Bool(self.take_interrupt(me))),
            Park(timeout) => self.park(me, timeout),
            Unpark(target) => self.unpark(target),
            Join(target, _) if self.threads[target].doing == Doing::Ended => {
                Doing::Idle(Answer::Bool(true))
            }
            Wait(..) | Sleep(_) | Join(..) if self.threads[me].interrupted => self.fail(me),
            Wait(monitor, timeout) => self.wait(me, monitor, timeout),
            Sleep(Timeout::None | Timeout::Short) => DONE,
            Sleep(timeout) => self.block(me, timeout, Doing::Sleeping),
            Join(_, Timeout::Short) => Doing::Idle(Answer::Bool(false)),
            Join(target, timeout) => self.block(me, timeout, Doing::Joining(target)),
            End => {
                for joiner in self.threads_where(|doing| doing == Doing::Joining(me)) {
                    self.threads[joiner].doing = Doing::Idle(Answer::Bool(true));
                }
                Doing::Ended
            }
        }
    }

    fn block(&mut self, me: Index, timeout: Timeout, doing: Doing) -> Doing {
        self.threads[me].timed = timeout != Timeout::None;
        doing
    }

    /// One world for each choice, or just this one if there is nothing to choose.
    fn fork(&self, choices: Vec<Index>, choose: impl Fn(&mut Self, Index)) -> Vec<Self> {
        let mut worlds = vec![self.clone(); choices.len().max(1)];
        worlds.iter_mut().zip(choices).for_each(|(world, choice)| choose(world, choice));
        worlds
    }

    fn threads_where(&self, wanted: impl Fn(Doing) -> bool) -> Vec<Index> {
        (0..self.threads.len()).filter(|&thread| wanted(self.threads[thread].doing)).collect()
    }

    // Monitors.

    fn holds(&self, thread: Index, monitor: Index) -> bool {
        self.monitors[monitor].is_some_and(|hold| hold.owner == thread)
    }

    fn is_free(&self, monitor: Index) -> bool {
        self.monitors[monitor].is_none()
    }

    fn nest(&mut self, monitor: Index, levels: i32) -> Doing {
        let nested = |hold: Hold| Hold { depth: hold.depth.strict_add_signed(levels), ..hold };
        self.monitors[monitor] = self.monitors[monitor].map(nested).filter(|hold| hold.depth > 0);
        DONE
    }

    /// A step concerns one monitor, so all threads that can enter are rivals for the same one.
    fn can_enter(&self, doing: Doing) -> bool {
        matches!(doing, Doing::Entering { monitor, .. } if self.is_free(monitor))
    }

    fn admit(&mut self, thread: Index) {
        if let Doing::Entering { monitor, depth, interruptible } = self.threads[thread].doing {
            self.monitors[monitor] = Some(Hold { owner: thread, depth });
            let fails = interruptible && self.threads[thread].interrupted;
            self.threads[thread].doing = if fails { self.fail(thread) } else { DONE };
        }
    }

    fn wait(&mut self, me: Index, monitor: Index, timeout: Timeout) -> Doing {
        let Hold { depth, .. } = self.monitors[monitor].take().expect("the waiter holds it");
        match timeout {
            Timeout::Short => Doing::Entering { monitor, depth, interruptible: true },
            _ => self.block(me, timeout, Doing::Waiting { monitor, depth }),
        }
    }

    fn waiters(&self, on: Index) -> Vec<Index> {
        self.threads_where(|doing| matches!(doing, Doing::Waiting { monitor, .. } if monitor == on))
    }

    fn end_wait(&mut self, waiter: Index, interruptible: bool) {
        if let Doing::Waiting { monitor, depth } = self.threads[waiter].doing {
            self.threads[waiter].doing = Doing::Entering { monitor, depth, interruptible };
        }
    }

    // Interrupts and permits.

    fn interrupt(&mut self, target: Index) -> Doing {
        let target = &mut self.threads[target];
        target.interrupted = true;
        if target.permit == Permit::No {
            target.permit = Permit::Maybe;
        }
        DONE
    }

    fn wake_interrupted(&mut self, target: Index) {
        match self.threads[target].doing {
            Doing::Waiting { .. } => self.end_wait(target, true),
            Doing::Parked => self.threads[target].doing = DONE,
            Doing::Sleeping | Doing::Joining(_) => self.threads[target].doing = self.fail(target),
            Doing::Idle(_) | Doing::Entering { .. } | Doing::Ended => {}
        }
    }

    fn take_interrupt(&mut self, thread: Index) -> bool {
        std::mem::take(&mut self.threads[thread].interrupted)
    }

    fn fail(&mut self, thread: Index) -> Doing {
        self.take_interrupt(thread);
        Doing::Idle(Answer::Interrupted)
    }

    fn park(&mut self, me: Index, timeout: Timeout) -> Doing {
        let permit = std::mem::replace(&mut self.threads[me].permit, Permit::No);
        if permit == Permit::Yes || self.threads[me].interrupted || timeout == Timeout::Short {
            DONE
        } else {
            self.block(me, timeout, Doing::Parked)
        }
    }

    fn unpark(&mut self, target: Index) -> Doing {
        let target = &mut self.threads[target];
        match target.doing {
            Doing::Parked => target.doing = DONE,
            _ => target.permit = Permit::Yes,
        }
        DONE
    }
}
