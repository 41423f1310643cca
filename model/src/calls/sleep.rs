//! How a call blocks, and when its timeout fires.

use std::cell::Cell;
use std::rc::Rc;

use super::blocked;
use super::frame::{Asleep, Frame, Kind, Purpose, Resumed, Visit, calls, deliver_wakes, innermost};
use crate::basics::{Object, Timeouts};
use crate::engine::{self, Point};
use crate::execution::Here;
use crate::loops::Pause;
use crate::machine::{Deadline, blocking, looping, spend};

/// The hidden side of a futex.
#[derive(Default)]
pub(crate) struct Sleeper {
    is_notified: Cell<bool>,
    thread: Cell<Option<usize>>,
}

impl Sleeper {
    pub(crate) fn notify(&self, here: &Here) {
        // A wake-up that comes before a timeout keeps that from moving the clock.
        if here.execution.facts.reads_clock && self.thread.get().is_some() {
            Point::new(Object::CLOCK).read_for_search(here);
        }
        self.is_notified.set(true);
        calls(here).wakes.borrow_mut().extend(self.thread.get());
        if here.thread.depth.get() == 0 {
            deliver_wakes(here);
        }
    }
}

/// One time that a call blocks.
struct Sleep<'a> {
    here: &'a Here,
    sleeper: &'a Sleeper,
    frame: Option<&'a Frame>,
    deadline: Deadline,
}

/// Blocks until `sleeper` is notified. Returns true if the call is to act as if `deadline` had passed.
pub(crate) fn sleep(sleeper: &Sleeper, deadline: Deadline) -> bool {
    let here = &blocking::about_to_block();
    let frame = innermost(here);
    let sleep = Sleep { here, sleeper, frame: frame.as_deref(), deadline };
    let is_queued = sleep.is_queued();
    if let Some(visit) = sleep.visit() {
        visit.end_step(here);
        if is_queued {
            // It has found the lock held, which the holder's enter and exit could have changed.
            visit.lock.queue.write_for_search(here);
        }
    }
    if let Some(frame) = frame.as_ref().filter(|frame| !frame.has_blocked.replace(true))
        && frame.visit().is_some_and(|visit| !visit.is_wait())
    {
        frame.note(here, "blocks for");
    }

    sleeper.is_notified.set(false);
    sleeper.thread.set(Some(here.index()));
    calls(here)
        .asleep
        .borrow_mut()
        .insert(here.index(), Asleep { frame: frame.clone(), is_queued });
    // Other threads run from here on, so the thread is in no step.
    let depth: u32 = here.thread.depth.replace(0);
    let has_ended = blocked::listed(here, frame.as_ref(), deadline.is_timed(), || sleep.block());
    here.thread.depth.set(depth);
    if depth > 0 {
        engine::note_call(here);
    }
    calls(here).asleep.borrow_mut().remove(&here.index());
    sleeper.thread.set(None);

    match sleep.visit().zip(sleep.frame.and_then(|frame| frame.caller.as_deref())) {
        Some((visit, me)) => {
            let is_interrupted =
                visit.is_wait() && visit.is_interruptible.get() && me.glance_at_interrupt();
            let could_end =
                !is_queued && (deadline.end.is_some() || here.rules().spurious_wakeups > 0);
            let is_early = has_ended || could_end || is_interrupted;
            visit.resumed.set(Some(if is_early { Resumed::Early } else { Resumed::InTurn }));
        }
        None => calls(here).everything.read(here),
    }
    has_ended
}

/// For a call that has found its signal raised, and so does not block. If it is a wait that an interrupt may
/// have ended already, other threads can still get the lock first.
pub(super) fn pass_by(here: &Here) {
    let Some(frame) = innermost(here).filter(|frame| !frame.has_blocked.get()) else { return };
    let may_be_interrupted = frame.caller.iter().any(|me| here.execution.facts.interrupts(me.id()));
    let Some(visit) = frame.visit().filter(|visit| visit.kind == Kind::Wait && may_be_interrupted)
    else {
        return;
    };
    frame.has_blocked.set(true);
    deliver_wakes(here);
    let depth = here.thread.depth.replace(0);
    looping::paced(here, || calls(here).everything.step(here, None));
    here.thread.depth.set(depth);
    engine::note_call(here);
    visit.resumed.set(Some(Resumed::Early));
}

impl Sleep<'_> {
    fn visit(&self) -> Option<&Visit> {
        self.frame?.visit()
    }

    fn purpose(&self) -> Option<&Purpose> {
        self.frame.map(|frame| &frame.purpose)
    }

    fn is_queued(&self) -> bool {
        self.visit().is_some()
            && self.frame.iter().flat_map(|it| &it.caller).any(|me| me.is_queued())
    }

    /// A waiter that has been notified needs only the lock, and has no timeout any more.
    fn is_woken(&self) -> bool {
        self.sleeper.is_notified.get()
            || (self.visit().is_some_and(Visit::is_wait) && self.is_queued())
    }

    fn note(&self, what: &'static str) {
        self.frame.inspect(|frame| frame.note(self.here, what));
    }

    fn step(&self) {
        looping::paced(self.here, || calls(self.here).everything.step(self.here, None));
    }

    /// Returns whether it has ended with no wake-up.
    fn block(&self) -> bool {
        let here = self.here;
        blocked::refuse_cycle(here);
        deliver_wakes(here);
        looping::change(here, Object::EVERYTHING);
        // This follows the release and its wake-ups, so that no notifier must see it.
        self.visit().and_then(|visit| visit.coin.take()).inspect(|coin| coin.toss());

        if !self.is_woken() && self.wakes_spuriously() {
            self.note("wakes for no reason");
            self.visit().inspect(|visit| visit.spurious.get_or_init(Rc::default).set(true));
            return true;
        }
        if !self.is_woken() && self.timeouts().is_some_and(|timeouts| self.times_out(timeouts)) {
            if !matches!(self.purpose(), Some(Purpose::Sleep)) {
                self.note(if self.visit().is_some() { "times out on" } else { "times out" });
            }
            return true;
        }
        while !self.sleeper.is_notified.get() {
            let lock = self.visit().filter(|visit| visit.returns_with_lock() && self.is_queued());
            if let Some(visit) = lock {
                // A waiter with a timeout may find itself notified before the notifier has left.
                visit.lock.queue.write_for_search(here);
            }
            here.thread.is_woken.set(false);
            here.thread.is_merged.set(false);
            blocking::park(here, lock.map(|visit| &visit.lock.baton));
        }
        false
    }

    fn wakes_spuriously(&self) -> bool {
        let may =
            self.visit().map_or(matches!(self.purpose(), Some(Purpose::Park)), Visit::is_wait);
        if !may || self.here.rules().spurious_wakeups == 0 || !engine::is_faulty(self.here) {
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
        match self.here.rules().timeouts {
            _ if self.deadline.end.is_none() => None,
            _ if self.deadline.is_zero() => Some(Timeouts::AnyTime),
            Timeouts::WhenIdle if self.deadline.end? <= self.here.execution.now.get() => {
                Some(Timeouts::AnyTime)
            }
            Timeouts::Never if matches!(self.purpose(), Some(Purpose::Sleep)) => {
                Some(Timeouts::AnyTime)
            }
            Timeouts::Never => None,
            timeouts => Some(timeouts),
        }
    }

    /// Lets other threads run until it is time for the timeout. Returns false if it is woken first.
    fn times_out(&self, timeouts: Timeouts) -> bool {
        let here = self.here;
        let is_eager = timeouts == Timeouts::AnyTime;
        looping::pause(here, if is_eager { Pause::Eager } else { Pause::Idle }, || self.is_woken());
        match engine::patience().filter(|_| is_eager) {
            Some(steps) => (0..steps).take_while(|_| !self.is_woken()).for_each(|_| self.step()),
            None => {
                while !self.is_woken() {
                    here.thread.is_woken.set(false);
                    if self.deadline.await_when_idle(here) {
                        break;
                    }
                }
            }
        }
        // One that is notified must take its lock in the step that has waited for that, or it would race with no rival.
        if !self.is_woken() {
            self.step();
            // This step moves the clock unless a wake-up has come first. It must race with that wake-up either way.
            if here.execution.facts.reads_clock {
                Point::new(Object::CLOCK).write_for_search(here);
            }
        }
        blocking::raise_if_failed(self.here);
        if !self.is_woken() {
            self.reach_deadline();
        }
        !self.is_woken()
    }

    /// Another thread may see the new time, or wake this one, before it has given up.
    fn reach_deadline(&self) {
        let here = self.here;
        calls(here).clock.read(here);
        self.deadline.reach(here);
        if cfg!(engine = "search") && here.execution.facts.reads_clock && !self.deadline.is_zero() {
            // The clock would not have moved if a notification had come first, so this step races with one too.
            if let Some(visit) = self.visit() {
                visit.resumed.set(Some(Resumed::Early));
                visit.end_step(here);
            }
            self.step();
        }
    }
}
