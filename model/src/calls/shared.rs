//! The hooks for calls on a read-write lock.
//!
//! Readers' calls commute with each other, and give each other no edge.

use std::cell::RefCell;
use std::rc::Rc;

use super::frame::{Call, hooked};
use super::releases::{self, Releases};
use crate::basics::{Object, entry};
use crate::engine::{ConflictPoint, Snapshot, same_step};
use crate::execution::Here;
use crate::machine::{Home, Lazy, LazyInit, here, looping, trace};

/// What a read-write lock has in a model.
pub struct SharedLock(Lazy<State>);

struct State {
    home: Home,
    point: ConflictPoint,
    edges: Edges,
}

crate::basics::shared_by_threads!(SharedLock);

/// Whether each call is one step.
pub fn is_one_step() -> bool {
    hooked().is_some()
}

impl LazyInit for State {
    type Args = ();

    fn init((): ()) -> Self {
        let here = here();
        let object = here.execution.new_object();
        Self { home: Home::of(&here), point: ConflictPoint::new(object), edges: Edges::new(object) }
    }
}

impl SharedLock {
    #[allow(clippy::new_without_default, reason = "as the real one")]
    pub const fn new() -> Self {
        Self(Lazy::later(()))
    }

    pub fn reader_step(&self) -> Call {
        self.call(ConflictPoint::read)
    }

    pub fn writer_step(&self) -> Call {
        self.call(ConflictPoint::write)
    }

    fn call(&self, touch: fn(&ConflictPoint, &Here)) -> Call {
        let Some(here) = &hooked() else { return Call::OFF };
        self.0.home.check_in(here);
        let call = Call::brief_on(here, self.0.edges.object);
        touch(&self.0.point, here);
        call
    }

    /// Before a call that never blocks: whether it is to fail, on a [stale view](super::releases).
    pub fn misses_release(&self, writes: bool) -> bool {
        releases::trying().is_some_and(|here| self.0.edges.misses_release(&here, writes))
    }

    /// The call in progress has got the lock.
    pub fn enter(&self, writes: bool) {
        if let Some(here) = &hooked() {
            self.0.edges.enter(here, writes);
        }
    }

    /// The call in progress releases the lock.
    pub fn exit(&self, writes: bool) {
        if let Some(here) = &hooked() {
            self.0.edges.exit(here, writes);
        }
    }
}

/// The happens-before of any read-write lock.
pub(crate) struct Edges {
    object: Object,
    /// The last release of the write lock.
    written: RefCell<Option<Snapshot>>,
    /// Each thread's last release of a read lock since then.
    read: RefCell<Vec<(usize, Snapshot)>>,
    write_releases: Releases,
    /// By thread, so that readers commute.
    read_releases: RefCell<Vec<Rc<Releases>>>,
}

impl Edges {
    pub(crate) fn new(object: Object) -> Self {
        Self {
            object,
            written: RefCell::new(None),
            read: RefCell::default(),
            write_releases: Releases::default(),
            read_releases: RefCell::default(),
        }
    }

    pub(crate) fn misses_release(&self, here: &Here, writes: bool) -> bool {
        let readers = if writes { self.read_releases.borrow().clone() } else { Vec::new() };
        let misses = self.write_releases.is_missed(here)
            || readers.iter().any(|reader| reader.is_missed(here));
        if misses {
            trace::push(here, trace::row(here, releases::MISSED, Some(self.object)));
        }
        misses
    }

    pub(crate) fn enter(&self, here: &Here, writes: bool) {
        if let Some(release) = &*self.written.borrow() {
            same_step(|| release.acquire(here));
        }
        if writes {
            for (_, release) in self.read.take() {
                same_step(|| release.acquire(here));
            }
        }
        self.note(here, if writes { "write-lock" } else { "read-lock" });
    }

    pub(crate) fn exit(&self, here: &Here, writes: bool) {
        if writes {
            self.write_releases.note(here);
        } else {
            entry(&mut self.read_releases.borrow_mut(), here.index()).note(here);
        }
        let release = same_step(|| Snapshot::take(here));
        if writes {
            self.written.replace(Some(release));
        } else {
            let mut read = self.read.borrow_mut();
            read.retain(|(thread, _)| *thread != here.index());
            read.push((here.index(), release));
        }
        self.note(here, if writes { "write-unlock" } else { "read-unlock" });
    }

    fn note(&self, here: &Here, call: &'static str) {
        looping::change(here, self.object);
        trace::push(here, trace::row(here, call, Some(self.object)));
    }
}
