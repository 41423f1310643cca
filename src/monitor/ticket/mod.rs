//! A thread's place in a fat monitor's queues, and the steps by which it gets the lock from there.
//!
//! Every call that blocks on a monitor is a ticket. There are three ways to finish one: to block, to
//! block in a safe region, and to await it. The public tickets add only a borrow of the context.

mod awaited;
pub(crate) mod call;
mod enter;
mod wait;

use std::task::{self, Poll};

pub(crate) use awaited::AwaitedTicket;
pub use enter::EnterTicket;
pub use wait::WaitTicket;

use super::cell::WordCell;
use super::fat::{FatMonitor, FirstSleep, Key, Locked, Presence, Refusal, Served, SetId, Wakeup};
use super::{bias, spin};
use crate::sys::{self, Deadline};
use crate::thread::blocking::{BlockResult, InSafeRegion};
use crate::thread::events::HookTimer;
use crate::thread::record::Record;
use crate::thread::registry::Listed;
use crate::thread::{Interrupted, State, Thread};

/// What a table does after one of its tickets has left unserved: removes the entry if it is idle.
type Tidy<'a> = Box<dyn FnOnce() + Send + Sync + 'a>;

/// How a thread waits.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    /// What it shows meanwhile.
    pub(super) state: State,
    pub(super) presence: Presence,
    pub(super) is_interruptible: bool,
    /// Its timeout is zero.
    pub(super) is_immediate: bool,
}

impl Wait {
    pub(super) fn until(deadline: Deadline, presence: Presence, is_interruptible: bool) -> Self {
        let (state, is_immediate) = (State::waiting_until(deadline), deadline.is_immediate());
        Self { state, presence, is_interruptible, is_immediate }
    }
}

pub(super) struct Ticket<'a> {
    fat: &'static FatMonitor,
    /// `None` once the ticket has been served or has left.
    key: Option<Key>,
    record: &'static Record,
    thread: Thread,
    /// The levels that it will hold. The record counts them already, so its id outlives the ticket.
    depth: u64,
    wait: Wait,
    /// Whether it is for a wait. Then it never gives up.
    is_wait: bool,
    end_reason: EndReason,
    next_sleep: FirstSleep,
    /// It was made by a blocking call, which may sleep without a first look: releasing the monitor's
    /// lock has woken it if there was reason to.
    is_fresh: bool,
    was_polled: bool,
    tidy: Option<Tidy<'a>>,
    /// Dropped with the ticket at the latest, when that has left the monitor.
    hook_timer: Option<Box<HookTimer>>,
    /// A thread that has ended is in dumps only through this.
    _listed: Option<Listed>,
    hooks: sys::hooks::Ticket,
}

/// What has ended a ticket's time in its wait set or, if it had none, in the entry queue.
#[derive(Clone, Copy, PartialEq, Eq)]
enum EndReason {
    /// What it was waiting for: the notification, or the lock.
    Succeeded,
    /// Also while nothing has.
    TimedOut,
    /// A waiter has only claimed the interrupt so far.
    Interrupted,
}

/// What a blocked thread wants of its ticket.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Enter,
    /// To learn that it could enter or give up now, without doing so. Its holder then counts as away.
    Ready,
}

/// How a look at the monitor came out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    Done,
    /// The lock is reserved for a ticket that may never come. Nothing will wake this one.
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
        thread.set_activity_at(wait.state, monitor.fat.index.0);
        Self {
            fat: monitor.fat,
            key: Some(key),
            _listed: (!record.is_kept()).then(|| Listed::new(&thread)),
            record,
            thread,
            depth,
            wait,
            is_wait: wait.state != State::Blocked,
            end_reason: EndReason::TimedOut,
            next_sleep: FirstSleep::Alone,
            is_fresh: wait.presence == Presence::Thread,
            was_polled: false,
            tidy: None,
            hook_timer: None,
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
        let wait =
            Wait { state: State::Blocked, presence, is_interruptible: false, is_immediate: false };
        Self::new((&monitor, key), me, thread, 1, wait)
    }

    pub(super) fn to_wait(
        mut monitor: Locked,
        set: SetId,
        me: &'static Record,
        thread: Thread,
        wait: Wait,
    ) -> (Self, Wakeup) {
        let (key, depth) = monitor.wait(thread.clone(), wait.presence, set);
        let mut ticket = Self::new((&monitor, key), me, thread, depth, wait);
        ticket.next_sleep = monitor.first_sleep(key, set);
        (ticket, monitor.unlock())
    }

    /// For a ticket in the entry queue.
    pub(super) fn interruptible(mut self) -> Self {
        self.wait.is_interruptible = true;
        // An interrupt that is pending needs a look, whether or not its signal is still raised.
        self.is_fresh &= !self.thread.may_be_interrupted();
        self
    }

    /// For a ticket in the entry queue, whose thread has left the lock for a wait that took no time.
    pub(super) fn after_a_wait(mut self) -> Self {
        self.is_wait = true;
        self
    }

    pub(super) fn timed_by(mut self, hook_timer: Option<Box<HookTimer>>) -> Self {
        self.hook_timer = hook_timer;
        self
    }

    pub(super) fn tidied_by(mut self, tidy: Tidy<'a>) -> Self {
        self.tidy = Some(tidy);
        self
    }
}

/// Using it. A timeout or an interrupt ends a waiter's time in its wait set. Any other ticket gives up.
impl Ticket<'_> {
    fn lock(&mut self) -> (Locked, Key) {
        let key = self.key.expect("jmm: this ticket has already been served");
        (Locked::new(self.fat), key)
    }

    /// One try for `goal`. All is decided under the monitor's lock, so a ticket ends for one reason.
    fn look(&mut self, presence: Presence, goal: Goal, timed_out: bool) -> Look {
        let (mut monitor, key) = self.lock();
        let mut is_interruptible = self.wait.is_interruptible;
        monitor.set_presence(key, presence);
        if goal == Goal::Ready && is_interruptible && self.thread.has_interrupt_field() {
            // The holder may be in a safe region, so only its next `try_enter` can read the field.
            let can_end = !self.is_wait || monitor.is_waiting(key);
            if can_end && !timed_out && self.thread.has_interrupt_hint() {
                monitor.set_presence(key, Presence::Away);
                return Look::Done;
            }
            is_interruptible = false;
        }
        if monitor.is_waiting(key) {
            if !self.ends_wait(timed_out, is_interruptible) {
                self.thread.set_activity_at(self.wait.state, self.fat.index.0);
                return Look::Asleep;
            }
            monitor.stop_waiting(key);
        }
        let may_give_up =
            !self.is_wait && (timed_out || (is_interruptible && self.thread.has_interrupt()));
        if may_give_up {
            // So it leaves only behind an owner or an heir, whose exit deflates the monitor.
            monitor.force_slow_exit();
        }
        let access = monitor.access(key);
        if goal == Goal::Enter {
            if let Ok(seen) = access
                && let Some(served) = monitor.serve(key, seen, self.record.id, self.depth)
            {
                self.finish(Some(served));
                return Look::Done;
            }
            if may_give_up && self.gives_up(timed_out, is_interruptible) {
                monitor.leave(key);
                self.finish(None);
                return Look::Done;
            }
        }
        self.thread.set_activity_at(State::Blocked, self.fat.index.0);
        if goal == Goal::Ready && (may_give_up || access.is_ok()) {
            monitor.set_presence(key, Presence::Away);
            return Look::Done;
        }
        let must_ask_again = access == Err(Refusal::AskAgain);
        monitor.set_awake(key, must_ask_again);
        if must_ask_again { Look::Reserved } else { Look::Asleep }
    }

    /// For a ticket in its wait set: whether a timeout or an interrupt takes it out. It claims the interrupt.
    fn ends_wait(&mut self, timed_out: bool, is_interruptible: bool) -> bool {
        if timed_out {
            return true;
        }
        if is_interruptible && self.thread.claim_interrupt() {
            self.end_reason = EndReason::Interrupted;
            return true;
        }
        false
    }

    /// For an enter that has not got the lock: whether an interrupt or a timeout ends it. It takes the interrupt.
    fn gives_up(&mut self, timed_out: bool, is_interruptible: bool) -> bool {
        if is_interruptible && self.thread.take_interrupt() {
            self.end_reason = EndReason::Interrupted;
        }
        timed_out || self.end_reason == EndReason::Interrupted
    }

    /// One try for the lock, by a holder that does not block. Returns whether the ticket has ended.
    fn try_enter(&mut self, presence: Presence, timed_out: bool) -> bool {
        let _call = self.hooks.call();
        let look = self.look(presence, Goal::Enter, timed_out);
        if look == Look::Reserved {
            // Nothing will wake it, and a task must not sleep, so it has itself polled again.
            self.thread.signal().raise();
        }
        if let (Some(key), Presence::Task) = (self.key, presence) {
            AwaitedTicket { monitor_index: self.fat.index, key, seat_id: self.thread.seat_id() }
                .note();
        }
        look == Look::Done
    }

    /// Blocks until `goal` is reached. Returns whether `deadline` has passed.
    fn block_for(&mut self, goal: Goal, mut deadline: Deadline) -> bool {
        let _call = self.hooks.call();
        let mut timed_out = false;
        loop {
            let is_fresh = std::mem::take(&mut self.is_fresh);
            let look =
                if is_fresh { Look::Asleep } else { self.look(Presence::Thread, goal, timed_out) };
            timed_out |= match look {
                Look::Done => return timed_out,
                Look::Reserved => {
                    sys::nap();
                    deadline.has_passed()
                }
                Look::Asleep => self.sleep(deadline),
            };
            if timed_out {
                deadline = Deadline::NEVER;
            }
        }
    }

    /// Returns whether `deadline` has passed.
    fn sleep(&mut self, deadline: Deadline) -> bool {
        let signal = self.thread.signal();
        let timed_out = match std::mem::replace(&mut self.next_sleep, FirstSleep::Alone) {
            FirstSleep::Alone => signal.sleep(deadline),
            FirstSleep::InCrowd(crowd) => signal.sleep_in_crowd(crowd.into(), deadline),
            FirstSleep::Next => {
                let is_over = || signal.looks_raised() || deadline.has_passed();
                spin::for_notification(self.record, is_over);
                signal.sleep(deadline)
            }
        };
        if !timed_out {
            // A waiter lets its notifier run on, so that a producer fills a queue before its consumer comes back.
            let mut exits = 0;
            let is_worth_a_look = || {
                if self.is_wait {
                    self.fat.looks_left_alone(&mut exits)
                } else {
                    !self.fat.looks_owned()
                }
            };
            // While the successor is awake, the owner's exits need wake nobody.
            spin::as_successor(self.record, is_worth_a_look);
        }
        timed_out
    }

    /// Blocks until the ticket has ended.
    pub(super) fn block(&mut self, deadline: Deadline) -> BlockResult {
        self.wait.state = State::waiting_until(deadline);
        self.block_for(Goal::Enter, deadline);
        self.result()
    }

    /// Blocks until [`try_enter`](Self::try_enter) is worth a call. Returns whether `deadline` has passed.
    fn block_until_ready(&mut self, deadline: Deadline) -> bool {
        self.wait.state = State::waiting_until(deadline);
        self.block_for(Goal::Ready, deadline)
    }

    /// As [`block`](Self::block). All the blocking is inside `region`, and the lock is taken outside it.
    fn block_in(&mut self, deadline: Deadline, region: InSafeRegion<'_>) -> BlockResult {
        let mut timed_out = false;
        loop {
            region(&mut || timed_out = self.block_until_ready(deadline));
            if self.try_enter(Presence::Poller, timed_out) {
                return self.result();
            }
        }
    }

    /// Awaits the ticket's end, with `timer` as its deadline.
    async fn until(&mut self, timer: Option<impl Future>) -> BlockResult {
        self.wait.state = State::waiting(timer.is_some());
        let thread = self.thread.clone();
        let check = |timed_out: bool| self.try_enter(Presence::Task, timed_out).then_some(());
        thread.signal().await_on(timer, check).await;
        self.result()
    }

    fn poll(&mut self, task: &task::Context<'_>) -> Poll<BlockResult> {
        self.was_polled = true;
        let enter = |ticket: &mut Self| ticket.try_enter(Presence::Task, false).then_some(());
        self.thread.clone().signal().poll(task, || enter(self)).map(|()| self.result())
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
        if header.names(self.fat.index) {
            monitor.deflate_if_idle(header, Some(self.record));
        }
        self.finish(None);
    }

    /// Under the monitor's lock, once the ticket has left its queues.
    fn finish(&mut self, served: Option<Served>) {
        self.key = None;
        if served.as_ref().is_some_and(|served| served.notified || !self.is_wait) {
            self.end_reason = EndReason::Succeeded;
            if let Some(hook_timer) = &mut self.hook_timer {
                hook_timer.has_succeeded = true;
            }
        }
        self.thread.set_activity(State::Runnable);
        if served.is_some_and(|served| served.held) {
            sys::hooks::served();
        } else {
            self.record.give_back(self.depth);
        }
    }

    /// For a ticket that has ended. A waiter clears the flag only now, so a dropped ticket loses no interrupt.
    fn result(&mut self) -> BlockResult {
        self.hook_timer = None;
        match std::mem::replace(&mut self.end_reason, EndReason::Succeeded) {
            EndReason::Succeeded => Ok(true),
            EndReason::TimedOut if self.is_wait => {
                if self.wait.is_interruptible && self.thread.take_interrupt() {
                    return Err(Interrupted);
                }
                Ok(self.hooks.woke_spuriously())
            }
            EndReason::Interrupted if self.is_wait => {
                if self.thread.finish_claim_unless_taken() {
                    return Err(Interrupted);
                }
                // It has left the wait set for nothing, and may have missed a notification since.
                Ok(true)
            }
            EndReason::TimedOut => Ok(false),
            EndReason::Interrupted => Err(Interrupted),
        }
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
        if self.is_wait && self.end_reason == EndReason::Interrupted && !sys::abandoned() {
            let _call = sys::hooks::brief();
            self.thread.withdraw_claim();
        }
    }
}
