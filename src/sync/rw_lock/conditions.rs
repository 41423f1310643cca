//! A [`Condition`]'s calls with the write lock.
//!
//! The wait sets are those of a monitor beside the lock. A waiter enters that before it releases the write
//! lock, and a notifier has the write lock and enters it too. So no notification comes in between.

use super::RwLockWriteGuard;
use super::raw::BlockLimit;
use crate::internal::Once;
use crate::monitor::{Condition, Guard, Monitor, Notifies, Notify, WaitGuard, WaitOutcome, Waits};
use crate::sys::{self, Deadline, const_fn};
use crate::thread::vanish::fork_count;
use crate::thread::{self, Interrupted};

/// The monitor that has the wait sets.
///
/// A waiter holds it for a moment without the write lock, so a fork can leave it held by a thread that
/// has vanished. The child therefore uses a new one.
pub(super) struct WaitingRoom {
    monitor: Monitor<()>,
    /// The [`fork_count`] of the process that uses this one.
    fork_count: u64,
    after_fork: Once<Box<Self>>,
}

impl WaitingRoom {
    const_fn! {
        pub(super) fn new(fork_count: u64) -> Self {
            Self { monitor: Monitor::new(()), fork_count, after_fork: Once::new() }
        }
    }

    fn monitor(&self) -> &Monitor<()> {
        let mut room = self;
        while room.fork_count != fork_count() {
            room = room.after_fork.get_or_init(|| Box::new(Self::new(fork_count())));
        }
        &room.monitor
    }
}

impl<T: ?Sized> Guard for RwLockWriteGuard<'_, T> {}
impl<T: ?Sized> WaitGuard for RwLockWriteGuard<'_, T> {}

impl<T: ?Sized> Notifies for RwLockWriteGuard<'_, T> {
    fn notify_on(&self, condition: &Condition, whom: Notify) {
        self.lock.raw.waiting_room.monitor().lock().notify_on(condition, whom);
    }
}

impl<T: ?Sized> Waits for RwLockWriteGuard<'_, T> {
    fn wait_on(
        &mut self,
        condition: &Condition,
        deadline: Deadline,
        is_interruptible: bool,
    ) -> Result<WaitOutcome, Interrupted> {
        let raw = &self.lock.raw;
        // A pending interrupt, or a condition that is in use elsewhere, must end the call while it still
        // has the write lock.
        if is_interruptible && thread::interrupted() {
            return Err(Interrupted);
        }
        let room = raw.waiting_room.monitor().lock();
        room.check_condition(condition);
        raw.unlock_write(self.held);
        let released = Released(self);
        let outcome = { room }.wait_on(condition, deadline, is_interruptible);
        drop(released);
        outcome
    }
}

/// A guard whose lock has been released. Dropping this takes that again, also in a panic.
struct Released<'g, 'a, T: ?Sized>(&'g mut RwLockWriteGuard<'a, T>);

impl<T: ?Sized> Drop for Released<'_, '_, T> {
    fn drop(&mut self) {
        if !sys::abandoned() {
            let held = sys::without_unwinding(|| self.0.lock.raw.write(BlockLimit::Endless));
            self.0.held = held.ok().flatten().expect("an endless wait does not give up");
        }
    }
}
