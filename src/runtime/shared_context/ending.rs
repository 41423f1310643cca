//! The end of a thread that is a task, however the task ends.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{self, Poll};

use super::SharedContext;
use crate::sys;

/// Ends the thread when it is dropped.
struct EndOnDrop(SharedContext);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl SharedContext {
    /// The future to spawn for a thread: it runs `body`, and then calls [`end`](Self::end). It does so
    /// too if it panics or is cancelled, even before its first poll.
    pub fn end_after<F: Future>(&self, body: F) -> impl Future<Output = F::Output> + use<F> {
        // As one value, so that `body` is dropped first even if it is never polled.
        let both = (body, EndOnDrop(self.clone()));
        async move {
            let (body, _ending) = std::convert::identity(both);
            body.await
        }
    }

    /// As [`end_after`](Self::end_after), but awaits `last` between the two, however `body` ends. A JVM's `last`
    /// enters the `Thread` object, marks it as ended and notifies its joiners.
    ///
    /// A task that panics or is cancelled can await no more. So it drops `body`, and passes what is left of
    /// `last` to `spawn`, such as `tokio::spawn`. The thread ends when that is done, or has been dropped.
    ///
    /// ```
    /// use jmm::raw::{Context, Header};
    /// use jmm::runtime::SharedContext;
    ///
    /// # #[tokio::main] async fn main() {
    /// static OBJECT: Header = Header::new();
    /// let (cx, main) = (SharedContext::new(Context::new()), SharedContext::new(Context::new()));
    /// let its = cx.clone();
    /// let last = async move {
    ///     let _held = its.synchronized(&OBJECT).await;
    ///     OBJECT.notify_all(&its.lend()).unwrap();
    /// };
    /// let task = tokio::spawn(cx.end_with(std::future::pending::<()>(), last, tokio::spawn));
    /// main.enter(&OBJECT).await;
    /// task.abort();
    /// main.wait(&OBJECT, SharedContext::NO_TIMER).await.unwrap();
    /// # }
    /// ```
    pub fn end_with<F: Future, L: Future<Output = ()>, S: FnOnce(LastStep<L>) -> J, J>(
        &self,
        body: F,
        last: L,
        spawn: S,
    ) -> impl Future<Output = F::Output> + use<F, L, S, J> {
        let step = LastStep { future: Box::pin(last), ending: EndOnDrop(self.clone()) };
        // As in `end_after`.
        let both = (body, Unfinished(Some((step, |step| drop(spawn(step))))));
        async move {
            let (body, mut last) = std::convert::identity(both);
            let output = body.await;
            poll_fn(|task| last.poll(task)).await;
            output
        }
    }
}

/// What is left of a thread whose task has been cancelled or has panicked. See [`SharedContext::end_with`].
#[must_use = "dropping it ends the thread without its last step"]
pub struct LastStep<L> {
    /// First, so that it is dropped before the thread ends.
    future: Pin<Box<L>>,
    ending: EndOnDrop,
}

impl<L: Future<Output = ()>> Future for LastStep<L> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<()> {
        self.future.as_mut().poll(task).map(|()| self.ending.0.end())
    }
}

impl<L> fmt::Debug for LastStep<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LastStep").field(self.ending.0.thread()).finish()
    }
}

/// A last step, and where it goes if it is dropped before it is done.
struct Unfinished<L, S: FnOnce(LastStep<L>)>(Option<(LastStep<L>, S)>);

impl<L: Future<Output = ()>, S: FnOnce(LastStep<L>)> Unfinished<L, S> {
    fn poll(&mut self, task: &mut task::Context<'_>) -> Poll<()> {
        // Taken out, so that a step that panics is not passed on.
        let (mut step, spawn) = self.0.take().expect("it is not polled once it is done");
        let poll = Pin::new(&mut step).poll(task);
        if poll.is_pending() {
            self.0 = Some((step, spawn));
        }
        poll
    }
}

impl<L, S: FnOnce(LastStep<L>)> Drop for Unfinished<L, S> {
    fn drop(&mut self) {
        if let Some((step, spawn)) = self.0.take().filter(|_| !sys::abandoned()) {
            spawn(step);
        }
    }
}
