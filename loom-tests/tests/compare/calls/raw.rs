//! A runtime's calls, with a `Context`: on a header or a table's key, blocking or through tickets.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use arbitrary::Arbitrary;
use jmm::Volatile;
use jmm::raw::{Context, Header, Lock, MonitorTable};
use jmm::runtime::SharedContext;
use shuttle::future::block_on;

use super::locks::Way;
use super::{Body, INTERRUPTED, Length, REFUSED, done, made, success};
use crate::play::Player;

#[derive(Default)]
pub struct Locks {
    header: Header,
    table: MonitorTable<u8>,
    /// What each of the two guards. The model does not see these.
    values: [AtomicI64; 2],
    interrupt_field: Arc<Volatile<bool>>,
    /// How many events the monitor hooks have had.
    events: Arc<Volatile<i64>>,
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum RawCall {
    /// Enters the header or else the table's key, and makes the call there.
    Locked(bool, UnderLock),
    /// Enters the header and never exits, so that the end of the context must.
    Keep,
    /// The same in a context of its own, whose end leaves the lock held.
    KeepForGood,
    /// Enters the header as a task's frame does.
    Synchronized,
    SetInterruptField,
    InterruptThroughField(bool),
    SetMonitorHook,
    HasOwner,
    /// Only whether it has one, as the number is random.
    Hash,
    SetAge,
    Age,
    FlipCollectorBit,
    Park(Option<Length>),
    AwaitPark,
    AwaitJoin(bool),
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum UnderLock {
    Get,
    IncrementAndNotify,
    NotifyAll,
    IncrementAndNotifyUpTo(bool),
    /// Those with no timeout are skipped once the number is positive.
    Wait(Option<Length>),
    WaitOnTicket(Option<Length>),
    AwaitTicket,
    WaitUninterruptibly,
}

impl RawCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        let Locks { header, table, values, interrupt_field, events } = made(&player.objects.raw);
        match self {
            Self::Locked(true, call) => call.make(header, &values[0], player),
            Self::Locked(false, call) => call.make(table.at(0), &values[1], player),
            Self::Keep => done(header.enter(&player.context())),
            Self::KeepForGood => header.try_enter(&Context::new().keeping_locks()).into(),
            Self::Synchronized => {
                let cx = SharedContext::new(Context::new());
                let _frame = block_on(cx.synchronized(header));
                values[0].load(Relaxed)
            }
            Self::SetInterruptField => {
                let [read, taken] = [interrupt_field, interrupt_field].map(Arc::clone);
                let (is_set, take) = (move || read.load(), move || taken.swap(false));
                done(player.context().set_interrupt_field(is_set, take))
            }
            Self::InterruptThroughField(who) => {
                interrupt_field.store(true);
                done(player.other(who).interrupt())
            }
            Self::SetMonitorHook => {
                let events = Arc::clone(events);
                done(player.context().set_monitor_hook(move |_| _ = events.fetch_add(1)))
            }
            Self::HasOwner => header.owner().is_some().into(),
            Self::Hash => (header.identity_hash(&player.context()) != 0).into(),
            Self::SetAge => done(header.set_age(3, &player.context()).unwrap()),
            Self::Age => header.age().into(),
            Self::FlipCollectorBit => {
                header.update_collector_bits(&player.context(), |bits| bits ^ 1).unwrap().into()
            }
            Self::Park(length) => done(player.context().park(length.map(Length::duration))),
            Self::AwaitPark => done(block_on(player.context().park_async())),
            Self::AwaitJoin(who) => {
                success(block_on(player.context().join_async(&player.other(who))).map(|()| true))
            }
        }
    }
}

impl UnderLock {
    #[track_caller]
    fn make(self, lock: impl Lock, value: &AtomicI64, player: &Player<'_>) -> i64 {
        let cx = &mut *player.context();
        lock.enter(cx);
        let is_over = value.load(Relaxed) > 0;
        let result = match self {
            Self::Get => value.load(Relaxed),
            Self::IncrementAndNotify => {
                lock.notify(cx).unwrap();
                value.fetch_add(1, Relaxed)
            }
            Self::NotifyAll => done(lock.notify_all(cx).unwrap()),
            Self::IncrementAndNotifyUpTo(two) => {
                value.fetch_add(1, Relaxed);
                lock.notify_up_to(cx, 1 + usize::from(two)).unwrap() as i64
            }
            Self::Wait(None)
            | Self::WaitOnTicket(None)
            | Self::AwaitTicket
            | Self::WaitUninterruptibly
                if is_over =>
            {
                0
            }
            Self::WaitUninterruptibly => {
                let ticket = lock.begin_wait_uninterruptibly(cx).unwrap();
                success(ticket.block(None).map(|_| true))
            }
            Self::Wait(length) => {
                success(lock.wait(cx, length.map(Length::duration)).map(|it| !it.timed_out()))
            }
            Self::WaitOnTicket(length) => lock.begin_wait(cx).map_or(INTERRUPTED, |ticket| {
                success(ticket.block(length.map(Length::duration)).map(|it| !it.timed_out()))
            }),
            Self::AwaitTicket => lock.begin_wait(cx).map_or(INTERRUPTED, |ticket| {
                success(block_on(ticket.into_future()).map(|_| true))
            }),
        };
        lock.exit(cx).unwrap();
        result
    }
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub struct RawSection(bool, Enter);

#[derive(Clone, Copy, Debug, Arbitrary)]
enum Enter {
    Call(Way),
    BlockOnTicket(Option<Length>),
    AwaitTicket,
    /// Queues, and leaves the queue again.
    DropTicket,
}

impl RawSection {
    #[track_caller]
    pub fn hold(self, player: &Player<'_>, body: Body<'_>) -> i64 {
        let Locks { header, table, .. } = made(&player.objects.raw);
        if self.0 {
            self.1.hold(header, player, body)
        } else {
            self.1.hold(table.at(0), player, body)
        }
    }
}

impl Enter {
    #[track_caller]
    fn hold(self, lock: impl Lock, player: &Player<'_>, body: Body<'_>) -> i64 {
        let entered = self.enter(&lock, player);
        if entered <= 0 {
            return entered;
        }
        let result = body();
        lock.exit(&player.context()).unwrap();
        result
    }

    #[track_caller]
    fn enter(self, lock: &impl Lock, player: &Player<'_>) -> i64 {
        let cx = &mut *player.context();
        let ticket = match self {
            Self::Call(Way::Block) => return 1 + done(lock.enter(cx)),
            Self::Call(Way::Try) => return success::<()>(Ok(lock.try_enter(cx))),
            Self::Call(Way::Interruptibly) => return success(lock.enter_interruptibly(cx, None)),
            Self::Call(Way::Timeout(length)) => {
                return success(lock.enter_interruptibly(cx, Some(length.duration())));
            }
            _ => lock.begin_enter(cx),
        };
        match (ticket, self) {
            (None, _) => 1,
            (Some(ticket), Self::BlockOnTicket(length)) => {
                success(ticket.block_interruptibly(length.map(Length::duration)))
            }
            (Some(ticket), Self::AwaitTicket) => 1 + done(block_on(ticket.into_future())),
            (Some(_), _) => REFUSED,
        }
    }
}
