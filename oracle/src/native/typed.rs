//! `Monitor<T>` and `jmm::thread`.

use std::sync::Arc;
use std::time::Duration;

use jmm::sync::Condition;
use jmm::thread::{self, Thread};
use jmm::{LockState, Monitor, MonitorGuard};

use super::{Api, Calls, Locks, Objects};
use crate::script::Index;
use crate::view::Answer;

pub struct Typed;

impl Api for Typed {
    type Monitor = Monitor<()>;

    fn state(monitor: &Monitor<()>) -> LockState {
        monitor.state()
    }

    fn spawn(
        objects: Arc<Objects<Monitor<()>>>,
        body: impl FnOnce(&mut dyn Calls) + Send + 'static,
    ) -> Thread {
        let run = move || {
            let guards = objects.monitors.iter().map(|_| Vec::new()).collect();
            body(&mut Guards { objects: &objects, guards });
        };
        thread::spawn(run).thread().clone()
    }
}

struct Guards<'a> {
    objects: &'a Objects<Monitor<()>>,
    /// For each monitor, one for each level.
    guards: Vec<Vec<MonitorGuard<'a, ()>>>,
}

impl<'a> Guards<'a> {
    /// A call by a thread that has no guard cannot be written, so only the raw API is tried on one.
    fn wait_set(
        &mut self,
        set: Index,
    ) -> Result<(&mut MonitorGuard<'a, ()>, Option<&'a Condition>), Answer> {
        let (monitor, condition) = self.objects.wait_set(set);
        Ok((self.guards[monitor].last_mut().ok_or(Answer::NotOwner)?, condition))
    }
}

impl Locks for Guards<'_> {
    fn holds(&self, monitor: Index) -> bool {
        self.objects.monitors[monitor].is_held()
    }

    fn enter(&mut self, monitor: Index) {
        self.guards[monitor].push(self.objects.monitors[monitor].lock());
    }

    fn try_enter(&mut self, monitor: Index) -> bool {
        keep(&mut self.guards[monitor], self.objects.monitors[monitor].try_lock())
    }

    fn enter_interruptibly(
        &mut self,
        monitor: Index,
        timeout: Option<Duration>,
    ) -> Result<bool, Answer> {
        let lock: &Monitor<()> = &self.objects.monitors[monitor];
        let guard: Option<MonitorGuard<'_, ()>> = match timeout {
            Some(timeout) => lock.try_lock_for(timeout)?,
            None => Some(lock.lock_interruptibly()?),
        };
        Ok(keep(&mut self.guards[monitor], guard))
    }

    fn exit(&mut self, monitor: Index) -> Result<(), Answer> {
        self.guards[monitor].pop().map(drop).ok_or(Answer::NotOwner)
    }

    fn wait(&mut self, set: Index, timeout: Option<Duration>) -> Result<bool, Answer> {
        let (guard, condition) = self.wait_set(set)?;
        Ok(match (condition, timeout) {
            (Some(condition), Some(timeout)) => {
                !condition.wait_timeout(guard, timeout)?.timed_out()
            }
            (Some(condition), None) => condition.wait(guard).map(|()| true)?,
            (None, Some(timeout)) => !guard.wait_timeout(timeout)?.timed_out(),
            (None, None) => guard.wait().map(|()| true)?,
        })
    }

    fn wait_uninterruptibly(&mut self, set: Index) -> Result<(), Answer> {
        self.wait_set(set).map(|(guard, condition)| {
            condition.expect("Java has this only for a condition").wait_uninterruptibly(guard);
        })
    }

    fn notify(&mut self, set: Index) -> Result<(), Answer> {
        self.wait_set(set).map(|(guard, condition)| match condition {
            Some(condition) => condition.notify(guard),
            None => guard.notify(),
        })
    }

    fn notify_all(&mut self, set: Index) -> Result<(), Answer> {
        self.wait_set(set).map(|(guard, condition)| match condition {
            Some(condition) => condition.notify_all(guard),
            None => guard.notify_all(),
        })
    }
}

/// Returns whether there was a guard to keep.
pub fn keep<G>(guards: &mut Vec<G>, guard: Option<G>) -> bool {
    guard.map(|guard| guards.push(guard)).is_some()
}

impl Calls for Guards<'_> {
    fn thread(&self) -> Thread {
        thread::current()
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
