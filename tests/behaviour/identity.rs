//! A context that is current, a start that is undone, and HotSpot's status numbers.

use std::cell::Cell;
use std::task::{self as std_task, Poll, RawWaker, RawWakerVTable, Waker};
use std::thread::scope;
use std::time::Duration;

use jmm::raw::{Context, Header};
use jmm::runtime::{ClassInit, ThreadDump};
use jmm::thread::{self, AlreadyCurrent, State, Thread};
use jmm::{Interrupted, Monitor};
use tokio_test::{assert_pending, assert_ready_eq, task};

use crate::support::{eventually, until, until_state};

const LONG: Duration = Duration::from_secs(3600);

#[test]
fn an_interrupt_of_the_current_context_ends_a_monitors_wait() {
    let (mut cx, monitor, header) = (Context::new(), Monitor::new(()), Header::new());
    let (handle, own) = (cx.thread().clone(), thread::current());
    let guard = monitor.lock();
    let current = cx.make_current().unwrap();
    assert!(header.begin_enter(&mut cx).is_none());
    scope(|scope| {
        scope.spawn(|| {
            until_state(&handle, State::Waiting);
            let dump = ThreadDump::capture();
            handle.interrupt();
            assert_eq!(dump.get(&handle).unwrap().monitor, monitor.monitor_id());
            assert!(dump.get(&own).is_none());
        });
        assert_eq!(guard.wait(), Err(Interrupted));
    });
    assert!(!cx.interrupted());
    drop(current);
    assert_eq!(thread::current(), own);
    assert!(ThreadDump::capture().get(&own).is_some());
    assert!(monitor.is_held());
}

#[test]
fn a_current_context_has_one_permit_and_the_os_threads_own_stays_pending() {
    let (mut cx, own) = (Context::new(), thread::current());
    let current = cx.make_current().unwrap();
    own.interrupt();
    cx.thread().unpark();
    thread::park();
    assert_pending!(task::spawn(cx.park_async()).poll());
    assert!(!thread::interrupted());
    drop(current);
    assert!(thread::interrupted());
}

#[test]
fn a_context_is_current_in_one_place_until_its_guard_or_its_os_thread_ends() {
    let (cx, other) = (Context::new(), Context::new());
    let current = cx.make_current().unwrap();
    assert_eq!(other.make_current().unwrap_err(), AlreadyCurrent);
    let refused = std::thread::spawn(move || (cx.make_current().is_err(), cx));
    let (refused, cx) = refused.join().unwrap();
    assert!(refused);
    assert_eq!(&thread::current(), cx.thread());
    drop(current);
    let forgotten = std::thread::spawn(move || (cx.make_current().map(std::mem::forget), cx));
    let (made, cx) = forgotten.join().unwrap();
    assert_eq!((made, cx.make_current().map(drop)), (Ok(()), Ok(())));
    assert!(cx.thread().is_alive());
}

#[test]
fn a_context_and_its_os_thread_can_join_at_once_and_both_wake() {
    let (mut cx, target) = (Context::new(), Context::new());
    let (me, ending) = (cx.thread().clone(), target.thread().clone());
    let _current = cx.make_current().unwrap();
    let mut joining = task::spawn(cx.join_async(&ending));
    assert_pending!(joining.poll());
    scope(|scope| {
        scope.spawn(|| {
            until_state(&me, State::TimedWaiting);
            drop(target);
        });
        assert_eq!(thread::join_timeout(&ending, LONG), Ok(true));
    });
    assert!(joining.is_woken());
    assert_ready_eq!(joining.poll(), Ok(()));
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_thread_that_the_system_refuses_is_new_again_and_can_be_started() {
    use jmm::raw::Starting;
    use jmm::thread::AlreadyStarted;

    let (thread, mut cx) = (Thread::unstarted("refused"), Context::new());
    let starting = Starting::new(&thread).unwrap();
    assert_eq!(Starting::new(&thread).unwrap_err(), AlreadyStarted);
    let mut joining = task::spawn(cx.join_async(&thread));
    assert_pending!(joining.poll());
    thread.interrupt();
    let builder = std::thread::Builder::new().stack_size(1 << 60);
    assert!(builder.spawn(move || drop(starting.run())).is_err());
    assert_eq!(thread.state(), State::New);
    assert!(ThreadDump::capture().get(&thread).is_none());
    assert!(joining.is_woken());

    // The joiner looks only after the next start, so it waits on.
    let second = Starting::new(&thread).unwrap().run();
    assert_pending!(joining.poll());
    assert!(second.interrupted());
    drop(second);
    assert!(joining.is_woken());
    assert_ready_eq!(joining.poll(), Ok(()));
    assert_eq!(thread.state(), State::Terminated);
}

#[test]
fn each_way_to_block_has_hotspots_status() {
    let (main, held, class) = (Context::new(), Header::new(), ClassInit::new());
    let alive = main.thread().clone();
    held.enter(&main);
    let wait = |cx: &Context, timeout| {
        let header = Header::new();
        header.enter(cx);
        _ = header.wait(cx, timeout);
    };
    let initializer = Cell::new(class.begin(&main).unwrap());
    type Block<'a> = &'a (dyn Fn(&Context) + Sync);
    let cases: [(i32, Block); 9] = [
        (0xE1, &|cx| _ = cx.sleep(LONG)),
        (0x191, &|cx| wait(cx, None)),
        (0x1A1, &|cx| wait(cx, Some(LONG))),
        (0x191, &|cx| _ = cx.join(&alive, None)),
        (0x1A1, &|cx| _ = cx.join(&alive, Some(LONG))),
        (0x291, &|cx| cx.park(None)),
        (0x2A1, &|cx| cx.park(Some(LONG))),
        (0x401, &|cx| _ = held.enter_interruptibly(cx, None)),
        (5, &|cx| _ = class.begin(cx)),
    ];
    for (expected, block) in cases {
        let thread = Thread::unstarted("blocking");
        assert_eq!(thread.status(), 0);
        let cx = Context::start(&thread).unwrap();
        assert_eq!(thread.status(), 5);
        let status = scope(|scope| {
            scope.spawn(move || block(&cx));
            until("it blocks", || thread.state() != State::Runnable);
            let status = thread.status();
            thread.interrupt();
            drop((expected == 5).then(|| initializer.take()));
            status
        });
        assert_eq!((status, thread.status()), (expected, 2));
    }
}

fn is_deadlocked(thread: &Thread) -> bool {
    ThreadDump::capture().deadlocks().iter().any(|cycle| cycle.contains(thread))
}

#[test]
fn a_join_that_has_just_taken_its_interrupt_is_in_no_deadlock() {
    thread_local!(static JOINER: Cell<Option<Thread>> = const { Cell::new(None) });
    thread_local!(static DEADLOCKED: Cell<Option<bool>> = const { Cell::new(None) });
    // The join clones the waker after its first look, and drops the clone after its last.
    static CLONE: RawWakerVTable = RawWakerVTable::new(
        |_| unreachable!(),
        |_| (),
        |_| (),
        |_| DEADLOCKED.set(JOINER.take().map(|joiner| is_deadlocked(&joiner))),
    );
    static FIRST: RawWakerVTable = RawWakerVTable::new(
        |data| {
            JOINER.set(JOINER.take().inspect(Thread::interrupt));
            RawWaker::new(data, &CLONE)
        },
        |_| (),
        |_| (),
        |_| (),
    );
    let (lock, mut joiner, mut target) = (Header::new(), Context::new(), Context::new());
    let ending = target.thread().clone();
    JOINER.set(Some(joiner.thread().clone()));
    lock.enter(&joiner);
    let _blocked = lock.begin_enter(&mut target);
    // SAFETY: no function of the waker uses its data, and it stays on this thread.
    let waker = unsafe { Waker::new(std::ptr::null(), &FIRST) };
    let joining = std::pin::pin!(joiner.join_async(&ending));
    let result = joining.poll(&mut std_task::Context::from_waker(&waker));
    assert_eq!((result, DEADLOCKED.get()), (Poll::Ready(Err(Interrupted)), Some(false)));
}

#[test]
fn a_deadlock_is_found_through_a_join_of_an_os_thread_with_a_current_context() {
    let (cx, monitor, me) = (Context::new(), &Monitor::new(()), thread::current());
    let (handle, guard) = (cx.thread().clone(), monitor.lock());
    thread::scope(|scope| {
        let host = scope.spawn(move || {
            let _current = cx.make_current().unwrap();
            drop(monitor.lock());
        });
        let watcher = scope.spawn(|| (eventually(|| is_deadlocked(&handle)), me.interrupt()).0);
        assert_eq!(thread::join(host.thread()), Err(Interrupted));
        drop(guard);
        assert!(watcher.join().unwrap());
    });
}

#[test]
fn a_blocked_context_holds_up_a_monitor_only_if_it_blocks_the_os_thread_that_has_that() {
    let (mut cx, other) = (Context::new(), Context::new());
    let (handle, holder) = (cx.thread().clone(), other.thread().clone());
    let (monitor, header) = (&Monitor::new(()), Header::new());
    let _current = cx.make_current().unwrap();
    header.enter(&other);
    scope(|scope| {
        let _guard = monitor.lock();
        scope.spawn(move || {
            let _current = other.make_current().unwrap();
            drop(monitor.lock());
        });
        until_state(&holder, State::Blocked);
        let ticket = header.begin_enter(&mut cx);
        assert!(!is_deadlocked(&handle));
        drop(ticket);

        let watcher = scope.spawn(|| (eventually(|| is_deadlocked(&handle)), handle.interrupt()).0);
        assert!(header.enter_interruptibly(&cx, None).is_err());
        assert!(watcher.join().unwrap());
    });
}

#[test]
fn a_context_that_is_dropped_while_current_stays_in_dumps() {
    let cx = Context::new();
    let (handle, current) = (cx.thread().clone(), cx.make_current().unwrap());
    drop(cx);
    assert!(ThreadDump::capture().get(&handle).is_some());
    drop(current);
    assert!(ThreadDump::capture().get(&handle).is_none());
}

#[test]
fn an_interrupt_that_has_ended_a_wait_is_not_taken_by_the_other_seat() {
    let (mut cx, owner, header) = (Context::new(), Context::new(), Header::new());
    let _current = cx.make_current().unwrap();
    for is_cancelled in [false, true] {
        header.enter(&cx);
        let mut waiting = task::spawn(header.begin_wait(&mut cx).unwrap());
        header.enter(&owner);
        thread::current().interrupt();
        assert_pending!(waiting.poll());
        assert!(thread::current().is_interrupted() && !thread::interrupted());
        header.exit(&owner).unwrap();
        if !is_cancelled {
            assert_ready_eq!(waiting.poll(), Err(Interrupted));
        }
        drop(waiting);
        assert_eq!(thread::interrupted(), is_cancelled);
        assert_eq!(header.exit(&cx).is_err(), is_cancelled);
    }
}
