//! What a thread can do with its ticket.

use std::time::Duration;

use arbitrary::Arbitrary;
use jmm::Interrupted;
use jmm::thread::State;

use super::World;
use super::actor::{Ticket, Waited};
use super::reference::Try;

#[derive(Arbitrary, Clone, Copy, Debug)]
pub(super) enum Redeem {
    /// Lets the turn pass, so that queues build up.
    Linger,
    Poll,
    TryEnter,
    /// Blocks, if the wait is over and nobody holds the lock. Otherwise it polls.
    Block,
    TimeOut,
    Leave {
        cancel: bool,
    },
}

impl World {
    /// `monitor` is the reference for the actor's ticket.
    pub(super) fn redeem(&mut self, who: usize, monitor: usize, redeem: Redeem) {
        let (actor, reference) = (&mut self.actors[who], &mut self.monitors[monitor]);
        let id = actor.thread.id();
        let is_enter = matches!(actor.ticket(), Some(Ticket::Enter(_)));
        let is_future = matches!(actor.ticket(), Some(Ticket::TimedOut(_)));
        let times_out = matches!(redeem, Redeem::TimeOut);
        match redeem {
            Redeem::Linger => return,
            Redeem::Leave { cancel } => return self.leave(who, monitor, cancel),
            // A waiter notices an interrupt or a timeout only when it runs.
            _ if actor.interrupted || times_out => reference.stop_waiting(id),
            _ => {}
        }
        let may_block = reference.admits(id, Try::Block, self.hands_off) == Some(true);
        let how = match redeem {
            Redeem::TimeOut if is_enter => return self.give_up_soon(who, monitor),
            Redeem::TryEnter if !is_future => Try::Once,
            Redeem::Block if !is_future && may_block => Try::Block,
            _ => Try::Poll,
        };
        if times_out {
            actor.with_ticket(|ticket| Err::<(), _>(timed_out(ticket)));
        }
        actor.forget_task();
        let served = match how {
            Try::Once => actor.with_ticket(try_enter),
            Try::Poll => actor.poll(),
            Try::Block => actor.with_ticket(|ticket| Ok(block(ticket))),
        };
        let admits = reference.admits(id, how, self.hands_off);
        assert_ne!(admits, Some(served.is_none()), "thread {id}, at {reference:?}");
        match served {
            Some(waited) => self.serve(who, monitor, waited),
            None => reference.refuse(id, how),
        }
    }

    fn serve(&mut self, who: usize, monitor: usize, waited: Option<Waited>) {
        let actor = &mut self.actors[who];
        let notified = self.monitors[monitor].serve(actor.thread.id());
        if let Some(waited) = waited {
            let fails = !notified && std::mem::take(&mut actor.interrupted);
            let expected = if fails { Err(Interrupted) } else { Ok(!notified) };
            assert_eq!(waited.map(|outcome| outcome.timed_out()), expected);
        }
        actor.awaits = None;
        actor.forget_task();
    }

    /// An interruptible enter with no time to spare.
    fn give_up_soon(&mut self, who: usize, monitor: usize) {
        let actor = &mut self.actors[who];
        // No time passes in a nap, so only an interrupt keeps this from outlasting a reservation.
        let how = if actor.interrupted { Try::Once } else { Try::Block };
        let admits = self.monitors[monitor].admits(actor.thread.id(), how, self.hands_off);
        let result = actor.with_ticket(|ticket| match ticket {
            Ticket::Enter(ticket) => Ok(ticket.block_interruptibly(Some(Duration::ZERO))),
            wait => Err(wait),
        });
        let entered = result == Some(Ok(true));
        assert_ne!(admits, Some(!entered), "at {:?}", self.monitors[monitor]);
        if entered {
            return self.serve(who, monitor, None);
        }
        assert_eq!(result == Some(Err(Interrupted)), std::mem::take(&mut actor.interrupted));
        self.note_leaving(who, monitor);
    }

    fn leave(&mut self, who: usize, monitor: usize, cancel: bool) {
        let object = self.objects.iter_mut().find(|object| object.monitor == monitor);
        self.actors[who].with_ticket(|ticket| {
            match (ticket, object) {
                (Ticket::Enter(ticket), Some(object)) if cancel => {
                    object.lock.calls().cancel_enter(ticket)
                }
                (Ticket::Wait(ticket), Some(object)) if cancel => {
                    object.lock.calls().cancel_wait(ticket)
                }
                (_, Some(object)) => object.may_linger = object.lock.header().is_some(),
                (_, None) => {}
            }
            Ok(())
        });
        self.note_leaving(who, monitor);
    }

    fn note_leaving(&mut self, who: usize, monitor: usize) {
        let threads = || self.actors.iter().map(|actor| &actor.thread);
        let was_woken =
            |id| threads().any(|thread| thread.id() == id && thread.state() == State::Blocked);
        self.monitors[monitor].leave(self.actors[who].thread.id(), was_woken);
        self.actors[who].awaits = None;
        self.actors[who].forget_task();
    }
}

fn timed_out(ticket: Ticket) -> Ticket {
    match ticket {
        Ticket::Wait(ticket) => Ticket::TimedOut(Box::pin(ticket.until(std::future::ready(())))),
        other => other,
    }
}

fn try_enter(ticket: Ticket) -> Result<Option<Waited>, Ticket> {
    match ticket {
        Ticket::Enter(ticket) => ticket.try_enter().map(|()| None).map_err(Ticket::Enter),
        Ticket::Wait(ticket) => ticket.try_enter().map(Some).map_err(Ticket::Wait),
        Ticket::TimedOut(_) => unreachable!("a future can only be polled"),
    }
}

fn block(ticket: Ticket) -> Option<Waited> {
    match ticket {
        Ticket::Enter(ticket) => {
            ticket.block();
            None
        }
        Ticket::Wait(ticket) => Some(ticket.block(None)),
        Ticket::TimedOut(_) => unreachable!("a future can only be polled"),
    }
}
