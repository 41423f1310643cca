//! Running one test on every kind of lock, in every state.

use std::sync::mpsc;
use std::time::Duration;

use jmm::raw::{self, Context, EnterTicket, Header, MonitorTable, NotOwner, WaitError, WaitTicket};
use jmm::thread::{self, State, Thread};
use jmm::{Interrupted, LockState, Monitor, MonitorGuard, WaitOutcome};

use crate::support::{held_states, relock_until_biased, until_state};

/// Long enough to notice a timeout that fires early.
pub const BRIEF: Duration = Duration::from_millis(3);

type RawLock = dyn raw::Lock + Sync;

/// The body of a test. The actor holds the lock once.
pub type Case = fn(Lock, &mut Actor);

/// Runs `case` on a header, a table's key and a `Monitor`.
pub fn on_every_lock(case: Case) {
    on_raw_locks(case);
    on_monitors(case);
}

/// Runs `case` on a `Monitor`.
pub fn on_monitors(case: Case) {
    for state in held_states() {
        run("Monitor", Lock::Typed(leak(Monitor::new(()))), state, case);
    }
}

/// Runs `case` on a header, a table's key and a header with a condition. These have tickets, and one OS thread can play
/// several of their actors.
pub fn on_raw_locks(case: Case) {
    for state in held_states() {
        run("Header", Lock::Raw(leak(Header::new())), state, case);
        if state != LockState::Biased {
            let table = leak(MonitorTable::new());
            run("Table", Lock::Raw(leak(table.at(7))), state, case);
            assert!(table.is_empty(), "an idle key kept its entry");
            let conditional = leak(jmm::sync::Condition::new()).on(leak(Header::new()));
            run("Condition", Lock::Raw(leak(conditional)), state, case);
        }
    }
}

/// With scoped threads instead, a failed assertion would wait for ever for those that it blocks.
fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// The thread's name tells which case failed.
fn run(kind: &str, lock: Lock, state: LockState, case: Case) {
    let name = format!("{kind}, {state:?}");
    let runner = std::thread::Builder::new().name(name.clone()).spawn(move || {
        let mut owner = lock.actor();
        owner.take_in(state);
        case(lock, &mut owner);
        owner.exit_all();
        assert_ne!(lock.state(), LockState::Fat, "an idle lock stayed fat");
    });
    assert!(runner.unwrap().join().is_ok(), "failed on {name}");
}

#[derive(Clone, Copy)]
pub enum Lock {
    Raw(&'static RawLock),
    Typed(&'static Monitor<()>),
}

impl Lock {
    /// A new context or, for a `Monitor`, the calling OS thread.
    pub fn actor(self) -> Actor {
        match self {
            Self::Raw(lock) => Actor::Raw(lock, Context::new()),
            Self::Typed(monitor) => Actor::Typed(monitor, Vec::new()),
        }
    }

    /// Runs `body` as a new actor on a new OS thread. Afterwards that releases what it holds.
    pub fn spawn<T: Send + 'static>(
        self,
        body: impl FnOnce(&mut Actor) -> T + Send + 'static,
    ) -> Other<T> {
        let (send, receive) = mpsc::channel();
        let os = std::thread::spawn(move || {
            let mut actor = self.actor();
            send.send(actor.thread()).unwrap();
            let result = body(&mut actor);
            actor.exit_all();
            result
        });
        Other { thread: receive.recv().unwrap(), os }
    }

    pub fn raw(self) -> &'static RawLock {
        let Self::Raw(lock) = self else { panic!("a `Monitor` has no raw calls") };
        lock
    }

    pub fn state(self) -> LockState {
        match self {
            Self::Raw(lock) => lock.state(),
            Self::Typed(monitor) => monitor.state(),
        }
    }

    /// Whether a newcomer could take it.
    pub fn is_free(self) -> bool {
        self.spawn(Actor::try_enter).join()
    }
}

/// An actor on another OS thread.
pub struct Other<T> {
    pub thread: Thread,
    os: std::thread::JoinHandle<T>,
}

impl<T> Other<T> {
    /// Blocks until it is in `state`.
    #[track_caller]
    pub fn once(self, state: State) -> Self {
        until_state(&self.thread, state);
        self
    }

    #[track_caller]
    pub fn join(self) -> T {
        self.once(State::Terminated).os.join().expect("the other thread panicked")
    }
}

/// One language thread, and the lock that it uses.
pub enum Actor {
    Raw(&'static RawLock, Context),
    Typed(&'static Monitor<()>, Vec<MonitorGuard<'static, ()>>),
}

impl Actor {
    fn take_in(&mut self, state: LockState) {
        if state == LockState::Biased {
            relock_until_biased(|| {
                assert!(self.try_enter());
                self.exit().unwrap();
                self.lock().state()
            });
        }
        self.enter();
        if state == LockState::Fat {
            assert!(self.wait_timeout(Duration::from_nanos(1)).unwrap().timed_out());
        }
        assert_eq!(self.lock().state(), state);
    }

    fn lock(&self) -> Lock {
        match *self {
            Self::Raw(lock, _) => Lock::Raw(lock),
            Self::Typed(monitor, _) => Lock::Typed(monitor),
        }
    }

    pub fn thread(&self) -> Thread {
        match self {
            Self::Raw(_, cx) => cx.thread().clone(),
            Self::Typed(..) => thread::current(),
        }
    }

    pub fn enter(&mut self) {
        match self {
            Self::Raw(lock, cx) => lock.enter(cx),
            Self::Typed(monitor, guards) => guards.push(monitor.lock()),
        }
    }

    pub fn try_enter(&mut self) -> bool {
        match self {
            Self::Raw(lock, cx) => lock.try_enter(cx),
            Self::Typed(monitor, guards) => monitor.try_lock().map(|it| guards.push(it)).is_some(),
        }
    }

    pub fn exit(&mut self) -> Result<(), NotOwner> {
        match self {
            Self::Raw(lock, cx) => lock.exit(cx),
            Self::Typed(_, guards) => guards.pop().map(drop).ok_or(NotOwner),
        }
    }

    pub fn exit_fair(&mut self) {
        match self {
            Self::Raw(lock, cx) => lock.exit_fair(cx).unwrap(),
            Self::Typed(_, guards) => guards.pop().unwrap().unlock_fair(),
        }
    }

    /// Exits for as long as the lock says that it is held, and returns how many levels that was.
    pub fn exit_all(&mut self) -> usize {
        std::iter::from_fn(|| self.holds().then(|| self.exit().unwrap())).count()
    }

    pub fn holds(&self) -> bool {
        match self {
            Self::Raw(lock, cx) => lock.is_held_by(cx),
            Self::Typed(monitor, _) => monitor.is_held(),
        }
    }

    pub fn wait_timeout(&self, timeout: Duration) -> Result<WaitOutcome, WaitError> {
        match self {
            Self::Raw(lock, cx) => lock.wait(cx, Some(timeout)),
            Self::Typed(_, guards) => Ok(guards[0].wait_timeout(timeout)?),
        }
    }

    pub fn wait(&self) -> Result<(), WaitError> {
        match self {
            Self::Raw(lock, cx) => lock.wait(cx, None).map(|outcome| assert!(!outcome.timed_out())),
            Self::Typed(_, guards) => Ok(guards[0].wait()?),
        }
    }

    pub fn notify(&self) -> Result<(), NotOwner> {
        match self {
            Self::Raw(lock, cx) => lock.notify(cx),
            Self::Typed(_, guards) => guards.first().map(MonitorGuard::notify).ok_or(NotOwner),
        }
    }

    pub fn notify_all(&self) -> Result<(), NotOwner> {
        match self {
            Self::Raw(lock, cx) => lock.notify_all(cx),
            Self::Typed(_, guards) => guards.first().map(MonitorGuard::notify_all).ok_or(NotOwner),
        }
    }

    /// Runs `body` with one more level of the lock.
    pub fn synchronized<T>(&mut self, body: impl FnOnce(&Self) -> T) -> T {
        self.enter();
        let result = body(self);
        self.exit().unwrap();
        result
    }

    pub fn sleep(&self, duration: Duration) -> Result<(), Interrupted> {
        match self {
            Self::Raw(_, cx) => cx.sleep(duration),
            Self::Typed(..) => thread::sleep(duration),
        }
    }

    pub fn park(&self, timeout: Option<Duration>) {
        match self {
            Self::Raw(_, cx) => cx.park(timeout),
            Self::Typed(..) => timeout.map_or_else(thread::park, thread::park_timeout),
        }
    }

    pub fn join(&self, other: &Thread, timeout: Option<Duration>) -> Result<bool, Interrupted> {
        match (self, timeout) {
            (Self::Raw(_, cx), _) => cx.join(other, timeout),
            (Self::Typed(..), Some(timeout)) => thread::join_timeout(other, timeout),
            (Self::Typed(..), None) => thread::join(other).map(|()| true),
        }
    }

    pub fn interrupted(&self) -> bool {
        match self {
            Self::Raw(_, cx) => cx.interrupted(),
            Self::Typed(..) => thread::interrupted(),
        }
    }

    pub fn cx(&mut self) -> &mut Context {
        let Self::Raw(_, cx) = self else { panic!("a `Monitor` has no context") };
        cx
    }

    /// Queues for a raw lock that it cannot have yet.
    #[track_caller]
    pub fn queue(&mut self) -> EnterTicket<'_> {
        self.begin_enter().expect("the lock was free")
    }

    pub fn begin_enter(&mut self) -> Option<EnterTicket<'_>> {
        self.lock().raw().begin_enter(self.cx())
    }

    /// Joins the wait set of a raw lock, which it takes first unless it holds it.
    #[track_caller]
    pub fn begin_wait(&mut self) -> WaitTicket<'_> {
        assert!(self.holds() || self.try_enter());
        self.lock().raw().begin_wait(self.cx()).unwrap()
    }
}
