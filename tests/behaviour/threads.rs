//! Park, sleep, join, interrupts and states, for contexts and OS threads alike.

use std::collections::HashSet;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use jmm::raw::{Context, WaitError};
use jmm::thread::{self, AlreadyStarted, JoinError, State, Thread};
use jmm::{Interrupted, Monitor};

use crate::every_lock::{Actor, BRIEF, Lock, on_every_lock};
use crate::support::{pin, until, until_state};

#[track_caller]
fn assert_no_permit(actor: &Actor) {
    let start = Instant::now();
    actor.park(Some(BRIEF));
    assert!(start.elapsed() >= BRIEF, "the park returned early");
}

/// Has `owner` sleep, wait, join and queue, each time until something wakes it.
fn block_in_every_other_way(lock: Lock, owner: &mut Actor) {
    let me = owner.thread();
    owner.sleep(Duration::from_micros(1)).unwrap();
    let other = lock.spawn(move |other| {
        other.synchronized(Actor::notify).unwrap();
        until_state(&me, State::TimedWaiting);
    });
    owner.wait().unwrap();
    assert_eq!(owner.join(&other.thread, Some(Duration::MAX)), Ok(true));

    let (me, (taken, once_taken)) = (owner.thread(), mpsc::channel());
    owner.exit().unwrap();
    let holder = lock.spawn(move |other| {
        other.enter();
        taken.send(()).unwrap();
        until_state(&me, State::Blocked);
    });
    once_taken.recv().unwrap();
    owner.enter();
    holder.join();
}

#[test]
fn permit_may_come_before_the_park_and_is_single() {
    on_every_lock(|_, actor| {
        (0..3).for_each(|_| actor.thread().unpark());
        actor.park(None);
        assert_no_permit(actor);
    });
}

#[test]
fn unpark_wakes_a_parked_thread() {
    on_every_lock(|lock, _| {
        let parked = lock.spawn(|actor| {
            actor.park(None);
            assert_no_permit(actor);
        });
        let parked = parked.once(State::Waiting);
        parked.thread.unpark();
        parked.join();
    });
}

#[test]
fn sleep_wait_join_and_enter_do_not_consume_the_permit() {
    on_every_lock(|lock, owner| {
        owner.thread().unpark();
        block_in_every_other_way(lock, owner);
        owner.park(None);
    });
}

#[test]
fn sleep_wait_join_and_enter_do_not_grant_the_permit() {
    on_every_lock(|lock, owner| {
        block_in_every_other_way(lock, owner);
        assert_no_permit(owner);
    });
}

#[test]
fn permit_does_not_end_a_sleep_or_a_join() {
    on_every_lock(|_, actor| {
        let start = Instant::now();
        actor.thread().unpark();
        actor.sleep(BRIEF).unwrap();
        assert_eq!(actor.join(&actor.thread(), Some(BRIEF)), Ok(false));
        assert!(start.elapsed() >= 2 * BRIEF);
    });
}

#[test]
fn park_returns_at_once_while_the_flag_is_set_and_leaves_it() {
    on_every_lock(|lock, _| {
        let parked = lock.spawn(|actor| {
            (0..3).for_each(|_| actor.park(None));
            assert!(actor.interrupted());
            assert_no_permit(actor);
        });
        let parked = parked.once(State::Waiting);
        parked.thread.interrupt();
        parked.join();
    });
}

type Block = fn(&mut Actor) -> Result<(), WaitError>;

/// Each call that an interrupt fails, with no timeout or one that is never reached.
const INTERRUPTIBLE: [(State, Block); 5] = [
    (State::TimedWaiting, |me| Ok(me.sleep(Duration::MAX)?)),
    (State::Waiting, |me| me.synchronized(Actor::wait)),
    (State::TimedWaiting, |me| me.synchronized(|me| me.wait_timeout(Duration::MAX)).map(drop)),
    (State::Waiting, |me| Ok(me.join(&me.thread(), None).map(drop)?)),
    (State::TimedWaiting, |me| Ok(me.join(&me.thread(), Some(Duration::MAX)).map(drop)?)),
];

#[test]
fn sleep_wait_and_join_show_their_state_and_fail_on_interrupt() {
    on_every_lock(|lock, owner| {
        owner.exit().unwrap();
        for (state, block) in INTERRUPTIBLE {
            let blocked = lock.spawn(move |me| (block(me), me.interrupted(), me.thread().state()));
            let blocked = blocked.once(state);
            blocked.thread.interrupt();
            assert_eq!(blocked.join(), (Err(WaitError::Interrupted), false, State::Runnable));
        }
    });
}

#[test]
fn sleep_wait_and_join_fail_on_a_pending_interrupt_and_clear_it() {
    on_every_lock(|_, actor| {
        let no_sleep: Block = |me| Ok(me.sleep(Duration::ZERO)?);
        for block in INTERRUPTIBLE.map(|(_, block)| block).into_iter().chain([no_sleep]) {
            actor.thread().interrupt();
            assert_eq!(block(actor), Err(WaitError::Interrupted));
            assert!(!actor.thread().is_interrupted());
        }
    });
}

#[test]
fn timed_park_shows_as_timed_waiting() {
    on_every_lock(|lock, _| {
        let parked = lock.spawn(|actor| actor.park(Some(Duration::MAX))).once(State::TimedWaiting);
        parked.thread.unpark();
        parked.join();
    });
}

#[test]
fn sleep_and_park_keep_the_threads_monitors() {
    on_every_lock(|lock, owner| {
        let me = owner.thread();
        let other = lock.spawn(move |other| {
            until_state(&me, State::Waiting);
            let while_parked = other.try_enter();
            me.unpark();
            until_state(&me, State::TimedWaiting);
            let while_asleep = other.try_enter();
            me.interrupt();
            (while_parked, while_asleep)
        });
        owner.park(None);
        assert_eq!(owner.sleep(Duration::MAX), Err(Interrupted));
        assert_eq!(other.join(), (false, false));
    });
}

#[test]
fn each_interrupt_is_taken_exactly_once() {
    const INTERRUPTS: usize = 50;
    let taker = thread::spawn(|| {
        pin(1);
        let mut taken = 0;
        while taken < INTERRUPTS {
            taken += usize::from(thread::interrupted() || thread::sleep(BRIEF).is_err());
        }
        thread::park();
        thread::interrupted()
    });
    for _ in 0..INTERRUPTS {
        taker.thread().interrupt();
        until("the interrupt is taken", || !taker.thread().is_interrupted());
    }
    until_state(taker.thread(), State::Waiting);
    taker.thread().unpark();
    assert!(!taker.join().unwrap());
}

#[test]
fn thread_is_new_then_runnable_then_terminated_and_starts_once() {
    let thread = Thread::unstarted("worker");
    let life = || (thread.state(), thread.is_alive());
    assert_eq!(life(), (State::New, false));
    let cx = Context::start(&thread).unwrap();
    assert_eq!((life(), cx.thread()), ((State::Runnable, true), &thread));
    assert_eq!(Context::start(&thread).unwrap_err(), AlreadyStarted);
    drop(cx);
    assert_eq!(life(), (State::Terminated, false));
    assert_eq!(Context::start(&thread).unwrap_err(), AlreadyStarted);
}

#[test]
fn join_of_a_thread_that_is_not_alive_returns_at_once_and_keeps_the_flag() {
    let (cx, ended) = (Context::new(), Context::new().thread().clone());
    cx.thread().interrupt();
    assert_eq!(cx.join(&ended, None), Ok(true));
    assert_eq!(cx.join(&Thread::unstarted("never"), None), Ok(true));
    assert!(cx.interrupted());
}

#[test]
fn end_of_a_thread_wakes_all_its_joiners() {
    let target = Context::new();
    let joiners = [(); 3].map(|()| {
        let target = target.thread().clone();
        thread::spawn(move || thread::join(&target))
    });
    joiners.iter().for_each(|joiner| until_state(joiner.thread(), State::Waiting));
    drop(target);
    assert_eq!(joiners.map(|joiner| joiner.join().unwrap()), [Ok(()); 3]);
}

#[test]
fn stale_handle_does_not_reach_a_later_thread() {
    let stale = Context::new().thread().clone();
    let later = Context::new();
    stale.interrupt();
    assert!(!later.interrupted());
    assert_ne!(&stale, later.thread());
    assert_eq!(stale.state(), State::Terminated);
}

#[test]
fn thread_started_by_std_has_a_handle_that_ends_with_it() {
    let builder = std::thread::Builder::new().name("foreign".into());
    let os = builder.spawn(|| [thread::current(), thread::current()]).unwrap();
    let [first, second] = os.join().unwrap();
    assert_eq!((first.name().as_str(), first.state()), ("foreign", State::Terminated));
    assert_eq!(HashSet::from([first, second]).len(), 1);
}

#[test]
fn spawned_thread_knows_its_own_handle_and_name() {
    let builder = thread::Builder::new().name("a\0b").stack_size(1 << 20);
    let child = builder.spawn(thread::current).unwrap();
    let handle = child.thread().clone();
    assert_eq!(child.join().unwrap(), handle);
    assert_eq!(handle.name(), "a\0b");
    handle.set_name("renamed");
    assert_eq!(handle.name(), "renamed");

    let unnamed = Context::new();
    assert_eq!(unnamed.thread().name(), format!("Thread-{}", unnamed.thread().id()));
}

#[test]
fn interrupted_join_gives_the_handle_back() {
    let child = thread::spawn(|| {
        thread::park();
        7
    });
    thread::current().interrupt();
    let Err(JoinError::Interrupted(child)) = child.join() else { panic!("the join went on") };
    assert!(child.is_alive() && !thread::interrupted());
    child.thread().unpark();
    assert_eq!(child.join().unwrap(), 7);
}

#[test]
fn thread_that_panics_ends_and_releases_its_guards() {
    static MONITOR: Monitor<()> = Monitor::new(());
    let child = thread::spawn(|| {
        let _guard = MONITOR.lock();
        std::panic::resume_unwind(Box::new(7));
    });
    let Err(JoinError::Panicked(payload)) = child.join() else { panic!("no panic was reported") };
    assert_eq!(payload.downcast_ref(), Some(&7));
    assert!(MONITOR.try_lock().is_some());
}

#[test]
fn join_error_carries_the_panics_message() {
    fn join(code: u8) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        Ok(thread::spawn(move || panic!("code {code}")).join()?)
    }
    let error = join(7).unwrap_err();
    assert_eq!(error.to_string(), "the joined thread panicked: code 7");
    assert_eq!(format!("{error:?}"), r#"Panicked(Panic("code 7"))"#);
}

#[test]
fn a_thread_counts_each_time_that_it_blocks_and_waits() {
    let counts = |cx: &Context| (cx.thread().blocked_count(), cx.thread().waited_count());
    let (mut cx, owner, header) = (Context::new(), Context::new(), jmm::raw::Header::new());
    header.enter(&cx);
    for timeout in [Duration::ZERO, Duration::from_nanos(1)] {
        header.wait(&cx, Some(timeout)).unwrap();
    }
    cx.sleep(Duration::from_nanos(1)).unwrap();
    assert_eq!(counts(&cx), (0, 3));

    let waiting = header.begin_wait(&mut cx).unwrap();
    header.enter(&owner);
    header.notify(&owner).unwrap();
    let waiting = waiting.try_enter().unwrap_err();
    header.exit(&owner).unwrap();
    waiting.block(Some(Duration::MAX)).unwrap();
    header.exit(&cx).unwrap();
    assert_eq!(counts(&cx), (1, 4));

    header.enter(&owner);
    assert!(!header.begin_enter(&mut cx).unwrap().block_timeout(Duration::ZERO));
    assert_eq!((counts(&cx), counts(&owner)), ((2, 4), (0, 0)));
}
