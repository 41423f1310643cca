//! `Header` and `Context`.

use std::sync::Arc;
use std::time::Duration;

use jmm::LockState;
use jmm::raw::{Context, Header, NotOwner, WaitError};
use jmm::thread::Thread;

use super::{Api, Calls};
use crate::script::Index;
use crate::view::Answer;

pub struct Raw {
    cx: Context,
    headers: Arc<[Header]>,
}

impl Api for Raw {
    type Monitor = Header;

    fn state(header: &Header) -> LockState {
        header.state()
    }

    fn spawn(headers: Arc<[Header]>, body: impl FnOnce(&mut dyn Calls) + Send + 'static) -> Thread {
        let cx = Context::new();
        let thread = cx.thread().clone();
        std::thread::spawn(move || body(&mut Self { cx, headers }));
        thread
    }
}

impl Calls for Raw {
    fn thread(&self) -> Thread {
        self.cx.thread().clone()
    }

    fn holds(&self, monitor: Index) -> bool {
        self.headers[monitor].is_held_by(&self.cx)
    }

    fn enter(&mut self, monitor: Index) {
        self.headers[monitor].enter(&self.cx);
    }

    fn exit(&mut self, monitor: Index) -> Result<(), Answer> {
        Ok(self.headers[monitor].exit(&self.cx)?)
    }

    fn wait(&self, monitor: Index, timeout: Option<Duration>) -> Result<(), Answer> {
        self.headers[monitor].wait(&self.cx, timeout).map(drop).map_err(|error| match error {
            WaitError::NotOwner => Answer::NotOwner,
            WaitError::Interrupted => Answer::Interrupted,
        })
    }

    fn notify(&self, monitor: Index) -> Result<(), Answer> {
        Ok(self.headers[monitor].notify(&self.cx)?)
    }

    fn notify_all(&self, monitor: Index) -> Result<(), Answer> {
        Ok(self.headers[monitor].notify_all(&self.cx)?)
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
