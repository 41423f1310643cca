//! Classes, each with one static field that its initialiser computes.

use jmm::Volatile;
use jmm::runtime::ClassInit;
use jmm::volatile::{ReadMode, WriteMode};

use crate::thread::JavaThread;

/// Its field is an account's opening balance.
pub static ACCOUNT: Class = Class::new(None, |_| 1000);
pub static DOCUMENT: Class = Class::new(None, |thread| thread.alloc(5, None).value());
/// Its field is the largest transfer.
pub static RECEIPT: Class = Class::new(Some(&DOCUMENT), |thread| {
    thread.yield_now();
    10 * thread.get_static(&DOCUMENT)
});

pub static ALL: [&Class; 3] = [&ACCOUNT, &DOCUMENT, &RECEIPT];

type Clinit = fn(&mut JavaThread) -> i64;

pub struct Class {
    pub state: ClassInit,
    pub initializations: Volatile<u32>,
    superclass: Option<&'static Class>,
    clinit: Clinit,
    field: Volatile<i64>,
}

impl Class {
    const fn new(superclass: Option<&'static Class>, clinit: Clinit) -> Self {
        let (initializations, field) = (Volatile::new(0), Volatile::new(0));
        Self { state: ClassInit::new(), initializations, superclass, clinit, field }
    }

    /// For the thread that has the duty to.
    pub fn run_initializer(&self, thread: &mut JavaThread) {
        if let Some(superclass) = self.superclass {
            thread.initialize(superclass);
        }
        self.initializations.fetch_add(1);
        self.field.store_with((self.clinit)(thread), WriteMode::Plain);
    }

    pub fn field(&self) -> i64 {
        self.field.load_with(ReadMode::Plain)
    }
}
