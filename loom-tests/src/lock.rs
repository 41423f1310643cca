//! Either kind of raw lock.

use std::sync::Arc;

use jmm::raw::{self, Header, MonitorTable};

/// An object's lock.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a header is large only under a checker")]
pub enum Lock {
    /// In the object.
    Header(Header),
    /// In a table, under this key.
    Keyed(Arc<MonitorTable<usize>>, usize),
}

impl Lock {
    /// The calls that both kinds have.
    pub fn calls(&self) -> Box<dyn raw::Lock + '_> {
        match self {
            Self::Header(header) => Box::new(header),
            Self::Keyed(table, key) => Box::new(table.at(*key)),
        }
    }

    /// The header, unless the lock is in a table.
    pub fn header(&self) -> Option<&Header> {
        match self {
            Self::Header(header) => Some(header),
            Self::Keyed(..) => None,
        }
    }
}
