//! Java's rules for the calls that block, in every way to block, on every kind of lock, and with the
//! interrupt flag in the thread or in a field.

mod actor;

use std::sync::Arc;
use std::time::{Duration, Instant};

use actor::{Actor, Way, in_every_way};
use jmm::raw::{NotOwner, WaitError};
use jmm::runtime::{ClassInit, ErroneousClass};
use jmm::thread::State::{self, Blocked, TimedWaiting, Waiting};
use jmm::{Interrupted, LockState};

use crate::every_lock::BRIEF;
use crate::support::{until, until_state};

const ZERO: Option<Duration> = Some(Duration::ZERO);
const HUGE: Option<Duration> = Some(Duration::MAX);

/// A call that only an interrupt or its timeout ends. It returns whether it timed out.
type Stuck = fn(&mut Actor, Option<Duration>) -> Result<bool, Interrupted>;

fn stuck_in_a_wait(me: &mut Actor, timeout: Option<Duration>) -> Result<bool, Interrupted> {
    me.enter();
    me.enter();
    let result = me.wait(timeout).map_err(|_| Interrupted);
    assert_eq!(me.exit_all(), 2, "a wait restores every level");
    result
}

/// Each with its states, when it has no timeout and when it has one. The last needs the lock held.
const STUCK: [(Stuck, State, State); 4] = [
    (stuck_in_a_wait, Waiting, TimedWaiting),
    (|me, it| me.sleep(it.unwrap_or(Duration::MAX)).map(|()| true), TimedWaiting, TimedWaiting),
    (|me, it| me.join(&me.handle.thread.clone(), it).map(|ended| !ended), Waiting, TimedWaiting),
    (|me, it| me.enter_interruptibly(it).map(|entered| !entered), Blocked, Blocked),
];

/// Calls `case` with each of [`STUCK`], while `owner` holds the lock if that needs it.
fn for_each_stuck(owner: &mut Actor, mut case: impl FnMut(Stuck, State, State)) {
    for (call, untimed, timed) in STUCK {
        if untimed == Blocked {
            owner.enter();
        }
        case(call, untimed, timed);
    }
    assert_eq!(owner.exit_all(), 1);
}

#[test]
fn an_enter_is_reentrant_and_only_the_owner_exits_or_waits() {
    in_every_way(|stage, me| {
        (0..20).for_each(|_| me.enter());
        assert_eq!(me.enter_interruptibly(ZERO), Ok(true));
        let mut other = stage.actor();
        other.handle.interrupt();
        assert_eq!((other.exit(), other.wait(None)), (Err(NotOwner), Err(WaitError::NotOwner)));
        assert_eq!(other.wait_uninterruptibly(ZERO), Err(NotOwner));
        assert!(other.take_interrupt(), "ownership is checked first");
        assert_eq!((me.exit_all(), stage.lock.state()), (21, LockState::Unlocked));
    });
}

#[test]
fn a_plain_enter_ignores_an_interrupt_and_gets_the_lock_at_its_owners_end() {
    in_every_way(|stage, me| {
        me.enter();
        let (other, result) = stage.start(Blocked, |me| {
            me.handle.interrupt();
            me.enter();
            (me.exit_all(), me.take_interrupt())
        });
        other.interrupt();
        me.cx.end();
        assert_eq!(result(), (1, true));
    });
}

#[test]
fn a_pending_interrupt_fails_a_call_at_once_and_is_cleared() {
    in_every_way(|stage, me| {
        for_each_stuck(me, |call, _, _| {
            let mut other = stage.actor();
            for timeout in [None, ZERO] {
                other.handle.interrupt();
                assert!(other.handle.thread.is_interrupted());
                assert_eq!(call(&mut other, timeout), Err(Interrupted));
                assert!(!other.handle.thread.is_interrupted() && !other.take_interrupt());
            }
        });
        me.handle.interrupt();
        assert_eq!(me.enter_interruptibly(None), Err(Interrupted), "even if the lock is free");
    });
}

#[test]
fn an_interrupt_ends_a_call_in_its_state_and_leaves_the_permit() {
    in_every_way(|stage, me| {
        for_each_stuck(me, |call, untimed, timed| {
            for (timeout, state) in [(None, untimed), (HUGE, timed)] {
                let (other, result) = stage.start(state, move |me| {
                    let result = (call(me, timeout), me.take_interrupt());
                    me.park(None);
                    result
                });
                other.thread.unpark();
                other.interrupt();
                assert_eq!(result(), (Err(Interrupted), false));
            }
        });
    });
}

#[test]
fn a_timeout_never_fires_early_and_a_cleared_interrupt_is_none() {
    in_every_way(|stage, me| {
        for_each_stuck(me, |call, _, _| {
            let mut other = stage.actor();
            for timeout in [Duration::ZERO, BRIEF] {
                other.handle.interrupt();
                assert!(other.take_interrupt());
                let start = Instant::now();
                assert_eq!(call(&mut other, Some(timeout)), Ok(true));
                assert!(start.elapsed() >= timeout);
            }
        });
    });
}

#[test]
fn the_wake_up_of_a_cleared_interrupt_ends_no_call() {
    in_every_way(|stage, me| {
        for_each_stuck(me, |call, state, _| {
            let (other, result) = stage.start(state, move |me| (call(me, None), Instant::now()));
            for _ in 0..3 {
                other.wake_for_nothing();
                drop(stage.world.stop());
                until_state(&other.thread, state);
            }
            let interrupted_at = Instant::now();
            other.interrupt();
            let (result, ended_at) = result();
            assert!(result == Err(Interrupted) && ended_at >= interrupted_at);
        });
    });
}

/// A ticket is a place in a fat monitor, so asking for one does inflate.
#[test]
fn a_call_with_no_time_does_not_inflate() {
    in_every_way(|stage, me| {
        if matches!(stage.way, Way::BlockedTicket | Way::AwaitedTicket) {
            return;
        }
        me.enter();
        assert_eq!(stage.actor().enter_interruptibly(ZERO), Ok(false));
        assert_eq!(stage.lock.state(), LockState::Thin);
        assert_eq!((me.wait(ZERO), me.wait_uninterruptibly(ZERO)), (Ok(true), Ok(true)));
        assert_eq!(stage.lock.state() == LockState::Fat, stage.has_condition);
        assert_eq!(me.exit_all(), 1);
    });
}

#[test]
fn a_notification_is_not_saved_and_its_waiter_is_blocked_until_the_last_exit() {
    in_every_way(|stage, me| {
        me.enter();
        me.notify();
        me.exit_all();
        let (other, result) = stage.start(Waiting, |me| stuck_in_a_wait(me, None));
        me.enter();
        me.enter();
        me.notify();
        me.exit().unwrap();
        assert_eq!(other.thread.state(), Blocked);
        me.exit().unwrap();
        assert_eq!(result(), Ok(false));
    });
}

#[test]
fn a_waiter_that_is_notified_and_then_interrupted_returns_with_its_flag_set() {
    in_every_way(|stage, me| {
        let wait = |me: &mut Actor| (stuck_in_a_wait(me, None), me.take_interrupt());
        let (other, result) = stage.start(Waiting, wait);
        me.enter();
        me.notify();
        other.interrupt();
        me.exit_all();
        assert_eq!(result(), (Ok(false), true));
    });
}

#[test]
fn an_interrupted_waiter_keeps_its_flag_until_it_has_the_lock_and_takes_no_notification() {
    in_every_way(|stage, me| {
        let (first, interrupted) = stage.start(Waiting, |me| stuck_in_a_wait(me, None));
        let (_, notified) = stage.start(Waiting, |me| stuck_in_a_wait(me, None));
        me.enter();
        first.interrupt();
        until_state(&first.thread, Blocked);
        assert!(first.thread.is_interrupted());
        me.notify();
        me.exit_all();
        assert_eq!((interrupted(), notified()), (Err(Interrupted), Ok(false)));
    });
}

#[test]
fn a_counted_notification_picks_the_oldest_waiters_and_says_how_many() {
    in_every_way(|stage, me| {
        let notify = |me: &Actor, count| stage.lock.notify_up_to(&me.cx.lend(), count);
        assert_eq!(notify(me, 1), Err(NotOwner));
        let waiters = [(); 4].map(|()| stage.start(Waiting, |me| stuck_in_a_wait(me, None)));
        me.enter();
        waiters[0].0.interrupt();
        until_state(&waiters[0].0.thread, Blocked);
        assert_eq!((notify(me, 0), notify(me, 2)), (Ok(0), Ok(2)));
        assert_eq!(
            waiters.each_ref().map(|it| it.0.thread.state()),
            [Blocked, Blocked, Blocked, Waiting]
        );
        assert_eq!((notify(me, usize::MAX), notify(me, 1)), (Ok(1), Ok(0)));
        me.exit_all();
        assert_eq!(waiters.map(|it| it.1()), [Err(Interrupted), Ok(false), Ok(false), Ok(false)]);
    });
}

#[test]
fn an_uninterruptible_wait_leaves_the_flag() {
    in_every_way(|stage, me| {
        me.enter();
        me.handle.interrupt();
        assert_eq!(me.wait_uninterruptibly(Some(BRIEF)), Ok(true));
        assert_eq!((me.exit_all(), me.take_interrupt()), (1, true));

        let (other, result) = stage.start(Waiting, |me| {
            me.enter();
            me.handle.interrupt();
            (me.wait_uninterruptibly(None), me.exit_all(), me.take_interrupt())
        });
        other.interrupt();
        me.enter();
        me.notify();
        me.exit_all();
        assert_eq!(result(), (Ok(false), 1, true));
    });
}

#[test]
fn the_permit_is_single_and_a_park_with_no_time_takes_it() {
    in_every_way(|stage, _| {
        for first in [None, ZERO] {
            let (other, result) = stage.start(Waiting, move |me| {
                me.handle.thread.unpark();
                me.handle.thread.unpark();
                me.park(first);
                me.park(None);
                Instant::now()
            });
            until("it parks again", || other.thread.waited_count() == 2);
            other.wake_for_nothing();
            until_state(&other.thread, Waiting);
            let unparked_at = Instant::now();
            other.thread.unpark();
            assert!(result() >= unparked_at);
        }
    });
}

#[test]
fn an_interrupt_ends_every_park_until_it_is_cleared() {
    in_every_way(|stage, _| {
        let (other, result) = stage.start(TimedWaiting, |me| {
            me.park(HUGE);
            me.park(None);
            me.take_interrupt()
        });
        other.interrupt();
        assert!(result());
    });
}

#[test]
fn a_sleep_keeps_its_monitors_and_a_threads_end_counts_before_an_interrupt() {
    in_every_way(|stage, me| {
        let (sleeper, slept) =
            stage.start(TimedWaiting, |me| (me.enter(), me.sleep(Duration::MAX)));
        assert_eq!(me.enter_interruptibly(ZERO), Ok(false));
        sleeper.interrupt();
        assert_eq!((me.join(&sleeper.thread, None), slept().1), (Ok(true), Err(Interrupted)));
        me.handle.interrupt();
        assert_eq!((me.join(&sleeper.thread, None), me.take_interrupt()), (Ok(true), true));
    });
}

#[test]
fn a_wait_for_a_class_ignores_interrupts_and_learns_how_it_ended() {
    in_every_way(|stage, me| {
        for succeeds in [true, false] {
            let class = Arc::new(ClassInit::new());
            let initializer = me.begin_class(&class).unwrap().unwrap();
            assert!(me.begin_class(&class).unwrap().is_none(), "a recursive request returns");
            let (other, result) = stage.start(Waiting, move |me| {
                (me.begin_class(&class).map(|duty| duty.is_some()), me.take_interrupt())
            });
            other.interrupt();
            if succeeds {
                initializer.finish()
            } else {
                initializer.fail()
            }
            assert_eq!(result(), (if succeeds { Ok(false) } else { Err(ErroneousClass) }, true));
        }
    });
}

#[test]
fn monitors_and_synchronisers_heed_the_field_of_the_current_context() {
    in_every_way(|_, me| {
        let _current = me.cx.lend().make_current().unwrap();
        let (monitor, semaphore) = (jmm::Monitor::new(()), jmm::sync::Semaphore::new(0));
        let calls: [&dyn Fn(Duration) -> bool; 3] = [
            &|timeout| monitor.lock().wait_timeout(timeout).is_err(),
            &|timeout| semaphore.try_acquire_for(timeout).is_err(),
            &|timeout| jmm::thread::sleep(timeout).is_err(),
        ];
        for is_interrupted in calls {
            me.handle.interrupt();
            assert!(is_interrupted(Duration::MAX) && !me.take_interrupt());
            me.handle.wake_for_nothing();
            assert!(!is_interrupted(Duration::from_nanos(1)));
        }
    });
}

#[test]
fn the_end_of_a_context_lets_go_of_its_field() {
    let (mut cx, field) = (jmm::raw::Context::new(), Arc::new(()));
    let (thread, kept) = (cx.thread().clone(), Arc::clone(&field));
    cx.set_interrupt_field(move || Arc::strong_count(&kept) == 0, || false);
    drop(cx);
    assert_eq!((Arc::strong_count(&field), thread.is_interrupted()), (1, false));
}

/// It could reach the monitor's value by a thread-local, while another thread has that.
#[test]
fn a_monitors_wait_reads_the_field_only_while_its_guard_is_whole() {
    use std::cell::RefCell;
    static MONITOR: jmm::Monitor<RefCell<()>> = jmm::Monitor::new(RefCell::new(()));
    static FIELD: jmm::Volatile<bool> = jmm::Volatile::new(false);
    fn field() -> &'static jmm::Volatile<bool> {
        assert!(MONITOR.is_held() && MONITOR.lock().try_borrow().is_err());
        &FIELD
    }
    let mut cx = jmm::raw::Context::new();
    cx.set_interrupt_field(|| field().load(), || field().swap(false));
    let (_current, thread) = (cx.make_current().unwrap(), cx.thread().clone());
    let interrupter = std::thread::spawn(move || {
        until_state(&thread, Waiting);
        FIELD.store(true);
        thread.interrupt();
    });
    assert_eq!((MONITOR.lock_mut().wait(), FIELD.load()), (Err(Interrupted), false));
    interrupter.join().unwrap();
}
