//! How one thread is put to sleep and woken, whether it blocks or awaits.
//!
//! A signal only says "look again". Whoever changes what a thread waits for raises its signal
//! afterwards, and the thread checks its own condition before each sleep. So a stale signal costs
//! one more look, and the signal is never the park permit.

use std::mem;
use std::task::{self, Poll, Waker};

use crossbeam_utils::CachePadded;

use super::current;
use crate::sys::hidden::{Condvar, Mutex};
use crate::sys::section::generation;
use crate::sys::{self, Deadline, Untracked};

pub(crate) struct Signal {
    sleeper: Mutex<Sleeper>,
    wake: Condvar,
    /// Set while a thread waits on `wake`.
    blocked_in: Generation,
    /// For dumps: while an OS thread sleeps here, the id of the context that is current on it, or zero.
    sleeps_as: Untracked,
    /// A copy of `raised` to spin on, apart from all else that a waking thread writes.
    hint: CachePadded<Untracked>,
    edges: sys::hooks::SignalEdges,
}

#[derive(Default)]
struct Sleeper {
    raised: bool,
    blocked: bool,
    /// Where the thread is blocked, if not on its own condition variable.
    crowd: Option<&'static Broadcast>,
    waker: Option<Waker>,
}

/// The [`generation`] of the process in which a thread has waited on a condition variable, or zero.
/// A `fork` can catch such a thread with the mutex held, so the child must leave that alone.
#[derive(Default)]
struct Generation(Untracked);

impl Generation {
    /// Under the mutex.
    fn set_to_now(&self) {
        self.0.set(generation());
    }

    #[inline]
    fn is_before_fork(&self) -> bool {
        let noted: u64 = self.0.get();
        noted != 0 && noted != generation()
    }
}

/// A place where many threads sleep, so that one system call wakes them all.
///
/// Raising the signal of any of them wakes every one. Those whose own signals are not raised go on
/// sleeping alone, so a thread is disturbed at most once for each time that it comes here.
pub(crate) struct Broadcast(Mutex<()>, Condvar, Generation);

impl Broadcast {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(()), Condvar::new(), Generation::default())
    }

    fn wake(&self) {
        // A thread that has said that it sleeps here holds the lock until it does.
        drop(self.0.lock());
        self.1.notify_all();
    }
}

impl Signal {
    pub(crate) fn new() -> Self {
        Self {
            sleeper: Mutex::new(Sleeper::default()),
            wake: Condvar::new(),
            blocked_in: Generation::default(),
            sleeps_as: Untracked::new(0),
            hint: CachePadded::default(),
            edges: sys::hooks::SignalEdges::default(),
        }
    }

    /// May run a waker, so the caller must hold no lock.
    pub(crate) fn raise(&self) {
        Self::raise_all([self]);
    }

    /// As [`raise`](Self::raise) on each.
    #[inline]
    pub(crate) fn raise_all<'a>(signals: impl IntoIterator<Item = &'a Self>) {
        let mut last: Option<&Broadcast> = None;
        for crowd in signals.into_iter().filter_map(Self::raise_unless_in_crowd) {
            if let Some(other) = last.replace(crowd).filter(|&it| !std::ptr::eq(it, crowd)) {
                other.wake();
            }
        }
        last.into_iter().for_each(Broadcast::wake);
    }

    /// Raises the signal. If the thread sleeps in a crowd, the caller must wake that.
    fn raise_unless_in_crowd(&self) -> Option<&'static Broadcast> {
        self.edges.release();
        if self.blocked_in.is_before_fork() {
            return None;
        }
        let mut sleeper = self.sleeper.lock();
        sleeper.raised = true;
        let (blocked, waker) = (mem::take(&mut sleeper.blocked), sleeper.waker.take());
        let crowd = sleeper.crowd.take();
        self.hint.set(1);
        drop(sleeper);
        if blocked {
            self.wake.notify_one();
        }
        if let Some(waker) = waker {
            // The caller may have others to wake, or a ticket to hand over.
            sys::without_unwinding(|| waker.wake());
        }
        crowd.filter(|crowd| !crowd.2.is_before_fork())
    }

    /// In the child of a `fork`, for a thread that has vanished: nothing runs its waker from now on.
    pub(super) fn abandon(&self) {
        self.blocked_in.0.set(u64::MAX);
    }

    /// Whether [`sleep`](Self::sleep) would probably return at once.
    pub(crate) fn looks_raised(&self) -> bool {
        self.hint.get() != 0
    }

    pub(super) fn sleeps_as(&self) -> u64 {
        self.sleeps_as.get()
    }

    /// Runs `wait`, which blocks the calling OS thread.
    fn asleep<R>(&self, wait: impl FnOnce() -> R) -> R {
        self.sleeps_as.set(current::context_id());
        let result = wait();
        self.sleeps_as.set(0);
        result
    }

    /// Blocks until the signal is raised, and lowers it. Returns whether `deadline` has passed.
    pub(crate) fn sleep(&self, deadline: Deadline) -> bool {
        let mut timed_out = deadline.has_passed();
        let mut sleeper = self.sleeper.lock();
        sleeper.crowd = None;
        while !sleeper.raised && !timed_out {
            sleeper.blocked = true;
            self.blocked_in.set_to_now();
            (sleeper, timed_out) = self.asleep(|| self.wake.wait(&self.sleeper, sleeper, deadline));
            self.blocked_in.0.set(0);
        }
        (sleeper.raised, sleeper.blocked) = (false, false);
        self.hint.set(0);
        drop(sleeper);
        self.edges.acquire();
        timed_out
    }

    /// As [`sleep`](Self::sleep), but at first together with the others in `crowd`.
    pub(crate) fn sleep_in_crowd(&self, crowd: &'static Broadcast, deadline: Deadline) -> bool {
        if crowd.2.is_before_fork() {
            return self.sleep(deadline);
        }
        let (guard, mut sleeper) = (crowd.0.lock(), self.sleeper.lock());
        crowd.2.set_to_now();
        let sleeps = !sleeper.raised;
        sleeper.crowd = sleeps.then_some(crowd);
        drop(sleeper);
        if !sleeps {
            drop(guard);
        } else if self.asleep(|| crowd.1.wait(&crowd.0, guard, deadline).1) {
            self.sleeper.lock().crowd = None;
            return true;
        }
        self.sleep(deadline)
    }

    /// Blocks until `check` gives a result. It is told whether the deadline has passed, and if it
    /// then still gives none, the wait goes on without one.
    pub(crate) fn block_on<R>(
        &self,
        deadline: Deadline,
        mut check: impl FnMut(bool) -> Option<R>,
    ) -> R {
        let mut timed_out = false;
        loop {
            if let Some(result) = check(timed_out) {
                return result;
            }
            timed_out |= self.sleep(if timed_out { Deadline::NEVER } else { deadline });
        }
    }

    /// One poll of a future that is ready when `check` gives a result.
    /// The future must call [`forget_waker`](Self::forget_waker) when it is dropped.
    pub(crate) fn poll<R>(
        &self,
        task: &task::Context<'_>,
        mut check: impl FnMut() -> Option<R>,
    ) -> Poll<R> {
        for _ in 0..2 {
            if let Some(result) = check() {
                return Poll::Ready(result);
            }
            // A waker's clone and drop are foreign code, so both happen outside the lock.
            let mut waker = Some(task.waker().clone());
            let mut sleeper = self.sleeper.lock();
            mem::swap(&mut sleeper.waker, &mut waker);
            let raised = mem::take(&mut sleeper.raised);
            self.hint.set(0);
            drop(sleeper);
            if !raised {
                return Poll::Pending;
            }
            self.edges.acquire();
        }
        // The signal keeps being raised. Let the executor run other tasks before the next look.
        task.waker().wake_by_ref();
        Poll::Pending
    }

    /// Lets go of the task, which a thread handle would otherwise keep alive.
    pub(crate) fn forget_waker(&self) {
        if !sys::abandoned() {
            let waker = self.sleeper.lock().waker.take();
            sys::without_unwinding(|| drop(waker));
        }
    }

    /// [`block_on`](Self::block_on) for a task, with `timer` as the deadline.
    pub(crate) async fn await_on<R>(
        &self,
        timer: impl Future,
        mut check: impl FnMut(bool) -> Option<R>,
    ) -> R {
        struct Polled<'a>(&'a Signal);
        impl Drop for Polled<'_> {
            fn drop(&mut self) {
                self.0.forget_waker();
            }
        }

        let _polled = Polled(self);
        let mut timer = std::pin::pin!(timer);
        let mut timed_out = false;
        std::future::poll_fn(|task| {
            timed_out = timed_out || timer.as_mut().poll(task).is_ready();
            self.poll(task, || check(timed_out))
        })
        .await
    }
}
