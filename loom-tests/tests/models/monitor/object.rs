//! What a race is about: a lock and the data that it protects.

use std::sync::OnceLock;

use jmm::LockState;
use jmm::raw::{self, Header};
use loom_tests::Data;
pub use loom_tests::Lock;

pub struct Object {
    pub lock: Lock,
    pub condition: Option<jmm::sync::Condition>,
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
            condition: None,
            spare: Header::new(),
            turns: Data::new(0),
            holder: Data::new(' '),
            hash: OnceLock::new(),
        }
    }

    pub fn header(&self) -> &Header {
        self.lock.header().expect("this step needs a header")
    }

    pub fn calls(&self) -> Box<dyn raw::Lock + '_> {
        match &self.condition {
            Some(condition) => Box::new(condition.on(self.header())),
            None => self.lock.calls(),
        }
    }

    pub fn state(&self) -> LockState {
        self.calls().state()
    }
}
