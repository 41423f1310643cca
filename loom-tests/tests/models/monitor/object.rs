//! What a race is about: a lock and the data that it protects.

use std::sync::OnceLock;

use jmm::LockState;
use jmm::raw::{Header, MonitorTable};
use loom_tests::Data;

/// Where an object keeps its lock.
#[allow(clippy::large_enum_variant, reason = "a header is large only under a checker")]
pub enum Lock {
    Header(Header),
    Table(MonitorTable<()>),
}

/// Calls the method that a header and a table have in common.
macro_rules! call {
    ($object:expr, $method:ident($($argument:expr),*)) => {
        match &$object.lock {
            $crate::monitor::object::Lock::Header(header) => header.$method($($argument),*),
            $crate::monitor::object::Lock::Table(table) => table.$method((), $($argument),*),
        }
    };
}
pub(super) use call;

pub struct Object {
    pub lock: Lock,
    /// Another word, which is biased to `A` once that actor's gate has opened.
    pub spare: Header,
    /// How often the lock has been taken in the race.
    pub turns: Data<u8>,
    /// The actor that took it last. This shows an intruder to shuttle too, which sees no data race.
    pub holder: Data<char>,
    /// The first identity hash that any thread got. No checker sees this, so it orders nothing.
    pub hash: OnceLock<u32>,
}

impl Object {
    pub fn new(lock: Lock) -> Self {
        Self {
            lock,
            spare: Header::new(),
            turns: Data::new(0),
            holder: Data::new(' '),
            hash: OnceLock::new(),
        }
    }

    pub fn header(&self) -> &Header {
        match &self.lock {
            Lock::Header(header) => header,
            Lock::Table(_) => panic!("this step needs a header"),
        }
    }

    pub fn state(&self) -> LockState {
        call!(self, state())
    }
}
