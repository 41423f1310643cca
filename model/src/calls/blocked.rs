//! What a report says of a thread that is blocked in a call.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::frame::{BlockedCall, Frame, Purpose, calls};
use super::lock_state::LockCall;
use crate::basics::{Line, describe_line};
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
        match &self.purpose {
            Purpose::Lock(lock_call) if !lock_call.is_wait() => {
                format!("a monitor{}", holder(lock_call))
            }
            Purpose::Lock(lock_call) if self.is_caller_queued() => {
                format!("the return of a monitor{}", holder(lock_call))
            }
            Purpose::Lock(lock_call) => format!("a notification on a monitor{}", holder(lock_call)),
            Purpose::Park => "an unpark".to_owned(),
            Purpose::Join(target) => format!("the end of {:?}", target.name()),
            Purpose::Other(what) => (*what).to_owned(),
            Purpose::Sleep => "the end of a sleep".to_owned(),
            Purpose::Brief => "a wake-up".to_owned(),
        }
    }
}

fn holder(lock_call: &LockCall) -> String {
    let Some(owner) = &*lock_call.lock.owner.borrow() else {
        return " that nobody holds".to_owned();
    };
    let since = describe_line(" since ", owner.line);
    format!(" that {:?} has held{since}", owner.caller.name())
}

/// Fails the execution if threads wait for each other's locks. loom would find that only when no
/// thread can run, and could then not be called by the user's destructors.
pub(super) fn refuse_cycle(here: &Here) {
    let is_in_cycle = leads_into_cycle(&calls(here).blocked.borrow(), here.index());
    if is_in_cycle && let Some(report) = report::blocked_threads(&here.execution) {
        blocking::fail(here, report);
    }
}

/// Follows the path from `thread` to the owner of the lock that it needs, and so on. A path with as
/// many steps as there are blocked threads goes round.
fn leads_into_cycle(blocked: &BTreeMap<usize, BlockedCall>, thread: usize) -> bool {
    let Some(mut waiter) = blocked.get(&thread) else { return false };
    for _ in 0..blocked.len() {
        match blocked_owner(blocked, waiter) {
            Some(owner) => waiter = owner,
            None => return false,
        }
    }
    true
}

/// The owner of the lock without which `waiter` can't return, if that owner is blocked too.
fn blocked_owner<'a>(
    blocked: &'a BTreeMap<usize, BlockedCall>,
    waiter: &BlockedCall,
) -> Option<&'a BlockedCall> {
    let lock_call = waiter.frame.as_deref()?.lock_call()?;
    if !lock_call.returns_with_lock() {
        return None;
    }
    blocked
        .values()
        .find(|other| other.frame.as_ref().is_some_and(|frame| frame.caller_owns(&lock_call.lock)))
}
