//! `Header` and `Context`.

use std::sync::Arc;
use std::time::Duration;

use jmm::LockState;
use jmm::raw::{Context, Current, Header, Lock, NotOwner, WaitError};
use jmm::thread::Thread;

use super::{Api, Calls, Locks, Objects};
use crate::script::{Index, Kind};
use crate::view::Answer;

pub struct Raw {
    cx: Context,
    objects: Arc<Objects<Header>>,
}

impl Api for Raw {
    type Monitor = Header;

    fn state(header: &Header) -> LockState {
        header.state()
    }

    fn spawn(
        objects: Arc<Objects<Header>>,
        body: impl FnOnce(&mut dyn Calls) + Send + 'static,
    ) -> Thread {
        let cx = Context::new();
        let thread = cx.thread().clone();
        std::thread::spawn(move || {
            let mut me: Self = Self { cx, objects };
            // The types of `jmm::sync` take no context, and know the thread only this way.
            let _current: Option<Current> =
                matches!(me.objects.kind, Kind::ReadWrite | Kind::Synchronisers)
                    .then(|| me.cx.make_current().expect("the context and the thread are new"));
            body(&mut me);
        });
        thread
    }
}

impl Raw {
    /// Calls the lock whose waits and notifications use `set`.
    fn with_set<R>(&self, set: Index, call: impl FnOnce(&dyn Lock) -> R) -> R {
        let (monitor, condition) = self.objects.wait_set(set);
        let header: &Header = &self.objects.monitors[monitor];
        match condition {
            Some(condition) => call(&condition.on(header)),
            None => call(header),
        }
    }
}

impl Locks for Raw {
    fn holds(&self, monitor: Index) -> bool {
        self.objects.monitors[monitor].is_held_by(&self.cx)
    }

    fn enter(&mut self, monitor: Index) {
        self.objects.monitors[monitor].enter(&self.cx);
    }

    fn try_enter(&mut self, monitor: Index) -> bool {
        self.objects.monitors[monitor].try_enter(&self.cx)
    }

    fn enter_interruptibly(
        &mut self,
        monitor: Index,
        timeout: Option<Duration>,
    ) -> Result<bool, Answer> {
        Ok(self.objects.monitors[monitor].enter_interruptibly(&self.cx, timeout)?)
    }

    fn exit(&mut self, monitor: Index) -> Result<(), Answer> {
        Ok(self.objects.monitors[monitor].exit(&self.cx)?)
    }

    fn wait(&mut self, set: Index, timeout: Option<Duration>) -> Result<bool, Answer> {
        match self.with_set(set, |lock| lock.wait(&self.cx, timeout)) {
            Ok(outcome) => Ok(!outcome.timed_out()),
            Err(WaitError::NotOwner) => Err(Answer::NotOwner),
            Err(WaitError::Interrupted) => Err(Answer::Interrupted),
        }
    }

    fn wait_uninterruptibly(&mut self, set: Index) -> Result<(), Answer> {
        Ok(self.with_set(set, |lock| lock.wait_uninterruptibly(&self.cx, None)).map(drop)?)
    }

    fn notify(&mut self, set: Index) -> Result<(), Answer> {
        Ok(self.with_set(set, |lock| lock.notify(&self.cx))?)
    }

    fn notify_all(&mut self, set: Index) -> Result<(), Answer> {
        Ok(self.with_set(set, |lock| lock.notify_all(&self.cx))?)
    }
}

impl Calls for Raw {
    fn thread(&self) -> Thread {
        self.cx.thread().clone()
    }

    fn interrupted(&self) -> bool {
        self.cx.interrupted()
    }

    fn park(&self, timeout: Option<Duration>) {
        self.cx.park(timeout);
    }

    fn sleep(&self, duration: Duration) -> Result<(), Answer> {
        Ok(self.cx.sleep(duration)?)
    }

    fn join(&self, thread: &Thread, timeout: Option<Duration>) -> Result<bool, Answer> {
        Ok(self.cx.join(thread, timeout)?)
    }
}

impl From<NotOwner> for Answer {
    fn from(_: NotOwner) -> Self {
        Self::NotOwner
    }
}
