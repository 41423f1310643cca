//! Playing scripts on jmm.

mod raw;
mod typed;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jmm::LockState;
use jmm::thread::Thread;
pub use raw::Raw;
pub use typed::Typed;
use worker::Worker;

use crate::play::Driver;
use crate::script::{Action, Index, Script, Step};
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
        monitors: Arc<[Self::Monitor]>,
        body: impl FnOnce(&mut dyn Calls) + Send + 'static,
    ) -> Thread;
}

/// What a thread can do as itself.
pub trait Calls {
    fn thread(&self) -> Thread;
    fn holds(&self, monitor: Index) -> bool;
    fn enter(&mut self, monitor: Index);
    fn exit(&mut self, monitor: Index) -> Result<(), Answer>;
    fn wait(&self, monitor: Index, timeout: Option<Duration>) -> Result<(), Answer>;
    fn notify(&self, monitor: Index) -> Result<(), Answer>;
    fn notify_all(&self, monitor: Index) -> Result<(), Answer>;
    fn interrupted(&self) -> bool;
    fn park(&self, timeout: Option<Duration>);
    fn sleep(&self, duration: Duration) -> Result<(), Answer>;
    fn join(&self, thread: &Thread, timeout: Option<Duration>) -> Result<bool, Answer>;
}

pub struct Native<A: Api> {
    monitors: Arc<[A::Monitor]>,
    threads: Arc<[Thread]>,
    workers: Vec<Worker>,
    pub looks: u32,
    /// How many steps on a monitor found it in each state.
    pub lock_states: BTreeMap<LockState, usize>,
}

impl<A: Api> Native<A> {
    pub fn new() -> Self {
        let (monitors, threads, workers, lock_states) = Default::default();
        Self { monitors, threads, workers, looks: LOOKS, lock_states }
    }

    fn view(&self) -> String {
        view::of(self.workers.iter().map(Worker::view))
    }

    fn watch(&self, mut done: impl FnMut() -> bool) -> bool {
        (0..self.looks).any(|_| {
            std::thread::sleep(BETWEEN_LOOKS);
            done()
        })
    }
}

impl<A: Api> Driver for Native<A> {
    fn start(&mut self, script: &Script) -> Result<()> {
        self.monitors = (0..script.monitors).map(|_| A::Monitor::default()).collect();
        self.workers = (0..script.threads).map(|_| Worker::spawn::<A>(&self.monitors)).collect();
        self.threads = self.workers.iter().map(|worker| worker.thread.clone()).collect();
        Ok(())
    }

    fn take(&mut self, step: Step, allowed: &[String]) -> Result<String> {
        use Action::{Enter, Exit, Notify, NotifyAll, Wait};
        if let Enter(index) | Exit(index) | Wait(index, _) | Notify(index) | NotifyAll(index) =
            step.action
        {
            *self.lock_states.entry(A::state(&self.monitors[index])).or_default() += 1;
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
        Ok(self.watch(|| !self.threads.iter().any(Thread::is_alive)))
    }
}
