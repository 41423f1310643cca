use std::future::poll_fn;
use std::task::Poll;

use loom::future::{AtomicWaker, block_on};
use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{both, fails, passes};

fn await_flag(looks_again: bool) {
    let (flag, waker) = (AtomicBool::new(false), AtomicWaker::new());
    let set = || {
        flag.store(true, Relaxed);
        waker.wake();
    };
    let ready = poll_fn(|context| {
        let was_set = flag.load(Relaxed);
        waker.register_by_ref(context.waker());
        if was_set || (looks_again && flag.load(Relaxed)) { Poll::Ready(()) } else { Poll::Pending }
    });
    both(set, || block_on(ready));
}

#[test]
fn a_future_must_look_after_it_registers() {
    passes(|| await_flag(true));
    fails("deadlock", || await_flag(false));
}

#[test]
fn a_leaked_waker_is_reported() {
    let message = fails("Arc leaked", || {
        std::mem::forget(block_on(poll_fn(|context| Poll::Ready(context.waker().clone()))));
    });
    assert!(message.contains(file!()), "{message}");
}
