//! The steps that make and use tickets.

use std::future::ready;
use std::mem::transmute;
use std::pin::Pin;

use jmm::raw::{EnterTicket, WaitError, WaitTicket};
use loom_tests::executor::{poll_once, run};

use super::actor::{Actor, TIMEOUT};

pub enum Ticket<'a> {
    Enter(EnterTicket<'a>),
    Wait(WaitTicket<'a>),
}

impl Ticket<'_> {
    /// For the actor to keep from one step to the next.
    ///
    /// # Safety
    /// The context and the table that the ticket came from must outlive it.
    unsafe fn kept(self) -> Ticket<'static> {
        // SAFETY: the caller's promise.
        unsafe { transmute::<Ticket<'_>, Ticket<'static>>(self) }
    }
}

/// For a way of entering that cannot give up.
fn always(enter: impl FnOnce()) -> bool {
    enter();
    true
}

/// A step that uses a ticket does nothing if `begin_enter` got the lock without one.
impl Actor {
    pub fn begin_enter(&mut self) {
        let (cx, object) = self.cx_and_object();
        // SAFETY: the actor drops its ticket first, and leaves its context alone until then.
        let ticket = object.calls().begin_enter(cx).map(|it| unsafe { Ticket::Enter(it).kept() });
        self.ticket = ticket;
        if self.ticket.is_none() {
            self.entered();
        }
    }

    pub fn begin_wait(&mut self) {
        self.end_turn();
        let (cx, object) = self.cx_and_object();
        // SAFETY: as in `begin_enter`.
        let begun = object.calls().begin_wait(cx).map(|it| unsafe { Ticket::Wait(it).kept() });
        match begun {
            Ok(ticket) => self.ticket = Some(ticket),
            Err(error) => self.waited(Err(error)),
        }
    }

    /// Uses up the ticket. `enter` returns whether it got the lock.
    fn redeem(
        &mut self,
        enter: fn(EnterTicket) -> bool,
        wait: fn(WaitTicket) -> Result<jmm::WaitOutcome, jmm::Interrupted>,
    ) {
        match self.ticket.take() {
            Some(Ticket::Enter(ticket)) => self.entered_if(enter(ticket)),
            Some(Ticket::Wait(ticket)) => self.waited(wait(ticket).map_err(WaitError::from)),
            None => {}
        }
    }

    pub fn block(&mut self) {
        self.redeem(|ticket| always(|| ticket.block()), |ticket| ticket.block(None));
    }

    pub fn block_timed(&mut self) {
        self.redeem(
            |ticket| ticket.block_timeout(TIMEOUT.unwrap()),
            |ticket| ticket.block(TIMEOUT),
        );
    }

    pub fn block_interruptibly(&mut self) {
        match self.ticket.take() {
            Some(Ticket::Enter(ticket)) => match ticket.block_interruptibly(None) {
                Ok(entered) => self.entered_if(entered),
                Err(_) => self.note("interrupted"),
            },
            _ => panic!("this step needs an enter ticket"),
        }
    }

    pub fn await_ticket(&mut self) {
        self.redeem(|ticket| always(|| run(ticket)), |ticket| run(ticket));
    }

    /// Polls an enter ticket that cannot have the lock, as a task that its executor then neglects.
    pub fn poll_ticket(&mut self) {
        let Some(Ticket::Enter(ticket)) = &mut self.ticket else { panic!("no enter ticket") };
        assert!(poll_once(Pin::new(ticket)).is_none());
    }

    /// Awaits with a timer that has already run out.
    pub fn await_timed(&mut self) {
        self.redeem(|ticket| run(ticket.until(ready(()))), |ticket| run(ticket.until(ready(()))));
    }

    /// Blocks until it is the ticket's turn, and does not take the lock.
    pub fn block_until_ready(&mut self) {
        match &mut self.ticket {
            Some(Ticket::Enter(ticket)) => ticket.block_until_ready(),
            Some(Ticket::Wait(ticket)) => ticket.block_until_ready(None),
            None => {}
        }
    }

    /// Takes the lock if the ticket can, and otherwise keeps its place.
    pub fn try_ticket(&mut self) {
        match self.ticket.take() {
            Some(Ticket::Enter(ticket)) => match ticket.try_enter() {
                Ok(()) => self.entered(),
                Err(ticket) => self.ticket = Some(Ticket::Enter(ticket)),
            },
            Some(Ticket::Wait(ticket)) => match ticket.try_enter() {
                Ok(result) => self.waited(result.map_err(WaitError::from)),
                Err(ticket) => self.ticket = Some(Ticket::Wait(ticket)),
            },
            None => {}
        }
    }

    pub fn cancel(&mut self) {
        match self.ticket.take() {
            Some(Ticket::Enter(ticket)) => self.object.calls().cancel_enter(ticket),
            Some(Ticket::Wait(ticket)) => self.object.calls().cancel_wait(ticket),
            None => return,
        }
        self.depth = 0;
    }

    pub fn drop_ticket(&mut self) {
        if self.ticket.take().is_some() {
            self.depth = 0;
        }
    }
}
