//! One language thread of a race, and the steps that it can take.
//!
//! A step that learns something adds a word to the actor's log. Taking the lock logs the *turn*:
//! 1 for the first time that anybody takes it in the race, and so on.

use std::fmt::{Display, Write};
use std::sync::Arc;
use std::time::Duration;

use jmm::WaitOutcome;
use jmm::raw::{Context, WaitError};
use jmm::thread::Thread;
use loom_tests::executor::cancel;

use super::object::Object;
use super::ticket_steps::Ticket;

/// A model has no clock: any timeout can fire whenever the thread would block.
pub const TIMEOUT: Option<Duration> = Some(Duration::from_secs(1));

/// The deepest that a lock goes without a fat monitor.
const THIN_DEPTH: usize = 15;

pub struct Actor {
    /// Borrows `cx` and `object`, so it is dropped first.
    pub(super) ticket: Option<Ticket<'static>>,
    cx: Option<Context>,
    pub(super) object: Arc<Object>,
    pub name: char,
    /// Levels that it holds or, in a wait, will hold again.
    pub(super) depth: usize,
    /// The thread of actor `A`, which the others can interrupt, unpark and watch.
    first: Thread,
    pub log: String,
}

impl Actor {
    pub fn new(name: char, object: &Arc<Object>, first: Option<&Self>) -> Self {
        let cx = Context::new();
        let first = first.map_or(cx.thread(), |actor| &actor.first).clone();
        let object = Arc::clone(object);
        Self { ticket: None, cx: Some(cx), object, name, depth: 0, first, log: String::new() }
    }

    pub fn cx(&self) -> &Context {
        assert!(self.ticket.is_none(), "a ticket has borrowed the context");
        self.cx.as_ref().expect("the thread has ended")
    }

    pub(super) fn cx_and_object(&mut self) -> (&mut Context, &Object) {
        assert!(self.ticket.is_none(), "a ticket has borrowed the context");
        (self.cx.as_mut().expect("the thread has ended"), &self.object)
    }

    pub(super) fn note(&mut self, word: impl Display) {
        write!(self.log, " {word}").unwrap();
    }

    fn take_turn(&mut self) {
        let turn = self.object.turns.get() + 1;
        self.object.turns.set(turn);
        self.object.holder.set(self.name);
        self.note(turn);
    }

    /// Writes the protected data, as the last thing before a release.
    pub(super) fn end_turn(&self) {
        if self.depth > 0 {
            assert_eq!(self.object.holder.get(), self.name, "two threads were inside");
            self.object.holder.set(self.name);
        }
    }

    pub(super) fn entered(&mut self) {
        self.depth += 1;
        self.take_turn();
    }

    pub(super) fn entered_if(&mut self, entered: bool) {
        if entered { self.entered() } else { self.note("busy") }
    }

    pub(super) fn waited(&mut self, result: Result<WaitOutcome, WaitError>) {
        self.note(match result {
            Ok(outcome) if outcome.timed_out() => "timeout",
            Ok(_) => "notified",
            Err(WaitError::Interrupted) => "interrupted",
            Err(WaitError::NotOwner) => return self.note("refused"),
        });
        self.take_turn();
    }

    /// After the race: checks that it holds just the levels that it took, and gives them up.
    pub fn leave(&mut self) {
        if self.cx.is_none() {
            return;
        }
        self.release();
        assert!(!self.object.calls().is_held_by(self.cx()), "{} has a level too many", self.name);
        if self.cx().thread().is_interrupted() {
            self.note("flagged");
        }
    }
}

/// Locking.
impl Actor {
    pub fn enter(&mut self) {
        self.object.calls().enter(self.cx());
        self.entered();
    }

    /// Enters until one more level would not fit in the word.
    pub fn enter_to_the_brim(&mut self) {
        (0..THIN_DEPTH).for_each(|_| self.enter());
    }

    /// Enters a word that the race leaves alone, and keeps it.
    pub fn enter_spare(&mut self) {
        self.object.spare.enter(self.cx());
    }

    pub fn exit_spare(&mut self) {
        self.object.spare.exit(self.cx()).unwrap();
    }

    pub fn enter_interruptibly(&mut self) {
        let entered = self.object.calls().enter_interruptibly(self.cx(), None);
        match entered {
            Ok(entered) => self.entered_if(entered),
            Err(_) => self.note("interrupted"),
        }
    }

    pub fn try_enter(&mut self) {
        let entered = self.object.calls().try_enter(self.cx());
        self.entered_if(entered);
    }

    pub fn exit_fair(&mut self) {
        self.end_turn();
        self.object.calls().exit_fair(self.cx()).unwrap();
        self.depth -= 1;
    }

    pub fn exit(&mut self) {
        self.end_turn();
        let exited = self.object.calls().exit(self.cx()).is_ok();
        assert_eq!(exited, self.depth > 0, "whether {} could exit", self.name);
        if exited { self.depth -= 1 } else { self.note("refused") }
    }

    /// Exits as often as it has entered, which may be never.
    pub fn release(&mut self) {
        (0..self.depth).for_each(|_| self.exit());
    }

    pub fn holds(&mut self) {
        self.note(if self.object.calls().is_held_by(self.cx()) { "holds" } else { "lacks" });
    }

    /// Releases the lock if its holder has ended.
    pub fn ask_for_owner(&mut self) {
        _ = self.object.calls().owner();
    }

    pub fn show_lock(&mut self) {
        self.note(format!("{:?}", self.object.state()).to_lowercase());
    }
}

/// Waiting.
impl Actor {
    fn wait_for(&mut self, timeout: Option<Duration>) {
        self.end_turn();
        let result = self.object.calls().wait(self.cx(), timeout);
        self.waited(result);
    }

    pub fn wait(&mut self) {
        self.wait_for(None);
    }

    pub fn wait_uninterruptibly(&mut self) {
        self.end_turn();
        let result = self.object.calls().wait_uninterruptibly(self.cx(), None);
        self.waited(result.map_err(WaitError::from));
    }

    pub fn wait_no_time(&mut self) {
        self.wait_for(Some(Duration::ZERO));
    }

    pub fn wait_timed(&mut self) {
        self.wait_for(TIMEOUT);
    }

    /// Waits unless another actor has had its turn.
    pub fn wait_if_first(&mut self) {
        if self.object.turns.get() == 1 {
            self.wait();
        }
    }

    pub fn notify(&mut self) {
        if self.object.calls().notify(self.cx()).is_err() {
            self.note("refused");
        }
    }

    pub fn notify_all(&mut self) {
        self.object.calls().notify_all(self.cx()).expect("the actor holds the lock");
    }
}

/// The header's other fields.
impl Actor {
    /// Fails unless every thread gets the same hash, every time.
    pub fn hash(&mut self) {
        let hash = self.object.header().identity_hash(self.cx());
        assert_ne!(hash, 0);
        assert_eq!(hash, *self.object.hash.get_or_init(|| hash), "the hash changed");
    }

    pub fn set_age(&mut self) {
        self.object.header().set_age(7, self.cx()).unwrap();
    }

    pub fn show_age(&mut self) {
        self.note(format_args!("age={}", self.object.header().age()));
    }

    /// Visits `A`'s gate for a word that the race leaves alone, so that only the gate is shared.
    /// That shuts out plain enters and, if `A` holds the word, plain exits.
    pub fn visit(&mut self) {
        self.object.spare.update_collector_bits(self.cx(), |bits| bits ^ 1).unwrap();
    }

    /// Sets a collector bit, and logs it if it was the one to do so.
    pub fn mark(&mut self) {
        if self.object.header().update_collector_bits(self.cx(), |bits| bits | 1) == Ok(0) {
            self.note("marked");
        }
    }
}

/// The thread itself.
impl Actor {
    pub fn interrupt_a(&mut self) {
        self.first.interrupt();
    }

    pub fn unpark_a(&mut self) {
        self.first.unpark();
    }

    pub fn show_a(&mut self) {
        self.note(self.first.state());
    }

    /// Takes the park permit if it is there, and logs that.
    pub fn take_permit(&mut self) {
        if cancel(self.cx_and_object().0.park_async()).is_some() {
            self.note("permit");
        }
    }

    /// Makes each unbiased enter ask whether to open the gate again.
    pub fn try_opening_at_each_enter(&mut self) {
        jmm::model::configure(|settings| settings.tuning.review_period = 1);
    }

    /// For after the set-up, where a spin would fail and make its thread skip the next.
    pub fn allow_spins(&mut self) {
        jmm::model::configure(|settings| settings.spins = 1);
    }

    /// Ends the thread, which releases what it holds.
    pub fn end(&mut self) {
        self.end_turn();
        (self.ticket, self.cx, self.depth) = (None, None, 0);
    }

    /// Ends the thread and starts another, which gets the lowest record that is free.
    pub fn restart(&mut self) {
        self.end();
        self.cx = Some(Context::new());
    }
}
