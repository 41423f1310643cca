//! The smallest executor. A lost wake-up leaves it blocked, which the checker reports.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

#[cfg(loom)]
use loom::sync::{Condvar, Mutex};
#[cfg(shuttle)]
use shuttle::sync::{Condvar, Mutex};

#[derive(Default)]
struct Task {
    woken: Mutex<bool>,
    wake: Condvar,
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        *self.woken.lock().unwrap() = true;
        self.wake.notify_one();
    }
}

/// Polls `future` once, and again only after each wake-up.
pub fn run<F: Future>(future: F) -> F::Output {
    let (mut future, task) = (pin!(future), Arc::new(Task::default()));
    let waker = Waker::from(Arc::clone(&task));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        let mut woken = task.woken.lock().unwrap();
        while !std::mem::take(&mut *woken) {
            woken = task.wake.wait(woken).unwrap();
        }
    }
}

/// Polls `future` with a waker that wakes nothing.
pub fn poll_once<F: Future>(future: Pin<&mut F>) -> Option<F::Output> {
    match future.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    }
}

/// Polls `future` once, and drops it.
pub fn cancel<F: Future>(future: F) -> Option<F::Output> {
    poll_once(pin!(future))
}

/// A timer that fires at its second poll.
pub fn timer() -> impl Future<Output = ()> {
    let mut polled = false;
    std::future::poll_fn(move |task| {
        if std::mem::replace(&mut polled, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
}
