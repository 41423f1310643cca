//! Polling a future by hand, which shows without threads or timing whether it was woken.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// A future that has been polled, and was not ready.
pub struct Sleeper<'a, T> {
    future: Pin<Box<dyn Future<Output = T> + 'a>>,
    woken: Arc<Woken>,
}

impl<'a, T> Sleeper<'a, T> {
    #[track_caller]
    pub fn new(future: impl Future<Output = T> + 'a) -> Self {
        let mut sleeper = Self { future: Box::pin(future), woken: Arc::default() };
        sleeper.sleep_again();
        sleeper
    }

    pub fn is_woken(&self) -> bool {
        self.woken.0.load(SeqCst)
    }

    pub fn poll(&mut self) -> Poll<T> {
        self.woken.0.store(false, SeqCst);
        let waker = Waker::from(self.woken.clone());
        self.future.as_mut().poll(&mut Context::from_waker(&waker))
    }

    /// Drops the future, and returns whether something still holds its waker.
    pub fn leaks_its_waker(self) -> bool {
        drop(self.future);
        Arc::strong_count(&self.woken) > 1
    }

    #[track_caller]
    pub fn sleep_again(&mut self) {
        assert!(self.poll().is_pending(), "it finished too soon");
    }

    /// The output. The future must have been woken, and be ready.
    #[track_caller]
    pub fn finish(mut self) -> T {
        assert!(self.is_woken(), "nothing woke it");
        let Poll::Ready(output) = self.poll() else { panic!("it was woken, but is not ready") };
        output
    }
}

/// The output of a future that must be ready at its first poll.
#[track_caller]
pub fn at_once<T>(future: impl Future<Output = T>) -> T {
    let polled = std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop()));
    let Poll::Ready(output) = polled else { panic!("it is not ready") };
    output
}
