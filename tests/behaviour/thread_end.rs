//! Locks and the end of a thread.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use jmm::raw::{Context, Lock as _, MonitorTable, NotOwner};
use jmm::thread::{self, State};
use jmm::{LockState, Monitor, MonitorGuard};

use crate::by_hand::Sleeper;
use crate::every_lock::{Actor, on_raw_locks};
use crate::support::{has_bias, held_in, held_states, left_by, relock_until_biased};

#[test]
fn locks_of_an_ended_context_are_free_and_nobody_inherits_them() {
    for state in held_states() {
        let cx = Context::new();
        let [tried, asked, seen] = [(); 3].map(|()| held_in(state, &cx));
        tried.enter(&cx);
        drop(cx);
        let later = [(); 64].map(|()| Context::new());
        assert!(later.iter().all(|cx| !tried.is_held_by(cx) && tried.exit(cx) == Err(NotOwner)));
        assert!(tried.try_enter(&later[0]));
        tried.exit(&later[0]).unwrap();
        assert_eq!((tried.owner(), asked.owner(), seen.state()), (None, None, LockState::Unlocked));
    }
}

#[test]
fn the_end_of_a_context_lets_in_the_threads_and_tasks_that_were_blocked() {
    on_raw_locks(|lock, owner| {
        let blocked = lock.spawn(Actor::enter).once(State::Blocked);
        *owner = lock.actor();
        blocked.join();

        let mut task = lock.actor();
        owner.enter();
        let queued = Sleeper::new(task.queue());
        *owner = lock.actor();
        queued.finish();
        task.exit().unwrap();
    });
}

#[test]
fn a_waiter_gets_the_lock_back_from_a_notifier_that_ends_with_it() {
    on_raw_locks(|lock, waiter| {
        let (waiting, mut notifier) = (Sleeper::new(waiter.begin_wait()), lock.actor());
        notifier.enter();
        notifier.notify().unwrap();
        drop(notifier);
        assert!(!waiting.finish().unwrap().timed_out());
    });
}

#[tokio::test]
async fn a_task_that_is_aborted_gives_its_locks_up() {
    let table = Arc::new(MonitorTable::new());
    let (shared, cx) = (Arc::clone(&table), Context::new());
    table.enter(7, &cx);
    let task = tokio::spawn(async move {
        let _kept = (shared, cx);
        std::future::pending::<()>().await;
    });
    let mut cx = Context::new();
    let ticket = table.at(7).begin_enter(&mut cx).unwrap();
    task.abort();
    ticket.await;
    table.exit(7, &cx).unwrap();
    assert!(table.is_empty());
}

#[test]
fn a_table_does_not_grow_with_the_entries_of_ended_contexts() {
    let (table, key) = (MonitorTable::new(), Arc::new(()));
    let mut most = 0;
    for number in 0..60_000 {
        table.enter((number, Arc::clone(&key)), &Context::new());
        most = most.max(Arc::strong_count(&key));
    }
    // One may be left in each stripe.
    assert!(most <= 64 * std::thread::available_parallelism().unwrap().get() + 1, "{most}");
    assert!(table.is_empty());
    assert_eq!(Arc::strong_count(&key), 1);
}

#[test]
fn forgotten_guard_of_an_ended_thread_is_inherited_by_nobody() {
    static MONITOR: Monitor<()> = Monitor::new(());
    thread::spawn(|| std::mem::forget(MONITOR.lock())).join().unwrap();
    for _ in 0..8 {
        let later = thread::spawn(|| MONITOR.is_held() || MONITOR.try_lock().is_some());
        assert!(!later.join().unwrap());
    }
}

#[test]
fn lock_that_is_biased_to_an_ended_thread_is_free() {
    let header = left_by(&Context::new());
    let later = [(); 8].map(|()| Context::new());
    assert!(later.iter().all(|cx| !header.is_held_by(cx)));
    assert_eq!(later.iter().filter(|cx| header.try_enter(cx)).count(), 1);
}

struct OnDrop(Option<Box<dyn FnOnce()>>);

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|action| action());
    }
}

/// Runs `body` on a new thread, and what it returns in a thread-local destructor there. Does so
/// with the destructor registered before the crate's own and after, since either may run first.
pub fn in_a_destructor<T: Send + 'static>(body: fn() -> Box<dyn FnOnce() -> T>) -> [T; 2] {
    thread_local!(static AT_END: RefCell<OnDrop> = const { RefCell::new(OnDrop(None)) });
    [true, false].map(|register_first| {
        let (send, receive) = mpsc::channel();
        let os = std::thread::spawn(move || {
            if register_first {
                AT_END.with(|_| ());
            }
            let action = body();
            AT_END
                .with_borrow_mut(|it| it.0 = Some(Box::new(move || send.send(action()).unwrap())));
        });
        os.join().unwrap();
        receive.recv().unwrap()
    })
}

/// Uses every call of `monitor`, and returns whether all did as they should.
fn works(monitor: &Monitor<Cell<u32>>) -> bool {
    let (outer, inner) = (monitor.lock(), monitor.try_lock().unwrap());
    inner.notify_all();
    let timed_out = inner.wait_timeout(Duration::ZERO).unwrap().timed_out();
    drop(inner);
    outer.set(outer.get() + 1);
    timed_out && thread::sleep(Duration::ZERO).is_ok() && monitor.is_held()
}

#[test]
fn destructor_can_lock_on_a_thread_that_has_locked_before() {
    static MONITOR: Monitor<Cell<u32>> = Monitor::new(Cell::new(0));
    let worked = in_a_destructor(|| {
        drop(MONITOR.lock());
        Box::new(|| works(&MONITOR) && works(&MONITOR) && !MONITOR.is_held())
    });
    assert_eq!(worked, [true; 2]);
    assert_eq!(MONITOR.try_lock().unwrap().get(), 4);
}

#[test]
fn destructor_can_be_the_first_to_lock_on_its_thread() {
    let ends = in_a_destructor(|| Box::new(|| (works(&Monitor::default()), thread::current())));
    assert!(ends.iter().all(|(worked, thread)| *worked && thread.state() == State::Terminated));
}

#[test]
fn guard_kept_until_a_destructor_still_holds_its_lock_and_then_releases_it() {
    static MONITOR: Monitor<Cell<u32>> = Monitor::new(Cell::new(0));
    let worked = in_a_destructor(|| {
        if has_bias() {
            relock_until_biased(|| {
                drop(MONITOR.lock());
                MONITOR.state()
            });
        }
        let kept: MonitorGuard<'static, _> = MONITOR.lock();
        // On Windows no thread can start or end during a destructor, so this one starts now.
        let (meeting, (send, entered)) = (Arc::new(Barrier::new(2)), mpsc::channel());
        let same_meeting = Arc::clone(&meeting);
        thread::spawn(move || {
            same_meeting.wait();
            same_meeting.wait();
            send.send(MONITOR.try_lock().is_some()).unwrap();
        });
        meeting.wait();
        Box::new(move || {
            meeting.wait();
            let inherited = entered.recv().unwrap();
            let worked = MONITOR.is_held() && works(&MONITOR);
            drop(kept);
            worked && !inherited && !MONITOR.is_held()
        })
    });
    assert_eq!(worked, [true; 2]);
    assert_eq!(MONITOR.state(), LockState::Unlocked);
}
