//! The smallest executor. A lost wake-up leaves it blocked or spinning, which the checker reports.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

#[cfg(loom)]
#[derive(Default)]
struct Task(loom::sync::Mutex<bool>, loom::sync::Condvar);

#[cfg(loom)]
impl Task {
    fn set_woken(&self) {
        *self.0.lock().unwrap() = true;
        self.1.notify_one();
    }

    fn sleep(&self) {
        let mut woken = self.0.lock().unwrap();
        while !std::mem::take(&mut *woken) {
            woken = self.1.wait(woken).unwrap();
        }
    }
}

/// The search would try each call on shuttle's own mutex at every step of the other threads.
#[cfg(shuttle)]
#[derive(Default)]
struct Task(jmm::Volatile<bool>);

#[cfg(shuttle)]
impl Task {
    fn set_woken(&self) {
        self.0.swap_with(true, jmm::volatile::UpdateMode::Release);
    }

    fn sleep(&self) {
        while !self.0.swap_with(false, jmm::volatile::UpdateMode::Acquire) {
            jmm::hint::spin_loop();
        }
    }
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.set_woken();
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
        task.sleep();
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
