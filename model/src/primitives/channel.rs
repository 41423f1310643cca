//! The order and the edges of a channel with no bound and one receiver. Its user keeps the messages.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::primitive::{Edge, Primitive, PrimitiveCall, PrimitiveState};
use crate::basics::{Effect, Object};
use crate::execution::Here;
use crate::machine::blocking;
use crate::machine::variable::Variable;

pub struct Channel(Primitive<State>);

struct State {
    sendings: RefCell<VecDeque<Edge>>,
    senders: Cell<usize>,
    /// The drop of each sender that has gone.
    leavings: RefCell<Vec<Edge>>,
    has_receiver: Cell<bool>,
    /// Counts the messages that have been sent, and the senders that have gone. A look that does not block may have a
    /// stale view of both.
    news: Variable,
    received: Cell<u64>,
}

/// The units of `news`.
const MESSAGE: u64 = 1;
const LEAVING: u64 = 1 << 32;

impl PrimitiveState for State {
    const IS_USERS: bool = false;

    fn new(_here: &Here, _object: Object) -> Self {
        Self {
            sendings: RefCell::default(),
            senders: Cell::new(1),
            leavings: RefCell::default(),
            has_receiver: Cell::new(true),
            news: Variable::reachable(0),
            received: Cell::new(0),
        }
    }

    fn awaited(&self) -> String {
        "a message on a channel".to_owned()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Received {
    Message,
    Nothing,
    Disconnected,
}

/// Each call runs its closure, which moves the messages, in its own step.
impl Channel {
    #[allow(clippy::new_without_default, reason = "only jmm-loom makes one")]
    pub const fn new() -> Self {
        Self(Primitive::new())
    }

    /// `push` is not run if the receiver has gone.
    pub fn send(&self, mut push: impl FnMut()) {
        let has_sent = self.0.call(|call| {
            call.step();
            call.write();
            call.note_change("send");
            if call.has_receiver.get() {
                push();
                add_news(call, MESSAGE);
                call.sendings.borrow_mut().push_back(call.edge());
                call.wake_all();
            }
        });
        // After a failure, an error would make a destructor that expects none panic again.
        if has_sent.is_none() {
            push();
        }
    }

    /// With `Some(Duration::ZERO)` it does not block.
    pub fn receive(&self, timeout: Option<Duration>) -> Received {
        let received = self.0.call(|call| {
            if timeout == Some(Duration::ZERO) {
                call.here.execution.note_try();
                call.step();
                call.write();
                let news = call.in_same_step(|| call.news.access(Effect::Load, Relaxed));
                if news.is_stale && news.value % LEAVING <= call.received.get() {
                    call.note("finds, by a STALE view, no message in");
                    return Received::Nothing;
                }
            } else {
                call.await_ready(timeout, || {
                    !call.sendings.borrow().is_empty() || call.senders.get() == 0
                });
            }
            let learn =
                if timeout.is_none() { PrimitiveCall::follow } else { PrimitiveCall::acquire };
            if let Some(sending) = call.sendings.borrow_mut().pop_front() {
                learn(call, &sending);
                call.received.update(|received| received + 1);
                call.note_change("receive");
                return Received::Message;
            }
            call.note("finds no message in");
            if call.senders.get() > 0 {
                return Received::Nothing;
            }
            for leaving in &*call.leavings.borrow() {
                learn(call, leaving);
            }
            Received::Disconnected
        });
        received.unwrap_or_else(|| match timeout {
            Some(Duration::ZERO) => Received::Nothing,
            _ => blocking::give_up(&blocking::about_to_block()),
        })
    }

    /// The caller has a sender already, so nobody can tell when this happens.
    pub fn add_sender(&self) {
        self.0.state().senders.update(|senders| senders + 1);
    }

    pub fn drop_sender(&self) {
        self.0.call(|call| {
            call.step();
            call.read();
            call.note_change("drops a sender of");
            add_news(call, LEAVING);
            call.leavings.borrow_mut().push(call.edge());
            call.senders.update(|senders| senders - 1);
            if call.senders.get() == 0 {
                call.wake_all();
            }
        });
    }

    /// The caller then drops the messages that are left.
    pub fn drop_receiver(&self) {
        self.0.call(|call| {
            call.step();
            call.write();
            call.note_change("drops the receiver of");
            call.has_receiver.set(false);
            for sending in call.sendings.take() {
                call.acquire(&sending);
            }
        });
    }
}

fn add_news(call: &PrimitiveCall<'_, State>, unit: u64) {
    if call.here.execution.facts.has_tries {
        call.in_same_step(|| call.news.access(Effect::Update(&|news| news + unit), Relaxed));
    }
}
