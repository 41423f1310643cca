//! How a call blocks, and when its timeout fires.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{Calls, Frame, Purpose, calls, report};
use crate::sys::Deadline;
use crate::sys::model::checker::{self, Parker};
use crate::sys::model::controls;
use crate::sys::settings::Timeouts;

/// The hidden side of a condition variable with one waiter.
#[derive(Default)]
pub(in crate::sys::model) struct Sleeper {
    notified: Cell<bool>,
    parker: RefCell<Option<Rc<Parker>>>,
}

impl Sleeper {
    pub(in crate::sys::model) fn notify(self: &Rc<Self>) {
        self.notified.set(true);
        let calls = calls();
        if calls.is_inside() {
            calls.wakes.borrow_mut().push(Rc::clone(self))
        } else {
            self.deliver()
        }
    }

    pub(super) fn deliver(&self) {
        let parker = self.parker.borrow().clone();
        parker.iter().for_each(|parker| parker.wake());
    }

    fn park(&self) {
        let parker = Rc::new(Parker::new());
        self.parker.replace(Some(Rc::clone(&parker)));
        report::catch_deadlock(|| parker.park_while(|| !self.notified.get()));
        self.parker.take();
    }
}

/// A blocked thread. The names are read beforehand, since a report cannot call the checker.
pub(super) struct Asleep {
    pub(super) frame: Option<Rc<Frame>>,
    pub(super) name: Option<String>,
    pub(super) target: Option<String>,
    pub(super) timed: bool,
}

/// What, other than a wake-up, can end a sleep.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Spurious,
    Timeout(Timeouts),
}

/// Blocks until `sleeper` is notified. Returns true if the call is to act as if `deadline` had passed.
pub(in crate::sys::model) fn sleep(sleeper: &Sleeper, deadline: Deadline) -> bool {
    let calls = calls();
    let frame = calls.innermost();
    let visit = frame.as_deref().and_then(Frame::visit);
    let caller = frame.as_ref().and_then(|frame| frame.caller.as_deref());
    // A waiter that has been notified needs only the lock, and has no timeout any more.
    let is_notified =
        || visit.is_some_and(|it| it.is_wait()) && caller.is_some_and(|it| it.is_queued());
    let is_woken = || sleeper.notified.get() || is_notified();

    sleeper.notified.set(false);
    visit.iter().for_each(|visit| visit.end_step());
    let ending = if is_notified() { None } else { ending(&calls, frame.as_deref(), deadline) };
    let target = match frame.as_deref() {
        Some(Frame { purpose: Purpose::Join(target), .. }) => Some(target.name()),
        _ => None,
    };
    let (name, timed) = (caller.map(|caller| caller.name()), deadline.is_timed());
    let asleep = Asleep { frame: frame.clone(), name, target, timed };
    calls.asleep.borrow_mut().insert(checker::thread_index(), asleep);
    report::refuse_cycle(&calls);
    calls.deliver_wakes();
    visit.iter().for_each(|visit| visit.toss_coin());

    match ending {
        Some(Ending::Spurious) => calls.everything.step(),
        Some(Ending::Timeout(timeouts)) => {
            let line = frame.as_ref().map(|frame| frame.line);
            calls.time.let_pass(deadline, timeouts, line, is_woken);
            calls.everything.step();
        }
        None => {}
    }
    let mut ended = ending.filter(|_| !is_woken());
    if ended.is_none() {
        sleeper.park();
    }
    calls.asleep.borrow_mut().remove(&checker::thread_index());

    match ended {
        Some(Ending::Spurious) if spend_spurious(&calls) => {
            visit.iter().for_each(|visit| visit.spurious.borrow().set(true));
        }
        // Another thread has used the budget up, so this one looks again and goes back to sleep.
        Some(Ending::Spurious) => ended = None,
        Some(Ending::Timeout(_)) => calls.time.reach(deadline),
        None => {}
    }
    match visit.zip(caller) {
        Some((visit, me)) => {
            let interrupted =
                visit.is_wait() && visit.is_interruptible.get() && me.glance_at_interrupt();
            visit.resume(ending.is_some() || interrupted);
        }
        None => calls.everything.read(),
    }
    ended.is_some()
}

fn ending(calls: &Calls, frame: Option<&Frame>, deadline: Deadline) -> Option<Ending> {
    let settings = controls::settings();
    let purpose = frame.map(|frame| &frame.purpose);
    let may_be_spurious = match purpose {
        Some(Purpose::Lock(visit)) => visit.is_wait(),
        purpose => matches!(purpose, Some(Purpose::Park)),
    };
    if may_be_spurious && settings.spurious_wakeups > 0 {
        return Some(Ending::Spurious);
    }
    let timeouts = match settings.timeouts {
        _ if !deadline.is_timed() => return None,
        _ if calls.time.has_reached(deadline) => Timeouts::AnyTime,
        Timeouts::Never if matches!(purpose, Some(Purpose::Sleep)) => Timeouts::AnyTime,
        Timeouts::Never => return None,
        timeouts => timeouts,
    };
    Some(Ending::Timeout(timeouts))
}

/// Which thread gets the last of the budget depends on their order, so loom tries each.
fn spend_spurious(calls: &Calls) -> bool {
    calls.budget.write();
    controls::spend(|settings| &mut settings.spurious_wakeups)
}
