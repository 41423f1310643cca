//! jmm-loom's types.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use arbitrary::Arbitrary;
use jmm_loom::cell::Cell as PlainCell;
use jmm_loom::sync::atomic::{AtomicI64, fence};
use jmm_loom::sync::{Arc, Barrier, Condvar, Mutex, Notify, OnceLock, RwLock, Weak, mpsc};
use jmm_loom::thread;

use super::{Body, Family, Length, REFUSED, SKIPPED, done, made};
use crate::play::Player;
use crate::program::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Arbitrary)]
pub enum Order {
    Relaxed,
    Ordered,
    SeqCst,
}

impl Order {
    fn or(self, ordered: Ordering) -> Ordering {
        [Relaxed, ordered, SeqCst][self as usize]
    }
}

/// Its destructor notes on which thread it has run.
struct Owned(std::sync::Arc<AtomicI64>);

jmm::thread_local!(static SCRIPT: Cell<i64> = Cell::new(0));

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.store(SCRIPT.get(), Relaxed);
    }
}

pub struct Rust {
    atomics: [AtomicI64; 2],
    plain: PlainCell<i64>,
    mutex: Mutex<i64>,
    condvar: Condvar,
    read_write: RwLock<i64>,
    once: OnceLock<i64>,
    barrier: Barrier,
    notify: Notify,
    main: thread::Thread,
    /// Each script takes its own of these at its start, with no step.
    senders: RefCell<Vec<mpsc::Sender<i64>>>,
    owners: RefCell<Vec<Arc<Owned>>>,
    receiver: RefCell<Option<mpsc::Receiver<i64>>>,
    last_owner: std::sync::Arc<AtomicI64>,
}

// SAFETY: a model's threads are one OS thread, and none of these cells is borrowed across a step.
unsafe impl Sync for Rust {}

impl Rust {
    pub fn new(program: &Program) -> Self {
        let count =
            |family| if program.families.contains(&family) { program.scripts.len() } else { 0 };
        let (sender, receiver) = mpsc::channel();
        let last_owner = std::sync::Arc::new(AtomicI64::new(0));
        Self {
            atomics: Default::default(),
            plain: PlainCell::new(0),
            mutex: Mutex::new(0),
            condvar: Condvar::new(),
            read_write: RwLock::new(0),
            once: OnceLock::new(),
            barrier: Barrier::new(2),
            notify: Notify::new(),
            main: thread::current(),
            senders: RefCell::new(vec![sender; count(Family::RustSignals).saturating_sub(1)]),
            owners: RefCell::new(vec![
                Arc::new(Owned(last_owner.clone()));
                count(Family::RustArcs)
            ]),
            receiver: RefCell::new((count(Family::RustSignals) > 0).then_some(receiver)),
            last_owner,
        }
    }

    pub fn final_state(&self) -> [i64; 3] {
        [&self.atomics[0], &self.atomics[1], &*self.last_owner].map(|it| it.load(Relaxed))
    }
}

#[derive(Default)]
pub struct Holdings {
    has_mutex: Cell<bool>,
    has_read_write: Cell<bool>,
    sender: RefCell<Option<mpsc::Sender<i64>>>,
    receiver: RefCell<Option<mpsc::Receiver<i64>>>,
    owner: RefCell<Option<Arc<Owned>>>,
    weak: RefCell<Option<Weak<Owned>>>,
}

impl Holdings {
    /// The main thread gets the receiver, and each other a sender.
    pub fn take_from(&self, rust: &Rust, script: usize) {
        SCRIPT.set(script as i64);
        self.owner.replace(rust.owners.borrow_mut().pop());
        if script == 0 {
            self.receiver.replace(rust.receiver.take());
        } else {
            self.sender.replace(rust.senders.borrow_mut().pop());
        }
    }
}

/// The first `bool` of each chooses the variable.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum AtomicCall {
    Load(bool, Order),
    Store(bool, bool, Order),
    Add(bool, Order),
    Exchange(bool, Order),
    WeakExchange(bool),
    Fence(bool),
    GetPlain,
    SetPlain,
    Choose,
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum LockCall {
    Get,
    IncrementAndNotify(bool),
    WaitUnlessPositive,
    WaitTimeout(Length),
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum SignalCall {
    /// With each of these the main thread waits, and any other ends its wait.
    Park(Option<Length>),
    Channel(Option<Length>),
    Notify,
    Disconnect,
    Barrier,
    Initialize,
    GetInitialized,
    Sleep(Length),
    Spawn(bool),
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum ArcCall {
    Drop,
    CloneAndDrop,
    Count,
    GetMut,
    TryUnwrap,
    Downgrade,
    Upgrade,
}

#[derive(Clone, Copy, Debug)]
pub enum RustCall {
    Atomic(AtomicCall),
    Lock(LockCall),
    Signal(SignalCall),
    Arc(ArcCall),
}

impl RustCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        let (rust, own) = (made(&player.objects.rust), &player.holdings.rust);
        match self {
            Self::Atomic(call) => call.make(rust),
            Self::Lock(call) => call.make(rust, own),
            Self::Signal(call) => call.make(rust, own),
            Self::Arc(call) => call.make(own),
        }
    }
}

impl AtomicCall {
    #[track_caller]
    fn make(self, rust: &Rust) -> i64 {
        let atomic = |which: bool| &rust.atomics[usize::from(which)];
        match self {
            Self::Load(at, order) => atomic(at).load(order.or(Acquire)),
            Self::Store(at, two, order) => {
                done(atomic(at).store(1 + i64::from(two), order.or(Release)))
            }
            Self::Add(at, order) => atomic(at).fetch_add(1, order.or(AcqRel)),
            Self::Exchange(at, order) => atomic(at)
                .compare_exchange(0, 1, order.or(AcqRel), order.or(Acquire))
                .is_ok()
                .into(),
            Self::WeakExchange(at) => {
                atomic(at).compare_exchange_weak(0, 1, SeqCst, Relaxed).is_ok().into()
            }
            Self::Fence(is_full) => done(fence(if is_full { SeqCst } else { AcqRel })),
            // Which value a race gives is no outcome.
            Self::GetPlain => done(_ = rust.plain.get()),
            Self::SetPlain => done(rust.plain.set(1)),
            Self::Choose => jmm_loom::choose(2) as i64,
        }
    }
}

impl LockCall {
    #[track_caller]
    fn make(self, rust: &Rust, own: &Holdings) -> i64 {
        let is_held = if matches!(self, Self::Read | Self::Write) {
            &own.has_read_write
        } else {
            &own.has_mutex
        };
        if is_held.get() {
            return SKIPPED;
        }
        let increment = |number: &mut i64| std::mem::replace(number, *number + 1);
        match self {
            Self::Read => return rust.read_write.read().map_or(REFUSED, |number| *number),
            Self::Write => {
                return rust.read_write.write().map_or(REFUSED, |mut it| increment(&mut it));
            }
            _ => {}
        }
        let Ok(mut number) = rust.mutex.lock() else { return REFUSED };
        match self {
            Self::IncrementAndNotify(all) => {
                let old = increment(&mut number);
                drop(number);
                if all {
                    rust.condvar.notify_all()
                } else {
                    rust.condvar.notify_one()
                }
                old
            }
            Self::WaitUnlessPositive => {
                rust.condvar.wait_while(number, |it| *it == 0).map_or(REFUSED, |it| *it)
            }
            Self::WaitTimeout(length) => {
                let woken = rust.condvar.wait_timeout(number, length.duration());
                woken.map_or(REFUSED, |(number, result)| {
                    10 * *number + i64::from(result.timed_out())
                })
            }
            _ => *number,
        }
    }
}

impl SignalCall {
    #[track_caller]
    fn make(self, rust: &Rust, own: &Holdings) -> i64 {
        let is_main = thread::current().id() == rust.main.id();
        match self {
            Self::Park(None) if is_main => done(thread::park()),
            Self::Park(Some(length)) if is_main => done(thread::park_timeout(length.duration())),
            Self::Park(_) => done(rust.main.unpark()),
            Self::Notify if is_main => done(rust.notify.wait()),
            Self::Notify => done(rust.notify.notify()),
            Self::Channel(length) => match (&*own.receiver.borrow(), &*own.sender.borrow(), length)
            {
                (Some(receiver), _, None) => receiver.recv().unwrap_or(REFUSED),
                (Some(receiver), _, Some(length)) => match receiver.recv_timeout(length.duration())
                {
                    Ok(message) => message,
                    Err(error) => -i64::from(error == mpsc::RecvTimeoutError::Disconnected),
                },
                (_, Some(sender), _) => {
                    sender.send(length.map_or(4, |it| 1 + it as i64)).is_ok().into()
                }
                _ => SKIPPED,
            },
            Self::Disconnect => done(drop((own.sender.take(), own.receiver.take()))),
            Self::Barrier => rust.barrier.wait().is_leader().into(),
            Self::Initialize => {
                *rust.once.get_or_init(|| 1 + i64::from(is_main) + rust.atomics[0].load(Relaxed))
            }
            Self::GetInitialized => rust.once.get().copied().unwrap_or(0),
            Self::Sleep(length) => done(thread::sleep(length.duration())),
            Self::Spawn(looks) => thread::scope(|scope| {
                let atomic = &rust.atomics[0];
                let child = scope.spawn(|| atomic.fetch_add(1, Relaxed));
                10 * i64::from(looks && child.is_finished()) + child.join().unwrap()
            }),
        }
    }
}

impl ArcCall {
    #[track_caller]
    fn make(self, own: &Holdings) -> i64 {
        if let Self::Upgrade = self {
            return own
                .weak
                .borrow()
                .as_ref()
                .map_or(SKIPPED, |weak| weak.upgrade().is_some().into());
        }
        let Some(mut owner) = own.owner.take() else { return SKIPPED };
        let result = match self {
            Self::CloneAndDrop => done(drop(owner.clone())),
            Self::Count => Arc::strong_count(&owner) as i64,
            Self::GetMut => Arc::get_mut(&mut owner).is_some().into(),
            Self::TryUnwrap => return Arc::try_unwrap(owner).is_ok().into(),
            Self::Downgrade => return done(drop(own.weak.replace(Some(Arc::downgrade(&owner))))),
            Self::Drop | Self::Upgrade => return 0,
        };
        own.owner.replace(Some(owner));
        result
    }
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum RustSection {
    Lock,
    TryLock,
    Read,
    TryRead,
    Write,
    TryWrite,
}

impl RustSection {
    #[track_caller]
    pub fn hold(self, player: &Player<'_>, body: Body<'_>) -> i64 {
        let (Rust { mutex, read_write, .. }, own) =
            (made(&player.objects.rust), &player.holdings.rust);
        let is_held = if matches!(self, Self::Lock | Self::TryLock) {
            &own.has_mutex
        } else {
            &own.has_read_write
        };
        if is_held.replace(true) {
            return SKIPPED;
        }
        let result = match self {
            Self::Lock => mutex.lock().map_or(REFUSED, |_guard| body()),
            Self::TryLock => mutex.try_lock().map_or(REFUSED, |_guard| body()),
            Self::Read => read_write.read().map_or(REFUSED, |_guard| body()),
            Self::TryRead => read_write.try_read().map_or(REFUSED, |_guard| body()),
            Self::Write => read_write.write().map_or(REFUSED, |_guard| body()),
            Self::TryWrite => read_write.try_write().map_or(REFUSED, |_guard| body()),
        };
        is_held.set(false);
        result
    }
}
