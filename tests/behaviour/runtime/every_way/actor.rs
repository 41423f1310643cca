//! One thread that blocks in one of the ways, on one kind of lock, with one kind of interrupt flag.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use jmm::raw::{Context, Header, Lock, MonitorTable, Movable, NotOwner, WaitError};
use jmm::runtime::{
    ClassInit, ErroneousClass, InitStep, Initializer, Mutator, SafeRegion, SharedContext, World,
};
use jmm::sync::Condition;
use jmm::thread::{State, Thread};
use jmm::{Interrupted, Volatile, WaitOutcome};

use crate::support::until_state;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    /// The calls of the lock and of the context.
    Plain,
    Mutator,
    /// Those of a `SharedContext`.
    Task,
    BlockedTicket,
    AwaitedTicket,
}

/// What all the actors of one run of a test share.
#[derive(Clone)]
pub struct Stage {
    pub way: Way,
    pub has_field: bool,
    pub has_condition: bool,
    pub lock: &'static (dyn Lock + Sync),
    pub world: World,
}

/// Runs `case` in each combination. The name of its thread tells which one failed.
pub fn in_every_way(case: fn(&Stage, &mut Actor)) {
    fn leak<T>(value: T) -> &'static T {
        Box::leak(Box::new(value))
    }
    for way in [Way::Plain, Way::Mutator, Way::Task, Way::BlockedTicket, Way::AwaitedTicket] {
        for has_field in [false, true] {
            let locks: [(&str, &'static (dyn Lock + Sync)); 4] = [
                ("header", leak(Header::new())),
                // SAFETY: the header is there for good.
                ("movable", leak(unsafe { Movable::new(leak(Header::new())) })),
                ("table", leak(leak(MonitorTable::new()).at(7))),
                ("condition", leak(leak(Condition::new()).on(leak(Header::new())))),
            ];
            for (kind, lock) in locks {
                let has_condition = kind == "condition";
                let stage = Stage { way, has_field, has_condition, lock, world: World::new() };
                let name = format!("{way:?}, {kind}, field: {has_field}");
                let run = move || case(&stage, &mut stage.actor());
                let runner = std::thread::Builder::new().name(name.clone()).spawn(run);
                assert!(runner.unwrap().join().is_ok(), "failed on {name}");
            }
        }
    }
}

impl Stage {
    pub fn actor(&self) -> Actor {
        let mut cx = Context::new();
        let field = self.has_field.then(Arc::<Volatile<bool>>::default);
        if let Some((read, taken)) = field.clone().zip(field.clone()) {
            cx.set_interrupt_field(move || read.load(), move || taken.swap(false));
        }
        let handle = Handle { thread: cx.thread().clone(), field };
        let region = Some(self.world.attach());
        Actor { way: self.way, lock: self.lock, cx: SharedContext::new(cx), region, handle }
    }

    /// Runs `body` as a new actor, and returns once that is in `state`. A stop must not wait for it then.
    pub fn start<R: Send + 'static>(
        &self,
        state: State,
        body: impl FnOnce(&mut Actor) -> R + Send + 'static,
    ) -> (Handle, impl FnOnce() -> R) {
        let mut actor = self.actor();
        let handle = actor.handle.clone();
        let os_thread = std::thread::spawn(move || body(&mut actor));
        until_state(&handle.thread, state);
        drop(self.world.stop());
        (handle, || os_thread.join().unwrap())
    }
}

#[derive(Clone)]
pub struct Handle {
    pub thread: Thread,
    field: Option<Arc<Volatile<bool>>>,
}

impl Handle {
    pub fn interrupt(&self) {
        self.field.iter().for_each(|field| field.store(true));
        self.thread.interrupt();
    }

    /// As Java code does: with no call, if the flag is a field.
    pub fn clear_interrupt(&self, cx: &SharedContext) -> bool {
        self.field.as_ref().map_or_else(|| cx.interrupted(), |field| field.swap(false))
    }

    /// The second half of an interrupt whose field has been cleared since.
    pub fn wake_for_nothing(&self) {
        if self.field.is_some() {
            self.thread.interrupt();
        }
    }
}

pub struct Actor {
    way: Way,
    lock: &'static (dyn Lock + Sync),
    pub cx: SharedContext,
    region: Option<SafeRegion>,
    pub handle: Handle,
}

fn run<F: Future>(future: F) -> F::Output {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(future)
}

async fn timer(timeout: Option<Duration>) {
    match timeout {
        None => pending().await,
        Some(Duration::ZERO) => {}
        Some(timeout) => tokio::time::sleep(timeout).await,
    }
}

fn optional(timeout: Option<Duration>) -> Option<impl Future> {
    timeout.is_some().then(|| timer(timeout))
}

impl Actor {
    fn as_mutator<R>(&mut self, call: impl FnOnce(&mut Mutator, &mut Context) -> R) -> R {
        let mut mutator = self.region.take().unwrap().leave();
        let result = call(&mut mutator, &mut self.cx.lend());
        self.region = Some(mutator.enter_safe_region());
        result
    }

    pub fn enter(&mut self) {
        let lock = self.lock;
        match self.way {
            Way::Plain => lock.enter(&self.cx.lend()),
            Way::Mutator => self.as_mutator(|mutator, cx| mutator.enter(cx, lock)),
            Way::Task => run(self.cx.enter(lock)),
            Way::BlockedTicket => _ = lock.begin_enter(&mut self.cx.lend()).map(|it| it.block()),
            Way::AwaitedTicket => _ = lock.begin_enter(&mut self.cx.lend()).map(run),
        }
    }

    pub fn enter_interruptibly(&mut self, timeout: Option<Duration>) -> Result<bool, Interrupted> {
        let lock = self.lock;
        match self.way {
            Way::Plain => lock.enter_interruptibly(&self.cx.lend(), timeout),
            Way::Mutator => self.as_mutator(|it, cx| it.enter_interruptibly(cx, lock, timeout)),
            Way::Task => run(self.cx.enter_interruptibly(lock, optional(timeout))),
            // A ticket is for a lock that is held, so these look at the flag themselves first.
            _ if self.cx.interrupted() => Err(Interrupted),
            way => lock.begin_enter(&mut self.cx.lend()).map_or(Ok(true), |ticket| match way {
                Way::BlockedTicket => ticket.block_interruptibly(timeout),
                _ => run(ticket.until_interruptibly(timer(timeout))),
            }),
        }
    }

    /// Returns whether it timed out.
    pub fn wait(&mut self, timeout: Option<Duration>) -> Result<bool, WaitError> {
        let lock = self.lock;
        let outcome = match self.way {
            Way::Plain => lock.wait(&self.cx.lend(), timeout)?,
            Way::Mutator => self.as_mutator(|mutator, cx| mutator.wait(cx, lock, timeout))?,
            Way::Task => run(self.cx.wait(lock, optional(timeout)))?,
            way => finish_wait(way, lock.begin_wait(&mut self.cx.lend())?, timeout)?,
        };
        Ok(outcome.timed_out())
    }

    pub fn wait_uninterruptibly(&mut self, timeout: Option<Duration>) -> Result<bool, NotOwner> {
        let lock = self.lock;
        let outcome = match self.way {
            Way::Plain => lock.wait_uninterruptibly(&self.cx.lend(), timeout)?,
            Way::Mutator => self.as_mutator(|it, cx| it.wait_uninterruptibly(cx, lock, timeout))?,
            Way::Task => run(self.cx.wait_uninterruptibly(lock, optional(timeout)))?,
            way => {
                let mut cx = self.cx.lend();
                finish_wait(way, lock.begin_wait_uninterruptibly(&mut cx)?, timeout).unwrap()
            }
        };
        Ok(outcome.timed_out())
    }

    pub fn sleep(&mut self, duration: Duration) -> Result<(), Interrupted> {
        match self.way {
            Way::Plain | Way::BlockedTicket => self.cx.lend().sleep(duration),
            Way::Mutator => self.as_mutator(|mutator, cx| mutator.sleep(cx, duration)),
            Way::Task => run(self.cx.sleep(timer(Some(duration)))),
            Way::AwaitedTicket => run(self.cx.lend().sleep_until(timer(Some(duration)))),
        }
    }

    pub fn park(&mut self, timeout: Option<Duration>) {
        match self.way {
            Way::Plain | Way::BlockedTicket => self.cx.lend().park(timeout),
            Way::Mutator => self.as_mutator(|mutator, cx| mutator.park(cx, timeout)),
            Way::Task => run(self.cx.park(optional(timeout))),
            Way::AwaitedTicket if timeout.is_none() => run(self.cx.lend().park_async()),
            Way::AwaitedTicket => run(self.cx.lend().park_until(timer(timeout))),
        }
    }

    pub fn join(&mut self, other: &Thread, timeout: Option<Duration>) -> Result<bool, Interrupted> {
        match self.way {
            Way::Plain | Way::BlockedTicket => self.cx.lend().join(other, timeout),
            Way::Mutator => self.as_mutator(|mutator, cx| mutator.join(cx, other, timeout)),
            Way::Task => run(self.cx.join(other, optional(timeout))),
            Way::AwaitedTicket if timeout.is_none() => {
                run(self.cx.lend().join_async(other)).map(|()| true)
            }
            Way::AwaitedTicket => run(self.cx.lend().join_until(other, timer(timeout))),
        }
    }

    pub fn begin_class(
        &mut self,
        class: &ClassInit,
    ) -> Result<Option<Initializer>, ErroneousClass> {
        match self.way {
            Way::Plain => class.begin(&self.cx.lend()),
            Way::Mutator => self.as_mutator(|mutator, cx| mutator.begin_initialize(cx, class)),
            Way::Task => run(self.cx.begin_initialize(class)),
            Way::AwaitedTicket => run(class.begin_async(&mut self.cx.lend())),
            Way::BlockedTicket => match class.try_begin(&mut self.cx.lend())? {
                InitStep::Ready => Ok(None),
                InitStep::Run(initializer) => Ok(Some(initializer)),
                InitStep::Wait(ticket) => ticket.block().map(|()| None),
            },
        }
    }

    pub fn exit(&self) -> Result<(), NotOwner> {
        self.cx.exit(self.lock)
    }

    /// Exits every level, and returns how many there were.
    pub fn exit_all(&self) -> usize {
        std::iter::from_fn(|| self.exit().ok()).count()
    }

    pub fn notify(&self) {
        self.lock.notify(&self.cx.lend()).unwrap();
    }

    pub fn take_interrupt(&self) -> bool {
        self.handle.clear_interrupt(&self.cx)
    }
}

fn finish_wait(
    way: Way,
    ticket: jmm::raw::WaitTicket<'_>,
    timeout: Option<Duration>,
) -> Result<WaitOutcome, Interrupted> {
    match (way, timeout) {
        (Way::BlockedTicket, _) => ticket.block(timeout),
        (_, None) => run(ticket),
        _ => run(ticket.until(timer(timeout))),
    }
}
