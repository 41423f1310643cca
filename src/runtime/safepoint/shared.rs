//! A member of a world that runs exactly while its task is being polled.
//!
//! [`SharedMutator::run`] polls the task's own future only while the member is running, or has itself
//! stopped the world. So that future can't await a stop: once it was pending, its own request would
//! keep it from being polled. It leaves a [`Stop::Wanted`] instead, and `run` makes the request.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;
use std::{fmt, mem};

use super::data::Attached;
use super::protocol::{Membership, Purpose, Request};
use super::{SafeRegion, Stopped};
use crate::sys::Ordering::{Acquire, Release};
use crate::sys::{self, AtomicBool, OnDrop, UntrackedMutex};
use crate::thread::mark::ThreadMark;

/// A [`Mutator`](super::Mutator) for a task, which can live in an `Arc`. The task may touch the heap
/// inside [`run`](Self::run), and is in a safe region whenever that is pending. So it may await
/// anything, and **objects can move at every await**.
///
/// ```
/// use jmm::runtime::{SharedMutator, World};
///
/// # #[tokio::main] async fn main() {
/// let mutator = SharedMutator::new(World::with_member_data().attach_with(vec![1]));
/// let task = async {
///     tokio::task::yield_now().await;
///     mutator.poll().await;
///     mutator.collect(|stopped| stopped.members().for_each(|roots| roots.push(2))).await;
///     mutator.with_data(|roots| roots.len())
/// };
/// assert_eq!(mutator.run(task).await, 2);
/// # }
/// ```
pub struct SharedMutator<T = ()> {
    pub(super) attached: Attached<T>,
    /// Set while a `run` is under way.
    is_taken: AtomicBool,
    /// The OS thread that is polling or dropping the task's future, unless the data is on loan.
    poller: ThreadMark,
    stop: UntrackedMutex<Stop>,
}

// SAFETY: only the one thread that `poller` names reaches the data, as with a mutex.
unsafe impl<T: Send> Sync for SharedMutator<T> {}

#[derive(Default)]
enum Stop {
    #[default]
    None,
    Wanted(Purpose),
    /// For one poll. There is no request if another thread has collected instead. The member is
    /// paused, so it runs as soon as the request is dropped.
    Granted(Purpose, Option<Request>),
}

impl<T> SharedMutator<T> {
    /// Takes a member from [`World::attach`](super::World::attach). Dropping the result detaches it.
    #[must_use]
    pub fn new(region: SafeRegion<T>) -> Self {
        Self {
            attached: region.0,
            is_taken: AtomicBool::new(false),
            poller: ThreadMark::new(),
            stop: UntrackedMutex::new(Stop::None),
        }
    }

    /// Runs `future` as a mutator. The result is `Send` if `future` is. Once woken it must be polled
    /// or dropped, since the next stop waits for it.
    ///
    /// If it is cancelled after its first poll, `future` is dropped as a mutator too, so its guards can
    /// exit monitors in the heap. That blocks while the world is stopped. So a task must not keep a
    /// [`Stopped`] across an await, and the stops for tasks lend theirs only to a closure.
    ///
    /// # Panics
    /// If another `run` of this mutator is under way.
    ///
    /// A cancel panics, and leaks `future`, if its own OS thread has made a stop that does not end
    /// within three seconds. That is how a task that keeps the result of
    /// [`World::stop`](super::World::stop) across an await shows.
    pub async fn run<F: Future>(&self, future: F) -> F::Output {
        // Acquire: pairs with the release below.
        assert!(!self.is_taken.swap(true, Acquire), "jmm: two runs of one SharedMutator overlap");
        let membership: &Membership = &self.attached.membership;
        let _after_its_drop = OnDrop(|| {
            self.poller.clear();
            membership.stop_running();
            // Release: pairs with the acquire above.
            self.is_taken.store(false, Release);
        });
        let mut body = Body { mutator: self, future: Some(Box::pin(future)) };
        let future: &mut Pin<Box<F>> = body.future.as_mut().expect("only its drop takes it");

        membership.start_running_async().await;
        loop {
            self.poller.set();
            let polled = poll_fn(|task| Poll::Ready(future.as_mut().poll(task)));
            if let Poll::Ready(output) = polled.await {
                return output;
            }
            self.poller.clear();
            if let Some(purpose) = self.take_wanted_stop() {
                let request: Option<Request> = self.await_stop(purpose).await;
                *self.stop.lock() = Stop::Granted(purpose, request);
            } else {
                membership.stop_running();
                pending_once(false).await;
                membership.start_running_async().await;
            }
        }
    }

    /// A safepoint, for loops' back edges. It is ready at once unless a stop is requested.
    #[inline]
    pub async fn poll(&self) {
        if self.attached.membership.is_stop_requested() {
            pending_once(true).await;
        }
    }

    /// Lends the data that the member was [attached with](super::World::attach_with).
    ///
    /// # Panics
    /// Outside [`run`](Self::run), or inside a closure that was given to this mutator.
    #[track_caller]
    pub fn with_data<R>(&self, body: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: this thread is inside a poll of `run`, so the member is running or holds the stop,
        // which lends the data only inside `exclusively` too.
        self.exclusively(|| body(unsafe { &mut *self.attached.data.exclusive() }))
    }

    /// [`Mutator::stop_world`](super::Mutator::stop_world) for a task.
    ///
    /// # Panics
    /// As [`with_data`](Self::with_data).
    pub async fn stop_world<R>(&self, work: impl FnOnce(&mut Stopped<'_, T>) -> R) -> R {
        self.in_stop(Purpose::Other, work).await.expect("only a collection is shared")
    }

    /// [`Mutator::collect`](super::Mutator::collect) for a task. If it is cancelled, the threads that
    /// wait for its collection go on without one.
    ///
    /// # Panics
    /// As [`with_data`](Self::with_data).
    pub async fn collect<R>(&self, work: impl FnOnce(&mut Stopped<'_, T>) -> R) -> Option<R> {
        self.in_stop(Purpose::Collection, work).await
    }

    async fn in_stop<R>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&mut Stopped<'_, T>) -> R,
    ) -> Option<R> {
        loop {
            match self.exclusively(|| self.claim_stop(purpose)) {
                Some(request) => {
                    return request.map(|it| self.exclusively(|| Stopped::new(it).run(work)));
                }
                None => pending_once(true).await,
            }
        }
    }

    /// Takes what `run` has granted, or asks for it. Another branch of the task may have asked first.
    fn claim_stop(&self, purpose: Purpose) -> Option<Option<Request>> {
        let mut stop = self.stop.lock();
        *stop = match mem::take(&mut *stop) {
            Stop::Granted(granted, request) if granted == purpose => return Some(request),
            Stop::None => Stop::Wanted(purpose),
            other => other,
        };
        None
    }

    /// For a running member.
    async fn await_stop(&self, purpose: Purpose) -> Option<Request> {
        let membership: &Membership = &self.attached.membership;
        let request: Option<Request> = match purpose {
            Purpose::Collection => membership.request_or_join_collection(),
            Purpose::Other => Some(membership.request()),
        };
        if let Some(request) = &request {
            membership.stop_running();
            request.all_stopped().await;
            membership.begin_pause();
        } else {
            membership.resumed().await;
        }
        request
    }

    fn take_stop(&self) -> Stop {
        mem::take(&mut self.stop.lock())
    }

    /// This also ends a stop that was granted and not claimed.
    fn take_wanted_stop(&self) -> Option<Purpose> {
        if let Stop::Wanted(purpose) = self.take_stop() { Some(purpose) } else { None }
    }

    #[track_caller]
    fn exclusively<R>(&self, body: impl FnOnce() -> R) -> R {
        assert!(
            self.poller.is_mine(),
            "jmm: a SharedMutator is used outside its `run`, or inside one of its own closures"
        );
        self.poller.clear();
        let _restored = OnDrop(|| self.poller.set());
        body()
    }
}

/// The future that a `run` was given, which is dropped as a mutator or not at all.
struct Body<'a, T, F> {
    mutator: &'a SharedMutator<T>,
    /// Boxed, so that it can be leaked.
    future: Option<Pin<Box<F>>>,
}

impl<T, F> Drop for Body<'_, T, F> {
    fn drop(&mut self) {
        if sys::abandoned() {
            return;
        }
        drop(self.mutator.take_stop());
        if self.mutator.poller.is_mine() {
            return;
        }
        if !self.mutator.attached.membership.start_running_out_of_turn() {
            mem::forget(self.future.take());
            panic!(
                "jmm: a cancelled task waits for a stop that its own thread has made. \
                 Don't keep a `Stopped` across an await, or while you drop a task."
            );
        }
        self.mutator.poller.set();
    }
}

/// Ready at its second poll, which it asks for only if `wakes`.
fn pending_once(wakes: bool) -> impl Future<Output = ()> {
    let mut was_polled: bool = false;
    poll_fn(move |task| {
        if mem::replace(&mut was_polled, true) {
            return Poll::Ready(());
        }
        if wakes {
            task.waker().wake_by_ref();
        }
        Poll::Pending
    })
}

impl<T> fmt::Debug for SharedMutator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedMutator").finish_non_exhaustive()
    }
}
