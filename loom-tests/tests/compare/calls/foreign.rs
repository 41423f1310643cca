//! shuttle's own atomics, locks, channels and parks.

use std::cell::Cell;

use arbitrary::Arbitrary;
use shuttle::sync::atomic::{AtomicI64, Ordering::SeqCst};
use shuttle::sync::{Condvar, Mutex, RwLock, mpsc};

use super::{Body, REFUSED, SKIPPED, done, made};
use crate::play::Player;

pub struct Foreign {
    atomic: AtomicI64,
    mutex: Mutex<i64>,
    condvar: Condvar,
    read_write: RwLock<()>,
    sender: mpsc::SyncSender<()>,
    receiver: Mutex<mpsc::Receiver<()>>,
    main: shuttle::thread::Thread,
}

impl Default for Foreign {
    fn default() -> Self {
        let (sender, receiver) = mpsc::sync_channel(1);
        Self {
            atomic: AtomicI64::new(0),
            mutex: Mutex::new(0),
            condvar: Condvar::new(),
            read_write: RwLock::new(()),
            sender,
            receiver: Mutex::new(receiver),
            main: shuttle::thread::current(),
        }
    }
}

#[derive(Default)]
pub struct Holdings {
    is_in_section: Cell<bool>,
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum ForeignCall {
    Load,
    Set,
    Add,
    IncrementAndNotify,
    WaitUnlessPositive,
    TrySend,
    TryReceive,
    PrivateChannel,
    /// What the use of a private channel must be no different from.
    Nothing,
    /// The main thread parks, and any other unparks it.
    ParkOrUnpark,
    Yield,
}

impl ForeignCall {
    pub fn make(self, player: &Player<'_>) -> i64 {
        let foreign = made(&player.objects.foreign);
        let is_main = || shuttle::thread::current().id() == foreign.main.id();
        match self {
            Self::IncrementAndNotify | Self::WaitUnlessPositive
                if player.holdings.foreign.is_in_section.get() =>
            {
                SKIPPED
            }
            Self::Load => foreign.atomic.load(SeqCst),
            Self::Set => done(foreign.atomic.store(1, SeqCst)),
            Self::Add => foreign.atomic.fetch_add(1, SeqCst),
            Self::IncrementAndNotify => {
                let mut number = foreign.mutex.lock().unwrap_or_else(|it| it.into_inner());
                *number += 1;
                foreign.condvar.notify_one();
                *number
            }
            Self::WaitUnlessPositive => foreign.mutex.lock().map_or(REFUSED, |number| {
                foreign.condvar.wait_while(number, |number| *number == 0).map_or(REFUSED, |it| *it)
            }),
            Self::TrySend => foreign.sender.try_send(()).is_ok().into(),
            Self::TryReceive => {
                foreign.receiver.lock().is_ok_and(|it| it.try_recv().is_ok()).into()
            }
            Self::Nothing => done(()),
            Self::PrivateChannel => {
                let (sender, receiver) = mpsc::channel();
                sender.send(()).unwrap();
                done(receiver.recv().unwrap())
            }
            Self::ParkOrUnpark if is_main() => {
                // shuttle's park has no scheduling point of its own.
                shuttle::thread::sleep(std::time::Duration::ZERO);
                done(shuttle::thread::park())
            }
            Self::ParkOrUnpark => done(foreign.main.unpark()),
            Self::Yield => done(shuttle::future::block_on(shuttle::future::yield_now())),
        }
    }
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum ForeignSection {
    Lock,
    TryLock,
    Read,
    Write,
}

impl ForeignSection {
    pub fn hold(self, player: &Player<'_>, body: Body<'_>) -> i64 {
        let Foreign { mutex, read_write, .. } = made(&player.objects.foreign);
        let is_in_section = &player.holdings.foreign.is_in_section;
        if is_in_section.replace(true) {
            return SKIPPED;
        }
        let result = match self {
            Self::Lock => mutex.lock().map_or(REFUSED, |_guard| body()),
            Self::TryLock => mutex.try_lock().map_or(REFUSED, |_guard| body()),
            Self::Read => read_write.read().map_or(REFUSED, |_guard| body()),
            Self::Write => read_write.write().map_or(REFUSED, |_guard| body()),
        };
        is_in_section.set(false);
        result
    }
}
