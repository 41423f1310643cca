//! `Monitor<T>` and `jmm::thread`.

use std::sync::Arc;
use std::time::Duration;

use jmm::thread::{self, Thread};
use jmm::{LockState, Monitor, MonitorGuard};

use super::{Api, Calls};
use crate::script::Index;
use crate::view::Answer;

pub struct Typed;

impl Api for Typed {
    type Monitor = Monitor<()>;

    fn state(monitor: &Monitor<()>) -> LockState {
        monitor.state()
    }

    fn spawn(
        monitors: Arc<[Monitor<()>]>,
        body: impl FnOnce(&mut dyn Calls) + Send + 'static,
    ) -> Thread {
        let run = move || {
            let guards = monitors.iter().map(|_| Vec::new()).collect();
            body(&mut Guards { monitors: &monitors, guards });
        };
        thread::spawn(run).thread().clone()
    }
}

struct Guards<'a> {
    monitors: &'a [Monitor<()>],
    /// For each monitor, one for each level.
    guards: Vec<Vec<MonitorGuard<'a, ()>>>,
}

impl<'a> Guards<'a> {
    /// A call by a thread that has no guard cannot be written, so only the raw API is tried on one.
    fn guard(&self, monitor: Index) -> Result<&MonitorGuard<'a, ()>, Answer> {
        self.guards[monitor].last().ok_or(Answer::NotOwner)
    }
}

impl Calls for Guards<'_> {
    fn thread(&self) -> Thread {
        thread::current()
    }

    fn holds(&self, monitor: Index) -> bool {
        self.monitors[monitor].is_held()
    }

    fn enter(&mut self, monitor: Index) {
        self.guards[monitor].push(self.monitors[monitor].lock());
    }

    fn exit(&mut self, monitor: Index) -> Result<(), Answer> {
        self.guards[monitor].pop().map(drop).ok_or(Answer::NotOwner)
    }

    fn wait(&self, monitor: Index, timeout: Option<Duration>) -> Result<(), Answer> {
        let guard = self.guard(monitor)?;
        Ok(timeout.map_or_else(|| guard.wait(), |timeout| guard.wait_timeout(timeout).map(drop))?)
    }

    fn notify(&self, monitor: Index) -> Result<(), Answer> {
        self.guard(monitor).map(MonitorGuard::notify)
    }

    fn notify_all(&self, monitor: Index) -> Result<(), Answer> {
        self.guard(monitor).map(MonitorGuard::notify_all)
    }

    fn interrupted(&self) -> bool {
        thread::interrupted()
    }

    fn park(&self, timeout: Option<Duration>) {
        timeout.map_or_else(thread::park, thread::park_timeout);
    }

    fn sleep(&self, duration: Duration) -> Result<(), Answer> {
        Ok(thread::sleep(duration)?)
    }

    fn join(&self, target: &Thread, timeout: Option<Duration>) -> Result<bool, Answer> {
        Ok(match timeout {
            Some(timeout) => thread::join_timeout(target, timeout)?,
            None => thread::join(target).map(|()| true)?,
        })
    }
}
