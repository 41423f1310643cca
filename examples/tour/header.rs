//! One header, as a runtime uses it, through every lock state.

use jmm::LockState;
use jmm::raw::{Context, Header};

pub fn show_each_state() {
    // A context is a language thread. It needs no OS thread of its own.
    let (header, first, mut second) = (Header::new(), Context::new(), Context::new());
    let hash = header.identity_hash(&first);
    let show = |expected: LockState, why: &str| {
        assert_eq!(header.state(), expected);
        println!("  {:#018x}  {:<8}  {why}", header.to_bits(), format!("{expected:?}"));
    };
    let exit = |cx: &Context| header.exit(cx).expect("it was entered");

    show(LockState::Unlocked, "new, and hashed");
    header.enter(&first);
    show(LockState::Thin, "one thread has entered");

    let biased_after = (1..100_000).find(|_| {
        exit(&first);
        header.enter(&first);
        header.state() == LockState::Biased
    });
    match biased_after {
        Some(locks) => show(LockState::Biased, &format!("it has come back {locks} times")),
        None => show(LockState::Thin, "this process has no heavy fence, so nothing is biased"),
    }

    let ticket = header.begin_enter(&mut second).expect("the lock is held");
    show(LockState::Fat, "a second thread is queued");
    exit(&first);
    ticket.block();
    exit(&second);
    show(LockState::Unlocked, "both have left");
    assert_eq!(header.identity_hash(&second), hash);
}
