//! Data races as Java defines them: two plain accesses to one variable, at least one a write, with
//! no happens-before between them.

use std::cell::RefCell;
use std::panic::Location;

use super::causality::Moment;

struct Access {
    thread: usize,
    write: bool,
    caller: &'static Location<'static>,
    moment: Moment,
}

impl Access {
    fn describe(&self) -> String {
        let kind = if self.write { "write" } else { "read" };
        format!("a plain {kind} at {} by thread {}", self.caller, self.thread)
    }
}

/// Each thread's last plain read and last plain write of one variable.
#[derive(Default)]
pub(super) struct PlainAccesses(RefCell<Vec<Access>>);

impl PlainAccesses {
    pub(super) fn check(&self, thread: usize, write: bool, caller: &'static Location<'static>) {
        let new = Access { thread, write, caller, moment: Moment::now() };
        let mut known = self.0.borrow_mut();
        let races = |old: &&Access| (old.write || write) && !old.moment.is_past();
        if let Some(old) = known.iter().find(races).filter(|_| !std::thread::panicking()) {
            panic!("data race: nothing orders {} and {}", old.describe(), new.describe());
        }
        known.retain(|old| (old.thread, old.write) != (thread, write));
        known.push(new);
    }
}
