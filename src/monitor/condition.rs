//! More wait sets for a monitor.
//!
//! A wait set lives in the fat monitor, for as long as it has waiters. A condition only remembers
//! where its own is, and no waiter refers to the condition, so that may move or die at any time.

use std::fmt;

use super::NotOwner;
use super::cell::WordCell;
use super::fat::{self, Locked, Notify, SetId};
use super::word::{LockBits, MonitorIndex};
use crate::internal::hidden::{Mutex, MutexGuard};
use crate::sys::{Untracked, const_fn, hooks};
use crate::thread::record::Record;

/// A wait set of its own, for use with a monitor. Java's `java.util.concurrent.locks.Condition`.
///
/// A monitor can have any number. Waits and notifications follow the rules of the monitor's own, and
/// a notification reaches only this condition's waiters.
///
/// ```
/// use std::cell::RefCell;
///
/// use jmm::Monitor;
/// use jmm::sync::Condition;
///
/// static ITEMS: Monitor<RefCell<Vec<u32>>> = Monitor::new(RefCell::new(Vec::new()));
/// static NOT_EMPTY: Condition = Condition::new();
///
/// jmm::thread::spawn(|| {
///     let mut items = ITEMS.lock_mut();
///     items.push(42);
///     NOT_EMPTY.notify(&items);
/// });
/// let mut items = ITEMS.lock_mut();
/// NOT_EMPTY.wait_while(&mut items, |items| items.is_empty())?;
/// assert_eq!(items.pop(), Some(42));
/// # Ok::<(), jmm::Interrupted>(())
/// ```
///
/// It also works with an [`RwLock`](crate::sync::RwLock)'s [write guard](crate::sync::RwLockWriteGuard).
/// A runtime uses one with a header or a table through [`on`](Self::on).
///
/// # Panics
/// A wait or a notification panics, and changes nothing, if the condition has waiters on another
/// monitor.
#[doc(alias = "newCondition")]
pub struct Condition {
    /// Taken before a monitor's own lock.
    place: Mutex<Option<SetPlace>>,
    /// Zero only if `place` is `None`. The owner of the monitor that it is used with reads its newest value.
    may_have_waiters: Untracked,
    pub(super) hooks: hooks::WaitSet,
}

/// A wait set, which may have emptied since.
#[derive(Clone, Copy)]
struct SetPlace {
    monitor_index: MonitorIndex,
    set: SetId,
}

impl Condition {
    const_fn! {
        /// A condition with no waiters.
        #[must_use]
        pub fn new() -> Self {
            Self {
                place: Mutex::new(None),
                may_have_waiters: Untracked::new(0),
                hooks: hooks::WaitSet::new(),
            }
        }
    }

    /// Locks the condition for use with `cell`, which `me` must hold.
    pub(super) fn bind(&self, cell: &WordCell, me: &Record) -> Result<Bound<'_>, Misuse> {
        cell.check_holder(me)?;
        let mut place = self.place.lock();
        if let Some(SetPlace { monitor_index, set }) =
            place.filter(|it| !cell.names(it.monitor_index))
        {
            if fat::lock_at(monitor_index).has_waiters(set) {
                return Err(Misuse::SecondMonitor);
            }
            *place = None;
        }
        Ok(Bound { condition: self, place })
    }
}

/// Why a wait or a notify has changed nothing.
pub(super) enum Misuse {
    NotOwner,
    SecondMonitor,
}

impl From<NotOwner> for Misuse {
    fn from(_: NotOwner) -> Self {
        Self::NotOwner
    }
}

impl Misuse {
    /// For a caller that holds no internal lock.
    #[cold]
    pub(super) fn report(self) -> NotOwner {
        assert!(
            matches!(self, Self::NotOwner),
            "jmm: this condition has waiters on another monitor"
        );
        NotOwner
    }
}

/// A condition that is locked for use with one monitor.
pub(super) struct Bound<'a> {
    condition: &'a Condition,
    place: MutexGuard<'a, Option<SetPlace>>,
}

impl Bound<'_> {
    /// For a thread that is about to wait.
    pub(super) fn set_to_join(&mut self, monitor: &mut Locked) -> SetId {
        let set = monitor.set_to_join(self.place.map(|place| place.set));
        *self.place = Some(SetPlace { monitor_index: monitor.fat.index, set });
        self.condition.may_have_waiters.set(1);
        set
    }
}

impl WordCell {
    /// Notifies the waiters of `condition`, or else those of the monitor's own wait set. Returns how many.
    #[inline(always)]
    pub(super) fn notify_waiters(
        &self,
        me: &Record,
        whom: Notify,
        condition: Option<&Condition>,
    ) -> Result<usize, Misuse> {
        let has_none: Option<bool> = condition.map(|it| it.may_have_waiters.get() == 0);
        let is_done = match self.load().lock() {
            // A wait inflates, so an inline lock has no waiter.
            LockBits::Inline(lock) => lock.holder() == Some(me.id) && has_none.unwrap_or(true),
            LockBits::Fat(index) => {
                has_none.unwrap_or_else(|| !fat::may_have_waiters(index))
                    && fat::is_owned_by(self, index, me.id)
            }
            LockBits::Forwarded(_) => false,
        };
        if is_done { Ok(0) } else { self.notify_slow(me, whom, condition) }
    }

    #[inline(never)]
    fn notify_slow(
        &self,
        me: &Record,
        whom: Notify,
        condition: Option<&Condition>,
    ) -> Result<usize, Misuse> {
        let Some(condition) = condition else {
            let monitor = self.owned_monitor(self.load(), me)?;
            return Ok(monitor.map_or(0, |mut monitor| monitor.notify_own_set(whom)));
        };
        let mut bound = condition.bind(self, me)?;
        let Some(SetPlace { monitor_index, set }) = *bound.place else {
            condition.may_have_waiters.set(0);
            return Ok(0);
        };
        let mut monitor = fat::lock_at(monitor_index);
        let count = monitor.notify(set, whom);
        if !monitor.has_waiters(set) {
            *bound.place = None;
            condition.may_have_waiters.set(0);
        }
        Ok(count)
    }
}

impl Default for Condition {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Condition").finish_non_exhaustive()
    }
}
