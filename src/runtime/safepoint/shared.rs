//! A member of a world that runs exactly while its task is being polled.
//!
//! [`SharedMutator::run`] polls the task's own future only while the member is running, or has itself
//! stopped the world. So that future can't await a stop: once it was pending, its own request would
//! keep it from being polled. It leaves a [`Stop::Wanted`] instead, and `run` makes the request.
//! The same goes for a handshake, which it leaves as a [`PendingHandshake`].

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::{fmt, mem};

use super::data::Attached;
use super::protocol::{Purpose, Request, Shared, Target};
use super::{MemberHandle, SafeRegion, Stopped};
use crate::internal::UntrackedMutex;
use crate::monitor::AwaitedTicket;
use crate::runtime::SharedContext;
use crate::sys::Ordering::{Acquire, Relaxed, Release};
use crate::sys::{self, AtomicU32, OnDrop, local_cell};
use crate::thread::mark::ThreadMark;

local_cell! {
    /// The addresses of the world and the member that the calling OS thread is polling, or zeros.
    static POLLING: (usize, usize) = (0, 0);
}

pub(super) fn is_polling_in(world: &Shared) -> bool {
    POLLING.get().0 == world.address()
}

pub(super) fn is_polling(member: &Target) -> bool {
    POLLING.get().1 == member.address()
}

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
    run_state: Arc<RunState>,
    /// The OS thread that is polling or dropping the task's future, unless the data is on loan.
    poller: ThreadMark,
    stop: UntrackedMutex<Stop>,
    handshakes: UntrackedMutex<Vec<PendingHandshake>>,
}

// SAFETY: only the one thread that `poller` names reaches the data, as with a mutex.
unsafe impl<T: Send> Sync for SharedMutator<T> {}

#[derive(Default)]
enum Stop {
    #[default]
    None,
    Wanted(Purpose),
    /// The stop is ready, and ends unless the next poll takes it. `None` means that another thread has collected
    /// instead. The member is marked as running already, so it need not wait when the stop ends.
    Granted(Purpose, Option<Request>),
}

/// What a task learns when it asks `run` for a stop.
enum StopAnswer {
    NotYet,
    Granted(Request),
    CollectedByAnother,
}

/// A handshake that `run` awaits in a safe region, before it polls the task's own future again.
type PendingHandshake = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Allows one `run` at a time. Detaches the member once its thread has ended and no `run` is under way.
struct RunState {
    state: AtomicU32,
    member: Target,
}

impl RunState {
    const IN_RUN: u32 = 1;
    const ENDED: u32 = 2;

    fn begin_run(&self) {
        // Acquire: pairs with the release in `end_run`.
        match self.state.compare_exchange(0, Self::IN_RUN, Acquire, Relaxed) {
            Ok(_) => {}
            Err(Self::IN_RUN) => panic!("jmm: two runs of one SharedMutator overlap"),
            Err(_) => panic!("jmm: the thread of this SharedMutator has ended"),
        }
    }

    fn end_run(&self) {
        // Release: pairs with the acquires in `begin_run` and `end_thread`.
        if self.state.fetch_and(!Self::IN_RUN, Release) & Self::ENDED != 0 {
            self.member.detach();
        }
    }

    fn end_thread(&self) {
        // Acquire: pairs with `end_run`, so that the last run happens-before later stops.
        if self.state.fetch_or(Self::ENDED, Acquire) == 0 {
            self.member.detach();
        }
    }
}

impl<T> SharedMutator<T> {
    /// Takes a member from [`World::attach`](super::World::attach). Dropping the result detaches it.
    #[must_use]
    pub fn new(region: SafeRegion<T>) -> Self {
        let member = region.0.membership.target();
        Self {
            attached: region.0,
            run_state: Arc::new(RunState { state: AtomicU32::new(0), member }),
            poller: ThreadMark::new(),
            stop: UntrackedMutex::new(Stop::None),
            handshakes: UntrackedMutex::new(Vec::new()),
        }
    }

    /// As [`new`](Self::new), for the thread of `cx`. Dumps know the member as that thread, and it detaches
    /// just before that ends, however long the result is kept. A [`run`](Self::run) that is under way puts
    /// that off until it is over.
    ///
    /// ```
    /// use jmm::runtime::{SharedContext, SharedMutator, World};
    ///
    /// let (world, cx) = (World::new(), SharedContext::new(jmm::raw::Context::new()));
    /// let _mutator = SharedMutator::for_thread(world.attach(), &cx);
    /// cx.end();
    /// assert!(world.members().is_empty());
    /// ```
    ///
    /// # Panics
    /// As a call of `cx` does.
    #[must_use]
    #[track_caller]
    pub fn for_thread(region: SafeRegion<T>, cx: &SharedContext) -> Self {
        let mutator = Self::new(region);
        mutator.run_state.member.set_thread(cx.thread());
        let run_state = Arc::downgrade(&mutator.run_state);
        cx.before_end(move || {
            if let Some(run_state) = run_state.upgrade() {
                run_state.end_thread();
            }
        });
        mutator
    }

    /// The handle by which other threads make handshakes with this one, or suspend it.
    #[must_use]
    pub fn handle(&self) -> MemberHandle<T> {
        self.attached.handle()
    }

    /// Runs `future` as a mutator. The result is `Send` if `future` is. Once woken it must be polled
    /// or dropped, since the next stop waits for it.
    ///
    /// If it is cancelled after its first poll, `future` is dropped as a mutator too, so its guards can
    /// exit monitors in the heap. That blocks while the world is stopped. So a task must not keep a
    /// [`Stopped`] across an await, and the stops for tasks lend theirs only to a closure.
    ///
    /// # Panics
    /// If another `run` of this mutator is under way, or [its thread](Self::for_thread) has ended.
    ///
    /// A cancel panics, and leaks `future`, if its own OS thread has made a stop that does not end
    /// within three seconds. That is how a task that keeps the result of
    /// [`World::stop`](super::World::stop) across an await shows.
    pub async fn run<F: Future>(&self, future: F) -> F::Output {
        self.run_state.begin_run();
        let membership = &self.attached.membership;
        let _after_its_drop = OnDrop(|| {
            self.poller.clear();
            membership.stop_running();
            self.run_state.end_run();
        });
        let mut body = Body { mutator: self, future: Some(Box::pin(future)) };
        let future = body.future.as_mut().expect("only its drop takes it");

        // The task's place in a monitor's queue, so that others can pass it there while it is held.
        let mut ticket: Option<AwaitedTicket> = None;
        membership.start_running_async(None).await;
        loop {
            self.poller.set();
            let polled = poll_fn(|task| {
                let outer = POLLING.get();
                POLLING.set((membership.world.address(), self.run_state.member.address()));
                let _restored = OnDrop(|| POLLING.set(outer));
                Poll::Ready(AwaitedTicket::left_by(|| future.as_mut().poll(task)))
            });
            match polled.await {
                (Poll::Ready(output), _) => return output,
                // This poll may have skipped the branch that has the ticket.
                (Poll::Pending, left) => ticket = left.or(ticket),
            }
            self.poller.clear();
            if let Some(purpose) = self.take_wanted_stop() {
                let request = self.await_stop(purpose, ticket).await;
                *self.stop.lock() = Stop::Granted(purpose, request);
            } else {
                membership.stop_running();
                self.await_handshakes_or_a_wake_up().await;
                membership.start_running_async(ticket).await;
            }
        }
    }

    /// A safepoint, for loops' back edges. It is ready at once unless a stop or a handshake wants this task.
    #[inline]
    pub async fn poll(&self) {
        if self.attached.membership.is_wanted() {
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

    /// [`MemberHandle::handshake`] for a task, which may be its own target. The task is in a safe region
    /// meanwhile, and none of it is polled. So `work` can't borrow from it.
    ///
    /// # Panics
    /// As [`with_data`](Self::with_data).
    pub async fn handshake<R: Send + 'static>(
        &self,
        target: &MemberHandle<T>,
        work: impl FnOnce(&mut T) -> R + Send + 'static,
    ) -> Option<R>
    where
        T: Send + 'static,
    {
        // The outer option is `Some` once the handshake is over.
        let result: Arc<UntrackedMutex<Option<Option<R>>>> = Arc::new(UntrackedMutex::new(None));
        let target = target.clone();
        let place = Arc::downgrade(&result);
        let handshake = async move {
            // The task may have dropped the call in the poll in which it made it.
            if let Some(place) = place.upgrade() {
                let result = target.handshake_async(work).await;
                *place.lock() = Some(result);
            }
        };
        self.exclusively(|| self.handshakes.lock().push(Box::pin(handshake)));
        loop {
            pending_once(true).await;
            if let Some(result) = result.lock().take() {
                return result;
            }
        }
    }

    async fn in_stop<R>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&mut Stopped<'_, T>) -> R,
    ) -> Option<R> {
        loop {
            match self.exclusively(|| self.take_granted_stop(purpose)) {
                StopAnswer::Granted(request) => {
                    return Some(self.exclusively(|| Stopped::new(request).run(work)));
                }
                StopAnswer::CollectedByAnother => return None,
                StopAnswer::NotYet => pending_once(true).await,
            }
        }
    }

    /// Takes what `run` has granted, or asks for it. Another branch of the task may have asked first.
    fn take_granted_stop(&self, purpose: Purpose) -> StopAnswer {
        let mut stop = self.stop.lock();
        *stop = match mem::take(&mut *stop) {
            Stop::Granted(granted, request) if granted == purpose => {
                return request.map_or(StopAnswer::CollectedByAnother, StopAnswer::Granted);
            }
            Stop::None => Stop::Wanted(purpose),
            other => other,
        };
        StopAnswer::NotYet
    }

    /// For a running member, which is running again afterwards.
    async fn await_stop(&self, purpose: Purpose, ticket: Option<AwaitedTicket>) -> Option<Request> {
        let membership = &self.attached.membership;
        loop {
            let request = match purpose {
                Purpose::Collection => membership.request_or_join_collection(),
                Purpose::Other => Some(membership.request()),
            };
            let Some(request) = request else {
                membership.resumed(ticket).await;
                return None;
            };
            membership.stop_running();
            request.all_stopped().await;
            if membership.start_running_in_own_stop() {
                return Some(request);
            }
            // It has been suspended meanwhile, and asks again when that is over.
            drop(request);
            membership.start_running_async(ticket).await;
        }
    }

    async fn await_handshakes_or_a_wake_up(&self) {
        let handshakes = self.take_handshakes();
        if handshakes.is_empty() {
            pending_once(false).await;
        }
        for handshake in handshakes {
            handshake.await;
        }
    }

    fn take_handshakes(&self) -> Vec<PendingHandshake> {
        mem::take(&mut self.handshakes.lock())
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
        drop((self.mutator.take_stop(), self.mutator.take_handshakes()));
        if self.mutator.poller.is_mine() {
            return;
        }
        if !self.mutator.attached.membership.start_running_out_of_turn() {
            mem::forget(self.future.take());
            panic!(
                "jmm: a cancelled task waits for a stop or a handshake that its own thread has made. \
                 Don't keep a `Stopped` across an await, or while you drop a task."
            );
        }
        self.mutator.poller.set();
    }
}

/// Ready at its second poll, which it asks for only if `wakes`.
fn pending_once(wakes: bool) -> impl Future<Output = ()> {
    let mut was_polled = false;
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
