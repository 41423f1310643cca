//! Programs in shapes that the generator seldom makes. Each needs some rule of the search to be right.

use jmm::model::Timeouts;

use crate::calls::foreign::ForeignCall;
use crate::calls::locks::{MonitorCall, MonitorSection, UnderLock, Way, Which};
use crate::calls::memory::{AdderCall, FieldCall, Mode, VolatileCall};
use crate::calls::references::{ReferenceCall, ReferenceSection};
use crate::calls::rust::{AtomicCall, LockCall, Order, RustCall, RustSection};
use crate::calls::synchronisers::LatchCall;
use crate::calls::threads::{ObserverCall, ThreadCall};
use crate::calls::{Call, Family, Length, Section};
use crate::program::{Action, Bound, Host, Loop, Options, Pause, Program, Script, Statement};

/// As another thread names them. To the main thread, `false` is the first of the others.
const MAIN: bool = false;
const PREVIOUS: bool = true;

pub fn chosen() -> Vec<Program> {
    use ThreadCall::{HasEnded, Interrupt, Join, Park, Unpark};
    let thread = |call| Action::Call(Call::Thread(call));
    let monitor = |call| Action::Call(Call::Monitor(MonitorCall(Which::First, call)));
    let reference = |call| Action::Call(Call::Reference(call));
    let observer = |call| Action::Call(Call::Observer(call));
    let adder = |call| Action::Call(Call::Adder(call));
    let latch = |call| Action::Call(Call::Latch(call));
    let set = |mode| Action::Call(Call::Volatile(VolatileCall::Set(false, mode)));
    let load = |mode| Action::Call(Call::Volatile(VolatileCall::Load(false, mode)));
    let write_field = || Action::Call(Call::Field(FieldCall::Set));
    let foreign = |call| Action::Call(Call::Foreign(call));
    let two_tries = Action::Loop(Loop {
        bound: Bound::Tries(2),
        looks: vec![statements(vec![foreign(ForeignCall::Load)])],
        undo: Vec::new(),
        pause: Pause::SpinThenSleep,
    });
    let is_set = Call::Volatile(VolatileCall::Load(false, Mode::Opaque));
    let locked = |way, body| {
        let section = Section::Monitor(MonitorSection(Which::First, way, false));
        Action::Section(section, statements(body))
    };
    let wait_and_get = |wait| locked(Way::Block, vec![monitor(wait), monitor(UnderLock::Get)]);
    let wait_for = |look| {
        let looks = vec![statements(look)];
        Action::Loop(Loop { bound: Bound::None, looks, undo: Vec::new(), pause: Pause::Yield })
    };
    let rust_atomic = |call| Call::Rust(RustCall::Atomic(call));
    let rust_lock = || Action::Call(Call::Rust(RustCall::Lock(LockCall::Get)));
    let rust_try =
        || statements(vec![Action::Section(Section::Rust(RustSection::TryLock), Vec::new())]);
    let timed_wait = UnderLock::WaitTimeout(false, Length::Tick);
    vec![
        // A loop that polls under a lock must not hide the orders in which another thread locks before it.
        program([
            vec![monitor(UnderLock::Get), wait_for(vec![monitor(UnderLock::Get)])],
            vec![monitor(UnderLock::Increment)],
        ]),
        // A join may report an interrupt that has come after the end.
        program([
            vec![thread(Join(false))],
            vec![],
            vec![thread(HasEnded(PREVIOUS)), thread(Interrupt(MAIN))],
        ]),
        // Either of two threads may end a block.
        program([
            vec![thread(Park), load(Mode::Volatile)],
            vec![set(Mode::Volatile), thread(Unpark(MAIN))],
            vec![thread(Interrupt(MAIN))],
        ]),
        program([
            vec![latch(LatchCall::Wait), load(Mode::Volatile)],
            vec![set(Mode::Volatile), latch(LatchCall::CountDown)],
            vec![thread(Interrupt(MAIN))],
        ]),
        // An interrupt may come between a wait's look for one and its release.
        program([
            vec![wait_and_get(UnderLock::Wait(false))],
            vec![thread(Interrupt(MAIN)), locked(Way::Try, vec![]), monitor(UnderLock::Increment)],
        ]),
        // A timeout may come after a notifier's lock, and before its notification.
        program([
            vec![wait_and_get(timed_wait)],
            vec![wait_and_get(timed_wait)],
            vec![monitor(UnderLock::IncrementAndNotify(false))],
        ]),
        // A notification may come before a timeout has moved the clock.
        program([
            vec![wait_and_get(timed_wait), observer(ObserverCall::HasTickPassed)],
            vec![monitor(UnderLock::IncrementAndNotify(false))],
        ]),
        // Neither shuttle's tasks nor a channel of a thread's own may hide a race.
        on(Host::ShuttleTask, program([vec![], vec![write_field()], vec![write_field()]])),
        program([
            vec![Action::If(
                is_set,
                statements(vec![foreign(ForeignCall::PrivateChannel), write_field()]),
            )],
            vec![write_field(), set(Mode::Opaque)],
        ]),
        // A call of shuttle's own wakes every thread from its sleep set.
        program([
            vec![foreign(ForeignCall::Add), foreign(ForeignCall::Set), thread(HasEnded(false))],
            vec![two_tries],
        ]),
        // A try may miss a release.
        program([
            vec![load(Mode::Opaque), locked(Way::Try, vec![])],
            vec![monitor(UnderLock::Increment), set(Mode::Opaque)],
        ]),
        // A try that a third thread allows may find the lock held, by way of a variable or of another lock.
        on(
            Host::LoomThread,
            program([
                vec![rust_lock()],
                vec![Action::Call(rust_atomic(AtomicCall::Store(false, false, Order::Relaxed)))],
                vec![Action::If(rust_atomic(AtomicCall::Load(false, Order::Relaxed)), rust_try())],
            ]),
        ),
        on(
            Host::LoomThread,
            program([
                vec![rust_lock()],
                vec![monitor(UnderLock::Increment)],
                vec![locked(
                    Way::Block,
                    vec![
                        Action::If(
                            Call::Monitor(MonitorCall(Which::First, UnderLock::Get)),
                            rust_try(),
                        ),
                        rust_lock(),
                    ],
                )],
            ]),
        ),
        // A wait that has gone on for long may end before its waker's next step.
        when_idle(program([
            vec![wait_for(vec![load(Mode::Volatile)]), monitor(UnderLock::Get)],
            vec![
                thread(ThreadCall::Sleep(Length::Tick)),
                set(Mode::Volatile),
                monitor(UnderLock::Increment),
            ],
        ])),
        // A reader may be the last owner.
        program([
            vec![reference(ReferenceCall::Swap), reference(ReferenceCall::IsFirstDropped)],
            vec![reference(ReferenceCall::Load)],
        ]),
        program([
            vec![load(Mode::Volatile), reference(ReferenceCall::ClearAndLook)],
            vec![Action::Section(
                Section::Reference(ReferenceSection::Owner),
                statements(vec![set(Mode::Volatile)]),
            )],
        ]),
        // The last owner follows all that the other owners did.
        program([
            vec![reference(ReferenceCall::ClearAndLook), reference(ReferenceCall::Read)],
            vec![Action::Section(
                Section::Reference(ReferenceSection::Owner),
                statements(vec![reference(ReferenceCall::ExchangeNull)]),
            )],
        ]),
        // A stale read may find an object that is still to be dropped.
        program([
            vec![reference(ReferenceCall::StoreNull)],
            vec![reference(ReferenceCall::Load), set(Mode::Opaque)],
            vec![load(Mode::Opaque), reference(ReferenceCall::Load)],
        ]),
        // Another thread may see the time at which a wait gives up, and still end that wait.
        program([
            vec![observer(ObserverCall::HasTickPassed), latch(LatchCall::CountDown)],
            vec![latch(LatchCall::WaitTimeout(Length::Tick))],
        ]),
        program([
            vec![
                observer(ObserverCall::HasTickPassed),
                monitor(UnderLock::IncrementAndNotify(false)),
            ],
            vec![wait_and_get(timed_wait)],
        ]),
        // A look at the clock and a timeout may both come before a wake-up, with a thread asleep meanwhile.
        program([
            vec![latch(LatchCall::WaitTimeout(Length::Tick))],
            vec![latch(LatchCall::CountDown), set(Mode::Volatile)],
            vec![observer(ObserverCall::HasTickPassed)],
            vec![load(Mode::Volatile)],
        ]),
        // A thread may be seen to queue for a lock.
        program([
            vec![locked(Way::Block, vec![observer(ObserverCall::State(false))])],
            vec![monitor(UnderLock::Increment)],
        ]),
        // A join may show as waiting after its last look for an interrupt.
        program([
            vec![thread(Interrupt(false)), observer(ObserverCall::StateTwice(false))],
            vec![thread(ThreadCall::JoinTimeout(MAIN, Length::Tick))],
        ]),
        // A sum may count a later add, and not an earlier one.
        program([
            vec![adder(AdderCall::Sum)],
            vec![adder(AdderCall::UpAndDown)],
            vec![adder(AdderCall::UpAndDown)],
        ]),
    ]
}

fn statements(actions: Vec<Action>) -> Vec<Statement> {
    actions.into_iter().zip(0..).map(|(action, line)| Statement { line, action }).collect()
}

fn on(host: Host, mut program: Program) -> Program {
    for script in &mut program.scripts[1..] {
        script.host = host;
    }
    program
}

fn when_idle(mut program: Program) -> Program {
    program.options.timeouts = Timeouts::WhenIdle;
    program
}

fn program<const N: usize>(threads: [Vec<Action>; N]) -> Program {
    use Family::{
        Adders, Fields, Foreign, Latch, Monitors, Observers, References, RustLocks, Volatiles,
    };
    let mut families = vec![Adders, Fields, Latch, Monitors, References, Volatiles];
    // Merely to make the objects of these would change the search.
    for (name, family) in [("Observer", Observers), ("Foreign", Foreign), ("Rust", RustLocks)] {
        if format!("{threads:?}").contains(name) {
            families.push(family);
        }
    }
    let script = |actions| Script { host: Host::JmmThread, statements: statements(actions) };
    Program {
        options: Options {
            timeouts: Timeouts::AnyTime,
            notify_any: false,
            spurious_wakeups: 0,
            weak_cas_failures: 0,
            notes_races: false,
            has_contexts: false,
        },
        families,
        waits_for_time: false,
        scripts: threads.map(script).to_vec(),
    }
}
