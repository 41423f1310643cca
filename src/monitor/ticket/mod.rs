//! A thread's place in a fat monitor's queues, and the steps by which it gets the lock from there.
//!
//! Every call that blocks on a monitor is a ticket. The public ones add only a borrow of the context.

mod enter;
mod wait;

use std::task::{self, Poll};
use std::time::Duration;

pub use enter::EnterTicket;
pub use wait::WaitTicket;

use super::fat::{Key, Locked, Served, Slot, Wakeup};
use super::{WaitOutcome, pace};
use crate::sys::{self, Deadline, Stopwatch};
use crate::thread::record::Record;

use crate::thread::{Interrupted, State, Thread};

/// A successor that loses after being queued for this long asks for a hand-off.
const PATIENCE: Duration = Duration::from_millis(1);

/// What a table does after one of its tickets has left unserved.
type Tidy<'a> = Box<dyn FnOnce() + Send + Sync + 'a>;

pub(super) struct Ticket<'a> {
    slot: &'static Slot,
    /// `None` once the ticket has been served or has left.
    key: Option<Key>,
    record: &'static Record,
    thread: Thread,
    /// The levels that it will hold. The record counts them already, so its id outlives the ticket.
    depth: u64,
    /// Began in the wait set, with so few others that its turn may come within a spin.
    hopeful: bool,
    notified: bool,
    /// Nothing has lowered the thread's signal since the ticket was made.
    fresh: bool,
    polled: bool,
    queued_since: Option<Stopwatch>,
    tidy: Option<Tidy<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Attempt {
    Served,
    /// The ticket is still the successor, so nothing will wake it.
    Lost,
    /// The signal will be raised when there is reason to try again.
    Asleep,
}

impl<'a> Ticket<'a> {
    fn new(
        slot: &'static Slot,
        key: Key,
        record: &'static Record,
        thread: Thread,
        depth: u64,
    ) -> Self {
        Self {
            slot,
            key: Some(key),
            record,
            thread,
            depth,
            hopeful: false,
            notified: false,
            fresh: true,
            polled: false,
            queued_since: None,
            tidy: None,
        }
    }

    pub(super) fn to_enter(mut monitor: Locked, me: &'static Record, thread: Thread) -> Self {
        me.levels.add_alone(1);
        let key = monitor.queue(thread.clone(), me.id);
        thread.set_activity(State::Blocked);
        let mut ticket = Self::new(monitor.slot, key, me, thread, 1);
        ticket.queued_since = Some(Stopwatch::start());
        ticket
    }

    pub(super) fn to_wait(
        mut monitor: Locked,
        me: &'static Record,
        thread: Thread,
        state: State,
    ) -> (Self, Wakeup) {
        thread.set_activity(state);
        let (key, depth) = monitor.wait(thread.clone(), me.id);
        let mut ticket = Self::new(monitor.slot, key, me, thread, depth);
        ticket.hopeful = monitor.tickets() <= pace::SMALL_CROWD;
        (ticket, monitor.unlock())
    }

    pub(super) fn tidied_by(mut self, tidy: Tidy<'a>) -> Self {
        self.tidy = Some(tidy);
        self
    }

    fn lock(&mut self) -> (Locked, Key) {
        self.fresh = false;
        let key = self.key.expect("jmm: this ticket has already been served");
        (self.slot.lock(), key)
    }

    /// Whether the ticket stays in the wait set. Under the lock, so that a waiter is notified, or
    /// leaves for its own reason, and never both.
    fn keeps_waiting(&self, monitor: &mut Locked, key: Key, timed_out: bool) -> bool {
        let waiting = monitor.is_waiting(key);
        if waiting && (timed_out || self.thread.is_interrupted()) {
            monitor.end_wait(key);
            return false;
        }
        waiting
    }

    /// One try for the lock. A successor that fails stays one only if it will `persist`.
    fn attempt(&mut self, timed_out: bool, persist: bool) -> Attempt {
        let (mut monitor, key) = self.lock();
        if self.keeps_waiting(&mut monitor, key, timed_out) {
            return Attempt::Asleep;
        }
        if let Some(served) = monitor.try_serve(key, self.depth) {
            self.finish(Some(served));
            return Attempt::Served;
        }
        if monitor.is_successor(key) {
            if persist {
                return Attempt::Lost;
            }
            monitor
                .rest(self.queued_since.get_or_insert_with(Stopwatch::start).has_run_for(PATIENCE));
        }
        monitor.settle();
        Attempt::Asleep
    }

    fn try_enter(&mut self, timed_out: bool) -> bool {
        self.attempt(timed_out, false) == Attempt::Served
    }

    /// As [`try_enter`](Self::try_enter), but a successor spins before it sleeps again. While it
    /// does, the owner's exits need wake nobody.
    fn try_enter_spinning(&mut self, timed_out: bool) -> bool {
        if std::mem::take(&mut self.fresh) {
            return false;
        }
        let attempt = self.attempt(timed_out, sys::may_spin());
        if attempt != Attempt::Lost {
            return attempt == Attempt::Served;
        }
        let (slot, spinner) = (self.slot, &self.record.enter_spinner);
        let retry = || slot.looks_unowned() && self.attempt(timed_out, true) == Attempt::Served;
        (spinner.is_due() && spinner.spin(pace::SUCCESSOR, retry)) || self.try_enter(timed_out)
    }

    /// Blocks until the ticket is served. `deadline` ends only its time in the wait set.
    pub(super) fn block(&mut self, deadline: Deadline) {
        self.spin_for_notification(deadline);
        let mut timed_out = false;
        while !self.try_enter_spinning(timed_out) {
            timed_out |=
                self.thread.signal().sleep(if timed_out { Deadline::NEVER } else { deadline });
        }
    }

    fn spin_for_notification(&self, deadline: Deadline) {
        let spinner = &self.record.wait_spinner;
        if self.hopeful && self.fresh && spinner.is_due() {
            spinner.spin(pace::WAITER, || {
                self.thread.signal().looks_raised() || deadline.has_passed()
            });
        }
    }

    /// Blocks until the ticket is the successor, without taking the lock.
    fn block_until_successor(&mut self, deadline: Deadline) {
        self.spin_for_notification(deadline);
        self.thread.clone().signal().block_on(deadline, |timed_out| {
            let (mut monitor, key) = self.lock();
            if !self.keeps_waiting(&mut monitor, key, timed_out) {
                monitor.settle();
            }
            monitor.is_successor(key).then_some(())
        });
    }

    /// Takes the lock if it can, and otherwise leaves the entry queue. Either way some thread is
    /// left to deflate the monitor, so this needs no header.
    fn enter_or_leave(&mut self) -> bool {
        let (mut monitor, key) = self.lock();
        monitor.pin_owner();
        let served = monitor.try_serve(key, self.depth);
        let entered = served.is_some();
        if !entered {
            monitor.leave(key);
        }
        self.finish(served);
        entered
    }

    fn poll(&mut self, task: &task::Context<'_>) -> Poll<()> {
        self.polled = true;
        self.thread.clone().signal().poll(task, || self.try_enter(false).then_some(()))
    }

    fn finish(&mut self, served: Option<Served>) {
        self.key = None;
        self.notified = served.as_ref().is_some_and(|served| served.notified);
        if !served.is_some_and(|served| served.held) {
            self.record.levels.add_alone(-self.depth.cast_signed());
        }
        self.thread.set_activity(State::Runnable);
    }

    /// For a served wait ticket. The flag is cleared only now, so a dropped ticket loses no interrupt.
    pub(super) fn wait_outcome(&self) -> Result<WaitOutcome, Interrupted> {
        if !self.notified && self.thread.take_interrupt() {
            return Err(Interrupted);
        }
        Ok(WaitOutcome { timed_out: !self.notified })
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        if self.polled {
            self.thread.signal().forget_waker();
        }
        if self.key.is_some() && !sys::abandoned() {
            let (mut monitor, key) = self.lock();
            monitor.leave(key);
            self.finish(None);
            drop(monitor);
            if let Some(tidy) = self.tidy.take() {
                tidy();
            }
        }
    }
}
