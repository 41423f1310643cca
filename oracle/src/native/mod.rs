//! Playing scripts on jmm.

mod raw;
mod read_write;
mod synchronisers;
mod typed;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jmm::LockState;
use jmm::sync::{Condition, RwLock};
use jmm::thread::Thread;
pub use raw::Raw;
use synchronisers::Synchronisers;
pub use typed::Typed;
use worker::{Player, Worker};

use crate::play::Driver;
use crate::script::{Action, Index, Kind, Script, Step, parties};
use crate::view::{self, Answer};

/// Patience is counted in looks, so that it does not run out while the process is suspended.
const LOOKS: u32 = 100_000;
const BETWEEN_LOOKS: Duration = Duration::from_micros(50);

/// One of jmm's two ways to use monitors and threads.
pub trait Api: 'static {
    type Monitor: Default + Send + Sync;

    fn state(monitor: &Self::Monitor) -> LockState;

    /// Starts a thread that gives its calls to `body`, and ends when that returns.
    fn spawn(
        objects: Arc<Objects<Self::Monitor>>,
        body: impl FnOnce(&mut dyn Calls) + Send + 'static,
    ) -> Thread;
}

/// What the threads of a script share.
pub struct Objects<M> {
    kind: Kind,
    monitors: Vec<M>,
    /// Empty if the monitors' own wait sets are used.
    conditions: Vec<Condition>,
    /// It stands in for the monitors in a script of its kind.
    read_write: RwLock<()>,
    synchronisers: Arc<Synchronisers>,
}

impl<M: Default> Objects<M> {
    fn new(kind: Kind, monitors: usize, threads: usize) -> Arc<Self> {
        let conditions = if kind == Kind::Monitors { 0 } else { kind.wait_sets(monitors) };
        Arc::new(Self {
            kind,
            monitors: (0..monitors).map(|_| M::default()).collect(),
            conditions: (0..conditions).map(|_| Condition::new()).collect(),
            read_write: RwLock::new(()),
            synchronisers: Synchronisers::new(parties(threads)),
        })
    }

    fn wait_set(&self, set: Index) -> (Index, Option<&Condition>) {
        (self.kind.monitor_of(set), self.conditions.get(set))
    }
}

/// What a thread can do with locks of any kind.
pub trait Locks {
    fn holds(&self, monitor: Index) -> bool;
    fn enter(&mut self, monitor: Index);
    fn try_enter(&mut self, monitor: Index) -> bool;
    fn enter_interruptibly(
        &mut self,
        monitor: Index,
        timeout: Option<Duration>,
    ) -> Result<bool, Answer>;
    fn exit(&mut self, monitor: Index) -> Result<(), Answer>;
    /// Returns whether it was notified.
    fn wait(&mut self, set: Index, timeout: Option<Duration>) -> Result<bool, Answer>;
    fn wait_uninterruptibly(&mut self, set: Index) -> Result<(), Answer>;
    fn notify(&mut self, set: Index) -> Result<(), Answer>;
    fn notify_all(&mut self, set: Index) -> Result<(), Answer>;
}

/// What a thread can do as itself.
pub trait Calls: Locks {
    fn thread(&self) -> Thread;
    fn interrupted(&self) -> bool;
    fn park(&self, timeout: Option<Duration>);
    fn sleep(&self, duration: Duration) -> Result<(), Answer>;
    fn join(&self, thread: &Thread, timeout: Option<Duration>) -> Result<bool, Answer>;
}

pub struct Native<A: Api> {
    objects: Arc<Objects<A::Monitor>>,
    threads: Arc<[Thread]>,
    workers: Vec<Worker>,
    pub looks: u32,
    /// How many steps on a monitor found it in each state.
    pub lock_states: BTreeMap<LockState, usize>,
}

impl<A: Api> Native<A> {
    pub fn new() -> Self {
        let (threads, workers, lock_states) = Default::default();
        Self {
            objects: Objects::new(Kind::Monitors, 0, 0),
            threads,
            workers,
            looks: LOOKS,
            lock_states,
        }
    }

    fn view(&self) -> String {
        let kind = self.objects.kind;
        view::of(kind, self.workers.iter().map(|worker| worker.view(kind)))
    }

    fn watch(&self, mut done: impl FnMut() -> bool) -> bool {
        (0..self.looks).any(|_| {
            std::thread::sleep(BETWEEN_LOOKS);
            done()
        })
    }
}

impl<A: Api> Driver for Native<A> {
    fn is_phase_fair(&self) -> bool {
        true
    }

    fn start(&mut self, script: &Script) -> Result<()> {
        self.objects = Objects::new(script.kind, script.monitors, script.threads);
        self.workers = (0..script.threads).map(|_| Worker::spawn::<A>(&self.objects)).collect();
        self.threads = self.workers.iter().map(|worker| worker.thread.clone()).collect();
        Ok(())
    }

    fn take(&mut self, step: Step, allowed: &[String]) -> Result<String> {
        use Action::{Enter, Exit, Notify, NotifyAll, Wait};
        let kind: Kind = self.objects.kind;
        let monitor: Option<Index> = match step.action {
            _ if kind == Kind::ReadWrite => None,
            Enter(monitor) | Exit(monitor) => Some(monitor),
            Wait(set, _) | Notify(set) | NotifyAll(set) => Some(kind.monitor_of(set)),
            _ => None,
        };
        if let Some(monitor) = monitor {
            *self.lock_states.entry(A::state(&self.objects.monitors[monitor])).or_default() += 1;
        }
        self.workers[step.thread].begin(step, Arc::clone(&self.threads));
        let mut seen = String::new();
        self.watch(|| {
            seen = self.view();
            allowed.contains(&seen) && seen == self.view()
        });
        Ok(seen)
    }

    fn skip(&mut self) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self) -> Result<bool> {
        self.workers.clear();
        self.threads.iter().for_each(Thread::interrupt);
        // Only permits or a notification end an uninterruptible wait. Such a waiter may hold an earlier monitor.
        let objects: Arc<Objects<A::Monitor>> = Arc::clone(&self.objects);
        objects.synchronisers.semaphore.release(1000);
        let notifier: Thread = A::spawn(Arc::clone(&objects), move |calls| {
            let mut player = Player::new(&objects, calls);
            let me = player.locks();
            for set in (0..objects.conditions.len()).rev() {
                let (monitor, _) = objects.wait_set(set);
                me.enter(monitor);
                me.notify_all(set).and_then(|()| me.exit(monitor)).expect("it holds the monitor");
            }
        });
        Ok(self.watch(|| !self.threads.iter().chain([&notifier]).any(Thread::is_alive)))
    }
}
