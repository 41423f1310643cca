//! The report of a deadlock.
//!
//! A checker announces one by a panic, at which point it can no longer be called. So a report is
//! written from what each thread noted before it blocked.

use std::fmt::Write;
use std::panic::{self, AssertUnwindSafe};

use super::lock::Kind;
use super::sleep::Asleep;
use super::{Calls, Purpose};
use crate::sys::model::{execution, probe};

/// Whether jmm has failed this execution and a thread is unwinding, so that destructors must do nothing.
pub(in crate::sys::model) fn has_failed() -> bool {
    std::thread::panicking() && execution::last().is_some_and(|last| last.failed.get())
}

/// Makes destructors do nothing, for a panic that leaves jmm's state unfit for them.
pub(in crate::sys::model) fn fail() {
    execution::last().inspect(|last| last.failed.set(true));
}

/// The report for the execution that has just deadlocked, if any thread is blocked in jmm.
pub(in crate::sys::model) fn deadlock_report() -> Option<String> {
    let last = execution::last().filter(|last| !last.failed.get())?;
    let calls = last.existing::<Calls>(&super::KEY)?;
    let report = (!calls.asleep.borrow().is_empty()).then(|| describe(&calls))?;
    last.failed.set(true);
    Some(report)
}

/// Runs `block`. If the checker finds a deadlock there, the panic carries the report.
pub(super) fn catch_deadlock(block: impl FnOnce()) {
    let calls = super::calls();
    if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(block)) {
        let message = panic.downcast_ref::<String>();
        let is_deadlock = message.is_some_and(|message| probe::is_deadlock(message));
        panic::resume_unwind(if is_deadlock { Box::new(describe(&calls)) } else { panic });
    }
}

/// Panics if threads wait for each other's locks. Other threads may still be able to run, and the
/// checker is still alive, so the user's destructors can use it. In a scope that would let a thread
/// run on with borrows that have ended, so there this does nothing.
pub(super) fn refuse_cycle(calls: &Calls) {
    let asleep = calls.asleep.borrow();
    let next = |waiter: &Asleep| {
        let frame = waiter.frame.as_deref()?;
        let visit = frame.visit().filter(|visit| matches!(visit.kind, Kind::Enter | Kind::Wait))?;
        let owner = visit.lock.owner.borrow().as_ref()?.holder;
        let is_owner = |other: &&Asleep| {
            other
                .frame
                .iter()
                .flat_map(|frame| &frame.caller)
                .any(|caller| caller.holder() == owner)
        };
        asleep.values().find(is_owner)
    };
    // A path with more steps than there are threads goes round.
    let goes_round = |start: &Asleep| {
        std::iter::successors(Some(start), |&waiter| next(waiter)).nth(asleep.len()).is_some()
    };
    if calls.open_scopes.get() == 0 && asleep.values().any(goes_round) && !std::thread::panicking()
    {
        fail();
        panic!("{}", describe(calls));
    }
}

fn describe(calls: &Calls) -> String {
    let mut report = String::from("deadlock: these threads are blocked in jmm");
    for (number, asleep) in &*calls.asleep.borrow() {
        let name = asleep.name.as_ref();
        let name =
            name.map_or(format!("the checker's thread {number}"), |name| format!("{name:?}"));
        _ = write!(report, "\n  {name}");
        if let Some(frame) = &asleep.frame {
            _ = write!(report, " at {}", frame.line);
        }
        _ = write!(report, "\n    awaits {}", awaited(asleep));
    }
    report
}

fn awaited(asleep: &Asleep) -> String {
    let Some(frame) = &asleep.frame else { return "a wake-up".to_owned() };
    let queued = frame.caller.as_ref().is_some_and(|caller| caller.is_queued());
    let what = match &frame.purpose {
        Purpose::Lock(visit) => {
            let what = match (visit.is_wait(), queued) {
                (true, false) => "a notification on a monitor",
                (true, true) => return format!("the return of a monitor{}", holder(visit)),
                (false, _) => "a monitor",
            };
            format!("{what}{}", holder(visit))
        }
        Purpose::Park => "an unpark".to_owned(),
        Purpose::Join(_) => format!("the end of {:?}", asleep.target.as_deref().unwrap_or("")),
        Purpose::Other(what) => (*what).to_owned(),
        Purpose::Sleep | Purpose::Brief => "a wake-up".to_owned(),
    };
    if asleep.timed { format!("{what}, with a timeout that has not fired") } else { what }
}

fn holder(visit: &super::lock::Visit) -> String {
    match &*visit.lock.owner.borrow() {
        Some(owner) => format!(" that {:?} has held since {}", owner.name, owner.line),
        None => " that nobody holds".to_owned(),
    }
}
