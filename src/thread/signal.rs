//! How one thread is put to sleep and woken, whether it blocks or awaits.
//!
//! A signal only says "look again". Whoever changes what a thread waits for raises its signal
//! afterwards, and the thread checks its own condition before each sleep. So a stale signal costs
//! one more look, and the signal is never the park permit.

use std::future::Pending;
use std::pin::Pin;
use std::task::{self, Poll, Waker};

use crossbeam_utils::CachePadded;

use crate::announce::section::without_fork;
use crate::internal::hidden::Mutex;
use crate::sys::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sys::hidden::Futex;
use crate::sys::{self, Deadline, Untracked, global, local_cell};

const LOW: u32 = 0;
const RAISED: u32 = 1;
/// An OS thread sleeps on the futex.
const SLEEPING: u32 = 2;
/// A task has left its waker.
const POLLED: u32 = 3;
/// An OS thread sleeps in the first crowd. Higher states are for the others.
const IN_CROWD: u32 = 4;

const CROWD_COUNT: usize = if cfg!(model) { 2 } else { u64::BITS as usize };

global! {
    /// Places where many threads sleep, so that one system call wakes them all. Each counts its wake-ups.
    ///
    /// Raising the signal of any of them wakes every one. Those whose own signals are not raised go on
    /// sleeping alone, so a thread is disturbed at most once for each time that it comes here.
    pub(super) static CROWDS: [Futex; CROWD_COUNT] = {
        #[cfg(not(model))]
        let crowds = [const { Futex::new(0) }; CROWD_COUNT];
        #[cfg(model)]
        let crowds = [Futex::new(0), Futex::new(0)];
        crowds
    };
}

local_cell! {
    /// The id of the context that is current on this OS thread, or zero.
    static ACTS_AS: u64 = 0;
}

/// For dumps: says which context is current on the calling OS thread from now on.
pub(super) fn sleep_as(context_id: Option<u64>) {
    ACTS_AS.set(context_id.unwrap_or(0));
}

/// The timer of a call that has no timeout.
pub(crate) const NO_TIMER: Option<Pending<()>> = None;

/// Polls a timer. Once this has returned true, it must not be called again.
pub(crate) fn has_fired(
    timer: Pin<&mut Option<impl Future>>,
    task: &mut task::Context<'_>,
) -> bool {
    timer.as_pin_mut().is_some_and(|timer| timer.poll(task).is_ready())
}

pub(crate) struct Signal {
    /// Padded, since its thread spins on it.
    state: CachePadded<Futex>,
    waker: Mutex<Option<Waker>>,
    /// While an OS thread sleeps here, the id of the context that is current on it, or zero.
    sleeps_as: Untracked,
    edges: sys::hooks::SignalEdges,
}

impl Signal {
    pub(crate) fn new() -> Self {
        Self {
            state: CachePadded::new(Futex::new(LOW)),
            waker: Mutex::new(None),
            sleeps_as: Untracked::new(0),
            edges: sys::hooks::SignalEdges::default(),
        }
    }

    /// May run a waker, so the caller must hold no lock, unless it knows that no task sleeps here. Only
    /// for a task does it take one itself.
    #[inline]
    pub(crate) fn raise(&self) {
        Self::raise_all([self]);
    }

    /// As [`raise`](Self::raise) on each.
    #[inline]
    pub(crate) fn raise_all<'a>(signals: impl IntoIterator<Item = &'a Self>) {
        let mut crowds: u64 = 0;
        for signal in signals {
            signal.edges.release();
            // AcqRel: pairs with the acquire in `lower_to`, and with other raises: see `admit_guest`.
            match signal.state.swap(RAISED, AcqRel) {
                LOW | RAISED => {}
                SLEEPING if sys::futex_has_lock() => without_fork(|| signal.state.wake()),
                SLEEPING => signal.state.wake(),
                POLLED => signal.wake_task(),
                state => crowds |= 1 << (state - IN_CROWD),
            }
        }
        while crowds != 0 {
            let crowd = &CROWDS[crowds.trailing_zeros() as usize];
            // Release: pairs with the acquire in `sleep_in_crowd`.
            crowd.fetch_add(1, Release);
            crowd.wake();
            crowds &= crowds - 1;
        }
    }

    fn wake_task(&self) {
        let waker = self.waker.lock().take();
        // The caller may have others to wake, or a ticket to hand over.
        sys::without_unwinding(|| waker.map(Waker::wake));
    }

    /// Returns whether it was raised.
    fn lower_to(&self, state: u32) -> bool {
        // Acquire: pairs with the release in `raise`.
        let was_raised = self.state.swap(state, Acquire) == RAISED;
        if was_raised {
            self.edges.acquire();
        }
        was_raised
    }

    /// In the child of a `fork`, for a thread that has vanished: no raise touches its futex or
    /// runs its waker from now on.
    pub(crate) fn abandon(&self) {
        self.lower_to(LOW);
    }

    /// Whether [`sleep`](Self::sleep) would probably return at once.
    pub(crate) fn looks_raised(&self) -> bool {
        self.state.glance() == RAISED
    }

    /// Whether its thread has probably not gone to sleep, and is not a task that has left its waker.
    pub(crate) fn looks_awake(&self) -> bool {
        self.state.glance() <= RAISED
    }

    pub(super) fn sleeps_as(&self) -> u64 {
        self.sleeps_as.get()
    }

    /// Blocks until the signal is raised, and lowers it. It may return sooner. Returns whether
    /// `deadline` has passed.
    pub(crate) fn sleep(&self, deadline: Deadline) -> bool {
        self.sleep_on(SLEEPING, (&self.state, SLEEPING), deadline).unwrap_or(false)
    }

    /// As [`sleep`](Self::sleep), but at first together with the others who give the same `number`.
    pub(crate) fn sleep_in_crowd(&self, number: usize, deadline: Deadline) -> bool {
        let index = number % CROWD_COUNT;
        let crowd = &CROWDS[index];
        // Acquire: so this cannot read the count of a raise that sees the swap below.
        let wake_ups = crowd.load(Acquire);
        self.sleep_on(IN_CROWD + index as u32, (crowd, wake_ups), deadline)
            .unwrap_or_else(|| self.sleep(deadline))
    }

    /// Sleeps in `state` while the futex has the value. `None` if it has woken for no reason.
    fn sleep_on(
        &self,
        state: u32,
        (futex, value): (&Futex, u32),
        deadline: Deadline,
    ) -> Option<bool> {
        if self.lower_to(state) {
            self.lower_to(LOW);
            return Some(deadline.has_passed());
        }
        self.sleeps_as.set(ACTS_AS.get());
        let timed_out = futex.wait(value, deadline);
        self.sleeps_as.set(0);
        let was_raised = self.lower_to(LOW);
        if was_raised || timed_out { Some(timed_out) } else { None }
    }

    /// Blocks until `check` gives a result. It is told whether the deadline has passed, and if it
    /// then still gives none, the wait goes on without one.
    pub(crate) fn block_on<R>(
        &self,
        deadline: Deadline,
        check: impl FnMut(bool) -> Option<R>,
    ) -> R {
        block_with(deadline, check, |deadline| self.sleep(deadline))
    }

    /// As [`block_on`](Self::block_on), but it [sleeps in a crowd](Self::sleep_in_crowd).
    pub(crate) fn block_in_crowd<R>(
        &self,
        number: usize,
        deadline: Deadline,
        check: impl FnMut(bool) -> Option<R>,
    ) -> R {
        block_with(deadline, check, |deadline| match sys::has_crowds() {
            true => self.sleep_in_crowd(number, deadline),
            false => self.sleep(deadline),
        })
    }

    /// One poll of a future that is ready when `check` gives a result.
    /// The future must call [`forget_waker`](Self::forget_waker) when it is dropped.
    pub(crate) fn poll<R>(
        &self,
        task: &task::Context<'_>,
        mut check: impl FnMut() -> Option<R>,
    ) -> Poll<R> {
        // A raised signal needs a check after it is lowered, so one before would be wasted.
        if !self.looks_raised()
            && let Some(result) = check()
        {
            return Poll::Ready(result);
        }
        // A waker's clone and drop are foreign code, so both happen outside the lock.
        let waker = task.waker().clone();
        let old = self.waker.lock().replace(waker);
        drop(old);
        let result = if self.lower_to(POLLED) { check() } else { None };
        result.map_or(Poll::Pending, Poll::Ready)
    }

    /// Lets go of the task, which a thread handle would otherwise keep alive.
    pub(crate) fn forget_waker(&self) {
        if !sys::abandoned() {
            // Relaxed: it only spares the next raise the lock.
            _ = self.state.compare_exchange(POLLED, LOW, Relaxed, Relaxed);
            let waker = self.waker.lock().take();
            sys::without_unwinding(|| drop(waker));
        }
    }

    /// [`block_on`](Self::block_on) for a task, with `timer` as the deadline.
    pub(crate) async fn await_on<R>(
        &self,
        timer: Option<impl Future>,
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
            if !timed_out {
                timed_out = has_fired(timer.as_mut(), task);
            }
            self.poll(task, || check(timed_out))
        })
        .await
    }
}

fn block_with<R>(
    deadline: Deadline,
    mut check: impl FnMut(bool) -> Option<R>,
    sleep: impl Fn(Deadline) -> bool,
) -> R {
    let mut timed_out = false;
    loop {
        if let Some(result) = check(timed_out) {
            return result;
        }
        timed_out |= sleep(if timed_out { Deadline::NEVER } else { deadline });
    }
}
