//! The hooks for calls on a read-write lock.
//!
//! Readers' calls commute with each other, and give each other no edge.

use crate::machine::looping;
use std::cell::RefCell;
use std::rc::Rc;

use super::frame::{Call, hooked};
use super::releases::{self, Releases};
use crate::basics::{Object, entry};
use crate::engine::{Point, Snapshot, same_step};
use crate::execution::Here;
use crate::machine::{Home, here, trace};

/// What a read-write lock has in a model.
pub struct SharedLock {
    home: Home,
    object: Object,
    point: Point,
    /// The last release of the write lock.
    written: RefCell<Option<Snapshot>>,
    /// Each thread's last release of a read lock since then.
    read: RefCell<Vec<(usize, Snapshot)>>,
    write_releases: Releases,
    /// By thread, so that readers commute.
    read_releases: RefCell<Vec<Rc<Releases>>>,
}

crate::basics::shared_by_threads!(SharedLock);

/// Whether each call is one step.
pub fn is_one_step() -> bool {
    hooked().is_some()
}

impl SharedLock {
    #[allow(clippy::new_without_default, reason = "as the real one")]
    pub fn new() -> Self {
        let here: Here = here();
        let object: Object = here.execution.new_object();
        let (written, read, write_releases, read_releases) = Default::default();
        Self {
            home: Home::of(&here),
            object,
            point: Point::new(object),
            written,
            read,
            write_releases,
            read_releases,
        }
    }

    pub fn reader_step(&self) -> Call {
        self.call(Point::read)
    }

    pub fn writer_step(&self) -> Call {
        self.call(Point::write)
    }

    fn call(&self, touch: fn(&Point, &Here)) -> Call {
        let Some(here) = &hooked() else { return Call::OFF };
        self.home.check_in(here);
        let call: Call = Call::brief_on(here, self.object);
        touch(&self.point, here);
        call
    }

    /// Before a call that never blocks: whether it is to fail, on a [stale view](super::releases).
    pub fn misses_release(&self, writes: bool) -> bool {
        let Some(here) = &releases::trying() else { return false };
        let readers = if writes { self.read_releases.borrow().clone() } else { Vec::new() };
        let misses = self.write_releases.is_missed(here)
            || readers.iter().any(|reader| reader.is_missed(here));
        if misses {
            trace::push(here, trace::row(here, releases::MISSED, Some(self.object)));
        }
        misses
    }

    /// The call in progress has got the lock.
    pub fn enter(&self, writes: bool) {
        let Some(here) = &hooked() else { return };
        let acquire = |release: &Snapshot| same_step(|| release.acquire(here));
        self.written.borrow().iter().for_each(acquire);
        if writes {
            self.read.take().iter().for_each(|(_, release)| acquire(release));
        }
        self.note(here, if writes { "write-lock" } else { "read-lock" });
    }

    /// The call in progress releases the lock.
    pub fn exit(&self, writes: bool) {
        let Some(here) = &hooked() else { return };
        if writes {
            self.write_releases.note(here);
        } else {
            entry(&mut self.read_releases.borrow_mut(), here.index()).note(here);
        }
        let release: Snapshot = same_step(|| Snapshot::take(here));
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
