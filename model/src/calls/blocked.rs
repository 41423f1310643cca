//! What a report says of a thread that is blocked in a call.

use std::rc::Rc;

use super::frame::{Asleep, Frame, Purpose, Visit, calls};
use crate::execution::Here;
use crate::machine::blocking;
use crate::report;

/// Runs `block`, during which a report lists the thread.
pub(super) fn listed<R>(
    here: &Here,
    frame: Option<&Rc<Frame>>,
    is_timed: bool,
    block: impl FnOnce() -> R,
) -> R {
    let (frame, thread) = (frame.cloned(), Rc::downgrade(&here.thread));
    let describe = move || {
        let caller = frame.as_ref().and_then(|frame| frame.caller.as_ref());
        let label = || thread.upgrade().map(|thread| thread.label()).unwrap_or_default();
        let name: String = caller.map_or_else(label, |caller| format!("{:?}", caller.name()));
        let line = frame.as_ref().and_then(|frame| frame.line);
        let place: String = line.map(|line| format!(" at {line}")).unwrap_or_default();
        let timeout: &str = if is_timed { ", with a timeout that has not fired" } else { "" };
        format!("{name}{place}\n    awaits {}{timeout}", awaited(frame.as_deref()))
    };
    here.thread.blocked.replace(Some(Box::new(describe)));
    let result: R = block();
    here.thread.blocked.take();
    result
}

fn awaited(frame: Option<&Frame>) -> String {
    let is_queued = || frame.iter().flat_map(|it| &it.caller).any(|caller| caller.is_queued());
    match frame.map(|frame| &frame.purpose) {
        Some(Purpose::Lock(visit)) if !visit.is_wait() => format!("a monitor{}", holder(visit)),
        Some(Purpose::Lock(visit)) if is_queued() => {
            format!("the return of a monitor{}", holder(visit))
        }
        Some(Purpose::Lock(visit)) => format!("a notification on a monitor{}", holder(visit)),
        Some(Purpose::Park) => "an unpark".to_owned(),
        Some(Purpose::Join(target)) => format!("the end of {:?}", target.name()),
        Some(Purpose::Other(what)) => (*what).to_owned(),
        Some(Purpose::Sleep) => "the end of a sleep".to_owned(),
        Some(Purpose::Brief) | None => "a wake-up".to_owned(),
    }
}

fn holder(visit: &Visit) -> String {
    let Some(owner) = &*visit.lock.owner.borrow() else { return " that nobody holds".to_owned() };
    let since: String = owner.line.map(|line| format!(" since {line}")).unwrap_or_default();
    format!(" that {:?} has held{since}", owner.caller.name())
}

/// Fails the execution if threads wait for each other's locks. loom would find that only when no
/// thread can run, and could then not be called by the user's destructors.
pub(super) fn refuse_cycle(here: &Here) {
    let asleep = calls(here).asleep.borrow();
    let next = |waiter: &Asleep| {
        let visit: &Visit = waiter.frame.as_deref()?.visit().filter(|it| it.returns_with_lock())?;
        let is_owner = |other: &&Asleep| {
            other
                .frame
                .iter()
                .flat_map(|it| &it.caller)
                .any(|caller| visit.lock.is_owned_by(&**caller))
        };
        asleep.values().find(is_owner)
    };
    // A path with more steps than there are threads goes round.
    let goes_round: bool = std::iter::successors(asleep.get(&here.index()), |&it| next(it))
        .nth(asleep.len())
        .is_some();
    drop(asleep);
    if goes_round && let Some(report) = report::blocked_threads(&here.execution) {
        blocking::fail(here, report);
    }
}
