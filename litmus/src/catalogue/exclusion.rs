//! Mutual exclusion, starting from each lock state.
//!
//! Every sample has its own contexts. With one for each actor, the first revocation would close
//! the owner's gate, and the rest of the batch would never race with a plain store.

use std::sync::Mutex;
use std::time::Duration;

use jmm::LockState::{self, Biased, Fat, Thin, Unlocked};
use jmm::raw::{Context, Header};

use super::machine;
use super::variables::Int;
use super::variables::Mode::Plain;
use crate::{Litmus, Test};

const HELD: &str = "the actor holds the lock";
/// Far more enters than it takes to bias a lock.
const MAX_ENTERS: u32 = 1 << 20;

/// Puts a fresh header in some state, as the first actor.
type Arrange = fn(&Header, &mut Context);

pub(super) fn tests() -> Vec<Test> {
    let mut tests = vec![
        free("unlocked", Unlocked, |_, _| ()).build(),
        held("thin", Thin, |header, cx| header.enter(cx)).build(),
        free("fat", Fat, |header, cx| {
            header.enter(cx);
            // Dropping the ticket releases the lock and does not deflate it.
            drop(header.begin_wait(cx).expect(HELD));
        })
        .build(),
        held("fat-held", Fat, |header, cx| {
            header.enter(cx);
            header.wait(cx, Some(Duration::from_nanos(1))).expect(HELD);
        })
        .build(),
    ];
    if machine::can_bias() {
        let gated = [
            free("biased", Biased, |header, cx| bias(header, cx)),
            held("biased-held", Biased, |header, cx| {
                bias(header, cx);
                header.enter(cx);
            }),
            // A thread that has biased one lock exits its thin locks with a plain store too.
            held("thin-plain-exit", Thin, |header, cx| {
                bias(&Header::new(), cx);
                header.enter(cx);
            }),
        ];
        tests.extend(gated.map(|test| test.preemption_bound(4).build()));
    }
    tests
}

fn bias(header: &Header, cx: &Context) {
    machine::with_quick_bias(|| {
        let biased = (0..MAX_ENTERS).any(|_| {
            header.enter(cx);
            header.exit(cx).expect(HELD);
            header.state() == Biased
        });
        assert!(biased, "the lock never became biased");
    });
}

struct Object {
    header: Header,
    count: Int,
    /// Each actor locks only its own mutex, so they order nothing.
    contexts: [Mutex<Context>; 2],
}

impl Object {
    fn new(state: LockState, arrange: Arrange) -> Self {
        let (header, mut contexts) = (Header::new(), [Context::new(), Context::new()]);
        arrange(&header, &mut contexts[0]);
        assert_eq!(header.state(), state, "the lock is not in the state under test");
        Self { header, count: Int::new(0), contexts: contexts.map(Mutex::new) }
    }

    /// Increments the count under the lock, and returns the count that it found.
    fn increment(&self, actor: usize, entered: bool) -> i32 {
        let cx = self.contexts[actor].lock().expect("one actor uses it, once");
        if !entered {
            self.header.enter(&cx);
        }
        let found = Plain.increment(&self.count);
        self.header.exit(&cx).expect(HELD);
        found
    }
}

fn race(variant: &str, state: LockState, arrange: Arrange, entered: bool) -> Litmus<Object> {
    Litmus::new(format!("exclusion.{variant}"), move || Object::new(state, arrange))
        .actor(move |object| object.increment(0, entered))
        .actor(|object| object.increment(1, false))
        .acceptable([[0, 1]], "the first actor was inside first")
        .forbidden([[0, 0]], "both were inside at once")
}

/// Both actors enter.
fn free(variant: &str, state: LockState, arrange: Arrange) -> Litmus<Object> {
    race(variant, state, arrange, false).acceptable([[1, 0]], "the second actor was inside first")
}

/// The first actor starts inside, so its exit races with the other's enter.
fn held(variant: &str, state: LockState, arrange: Arrange) -> Litmus<Object> {
    race(variant, state, arrange, true).forbidden([[1, 0]], "the second actor entered a held lock")
}
