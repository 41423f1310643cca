//! Polling a future by hand, which shows without threads or timing whether it was woken.

use std::future::pending;
use std::pin::Pin;
use std::task::Poll;

use tokio_test::assert_ready;
use tokio_test::task::{Spawn, spawn};

/// A future that has been polled, and was not ready.
pub struct Sleeper<'a, T>(Spawn<Pin<Box<dyn Future<Output = T> + 'a>>>);

impl<'a, T> Sleeper<'a, T> {
    #[track_caller]
    pub fn new(future: impl Future<Output = T> + 'a) -> Self {
        let mut sleeper = Self(spawn(Box::pin(future)));
        sleeper.sleep_again();
        sleeper
    }

    pub fn is_woken(&self) -> bool {
        self.0.is_woken()
    }

    pub fn poll(&mut self) -> Poll<T> {
        self.0.poll()
    }

    /// Drops the future, and returns whether something still holds its waker.
    pub fn leaks_its_waker(mut self) -> bool
    where
        T: 'a,
    {
        *self.0 = Box::pin(pending());
        self.0.waker_ref_count() > 1
    }

    #[track_caller]
    pub fn sleep_again(&mut self) {
        assert!(self.poll().is_pending(), "it finished too soon");
    }

    /// The output. The future must have been woken, and be ready.
    #[track_caller]
    pub fn finish(mut self) -> T {
        assert!(self.is_woken(), "nothing woke it");
        assert_ready!(self.poll(), "it was woken, but is not ready")
    }
}

/// The output of a future that must be ready at its first poll.
#[track_caller]
pub fn at_once<T>(future: impl Future<Output = T>) -> T {
    assert_ready!(spawn(future).poll())
}
