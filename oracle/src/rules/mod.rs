//! What Java allows a step to do (JLS 17.1 to 17.3, and the documentation of
//! `java.util.concurrent`).
//!
//! A thread that is about to wake looks just like one that will not, so a driver cannot tell when
//! a step has settled without knowing where it may end. These rules say where. They leave open only
//! which waiter an object's notify picks and which blocked thread enters. The JVM is held to them as jmm is,
//! so a mistake here shows as a difference too.

mod left_out;
mod locks;
mod synchronisers;

use std::collections::HashSet;

use jmm::thread::State;
use synchronisers::{Blocked, Synchronisers};

use crate::script::{Action, Index, Kind, READ, Script, Step, Timeout, WRITE};
use crate::view::{self, Answer};

/// The threads and monitors, when nothing is moving.
#[derive(Clone)]
pub struct World {
    kind: Kind,
    threads: Vec<Thread>,
    /// For each monitor, how many levels of it each thread holds.
    depths: Vec<Vec<u32>>,
    /// The queued writer that is first in line, while readers hold the lock. It keeps new ones out.
    next_writer: Option<Index>,
    /// Whether the end of a write must let in even the readers that have queued after a writer.
    /// Otherwise a reader that has yet to wake would look like one that stays out.
    is_phase_fair: bool,
    synchronisers: Synchronisers,
}

#[derive(Clone, Copy)]
struct Thread {
    /// The last step that it began.
    step: usize,
    /// The step in which it last began to queue for a lock.
    queued_in: usize,
    doing: Doing,
    timed: bool,
    interrupted: bool,
    permit: Permit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Doing {
    Idle(Answer),
    Entering { monitor: Index, depth: u32, answer: Answer, on_interrupt: OnInterrupt },
    Waiting { set: Index, depth: u32, interruptible: bool },
    Parked,
    Sleeping,
    Joining(Index),
    Meeting(Blocked),
    Ended,
}

/// What an interrupt does to a thread that is queued for a lock.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnInterrupt {
    StaysPending,
    FailsAtOnce,
    /// It left a wait without a notification.
    FailsWithTheLock,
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
    pub fn new(&Script { kind, threads, monitors, .. }: &Script) -> Self {
        let thread = Thread {
            step: 0,
            queued_in: 0,
            doing: DONE,
            timed: false,
            interrupted: false,
            permit: Permit::No,
        };
        let depths: Vec<Vec<u32>> = vec![vec![0; threads]; monitors];
        Self {
            kind,
            threads: vec![thread; threads],
            depths,
            next_writer: None,
            is_phase_fair: false,
            synchronisers: Synchronisers::NEW,
        }
    }

    /// With the one promise that jmm makes and Java does not.
    pub fn phase_fair(self, is_phase_fair: bool) -> Self {
        Self { is_phase_fair, ..self }
    }

    /// Every world in which `step` may settle. There is none if the step cannot be taken here.
    pub fn after(&self, step: Step) -> Vec<Self> {
        if !matches!(self.threads[step.thread].doing, Doing::Idle(_)) || self.leaves_out(step) {
            return Vec::new();
        }
        let mut next = self.clone();
        next.threads[step.thread].step = step.number;
        // Any of these may be queued by the end of the step.
        for thread in next.threads_where(|doing| !matches!(doing, Doing::Entering { .. })) {
            next.threads[thread].queued_in = step.number;
        }
        next.threads[step.thread].doing = next.act(step.thread, step.action);
        match step.action {
            Action::Interrupt(target) => next.wake_interrupted(target),
            Action::Notify(set) if !next.was_refused(step.thread) => {
                return next.fork(next.may_be_notified(set), Self::notify);
            }
            _ => {}
        }
        if self.is_phase_fair
            && self.kind == Kind::ReadWrite
            && !self.is_free(WRITE)
            && next.is_free(WRITE)
        {
            next.queued_readers().into_iter().for_each(|reader| next.go_on(reader));
        }
        let mut worlds: Vec<Self> = next.settle();
        // Threads that get in together may do so in any order.
        let mut views: HashSet<String> = HashSet::new();
        if worlds.len() > 1 {
            worlds.retain(|world| views.insert(world.view()));
        }
        worlds
    }

    /// Lets queued threads go on, in every order, until none can.
    fn settle(self) -> Vec<Self> {
        let ready: Vec<Index> = (0..self.threads.len()).filter(|&it| self.can_go_on(it)).collect();
        if ready.is_empty() {
            return vec![self];
        }
        self.fork(ready, Self::go_on).into_iter().flat_map(Self::settle).collect()
    }

    pub fn has_idle_thread(&self) -> bool {
        self.threads.iter().any(|thread| matches!(thread.doing, Doing::Idle(_)))
    }

    pub fn was_refused(&self, thread: Index) -> bool {
        self.threads[thread].doing == Doing::Idle(Answer::NotOwner)
    }

    pub fn view(&self) -> String {
        view::of(
            self.kind,
            self.threads.iter().enumerate().map(|(index, thread)| {
                let state = match thread.doing {
                    Doing::Idle(answer) => {
                        let holds =
                            (0..self.depths.len()).map(|monitor| self.holds(index, monitor));
                        let finished = view::finished(thread.step, State::Runnable, answer, holds);
                        return (finished, thread.interrupted);
                    }
                    _ if self.next_writer == Some(index) => {
                        return (view::next_writer(thread.step), thread.interrupted);
                    }
                    Doing::Entering { .. } => State::Blocked,
                    Doing::Ended => State::Terminated,
                    _ if thread.timed => State::TimedWaiting,
                    _ => State::Waiting,
                };
                (view::unfinished(thread.step, state), thread.interrupted)
            }),
        )
    }

    /// Returns what `me` is doing afterwards.
    fn act(&mut self, me: Index, action: Action) -> Doing {
        use Action::*;
        match action {
            Exit(monitor) if !self.holds(me, monitor) => Doing::Idle(Answer::NotOwner),
            Wait(set, _) | WaitUninterruptibly(set) | Notify(set) | NotifyAll(set)
                if !self.holds(me, self.kind.monitor_of(set)) =>
            {
                Doing::Idle(Answer::NotOwner)
            }
            Join(target, _) if self.threads[target].doing == Doing::Ended => {
                Doing::Idle(Answer::Bool(true))
            }
            Sleep(_) if self.threads[me].interrupted => {
                self.take_interrupt(me);
                Doing::Idle(Answer::Prevented)
            }
            EnterInterruptibly(..) | Wait(..) | Join(..) if self.threads[me].interrupted => {
                self.fail(me)
            }
            // Only this call passes a writer that waits.
            TryEnter(READ) if self.kind == Kind::ReadWrite && self.is_free(WRITE) => {
                self.depths[READ][me] += 1;
                Doing::Idle(Answer::Bool(true))
            }
            TryEnter(monitor) | EnterInterruptibly(monitor, Timeout::Zero | Timeout::Short)
                if !self.is_open_to(me, monitor) =>
            {
                Doing::Idle(Answer::Bool(false))
            }
            Enter(monitor) => self.enter(me, monitor, Timeout::None, OnInterrupt::StaysPending),
            TryEnter(monitor) => self.enter(me, monitor, Timeout::None, OnInterrupt::FailsAtOnce),
            EnterInterruptibly(monitor, timeout) => {
                self.enter(me, monitor, timeout, OnInterrupt::FailsAtOnce)
            }
            Exit(monitor) => {
                self.depths[monitor][me] -= 1;
                DONE
            }
            Downgrade => {
                (self.depths[READ][me], self.depths[WRITE][me]) = (1, 0);
                DONE
            }
            Relock(_) | Notify(_) => DONE,
            NotifyAll(set) => {
                self.waiters(set).into_iter().for_each(|waiter| self.notify(waiter));
                DONE
            }
            Interrupt(target) => self.interrupt(target),
            Interrupted => Doing::Idle(Answer::Bool(self.take_interrupt(me))),
            Park(timeout) => self.park(me, timeout),
            Unpark(target) => self.unpark(target),
            Wait(set, timeout) => self.wait(me, set, timeout, true),
            WaitUninterruptibly(set) => self.wait(me, set, Timeout::None, false),
            Sleep(Timeout::None | Timeout::Short) => DONE,
            Sleep(timeout) => self.block(me, timeout, Doing::Sleeping),
            Join(_, Timeout::Short) => Doing::Idle(Answer::Bool(false)),
            Join(target, timeout) => self.block(me, timeout, Doing::Joining(target)),
            Meet(call) => self.meet(me, call),
            End => {
                self.depths.iter_mut().for_each(|depths| depths[me] = 0);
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
            Doing::Waiting { set, depth, interruptible: true } => {
                self.threads[target].doing = self.reenter(set, depth, false);
            }
            Doing::Parked => self.threads[target].doing = DONE,
            Doing::Meeting(blocked) => self.interrupt_meeting(target, blocked),
            Doing::Sleeping
            | Doing::Joining(_)
            | Doing::Entering { on_interrupt: OnInterrupt::FailsAtOnce, .. } => {
                self.next_writer.take_if(|writer| *writer == target);
                self.threads[target].doing = self.fail(target);
            }
            Doing::Idle(_) | Doing::Entering { .. } | Doing::Waiting { .. } | Doing::Ended => {}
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
