//! What a report says of a thread that is blocked in a call.

use std::rc::Rc;

use super::frame::{Asleep, Frame, Purpose, Visit, calls};
use crate::basics::{Line, place};
use crate::execution::{Blocker, Here};
use crate::machine::blocking;
use crate::report;

/// Runs `block`, during which a report lists the thread.
pub(super) fn listed<R>(
    here: &Here,
    frame: Option<&Rc<Frame>>,
    is_timed: bool,
    block: impl FnOnce() -> R,
) -> R {
    let blocker: Rc<dyn Blocker> = match frame {
        Some(frame) => Rc::<Frame>::clone(frame),
        None => Rc::new(Frame::new(here, Purpose::Brief, None)),
    };
    blocking::listed(here, blocker, is_timed, block)
}

impl Blocker for Frame {
    fn who(&self) -> (Option<String>, Option<Line>) {
        (self.caller.as_ref().map(|caller| caller.name()), self.line)
    }

    fn awaited(&self) -> String {
        let is_queued = || self.caller.iter().any(|caller| caller.is_queued());
        match &self.purpose {
            Purpose::Lock(visit) if !visit.is_wait() => format!("a monitor{}", holder(visit)),
            Purpose::Lock(visit) if is_queued() => {
                format!("the return of a monitor{}", holder(visit))
            }
            Purpose::Lock(visit) => format!("a notification on a monitor{}", holder(visit)),
            Purpose::Park => "an unpark".to_owned(),
            Purpose::Join(target) => format!("the end of {:?}", target.name()),
            Purpose::Other(what) => (*what).to_owned(),
            Purpose::Sleep => "the end of a sleep".to_owned(),
            Purpose::Brief => "a wake-up".to_owned(),
        }
    }
}

fn holder(visit: &Visit) -> String {
    let Some(owner) = &*visit.lock.owner.borrow() else { return " that nobody holds".to_owned() };
    let since = place(" since ", owner.line);
    format!(" that {:?} has held{since}", owner.caller.name())
}

/// Fails the execution if threads wait for each other's locks. loom would find that only when no
/// thread can run, and could then not be called by the user's destructors.
pub(super) fn refuse_cycle(here: &Here) {
    let asleep = calls(here).asleep.borrow();
    let next = |waiter: &Asleep| {
        let visit = waiter.frame.as_deref()?.visit().filter(|it| it.returns_with_lock())?;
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
    let goes_round = std::iter::successors(asleep.get(&here.index()), |&it| next(it))
        .nth(asleep.len())
        .is_some();
    drop(asleep);
    if goes_round && let Some(report) = report::blocked_threads(&here.execution) {
        blocking::fail(here, report);
    }
}
