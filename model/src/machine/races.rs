//! Data races: two accesses to one variable, at least one a write, with no happens-before between them.

use std::cell::RefCell;

use super::state::Home;
use super::{blocking, here, live, owners, trace};
use crate::basics::Line;
use crate::engine::Moment;
use crate::execution::{Here, Row};

pub(super) struct Access {
    thread: usize,
    pub(super) writes: bool,
    is_plain: bool,
    line: Option<Line>,
    /// Just before it.
    moment: Moment,
}

impl Access {
    pub(super) fn begin(here: &Here, line: Option<Line>, is_plain: bool) -> Self {
        // What the thread has dropped before this access must not seem to come after it.
        owners::notice_drops(here);
        Self { thread: here.index(), writes: false, is_plain, line, moment: Moment::now(here) }
    }

    fn describe(&self, here: &Here) -> String {
        let kind: &str = if self.writes { "write" } else { "read" };
        let place: String = self.line.map(|line| format!(" at {line}")).unwrap_or_default();
        format!("a plain {kind}{place} by {}", here.execution.thread(self.thread).label())
    }
}

/// Each thread's last access of each kind to one variable.
#[derive(Default)]
pub(super) struct History(RefCell<Vec<Access>>);

impl History {
    /// After the access. Java's races are between plain accesses, and one is a failure. C's need only
    /// one to be plain, and are noted.
    pub(super) fn check(&self, here: &Here, new: Access) {
        let is_noted: bool = here.rules().note_races;
        let races = |old: &&Access| {
            let is_plain =
                if is_noted { old.is_plain || new.is_plain } else { old.is_plain && new.is_plain };
            is_plain
                && (old.writes || new.writes)
                && old.thread != new.thread
                && !old.moment.is_past(here)
        };
        let old: Option<String> = self.0.borrow().iter().find(races).map(|old| old.describe(here));
        if let Some(old) = old {
            here.execution.has_raced.set(true);
            if !is_noted {
                let message = format!("data race: nothing orders {old} and {}", new.describe(here));
                here.execution.note_further_failure(message.clone(), here.index());
                blocking::fail(here, message);
            }
        }
        let mut known = self.0.borrow_mut();
        known.retain(|old| {
            (old.thread, old.writes, old.is_plain) != (new.thread, new.writes, new.is_plain)
        });
        known.push(new);
    }
}

pub fn has_raced() -> bool {
    here().execution.has_raced.get()
}

/// The accesses to some plain memory. Two that race fail the model.
pub struct Accesses(History, Home);

crate::basics::shared_by_threads!(Accesses);

impl Accesses {
    #[allow(clippy::new_without_default, reason = "as the other types here")]
    pub fn new() -> Self {
        Self(History::default(), Home::new())
    }

    /// `call` names it in a trace, unless that is empty.
    pub fn access(&self, line: Line, writes: bool, call: &'static str) {
        let here: Option<Here> = live();
        self.1.check_access(here.as_ref());
        let Some(here) = here else { return };
        if !call.is_empty() {
            super::looping::note_plain_access(&here, line);
            trace::push(&here, Row { line: Some(line), ..trace::row(&here, call, None) });
        }
        self.0.check(&here, Access { writes, ..Access::begin(&here, Some(line), true) });
    }
}
