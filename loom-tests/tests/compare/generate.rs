//! A program for each seed.
//!
//! Each draws its calls from one to three families, so that they meet. A call that may block, and a
//! loop, mostly come with a statement in another thread that ends the wait.
//!
//! Some programs are *crowds*: three or four short threads with no loop, whose calls often depend on another's store.
//! A fault in how the search reverses races needs that many threads to show.

use arbitrary::{Arbitrary, Unstructured};
use fastrand::Rng;
use jmm::model::Timeouts;

use crate::calls::foreign::ForeignCall;
use crate::calls::locks::{
    self, MonitorCall, MonitorSection, ReadWriteCall, UnderLock, Way, Which,
};
use crate::calls::memory::{AdderCall, Barrier, FieldCall, Mode, VolatileCall};
use crate::calls::raw::{self, RawCall};
use crate::calls::references::ReferenceCall;
use crate::calls::runtime::{ClassCall, ClassSection};
use crate::calls::rust::{AtomicCall, LockCall, RustCall, SignalCall};
use crate::calls::synchronisers::{Acquire, BarrierCall, LatchCall, SemaphoreCall};
use crate::calls::threads::{ObserverCall, ThreadCall};
use crate::calls::{Call, Family, Length, Section};
use crate::program::{Action, Bound, Host, Loop, Options, Pause, Program, Script, Statement};

/// The most tries of a loop that gives up.
pub const MOST_TRIES: u32 = 9;

struct Generator {
    rng: Rng,
    families: Vec<Family>,
    /// How many lines the program's statements are spread over.
    lines: u8,
    /// Calls that some other thread than the present one is to make.
    owed: Vec<Call>,
    /// How many more loops the program may have.
    loops: u32,
    waits_for_time: bool,
    is_crowd: bool,
}

pub fn generate(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let (lines, loops) = ([1, 2, 8, 8][rng.usize(..4)], [0, 0, 1, 1, 2][rng.usize(..5)]);
    let is_crowd = seed % 5 == 4;
    let mut generator = Generator {
        rng,
        families: Vec::new(),
        lines,
        owed: Vec::new(),
        loops: if is_crowd { 0 } else { loops },
        waits_for_time: false,
        is_crowd,
    };
    if is_crowd {
        generator.choose_families_for_crowd();
    } else {
        generator.choose_families();
    }
    let scripts = generator.scripts();
    let options = generator.options();
    Program {
        options,
        families: generator.families,
        waits_for_time: generator.waits_for_time,
        scripts,
    }
}

impl Generator {
    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn draw<T>(&mut self, draw: impl FnOnce(&mut Unstructured<'_>) -> arbitrary::Result<T>) -> T {
        let mut bytes = [0; 32];
        self.rng.fill(&mut bytes);
        draw(&mut Unstructured::new(&bytes)).expect("there are bytes enough")
    }

    fn any<T: for<'a> Arbitrary<'a>>(&mut self) -> T {
        self.draw(|random| random.arbitrary())
    }

    fn choose_families(&mut self) {
        use Family::{Fields, Monitors, Observers, Threads, Volatiles};
        let first = self.any();
        self.families.push(first);
        for _ in 0..self.rng.usize(..3) {
            let common =
                [Threads, Threads, Threads, Volatiles, Volatiles, Monitors, Fields, Observers];
            if Family::RUST.contains(&first) && !self.one_in(3) {
                let family = if self.rng.bool() {
                    Family::RustAtomics
                } else {
                    self.rng.choice(Family::RUST).unwrap()
                };
                self.families.push(family);
                continue;
            }
            let family = if self.one_in(6) { self.any() } else { self.rng.choice(common).unwrap() };
            self.families.push(family);
        }
    }

    fn choose_families_for_crowd(&mut self) {
        use Family::{
            Barrier, Latch, Monitors, Observers, ReadWrite, References, RustLocks, RustSignals,
            Semaphore, Threads, Volatiles,
        };
        let blocking = [
            Monitors,
            ReadWrite,
            Semaphore,
            Latch,
            Barrier,
            Threads,
            References,
            RustLocks,
            RustSignals,
        ];
        let first = self.rng.choice(blocking).unwrap();
        self.families.extend([first, first, first, Volatiles]);
        let other = self.rng.choice([first, first, Threads, Observers]).unwrap();
        self.families.push(other);
    }

    fn family(&mut self) -> Family {
        *self.rng.choice(&self.families).unwrap()
    }

    fn options(&mut self) -> Options {
        use Timeouts::{AnyTime, Never, WhenIdle};
        Options {
            timeouts: self
                .rng
                .choice([AnyTime, AnyTime, AnyTime, WhenIdle, WhenIdle, Never])
                .unwrap(),
            notify_any: self.one_in(3),
            spurious_wakeups: self.one_in(8).into(),
            weak_cas_failures: self.one_in(8).into(),
            notes_races: !self.one_in(3),
            has_contexts: self.families.contains(&Family::Raw) || self.one_in(10),
        }
    }

    fn scripts(&mut self) -> Vec<Script> {
        // Each call of these conflicts with every step, or takes many.
        let is_dear = |family: &Family| {
            matches!(family, Family::Foreign | Family::Observers | Family::Safepoints)
        };
        let odds = if self.families.iter().any(is_dear) { 12 } else { 4 };
        let fewest = if self.is_crowd { 3 } else { 2 };
        let count = fewest + usize::from(self.one_in(odds));
        let mut scripts = Vec::new();
        let mut owed = Vec::new();
        for index in 0..count {
            let is_foreign =
                index > 0 && self.one_in(if self.families[0] == Family::Foreign { 2 } else { 20 });
            let foreign = if self.rng.bool() { Host::ShuttleThread } else { Host::ShuttleTask };
            let is_rust = index > 0 && Family::RUST.contains(&self.families[0]) && !self.one_in(3);
            let own = if is_rust { Host::LoomThread } else { Host::JmmThread };
            let host = if is_foreign { foreign } else { own };
            let length = if self.is_crowd {
                if self.one_in(3) { 2 } else { 1 }
            } else if self.one_in(8) {
                5 - count
            } else {
                self.rng.usize(1..5 - count)
            };
            scripts.push(Script { host, statements: self.statements(length, 2) });
            owed.extend(self.owed.drain(..).map(|call| (index, call)));
        }
        for (waiter, call) in owed {
            let other = (waiter + self.rng.usize(1..count)) % count;
            let statement = self.at_some_line(Action::Call(call));
            let statements = &mut scripts[other].statements;
            statements.insert(self.rng.usize(..=statements.len()), statement);
        }
        scripts
    }

    fn at_some_line(&mut self, action: Action) -> Statement {
        Statement { line: self.rng.u8(..self.lines), action }
    }

    fn calls<const N: usize>(&mut self, calls: [Call; N]) -> Vec<Statement> {
        calls.map(|call| self.at_some_line(Action::Call(call))).to_vec()
    }

    /// `depth` says how deeply they may nest.
    fn statements(&mut self, count: usize, depth: u32) -> Vec<Statement> {
        let mut statements = Vec::new();
        for _ in 0..count {
            if self.loops > 0 && self.one_in(3) {
                self.loops -= 1;
                statements.extend(self.looping());
            } else {
                let action = self.action(depth);
                statements.push(self.at_some_line(action));
            }
        }
        statements
    }

    fn action(&mut self, depth: u32) -> Action {
        let family = self.family();
        let section = self.draw(|random| family.section(random));
        match (self.rng.u32(..24), section) {
            _ if depth == 0 => Action::Call(self.call(family)),
            (..10, Some(section)) => {
                let length = self.rng.usize(..2);
                Action::Section(section, self.statements(length, depth - 1))
            }
            (10..13, _) => Action::If(self.call(family), self.statements(1, depth - 1)),
            // shuttle's own locks count on a panic being the end of the test.
            (13, _) if !self.families.contains(&Family::Foreign) => {
                let length = self.rng.usize(1..3);
                Action::Unwind(self.statements(length, 0))
            }
            (14, _) if self.one_in(3) => Action::Scope(self.statements(1, 0)),
            (15..20, _) if self.is_crowd => {
                self.owed.push(Call::Volatile(VolatileCall::Set(false, Mode::Volatile)));
                let is_set = Call::Volatile(VolatileCall::Load(false, Mode::Volatile));
                Action::If(is_set, self.statements(1, depth - 1))
            }
            _ => Action::Call(self.call(family)),
        }
    }

    fn call(&mut self, family: Family) -> Call {
        if self.is_crowd && family == Family::Observers {
            // The others conflict with every step, and so leave the search nothing to skip.
            return Call::Observer(ObserverCall::HasTickPassed);
        }
        let call = self.draw(|random| family.call(random));
        let who = self.rng.bool();
        let interrupt = Call::Thread(ThreadCall::Interrupt(who));
        let Some(ender) = what_ends(call, who) else { return call };
        match self.rng.u32(..8) {
            0 => {}
            1 => self.owed.push(interrupt),
            2 | 3 => self.owed.extend([ender, interrupt]),
            _ => self.owed.push(ender),
        }
        call
    }

    fn looping(&mut self) -> Vec<Statement> {
        let family = self.family();
        if family == Family::Volatiles && self.one_in(3) {
            return self.spin_lock();
        }
        let (mut looks, pause) = (self.looks(family), self.pause());
        if self.families.contains(&Family::Volatiles) && self.one_in(5) {
            let extra = if self.rng.bool() {
                VolatileCall::Tick
            } else {
                VolatileCall::Barrier(Barrier::Full)
            };
            looks[0].splice(0..0, self.calls([Call::Volatile(extra)]));
        }
        let tries = Bound::Tries(if self.one_in(4) {
            self.rng.u32(4..=MOST_TRIES)
        } else {
            self.rng.u32(1..4)
        });
        // A wait has three early rounds, and each timeout ends one.
        let pauses_once =
            pause != Pause::Park && !matches!(family, Family::Monitors | Family::ReadWrite);
        let early_tries = if pauses_once { 3 } else { 1 };
        let mut looping = |bound| {
            let looping = Loop { bound, looks: looks.clone(), undo: Vec::new(), pause };
            Statement { line: looks[0][0].line, action: Action::Loop(looping) }
        };
        match self.rng.u32(..8) {
            0..3 => vec![looping(Bound::None)],
            3..6 => vec![looping(tries)],
            6 => {
                self.waits_for_time = true;
                vec![looping(Bound::Deadline(5))]
            }
            // A short spin, and then a wait that looks just the same.
            _ => [Bound::Tries(self.rng.u32(1..=early_tries)), Bound::None]
                .map(&mut looping)
                .to_vec(),
        }
    }

    fn pause(&mut self) -> Pause {
        if self.rng.bool() { Pause::Yield } else { self.any() }
    }

    /// The looks of a loop that waits for something, which it has another thread do.
    fn looks(&mut self, family: Family) -> Vec<Vec<Statement>> {
        let (who, read, write): (bool, Mode, Mode) = self.any();
        let monitor = |call| Call::Monitor(MonitorCall(Which::First, call));
        let load = |at| Call::Volatile(VolatileCall::Load(at, read));
        let set = |at| Call::Volatile(VolatileCall::Set(at, write));
        let (look, ender) = match (family, self.rng.u32(..4)) {
            (Family::Volatiles, 0) => {
                self.owed.push(set(who));
                return vec![self.calls([load(false)]), self.calls([load(true)])];
            }
            (Family::Volatiles, 1) => {
                self.owed.extend([set(false), set(true)]);
                let both = Action::If(load(false), self.calls([load(true)]));
                return vec![vec![self.at_some_line(both)]];
            }
            (Family::Volatiles, _) => (load(who), Some(set(who))),
            (Family::Monitors, 0) => {
                self.owed.push(monitor(UnderLock::Increment));
                let attempt = Section::Monitor(MonitorSection(Which::First, self.any(), false));
                let look = Action::Section(attempt, self.calls([monitor(UnderLock::Get)]));
                return vec![vec![self.at_some_line(look)]];
            }
            (Family::Monitors, 1) => {
                self.owed.push(monitor(UnderLock::Increment));
                let wait = monitor(UnderLock::WaitTimeout(false, Length::Tick));
                let section = Section::Monitor(MonitorSection(Which::First, Way::Block, false));
                let look = Action::Section(section, self.calls([wait, monitor(UnderLock::Get)]));
                return vec![vec![self.at_some_line(look)]];
            }
            (Family::Monitors, _) => (monitor(UnderLock::Get), Some(monitor(UnderLock::Increment))),
            (Family::Fields, _) => {
                (Call::Field(FieldCall::GetPublished), Some(Call::Field(FieldCall::Publish(who))))
            }
            (Family::Adders, _) => {
                (Call::Adder(AdderCall::Sum), Some(Call::Adder(AdderCall::Increment)))
            }
            (Family::References, _) => {
                (Call::Reference(ReferenceCall::Read), Some(Call::Reference(ReferenceCall::Store)))
            }
            (Family::Observers, 0) => {
                self.waits_for_time = true;
                (Call::Observer(ObserverCall::HasTickPassed), None)
            }
            (Family::Observers, _) => (Call::Observer(ObserverCall::IsTerminated(who)), None),
            (Family::ReadWrite, _) => (
                Call::ReadWrite(ReadWriteCall::Get(self.any())),
                Some(Call::ReadWrite(ReadWriteCall::Increment(Way::Block))),
            ),
            (Family::Raw, _) => (
                Call::Raw(RawCall::Locked(who, raw::UnderLock::Get)),
                Some(Call::Raw(RawCall::Locked(who, raw::UnderLock::IncrementAndNotify))),
            ),
            (Family::Semaphore, _) => (
                Call::Semaphore(SemaphoreCall::Take(Acquire::Two(Way::Try))),
                Some(Call::Semaphore(SemaphoreCall::Release)),
            ),
            (Family::Latch, _) => {
                (Call::Latch(LatchCall::IsOpen), Some(Call::Latch(LatchCall::CountDown)))
            }
            (Family::Classes, _) => (
                Call::Class(ClassCall::IsInitialized),
                Some(Call::Class(ClassCall::Initialize(ClassSection::Finish))),
            ),
            (Family::Foreign, _) => {
                (Call::Foreign(ForeignCall::Load), Some(Call::Foreign(ForeignCall::Set)))
            }
            (Family::RustAtomics, _) => {
                let (read, write) = self.any();
                let [load, store] =
                    [AtomicCall::Load(who, read), AtomicCall::Store(who, false, write)];
                (Call::Rust(RustCall::Atomic(load)), Some(Call::Rust(RustCall::Atomic(store))))
            }
            (Family::RustLocks, 0) => (rust_lock(LockCall::Read), Some(rust_lock(LockCall::Write))),
            (Family::RustLocks, _) => {
                (rust_lock(LockCall::Get), Some(rust_lock(LockCall::IncrementAndNotify(who))))
            }
            (Family::RustSignals, _) => {
                let [look, ender] =
                    [SignalCall::GetInitialized, SignalCall::Initialize].map(RustCall::Signal);
                (Call::Rust(look), Some(Call::Rust(ender)))
            }
            (_, 0) => (Call::Thread(ThreadCall::HasEnded(who)), None),
            _ => (
                Call::Thread(ThreadCall::Interrupted),
                Some(Call::Thread(ThreadCall::Interrupt(who))),
            ),
        };
        self.owed.extend(ender);
        vec![self.calls([look])]
    }

    /// A critical section behind a lock that is made of volatiles.
    fn spin_lock(&mut self) -> Vec<Statement> {
        use VolatileCall::{Add, Clear, Exchange, IsZero, Set, Subtract, Swap};
        let (mode, mine) = (Mode::Volatile, self.rng.bool());
        let [swap, exchange, add] =
            [Swap, Exchange, Add].map(|call| Call::Volatile(call(false, mode)));
        let (clear, subtract) =
            (Call::Volatile(Clear(false, self.any())), Call::Volatile(Subtract(false)));
        let (look, undo, unlock) = match self.rng.u32(..4) {
            0 => (self.calls([swap]), Vec::new(), clear),
            1 => (self.calls([exchange]), Vec::new(), clear),
            2 => (self.calls([add]), self.calls([subtract]), subtract),
            _ => {
                let lower = Call::Volatile(Clear(mine, mode));
                let look = [Set(mine, mode), IsZero(!mine, mode)].map(Call::Volatile);
                (self.calls(look), self.calls([lower]), lower)
            }
        };
        let lock = Loop { bound: Bound::None, looks: vec![look], undo, pause: self.pause() };
        let mut statements = vec![self.at_some_line(Action::Loop(lock))];
        let length = self.rng.usize(..2);
        statements.extend(self.statements(length, 0));
        statements.extend(self.calls([unlock]));
        // So that it has a rival.
        self.loops += u32::from(self.rng.bool());
        statements
    }
}

/// A call by another thread that lets `call` return, if that may block for ever.
fn what_ends(call: Call, who: bool) -> Option<Call> {
    use locks::UnderLock::{IncrementAndNotify, Wait, WaitTimeout, WaitUninterruptibly};
    use raw::UnderLock as Raw;
    Some(match call {
        Call::Thread(ThreadCall::Park) | Call::Raw(RawCall::Park(None) | RawCall::AwaitPark) => {
            Call::Thread(ThreadCall::Unpark(who))
        }
        Call::Monitor(MonitorCall(
            which,
            Wait(set) | WaitUninterruptibly(set) | WaitTimeout(set, _),
        )) => Call::Monitor(MonitorCall(which, IncrementAndNotify(set))),
        Call::Raw(RawCall::Locked(
            which,
            Raw::Wait(_) | Raw::WaitOnTicket(_) | Raw::AwaitTicket | Raw::WaitUninterruptibly,
        )) => Call::Raw(RawCall::Locked(which, Raw::IncrementAndNotify)),
        Call::Raw(RawCall::SetInterruptField) => Call::Raw(RawCall::InterruptThroughField(who)),
        Call::ReadWrite(ReadWriteCall::Wait(_)) => {
            Call::ReadWrite(ReadWriteCall::IncrementAndNotify)
        }
        Call::Semaphore(SemaphoreCall::Take(_)) => Call::Semaphore(SemaphoreCall::ReleaseTwo),
        Call::Latch(LatchCall::Wait) => Call::Latch(LatchCall::CountDown),
        Call::Barrier(BarrierCall::Wait | BarrierCall::WaitAgain) => {
            Call::Barrier(BarrierCall::Wait)
        }
        Call::Foreign(ForeignCall::WaitUnlessPositive) => {
            Call::Foreign(ForeignCall::IncrementAndNotify)
        }
        Call::Foreign(ForeignCall::ParkOrUnpark) => call,
        Call::Rust(RustCall::Lock(LockCall::WaitUnlessPositive | LockCall::WaitTimeout(_))) => {
            rust_lock(LockCall::IncrementAndNotify(who))
        }
        Call::Rust(RustCall::Signal(
            SignalCall::Park(_) | SignalCall::Channel(_) | SignalCall::Notify | SignalCall::Barrier,
        )) => call,
        _ => return None,
    })
}

fn rust_lock(call: LockCall) -> Call {
    Call::Rust(RustCall::Lock(call))
}
