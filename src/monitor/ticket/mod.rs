//! A thread's place in a fat monitor's queues, and the steps by which it gets the lock from there.
//!
//! Every call that blocks on a monitor is a ticket. The public ones add only a borrow of the context.

mod enter;
mod wait;

use std::task::{self, Poll};
use std::time::Duration;

pub use enter::EnterTicket;
pub use wait::WaitTicket;

use super::cell::WordCell;
use super::fat::{Access, Key, Locked, Presence, Served, Slot, Wakeup};
use super::{WaitOutcome, bias, spin};
use crate::sys::{self, Deadline, Stopwatch};
use crate::thread::record::Record;
use crate::thread::registry::Listed;
use crate::thread::{Interrupted, State, Thread};

/// A ticket that is woken and loses asks for a hand-off once its first loss is this long ago or, in
/// case the clock stands still, once it has lost this often. Counting from when it queued would give
/// each owner in a long queue hardly any time, unless its successor happened to wake slowly.
const PATIENCE: (Duration, u32) = (Duration::from_millis(1), 256);

/// What a table does after one of its tickets has left unserved: removes the entry if it is idle.
type Tidy<'a> = Box<dyn FnOnce() + Send + Sync + 'a>;

/// How a thread waits.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    /// What it shows meanwhile.
    pub(super) state: State,
    pub(super) presence: Presence,
    pub(super) is_interruptible: bool,
}

pub(super) struct Ticket<'a> {
    slot: &'static Slot,
    /// `None` once the ticket has been served or has left.
    key: Option<Key>,
    record: &'static Record,
    thread: Thread,
    /// The levels that it will hold. The record counts them already, so its id outlives the ticket.
    depth: u64,
    wait: Wait,
    next_sleep: Sleep,
    notified: bool,
    /// It was made by a blocking call, which may sleep without a first look: releasing the monitor's
    /// lock has woken it if there was reason to.
    is_fresh: bool,
    was_polled: bool,
    losing_since: Option<Stopwatch>,
    losses: u32,
    tidy: Option<Tidy<'a>>,
    /// A thread that has ended is in dumps only through this.
    _listed: Option<Listed>,
    hooks: sys::hooks::Ticket,
}

/// How a blocked thread sleeps. It is always `Alone`, except for its first sleep in a wait set.
#[derive(Clone, Copy)]
enum Sleep {
    Alone,
    /// So few others wait that its turn may come within a spin.
    AfterSpin,
    /// So many do that one system call should wake them all.
    InCrowd,
}

/// What a blocked thread wants of its ticket.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Enter,
    /// To learn that it could enter now, without entering. Its holder then counts as away.
    Ready,
}

/// How a look at the monitor came out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    Done,
    /// The lock is taken. The ticket is still awake, so nothing will wake it.
    Lost,
    /// The same, but the lock is only reserved, and a spin would not outlast that.
    Reserved,
    /// The signal will be raised when there is reason to look again.
    Asleep,
}

/// Making a ticket.
impl<'a> Ticket<'a> {
    fn new(
        (monitor, key): (&Locked, Key),
        record: &'static Record,
        thread: Thread,
        depth: u64,
        wait: Wait,
    ) -> Self {
        bias::note_ticket(record);
        thread.set_activity_at(wait.state, monitor.slot.index.0);
        Self {
            slot: monitor.slot,
            key: Some(key),
            _listed: (!record.is_kept()).then(|| Listed::new(&thread)),
            record,
            thread,
            depth,
            wait,
            next_sleep: Sleep::Alone,
            notified: false,
            is_fresh: wait.presence == Presence::Thread,
            was_polled: false,
            losing_since: None,
            losses: 0,
            tidy: None,
            hooks: sys::hooks::Ticket::new(),
        }
    }

    pub(super) fn to_enter(
        mut monitor: Locked,
        me: &'static Record,
        thread: Thread,
        presence: Presence,
    ) -> Self {
        me.levels.entered();
        let key = monitor.queue(thread.clone(), presence);
        let wait = Wait { state: State::Blocked, presence, is_interruptible: false };
        Self::new((&monitor, key), me, thread, 1, wait)
    }

    pub(super) fn to_wait(
        mut monitor: Locked,
        me: &'static Record,
        thread: Thread,
        wait: Wait,
    ) -> (Self, Wakeup) {
        let (key, depth) = monitor.wait(thread.clone(), wait.presence);
        let mut ticket = Self::new((&monitor, key), me, thread, depth, wait);
        if monitor.expects_broadcast() {
            ticket.next_sleep = Sleep::InCrowd;
        } else if monitor.tickets() <= spin::SMALL_CROWD {
            ticket.next_sleep = Sleep::AfterSpin;
        }
        (ticket, monitor.unlock())
    }

    pub(super) fn tidied_by(mut self, tidy: Tidy<'a>) -> Self {
        self.tidy = Some(tidy);
        self
    }
}

/// Using it. Wherever a call takes `timed_out`, that ends only the ticket's time in the wait set.
impl Ticket<'_> {
    fn lock(&mut self) -> (Locked, Key) {
        let key = self.key.expect("jmm: this ticket has already been served");
        (self.slot.lock(), key)
    }

    /// One try for `goal`. A ticket that is awake and loses goes back to sleep, unless `persist` says
    /// that the caller will look again without being woken.
    fn look(&mut self, presence: Presence, goal: Goal, timed_out: bool, persist: bool) -> Look {
        let (mut monitor, key) = self.lock();
        monitor.set_presence(key, presence);
        // Under the lock, so that a waiter is notified, or leaves for its own reason, and never both.
        if monitor.is_waiting(key) {
            if !(timed_out || self.wait.is_interruptible && self.thread.is_interrupted()) {
                self.thread.set_activity_at(self.wait.state, self.slot.index.0);
                return Look::Asleep;
            }
            monitor.stop_waiting(key);
        }
        match monitor.access(key) {
            Access::Open(_) if goal == Goal::Ready => {
                monitor.set_presence(key, Presence::Away);
                return Look::Done;
            }
            Access::Open(open) => {
                if let Some(served) = monitor.serve(key, open, self.record.id, self.depth) {
                    self.finish(Some(served));
                    return Look::Done;
                }
            }
            Access::AskAgain => return Look::Reserved,
            Access::Taken => {}
        }
        if monitor.is_awake(key) {
            if persist {
                return Look::Lost;
            }
            monitor.sleep(key);
            if self.has_lost_too_long() {
                monitor.ask_for_hand_off(key);
            }
        }
        Look::Asleep
    }

    fn has_lost_too_long(&mut self) -> bool {
        self.losses = self.losses.saturating_add(1);
        self.losing_since.get_or_insert_with(Stopwatch::start).has_run_for(PATIENCE.0)
            || self.losses >= PATIENCE.1
    }

    /// One try for the lock, by a holder that does not block.
    fn try_enter(&mut self, presence: Presence, timed_out: bool) -> bool {
        let _call = self.hooks.call();
        let look = self.look(presence, Goal::Enter, timed_out, false);
        if look == Look::Reserved {
            // Nothing will wake it, and a task must not sleep, so it has itself polled again.
            self.thread.signal().raise();
        }
        look == Look::Done
    }

    /// A blocked thread's look. As the successor it spins before it sleeps again, and while it does,
    /// the owner's exits need wake nobody.
    fn look_and_spin(&mut self, goal: Goal, timed_out: bool) -> Look {
        if std::mem::take(&mut self.is_fresh) {
            return Look::Asleep;
        }
        let mut look = self.look(Presence::Thread, goal, timed_out, sys::may_spin());
        if look == Look::Lost {
            spin::as_successor(self.record, || {
                if self.slot.looks_unowned() {
                    look = self.look(Presence::Thread, goal, timed_out, true);
                }
                look != Look::Lost
            });
        }
        if look == Look::Lost { self.look(Presence::Thread, goal, timed_out, false) } else { look }
    }

    /// Blocks until `goal` is reached, and returns true. Before each look it asks `gives_up`, and
    /// tells it whether `deadline` has passed.
    fn block_for(
        &mut self,
        goal: Goal,
        deadline: Deadline,
        gives_up: impl Fn(bool) -> bool,
    ) -> bool {
        let _call = self.hooks.call();
        let mut timed_out = false;
        while !gives_up(timed_out) {
            let deadline = if timed_out { Deadline::NEVER } else { deadline };
            timed_out |= match self.look_and_spin(goal, timed_out) {
                Look::Done => return true,
                Look::Lost | Look::Reserved => {
                    sys::nap();
                    deadline.has_passed()
                }
                Look::Asleep => self.sleep(deadline),
            };
        }
        false
    }

    /// Returns whether `deadline` has passed.
    fn sleep(&mut self, deadline: Deadline) -> bool {
        let signal = self.thread.signal();
        match std::mem::replace(&mut self.next_sleep, Sleep::Alone) {
            Sleep::Alone => {}
            Sleep::AfterSpin => {
                let is_over = || signal.looks_raised() || deadline.has_passed();
                spin::for_notification(self.record, is_over);
            }
            Sleep::InCrowd => return signal.sleep_in_crowd(&self.slot.broadcast, deadline),
        }
        signal.sleep(deadline)
    }

    /// Blocks until the ticket is served. `deadline` ends only its time in the wait set.
    pub(super) fn block(&mut self, deadline: Deadline) {
        self.block_for(Goal::Enter, deadline, |_| false);
    }

    /// For a ticket that began in the entry queue: blocks until it is served or `deadline` has
    /// passed, or `stop` says so. Returns whether the lock is held.
    fn block_unless(mut self, deadline: Deadline, stop: impl Fn() -> bool) -> bool {
        let _call = self.hooks.call();
        self.block_for(Goal::Enter, deadline, |timed_out| timed_out || stop())
            || self.enter_or_leave()
    }

    pub(super) fn block_interruptibly(self, deadline: Deadline) -> Result<bool, Interrupted> {
        let thread = self.thread.clone();
        let entered = self.block_unless(deadline, || thread.is_interrupted());
        if !entered && thread.take_interrupt() { Err(Interrupted) } else { Ok(entered) }
    }

    /// Enters if it can, and otherwise leaves the entry queue. It leaves only behind an owner, kept
    /// from exiting meanwhile, or an heir. Their exit deflates the monitor, so this needs no header.
    fn enter_or_leave(&mut self) -> bool {
        let _call = self.hooks.call();
        let (mut monitor, key) = self.lock();
        monitor.hold_off_exit();
        let served = match monitor.access(key) {
            Access::Open(open) => monitor.serve(key, open, self.record.id, self.depth),
            Access::Taken | Access::AskAgain => None,
        };
        let entered = served.is_some();
        if !entered {
            monitor.leave(key);
        }
        self.finish(served);
        entered
    }

    fn poll(&mut self, task: &task::Context<'_>) -> Poll<()> {
        self.was_polled = true;
        let enter = |ticket: &mut Self| ticket.try_enter(Presence::Task, false).then_some(());
        self.thread.clone().signal().poll(task, || enter(self))
    }

    /// As dropping, and deflates `header` if that leaves it idle.
    pub(super) fn cancel(mut self, header: &WordCell) {
        let _call = self.hooks.call();
        if self.key.is_none() || self.tidy.is_some() {
            drop(self);
            return header.deflate_if_idle();
        }
        let (mut monitor, key) = self.lock();
        monitor.leave(key);
        if header.names(self.slot.index) {
            monitor.deflate_if_idle(header, Some(self.record));
        }
        self.finish(None);
    }

    /// Under the monitor's lock, once the ticket has left its queues.
    fn finish(&mut self, served: Option<Served>) {
        self.key = None;
        self.notified = served.as_ref().is_some_and(|served| served.notified);
        self.thread.set_activity(State::Runnable);
        if served.is_some_and(|served| served.held) {
            sys::hooks::served();
        } else {
            self.record.give_back(self.depth);
        }
    }

    /// For a served wait ticket. The flag is cleared only now, so a dropped ticket loses no interrupt.
    pub(super) fn wait_outcome(&self) -> Result<WaitOutcome, Interrupted> {
        if !self.notified && self.thread.take_interrupt() {
            return Err(Interrupted);
        }
        Ok(self.uninterrupted_outcome())
    }

    pub(super) fn uninterrupted_outcome(&self) -> WaitOutcome {
        WaitOutcome { timed_out: !self.notified && !self.hooks.woke_spuriously() }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        if self.was_polled {
            self.thread.signal().forget_waker();
        }
        if self.key.is_some() && !sys::abandoned() {
            let _call = self.hooks.call();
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
