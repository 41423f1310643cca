//! Data races: two accesses to one variable, at least one a write, with no happens-before between them.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::state::Home;
use super::{Lazy, LazyInit, blocking, here, live, owners, trace};
use crate::basics::{Line, describe_line};
use crate::engine::Moment;
use crate::execution::{Here, Row};
use crate::heap::BlockCache;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    PlainRead,
    PlainWrite,
    AtomicRead,
    AtomicWrite,
}

impl Kind {
    pub(super) fn new(is_plain: bool, writes: bool) -> Self {
        match (is_plain, writes) {
            (true, false) => Self::PlainRead,
            (true, true) => Self::PlainWrite,
            (false, false) => Self::AtomicRead,
            (false, true) => Self::AtomicWrite,
        }
    }

    fn is_plain(self) -> bool {
        matches!(self, Self::PlainRead | Self::PlainWrite)
    }

    fn writes(self) -> bool {
        matches!(self, Self::PlainWrite | Self::AtomicWrite)
    }

    fn describe(self, here: &Here, thread: usize, line: Option<Line>) -> String {
        let how = if self.is_plain() { "a plain" } else { "an atomic" };
        let what = if self.writes() { "write" } else { "read" };
        format!(
            "{how} {what}{} by {}",
            describe_line(" at ", line),
            here.execution.thread(thread).label()
        )
    }
}

#[cfg_attr(engine = "search", derive(Clone))]
pub(crate) struct RecordedAccess {
    pub(crate) thread: usize,
    pub(crate) kind: Kind,
    pub(crate) line: Option<Line>,
    /// Just before it.
    pub(crate) moment: Moment,
}

impl RecordedAccess {
    #[inline]
    pub(crate) fn begin(here: &Here, line: Option<Line>, kind: Kind) -> Self {
        // What the thread has dropped before this access must not seem to come after it.
        owners::notice_drops(here);
        Self { thread: here.index(), kind, line, moment: Moment::now(here) }
    }

    fn describe(&self, here: &Here) -> String {
        self.kind.describe(here, self.thread, self.line)
    }
}

/// Each thread's last access of each kind to one variable. loom's moments are too large to keep in place.
#[derive(Default)]
pub(crate) struct AccessHistory(
    RefCell<SmallVec<[RecordedAccess; if cfg!(engine = "loom") { 0 } else { 2 }]>>,
);

impl AccessHistory {
    /// Adds an access. If it races with an earlier one, that fails the model, unless races are only noted.
    ///
    /// In Java a race takes two plain accesses. In Rust and in C one is enough, which `one_plain_will_do` asks for.
    pub(crate) fn check(&self, here: &Here, new: RecordedAccess, one_plain_will_do: bool) {
        let races = |old: &&RecordedAccess| {
            let (is_old_plain, is_new_plain) = (old.kind.is_plain(), new.kind.is_plain());
            let are_plain_enough = if one_plain_will_do {
                is_old_plain || is_new_plain
            } else {
                is_old_plain && is_new_plain
            };
            are_plain_enough
                && (old.kind.writes() || new.kind.writes())
                && old.thread != new.thread
                && !old.moment.is_past(here)
        };
        let old = self.0.borrow().iter().find(races).map(|old| old.describe(here));
        if let Some(old) = old {
            report(here, &old, &new.describe(here));
        }
        let mut known = self.0.borrow_mut();
        match known.iter_mut().find(|old| (old.thread, old.kind) == (new.thread, new.kind)) {
            Some(old) => *old = new,
            None => known.push(new),
        }
    }

    /// Ends a plain access that has lasted over several events. It is taken to have gone on until just before the
    /// last, since a lock's guard unlocks first, and only then drops its pointer.
    #[cfg(engine = "search")]
    pub(crate) fn end(&self, here: &Here, line: Option<Line>, kind: Kind) {
        let (thread, known) = (here.index(), self.0.borrow());
        let own = known.iter().find(|old| (old.thread, old.kind) == (thread, kind));
        let moment = Moment::before_last_event(here, own.map(|own| &own.moment));
        drop(known);
        self.check(here, RecordedAccess { thread, kind, line, moment }, true);
    }

    /// Some access that does not happen-before the caller.
    #[cfg(engine = "search")]
    pub(crate) fn describe_unordered(&self, here: &Here) -> Option<String> {
        self.0.borrow().iter().find(|old| !old.moment.is_past(here)).map(|old| old.describe(here))
    }
}

#[cold]
pub(super) fn report(here: &Here, first: &str, second: &str) {
    here.execution.has_raced.set(true);
    if here.execution.may_lack_edge() || !here.rules().note_races {
        let message = format!("data race: nothing orders {first} and {second}");
        here.execution.note_further_failure(message.clone(), here.index());
        blocking::fail(here, message);
    }
}

/// For an access to a value on the heap. Its block must not have been freed, and its allocation must happen-before this.
#[cfg(engine = "search")]
#[inline]
pub(crate) fn check_block(here: &Here, block_cache: &BlockCache, kind: Kind) {
    let Some(block) = block_cache.block() else { return };
    let access = || kind.describe(here, here.index(), here.thread.line.get());
    let by = |stamp: crate::heap::Stamp| here.execution.describe_after(stamp.thread, stamp.line);
    if let Some(freed) = block.freed {
        blocking::fail(
            here,
            format!("use after free: {} is to memory that was freed by {}", access(), by(freed)),
        );
    }
    if !Moment::of(block.made).is_past(here) {
        report(here, &format!("the making of a value by {}", by(block.made)), &access());
    }
}

#[cfg(engine = "loom")]
fn check_block(_here: &Here, _whereabouts: &BlockCache, _kind: Kind) {}

pub fn has_raced() -> bool {
    here().execution.has_raced.get()
}

/// The accesses to some plain memory. Two that race fail the model.
pub struct Accesses(Lazy<CheckedMemory>);

struct CheckedMemory {
    history: AccessHistory,
    home: Home,
    block_cache: BlockCache,
}

impl LazyInit for CheckedMemory {
    type Args = ();

    fn init((): ()) -> Self {
        Self {
            history: AccessHistory::default(),
            home: Home::new(),
            block_cache: BlockCache::default(),
        }
    }
}

crate::basics::shared_by_threads!(Accesses);

impl Accesses {
    #[allow(clippy::new_without_default, reason = "as the other types here")]
    pub const fn new() -> Self {
        Self(Lazy::later(()))
    }

    /// `call` names it in a trace, unless that is empty.
    pub fn access(&self, line: Line, writes: bool, call: &'static str) {
        let here = live();
        self.0.home.check_access(here.as_ref());
        let Some(here) = here else { return };
        if !call.is_empty() {
            super::looping::note_plain_access(&here, Some(line));
            trace::push(&here, Row { line: Some(line), ..trace::row(&here, call, None) });
        }
        let kind = Kind::new(true, writes);
        let last_line = here.thread.line.replace(Some(line));
        check_block(&here, &self.0.block_cache, kind);
        here.thread.line.set(last_line);
        self.0.history.check(&here, RecordedAccess::begin(&here, Some(line), kind), false);
    }
}
