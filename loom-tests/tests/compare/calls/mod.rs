//! Every public call that works in a model, by the family of objects that it acts on.
//!
//! The generator draws from these enums, so a new call needs only a variant and the arm that makes it.

pub mod foreign;
pub mod locks;
pub mod memory;
pub mod raw;
pub mod references;
pub mod runtime;
pub mod rust;
pub mod synchronisers;
pub mod threads;

use std::time::Duration;

use arbitrary::{Arbitrary, Unstructured};

use self::rust::RustCall;
use crate::play::Player;
use crate::program::Program;

/// The length of every timeout but those of [`Length`].
pub const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Arbitrary)]
pub enum Length {
    Zero,
    Tick,
    TwoTicks,
}

impl Length {
    pub fn duration(self) -> Duration {
        TICK * self as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Arbitrary)]
pub enum Family {
    Volatiles,
    Fields,
    Adders,
    References,
    Threads,
    Observers,
    Monitors,
    ReadWrite,
    Raw,
    Semaphore,
    Latch,
    Barrier,
    Classes,
    Safepoints,
    Heap,
    Foreign,
    RustAtomics,
    RustLocks,
    RustSignals,
    RustArcs,
}

#[derive(Clone, Copy, Debug)]
pub enum Call {
    Volatile(memory::VolatileCall),
    Field(memory::FieldCall),
    Adder(memory::AdderCall),
    Reference(references::ReferenceCall),
    Thread(threads::ThreadCall),
    Observer(threads::ObserverCall),
    Monitor(locks::MonitorCall),
    ReadWrite(locks::ReadWriteCall),
    Raw(raw::RawCall),
    Semaphore(synchronisers::SemaphoreCall),
    Latch(synchronisers::LatchCall),
    Barrier(synchronisers::BarrierCall),
    Class(runtime::ClassCall),
    Safepoint(runtime::SafepointCall),
    Heap(runtime::HeapCall),
    Foreign(foreign::ForeignCall),
    Rust(RustCall),
}

/// A way to hold something while other statements run.
#[derive(Clone, Copy, Debug)]
pub enum Section {
    Reference(references::ReferenceSection),
    Monitor(locks::MonitorSection),
    ReadWrite(locks::ReadWriteSection),
    Raw(raw::RawSection),
    Semaphore(synchronisers::Acquire),
    Class(runtime::ClassSection),
    Safepoint(runtime::SafepointSection),
    Foreign(foreign::ForeignSection),
    Rust(rust::RustSection),
}

impl Family {
    pub const RUST: [Self; 4] =
        [Self::RustAtomics, Self::RustLocks, Self::RustSignals, Self::RustArcs];

    pub fn call(self, random: &mut Unstructured<'_>) -> arbitrary::Result<Call> {
        Ok(match self {
            Self::Volatiles => Call::Volatile(random.arbitrary()?),
            Self::Fields => Call::Field(random.arbitrary()?),
            Self::Adders => Call::Adder(random.arbitrary()?),
            Self::References => Call::Reference(random.arbitrary()?),
            Self::Threads => Call::Thread(random.arbitrary()?),
            Self::Observers => Call::Observer(random.arbitrary()?),
            Self::Monitors => Call::Monitor(random.arbitrary()?),
            Self::ReadWrite => Call::ReadWrite(random.arbitrary()?),
            Self::Raw => Call::Raw(random.arbitrary()?),
            Self::Semaphore => Call::Semaphore(random.arbitrary()?),
            Self::Latch => Call::Latch(random.arbitrary()?),
            Self::Barrier => Call::Barrier(random.arbitrary()?),
            Self::Classes => Call::Class(random.arbitrary()?),
            Self::Safepoints => Call::Safepoint(random.arbitrary()?),
            Self::Heap => Call::Heap(random.arbitrary()?),
            Self::Foreign => Call::Foreign(random.arbitrary()?),
            Self::RustAtomics => Call::Rust(RustCall::Atomic(random.arbitrary()?)),
            Self::RustLocks => Call::Rust(RustCall::Lock(random.arbitrary()?)),
            Self::RustSignals => Call::Rust(RustCall::Signal(random.arbitrary()?)),
            Self::RustArcs => Call::Rust(RustCall::Arc(random.arbitrary()?)),
        })
    }

    pub fn section(self, random: &mut Unstructured<'_>) -> arbitrary::Result<Option<Section>> {
        Ok(Some(match self {
            Self::References => Section::Reference(random.arbitrary()?),
            Self::Monitors => Section::Monitor(random.arbitrary()?),
            Self::ReadWrite => Section::ReadWrite(random.arbitrary()?),
            Self::Raw => Section::Raw(random.arbitrary()?),
            Self::Semaphore => Section::Semaphore(random.arbitrary()?),
            Self::Classes => Section::Class(random.arbitrary()?),
            Self::Safepoints => Section::Safepoint(random.arbitrary()?),
            Self::Foreign => Section::Foreign(random.arbitrary()?),
            Self::RustLocks => Section::Rust(random.arbitrary()?),
            _ => return Ok(None),
        }))
    }
}

impl Call {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        match self {
            Self::Volatile(call) => call.make(player),
            Self::Field(call) => call.make(player),
            Self::Adder(call) => call.make(player),
            Self::Reference(call) => call.make(player),
            Self::Thread(call) => call.make(player),
            Self::Observer(call) => call.make(player),
            Self::Monitor(call) => call.make(player),
            Self::ReadWrite(call) => call.make(player),
            Self::Raw(call) => call.make(player),
            Self::Semaphore(call) => call.make(player),
            Self::Latch(call) => call.make(player),
            Self::Barrier(call) => call.make(player),
            Self::Class(call) => call.make(player),
            Self::Safepoint(call) => call.make(player),
            Self::Heap(call) => call.make(player),
            Self::Foreign(call) => call.make(player),
            Self::Rust(call) => call.make(player),
        }
    }
}

/// The statements of a section.
pub type Body<'a> = &'a dyn Fn() -> i64;

impl Section {
    /// Returns the result of `body`, or else a number that says why that has not run.
    #[track_caller]
    pub fn hold(self, player: &Player<'_>, body: Body<'_>) -> i64 {
        match self {
            Self::Reference(section) => section.hold(player, body),
            Self::Monitor(section) => section.hold(player, body),
            Self::ReadWrite(section) => section.hold(player, body),
            Self::Raw(section) => section.hold(player, body),
            Self::Semaphore(section) => section.hold(player, body),
            Self::Class(section) => section.hold(player, body),
            Self::Safepoint(section) => section.hold(player, body),
            Self::Foreign(section) => section.hold(player, body),
            Self::Rust(section) => section.hold(player, body),
        }
    }
}

/// The results of calls that do not get what they wanted.
pub const REFUSED: i64 = -1;
pub const INTERRUPTED: i64 = -2;
/// For a call that the thread must not make while it holds what it does.
pub const SKIPPED: i64 = -3;

/// The number for a call that says whether it has succeeded, unless it is interrupted.
pub fn success<E>(result: Result<bool, E>) -> i64 {
    result.map_or(INTERRUPTED, |has_succeeded| if has_succeeded { 1 } else { REFUSED })
}

/// The number for a call that has no result of its own.
pub fn done((): ()) -> i64 {
    0
}

/// What one thread holds.
#[derive(Default)]
pub struct Holdings<'a> {
    locks: locks::Holdings<'a>,
    runtime: runtime::Holdings,
    foreign: foreign::Holdings,
    rust: rust::Holdings,
}

impl Holdings<'_> {
    /// Takes what the program has made for the script with this index.
    pub fn take_from(&self, objects: &Objects, script: usize) {
        if let Some(rust) = &objects.rust {
            self.rust.take_from(rust, script);
        }
    }
}

/// What the threads share. Only the families that the program uses are made.
pub struct Objects {
    volatiles: Option<memory::Volatiles>,
    fields: Option<memory::Fields>,
    adders: Option<memory::Adders>,
    references: Option<references::References>,
    monitors: Option<locks::Monitors>,
    read_write: Option<locks::ReadWrite>,
    raw: Option<raw::Locks>,
    synchronisers: Option<synchronisers::Synchronisers>,
    runtime: Option<runtime::Runtime>,
    foreign: Option<foreign::Foreign>,
    rust: Option<rust::Rust>,
    start: Option<jmm::time::Instant>,
}

fn made<T>(objects: &Option<T>) -> &T {
    objects.as_ref().expect("a program lists the families that it uses")
}

impl Objects {
    pub fn new(program: &Program) -> Self {
        use Family::*;
        let uses = |wanted: &[Family]| wanted.iter().any(|it| program.families.contains(it));
        Self {
            volatiles: uses(&[Volatiles]).then(Default::default),
            fields: uses(&[Fields]).then(Default::default),
            adders: uses(&[Adders]).then(Default::default),
            references: uses(&[References]).then(Default::default),
            monitors: uses(&[Monitors]).then(Default::default),
            read_write: uses(&[ReadWrite]).then(Default::default),
            raw: uses(&[Raw]).then(Default::default),
            synchronisers: uses(&[Semaphore, Latch, Barrier]).then(Default::default),
            runtime: uses(&[Classes, Safepoints, Heap]).then(Default::default),
            foreign: uses(&[Foreign]).then(Default::default),
            rust: uses(&Family::RUST).then(|| rust::Rust::new(program)),
            start: uses(&[Observers]).then(jmm::time::Instant::now),
        }
    }

    /// For when every other thread has ended.
    pub fn final_state(&self) -> Vec<i64> {
        let mut state = Vec::new();
        state.extend(self.volatiles.iter().flat_map(memory::Volatiles::final_state));
        state.extend(self.references.iter().map(references::References::final_state));
        state.extend(self.synchronisers.iter().map(synchronisers::Synchronisers::final_state));
        state.extend(self.rust.iter().flat_map(rust::Rust::final_state));
        state
    }
}
