//! Telling a runtime when a thread blocks on a monitor, and for how long.

use std::sync::Arc;
use std::time::Duration;

use super::Thread;
use crate::sys;

/// What a [monitor hook](crate::raw::Context::set_monitor_hook) is told. Each beginning is followed by its
/// end, also if the call gives up or is cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MonitorEvent {
    /// The thread is about to queue for a lock that it has not got by spinning.
    #[doc(alias = "MonitorContendedEnter")]
    ContendedEnter,
    /// That enter is over.
    #[doc(alias("MonitorContendedEntered", "JavaMonitorEnter", "getBlockedTime"))]
    #[non_exhaustive]
    ContendedEnterEnded {
        /// How long it took.
        blocked: Duration,
        /// False if it timed out, was interrupted or was cancelled.
        entered: bool,
    },
    /// The thread is about to wait, and still holds the lock.
    #[doc(alias = "MonitorWait")]
    Wait,
    /// That wait is over. Unless it was cancelled, the thread holds the lock again.
    #[doc(alias("MonitorWaited", "JavaMonitorWait", "getWaitedTime"))]
    #[non_exhaustive]
    WaitEnded {
        /// How long it was in the wait set.
        waited: Duration,
        /// How long it then took to get the lock again.
        blocked: Duration,
        /// False if it timed out, was interrupted or was cancelled.
        notified: bool,
    },
}

pub(super) struct Hook(pub(super) Box<dyn Fn(MonitorEvent) + Send + Sync>);

impl Hook {
    fn tell(&self, event: MonitorEvent) {
        // The thread may have a lock that its caller does not know of yet.
        sys::without_unwinding(|| self.0(event));
    }
}

/// An enter or a wait whose beginning the hook has been told of. Dropping it tells of the end, so that
/// must happen outside any internal lock.
pub(crate) struct HookTimer {
    thread: Thread,
    hook: Arc<Hook>,
    is_wait: bool,
    start: u64,
    /// Whether the lock or the notification has come.
    pub(crate) has_succeeded: bool,
}

impl HookTimer {
    /// `None` if the thread has no hook. A guest's calls are on `Monitor`s, and are not timed.
    #[inline]
    pub(crate) fn begin(thread: &Thread, is_wait: bool) -> Option<Box<Self>> {
        if thread.is_guest() {
            return None;
        }
        let hook = thread.monitor_hook().get()?;
        hook.tell(if is_wait { MonitorEvent::Wait } else { MonitorEvent::ContendedEnter });
        let start = sys::nanoseconds();
        thread.seat().blocked_since.set(u64::MAX);
        Some(Box::new(Self { thread: thread.clone(), hook, is_wait, start, has_succeeded: false }))
    }
}

impl Drop for HookTimer {
    fn drop(&mut self) {
        if sys::abandoned() {
            return;
        }
        let end = sys::nanoseconds().max(self.start);
        let between = |from: u64, to: u64| Duration::from_nanos(to - from);
        self.hook.tell(if self.is_wait {
            let woken = self.thread.seat().blocked_since.get().clamp(self.start, end);
            let waited = between(self.start, woken);
            let blocked = between(woken, end);
            MonitorEvent::WaitEnded { waited, blocked, notified: self.has_succeeded }
        } else {
            let blocked = between(self.start, end);
            MonitorEvent::ContendedEnterEnded { blocked, entered: self.has_succeeded }
        });
    }
}
