//! Timeouts at both ends of their range.

use std::time::Duration;

use jmm::thread::State;

use crate::every_lock::{Actor, on_every_lock};

/// The first two overflow the clock. The others fit it, and overflow narrower types on the way to
/// the system call.
const HUGE: [Duration; 4] = [
    Duration::MAX,
    Duration::from_secs(i64::MAX as u64),
    Duration::from_millis(i64::MAX as u64),
    Duration::from_secs(1 << 32),
];

#[test]
fn zero_timeout_returns_at_once() {
    on_every_lock(|_, actor| {
        assert!(actor.wait_timeout(Duration::ZERO).unwrap().timed_out());
        assert_eq!(actor.sleep(Duration::ZERO), Ok(()));
        assert_eq!(actor.join(&actor.thread(), Some(Duration::ZERO)), Ok(false));
        actor.park(Some(Duration::ZERO));
        assert_eq!(actor.exit_all(), 1);
    });
}

/// Each timed call. It says whether an interrupt ended it.
const TIMED: [fn(&mut Actor, Duration) -> bool; 4] = [
    |me, timeout| me.synchronized(|me| me.wait_timeout(timeout)).is_err(),
    |me, timeout| me.sleep(timeout).is_err(),
    |me, timeout| me.join(&me.thread(), Some(timeout)).is_err(),
    |me, timeout| {
        me.park(Some(timeout));
        me.interrupted()
    },
];

#[test]
fn huge_timeout_neither_panics_nor_fires() {
    on_every_lock(|lock, owner| {
        owner.exit().unwrap();
        for call in TIMED {
            let blocked = HUGE.map(|timeout| lock.spawn(move |me| call(me, timeout)));
            for other in blocked.map(|other| other.once(State::TimedWaiting)) {
                other.thread.interrupt();
                assert!(other.join());
            }
        }
    });
}

#[test]
fn park_nanos_with_a_zero_timeout_leaves_the_permit() {
    crate::every_lock::on_monitors(|lock, _| {
        let parker = lock.spawn(|actor| {
            actor.thread().unpark();
            actor.park(Some(Duration::ZERO));
            actor.park(None);
        });
        parker.join();
    });
}
