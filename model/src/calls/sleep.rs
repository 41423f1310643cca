//! How a call blocks, and when its timeout fires.

use std::cell::Cell;
use std::rc::Rc;

use super::blocked;
use super::frame::{BlockedCall, Frame, Purpose, calls, deliver_wakes, innermost};
use super::lock_state::{Kind, LockCall, Resumed};
use crate::basics::{Object, Timeouts};
use crate::engine::{self, ConflictPoint};
use crate::execution::Here;
use crate::loops::Pause;
use crate::machine::{Deadline, blocking, looping, spend};

/// The hidden side of a futex: whether it has been woken, and which thread sleeps on it.
#[derive(Default)]
pub(crate) struct WakeFlag {
    is_notified: Cell<bool>,
    thread: Cell<Option<usize>>,
}

impl WakeFlag {
    pub(crate) fn notify(&self, here: &Here) {
        // A wake-up that comes before a timeout keeps that from moving the clock.
        if here.execution.facts.reads_clock && self.thread.get().is_some() {
            ConflictPoint::new(Object::CLOCK).read_for_search(here);
        }
        self.is_notified.set(true);
        calls(here).wakes.borrow_mut().extend(self.thread.get());
        if here.thread.one_step_depth.get() == 0 {
            deliver_wakes(here);
        }
    }
}

/// One time that a call blocks.
struct Sleep<'a> {
    here: &'a Here,
    wake_flag: &'a WakeFlag,
    frame: Option<&'a Frame>,
    deadline: Deadline,
}

/// Blocks until `wake_flag` is notified. Returns true if the call is to act as if `deadline` had passed.
pub(crate) fn sleep(wake_flag: &WakeFlag, deadline: Deadline) -> bool {
    let here = &blocking::about_to_block();
    let frame = innermost(here);
    let sleep = Sleep { here, wake_flag, frame: frame.as_deref(), deadline };
    let is_queued = sleep.is_queued();
    if let Some(lock_call) = sleep.lock_call() {
        lock_call.end_step(here);
        if is_queued {
            // It has found the lock held, which the holder's enter and exit could have changed.
            lock_call.lock.queue.write_for_search(here);
        }
    }
    if let Some(frame) = &frame {
        let has_blocked_before = frame.has_blocked.replace(true);
        if !has_blocked_before && frame.lock_call().is_some_and(|lock_call| !lock_call.is_wait()) {
            frame.note(here, "blocks for");
        }
    }

    wake_flag.is_notified.set(false);
    wake_flag.thread.set(Some(here.index()));
    calls(here)
        .blocked
        .borrow_mut()
        .insert(here.index(), BlockedCall { frame: frame.clone(), is_queued });
    // Other threads run from here on, so the thread is in no step.
    let depth = here.thread.one_step_depth.replace(0);
    let has_ended = blocked::listed(here, frame.as_ref(), deadline.is_timed(), || sleep.block());
    here.thread.one_step_depth.set(depth);
    if depth > 0 {
        engine::note_may_vary(here);
    }
    calls(here).blocked.borrow_mut().remove(&here.index());
    wake_flag.thread.set(None);

    match sleep.lock_call().zip(sleep.frame.and_then(|frame| frame.caller.as_deref())) {
        Some((lock_call, me)) => {
            let is_interrupted =
                lock_call.is_wait() && lock_call.is_interruptible.get() && me.glance_at_interrupt();
            let could_end =
                !is_queued && (deadline.end.is_some() || here.rules().spurious_wakeups > 0);
            let is_early = has_ended || could_end || is_interrupted;
            lock_call.resumed.set(Some(if is_early {
                Resumed::Early
            } else {
                Resumed::ByNotifyOrUnlock
            }));
        }
        None => calls(here).everything.read(here),
    }
    has_ended
}

/// For a call that has found its signal raised, and so does not block. If it is a wait that an interrupt may
/// have ended already, other threads can still get the lock first.
pub(super) fn pass_by(here: &Here) {
    let Some(frame) = innermost(here) else { return };
    let Some(lock_call) = frame.lock_call() else { return };
    let may_be_interrupted =
        frame.caller.as_ref().is_some_and(|me| here.execution.facts.interrupts(me.id()));
    if frame.has_blocked.get() || lock_call.kind != Kind::Wait || !may_be_interrupted {
        return;
    }
    frame.has_blocked.set(true);
    deliver_wakes(here);
    let depth = here.thread.one_step_depth.replace(0);
    looping::step_if_due(here, || calls(here).everything.step(here, None));
    here.thread.one_step_depth.set(depth);
    engine::note_may_vary(here);
    lock_call.resumed.set(Some(Resumed::Early));
}

impl Sleep<'_> {
    fn lock_call(&self) -> Option<&LockCall> {
        self.frame?.lock_call()
    }

    fn purpose(&self) -> Option<&Purpose> {
        self.frame.map(|frame| &frame.purpose)
    }

    fn is_queued(&self) -> bool {
        self.lock_call().is_some() && self.frame.is_some_and(Frame::is_caller_queued)
    }

    /// A waiter that has been notified needs only the lock, and has no timeout any more.
    fn is_woken(&self) -> bool {
        self.wake_flag.is_notified.get()
            || (self.lock_call().is_some_and(LockCall::is_wait) && self.is_queued())
    }

    fn note(&self, what: &'static str) {
        if let Some(frame) = self.frame {
            frame.note(self.here, what);
        }
    }

    fn step(&self) {
        looping::step_if_due(self.here, || calls(self.here).everything.step(self.here, None));
    }

    /// Returns whether it has ended with no wake-up.
    fn block(&self) -> bool {
        let here = self.here;
        blocked::refuse_cycle(here);
        deliver_wakes(here);
        looping::change(here, Object::EVERYTHING);
        // This follows the release and its wake-ups, so that no notifier must see it.
        if let Some(lock_call) = self.lock_call()
            && let Some(coin) = lock_call.coin.take()
        {
            coin.toss();
        }

        if !self.is_woken() && self.wakes_spuriously() {
            self.note("wakes for no reason");
            if let Some(lock_call) = self.lock_call() {
                lock_call.spurious.get_or_init(Rc::default).set(true);
            }
            return true;
        }
        if !self.is_woken()
            && let Some(timeouts) = self.timeouts()
            && self.times_out(timeouts)
        {
            if !matches!(self.purpose(), Some(Purpose::Sleep)) {
                self.note(if self.lock_call().is_some() { "times out on" } else { "times out" });
            }
            return true;
        }
        while !self.wake_flag.is_notified.get() {
            let lock = self
                .lock_call()
                .filter(|lock_call| lock_call.returns_with_lock() && self.is_queued());
            if let Some(lock_call) = lock {
                // A waiter with a timeout may find itself notified before the notifier has left.
                lock_call.lock.queue.write_for_search(here);
            }
            here.thread.is_woken.set(false);
            here.thread.is_merged.set(false);
            blocking::park(here, lock.map(|lock_call| &lock_call.lock.edges));
        }
        false
    }

    fn wakes_spuriously(&self) -> bool {
        let is_wait_or_park = match self.purpose() {
            Some(Purpose::Lock(lock_call)) => lock_call.is_wait(),
            Some(Purpose::Park) => true,
            _ => false,
        };
        if !is_wait_or_park
            || self.here.rules().spurious_wakeups == 0
            || !engine::injects_fault(self.here)
        {
            return false;
        }
        if self.timeouts().is_none() && !self.here.is_panicking() {
            self.here.thread.is_woken.set(false);
            engine::park_spuriously(self.here);
            blocking::raise_if_failed(self.here);
        }
        self.step();
        // Which thread gets the last of the budget depends on their order.
        calls(self.here).budget.write(self.here);
        !self.is_woken()
            && engine::same_step(|| spend(self.here, |rules| &mut rules.spurious_wakeups))
    }

    /// The rule for its timeout, if that can fire.
    fn timeouts(&self) -> Option<Timeouts> {
        let end = self.deadline.end?;
        if self.deadline.is_zero() {
            return Some(Timeouts::AnyTime);
        }
        let is_sleep = matches!(self.purpose(), Some(Purpose::Sleep));
        match self.here.rules().timeouts {
            Timeouts::WhenIdle if end <= self.here.execution.now.get() => Some(Timeouts::AnyTime),
            Timeouts::Never if is_sleep => Some(Timeouts::AnyTime),
            Timeouts::Never => None,
            timeouts => Some(timeouts),
        }
    }

    /// Lets other threads run until it is time for the timeout. Returns false if it is woken first.
    fn times_out(&self, timeouts: Timeouts) -> bool {
        let here = self.here;
        let is_eager = timeouts == Timeouts::AnyTime;
        looping::pause(here, if is_eager { Pause::Eager } else { Pause::Idle }, || self.is_woken());
        match engine::steps_before_timeout() {
            Some(steps) if is_eager => self.let_steps_pass(steps),
            _ => self.await_idleness(),
        }
        // One that is notified must take its lock in the step that has waited for that, or it would race with no rival.
        if !self.is_woken() {
            self.step();
            // This step moves the clock unless a wake-up has come first. It must race with that wake-up either way.
            if here.execution.facts.reads_clock {
                ConflictPoint::new(Object::CLOCK).write_for_search(here);
            }
        }
        blocking::raise_if_failed(self.here);
        if !self.is_woken() {
            self.reach_deadline();
        }
        !self.is_woken()
    }

    /// It stops early if the thread is woken.
    fn let_steps_pass(&self, steps: usize) {
        for _ in 0..steps {
            if self.is_woken() {
                return;
            }
            self.step();
        }
    }

    /// Blocks until the thread is woken, or until no other can run and its deadline has come.
    fn await_idleness(&self) {
        while !self.is_woken() {
            self.here.thread.is_woken.set(false);
            if self.deadline.await_when_idle(self.here) {
                return;
            }
        }
    }

    /// Another thread may see the new time, or wake this one, before it has given up.
    fn reach_deadline(&self) {
        let here = self.here;
        calls(here).clock.read(here);
        self.deadline.reach(here);
        if cfg!(engine = "search") && here.execution.facts.reads_clock && !self.deadline.is_zero() {
            // The clock would not have moved if a notification had come first, so this step races with one too.
            if let Some(lock_call) = self.lock_call() {
                lock_call.resumed.set(Some(Resumed::Early));
                lock_call.end_step(here);
            }
            self.step();
        }
    }
}
