//! A language thread that never blocks: where it would, it keeps a ticket.

use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{self, Poll, Wake, Waker};

use jmm::raw::{Context, EnterTicket, WaitError, WaitTicket};
use jmm::thread::Thread;
use jmm::{Interrupted, WaitOutcome};
use loom_tests::Lock;

pub(super) type Waited = Result<WaitOutcome, Interrupted>;

/// The lifetimes are untrue: each borrows its actor's context, and perhaps a table.
pub(super) enum Ticket {
    Enter(EnterTicket<'static>),
    Wait(WaitTicket<'static>),
    /// A wait whose timer has fired.
    TimedOut(Pin<Box<dyn Future<Output = Waited>>>),
}

/// Whether the task is asleep: its last poll was pending, and it has not been woken since.
#[derive(Default)]
pub(super) struct Task(AtomicBool);

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.0.store(false, Relaxed);
    }
}

pub(super) struct Actor {
    /// From a `Box`. While there is a ticket, only that uses it.
    cx: NonNull<Context>,
    ticket: Option<Ticket>,
    task: Arc<Task>,
    pub(super) thread: Thread,
    /// What the interrupt flag must be.
    pub(super) interrupted: bool,
    /// The number of the reference monitor that its ticket is for.
    pub(super) awaits: Option<usize>,
}

impl Actor {
    pub(super) fn new() -> Self {
        let cx = Box::leak(Box::new(Context::new()));
        let thread = cx.thread().clone();
        let (cx, task) = (NonNull::from(cx), Arc::default());
        Self { cx, ticket: None, task, thread, interrupted: false, awaits: None }
    }

    pub(super) fn cx(&self) -> &Context {
        assert!(self.ticket.is_none(), "a ticket has borrowed the context");
        // SAFETY: no ticket borrows it, and making one takes `&mut self`.
        unsafe { self.cx.as_ref() }
    }

    /// Returns whether the lock was taken. If not, the actor has a ticket.
    ///
    /// # Safety
    /// A table that `lock` refers to outlives the actor.
    pub(super) unsafe fn begin_enter(&mut self, lock: &Lock) -> bool {
        // SAFETY: the caller's promise.
        let (lock, cx) = unsafe { self.lend(lock) };
        self.ticket = lock.calls().begin_enter(cx).map(Ticket::Enter);
        self.ticket.is_none()
    }

    /// # Safety
    /// As for [`begin_enter`](Self::begin_enter).
    pub(super) unsafe fn begin_wait(&mut self, lock: &Lock) -> Result<(), WaitError> {
        // SAFETY: the caller's promise.
        let (lock, cx) = unsafe { self.lend(lock) };
        self.ticket = Some(Ticket::Wait(lock.calls().begin_wait(cx)?));
        Ok(())
    }

    /// # Safety
    /// The results serve only to make this actor's ticket, and a table outlives that.
    unsafe fn lend(&mut self, lock: &Lock) -> (&'static Lock, &'static mut Context) {
        assert!(self.ticket.is_none(), "a ticket has borrowed the context");
        // SAFETY: a ticket keeps a reference to the table alone, and is dropped before the context.
        unsafe { (NonNull::from(lock).as_ref(), self.cx.as_mut()) }
    }

    /// Passes the ticket to `use_it`, which gives it back if it is still pending.
    pub(super) fn with_ticket<R>(
        &mut self,
        use_it: impl FnOnce(Ticket) -> Result<R, Ticket>,
    ) -> Option<R> {
        let ticket = self.ticket.take().expect("the actor has a ticket");
        use_it(ticket).map_err(|kept| self.ticket = Some(kept)).ok()
    }

    /// `None` while pending. A wait also has an outcome.
    pub(super) fn poll(&mut self) -> Option<Option<Waited>> {
        self.task.0.store(true, Relaxed);
        let waker = Waker::from(Arc::clone(&self.task));
        let task = &mut task::Context::from_waker(&waker);
        let result = self.with_ticket(|mut ticket| {
            let poll = match &mut ticket {
                Ticket::Enter(ticket) => Pin::new(ticket).poll(task).map(|()| None),
                Ticket::Wait(ticket) => Pin::new(ticket).poll(task).map(Some),
                Ticket::TimedOut(future) => future.as_mut().poll(task).map(Some),
            };
            if let Poll::Ready(waited) = poll { Ok(waited) } else { Err(ticket) }
        });
        result.inspect(|_| self.forget_task())
    }

    /// For an actor that goes on without its waker.
    pub(super) fn forget_task(&self) {
        self.task.0.store(false, Relaxed);
    }

    pub(super) fn is_asleep(&self) -> bool {
        self.task.0.load(Relaxed)
    }

    pub(super) fn ticket(&self) -> Option<&Ticket> {
        self.ticket.as_ref()
    }
}

impl Drop for Actor {
    fn drop(&mut self) {
        self.ticket = None;
        // SAFETY: the pointer came from a box, and nothing borrows it now.
        drop(unsafe { Box::from_raw(self.cx.as_ptr()) });
    }
}
