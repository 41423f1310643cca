//! `Monitor` with its conditions, and `RwLock`.

use std::cell::{Cell, RefCell};

use arbitrary::Arbitrary;
use jmm::sync::{Condition, RwLock, RwLockWriteGuard};
use jmm::{Monitor, MonitorGuard};

use super::{Body, INTERRUPTED, Length, REFUSED, SKIPPED, done, made, success};
use crate::play::Player;

type Guard<'a> = MonitorGuard<'a, Cell<i64>>;

#[derive(Default)]
pub struct Monitors {
    locks: [Monitor<Cell<i64>>; 2],
    conditions: [Condition; 2],
}

#[derive(Default)]
pub struct Holdings<'a> {
    /// The guards of the sections that the thread is in, each with the monitor that it is for.
    guards: RefCell<Vec<(Which, Guard<'a>)>>,
    is_writing: Cell<bool>,
    reads: Cell<u32>,
}

/// One of two monitors. Most calls go to the first, so that they meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Arbitrary)]
pub enum Which {
    First,
    FirstAgain,
    Second,
}

impl Which {
    fn index(self) -> usize {
        usize::from(self == Self::Second)
    }
}

/// Each takes the lock first, unless the thread is in a section of it.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub struct MonitorCall(pub Which, pub UnderLock);

/// A `bool` says whether it is on the monitor's condition.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum UnderLock {
    Get,
    Increment,
    IncrementAndNotify(bool),
    NotifyAll(bool),
    /// The untimed waits are skipped once the number is positive.
    Wait(bool),
    WaitUninterruptibly(bool),
    WaitTimeout(bool, Length),
}

impl MonitorCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        let Self(which, call) = self;
        let Monitors { locks, conditions } = made(&player.objects.monitors);
        let condition = &conditions[which.index()];
        let guards = &player.holdings.locks.guards;
        let held = guards.borrow().iter().rposition(|(it, _)| it.index() == which.index());
        let Some(held) = held else {
            return call.make(&mut locks[which.index()].lock(), condition);
        };
        call.make(&mut guards.borrow_mut()[held].1, condition)
    }
}

impl UnderLock {
    #[track_caller]
    fn make(self, guard: &mut Guard<'_>, condition: &Condition) -> i64 {
        match self {
            Self::Get => guard.get(),
            Self::Increment => guard.replace(guard.get() + 1),
            Self::IncrementAndNotify(on_condition) => {
                if on_condition {
                    condition.notify(guard)
                } else {
                    guard.notify()
                }
                guard.replace(guard.get() + 1)
            }
            Self::NotifyAll(true) => done(condition.notify_all(guard)),
            Self::NotifyAll(false) => done(guard.notify_all()),
            Self::Wait(_) | Self::WaitUninterruptibly(_) if guard.get() > 0 => SKIPPED,
            Self::Wait(true) => condition.wait(guard).map_or(INTERRUPTED, |()| guard.get()),
            Self::Wait(false) => guard.wait().map_or(INTERRUPTED, |()| guard.get()),
            Self::WaitUninterruptibly(true) => done(condition.wait_uninterruptibly(guard)),
            Self::WaitUninterruptibly(false) => done(guard.wait_uninterruptibly()),
            Self::WaitTimeout(on_condition, length) => {
                let outcome = if on_condition {
                    condition.wait_timeout(guard, length.duration())
                } else {
                    guard.wait_timeout(length.duration())
                };
                success(outcome.map(|outcome| !outcome.timed_out()))
            }
        }
    }
}

/// The ways to ask for any lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Arbitrary)]
pub enum Way {
    Block,
    Try,
    Interruptibly,
    Timeout(Length),
}

/// The `bool` says whether the exit is fair.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub struct MonitorSection(pub Which, pub Way, pub bool);

impl MonitorSection {
    #[track_caller]
    pub fn hold(self, player: &Player<'_>, body: Body<'_>) -> i64 {
        let Self(which, way, is_fair) = self;
        let lock = &made(&player.objects.monitors).locks[which.index()];
        let guard = match way {
            Way::Block => Ok(Some(lock.lock())),
            Way::Try => Ok(lock.try_lock()),
            Way::Interruptibly => lock.lock_interruptibly().map(Some),
            Way::Timeout(length) => lock.try_lock_for(length.duration()),
        };
        with_guard(guard, |guard| {
            let guards = &player.holdings.locks.guards;
            guards.borrow_mut().push((which, guard));
            let result = body();
            let (_, guard) = guards.borrow_mut().pop().unwrap();
            if is_fair {
                guard.unlock_fair();
            }
            result
        })
    }
}

/// Runs `body` if the call has got its guard.
pub fn with_guard<G, E>(guard: Result<Option<G>, E>, body: impl FnOnce(G) -> i64) -> i64 {
    guard.map_or(INTERRUPTED, |guard| guard.map_or(REFUSED, body))
}

#[derive(Default)]
pub struct ReadWrite(RwLock<i64>, Condition);

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum ReadWriteCall {
    Get(Way),
    Increment(Way),
    IncrementAndNotify,
    /// With no timeout, it is skipped once the number is positive.
    Wait(Option<Length>),
}

impl ReadWriteCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        let condition = &made(&player.objects.read_write).1;
        match self {
            Self::Get(way) => read(player, way, &|value| value),
            Self::Increment(way) => write(player, way, &|mut guard| {
                *guard += 1;
                *guard
            }),
            Self::IncrementAndNotify => write(player, Way::Block, &|mut guard| {
                condition.notify(&guard);
                *guard += 1;
                *guard
            }),
            Self::Wait(length) => write(player, Way::Block, &|mut guard| match length {
                None if *guard > 0 => SKIPPED,
                None => condition.wait(&mut guard).map_or(INTERRUPTED, |()| *guard),
                Some(length) => {
                    let outcome = condition.wait_timeout(&mut guard, length.duration());
                    success(outcome.map(|outcome| !outcome.timed_out()))
                }
            }),
        }
    }
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum ReadWriteSection {
    Read(Way),
    Write(Way),
    Downgraded,
}

impl ReadWriteSection {
    #[track_caller]
    pub fn hold(self, player: &Player<'_>, body: Body<'_>) -> i64 {
        match self {
            Self::Read(way) => read(player, way, &|_| body()),
            Self::Write(way) => write(player, way, &|_guard| body()),
            Self::Downgraded => write(player, Way::Block, &|mut guard| {
                *guard += 1;
                let _guard = RwLockWriteGuard::downgrade(guard);
                body()
            }),
        }
    }
}

#[track_caller]
fn read(player: &Player<'_>, way: Way, body: &dyn Fn(i64) -> i64) -> i64 {
    let (lock, held) = (&made(&player.objects.read_write).0, &player.holdings.locks);
    if held.is_writing.get() {
        return SKIPPED;
    }
    let guard = match way {
        Way::Block => Ok(Some(lock.read())),
        Way::Try => Ok(lock.try_read()),
        Way::Interruptibly => lock.read_interruptibly().map(Some),
        Way::Timeout(length) => lock.try_read_for(length.duration()),
    };
    with_guard(guard, |guard| {
        held.reads.update(|reads| reads + 1);
        let result = body(*guard);
        held.reads.update(|reads| reads - 1);
        result
    })
}

#[track_caller]
fn write(player: &Player<'_>, way: Way, body: &dyn Fn(RwLockWriteGuard<'_, i64>) -> i64) -> i64 {
    let (lock, held) = (&made(&player.objects.read_write).0, &player.holdings.locks);
    if held.is_writing.get() || held.reads.get() > 0 {
        return SKIPPED;
    }
    let guard = match way {
        Way::Block => Ok(Some(lock.write())),
        Way::Try => Ok(lock.try_write()),
        Way::Interruptibly => lock.write_interruptibly().map(Some),
        Way::Timeout(length) => lock.try_write_for(length.duration()),
    };
    with_guard(guard, |guard| {
        held.is_writing.set(true);
        let result = body(guard);
        held.is_writing.set(false);
        result
    })
}
